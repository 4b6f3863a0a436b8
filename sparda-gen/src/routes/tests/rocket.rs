use super::{check, inspect};
use crate::{
    framework::Framework,
    routes::{Declared, QueryPart},
};

const HANDLERS: &str = r#"#[macro_use] extern crate rocket;
    #[get("/")] fn a() {}
    #[post("/<id>/<_>/<_>/<rest..>?<page>&v=1&<filter..>", data = "<body>", format = "json", rank = -2)] fn b() {}
    #[route(PUT, uri = "/c")] fn c() {}"#;

#[test]
fn route_lists_appended_and_mounted() {
    let app = r#"fn api() -> Vec<Route> {
            let mut all = Vec::new();
            all.append(&mut first());
            if SETTINGS.more() { all.extend(routes![c]); }
            all
        }
        fn first() -> Vec<Route> { routes![a] }
        #[launch] fn rocket() -> _ { rocket::build().mount([&SETTINGS.base(), "/api"].concat(), api()).mount("/", routes![b]) }"#;
    check(
        &format!("{HANDLERS}{app}"),
        "GET <base>/api a
        PUT <base>/api/c c if SETTINGS.more()
        POST /{id}/{_}/{_2}/{*rest} b
        note: this prefix is known only at run time, and is taken as empty",
    );
}

#[test]
fn lists_that_grow_in_arms_and_loops() {
    let app = r#"fn api(mode: Mode) -> Vec<Route> {
            let mut all = vec![];
            match mode { Mode::Full => all.extend(first()), _ => {} }
            for more in [second()] { all.extend(more) }
            all
        }
        fn first() -> Vec<Route> { routes![a] } fn second() -> Vec<Route> { routes![c] }
        #[launch] fn rocket() -> _ { rocket::build().mount("/", api(Mode::load())) }"#;
    check(&format!("{HANDLERS}{app}"), "GET / a if matches!(mode, Mode::Full)\nPUT /c c");
}

#[test]
fn attributes_declare_query_data_format_and_rank() {
    let fixture =
        format!(r#"{HANDLERS} fn main() {{ rocket::build().mount("/", routes![b]).launch(); }}"#);
    let query = vec![
        QueryPart::Param("page".into()),
        QueryPart::Literal("v=1".into()),
        QueryPart::Rest("filter".into()),
    ];
    let expected =
        Declared { query, data: Some("body".into()), format: Some("json".into()), rank: Some(-2) };
    assert_eq!(inspect(&fixture, |_, app| app.routes[0].declared.clone()), expected);
}

#[test]
fn fairings_mount_routes_and_sparda_sees_those_added_after_it() {
    let app = r#"fn stage() -> AdHoc { rocket::fairing::AdHoc::on_ignite("c", |it| async { it.mount("/stage", routes![c]) }) }
        #[launch] fn rocket() -> _ {
            rocket::build().attach(sparda::rocket::fairing(sparda::tools!())).attach(Cors).attach(stage()).mount("/", routes![a])
        }"#;
    let fixture = format!("{HANDLERS}{app}");
    check(&fixture, "GET / a\nPUT /stage/c c");
    assert_eq!(
        inspect(&fixture, |_, app| app.mount.map(|it| it.framework)),
        Some(Framework::Rocket)
    );
}

#[test]
fn okapi() {
    let app = r#"fn first() -> (Vec<Route>, OpenApi) { openapi_get_routes_spec![settings: a] }
        fn nested() -> (Vec<Route>, OpenApi) { get_nested_endpoints_and_docs! { "/inner" => first() } }
        fn main() {
            let mut rocket = rocket::build();
            mount_endpoints_and_merged_docs! { rocket, "/v1".to_owned(), settings, "/" => (vec![], docs()), "/x" => nested(), };
            rocket.mount("/", openapi_get_routes![c]).launch();
        }"#;
    check(&format!("{HANDLERS}{app}"), "PUT /c c\nGET /v1/x/inner a");
}

#[test]
fn a_uri_as_the_base_and_a_type_that_converts_to_routes() {
    check(
        r#"use rocket::{Route, get, routes, uri};
        #[get("/a")] fn a() {}
        struct Api;
        impl From<Api> for Vec<Route> { fn from(_: Api) -> Self { routes![a] } }
        fn main() { rocket::build().mount(uri!("/api"), Api).launch(); }"#,
        "GET /api/a a",
    );
}

#[test]
fn okapis_list_that_is_called_with_settings() {
    check(
        r#"//- deps rocket_okapi@0.9
        #[rocket::get("/a")] fn a() {}
        fn main() { rocket::build().mount("/", rocket_okapi::openapi_routes![a](None, &settings)).launch(); }"#,
        "GET /a a",
    );
}

#[test]
fn an_extension_trait_and_a_fairing_that_is_chosen_at_run_time() {
    let app = r#"use rocket::{Build, Rocket, fairing::AdHoc};
        trait Api { fn api(self) -> Self; }
        impl Api for Rocket<Build> { fn api(self) -> Self { self.mount("/api", routes![a].ranked()) } }
        trait Ranked { fn ranked(self) -> Self; } impl Ranked for Vec<Route> { fn ranked(self) -> Self { self } }
        fn debug() -> AdHoc { AdHoc::on_ignite("debug", |it| async { it.mount("/", routes![c]) }) }
        #[launch] fn rocket() -> _ { rocket::build().api().attach(if is_debug() { debug() } else { nothing() }) }"#;
    check(&format!("{HANDLERS}{app}"), "GET /api a\nPUT /c c if is_debug()");
}

#[test]
fn routes_whose_base_is_rewritten_are_reported() {
    let app = r#"#[launch] fn rocket() -> _ {
        let moved = routes![c].into_iter().map(|it| it.map_base(|base| format!("/v1{base}")).unwrap());
        rocket::build().mount("/", moved.collect::<Vec<_>>())
    }"#;
    check(
        &format!("{HANDLERS}{app}"),
        "unresolved: cannot follow the paths that `map_base` gives\nnote: left out `/c`, not known to be served",
    );
}
