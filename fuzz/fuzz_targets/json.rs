//! The runtime's JSON scanner, tree, walkers and escaper treat a text as serde_json does.

#![no_main]

#[allow(dead_code, unused_imports)]
#[path = "../../sparda-runtime/src/base/json/mod.rs"]
mod json;

#[allow(dead_code)]
#[path = "../../sparda-runtime/src/base/buffer.rs"]
mod buffer;

/// What `json` needs of the rest of the runtime.
mod base {
    pub(crate) use crate::buffer;

    pub(crate) mod text {
        pub(crate) fn excerpt(text: &str, chars: usize) -> String {
            text.chars().take(chars).collect()
        }
    }
}

use json::{Json, JsonText, MAX_DEPTH, Scanner, raw};
use serde::de::IgnoredAny;
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut escaped = vec![b'"'];
    json::push_escaped(&mut escaped, text);
    escaped.push(b'"');
    assert_eq!(escaped, serde_json::to_vec(text).unwrap());

    let outline = raw::outline(text);
    let tree = Json::parse(text, MAX_DEPTH);
    let line = JsonText::parse(text.to_owned());
    let is_json = serde_json::from_str::<IgnoredAny>(text).is_ok();
    check_scanner(text, is_json);
    if !is_json {
        assert!(tree.is_err() && line.is_err());
        return;
    }
    let line = line.expect("valid JSON is taken");
    assert!(!line.contains(['\n', '\r']), "a line break would end an event");
    let is_portable = line.is_portable();
    assert_eq!(JsonText::assembled(text.to_owned()).is_portable(), is_portable);

    // `Value` has no room for 1e400, half a surrogate pair or deep nesting.
    let Ok(expected) = serde_json::from_str::<Value>(text) else { return };
    assert_eq!(parse(&line), expected);
    assert_eq!(walk(text.trim_ascii()), expected);
    assert_eq!(parse(&raw::minify(text)), expected);
    if is_portable {
        assert!(has_only_safe_integers(&expected));
    }
    match tree {
        Ok(tree) => {
            assert_eq!(parse(&tree.to_json()), expected);
            assert_eq!(outline.depth, depth(&expected));
            assert!(outline.tokens + 1 >= count(&expected));
        }
        Err(error) => assert!(error.to_string().contains("appears twice"), "{error}"),
    }
});

/// It gives serde_json's verdict, both where it skips a value and where it reads an object.
fn check_scanner(text: &str, is_json: bool) {
    let mut scanner = Scanner::new(text);
    let value = scanner.value().filter(|_| scanner.is_done());
    assert_eq!(value, is_json.then(|| text.trim_ascii()));

    let mut members = Vec::new();
    let mut scanner = Scanner::new(text);
    let read = scanner.object(|key, scanner| {
        members.extend([format!("\"{key}\""), scanner.value()?.to_owned()]);
        Some(())
    });
    let is_object = read.is_some() && scanner.is_done();
    assert_eq!(is_object, is_json && text.trim_ascii().starts_with('{'));
    if is_object {
        assert!(raw::items(text.trim_ascii()).eq(&members));
    }
}

fn has_only_safe_integers(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().all(has_only_safe_integers),
        Value::Object(members) => members.values().all(has_only_safe_integers),
        Value::Number(number) => number.as_i128().is_none_or(|integer| integer.abs() < 1 << 53),
        _ => true,
    }
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

/// Builds a value with the walkers alone.
fn walk(value: &str) -> Value {
    match raw::kind(value) {
        raw::Kind::Object => raw::members(value).map(|it| (it.name(), walk(it.value))).collect(),
        raw::Kind::Array => raw::items(value).map(walk).collect(),
        raw::Kind::String => raw::string(value).unwrap().into(),
        raw::Kind::Scalar => parse(value),
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// How many keys and values a tree holds.
fn count(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(count).sum::<usize>(),
        Value::Object(members) => 1 + members.len() + members.values().map(count).sum::<usize>(),
        _ => 1,
    }
}
