//! What cannot be read, and the overrides for it.

use std::fmt::Write;

use serde_json::json;

use super::{axum, axum_app, axum_with, read_unchecked};

const MONEY: &str = "mod money {
        pub struct Money;
        impl<'de> serde::Deserialize<'de> for Money {
            fn deserialize<D>(d: D) -> Result<Self, D::Error> { d.deserialize_map(MoneyVisitor) }
        }
    }
    #[derive(Deserialize)] struct Order { id: u8,
        total: money::Money }
    async fn handler(_: Json<Order>) {}";

#[test]
fn only_the_unknown_spot_is_permissive() {
    let read = axum("post /", MONEY);
    read.takes_partly("body: {id: int, total: any}", "Body(Json)", "app::money::Money");
    let location = read.signature.diagnostics[0].location.as_ref().unwrap();
    assert_eq!(location.source(), "money::Money");
}

#[test]
fn an_override_is_named_by_any_end_of_the_path() {
    for key in ["app::money::Money", "crate::money::Money", "Money"] {
        let read = axum_with("post /", MONEY, json!({key: {"type": "number"}, "oney": true}));
        read.takes("body: {id: int, total: number}", "Body(Json)");
        assert_eq!(Vec::from_iter(read.signature.overrides), [key]);
    }
}

#[test]
fn an_override_keeps_its_own_references() {
    let money =
        json!({"items": {"$ref": "#/$defs/cents"}, "$defs": {"cents": {"type": "integer"}}});
    let read = axum_with("post /", MONEY, json!({"Money": money}));
    read.takes("body: {id: int, total: int[]}", "Body(Json)");
    assert!(!read.accepts(json!({"body": {"id": 1, "total": ["a"]}})));
}

#[test]
fn each_kind_of_gap_names_its_override() {
    let gap = |route, ty| {
        let types = r#"made_by_macro!(Made); struct Bare;
            #[derive(Deserialize)] struct With { #[serde(with = "odd")] a: u8 }
            struct Custom; impl<S> FromRequest<S> for Custom { async fn from_request(r: Request, _: &S) { decode(r) } }
            struct Paging; impl<S> FromRequestParts<S> for Paging { async fn from_request_parts(p: &Parts, _: &S) { parse(p.uri.query()) } }"#;
        axum(route, &format!("{types} async fn handler(_: {ty}) {{}}"))
    };
    let (json, scalar) = ("Body(Json)", "string|number|bool");
    gap("post /", "Json<Made>").takes_partly("body: any", json, "Made");
    gap("post /", "Json<Bare>").takes_partly("body: any", json, "app::Bare");
    gap("post /", "Json<With>").takes_partly("body: {a: any}", json, "odd");
    gap("post /", "Custom").takes_partly("body?: any", json, "app::Custom");
    gap("post /", "Request").takes_partly("body?: any", json, "app::handler::body");
    gap("get /", "Request").takes("", "");
    gap("get /{a}", "Path<Made>").takes_partly(&format!("a: {scalar}"), "Path(a)", "Made");
    let query = format!("query?: {{[key]: {scalar}}}");
    gap("get /", "Query<Made>").takes_partly(&query, "QueryMap(Flat)", "Made");
    gap("get /", "Paging").takes_partly(&query, "QueryMap(Repeated)", "app::handler::query");
    gap("get /", "RawQuery").takes_partly(&query, "QueryMap(Repeated)", "app::handler::query");

    let multipart = gap("post /", "Multipart");
    assert_eq!(multipart.warnings(), ["cannot read the schema of `app::handler::body`"]);
    assert!(multipart.accepts(json!({"body": {"title": "a", "pages": [{"base64": "AA=="}]}})));
}

#[test]
fn overrides_for_what_has_no_type() {
    let object =
        json!({"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"]});
    let given = |ty, types| axum_with("post /", &format!("async fn handler(_: {ty}) {{}}"), types);
    given("Multipart", json!({"handler::body": object})).takes("body: {a: int}", "Body(Multipart)");
    given("String", json!({"handler::body": object})).takes("body: {a: int}", "Body(Json)");
    given("RawQuery", json!({"handler::query": object})).takes("a: int", "Query(a, Repeated)");
    given("axum::http::Uri", json!({"handler::query": object}))
        .takes("a: int", "Query(a, Repeated)");
    given("Query<Made>", json!({"Made": object})).takes("a: int", "Query(a, Flat)");
    given("Made", json!({"Made": object})).takes("body: {a: int}", "Body(Json)");
    given("Made", json!({"Made": false})).takes("", "");
}

