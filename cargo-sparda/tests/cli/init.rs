use serde_json::{Value, json};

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
        "$schema": "../.sparda/sparda.schema.json",
        "url": "http://127.0.0.1:3000/mcp",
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
    for (extra, surface) in [(24, Value::Null), (25, json!("compact"))] {
        let project = Project::initialized_store();
        let routes: String =
            (0..extra).map(|n| format!(".route(\"/n{n}\", get(orders::list))")).collect();
        project.edit("store/src/lib.rs", ".with_state", &format!("{routes}.with_state"));
        project.sparda("init --all").succeeds();
        assert_eq!(project.json("store/sparda.json")["surface"], surface);

        project.write("store/sparda.json", r#"{ "version": 1, "surface": "flat" }"#);
        project.sparda("init --all").succeeds();
        assert_eq!(project.json("store/sparda.json")["surface"], "flat");
    }
}

#[test]
fn a_client_gets_the_bridge_and_the_skill_and_keeps_the_rest() {
    let project = Project::store();
    let mine = "{\r\n\t// Mine.\r\n\t\"servers\": {\r\n\t\t\"store\": { \"url\": \"x\" },\r\n\t},\r\n}\r\n";
    project.write(".vscode/mcp.json", &format!("\u{feff}{mine}"));
    project.write(".cursor/mcp.json", "");
    project.sparda("init --client claude --client cursor,vscode").succeeds();

    let args = ["sparda", "serve", "--package", "store"];
    let server = json!({ "type": "stdio", "command": "cargo", "args": args });
    assert_eq!(project.json(".mcp.json"), json!({ "mcpServers": { "store": server } }));
    assert_eq!(project.json(".cursor/mcp.json")["mcpServers"]["store"]["command"], "cargo");
    let merged = project.read(".vscode/mcp.json");
    assert!(merged.starts_with(mine.trim_end_matches(['\r', '\n', '\t', '}', ','])), "{merged}");
    assert!(merged.contains("\"store-sparda\"") && !merged.replace("\r\n", "").contains('\n'));
    for folder in [".claude", ".cursor", ".github"] {
        assert_eq!(
            project.read(&format!("{folder}/skills/sparda/SKILL.md")),
            sparda_runtime::skill()
        );
    }

    project.edit(".mcp.json", "\"stdio\"", "\"stdio\", \"env\": {}");
    let before = project.files();
    project.sparda("init --client claude,cursor,vscode").succeeds();
    assert_eq!(project.files(), before);
}

#[test]
fn a_client_config_that_cannot_be_read_is_left_alone() {
    for text in ["{ \"mcpServers\": ", "[]", "{ \"mcpServers\": 1 }"] {
        let project = Project::store();
        project.write(".mcp.json", text);
        let before = project.files();
        project.sparda("init --client claude").fails_with(&[".mcp.json", "nothing was changed"]);
        assert_eq!(project.files(), before);
    }
}

#[test]
fn the_url_has_the_port_that_the_source_binds() {
    let addresses = [
        (r#""0.0.0.0:4100""#, 4100),
        (r#"("localhost", 4200)"#, 4200),
        ("SocketAddr::from(([127, 0, 0, 1], PORT))", 4300),
        (r#"if tls { "[::]:443" } else { "[::]:80" }"#, 3000),
    ];
    for (address, port) in addresses {
        let project = Project::store();
        project.edit("store/src/main.rs", r#""127.0.0.1:3000""#, address);
        project.edit(
            "store/src/main.rs",
            "#[tokio::main]",
            "const PORT: u16 = 4300; #[tokio::main]",
        );
        let init = project.sparda("init");
        assert_eq!(init.stderr.contains("`url` assumes 3000"), port == 3000, "{}", init.stderr);
        init.succeeds();
        assert_eq!(
            project.json("store/sparda.json")["url"],
            format!("http://127.0.0.1:{port}/mcp")
        );
    }
}

#[test]
fn what_the_app_serves_at_the_usual_path_stays_there() {
    let additions =
        [r#".nest_service("/mcp", other::service())"#, r#".route("/mcp/sse", get(|| async {}))"#];
    for (addition, init) in additions.into_iter().zip(["init", "init --url 3000"]) {
        let project = Project::store();
        project.edit("store/src/lib.rs", ".with_state(db)", &format!("{addition}.with_state(db)"));
        project.sparda(init).succeeds();
        let config = project.json("store/sparda.json");
        assert_eq!([&config["path"], &config["url"]], ["/sparda", "http://127.0.0.1:3000/sparda"]);

        project.edit("store/sparda.json", r#""/sparda""#, r#""/mcp""#);
        assert!(project.sparda("gen").stderr.contains("SPARDA serves `/mcp`, and hides"));
    }
}

#[test]
fn a_fresh_clone_passes_the_check_and_gets_the_schema_from_gen() {
    let project = Project::initialized_store();
    std::fs::remove_dir_all(project.path(".sparda")).unwrap();
    project.sparda("gen --check").succeeds();
    project.sparda("gen").succeeds();
    let schema = project.json("store/../.sparda/sparda.schema.json");
    assert_eq!(schema["required"], json!(["version"]));
}

#[test]
fn gen_keeps_the_listing_small_as_the_app_grows() {
    let project = Project::store();
    project.sparda("init --all").succeeds();
    let routes: String =
        (0..130).map(|n| format!(".route(\"/n{n}\", get(orders::list))")).collect();
    project.edit("store/src/lib.rs", ".with_state", &format!("{routes}.with_state"));
    assert!(project.sparda("gen").stderr.contains("`surface` is now `compact`"));
    assert_eq!(project.json("store/sparda.json")["surface"], "compact");
    project.sparda("gen --check").succeeds();

    project.edit("store/sparda.json", "compact", "flat");
    assert!(project.sparda("gen").stderr.contains("some clients take only 128"));
    assert_eq!(project.json("store/sparda.json")["surface"], "flat");
}
