//! A request gets the same answer whether it is framed directly or by rmcp, bad requests included.

use serde_json::{Value, json};
use sparda_support::Client;

use crate::harness::App;

/// Direct framing leaves quality values to rmcp, so this client is always served by it.
pub(super) fn through_rmcp(client: &Client) -> Client {
    client.with_header("accept", "application/json;q=1, text/event-stream;q=1")
}

async fn assert_same(client: &Client, request: &str) {
    let mut answers = Vec::new();
    for client in [client.clone(), through_rmcp(client)] {
        let response = client.post(request).await;
        let status = response.status();
        answers.push(match response.header("content-type") {
            Some("application/json" | "text/event-stream") => (status, response.message().await),
            _ => (status, response.text().await.into()),
        });
    }
    assert_eq!(answers[0], answers[1], "for {request}");
}

async fn both_eras() -> [Client; 2] {
    let client = App::new().client;
    [client.session().await, client]
}

/// One of each kind of request that is framed directly.
async fn plain_requests() -> [(Client, &'static str, Value); 3] {
    let ([session, stateless], call) = (both_eras().await, json!({ "name": "flat" }));
    [
        (session, "tools/call", call.clone()),
        (stateless.clone(), "tools/call", call),
        (stateless, "tools/list", json!({})),
    ]
}

/// Were this to fail, the tests below would compare rmcp with itself. The two ways spell a response
/// differently, as a stream or with its members in another order, and each always spells it alike.
#[tokio::test]
async fn the_two_clients_do_take_different_ways() {
    for (client, method, params) in plain_requests().await {
        let (client, request) = client.request(method, params);
        let direct = client.post(&request).await.text().await;
        assert_eq!(direct, client.post(&request).await.text().await);
        assert_ne!(direct, through_rmcp(&client).post(&request).await.text().await);
    }
}

#[tokio::test]
async fn every_kind_of_answer_is_the_same() {
    let kinds = ["text", "empty", "redirect", "image", "audio", "binary", "pretty", "teapot", "x"];
    let calls = kinds.map(|kind| ("reply", json!({ "kind": kind }))).into_iter().chain([
        ("user", json!({ "name": "\"\\\u{0}\u{2028}😀" })),
        ("rows", json!({ "count": 2000, "_offset": 3 })),
        ("mirror", json!({ "body": [u64::MAX, 0.1, null, {}] })),
        ("purge", json!({})),
        ("sparda_confirm", json!({ "token": "x" })),
        ("no_such_tool", json!({})),
    ]);
    let clients = both_eras().await;
    for (name, arguments) in calls {
        for client in &clients {
            let (client, request) =
                client.request("tools/call", json!({ "name": name, "arguments": arguments }));
            // A failure gains a diagnosis once it has been seen, so both ways get a seen one.
            client.post(&request).await;
            assert_same(&client, &request.to_string()).await;
        }
    }
}

#[tokio::test]
async fn every_damaged_message_is_answered_the_same() {
    let meta = |key| ["params", "_meta", key].to_vec();
    let places = [
        vec!["jsonrpc"],
        vec!["id"],
        vec!["method"],
        vec!["result"],
        vec!["params"],
        vec!["params", "name"],
        vec!["params", "arguments"],
        vec!["params", "requestState"],
        vec!["params", "task"],
        vec!["params", "cursor"],
        vec!["params", "_meta"],
        meta("progressToken"),
        meta("traceparent"),
        meta("io.modelcontextprotocol/protocolVersion"),
        meta("io.modelcontextprotocol/clientCapabilities"),
        meta("io.modelcontextprotocol/clientInfo"),
        meta("io.modelcontextprotocol/logLevel"),
    ];
    let values = json!([null, true, -1, 1.5, u64::MAX, "", "2025-11-25", "2026-07-28", [], ["flat"], {}, { "elicitation": 5 }]);
    for (client, method, params) in plain_requests().await {
        for place in &places {
            for value in values.as_array().unwrap().iter().map(Some).chain([None]) {
                let (client, mut request) = client.request(method, params.clone());
                let (key, parents) = place.split_last().unwrap();
                let parent = parents.iter().fold(&mut request, |value, key| &mut value[key]);
                match value {
                    Some(value) => parent[key] = value.clone(),
                    None => drop(parent.as_object_mut().map(|object| object.remove(*key))),
                }
                assert_same(&client, &request.to_string()).await;
            }
        }
        let (client, request) = client.request(method, params);
        let positional =
            Value::from_iter(["jsonrpc", "id", "method", "params"].map(|k| request[k].clone()));
        for text in [
            format!("[{request}]"),
            format!("{request} x"),
            format!(" {request}\n"),
            positional.to_string(),
            request.to_string().replacen('{', r#"{"method":"ping","#, 1),
            request.to_string().replace(r#""params":{"#, r#""params":{},"params":{"#),
            request.to_string().replace('/', r"\/"),
            request.to_string().replace("flat", r"fl\u0061t"),
        ] {
            assert_same(&client, &text).await;
        }
    }
}

#[tokio::test]
async fn every_damaged_header_is_answered_the_same() {
    let values = [
        "",
        "x",
        "2024-11-05",
        "2025-03-26",
        "2026-07-28",
        "=?base64?ZmxhdA==?=",
        "application/json; a=b",
    ];
    for (client, method, params) in plain_requests().await {
        let (client, request) = client.request(method, params);
        for name in [
            "mcp-protocol-version",
            "mcp-method",
            "mcp-name",
            "mcp-session-id",
            "content-type",
            "mcp-param-x",
        ] {
            let damaged = values.map(|value| client.with_header(name, value));
            for client in damaged.into_iter().chain([client.without_header(name)]) {
                assert_same(&client, &request.to_string()).await;
            }
        }
    }
}

#[tokio::test]
async fn a_number_that_rmcp_would_round_is_given_as_text_alone() {
    let wide = format!(r#"{{"unsigned":{},"signed":0}}"#, u128::MAX);
    let result = through_rmcp(&App::new().client).call_result("wide", &wide).await;
    assert!(result["content"][0]["text"].as_str().unwrap().contains(&wide));
    assert_eq!(result.get("structuredContent"), None);
}
