use std::{
    fs,
    io::{BufRead, BufReader},
    process::Stdio,
    sync::mpsc,
    thread,
    time::Duration,
};

use sparda_gen::project::{self, CargoOptions, Selection};

use crate::project::{Output, Project};

const CONFIG: &str = "store/sparda.json";
const GENERATED: &str = "store/src/sparda_tools.rs";

#[test]
fn says_what_changed_for_agents() {
    let project = Project::initialized_store();
    assert_eq!(project.sparda("gen").succeeds(), "");
    let handlers = "store/src/orders.rs";
    project.edit(handlers, "pub async fn remove", "#[sparda::tool]\npub async fn remove");
    project.edit(handlers, "#[sparda::tool]\npub async fn list", "pub async fn list");
    project.edit(handlers, "Fetch one order.", "Fetch it.");
    assert_eq!(
        project.sparda("sync").succeeds(),
        "+ delete_orders_by_id  DELETE /api/v1/orders/{id}  write, disabled\n\
         - get_orders\n\
         ~ get_orders_by_id     GET /api/v1/orders/{id}     read             new description\n"
    );
    assert!(project.json(CONFIG)["tools"]["get_orders"].is_null());
}

#[test]
fn the_output_is_the_same_anywhere_and_untouched_when_fresh() {
    let (first, second) = (Project::initialized_store(), Project::initialized_store());
    assert_eq!(first.read(GENERATED), second.read(GENERATED));
    let modified =
        || [CONFIG, GENERATED].map(|it| fs::metadata(first.path(it)).unwrap().modified().unwrap());
    let before = modified();
    Output::of(first.command("gen").current_dir(first.path("model/src"))).succeeds();
    assert_eq!(modified(), before);
}

#[test]
fn check_lists_every_stale_file_and_writes_none() {
    let project = Project::initialized_store();
    project.edit("store/src/lib.rs", "/api/v1", "/api/v2");
    fs::remove_file(project.path(GENERATED)).unwrap();
    let before = project.files();
    let expected = ["store/sparda.json is out of date", "store/src/sparda_tools.rs is missing"];
    project.sparda("gen --check").fails_with(&expected);
    assert_eq!(project.files(), before);
}

#[test]
fn an_error_is_located_and_leaves_every_file_as_it_was() {
    let mistakes = [
        ("store/src/orders.rs", "Json(order)\n", "let = ;\n", "store/src/orders.rs:23:9"),
        ("store/src/orders.rs", "Json(order)\n", "Json(order\n", "store/src/orders.rs:24:1"),
        ("model/src/order.rs", "pub id: u32", "pub id u32", "model/src/order.rs:6:12"),
        ("store/src/orders.rs", "timeout_ms", "timeout", "store/src/orders.rs:14:35"),
        ("store/src/orders.rs", "[\"note\"]", "[\"notes\"]", "did you mean `note`?"),
        (CONFIG, "/mcp\",", "/mcp\"", "store/sparda.json:4:"),
        (CONFIG, "\"enabled\"", "\"enable\"", "did you mean `enabled`?"),
        (GENERATED, "@generated", "Written", "SPARDA did not write it"),
    ];
    let project = Project::initialized_store();
    project.edit("store/src/lib.rs", "/api/v1", "/api/v2");
    for (path, old, new, expected) in mistakes {
        let text = project.edit(path, old, new);
        let before = project.files();
        project.sparda("gen").fails_with(&[expected]);
        project.sparda("init --all").fails_with(&[expected]);
        assert_eq!(project.files(), before, "{new}");
        project.write(path, &text);
    }
}

#[test]
fn edits_keep_the_config_as_its_author_saved_it() {
    let project = Project::store();
    let saved = |entries: &str| {
        let text = format!(
            "\u{feff}{{\n\t// Ours.\n\t\"tools\": {{\n\
             \t\t\"post_orders\": {{ \"enabled\": true, \"route\": \"POST /api/v1/orders\" }}, // Reviewed.\n\
             \t\t\"order\": {{ \"route\": \"GET /api/v1/orders/{{id}}\" }},\n\
             \t\t\"get_orders\": {{ \"route\": \"GET /api/v1/orders\" }},\n\
             {entries}\t}},\n\t\"version\": 1,\n}}\n"
        );
        text.replace('\n', "\r\n")
    };
    project.write(CONFIG, &saved(""));
    project.sparda("gen").succeeds();
    let added = "\t\t\"get_report\": {\n\t\t\t\"route\": \"GET /api/v1/report\",\n\t\t},\n";
    assert_eq!(project.read(CONFIG), saved(added));
}

#[test]
fn a_config_that_is_saved_during_a_run_is_not_overwritten() {
    let store = Project::initialized_store();
    store.edit("store/src/lib.rs", "/api/v1", "/api/v2");
    let cargo = CargoOptions { manifest_path: Some(store.path("Cargo.toml")), offline: true };
    let generations = project::generate(&Selection { cargo, package: None }).unwrap();
    store.edit(CONFIG, ":3000", ":4000");
    let before = store.files();
    let failure = generations[0].write().unwrap_err().to_string();
    assert!(failure.contains("store/sparda.json was edited meanwhile"), "{failure}");
    assert_eq!(store.files(), before);
}

