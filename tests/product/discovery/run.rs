//! `run` is the same call as a direct one.

use serde_json::{Value, json};
use sparda_core::config::Policy;

use super::{Server, assert_refused, text};

async fn preview(server: &Server) -> Value {
    let change = json!({ "id": 30005, "body": { "note": "Ring twice" } });
    let preview = server.ask_with("run", "patch_orders_by_id", change).await;
    assert_eq!(preview["state"], "awaiting_confirmation", "{preview}");
    json!({ "token": preview["confirm"] })
}

#[tokio::test]
async fn it_answers_as_a_direct_call_does() {
    // Each call has a shop of its own, since the runtime learns from repeats.
    for args in [
        json!({ "id": 30005, "_fresh": true }),
        json!({ "id": "30005", "_select": ["lines.quantity"] }),
        json!({ "id": 1 }),
        json!({ "di": 1 }),
    ] {
        let direct = Server::shop().client.call("get_orders_by_id", args.clone()).await;
        for (name, args) in [
            ("get_orders_by_id", args.clone()),
            ("orders.get_orders_by_id", args.to_string().into()),
        ] {
            assert_eq!(Server::shop().ask_with("run", name, args).await, direct);
        }
    }
}

#[tokio::test]
async fn no_number_loses_a_digit_in_a_string_of_json() {
    let args = r#"{"id": 9007199254740993}"#;
    let answer = Server::shop().ask_with("run", "get_orders_by_id", args.into()).await;
    assert_refused(&answer, 400, "got 9007199254740993");
}

#[tokio::test]
async fn a_meta_tool_may_leave_out_its_namespace() {
    let answer = Server::shop().ask("run", "sparda.list_disabled_tools").await;
    assert_eq!(answer["data"][0]["name"], "delete_orders_by_id");
}

#[tokio::test]
async fn it_does_not_run_itself() {
    let answer = Server::shop().ask_with("run", "sparda", json!({ "action": "list" })).await;
    assert_refused(&answer, 400, "Call sparda directly");
}

#[tokio::test]
async fn a_question_for_the_user_passes_through_it() {
    let server = Server::shop();
    let confirm =
        json!({ "action": "run", "command": "sparda_confirm", "args": preview(&server).await });
    let client = server.client.with_capabilities(json!({ "elicitation": { "form": {} } }));
    let asked = client.call_result("sparda", &confirm).await;
    assert_eq!(asked["resultType"], "input_required", "{asked}");
    let (key, question) = asked["inputRequests"].as_object().unwrap().iter().next().unwrap();
    assert!(text(&question["params"]["message"]).contains("Ring twice"), "{question}");

    let fields = question["params"]["requestedSchema"]["properties"].as_object().unwrap();
    let ticked: Value = fields.keys().map(|field| (field.clone(), true)).collect();
    let retry = json!({
        "name": "sparda",
        "arguments": confirm,
        "requestState": asked["requestState"],
        "inputResponses": { key: { "action": "accept", "content": ticked } },
    });
    let done = &client.rpc("tools/call", retry).await["result"]["structuredContent"];
    assert_eq!(done["proof"]["after"]["note"], "Ring twice", "{done}");
}

#[tokio::test]
async fn it_does_not_confirm_where_the_clients_prompt_is_the_only_check() {
    let server = Server::shop_with(|config| config.policies.writes = Policy::Confirm);
    let token = preview(&server).await;
    let relayed = server.ask_with("run", "sparda_confirm", token.clone()).await;
    assert_refused(&relayed, 400, "Call sparda_confirm directly");
    assert_eq!(server.client.call("sparda_confirm", token).await["status"], 200);
}
