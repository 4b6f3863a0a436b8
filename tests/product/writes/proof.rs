//! A write is checked against its preview before, and read back after.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use axum::{
    Json, Router,
    response::Redirect,
    routing::{get, post},
};
use lab::Note;
use serde_json::{Value, json};
use sparda_core::config::Policy;
use sparda_support::Client;
use tokio::time::{Instant, sleep};

use super::{confirm, new_text, preview, under};
use crate::harness::{App, assert_refused};

async fn write(app: &App, tool: &str, arguments: Value) -> Value {
    confirm(&app.client, &preview(&app.client, tool, arguments).await).await
}

#[tokio::test]
async fn a_change_a_create_an_action_and_a_delete_are_proved() {
    let app = App::writable(Policy::Confirm);
    let summary = |answer: Value| {
        let proof = &answer["proof"];
        json!([proof["before"]["text"], proof["after"]["text"], proof["changed"]])
    };
    let body = |text| json!({ "body": { "text": text } });
    assert_eq!(summary(write(&app, "put_note", new_text()).await), json!(["old", "new", ["text"]]));
    assert_eq!(
        summary(write(&app, "double_note", json!({ "id": 1 })).await),
        json!(["new", "newnew", ["text"]])
    );
    assert_eq!(
        summary(write(&app, "create_note", body("located")).await),
        json!([null, "located", ["$"]])
    );
    assert_eq!(write(&app, "create_note", body("")).await["proof"]["after"]["id"], 3);
    assert_eq!(
        summary(write(&app, "delete_note", json!({ "id": 1 })).await),
        json!(["newnew", null, ["$"]])
    );
    let purged = write(&app, "purge", json!({})).await;
    let reason = "The reply names no resource that an enabled read tool shows.";
    assert_eq!(purged["proof"], json!({ "unavailable": reason }));
}

#[tokio::test]
async fn proofs_obey_the_read_tools_switch_and_its_redact() {
    let app = App::writable(Policy::Confirm);
    app.set_note(Note { password: Some("hunter2".into()), ..Note::default() });
    let answer = write(&app, "put_note", new_text()).await;
    assert!(answer["proof"]["before"].is_object() && !answer.to_string().contains("password"));

    let app = App::with(|tools| {
        under(Policy::Confirm)(tools)
            .__configure(|c| c.tools.get_mut("get_note").unwrap().enabled = Some(false))
    });
    assert_eq!(app.client.call("put_note", new_text()).await["spardingProof"]["risk"], "high");
    assert!(write(&app, "put_note", new_text()).await["proof"]["unavailable"].is_string());
    assert_eq!((app.writes(), app.lab.count("read")), (1, 0));
}

#[tokio::test(start_paused = true)]
async fn a_target_that_changed_since_the_preview_is_left_alone() {
    for restless in [false, true] {
        let app = App::writable(Policy::Confirm);
        app.set_note(Note { restless, ..Note::default() });
        let token = preview(&app.client, "put_note", new_text()).await;
        app.lab.notes.lock().unwrap().get_mut(&1).unwrap().text = "someone else's".into();
        let answer = confirm(&app.client, &token).await;
        assert_refused(&answer, 409, "changed since the preview");
        assert_eq!((&answer["changed"], app.writes()), (&json!(["text"]), 0));

        let token = preview(&app.client, "put_note", new_text()).await;
        app.lab.notes.lock().unwrap().clear();
        assert_refused(&confirm(&app.client, &token).await, 409, "changed since the preview");
    }
}

#[tokio::test(start_paused = true)]
async fn fields_that_change_by_themselves_do_not_count() {
    let app = App::writable(Policy::Confirm);
    app.set_note(Note { restless: true, ..Note::default() });
    let token = preview(&app.client, "put_note", new_text()).await;
    sleep(Duration::from_secs(30)).await;
    assert_eq!(confirm(&app.client, &token).await["proof"]["changed"], json!(["restless", "text"]));
}

#[tokio::test(start_paused = true)]
async fn of_two_writes_previewed_against_one_state_only_one_runs() {
    let app = App::writable(Policy::Confirm);
    let first = preview(&app.client, "put_note", new_text()).await;
    let second =
        preview(&app.client, "put_note", json!({ "id": 1, "body": { "text": "other" } })).await;
    let (first, second) = tokio::join!(confirm(&app.client, &first), confirm(&app.client, &second));
    assert_eq!(
        (&first["status"], &second["state"], app.writes()),
        (&json!(200), &json!("stale"), 1)
    );
}

#[tokio::test(start_paused = true)]
async fn a_target_too_large_to_keep_is_guarded_by_its_digest() {
    let app = App::writable(Policy::Confirm);
    let large = |text: &str| Note { text: text.repeat(300_000), restless: true, ..Note::default() };
    app.set_note(large("x"));
    let token = preview(&app.client, "put_note", new_text()).await;
    app.set_note(large("y"));
    assert_eq!(confirm(&app.client, &token).await["state"], "stale");
}