#[test]
fn init_completes_a_config_that_was_there() {
    let project = Project::store();
    project.write(CONFIG, r#"{ "version": 1, "path": "/agents" }"#);
    project.sparda("init").succeeds();
    assert_eq!(project.json(CONFIG)["url"], "http://127.0.0.1:3000/agents");
    let pointer = project.json(CONFIG)["$schema"].as_str().unwrap().to_owned();
    assert_eq!(pointer, "../.sparda/sparda.schema.json");
    assert_eq!(project.json(&format!("store/{pointer}"))["allowComments"], true);
}

#[test]
fn a_websocket_route_is_reported_and_never_becomes_a_tool() {
    let project = Project::store();
    let (handlers, socket) = ("store/src/orders.rs", "pub async fn live");
    let handler = format!("{socket}(_: axum::extract::WebSocketUpgrade) {{}}\n/// Cancel");
    project.edit(handlers, "/// Cancel", &handler);
    project.edit(
        "store/src/lib.rs",
        ".with_state",
        r#".route("/live", get(orders::live)).with_state"#,
    );
    let reason = "cannot be a tool: it upgrades to a WebSocket";
    let routes = project.sparda("routes").succeeds();
    assert!(routes.lines().any(|it| it.contains("/live") && it.contains(reason)), "{routes}");

    let init = project.sparda("init --all");
    assert!(init.stderr.contains(&format!("warning: `GET /live` {reason}")), "{}", init.stderr);
    assert!(!init.succeeds().contains("live"));

    project.edit(handlers, socket, &format!("#[sparda::tool] {socket}"));
    project.sparda("gen").fails_with(&[&format!("error: `GET /live` {reason}"), "orders.rs:26"]);
}

#[test]
fn cargos_flags_choose_the_package() {
    let project = Project::initialized_store();
    let mut elsewhere = project.command("gen --check --offline --manifest-path");
    Output::of(elsewhere.arg(project.path("store/Cargo.toml")).current_dir(std::env::temp_dir()))
        .succeeds();
    project.sparda("gen -p stor").fails_with(&["did you mean `store`?"]);
    project.sparda("gen -p model --color always").fails_with(&["\u{1b}[", "cargo sparda init"]);
}

#[test]
fn watch_outlives_a_broken_file() {
    let project = Project::initialized_store();
    let mut command = project.command("gen --watch");
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let (sender, lines) = mpsc::channel();
    let stderr = BufReader::new(child.stderr.take().unwrap());
    thread::spawn(move || stderr.lines().map_while(Result::ok).try_for_each(|it| sender.send(it)));
    let says = |text| {
        std::iter::from_fn(|| lines.recv_timeout(Duration::from_secs(60)).ok())
            .any(|it| it.contains(text))
    };

    let started = says("Fresh");
    project.edit("model/src/order.rs", "quantity: u8", "amount u8");
    let complained = says("cannot parse");
    project.edit("model/src/order.rs", "amount u8", "amount: u8");
    let recovered = says("Generated");
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!([started, complained, recovered], [true; 3]);
    assert!(project.read(GENERATED).contains("\"amount\""));
}

#[test]
fn another_crates_feature_becomes_the_features_that_turn_it_on() {
    let project = Project::store();
    project.edit("Cargo.toml", "\"model\"", "\"model\", \"server\"");
    project.write("server/src/main.rs", &project.read("store/src/main.rs"));
    fs::remove_file(project.path("store/src/main.rs")).unwrap();
    let manifest =
        project.read("store/Cargo.toml").replace("store", "server").replace("model", "store");
    let cases = [
        ("reports = []", "extras = [\"store/reports\"]", Some("feature = \"extras\"")),
        ("\"../store\"", "\"../store\", features = [\"reports\"]", None),
        ("", "", Some("false")),
    ];
    for (old, new, expected) in cases {
        project.write("server/Cargo.toml", &manifest.replacen(old, new, 1));
        let output = project.sparda("init");
        assert_eq!(output.stderr.contains("forward it"), old.is_empty(), "{}", output.stderr);
        output.succeeds();
        let generated = project.read("server/src/sparda_tools.rs");
        let cfg =
            generated.lines().find_map(|it| it.trim().strip_prefix("#[cfg(")?.strip_suffix(")]"));
        assert_eq!(cfg, expected);
    }
}

#[test]
fn a_warning_that_nothing_can_end_is_counted_and_not_repeated() {
    let project = Project::store();
    project.edit("store/src/lib.rs", ".with_state", ".merge(plugins()).with_state");
    for (command, is_printed) in [("init", true), ("routes", true), ("gen", false)] {
        let stderr = project.sparda(command).stderr;
        assert_eq!(stderr.contains("cannot follow `plugins()`"), is_printed, "{stderr}");
    }
    assert!(project.sparda("gen").stderr.contains("`cargo sparda routes` has 1 warning"));
}
