//! What `generate` takes and refuses. `generated` compiles what it returns.

use serde_json::{Value, json};

use super::{Server, app_with_files, assert_refused, items, names, text};

fn app_with_templates() -> Server {
    const JOB: &str = "{# A background job. -#}\r\n{{ about | doc }}\r\n\
                       fn {{ name }}() { run({{ about | literal }}, {{ tries | default(value=3) }}) }";
    let config = json!({ "version": 1, "templates": { "job": "job.tera", "test": "test.tera" } });
    app_with_files(config, &[("job.tera", JOB), ("test.tera", "// Ours.")])
}

#[tokio::test]
async fn the_apps_templates_stand_beside_the_built_in_ones_or_replace_them() {
    let server = app_with_templates();
    let listing = server.ask("generate", "").await;
    assert_eq!(names(items(&listing["templates"])), ["handler", "resource", "job", "test"]);
    let help = "(about?: any, name?: any, tries?: any) A background job.";
    assert_eq!(listing["templates"][2]["help"], help);
    assert_eq!(server.ask("generate", "test").await["code"], "// Ours.");
    let job =
        server.ask_with("generate", "job", json!({ "name": "sweep", "about": "A \"b\"\nc" })).await;
    assert_eq!(job["code"], "/// A \"b\"\n/// c\nfn sweep() { run(\"A \\\"b\\\"\\nc\", 3) }");
}

#[tokio::test]
async fn an_apps_template_says_what_is_wrong_with_its_arguments() {
    let server = app_with_templates();
    for (args, words) in [
        (json!({ "about": "x" }), "`name`"),
        (json!({ "about": "x", "nmae": "y" }), "Did you mean `name`?"),
        (json!({ "about": "x", "name": "a() {} fn b" }), "only a word or a number"),
        (json!({ "about": "x", "name": ["a() {}"] }), "only a word or a number"),
        (json!({ "about": "x".repeat(40_000), "name": "y" }), "at most 32 KB"),
    ] {
        assert_refused(&server.ask_with("generate", "job", args).await, 400, words);
    }
}

#[tokio::test]
async fn a_broken_template_is_reported_at_startup() {
    let config = json!({ "version": 1, "templates": { "job": "job.tera" } });
    let response = app_with_files(config, &[("job.tera", "{% if %}")]).client.post("{}").await;
    assert_eq!(response.status(), 503);
    assert!(response.text().await.contains("job:1"));
}

#[tokio::test]
async fn what_would_not_be_a_name_a_type_or_a_path_is_refused() {
    let server = Server::shop();
    let handler = json!({ "name": "ping", "path": "/ping/{id}", "description": "Ping." });
    let resource = json!({ "name": "bean", "fields": {} });
    let test = json!({ "tool": "get_me", "router": "app" });
    let cases: [(&str, &Value, &str, Value, &str); 14] = [
        ("handler", &handler, "name", json!("a() {} fn b"), "not a name"),
        ("handler", &handler, "name", json!("self"), "not a name"),
        ("handler", &handler, "name", json!("routes"), "another name"),
        ("handler", &handler, "path", json!("/a\", b"), "expected a path"),
        ("handler", &handler, "path", json!("/a/:id"), "expected a path"),
        ("handler", &handler, "path", json!("/{id}/{id}"), "Two fields"),
        ("handler", &handler, "params", json!({ "di": "u8" }), "no parameter"),
        ("handler", &handler, "state", json!("()> { evil() }"), "not a plain Rust type"),
        ("handler", &handler, "body", json!({ "a": "[u8; evil()]" }), "not a plain Rust type"),
        ("handler", &handler, "body", json!({ "a": "u8, b: u8" }), "not a plain Rust type"),
        ("resource", &resource, "name", json!("result"), "another `Result`"),
        ("resource", &resource, "plural", json!("a\"b"), "not a name"),
        ("resource", &resource, "fields", json!({ "id": "u8" }), "leave out `id`"),
        ("test", &test, "router", json!("evil(); app"), "not a Rust path"),
    ];
    for (template, valid, key, value, words) in cases {
        assert_eq!(server.ask_with("generate", template, valid.clone()).await["ok"], true);
        let mut args = valid.clone();
        args[key] = value;
        assert_refused(&server.ask_with("generate", template, args).await, 400, words);
    }
}

#[tokio::test]
async fn a_description_holds_no_code_for_rustdoc_to_run() {
    let description = "Ping.\n\n```\nevil()\n```\n\n    evil()\r~~~\u{202e}";
    let args = json!({ "name": "ping", "path": "/ping", "description": description });
    let answer = Server::shop().ask_with("generate", "handler", args).await;
    let comment =
        "/// Ping.\n///\n/// \\`\\``\n/// evil()\n/// \\`\\``\n///\n/// evil() \\~\\~~\\u202e\n#[";
    assert!(text(&answer["code"]).contains(comment), "{answer}");
}
