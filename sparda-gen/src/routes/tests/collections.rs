//! Routes that are kept in lists, sets and maps.

use super::check_router;

const LOOP: &str =
    "let mut app = Router::new(); for (path, it) in table { app = app.route(path, it); } app";

#[test]
fn a_map_is_looped_over_however_it_was_filled() {
    for table in [
        r#"let table = HashMap::from([("/a", get(a)), ("/b", post(b))]);"#,
        r#"let table: BTreeMap<_, _> = ["/a", "/b"].into_iter().zip([get(a), post(b)]).collect();"#,
        r#"let mut table = HashMap::new(); table.insert("/a", put(b)); table.insert("/b", post(b)); table.insert("/a", get(a));"#,
        r#"let mut table = IndexMap::<_, _>::default(); table.extend(pairs()); table.insert("/c", get(a)); table.remove("/c");"#,
        "let mut table = BTreeMap::new(); fill(&mut table);",
        "let mut table = Vec::new(); pairs().into_iter().for_each(|it| table.push(it)); table.sort_by_key(length);",
        "let mut table = VecDeque::new(); for pair in pairs().into_iter().rev() { table.push_back(pair) }",
    ] {
        check_router(
            &format!("{table} {LOOP}"),
            r#"fn pairs() -> Vec<Pair> { vec![("/a", get(a)), ("/b", post(b))] }
            fn fill(table: &mut Table) { for (path, it) in pairs() { table.insert(path.to_owned(), it); } }"#,
            "GET /a a\nPOST /b b",
        );
    }
}

#[test]
fn keys_values_and_lookups() {
    check_router(
        r#"let mut versions = BTreeMap::new();
        versions.insert("v1", Router::new().route("/a", get(a)));
        if config.beta { versions.insert("v2", Router::new().route("/b", get(b))); }
        let mut app = versions.values().cloned().fold(Router::new(), Router::merge);
        for name in versions.keys() { app = app.route(&format!("/{name}"), get(a)); }
        app.nest("/stable", versions["v1"].clone()).nest("/old", versions.remove("v1").unwrap())"#,
        "",
        "GET /a a\nGET /b b if config.beta\nGET /old/a a\nGET /stable/a a\nGET /v1 a\nGET /v2 a if config.beta",
    );
}

#[test]
fn a_registry_of_the_apps_own() {
    check_router(
        r#"let mut all = Registry::default(); all.add("/a", get(a)); all.add("/b", post(b)); all.finish()"#,
        r#"#[derive(Default)] struct Registry { table: std::collections::HashMap<String, MethodRouter> }
        impl Registry {
            fn add(&mut self, path: &str, it: MethodRouter) { self.table.insert(path.into(), it); }
            fn finish(self) -> Router { self.table.into_iter().fold(Router::new(), |all, (path, it)| all.route(&path, it)) }
        }"#,
        "GET /a a\nPOST /b b",
    );
}

#[test]
fn a_table_that_is_chosen_or_thinned_at_run_time_gives_conditions() {
    let table = r#"let table = if config.full { FULL } else { &[("/a", get(a))] };"#;
    let full = r#"const FULL: &[Pair] = &[("/a", get(a)), ("/b", get(b))];"#;
    check_router(&format!("{table} {LOOP}"), full, "GET /a a\nGET /b b if config.full");
    let table = r#"let mut table = vec![("/a", get(a))]; table.retain(|it| config.has(it));"#;
    check_router(&format!("{table} {LOOP}"), "", "GET /a a if a filter at run time");
}

#[test]
fn what_is_added_to_a_table_out_of_sight_is_reported() {
    for addition in [
        "config.extras.iter().for_each(|it| { table.insert(it.path, get(b)); });",
        "for it in config.extras { table.insert(it.path, get(b)); }",
        r#"let slot = table.entry("/b"); slot.or_insert(get(b));"#,
    ] {
        check_router(
            &format!(r#"let mut table = HashMap::from([("/a", get(a))]); {addition} {LOOP}"#),
            "",
            if addition.contains("entry") {
                "GET /a a\nunresolved: cannot follow `it`"
            } else {
                "GET /a a\nunresolved: cannot work out this path"
            },
        );
    }
}

#[test]
fn a_table_that_names_each_routes_method() {
    for route in [
        "match method { Method::GET => get(a), Method::POST => post(b), _ => put(b) }",
        "if method == Method::GET { get(a) } else { post(b) }",
    ] {
        check_router(
            &format!(
                r#"let table = [(Method::GET, "/a"), (Method::POST, "/b")].map(|(method, path)| (path, {route})); {LOOP}"#
            ),
            "use axum::http::Method;",
            "GET /a a\nPOST /b b",
        );
    }
}

#[test]
fn the_ways_of_walking_a_list() {
    for body in [
        "let mut all = vec![(\"/v1\", one()), (\"/v2\", one())]; while let Some((at, it)) = all.pop() { app = app.nest(at, it); } app",
        "for n in 1..=9 { app = app.nest(&format!(\"/v{n}\"), one()); if n == 2 { break } } app",
        "(1..3).try_fold(app, |all, n| Ok(all.nest(&format!(\"/v{n}\"), one()))).unwrap()",
        "std::iter::once(\"/v1\").chain([\"/v2\", \"/v3\"]).filter(|it| it != \"/v3\").fold(app, |all, at| all.nest(at, one()))",
        "let [x, y] = [\"/v1\", \"/v2\"]; app.nest(x, one()).nest(y, one())",
        "let mut at = vec![\"/v1\", \"/v3\", \"/v2\"]; let (x, y) = (at.remove(0), at.pop()); app.nest(x, one()).nest(y.unwrap(), one())",
    ] {
        check_router(
            &format!("let mut app = Router::new(); {body}"),
            r#"fn one() -> Router { Router::new().route("/a", get(a)) }"#,
            "GET /v1/a a\nGET /v2/a a",
        );
    }
}

#[test]
fn routes_that_go_through_an_unknown_operation_are_reported() {
    let one = r#"fn one(path: &str) -> Router { Router::new().route(path, get(a)) }"#;
    check_router(
        r#"one("/a").merge([one("/b"), one("/c")].choose(rng))"#,
        one,
        r#"GET /a a
        unresolved: cannot follow `[one("/b"), one("/c")].choose(rng)`
        note: left out `/b`, `/c`, not known to be served"#,
    );
    check_router(
        r#"tokio::combine(one("/a"), one("/b"))"#,
        one,
        "GET /a a\nunresolved: cannot follow how `combine` combines routes",
    );
}
