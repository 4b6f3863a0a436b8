//! A step takes an argument from an earlier step's reply.

use axum::{
    Json, Router,
    routing::{delete, post},
};
use serde_json::{Value, json};
use sparda_core::config::Policy;

use super::{Budget, CREATE, DELETE, confirm, preview, purchase};
use crate::{
    harness::{App, assert_refused},
    writes::under,
};

fn from_step(step: usize, field: &str) -> Value {
    json!({ "$step": step, "$field": field })
}

/// A new month and a new category, and a purchase in both.
fn month_with(month_id: Value) -> Value {
    let mut body = purchase("Skis");
    body["category_id"] = from_step(2, "/id");
    json!({ "_each": [
        { "_tool": "post_months", "body": { "name": "January 2027" } },
        { "_tool": "post_categories", "body": { "label": "Sport" } },
        { "month_id": month_id, "body": body },
    ] })
}

#[tokio::test]
async fn a_parent_and_its_child_are_one_plan_and_the_person_sees_the_references() {
    let app = Budget::under(Policy::RequireHuman);
    let token = preview(&app.client, CREATE, month_with(from_step(1, "/id"))).await;
    let listing = app.client.operator().get("/mcp/pending").await.json().await;
    let request = &listing["pending"][0]["review"]["steps"][2]["request"];
    assert_eq!(request["path"], "/api/months/{step 1: id}/items");
    assert!(request["body"].as_str().unwrap().contains(r#""category_id":"{step 2: id}""#));

    app.client.decide(true).await;
    let done = confirm(&app.client, &token).await;
    assert_eq!(done["ids"], json!([25, 9, 1705]), "{done}");
    assert!(done["repliesUri"].is_string() && done["replies"].is_null(), "{done}");
    let child = &app.client.get("/api/months/25").await.json().await["items"][0];
    assert_eq!(json!([child["month_id"], child["category_id"]]), json!([25, 9]));
    assert_eq!(done["proof"], json!([{ "steps": "1-3", "record": "created" }]));
}

#[tokio::test]
async fn a_reference_that_cannot_be_right_gets_no_token() {
    let app = Budget::under(Policy::Confirm);
    let faults = [
        (from_step(3, "/id"), "refers to step 3, which is not before it"),
        (from_step(0, "/id"), "expected a reference like"),
        (from_step(1, "id"), "expected a reference like"),
    ];
    for (reference, words) in faults {
        assert_refused(&app.client.call(CREATE, month_with(reference)).await, 400, words);
    }
    let mut whole_body = month_with(json!(1));
    whole_body["_each"][2]["body"] = from_step(1, "");
    assert_eq!(app.client.call(CREATE, whole_body).await["status"], 400);
}

#[tokio::test]
async fn a_value_that_is_missing_or_does_not_fit_stops_the_plan_there() {
    let faults = [("/uuid", "has no number"), ("", "has no number"), ("/name", "expected")];
    for (field, words) in faults {
        let app = Budget::under(Policy::Confirm);
        let stopped = app.write(CREATE, month_with(from_step(1, field))).await;
        assert_refused(&stopped, 400, words);
        assert_eq!(stopped["steps"], json!({ "succeeded": "1-2", "notStarted": "3" }));
        assert_eq!(app.take_writes().len(), 2);
    }
}

#[tokio::test]
async fn a_reference_aims_a_deletion_only_at_what_the_plan_creates() {
    let app = Budget::under(Policy::Confirm);
    let deleting = |month_id: u64, field: &str| {
        json!({ "_each": [
            { "month_id": 1, "body": purchase("Skis") },
            { "_tool": DELETE, "month_id": month_id, "id": from_step(1, field) },
        ] })
    };
    for plan in [deleting(1, "/amount_cents"), deleting(1, "/category/id"), deleting(2, "/id")] {
        assert_refused(&app.client.call(CREATE, plan).await, 400, "a record that nobody has seen");
    }
    assert!(app.take_writes().is_empty());

    let done = app.write(CREATE, deleting(1, "/id")).await;
    assert_eq!(done["ids"][0], 1705, "{done}");
    assert_eq!(app.take_writes().len(), 2);
}

/// Creates a note, to which the app answers `reply`, and deletes the note that `field` names.
async fn create_and_delete(reply: Value, field: &str) -> Value {
    let router = Router::new()
        .route("/notes", post(async move || Json(reply)))
        .route("/notes/{id}", delete(async || ()));
    let app = App::around(router, under(Policy::Confirm));
    let plan = json!({ "_each": [
        { "body": { "text": "new" } },
        { "_tool": "delete_note", "id": from_step(1, field) },
    ] });
    confirm(&app.client, &preview(&app.client, "create_note", plan).await).await
}

#[tokio::test]
async fn the_new_id_may_be_in_a_wrapper() {
    for wrapper in ["data", "result", "note"] {
        let reply = json!({ wrapper: { "id": 7 } });
        let done = create_and_delete(reply.clone(), &format!("/{wrapper}/id")).await;
        assert_eq!(done["steps"], json!({ "succeeded": "1-2" }), "{done}");
        assert_eq!(done["ids"], json!([7, null]));
        // No read proves these writes, so their replies are all that there is to show.
        assert_eq!(done["replies"][0], reply);
    }
}

#[tokio::test]
async fn an_id_inside_the_new_record_does_not_pass_for_its_own() {
    let stopped = create_and_delete(json!({ "id": 7, "data": { "id": 1 } }), "/data/id").await;
    assert_refused(&stopped, 400, "a record that nobody has seen");
    assert_eq!(stopped["steps"], json!({ "succeeded": "1", "notStarted": "2" }));
}