#[tokio::test]
async fn a_proof_says_when_it_is_cut_and_takes_no_redirect_for_a_creation() {
    let long = json!({ "id": 1, "body": { "text": "x".repeat(20_000) } });
    assert_eq!(
        write(&App::writable(Policy::Confirm), "put_note", long).await["proof"]["abridged"],
        true
    );

    let router = Router::new()
        .route("/purge", post(async || Redirect::to("/users/login")))
        .route("/users/{name}", get(async || "always here"));
    let app = App::around(router, under(Policy::Confirm));
    assert!(write(&app, "purge", json!({})).await["proof"]["unavailable"].is_string());
}

/// A field's value, from the number of reads so far and the milliseconds since the start.
type Field = fn(u64, u64) -> Value;

/// An app whose note 1 has the one field `name`, and whose `/purge` takes minutes.
fn with_moving_field(name: &'static str, value: Field) -> App {
    let (started, reads) = (Instant::now(), Arc::new(AtomicU64::new(0)));
    let show = async move || {
        let elapsed = started.elapsed().as_millis().try_into().unwrap();
        Json(json!({ name: value(reads.fetch_add(1, Relaxed), elapsed) }))
    };
    let router = Router::new()
        .route("/notes/{id}", get(show).put(async || ()))
        .route("/purge", post(async || sleep(Duration::from_secs(500)).await));
    App::around(router, under(Policy::Confirm))
}

async fn put_after_a_while(client: &Client) -> u64 {
    let token = preview(client, "put_note", new_text()).await;
    sleep(Duration::from_secs(30)).await;
    confirm(client, &token).await["status"].as_u64().unwrap()
}

/// Steady edits move a field just as reads or a clock do.
const AMID_EDITS: [(&str, Field, u64); 11] = [
    ("views", |reads, _| json!(reads * 3), 200),
    ("requestId", |reads, _| json!(format!("r-{reads}")), 200),
    ("uptime_seconds", |_, ms| json!(ms / 1000), 200),
    ("expires_in", |_, ms| json!(3600 - ms / 1000), 200),
    ("now", |_, ms| json!(format!("2027-01-02T10:00:{:02}Z", ms / 1000)), 200),
    ("updated_at", |_, ms| json!(format!("2027-01-02T10:00:{:02}Z", ms / 1000)), 409),
    ("stock", |_, ms| json!(100 - ms / 1000), 409),
    ("version", |reads, _| json!(reads), 409),
    ("balance", |reads, _| json!(reads * 25), 409),
    ("title", |reads, _| json!(format!("edit {reads}")), 409),
    ("default_view", |reads, _| json!(reads), 409),
];

#[tokio::test(start_paused = true)]
async fn on_a_busy_app_no_edit_passes_for_a_count_or_a_clock() {
    let mut statuses = Vec::new();
    for (name, value, _) in AMID_EDITS {
        let app = with_moving_field(name, value);
        let busy = app.client.send("POST", "/purge", "");
        statuses.push((name, tokio::join!(biased; busy, put_after_a_while(&app.client)).1));
    }
    assert_eq!(statuses, AMID_EDITS.map(|(name, _, status)| (name, status)));
}

#[tokio::test(start_paused = true)]
async fn an_app_that_may_have_unseen_replicas_is_taken_to_be_busy() {
    let mut statuses = Vec::new();
    for (name, value, _) in AMID_EDITS {
        let app = with_moving_field(name, value);
        let balanced = app.client.with_header("x-forwarded-for", "192.0.2.7");
        statuses.push((name, put_after_a_while(&balanced).await));
    }
    assert_eq!(statuses, AMID_EDITS.map(|(name, _, status)| (name, status)));
}

#[tokio::test(start_paused = true)]
async fn a_field_that_a_background_job_changes_counts_only_if_the_write_sets_it() {
    for (name, status) in [("temperature", 200), ("text", 409)] {
        let app = with_moving_field(name, |_, ms| json!(ms / 1000 * 7));
        assert_eq!(put_after_a_while(&app.client).await, status, "{name}");
    }
}

#[tokio::test]
async fn a_write_whose_reply_cannot_be_shown_is_still_proved() {
    let garbled = async || ([("content-encoding", "gzip")], "not gzip");
    let router = Router::new().route("/notes/{id}", get(async || "{}").put(garbled));
    let answer = write(&App::around(router, under(Policy::Confirm)), "put_note", new_text()).await;
    assert_eq!((&answer["status"], &answer["proof"]["after"]), (&json!(200), &json!("{}")));
}
