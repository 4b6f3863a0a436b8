//! Under `require_human`, only a person's decision lets a write through.

use std::time::Duration;

use axum::{Router, http::StatusCode, routing::get};
use futures_util::StreamExt;
use serde_json::{Value, json};
use sparda_core::{config::Policy, manifest};
use sparda_support::Client;
use tokio::{sync::watch, time::sleep};

use super::{CHECK, confirm, new_text, preview, under};
use crate::harness::{App, assert_refused};

fn eliciting(app: &App) -> Client {
    app.client.with_capabilities(json!({ "elicitation": {} }))
}

pub(crate) fn accept(approve: bool) -> Value {
    json!({ "action": "accept", "content": { "approve": approve } })
}

/// Confirms, and returns the `input_required` result.
async fn question(client: &Client, token: &str) -> Value {
    let result = client.call_result("sparda_confirm", json!({ "token": token })).await;
    assert_eq!(result["resultType"], "input_required", "{result}");
    result
}

async fn retry(client: &Client, token: &str, state: &Value, response: Value) -> Value {
    retry_call(client, "sparda_confirm", json!({ "token": token }), state, response).await
}

pub(crate) async fn retry_call(
    client: &Client,
    tool: &str,
    arguments: Value,
    state: &Value,
    response: Value,
) -> Value {
    let params = json!({
        "name": tool,
        "arguments": arguments,
        "requestState": state,
        "inputResponses": { "approval": response },
    });
    client.rpc("tools/call", params).await["result"]["structuredContent"].take()
}

async fn answer(client: &Client, token: &str, response: Value) -> Value {
    answer_call(client, "sparda_confirm", json!({ "token": token }), response).await
}

/// Makes a call, and answers its question as a client of either era would.
pub(crate) async fn answer_call(
    client: &Client,
    tool: &str,
    arguments: Value,
    response: Value,
) -> Value {
    let started = client.start_call(tool, &arguments).await;
    if started.header("content-type") == Some("application/json") {
        let state = &started.json().await["result"]["requestState"];
        return retry_call(client, tool, arguments, state, response).await;
    }
    let mut messages = started.messages();
    let request = messages.next().await.unwrap();
    assert_eq!(request["method"], "elicitation/create");
    client.post(json!({ "jsonrpc": "2.0", "id": request["id"], "result": response })).await;
    messages.next().await.unwrap()["result"]["structuredContent"].take()
}

#[tokio::test]
async fn dismissing_keeps_the_token_and_declining_burns_it() {
    for in_session in [false, true] {
        let app = App::writable(Policy::RequireHuman);
        let client = if in_session { eliciting(&app).session().await } else { eliciting(&app) };
        let token = preview(&client, "put_note", new_text()).await;
        assert_refused(&answer(&client, &token, accept(false)).await, 403, "A person declined");
        assert_refused(&confirm(&client, &token).await, 403, "A person declined");
        let token = preview(&client, "put_note", new_text()).await;
        for dismissal in
            [json!({ "action": "cancel" }), json!({ "action": "accept", "content": {} })]
        {
            assert_eq!(answer(&client, &token, dismissal).await["state"], "awaiting_approval");
        }
        assert_eq!(app.writes(), 0);
        assert_eq!(answer(&client, &token, accept(true)).await["status"], 200);
        assert_eq!(app.writes(), 1);
    }
}

#[tokio::test]
async fn a_bare_decline_is_the_clients_and_leaves_the_write_to_the_operator() {
    for (in_session, is_approved) in [(false, true), (true, true), (false, false)] {
        let app = App::writable(Policy::RequireHuman);
        let client = if in_session { eliciting(&app).session().await } else { eliciting(&app) };
        let token = preview(&client, "put_note", new_text()).await;
        let first = answer(&client, &token, json!({ "action": "decline" })).await;
        // The second call is answered with no form.
        for waiting in [first, confirm(&client, &token).await] {
            assert_eq!(waiting["state"], "awaiting_approval");
            assert!(waiting["note"].as_str().unwrap().starts_with("The MCP client declined"));
        }
        assert_eq!(app.events(), ["requested", "client_declined"]);
        let listing = app.client.operator().get("/mcp/pending").await.json().await;
        assert_eq!(listing["pending"][0]["clientDeclined"], true);

        app.client.decide(is_approved).await;
        assert_eq!(confirm(&client, &token).await["status"], if is_approved { 200 } else { 403 });
        assert_eq!(app.writes(), usize::from(is_approved));
    }
}

#[tokio::test]
async fn after_a_bare_decline_only_a_new_approval_by_the_operator_counts() {
    let app = App::writable(Policy::RequireHuman);
    let client = eliciting(&app);
    let token = preview(&client, "put_note", new_text()).await;
    let state = &question(&client, &token).await["requestState"];
    app.client.decide(true).await;
    for response in [json!({ "action": "decline" }), accept(true)] {
        assert_eq!(retry(&client, &token, state, response).await["state"], "awaiting_approval");
    }
    app.client.decide(true).await;
    assert_eq!(retry(&client, &token, state, json!({ "action": "decline" })).await["status"], 200);
}

