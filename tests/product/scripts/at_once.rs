//! With a client that shows forms, a script's plan is approved and run in the one call.

use serde_json::{Value, json};
use sparda::Tools;
use sparda_core::config::Policy;
use sparda_support::{Client, Scratch, eventually, with_scripts};

use super::arguments;
use crate::{
    harness::{App, Process, assert_refused},
    writes::{
        approval::{accept, answer_call, retry_call},
        under,
    },
};

const THREE_EDITS: &str =
    "for (const id of [1, 2, 3]) await tools.put_note({id, body: {text: 'new'}})";

fn scripted(policy: Policy) -> impl FnOnce(Tools) -> Tools {
    move |tools| under(policy)(with_scripts(tools))
}

fn with_forms(client: &Client) -> Client {
    client.with_capabilities(json!({ "elicitation": {} }))
}

async fn send_and_answer(client: &Client, response: Value) -> Value {
    answer_call(client, "sparda", arguments(THREE_EDITS), response).await
}

#[tokio::test]
async fn a_yes_runs_the_plan_and_a_repeat_is_told_so_in_place_of_a_second_form() {
    for in_session in [false, true] {
        let app = App::with(scripted(Policy::RequireHuman));
        let client = with_forms(&app.client);
        let client = if in_session { client.session().await } else { client };
        let outcome = send_and_answer(&client, accept(true)).await;
        assert_eq!(outcome["steps"], json!({ "succeeded": "1-3" }), "{outcome}");
        assert!(outcome.get("confirm").is_none());

        let repeat = client.script(THREE_EDITS).await;
        assert_eq!(repeat["state"], "awaiting_confirmation", "{repeat}");
        assert_eq!(repeat["earlier"]["steps"], outcome["steps"]);
        assert_eq!(app.lab.count("writing"), 3);

        let stranger = with_forms(&app.client).with_header("cookie", "a=b");
        let asked = stranger.call_result("sparda", arguments(THREE_EDITS)).await;
        assert_eq!(asked["resultType"], "input_required", "{asked}");
    }
}

#[tokio::test]
async fn the_form_shows_the_requests_and_its_answer_runs_them_once() {
    let app = App::with(scripted(Policy::RequireHuman));
    let client = with_forms(&app.client);
    let asked = client.call_result("sparda", arguments(THREE_EDITS)).await;
    let form = asked["inputRequests"]["approval"]["params"]["message"].as_str().unwrap();
    assert!(form.contains("PUT /notes/3") && !form.contains("await"), "{form}");
    assert_eq!(app.lab.count("writing"), 0);

    let state = &asked["requestState"];
    let yes = async |client: &Client| {
        retry_call(client, "sparda", arguments(THREE_EDITS), state, accept(true)).await
    };
    assert_refused(&yes(&client.with_header("cookie", "a=b")).await, 403, "other credentials");
    assert_eq!(yes(&client).await["ok"], true);
    assert_eq!(yes(&client).await["state"], "already_ran");
    assert_eq!(app.lab.count("writing"), 3);
}

#[tokio::test]
async fn a_no_is_final_and_any_other_answer_gives_the_agent_the_token() {
    let app = App::with(scripted(Policy::RequireHuman));
    let refused = send_and_answer(&with_forms(&app.client), accept(false)).await;
    assert_refused(&refused, 403, "A person declined");
    assert_eq!(app.lab.count("writing"), 0);

    for action in ["cancel", "decline"] {
        let app = App::with(scripted(Policy::RequireHuman));
        let client = with_forms(&app.client);
        let waiting = send_and_answer(&client, json!({ "action": action })).await;
        assert_eq!(waiting["state"], "awaiting_approval", "{waiting}");
        assert_eq!(app.lab.count("writing"), 0);
        app.client.decide(true).await;
        let outcome = client.call("sparda_confirm", json!({ "token": waiting["confirm"] })).await;
        assert_eq!(outcome["steps"]["succeeded"], "1-3", "{outcome}");
    }
}

#[tokio::test]
async fn a_value_another_policy_or_a_long_review_gets_a_preview() {
    let long = "await tools.put_note({id: 1, body: {text: 'xy'.repeat(10000)}})";
    for (policy, script) in [
        (Policy::RequireHuman, &*format!("{THREE_EDITS}; return 3")),
        (Policy::RequireHuman, long),
        (Policy::RequireOperator, THREE_EDITS),
        (Policy::Confirm, THREE_EDITS),
        (Policy::Allow, THREE_EDITS),
    ] {
        let app = App::with(scripted(policy));
        let preview = with_forms(&app.client).script(script).await;
        assert_eq!(preview["state"], "awaiting_confirmation", "{policy:?}: {preview}");
        assert_eq!(app.lab.count("writing"), 0);
    }
}

#[tokio::test]
async fn after_a_crash_the_same_script_learns_how_far_its_plan_came() {
    Process::serve_if_child(scripted(Policy::RequireHuman)).await;
    // The child builds nothing while it is waited for.
    sparda_support::script_program();
    let scratch = Scratch::default();
    let in_second_step = 16;
    let process = Process::start(&scratch, Some(in_second_step)).await;
    let client = with_forms(&process.client);
    let running = tokio::spawn(async move { send_and_answer(&client, accept(true)).await });
    eventually("it is reached", async || Process::journal(&scratch).len() > in_second_step).await;
    running.abort();
    drop(process);

    let restarted = Process::start(&scratch, None).await;
    let repeat = with_forms(&restarted.client).script(THREE_EDITS).await;
    let steps = json!({ "succeeded": "1", "unknown": "2", "notStarted": "3" });
    assert_eq!(repeat["earlier"]["steps"], steps, "{repeat}");
    assert!(!Process::journal(&scratch).contains(&"writing".to_owned()));
}
