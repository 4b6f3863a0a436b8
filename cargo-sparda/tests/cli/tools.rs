use serde_json::Value;

use crate::{
    project::Project,
    running::{Running, StandIn, listening_proxy, reply},
};

/// An order whose text would act on a terminal, and whose number `f64` would round.
const ORDER: &str = "{\"id\":123456789012345678901,\"to\":\"a\\u001b[2J\u{9b}\u{202e}\"}";

fn served() -> (Project, StandIn, Running) {
    let app = StandIn::new(|head, _| match head.uri.path() {
        "/api/v1/orders/404" => reply(404, r#""no such order""#),
        _ => reply(200, ORDER),
    });
    let project = Project::initialized_store();
    project.edit("store/src/orders.rs", "List the orders.", "List the\u{1b}[8m orders.");
    project.edit("store/sparda.json", r#""enabled": false"#, r#""enabled": true"#);
    let (proxy, url) = listening_proxy(&project, &app.origin);
    project.edit("store/sparda.json", "http://127.0.0.1:3000/mcp", &url);
    (project, app, proxy)
}

#[test]
fn browses_from_namespaces_to_a_schema() {
    let (project, app, _proxy) = served();
    let words =
        |words| project.sparda(words).succeeds().split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words("tools").starts_with("NAMESPACE TOOLS orders 3"));
    assert!(words("tools orders").contains(r"get_orders List the\u001b[8m orders."));
    let schema = project.sparda("tools orders get_orders_by_id --schema -o json").succeeds();
    assert_eq!(
        serde_json::from_str::<Value>(&schema).unwrap()["input_schema"]["required"][0],
        "id"
    );
    project.sparda("tools order").fails_with(&["Nearest: orders"]);
    assert!(app.seen.lock().is_empty());
}

#[test]
fn calls_a_tool_and_prints_its_answer_whole_and_inert() {
    let (project, app, _proxy) = served();
    for format in ["text", "json"] {
        let printed = project
            .sparda(&format!("tools orders get_orders_by_id --arg id=7 -o {format}"))
            .succeeds();
        assert!(printed.is_ascii() && !printed.contains('\u{1b}'), "{printed:?}");
        assert!(printed.contains("123456789012345678901"), "{printed}");
        let data = serde_json::from_str::<Value>(&printed).unwrap()["data"].take();
        assert_eq!(data, serde_json::from_str::<Value>(ORDER).unwrap());
    }
    assert_eq!(app.seen.lock()[0].0.uri, "/api/v1/orders/7");
    project.sparda("tools orders get_orders_by_id --arg id=404").fails_with(&["status is 404"]);
    project.sparda("tools orders get_orders_by_id --arg di=7").fails_with(&["`di`"]);
}

#[test]
fn without_a_terminal_a_write_does_not_run() {
    let (project, app, _proxy) = served();
    let refusal = project
        .sparda("tools orders post_orders --arg body.id=1 --arg body.lines:=[]")
        .fails_with(&["the write has not run"]);
    let confirm = refusal.split('`').find_map(|words| words.strip_prefix("cargo sparda ")).unwrap();
    project.sparda(confirm).fails_with(&["awaiting_approval"]);
    project.sparda("approve").fails_with(&["needs a terminal"]);
    assert!(app.seen.lock().iter().all(|(request, _)| request.method == "GET"));
}

#[test]
fn completions_name_every_command() {
    let project = Project::new("");
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let script = project.sparda(&format!("completions {shell}")).succeeds();
        assert!(
            ["approve", "doctor", "listen"].iter().all(|word| script.contains(word)),
            "{shell}"
        );
    }
}
