//! How a router gets from where it is built to where it is served.

use super::check_router;

#[test]
fn through_functions_tuples_and_conversions() {
    check_router(
        r#"let (router, _) = parts(Router::new())?; layered(router.merge(Admin { path: "/b" }).into())"#,
        r#"fn parts(router: Router) -> Result<(Router, u8)> { Ok((router.route("/a", get(a)), 1)) }
        fn layered<T>(it: T) -> T { it.layer(Trace) }
        struct Admin { path: &'static str }
        impl From<Admin> for Router { fn from(it: Admin) -> Self { Router::new().route(it.path, get(b)) } }"#,
        "GET /a a\nGET /b b",
    );
}

#[test]
fn a_helper_applied_to_its_own_result_is_not_recursion() {
    check_router(
        r#"Router::new().route(&v(&v("/a")), get(a))"#,
        r#"fn v(path: &str) -> String { format!("/v{path}") }"#,
        "GET /v/v/a a",
    );
}

#[test]
fn branches_and_early_returns_become_conditions() {
    check_router(
        r#"let mut app = Router::new().route("/always", get(a));
        if config.broken { panic!() }
        if config.admin { app = app.route("/admin", get(a)); } else { app = app.route("/guest", get(a)) }
        if config.minimal { return app; }
        match config.mode { Mode::Dev => app.route("/dev", get(a)), _ => app }"#,
        "",
        "GET /admin a if config.admin
        GET /always a
        GET /dev a if !(config.minimal) && matches!(config.mode, Mode::Dev)
        GET /guest a if !(config.admin)",
    );
}

#[test]
fn known_tests_choose_a_branch() {
    check_router(
        r#"build(true, None).merge(build(DEBUG, Some("/b")))"#,
        r#"const DEBUG: bool = false;
        fn build(on: bool, extra: Option<&str>) -> Router {
            let app = if on && !cfg!(test) { Router::new().route("/a", get(a)) } else { Router::new() };
            let Some(path) = extra else { return app };
            app.route(path, get(b))
        }"#,
        "GET /a a\nGET /b b",
    );
}

#[test]
fn cfg_on_statements_blocks_arguments_and_items() {
    check_router(
        r#"let app = Router::new();
        #[cfg(feature = "a")] let app = app.route("/let", get(a));
        #[cfg(test)] let app = app.route("/test", get(a));
        let mut app = app.route("/argument", get(#[cfg(unix)] a, #[cfg(not(unix))] b));
        #[cfg(all(not(test), debug_assertions))] { app = app.route("/block", get(a)); }
        if cfg!(windows) { app = app.route("/macro", get(a)); }
        app.merge({ #[cfg(feature = "b")] { extra::routes() } #[cfg(not(feature = "b"))] Router::new() }).merge(either())"#,
        r#"#[cfg(feature = "b")] mod extra { pub fn routes() -> axum::Router { axum::Router::new().route("/tail", super::get(super::a)) } }
        cfg_if::cfg_if! {
            if #[cfg(unix)] { fn either() -> Router { Router::new().route("/unix", get(a)).route("/both", get(a)) } }
            else { fn either() -> Router { Router::new().route("/both", get(a)) } }
        }"#,
        r#"GET /argument a if cfg(unix)
        GET /argument b if cfg(not(unix))
        GET /block a if cfg(debug_assertions)
        GET /both a
        GET /let a if cfg(feature = "a")
        GET /macro a if cfg(windows)
        GET /tail a if cfg(feature = "b")
        GET /unix a if cfg(unix)"#,
    );
}

#[test]
fn loops_and_folds_over_known_lists() {
    check_router(
        r#"let mut app = Router::new();
        for (path, handlers) in [("/a", get(a)), ("/b", post(b))] { app = app.route(path, handlers); }
        VERSIONS.iter().map(|it| format!("/{it}")).fold(Router::new(), |all, prefix| all.nest(&prefix, app.clone()))"#,
        r#"const VERSIONS: &[&str] = &["v1", "v2"];"#,
        "GET /v1/a a\nPOST /v1/b b\nGET /v2/a a\nPOST /v2/b b",
    );
}

#[test]
fn optional_routers() {
    check_router(
        r#"let admin = config.admin.then(|| Router::new().route("/admin", get(a)));
        let mut app = Router::new().merge(admin.unwrap_or_default());
        if let Some(it) = debug(&config) { app = app.merge(it) }
        app"#,
        r#"fn debug(config: &Config) -> Option<Router> {
            if !config.debug { return None; }
            Some(Router::new().route("/debug", get(b)))
        }"#,
        "GET /admin a if a test at run time\nGET /debug b if let Some(it) = debug(&config)",
    );
}

#[test]
fn builders_that_keep_the_router_in_a_field() {
    check_router(
        r#"let mut server = Server::new(); server.add("/a"); server.with(|it| it.route("/b", get(b))).finish()"#,
        r#"struct Server { inner: Router, port: u16 }
        impl Server {
            fn new() -> Self { Self { inner: Router::new(), port: 80 } }
            fn add(&mut self, path: &str) { self.inner = std::mem::take(&mut self.inner).route(path, get(a)); }
            fn with(self, change: impl FnOnce(Router) -> Router) -> Self { Self { inner: change(self.inner), ..self } }
            fn finish(self) -> Router { self.inner }
        }"#,
        "GET /a a\nGET /b b",
    );
}

#[test]
fn trait_objects_and_boxed_closures() {
    check_router(
        r#"let plugins: Vec<Box<dyn Plugin>> = vec![Box::new(Known)];
        let extra: Box<dyn Fn(Router) -> Router> = Box::new(|it| it.route("/boxed", get(a)));
        let mut app = extra(Router::new());
        for plugin in plugins { app = app.merge(plugin.routes()); }
        app.nest("/any", config.plugin.routes())"#,
        r#"struct Config { plugin: std::sync::Arc<dyn Plugin> }
        trait Plugin { fn routes(&self) -> Router; }
        struct Known; struct Other;
        impl Plugin for Known { fn routes(&self) -> Router { Router::new().route("/known", get(a)) } }
        impl Plugin for Other { fn routes(&self) -> Router { Router::new().route("/other", get(b)) } }"#,
        "GET /any/known a if self is app::Known
        GET /any/other b if !(self is app::Known)
        GET /boxed a
        GET /known a",
    );
}

#[test]
fn the_apps_own_macros() {
    check_router(
        r#"let mut app = table! { "/a" => get(a), "/b" => post(b), };
        add!(app, made);
        app"#,
        r#"macro_rules! table { ($($path:literal => $handlers:expr),* $(,)?) => { Router::new()$(.route($path, $handlers))* }; }
        macro_rules! add { ($app:ident, $name:ident) => { $app = $app.route(concat!("/", stringify!($name)), get($crate::$name)); }; }
        macro_rules! handler { ($name:ident) => { async fn $name() {} }; }
        handler!(made);"#,
        "GET /a a\nPOST /b b\nGET /made made",
    );
}

#[test]
fn what_cannot_be_followed_is_never_dropped_in_silence() {
    check_router(
        r#"let mut app = Router::new().route("/a", get(a)).nest_service("/static", Files::new());
        for extra in config.extras { app = app.merge(extra); }
        (config.hook)(app)"#,
        "",
        "GET /a a
        unresolved: cannot follow `Files::new()`
        unresolved: cannot follow `extra`
        unresolved: cannot follow what `config.hook` adds",
    );
}

#[test]
fn routers_from_joined_futures_and_numbered_lists() {
    check_router(
        r#"let (mut all, other) = tokio::try_join!(one("/a"), one("/b"))?;
        for (n, it) in [other].into_iter().enumerate() { all = all.nest(&format!("/v{n}"), it); }
        all"#,
        "async fn one(path: &str) -> Result<Router> { Ok(Router::new().route(path, get(a))) }",
        "GET /a a\nGET /v0/b a",
    );
}

#[test]
fn tests_of_constant_arguments_are_decided() {
    check_router(
        "Router::new().merge(api(Version::One, true)).merge(api(Version::Two, false))",
        r#"#[derive(PartialEq)] enum Version { One, Two }
        fn api(version: Version, is_open: bool) -> Router {
            let mut router = Router::new();
            if matches!(version, Version::Two) { router = router.route("/new", get(a)); }
            if is_open || version != Version::Two { router = router.route("/old", get(b)); }
            Router::new().nest(if version == Version::One { "/v1" } else { "/v2" }, router)
        }"#,
        "GET /v1/old b\nGET /v2/new a",
    );
}

#[test]
fn a_function_fills_a_list_that_it_borrows() {
    check_router(
        "let mut all = Vec::new(); users(&mut all); all.into_iter().fold(Router::new(), |r, (p, m)| r.route(p, m))",
        r#"fn users(all: &mut Vec<(&str, MethodRouter)>) { all.push(("/a", get(a))); }"#,
        "GET /a a",
    );
}

#[test]
fn a_flag_that_a_closure_sets_is_not_taken_for_constant() {
    check_router(
        r#"let mut admin = false;
        config.on_flag(|| admin = true);
        if admin { Router::new().route("/a", get(a)) } else { Router::new() }"#,
        "",
        "GET /a a if admin",
    );
}

#[test]
fn a_router_that_is_taken_out_of_a_variable_is_no_longer_in_it() {
    for take in ["take(&mut app)", "replace(&mut app, Router::new())"] {
        check_router(
            &format!(
                r#"let mut app = Router::new().route("/a", get(a)); let old = std::mem::{take}; app.nest("/v1", old)"#
            ),
            "",
            "GET /v1/a a",
        );
    }
}

#[test]
fn routes_that_are_kept_where_the_scanner_cannot_see_are_named() {
    let one = r#"fn one(path: &str) -> Router { Router::new().route(path, get(a)) }"#;
    check_router(
        r#"let all = std::sync::Mutex::new(vec![one("/a")]); all.lock().unwrap().push(one("/b"));
        all.into_inner().unwrap().into_iter().fold(Router::new(), Router::merge).merge(one("/c"))"#,
        one,
        "GET /a a\nGET /c a\nnote: left out `/b`, not known to be served",
    );
    check_router(
        r#"let mut all = [one("/a")]; for it in &mut all { *it = Router::new().nest("/v1", it.clone()); } all[0].clone()"#,
        one,
        "GET /a a\nunresolved: cannot follow where these routes are assigned",
    );
}

#[test]
fn a_router_that_is_put_in_an_option_or_comes_out_of_a_loop() {
    check_router(
        r#"let mut slot = None; slot.get_or_insert(Router::new().route("/a", get(a)));
        loop { if is_ready() { break slot.unwrap(); } }"#,
        "",
        "GET /a a",
    );
}
