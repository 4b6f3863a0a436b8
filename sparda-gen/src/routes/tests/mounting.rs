//! The call of `mount`, and middleware around its result, which tool calls would bypass.

use super::inspect;

fn app(after: &str) -> String {
    format!(
        r#"//- deps tower@0.5 tower-http@0.6 hyper-util@0.1 guard@1
        use axum::{{Router, routing::get}};
        struct Checked<S> {{ inner: S }} impl<S> tower::Service<Request> for Checked<S> {{}}
        struct Counted<S>(S); impl<S> tower::Service<Request> for Counted<S> {{}}
        struct Check; impl<S> tower::Layer<S> for Check {{ fn layer(&self, inner: S) -> Checked<S> {{ Checked {{ inner }} }} }}
        struct Server {{ app: Mounted }} impl Server {{ fn start(self) {{ axum::serve(l, self.app); }} }}
        fn main() {{
            let app = sparda::axum::mount(Router::new().route("/a", get(main)).layer(Inner), sparda::tools!());
            {after}
        }}"#
    )
}

fn outer_layers(after: &str) -> Vec<String> {
    inspect(&app(after), |_, app| {
        app.mount.unwrap().outer_layers.iter().map(|it| it.source().to_owned()).collect()
    })
}

#[test]
fn the_calls_of_mount_and_of_tools_are_located() {
    inspect(&app(""), |program, app| {
        let mount = app.mount.unwrap();
        assert_eq!(program[mount.function].name, "main");
        let calls: Vec<_> = app.tools_calls.iter().map(|it| it.1.source()).collect();
        assert_eq!(calls, ["sparda::tools!()"]);
    });
}

#[test]
fn middleware_around_the_mounted_app_is_noticed_however_it_is_written() {
    for (after, layer) in [
        ("axum::serve(l, Auth::new().layer(app));", "layer"),
        ("axum::serve(l, ServiceBuilder::new().layer(Auth).service(app));", "service"),
        ("Router::new().fallback_service(app).layer(Auth);", "layer"),
        ("tower_http::auth::Require::new(app);", "new"),
        ("tower::filter::Filter::new(app, is_allowed);", "new"),
        ("axum::serve(l, app.filter(is_allowed).into_make_service());", "filter"),
        ("axum::serve(l, Check.layer(app));", "Checked"),
        ("axum::serve(l, Counted(app));", "Counted"),
        ("axum::serve(l, guard::protect(app));", "protect"),
        ("axum::serve(l, tower::make::Shared::new(guard::Gate::around(app)));", "around"),
        ("axum::serve(l, guard::Gate::new().wrap(app).into_make_service());", "wrap"),
        (
            "let app = if on { guard::protect(app) } else { app }; http.serve_connection(io, app);",
            "protect",
        ),
        (
            "service_fn(move |it| async { if !is_allowed(&it) { return refusal(); } app.call(it).await });",
            "service_fn",
        ),
    ] {
        assert_eq!(outer_layers(after), [layer], "{after}");
    }
}

#[test]
fn serving_the_mounted_app_is_no_middleware() {
    for after in [
        "axum::serve(l, app.into_make_service_with_connect_info::<Addr>());",
        "axum::serve(l, tower::make::Shared::new(app));",
        "axum::serve(l, runtime.block_on(async { app }));",
        "Server { app }.start();",
        "guard::host(app);",
        "http.serve_connection(io, hyper_util::service::TowerToHyperService::new(app));",
        "http.serve_connection(io, service_fn(move |it| app.clone().call(it)));",
    ] {
        assert_eq!(outer_layers(after), [""; 0], "{after}");
    }
}
