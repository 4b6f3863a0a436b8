//! Reads that wrap their record.

use axum::{Json, Router, routing::get};
use serde_json::{Value, json};
use sparda_core::{config::Policy, review::Step};

use super::review;
use crate::{harness::App, writes::under};

/// What a person is shown of a call, in an app whose note 1 reads as `reply`.
async fn last_step(reply: &Value, tool: &str, arguments: Value) -> Step {
    let reply = reply.clone();
    let note = get(async move || Json(reply)).put(async || ()).delete(async || ());
    let app = App::around(Router::new().route("/notes/{id}", note), under(Policy::RequireHuman));
    app.client.call(tool, arguments).await;
    review(&app.client).await.steps.pop().unwrap()
}

async fn edit(reply: &Value) -> Step {
    last_step(reply, "put_note", json!({ "id": 1, "body": { "text": "new" } })).await
}

fn old_values(step: &Step) -> Vec<&str> {
    step.changes.iter().filter_map(|change| change.old.as_deref()).collect()
}

#[tokio::test]
async fn a_wrapped_record_is_shown_by_its_name_and_old_values() {
    let note = json!({ "id": 1, "title": "Shopping", "text": "old" });
    let replies = [
        json!({ "data": note }),
        json!({ "note": note, "author": { "name": "The household", "text": "other" } }),
        json!({ "status": "success", "data": { "note": note } }),
    ];
    for reply in replies {
        let step = edit(&reply).await;
        assert_eq!(step.record.as_deref(), Some("Shopping"), "{reply}");
        assert_eq!(old_values(&step), [r#""old""#], "{reply}");
    }
}

#[tokio::test]
async fn a_deletion_shows_the_wrapped_record_and_the_lists_beside_it() {
    let reply = json!({ "note": { "title": "Shopping" }, "comments": [1, 2] });
    let step = last_step(&reply, "delete_note", json!({ "id": 1 })).await;
    assert_eq!(old_values(&step), [r#""Shopping""#]);
    assert_eq!(step.notes, ["It has 2 in comments."]);
}

#[tokio::test]
async fn another_record_inside_the_reply_does_not_pass_for_the_target() {
    let other = json!({ "title": "Another", "text": "other" });
    for reply in [json!({ "id": 1, "note": other }), json!({ "folder": other })] {
        let step = edit(&reply).await;
        assert_eq!((&step.record, old_values(&step)), (&None, vec![]), "{reply}");
    }
}

#[tokio::test]
async fn a_record_that_the_plan_creates_gets_no_warning() {
    let plan = json!({ "_each": [
        { "body": { "text": "new" } },
        { "_tool": "delete_note", "id": { "$step": 1, "$field": "/note/id" } },
    ] });
    let step = last_step(&Value::Null, "create_note", plan).await;
    assert_eq!((step.references.len(), step.notes), (1, vec![]));
}
