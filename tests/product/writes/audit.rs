//! The audit log.

use std::fs;

use serde_json::json;
use sparda_core::config::Policy;

use super::{confirm, new_text, preview};
use crate::harness::{App, assert_refused};

#[tokio::test]
async fn request_decision_and_outcome_are_logged_without_secrets() {
    let app = App::writable(Policy::RequireHuman);
    let client = app.client.with_header("authorization", "Bearer credential-of-mine");
    let body = json!({ "text": "line\nbreak", "password": "hunter2" });
    let token = preview(&client, "put_note", json!({ "id": 1, "body": body })).await;
    client.decide(true).await;
    confirm(&client, &token).await;
    preview(&client, "purge", json!({})).await;
    client.decide(false).await;

    let log = app.scratch.audit();
    let events: Vec<_> = log.iter().map(|line| line["event"].as_str().unwrap()).collect();
    assert_eq!(events, ["requested", "approved", "started", "finished", "requested", "declined"]);
    assert!(log[..4].iter().all(|line| line["id"] == log[0]["id"] && line["tool"] == "put_note"));
    assert_eq!(
        log[2]["arguments"],
        json!({ "id": 1, "body": { "text": "line\nbreak", "password": "***" } })
    );
    assert_eq!((&log[1]["by"], &log[3]["status"]), (&json!("operator"), &json!(200)));
    let text = json!(log).to_string();
    assert!(
        ["hunter2", "credential-of-mine", &token, "old"]
            .iter()
            .all(|secret| !text.contains(secret))
    );
}

#[tokio::test]
async fn an_unwritable_log_refuses_writes_and_leaves_reads_working() {
    for policy in [Policy::Confirm, Policy::Allow] {
        let app = App::writable(policy);
        fs::create_dir(app.scratch.path().join("audit.jsonl")).unwrap();
        assert_refused(&app.client.call("put_note", new_text()).await, 503, "audit log");
        assert_eq!(app.client.call("get_note", json!({ "id": 1 })).await["data"]["text"], "old");
    }
    let app = App::writable(Policy::Confirm);
    let token = preview(&app.client, "put_note", new_text()).await;
    let log = app.scratch.path().join("audit.jsonl");
    fs::remove_file(&log).and_then(|()| fs::create_dir(&log)).unwrap();
    assert_refused(&confirm(&app.client, &token).await, 503, "audit log");
    assert_eq!(app.writes(), 0);
    let warnings =
        async || app.client.operator().get("/mcp/stats").await.json().await["warnings"].take();
    assert!(warnings().await[0].as_str().unwrap().contains("SPARDA_AUDIT=stdout"));
    fs::remove_dir(&log).unwrap();
    assert_eq!(confirm(&app.client, &token).await["status"], 200);
    assert_eq!(warnings().await, json!([]));
}

#[tokio::test]
async fn the_log_is_rotated_and_the_oldest_file_dropped() {
    let app = App::writable(Policy::Confirm);
    for _ in 0..7 {
        let log = fs::File::create(app.scratch.path().join("audit.jsonl")).unwrap();
        log.set_len(10 << 20).unwrap();
        preview(&app.client, "purge", json!({})).await;
        assert_eq!(app.scratch.audit().len(), 1);
    }
    let exists = |name| app.scratch.path().join(name).exists();
    assert!(exists("audit.1.jsonl") && exists("audit.5.jsonl") && !exists("audit.6.jsonl"));
}

#[tokio::test]
async fn a_torn_line_does_not_spoil_the_next() {
    let app = App::writable(Policy::Confirm);
    let log = app.scratch.path().join("audit.jsonl");
    fs::write(&log, r#"{"ts":"20"#).unwrap();
    preview(&app.client, "purge", json!({})).await;
    let last = fs::read_to_string(log).unwrap().lines().last().map(str::parse::<serde_json::Value>);
    assert_eq!(last.unwrap().unwrap()["event"], "requested");
}