#[test]
fn an_unknown_reply_does_not_make_a_tool_partial() {
    let read = axum("get /", "async fn handler() -> Json<Vec<Made>> {}");
    read.takes("", "");
    assert_eq!(read.gives().unwrap(), "any[]");
}

/// Sixty levels, each made by `level` from the name of the next.
fn tower(level: impl Fn(usize, &str) -> String) -> String {
    let mut source = String::new();
    for n in 0..60 {
        writeln!(source, "{}", level(n, &format!("L{}", n + 1))).unwrap();
    }
    source
}

#[test]
fn types_that_grow_without_bound_end_with_a_warning() {
    let derive = "#[derive(Serialize, Deserialize)]";
    let last = format!("{derive} struct L60<T>(T);");
    let cases = [
        format!("{derive} struct L0<T> {{ a: T, next: Option<Box<L0<(T, T)>>> }}"),
        format!(
            "{derive} struct L0<T> {{ a: Vec<L0<Vec<T>>>, b: Vec<L0<Option<T>>>, c: Vec<L0<Box<T>>> }}"
        ),
        tower(|n, next| format!("type L{n}<T> = {next}<(T, T)>;")) + &last,
        tower(|n, next| {
            format!("{derive} struct L{n}<T>(Vec<{next}<Vec<T>>>, Vec<{next}<Box<T>>>);")
        }) + &last,
        tower(|n, next| format!("type L{n}<T> = Vec<{next}<T>>;")) + &last,
        tower(|n, next| {
            format!(
                "{derive} struct L{n}<T> {{ #[serde(flatten)] a: {next}<T>, #[serde(flatten)] b: {next}<T> }}"
            )
        }) + &last,
        format!("{derive} struct L0<T> {{ a: T, #[serde(flatten)] b: Box<L0<T>> }}"),
        "type L0<T> = L0<T>;".to_owned(),
    ];
    for types in cases {
        for handler in ["(_: Json<L0<u8>>)", "() -> Json<L0<u8>>"] {
            let read = axum("post /", &format!("{types} async fn handler{handler} {{}}"));
            let notes: Vec<_> =
                read.signature.diagnostics.iter().flat_map(|it| &it.notes).collect();
            assert_eq!(notes, ["its types nest too deeply, or without end"], "{types}");
        }
    }
}

#[test]
fn a_wide_graph_of_types_is_exact_and_small() {
    let derive = "#[derive(Deserialize)]";
    let types =
        tower(|n, next| format!("{derive} struct L{n} {{ a: Vec<{next}>, b: Vec<{next}> }}"));
    let read =
        axum("post /", &format!("{types} type L60 = u8; async fn handler(_: Json<L0>) {{}}"));
    assert!(!read.signature.partial && read.signature.input_schema.to_string().len() < 20_000);
}

#[test]
fn code_that_does_not_compile_does_not_panic() {
    let types = [
        "#[derive(Deserialize)] struct A(Box<A>);",
        "#[derive(Deserialize)] #[serde(transparent)] struct A { a: Option<Box<A>> }",
        "#[derive(Deserialize)] #[serde(transparent)] struct A { a: u8, b: u8 }",
        "#[derive(Deserialize)] #[serde(untagged)] enum A { B(Box<A>), C(u8) }",
        "#[derive(Deserialize)] #[serde(tag = 1, rename_all = \"?\", from = \"<\")] struct A { #[serde(x)] a: HashMap }",
        "#[derive(Deserialize)] #[serde(rename_all = \"camelCase\")] struct A { été: u8, __: u8 }",
        "#[derive(Deserialize)] #[serde(rename_all = \"camelCase\")] enum A { Été }",
        "#[derive(Deserialize)] union A { a: u8 }",
        "const B: u8 = B + B; #[derive(Deserialize)] struct A { #[validate(range(min = B))] a: u8 }",
        "fn f<D>(d: D) { f(d); f(d) } #[derive(Deserialize)] struct A(#[serde(deserialize_with = \"f\")] u8);",
        "struct A; impl Deserialize for A { fn deserialize<D>(d: D) { A::deserialize(d) } }",
        "struct A; impl FromRequest for A { fn from_request(r: R) { Box::<A>::from_request(r); Box::<A>::from_request(r) } }",
    ];
    for types in types {
        for parameter in ["Json<A>", "Query<A>", "Path<A>", "A"] {
            let source = format!("{types} async fn handler(_: {parameter}) {{}}");
            let read = read_unchecked(&axum_app("post /{a}", &source), json!({}));
            assert_eq!(read.signature.arguments[0].name, "a");
        }
    }
}
