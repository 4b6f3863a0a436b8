use super::{check, inspect};
use crate::framework::Framework;

fn app(chain: &str, items: &str) -> String {
    let prelude = "use actix_web::{web::*, *}; async fn a() {} async fn b() {}";
    format!("{prelude} fn main() {{ HttpServer::new(move || App::new(){chain}).run(); }}\n{items}")
}

#[test]
fn scopes_resources_and_guards() {
    let chain = r#".route("health", get().to(a)).service(scope("/api").wrap(Auth)
        .service(resource(["/a", "/alias"]).route(get().to(a)).route(method(http::Method::PUT).to(b)))
        .service(resource("").guard(guard::Any(guard::Post()).or(guard::Delete())).to(b))
        .service((resource("/any").to(a), resource(r"/{id:\d{2}}.{ext}/{tail:.*}").patch(Adapter(b)))))
        .service(redirect("/old", "/new")).default_service(to(a))"#;
    check(
        &app(chain, "struct Adapter<H>(H);"),
        "POST /api b
        DELETE /api b
        GET /api/a a
        PUT /api/a b
        GET /api/alias a
        PUT /api/alias b
        ANY /api/any a
        PATCH /api/{id}.{ext}/{*tail} b
        GET /health a
        GET /old `redirect`",
    );
}

#[test]
fn attribute_macros() {
    let items = r#"#[get("/one", guard = "is_json")] async fn one() {}
        #[route("/two", method = "GET", method = "HEAD")] async fn two() {}
        #[routes] #[put("/three")] #[post("/3")] async fn three() {}
        #[scope("/inner")] mod inner { #[actix_web::get("/four")] pub async fn four() {} }
        #[get("/unused")] async fn unused() {}"#;
    check(
        &app(".service(one).service(services![two, three]).service(inner::four)", items),
        "POST /3 three\nGET /inner/four inner::four\nGET /one one\nPUT /three three\nGET /two two\nHEAD /two two",
    );
}

#[test]
fn configure_through_functions_and_closures() {
    let items = r#"fn users(config: &mut ServiceConfig) { config.route("/users", get().to(a)).route("/users", post().to(b)); }
        fn api(config: &mut ServiceConfig, settings: &Settings) {
            config.service(scope("/v1").configure(users));
            #[cfg(feature = "b")] config.route("/b", get().to(b)).app_data(1);
            if !settings.admin { return; }
            users(config);
        }"#;
    check(
        &app(".configure(|it| api(it, &settings))", items),
        r#"GET /b b if cfg(feature = "b")
        GET /users a if settings.admin
        POST /users b if settings.admin
        GET /v1/users a
        POST /v1/users b"#,
    );
}

#[test]
fn mount() {
    let fixture = r#"use actix_web::*; #[get("/")] async fn a() {}
        fn main() {
            let sparda = sparda::actix::Sparda::new(sparda::tools!());
            HttpServer::new(move || sparda.mount(App::new().service(a)));
        }"#;
    check(fixture, "GET / a");
    assert_eq!(inspect(fixture, |_, app| app.mount.map(|it| it.framework)), Some(Framework::Actix));
}

#[test]
fn utoipas_wrappers_around_scopes_and_configs() {
    check(
        r#"//- deps utoipa-actix-web@0.1
        use actix_web::{App, HttpServer, get, web};
        use utoipa_actix_web::{scope, service_config::ServiceConfig};
        #[get("/a")] async fn a() {}
        fn plain(config: &mut ServiceConfig) { config.map(|it| it.service(a)); }
        fn main() {
            HttpServer::new(|| App::new().into_utoipa_app().configure(plain).openapi_service(docs).service(scope(web::scope("/w")).service(a)));
        }"#,
        "GET /a a\nGET /w/a a\nunresolved: cannot follow the framework's own routes",
    );
}

#[test]
fn a_method_that_cannot_be_read_is_not_taken_for_any() {
    let chain = r#".route("/a", get().to(a)).route("/a", method(http::Method::from_bytes(b"QUERY").unwrap()).to(b))
        .service(resource("/b").route(route().method(settings.method).to(b)).route(put().to(a)))"#;
    check(
        &app(chain, ""),
        "GET /a a
        PUT /b a
        unresolved: cannot follow the methods of this route
        unresolved: cannot follow the methods of this route",
    );
}

#[test]
fn a_guard_that_refuses_a_method() {
    let chain = r#".service(resource("/a").guard(guard::Not(guard::Any(guard::Get()).or(guard::Put()))).to(a))"#;
    check(&app(chain, ""), "POST /a a\nPATCH /a a\nDELETE /a a");
}

#[test]
fn a_guard_that_is_more_than_methods_marks_every_route_behind_it() {
    let chain = r#".service(resource("/methods").guard(guard::Any(guard::Get()).or(guard::Post())).to(a))
        .service(scope("/host").guard(guard::Host("a")).route("/a", get().to(a)))
        .service(resource("/header").guard(guard::All(guard::Put()).and(guard::Header("a", "b"))).to(a))
        .service(resource("/some").route(get().guard(Own).to(a)).route(put().to(b)))
        .service(resource("/either").guard(if on { guard::Get() } else { guard::Put() }).to(a))
        .service((attribute, plain))"#;
    let items = r#"struct Own; #[get("/attribute", guard = "is_json")] fn attribute() {} #[get("/plain")] fn plain() {}"#;
    let guarded = inspect(&app(chain, items), |_, app| {
        assert_eq!(app.routes.len(), 10);
        let guarded = app.routes.iter().filter(|it| it.is_guarded);
        guarded.map(|it| format!("{} {}", it.method, it.path)).collect::<Vec<_>>()
    });
    assert_eq!(
        guarded,
        ["GET /attribute", "GET /either", "PUT /either", "PUT /header", "GET /host/a", "GET /some"]
    );
}