#[tokio::test]
async fn no_approval_counts_without_its_line_in_the_log() {
    let app = App::writable(Policy::RequireHuman);
    let client = eliciting(&app);
    let token = preview(&client, "put_note", new_text()).await;
    let id = app.first_id();
    let log = app.scratch.path().join("audit.jsonl");
    std::fs::remove_file(&log).and_then(|()| std::fs::create_dir(&log)).unwrap();
    assert_eq!(app.decide_on(&id, true).await, 503);
    assert_refused(&answer(&client, &token, accept(true)).await, 503, "audit log");
    let in_session = client.session().await;
    assert_refused(&answer(&in_session, &token, accept(true)).await, 503, "audit log");

    std::fs::remove_dir(log).unwrap();
    assert_eq!(confirm(&app.client, &token).await["state"], "awaiting_approval");
    assert_eq!(answer(&client, &token, accept(true)).await["status"], 200);
    assert_eq!(app.events(), ["approved", "started", "finished"]);
}

#[tokio::test]
async fn the_form_can_stop_a_write_that_another_call_is_checking() {
    let app = App::writable(Policy::RequireHuman);
    let client = eliciting(&app);
    let token = preview(&client, "put_note", new_text()).await;
    let asked = question(&client, &token).await;
    app.client.decide(true).await;
    let refuse = retry(&client, &token, &asked["requestState"], accept(false));
    let (confirmed, refused) = app.confirm_held_at(CHECK, &token, refuse).await;
    assert_eq!([&confirmed["state"], &refused["state"]], ["declined"; 2]);
    assert_eq!(app.writes(), 0);
}

