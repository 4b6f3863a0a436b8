use serde_json::{Value, json};
use sparda_gen::project::{self, CargoOptions};

use crate::project::Project;

#[test]
fn lists_every_route_without_init_and_changes_nothing() {
    let project = Project::store();
    let before = project.files();
    assert_eq!(
        project.sparda("routes").succeeds(),
        "\
METHOD  PATH                 TOOL              HANDLER
GET     /api/v1/orders       get_orders        store::orders::list
POST    /api/v1/orders       post_orders       store::orders::create
GET     /api/v1/orders/{id}  get_orders_by_id  store::orders::fetch
DELETE  /api/v1/orders/{id}  -                 store::orders::remove
GET     /api/v1/report       get_report        store::orders::Reports::total  if cfg(feature = \"reports\")
GET     /health              -                 {closure}
"
    );
    assert_eq!(project.files(), before);
}

#[test]
fn json_has_schemas_and_what_was_not_followed() {
    let project = Project::store();
    project.edit("store/src/lib.rs", "\"/health\"", "&std::env::args().collect::<String>()");
    let report: Value = serde_json::from_str(&project.sparda("routes -o json").succeeds()).unwrap();
    let remove = &report["routes"][3];
    for key in
        "method path handler tool input_schema output_schema partial condition location".split(' ')
    {
        assert!(remove.get(key).is_some(), "no `{key}` in {remove}");
    }
    assert_eq!(report["routes"][4]["condition"], r#"cfg(feature = "reports")"#);
    assert_eq!(report["unresolved"][0]["reason"], "cannot work out this path");
    assert_eq!((&remove["method"], &remove["tool"]), (&json!("DELETE"), &Value::Null));
    assert_eq!(remove["input_schema"]["required"], json!(["id"]));
    assert_eq!(report["routes"][0]["output_schema"]["type"], "array");
    let location = report["unresolved"][0]["location"].as_str().unwrap();
    assert!(location.starts_with("store/src/lib.rs:17:"), "{location}");
}

#[test]
fn an_app_can_be_described_without_init() {
    let store = Project::store();
    let before = store.files();
    let cargo = CargoOptions { manifest_path: Some(store.path("Cargo.toml")), offline: true };
    let app = project::describe(&project::Selection { cargo, package: None }).unwrap();
    let enabled = app.manifest.tools.iter().filter(|tool| app.config.enables(tool));
    let enabled: Vec<_> = enabled.map(|tool| tool.name).collect();
    assert_eq!(enabled, ["get_health", "get_orders", "get_orders_by_id", "get_report"]);
    assert_eq!(app.manifest.tools.len(), 6);
    assert_eq!(store.files(), before);
}

#[test]
fn what_is_unknown_is_named_in_the_input_and_absent_as_the_output() {
    let project = Project::store();
    project.edit(
        "store/src/lib.rs",
        r#"|| async { "ok" }"#,
        "|_: axum::Json<Made>| -> axum::Json<Made> { todo!() }",
    );
    assert!(project.sparda("routes").succeeds().contains("partial schema: Made"));
    let report: Value = serde_json::from_str(&project.sparda("routes -o json").succeeds()).unwrap();
    let health = &report["routes"][5];
    assert_eq!((&health["unread"], &health["output_schema"]), (&json!(["Made"]), &Value::Null));
}
