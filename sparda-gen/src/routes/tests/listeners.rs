//! Which router is the app, and what it was derived from.

use super::{check, inspect};
use crate::routes::Role;

const TWO_ROUTERS: &str = r#"use axum::{Router, routing::get}; async fn a() {}
    fn api() -> Router { Router::new().route("/a", get(a)).route("/b", get(a)) }
    fn metrics() -> Router { Router::new().route("/metrics", get(a)) }
    #[cfg(test)] mod tests { fn big() { super::api().route("/c", get(a)).route("/d", get(a)); } }
    #[tokio::test] async fn test() { axum::serve(l, api().route("/e", get(a))); }"#;

#[test]
fn the_largest_listener_is_the_app_and_the_others_are_named() {
    check(
        &format!(
            "{TWO_ROUTERS} fn main() {{ spawn(move || axum::serve(l, metrics())); tokio::select! {{ r = axum::serve(l, api()) => {{}} _ = stop() => {{}} }} }}"
        ),
        "GET /a a\nGET /b a\nnote: left out `GET /metrics`, served by another listener",
    );
}

#[test]
fn the_router_given_to_mount_is_the_app_whatever_its_size() {
    check(
        &format!(
            "{TWO_ROUTERS} fn main() {{ axum::serve(l, api()); axum::serve(l, sparda::axum::mount(metrics(), sparda::tools!())); }}"
        ),
        "GET /metrics a\nnote: left out `GET /a`, `GET /b`, served by another listener",
    );
}

#[test]
fn an_app_served_in_an_unknown_way_beats_a_small_listener() {
    check(
        &format!(
            r#"{TWO_ROUTERS} fn main() {{ axum::serve(l, metrics()); host(Router::new().nest("/v1", api())); }}"#
        ),
        "GET /v1/a a\nGET /v1/b a\nnote: left out `GET /metrics`, served by another listener",
    );
}

#[test]
fn a_router_that_may_be_under_a_prefix_is_not_listed_without_it() {
    check(
        &format!(
            r#"{TWO_ROUTERS} fn main() {{ axum::serve(l, metrics().nest("/v1", REGISTRY.first())); }}"#
        ),
        "GET /metrics a
        unresolved: cannot follow `REGISTRY.first()`
        note: left out `GET /a`, `GET /b`, not known to be served",
    );
}

#[test]
fn callers_supply_what_a_function_is_given() {
    check(
        r#"use axum::{Router, routing::get}; async fn a() {}
        struct Server { prefix: &'static str }
        impl Server { async fn run(self) { axum::serve(l, Router::new().nest(self.prefix, Router::new().route("/a", get(a)))); } }
        fn start(prefix: &'static str) { Server { prefix }.run(); }
        fn main() { start("/v1"); }
        fn unrelated() { Job::load().run(); }"#,
        "GET /v1/a a",
    );
}

#[test]
fn a_library_takes_its_prefixes_from_its_example() {
    check(
        r#"//- app/src/lib.rs
        pub fn api() -> axum::Router { axum::Router::new().route("/a", axum::routing::get(api)) }
        //- app/examples/demo.rs
        fn main() { axum::serve(l, axum::Router::new().nest("/v1", app::api())); }"#,
        "GET /v1/a api",
    );
}

#[test]
fn mount_and_the_layers_around_it() {
    let layers = |after: &str| {
        let main = format!(
            "fn main() {{ let app = sparda::axum::mount(api().layer(Inner), sparda::tools!()); {after} }}"
        );
        inspect(&format!("//- deps tower-http@0.6\n{TWO_ROUTERS} {main}"), |program, app| {
            let mount = app.mount.unwrap();
            assert_eq!(
                (program[mount.function].name.as_str(), mount.location.source()),
                ("main", "mount")
            );
            assert_eq!(
                app.tools_calls.iter().map(|it| it.1.source()).collect::<Vec<_>>(),
                ["sparda::tools!()"]
            );
            mount.outer_layers.iter().map(|it| it.source().to_owned()).collect::<Vec<_>>()
        })
    };
    assert!(
        layers("axum::serve(l, app.into_make_service_with_connect_info::<Addr>());").is_empty()
    );
    assert_eq!(layers("axum::serve(l, Auth::new().layer(app));"), ["layer"]);
    assert_eq!(
        layers("axum::serve(l, ServiceBuilder::new().layer(Auth).service(app));"),
        ["service"]
    );
    assert_eq!(layers("tower_http::auth::Require::new(app);"), ["new"]);
    assert_eq!(layers("Router::new().fallback_service(app).layer(Auth);"), ["layer"]);
}

#[test]
fn sources_are_what_routes_came_from_and_nothing_that_merely_ran() {
    let fixture = r#"use axum::{Router, routing::get}; async fn a() {}
        const V: &str = "v1"; const UNUSED: &str = "x";
        fn prefix() -> String { format!("/{V}") }
        fn logs() -> &'static str { UNUSED }
        fn layered(it: Router) -> Router { it.layer(logs()) }
        fn api() -> Router { Router::new().route("/a", get(a)) }
        fn main() { logs(); axum::serve(l, layered(Router::new().nest(&prefix(), api()))); }"#;
    let sources = inspect(fixture, |program, app| {
        app.sources.iter().map(|it| (program[it.def].name.clone(), it.role)).collect::<Vec<_>>()
    });
    let expected = [
        ("V", Role::Whole),
        ("api", Role::Routing),
        ("layered", Role::Routing),
        ("main", Role::Routing),
        ("prefix", Role::Whole),
    ];
    assert_eq!(sources, expected.map(|(name, role)| (name.to_owned(), role)));
}

#[test]
fn a_traits_default_method_serves_what_its_implementor_supplies() {
    check(
        r#"use axum::{Router, routing::get}; async fn a() {}
        trait Server { fn api() -> Router; fn start() { axum::serve(l, Router::new().nest("/v1", Self::api())); } }
        struct Query;
        impl Server for Query { fn api() -> Router { Router::new().route("/a", get(a)) } }
        fn main() { Query::start() }"#,
        "GET /v1/a a",
    );
}

#[test]
fn a_function_that_is_cut_short_elsewhere_is_no_error() {
    let nested =
        (0..30).map(|n| format!("fn f{n}(r: Router) -> Router {{ f{0}(f{0}(r)) }}", n + 1));
    let nested: String = nested.collect();
    let source = format!(
        "{TWO_ROUTERS} {nested} fn f30(r: Router) -> Router {{ r }} fn main() {{ axum::serve(l, api()); }}"
    );
    inspect(&source, |_, app| {
        assert_eq!(app.routes.len(), 2);
        assert!(!app.unresolved.is_empty() && !app.unresolved.iter().any(|it| it.is_error()));
    });
}
