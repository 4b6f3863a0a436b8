use super::{check, check_router, inspect};
use crate::routes::Handler;

#[test]
fn methods_nests_and_merges() {
    check_router(
        r#"let orders = Router::new().route("/", get(a).post(b)).route("/{id}", any(a));
        let filter = MethodFilter::PUT.or(MethodFilter::PATCH);
        Router::new().nest("/orders", orders.clone()).nest_service("/v2/", orders)
            .merge(Router::new().route("/files/{*rest}", on(filter, b.layer(Limit))))
            .route("/", get(|| async { "hi" })).route("/icon", get_service(Icon::new()))
            .fallback(b).layer(Trace).with_state(())"#,
        "",
        "GET / closure
        PUT /files/{*rest} b
        PATCH /files/{*rest} b
        GET /icon `Icon::new()`
        GET /orders a
        POST /orders b
        ANY /orders/{id} a
        GET /v2/ a
        POST /v2/ b
        ANY /v2/{id} a",
    );
}

#[test]
fn colons_are_parameters_only_before_0_8() {
    let body = r#"Router::new().nest("/:org", Router::new().route("/v:n/*rest", get(a)))"#;
    check_router(body, "//- deps axum@0.6", "GET /{org}/v{n}/{*rest} a");
    check_router(
        r#"Router::new().route("/{id}:cancel/a:b", post(a))"#,
        "",
        "POST /{id}:cancel/a:b a",
    );
}

#[test]
fn typed_paths() {
    check_router(
        "Router::new().typed_get(show).route(Order::PATH, delete(a))",
        r#"#[derive(TypedPath)] #[typed_path("/orders/{id}", rejection(Oops))] struct Order { id: u32 }
        async fn show(_: Order) {}"#,
        "GET /orders/{id} show\nDELETE /orders/{id} a",
    );
}

#[test]
fn utoipa_attributes_route_only_under_its_macro() {
    check_router(
        r#"let api = OpenApiRouter::with_openapi(docs()).routes(routes!(list, both)).route("/real", get(drifted));
        let (router, _) = OpenApiRouter::new().nest("/v1", api).split_for_parts();
        router"#,
        r#"use utoipa_axum::{router::OpenApiRouter, routes};
        const PETS: &str = "/pets";
        #[utoipa::path(get, path = PETS, params(("id" = Vec<u8>, Path)), request_body = Vec<A, B>)] fn list() {}
        #[utoipa::path(method(put, patch), context_path = "/zoo", path = "/pets")] fn both() {}
        #[utoipa::path(post, path = "/stale")] fn drifted() {}
        //- deps utoipa-axum@0.2 utoipa@5"#,
        "GET /v1/pets list\nGET /v1/real drifted\nPUT /v1/zoo/pets both\nPATCH /v1/zoo/pets both",
    );
}

#[test]
fn aide() {
    check_router(
        r#"let v1 = ApiRouter::new().api_route_with("/x", post_with(a, docs).get_with(b, docs), tag);
        ApiRouter::new().nest_api_service("/v1", v1).finish_api(&mut api)"#,
        "use aide::axum::{ApiRouter, routing::post_with};\n//- deps aide@0.15",
        "GET /v1/x b\nPOST /v1/x a",
    );
}

#[test]
fn loco() {
    check(
        r#"//- deps loco-rs@0.16
        use loco_rs::{controller::AppRoutes, prelude::*};
        struct App;
        impl Hooks for App {
            fn routes(_: &AppContext) -> AppRoutes {
                AppRoutes::empty().add_route(notes()).prefix("api").nest_prefix("v1").add_route(notes())
            }
        }
        fn notes() -> Routes { Routes::new().add("/", get(list)).prefix("notes/").add("{id}", put(list)) }
        async fn list() {}"#,
        "GET /api/v1/notes list\nPUT /api/v1/notes/{id} list\nGET /notes list\nPUT /notes/{id} list",
    );
}

#[test]
fn loco_verbs_and_the_prefixes_that_merging_drops() {
    check(
        r#"//- deps loco-rs@1
        use loco_rs::prelude::*;
        fn inner() -> Routes { Routes::at("dropped").post("/b", a) }
        fn notes() -> Routes { Routes::at("notes").get("/a", a).merge_all(vec![inner()]).nest("n", inner()) }
        async fn a() {}"#,
        "GET /notes/a a\nPOST /notes/b a\nPOST /notes/n/b a",
    );
}

