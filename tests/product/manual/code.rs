//! Examples of what users write.

use std::fs;

use axum::Router;
use serde_json::json;
use sparda::{Tools, manifest::Manifest};
use sparda_core::config::Config;
use sparda_support::{Client, Scratch};

use super::{Example, examples, files, holds};

#[test]
fn every_rust_example_is_an_excerpt_of_code_that_is_compiled() {
    let sources = files(&["examples", "tests/product", "tests/fixtures"], "rs");
    let sources: Vec<_> = sources.iter().map(|it| bare(&fs::read_to_string(it).unwrap())).collect();
    for Example { page, text } in examples("rust") {
        let excerpt = bare(&text);
        let is_compiled = sources.iter().any(|source| holds(source, &excerpt));
        assert!(is_compiled, "no example app or test has this, from {}:\n{text}", page.display());
    }
}

/// Rust without its plain comments, and without what rustfmt decides.
fn bare(code: &str) -> String {
    let lines = code.lines().filter(|line| !line.starts_with("// "));
    let words = lines.filter_map(|line| line.split(" // ").next()).flat_map(str::split_whitespace);
    words.collect::<String>().replace(",)", ")").replace(",}", "}")
}

pub(super) fn is_settings(example: &Example) -> bool {
    example.text.contains(r#""version""#)
}

#[test]
fn every_sparda_json_is_accepted() {
    let settings: Vec<_> = examples("json").into_iter().filter(is_settings).collect();
    assert!(!settings.is_empty());
    for Example { page, text } in settings {
        Config::parse(&text).unwrap_or_else(|error| panic!("{}: {error}", page.display()));
    }
}

#[tokio::test]
async fn the_template_gives_rust() {
    let template = &*examples("jinja").remove(0).text.leak();
    let config = json!({ "version": 1, "templates": { "job": "job.tera" } }).to_string();
    let manifest = Manifest { app: "app", ..Manifest::EMPTY };
    let scratch = Scratch::default();
    let tools = scratch.prepare(
        Tools::__new(manifest, &config, vec![("job.tera", template)].leak()).__with_templates(),
    );
    let client = Client::in_process(sparda::axum::mount(Router::new(), tools));

    let args = json!({ "about": "Empties old carts.", "name": "SweepCarts", "cron": "0 3 * * *" });
    let request = json!({ "action": "generate", "command": "job", "args": args });
    assert_eq!(
        client.call("sparda", request).await["code"].as_str().map(str::trim_end),
        Some("/// Empties old carts.\nasync fn sweep_carts() { schedule(\"0 3 * * *\", 3) }")
    );
}