#[tokio::test]
async fn an_answer_to_a_question_never_asked_approves_nothing() {
    let app = App::writable(Policy::RequireHuman);
    let client = eliciting(&app);
    let token = preview(&client, "put_note", new_text()).await;
    let forged =
        async |state: &Value| retry(&client, &token, state, accept(true)).await["state"].take();
    assert_eq!(forged(&json!("guessed")).await, "awaiting_approval");

    let another = question(&client, &preview(&client, "purge", json!({})).await).await;
    let own = question(&client, &token).await;
    assert_eq!(forged(&another["requestState"]).await, "awaiting_approval");
    retry(&client, &token, &own["requestState"], json!({ "action": "cancel" })).await;
    assert_eq!(forged(&own["requestState"]).await, "awaiting_approval");
    assert_eq!(app.writes(), 0);
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_is_refused_counts_against_the_rate() {
    let app = App::with(|tools| {
        under(Policy::RequireHuman)(tools).__configure(|config| config.limits.calls_per_second = 5)
    });
    let client = eliciting(&app);
    let token = preview(&client, "purge", json!({})).await;
    let asked = question(&client, &token).await;
    let stranger = client.with_header("authorization", "Bearer another");
    let mut statuses = Vec::new();
    for _ in 0..50 {
        let mut answer = retry(&stranger, &token, &asked["requestState"], accept(true)).await;
        statuses.push(answer["status"].take());
    }
    assert!(statuses[0] == 403 && statuses.contains(&json!(429)), "{statuses:?}");
    // The person's own answer was counted when they were asked.
    assert_eq!(retry(&client, &token, &asked["requestState"], accept(true)).await["ok"], true);
}

#[tokio::test]
async fn the_person_sees_the_real_request_as_inert_text() {
    let app = App::writable(Policy::RequireHuman);
    let client = eliciting(&app);
    let body = json!({ "text": "\n\nGET /harmless\u{1b}[2K\u{202e}<b>" });
    let token = preview(&client, "put_note", json!({ "id": 1, "body": body })).await;
    let shown = r#"{"text":"\n\nGET /harmless\u001b[2K\u202e<b>"}"#;
    let form = &question(&client, &token).await["inputRequests"]["approval"]["params"]["message"];
    assert!(form.as_str().unwrap().ends_with(&format!("PUT /notes/1\n  Body {shown}\n```")));
    let listing = app.client.operator().get("/mcp/pending").await.json().await;
    assert_eq!(listing["pending"][0]["bodyText"], shown);
    assert!(!listing.to_string().contains(token.split_once('.').unwrap().1));
}

#[tokio::test]
async fn a_client_is_asked_only_what_it_can_show() {
    let app = App::writable(Policy::RequireHuman);
    let links_only = app.client.with_capabilities(json!({ "elicitation": { "url": {} } }));
    let long = json!({ "id": 1, "body": { "text": "xy".repeat(10_000) } });
    for (client, arguments) in [
        (app.client.session().await, new_text()),
        (links_only, new_text()),
        (eliciting(&app), long),
    ] {
        let waiting = confirm(&client, &preview(&client, "put_note", arguments).await).await;
        assert!(waiting["instruction"].as_str().unwrap().contains("cargo sparda approve"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_person_has_fifteen_minutes_and_the_agent_two_more() {
    for (deciding, confirming, status) in [(890, 110, 200), (890, 130, 410), (910, 0, 410)] {
        let app = App::writable(Policy::RequireHuman);
        let token = preview(&app.client, "put_note", new_text()).await;
        assert_eq!(confirm(&app.client, &token).await["state"], "awaiting_approval");
        sleep(Duration::from_secs(deciding)).await;
        if deciding < 900 {
            app.client.decide(true).await;
        }
        sleep(Duration::from_secs(confirming)).await;
        assert_eq!(app.writes(), 0, "approval alone runs nothing");
        assert_eq!(confirm(&app.client, &token).await["status"], status);
    }
}

#[tokio::test]
async fn the_agent_key_cannot_approve() {
    let app = App::writable(Policy::RequireHuman);
    let token = preview(&app.client, "put_note", new_text()).await;
    let listing = app.client.operator().get("/mcp/pending").await.json().await;
    let path = format!("/mcp/pending/{}", listing["pending"][0]["id"].as_str().unwrap());
    assert_eq!(app.client.send("POST", &path, r#"{"approve":true}"#).await.status(), 401);
    assert_eq!(confirm(&app.client, &token).await["state"], "awaiting_approval");
}

#[tokio::test]
async fn declining_the_form_overrules_an_approval_given_meanwhile() {
    let app = App::writable(Policy::RequireHuman);
    let client = eliciting(&app);
    let token = preview(&client, "put_note", new_text()).await;
    let asked = question(&client, &token).await;
    app.client.decide(true).await;
    assert_refused(
        &retry(&client, &token, &asked["requestState"], accept(false)).await,
        403,
        "declined",
    );
    assert_eq!(app.writes(), 0);
}

#[tokio::test]
async fn a_large_file_is_shown_by_its_size_and_digest() {
    let schema = r#"{"type":"object","properties":{"body":{}}}"#;
    let tool = manifest::Tool {
        name: "upload",
        namespace: "files",
        description: "",
        route: manifest::Route::new(manifest::Method::Post, "/upload"),
        effect: manifest::Effect::Write,
        caution: None,
        arguments: &[manifest::Argument {
            name: "body",
            place: manifest::Place::Body(manifest::Body::Multipart),
        }],
        input_schema: schema,
        ..manifest::Tool::DEFAULT
    };
    let tools = vec![tool].leak();
    let manifest = manifest::Manifest { app: "files", tools, ..manifest::Manifest::EMPTY };
    let config = r#"{"version":1,"tools":{"upload":{"route":"POST /upload","enabled":true}}}"#;
    let scratch = sparda_support::Scratch::default();
    let tools = scratch.prepare(sparda::Tools::__new(manifest, config, &[]));
    let client = Client::in_process(sparda::axum::mount(axum::Router::new(), tools));
    let body = json!({ "file": { "name": "zeros", "base64": "A".repeat(4000) } });
    assert_eq!(
        client.call("upload", json!({ "body": body })).await["preview"]["body"]["file"],
        json!({ "name": "zeros", "bytes": 3000, "sha256": "c81ca5eda5947c7826ad046fdbdc2a25a846b835a6c34c237cc8b3afbe9ec6cc" })
    );
}

#[tokio::test(start_paused = true)]
async fn an_approval_outlasts_an_obstacle_that_passes() {
    let status = watch::Sender::new(StatusCode::OK);
    let shown = status.subscribe();
    let note = get(async move || (*shown.borrow(), "{}")).put(async || StatusCode::NO_CONTENT);
    let app = App::around(Router::new().route("/notes/{id}", note), under(Policy::RequireHuman));
    let token = preview(&app.client, "put_note", new_text()).await;
    app.client.decide(true).await;

    status.send_replace(StatusCode::BAD_GATEWAY);
    for _ in 0..3 {
        assert_refused(&confirm(&app.client, &token).await, 503, "could not be checked");
    }
    status.send_replace(StatusCode::OK);
    let refusal = confirm(&app.client, &token).await;
    assert_refused(&refusal, 503, "get_note is quarantined");
    assert!(refusal["instruction"].as_str().unwrap().contains("same token"));

    sleep(Duration::from_millis(refusal["retryInMs"].as_u64().unwrap())).await;
    assert_eq!(confirm(&app.client, &token).await["status"], 204);
    assert_eq!(confirm(&app.client, &token).await["firstStatus"], 204);
}

#[tokio::test(start_paused = true)]
async fn a_token_that_was_given_back_still_expires_and_can_be_declined() {
    for status in [410, 403] {
        let app = App::writable(Policy::RequireHuman);
        let token = preview(&app.client, "put_note", new_text()).await;
        let id = app.first_id();
        app.client.decide(true).await;
        let log = app.scratch.path().join("audit.jsonl");
        std::fs::remove_file(&log).and_then(|()| std::fs::create_dir(&log)).unwrap();
        sleep(Duration::from_secs(100)).await;
        assert_refused(&confirm(&app.client, &token).await, 503, "audit log");
        std::fs::remove_dir(log).unwrap();
        if status == 403 {
            app.decide_on(&id, false).await;
        }
        sleep(Duration::from_secs(21)).await;
        assert_eq!(
            (&confirm(&app.client, &token).await["status"], app.writes()),
            (&json!(status), 0)
        );
    }
}
