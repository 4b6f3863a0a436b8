//! What the operator and the audit log are told of a write, from its request to its end.

use std::time::Duration;

use lab::Note;
use serde_json::{Value, json};
use sparda_core::config::Policy;
use tokio::time::sleep;

use super::{CHECK, confirm, new_text, preview};
use crate::harness::App;

async fn board(app: &App) -> Value {
    app.client.operator().get("/mcp/ui/board").await.json().await
}

async fn states(app: &App) -> Vec<Value> {
    let board = board(app).await;
    let events = board["events"].as_array().unwrap();
    events.iter().map(|event| event["write"]["state"].clone()).collect()
}

#[tokio::test]
async fn each_line_of_the_log_is_a_moment_that_only_the_operator_sees_whole() {
    let app = App::writable(Policy::RequireHuman);
    let token = preview(&app.client, "put_note", new_text()).await;
    assert_eq!(board(&app).await["writes"][0]["state"], "waiting");
    app.client.decide(true).await;
    assert_eq!(board(&app).await["writes"][0]["state"], "approved");
    confirm(&app.client, &token).await;

    assert_eq!(app.events(), ["requested", "approved", "started", "finished"]);
    assert_eq!(states(&app).await, ["asked", "approved", "running", "done"]);
    let board = board(&app).await;
    assert_eq!(board["writes"], json!([]));
    assert_eq!(board["events"][3]["write"]["id"], app.first_id());
    assert_eq!(board["events"][3]["write"]["request"], "PUT /notes/1");
    let own = app.client.get("/mcp/events").await.json().await;
    assert_eq!(own["events"][3]["status"], 200);
    assert_eq!(own["events"][3].get("write"), None);
}

#[tokio::test(start_paused = true)]
async fn a_write_that_expires_is_logged_once_whether_or_not_it_was_approved() {
    let app = App::writable(Policy::RequireHuman);
    preview(&app.client, "put_note", new_text()).await;
    sleep(Duration::from_secs(119)).await;
    assert_eq!(app.events(), ["requested"]);
    sleep(Duration::from_secs(3)).await;
    assert_eq!(app.events(), ["requested", "expired"]);

    // Asking for a person gives it 15 minutes, and their approval cuts that to two.
    let token = preview(&app.client, "put_note", new_text()).await;
    confirm(&app.client, &token).await;
    sleep(Duration::from_secs(200)).await;
    app.client.decide(true).await;
    sleep(Duration::from_secs(122)).await;
    assert_eq!(states(&app).await, ["asked", "expired", "asked", "approved", "expired"]);
    sleep(Duration::from_secs(1000)).await;
    assert_eq!(app.events(), ["requested", "expired", "requested", "approved", "expired"]);
    assert_eq!(app.writes(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_write_that_ran_or_was_refused_never_expires() {
    let app = App::writable(Policy::RequireHuman);
    let token = preview(&app.client, "put_note", new_text()).await;
    app.client.decide(true).await;
    confirm(&app.client, &token).await;
    preview(&app.client, "put_note", new_text()).await;
    app.client.decide(false).await;
    sleep(Duration::from_secs(1000)).await;
    let expected = ["requested", "approved", "started", "finished", "requested", "declined"];
    assert_eq!(app.events(), expected);
}

#[tokio::test]
async fn a_stale_write_says_what_changed_and_the_log_keeps_no_part_of_a_reply() {
    let app = App::writable(Policy::Confirm);
    let token = preview(&app.client, "put_note", new_text()).await;
    app.set_note(Note { text: "another's".into(), ..Note::default() });
    confirm(&app.client, &token).await;

    let event = &board(&app).await["events"][1];
    assert_eq!(event["write"]["state"], "stale");
    assert_eq!(event["message"], "Nothing was sent. Its target changed after the preview: text.");
    let line = &app.scratch.audit()[1];
    assert_eq!((&line["event"], &line["stale"]), (&json!("refused"), &json!(true)));
    assert!(!line.to_string().contains("text"), "{line}");
}

#[tokio::test]
async fn a_stale_plan_names_the_steps_whose_targets_changed() {
    let app = App::writable(Policy::Confirm);
    let mut edit = new_text();
    edit["_tool"] = json!("put_note");
    let token = preview(&app.client, "purge", json!({ "_each": [{}, edit] })).await;
    app.set_note(Note { text: "another's".into(), ..Note::default() });
    confirm(&app.client, &token).await;

    let message = "Nothing was sent. The target of step 2 changed after the preview: text.";
    assert_eq!(board(&app).await["events"][1]["message"], message);
}

#[tokio::test]
async fn a_flood_of_failing_reads_does_not_push_a_story_out() {
    let app = App::with(|tools| {
        let tools = super::under(Policy::Confirm)(tools);
        tools.__configure(|config| config.limits.calls_per_second = 10_000)
    });
    preview(&app.client, "purge", json!({})).await;
    for id in 0..300 {
        app.client.call("get_note", json!({ "id": 1000 + id })).await;
    }
    assert_eq!(states(&app).await[0], "asked");
}

#[tokio::test]
async fn a_confirmation_that_meets_the_check_of_another_is_told_the_steps() {
    let app = App::writable(Policy::Confirm);
    let token =
        preview(&app.client, "put_note", json!({ "_each": [new_text(), new_text()] })).await;
    let (first, second) = app.confirm_held_at(CHECK, &token, confirm(&app.client, &token)).await;
    assert_eq!(second["state"], "running", "{second}");
    assert_eq!(second["steps"], json!({ "notStarted": "1-2" }));
    assert_eq!(first["steps"], json!({ "succeeded": "1-2" }));
}
