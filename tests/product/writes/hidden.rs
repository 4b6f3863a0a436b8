//! Writes to a target that the agent was not shown whole. The lab redacts a note's `password`.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use axum::{Json, Router, routing::get};
use lab::Note;
use serde_json::{Value, json};
use sparda_core::config::Policy;

use super::{confirm, new_text, preview, under};
use crate::harness::{App, assert_refused};

const UNATTENDED: [Policy; 2] = [Policy::Confirm, Policy::Allow];

fn with_note(policy: Policy, text: &str, password: Option<&str>) -> App {
    let app = App::writable(policy);
    let password = password.map(str::to_owned);
    app.set_note(Note { text: text.into(), password, ..Note::default() });
    app
}

/// Takes a write as far as it goes without a person.
async fn write(app: &App, tool: &str, arguments: Value) -> Value {
    let answer = app.client.call(tool, arguments).await;
    match answer["confirm"].as_str() {
        Some(token) => confirm(&app.client, token).await,
        None => answer,
    }
}

/// An app whose note 1 is what `show` makes of the number of earlier reads.
fn showing(show: fn(u64) -> Value) -> App {
    let reads = Arc::new(AtomicU64::new(0));
    let read = async move || Json(show(reads.fetch_add(1, Relaxed)));
    let note = get(read).put(async || ()).delete(async || ());
    App::around(Router::new().route("/notes/{id}", note), under(Policy::Confirm))
}

#[tokio::test]
async fn a_mask_is_not_written_back() {
    for policy in UNATTENDED {
        let app = with_note(policy, "the password is hunter2", None);
        let read = app.client.call("get_note", json!({ "id": 1 })).await;
        let body = json!({ "text": read["data"]["text"], "steps": ["new"] });
        let answer = write(&app, "put_note", json!({ "id": 1, "body": body })).await;
        assert_refused(&answer, 400, r#"`***` in "text""#);
        assert_eq!(app.writes(), 0);

        let body = json!({ "text": "new", "steps": ["***bold***"] });
        assert_eq!(write(&app, "put_note", json!({ "id": 1, "body": body })).await["ok"], true);
    }
}

#[tokio::test]
async fn a_put_does_not_clear_a_redacted_field_by_leaving_it_out() {
    for policy in UNATTENDED {
        let app = with_note(policy, "old", Some("hunter2"));
        assert_refused(
            &app.client.call("put_note", new_text()).await,
            400,
            r#"leaves out "password""#,
        );
        let plan = json!({ "body": { "text": "new" }, "_each": [{ "id": 2 }, { "id": 1 }] });
        assert_eq!(write(&app, "put_note", plan).await["step"], 2);
        assert_eq!(app.writes(), 0);

        let on_purpose = json!({ "id": 1, "body": { "text": "new", "password": null } });
        assert_eq!(write(&app, "put_note", on_purpose).await["ok"], true);
        // There is now nothing to lose.
        assert_eq!(write(&app, "put_note", new_text()).await["ok"], true);
    }
}

#[tokio::test]
async fn only_a_field_that_the_write_takes_can_be_lost() {
    let of_another = showing(|_| json!({ "text": "old", "owner": { "password": "hunter2" } }));
    assert_eq!(write(&of_another, "put_note", new_text()).await["ok"], true);
    let wrapped = showing(|_| json!({ "data": { "text": "old", "password": "hunter2" } }));
    assert_refused(&write(&wrapped, "put_note", new_text()).await, 400, "data.password");
    let wrapped = showing(|_| json!({ "result": { "text": "old", "password": "hunter2" } }));
    assert_refused(&write(&wrapped, "put_note", new_text()).await, 400, "result.password");
    let named = showing(|_| json!({ "data": { "note": { "password": "hunter2" } } }));
    assert_refused(&write(&named, "put_note", new_text()).await, 400, "data.note.password");
}

#[tokio::test]
async fn a_change_to_a_redacted_field_stops_a_write() {
    for before in [None, Some("hunter2")] {
        let app = with_note(Policy::Confirm, "old", before);
        let token = preview(&app.client, "delete_note", json!({ "id": 1 })).await;
        app.lab.notes.lock().unwrap().get_mut(&1).unwrap().password = Some("hunter3".into());
        let answer = confirm(&app.client, &token).await;
        assert_refused(&answer, 409, "changed since the preview");
        assert_eq!(answer["changed"], json!(["password"]));
        assert!(!answer.to_string().contains("hunter"), "{answer}");
        assert_eq!(write(&app, "delete_note", json!({ "id": 1 })).await["ok"], true);
    }
}

#[tokio::test]
async fn a_redacted_field_that_is_volatile_or_new_in_each_reply_does_not() {
    let each_time = showing(|reads| json!({ "password": format!("once-{reads}") }));
    let volatile = showing(|reads| json!({ "second": { "password": reads.min(1) } }));
    for app in [each_time, volatile] {
        assert_eq!(write(&app, "delete_note", json!({ "id": 1 })).await["ok"], true);
    }
}
