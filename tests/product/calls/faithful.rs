//! For any arguments, the handler receives exactly the values sent or the call is refused, and no
//! other handler ever runs.

use std::cell::Cell;

use proptest::{
    collection::{btree_map, vec},
    prelude::*,
    test_runner::{Config, RngSeed, TestRunner},
};
use serde_json::{Value, json};

use crate::harness::App;

/// A tool, its route, its arguments, and what its handler answers if it got them.
type Case = (&'static str, &'static str, Value, Value);

fn text() -> impl Strategy<Value = String> + Clone {
    const TROUBLE: &[&str] = &[
        "/", "\\", ".", "..", "%", "%2F", "%2e", "?", "#", "&", "=", "+", " ", ";", "[", "]", ",",
        "{", "\"", "\0", "\r\n", "export", "keys", "private", "null", "0", "1e3", "true",
    ];
    let piece = prop_oneof![
        2 => proptest::sample::select(TROUBLE).prop_map(str::to_owned),
        1 => any::<char>().prop_map(String::from),
    ];
    vec(piece, 0..4).prop_map(|pieces| pieces.concat())
}

fn case() -> impl Strategy<Value = Case> {
    let edge = proptest::sample::select(&[i64::MIN, i64::MAX, 0, -1, 255, 256, (1 << 53) + 1][..]);
    let number = prop_oneof![any::<i64>(), edge];
    let flat = (text(), number.clone()).prop_map(
        |(text, size)| json!({ "text": text, "limit": null, "exact": null, "page[size]": size }),
    );
    let same = |tool, route, value: Value| (tool, route, value.clone(), value);
    prop_oneof![
        text().prop_map(|t| ("user", "GET /users/{name}", json!({ "name": t }), json!(t))),
        text().prop_map(|t| ("file", "GET /files/{*path}", json!({ "path": t }), json!(t))),
        text().prop_map(|t| ("scalar", "POST /json/scalar", json!({ "body": t }), json!(t))),
        (number.clone(), text()).prop_map(|(n, t)| {
            ("pair", "GET /pairs/{left}/{right}", json!({ "left": n, "right": t }), json!([n, t]))
        }),
        (any::<u64>(), number).prop_map(move |(u, s)| {
            same("wide", "GET /wide/{unsigned}/{signed}", json!({ "unsigned": u, "signed": s }))
        }),
        flat.clone().prop_map(|f| ("form", "POST /form", json!({ "body": f }), f)),
        flat.prop_map(|f| {
            ("flat", "GET /flat", json!({ "text": f["text"], "page_size": f["page[size]"] }), f)
        }),
        (text(), vec(text(), 0..3)).prop_map(|(text, tags)| {
            let echo = json!({ "text": text, "tags": tags, "ids[]": [] });
            ("repeated", "GET /repeated", json!({ "text": text, "tags": tags }), echo)
        }),
        (text(), vec(text(), 0..12), btree_map(text(), text(), 0..3)).prop_map(move |(a, b, c)| {
            same("nested", "GET /nested", json!({ "text": a, "tags": b, "filter": c }))
        }),
        (text(), text()).prop_map(|(name, value)| {
            let echo = json!([[[name, null, null], value.as_bytes()]]);
            ("upload", "POST /upload", json!({ "body": { name: value } }), echo)
        }),
    ]
}

#[test]
fn the_handler_gets_the_values_sent_or_nothing_runs() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let app = App::new();
    let (cases, delivered) = (4000, Cell::new(0));
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&case(), |(tool, route, arguments, echo)| {
        let answer = runtime.block_on(app.client.call(tool, arguments));
        let ran = app.lab.take_journal();
        if answer["ok"] == true {
            delivered.set(delivered.get() + 1);
            prop_assert_eq!(&answer["data"], &echo);
            prop_assert_eq!(ran, [route]);
        } else {
            prop_assert!(answer["status"] == 400 && ran.is_empty(), "{answer} after {ran:?}");
        }
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    assert!(delivered.get() > cases / 2, "refusing is no way to pass: {delivered:?} of {cases}");
}
