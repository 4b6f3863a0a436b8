use serde_json::json;

use crate::project::Project;

#[test]
fn sets_a_project_up_and_is_safe_to_repeat() {
    let project = Project::store();
    project.write(".gitignore", "/target");
    project.sparda("gen").fails_with(&["run `cargo sparda init`"]);
    project.sparda("init").succeeds();
    assert_eq!(project.read(".gitignore"), "/target\n.sparda/\n");
    assert_ne!(project.read(".sparda/key"), project.read(".sparda/operator-key"));
    let expected = json!({
        "version": 1,
        "url": "http://127.0.0.1:3000/mcp",
        "surface": "flat",
        "tools": {
            "get_orders": { "route": "GET /api/v1/orders" },
            "get_orders_by_id": { "route": "GET /api/v1/orders/{id}" },
            "get_report": { "route": "GET /api/v1/report" },
            "post_orders": { "route": "POST /api/v1/orders", "enabled": false },
        },
    });
    assert_eq!(project.json("store/sparda.json"), expected);

    project.edit("store/sparda.json", "false", "true");
    let before = project.files();
    project.sparda("init").succeeds();
    assert_eq!(project.files(), before);
}

#[test]
fn flags_amend_an_existing_config() {
    let project = Project::initialized_store();
    project.sparda("init --url localhost:8080").fails_with(&["`http://`"]);
    project.sparda("init --all --url http://127.0.0.1:8080/mcp").succeeds();
    let config = project.json("store/sparda.json");
    assert_eq!(config["url"], "http://127.0.0.1:8080/mcp");
    assert_eq!(config["tools"]["get_health"], json!({ "route": "GET /health" }));
}

#[test]
fn more_than_thirty_tools_get_the_compact_surface() {
    for (extra, surface) in [(24, "flat"), (25, "compact")] {
        let project = Project::store();
        let routes: String =
            (0..extra).map(|n| format!(".route(\"/n{n}\", get(orders::list))")).collect();
        project.edit("store/src/lib.rs", ".with_state", &format!("{routes}.with_state"));
        project.sparda("init --all").succeeds();
        assert_eq!(project.json("store/sparda.json")["surface"], surface);
    }
}