#[test]
fn loco_hands_its_routes_to_the_hook_that_mounts() {
    check(
        r#"//- deps loco-rs@1
        use axum::Router as AxumRouter;
        use loco_rs::{app::Hooks, controller::AppRoutes, prelude::*};
        struct App;
        impl Hooks for App {
            fn routes(_: &AppContext) -> AppRoutes { AppRoutes::empty().add_route(Routes::new().get("/a", a)) }
            async fn after_routes(router: AxumRouter, _: &AppContext) -> Result<AxumRouter> {
                Ok(sparda::axum::mount(router.route("/late", get(a)), sparda::tools!()))
            }
        }
        async fn a() {}"#,
        "GET /a a\nGET /late a",
    );
}

#[test]
fn aide_typed_routes_with_docs() {
    check(
        r#"//- deps aide@0.15
        #[typed_path("/a/{id}")] struct A { id: u8 }
        async fn a(_: A) {}
        fn app() -> aide::axum::ApiRouter {
            aide::axum::ApiRouter::new().typed_put_with(a, |it| it).api_route_docs("/b", docs)
        }"#,
        "PUT /a/{id} a",
    );
}

#[test]
fn extension_traits_in_the_chain() {
    check_router(
        r#"Router::new().read("/a", a).traced().pipe(|it| it.route("/b", get(b))).with_metrics("/metrics")"#,
        r#"trait Ext: Sized { fn read<H>(self, path: &str, handler: H) -> Self; fn traced(self) -> Self { self } }
        impl<S> Ext for Router<S> { fn read<H>(self, path: &str, handler: H) -> Self { self.route(path, get(handler)) } }"#,
        "GET /a a\nGET /b b\nunresolved: cannot follow what `with_metrics` adds",
    );
}

#[test]
fn handlers_know_their_self_type_and_type_arguments() {
    let fixture = r#"use axum::{Router, routing::get};
        struct Order; struct Api<T>(T);
        impl<T> Api<T> {
            fn router() -> Router { Router::new().route("/a", get(Self::list)).route("/b", get(show::<T>)) }
            async fn list() {}
        }
        async fn show<U>() {}
        fn main() { axum::serve(listener, Api::<Order>::router()); }"#;
    let scopes = inspect(fixture, |program, app| {
        let each = app.routes.iter().map(|route| {
            let Handler::Function { scope, .. } = &route.handler else { panic!("not a function") };
            scope
                .self_ty
                .iter()
                .chain(scope.generics.iter().map(|it| &it.1))
                .map(|it| program.display(it))
                .collect::<Vec<_>>()
        });
        each.collect::<Vec<_>>()
    });
    assert_eq!(scopes, [vec!["app::Api<app::Order>", "app::Order"], vec!["app::Order"]]);
}

#[test]
fn an_opaque_router_is_reported_at_its_line_with_the_override() {
    let fixture = r#"//- deps swagger@1
use axum::Router;
fn app() -> Router {
    Router::new().route("/", axum::routing::get(|| async {})).merge(swagger::Ui::new("/docs"))
}"#;
    insta::assert_snapshot!(inspect(fixture, |_, app| app.unresolved[0].to_string()), @r#"
    warning: cannot follow `swagger::Ui::new("/docs")`
     --> app/src/main.rs:3:69
      |
    3 |     Router::new().route("/", axum::routing::get(|| async {})).merge(swagger::Ui::new("/docs"))
      |                                                                     ^^^^^^^^^^^^^^^^^^^^^^^^^
      |
      = help: to expose a route from here, put `#[sparda::tool(route = "GET /its/path")]` on its handler
    "#);
}

#[test]
fn axum_extras_resources() {
    check_router(
        r#"let pets: Router = Resource::named("pets").index(a).into();
        pets.route("/plain", get(a)).nest("/v1", users().into()).merge(Resource::named(&config.name).show(a))"#,
        r#"use axum_extra::routing::Resource;
        fn users() -> Resource { Resource::named("users").create(a).new(b).show(a).edit(b).update(a).destroy(b) }"#,
        "GET /pets a
        GET /plain a
        POST /v1/users a
        GET /v1/users/new b
        GET /v1/users/{users_id} a
        PUT /v1/users/{users_id} a
        PATCH /v1/users/{users_id} a
        DELETE /v1/users/{users_id} b
        GET /v1/users/{users_id}/edit b
        unresolved: cannot work out this path",
    );
}

#[test]
fn a_router_as_the_service_of_one_path_is_not_nested() {
    check_router(
        r#"Router::new().route("/a", get(a)).route_service("/b", Router::new().route("/b", get(b)))"#,
        "",
        "GET /a a\nunresolved: cannot follow a router that answers only this path\nnote: left out `/b`, not known to be served",
    );
}
