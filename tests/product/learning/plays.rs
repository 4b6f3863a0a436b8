//! The six ways in which an agent gets the most from a server, played against the shop.

use futures_util::StreamExt;
use shop::carrier::Conditions;

use super::*;

const QUOTE: &str = "get_orders_by_id_shipping_quote";

async fn quote(client: &Client) -> Value {
    client.call(QUOTE, json!({ "id": 30005, "_fresh": true })).await
}

/// A shop whose carrier is down, and whose agent has found that out.
async fn during_an_outage() -> App {
    let shop = new_shop();
    shop.carrier.simulate(Conditions { down: true, latency_ms: 0 });
    let app = App::shop(&shop);
    for _ in 0..3 {
        assert_eq!(quote(&app.agent).await["status"], 502);
    }
    app
}

#[tokio::test]
async fn resume_cold_from_the_context() {
    let app = during_an_outage().await;
    let hello = app.agent.initialize("2025-11-25").await.message().await;
    assert!(text(&hello["result"]["instructions"]).contains("sparda_get_context"));

    let seen = context(&app.agent.session().await).await;
    assert!(seen["runtime"]["quarantine"][QUOTE]["retryInMs"].as_u64().unwrap() > 0);
    assert_eq!(seen["immuneMemory"][format!("invoke|{QUOTE}|502")]["by"], "rules");
    assert_eq!(seen["recentEvents"][0]["message"], "the carrier is not answering");
    let has = |list: &str, item: Value| seen[list].as_array().unwrap().contains(&item);
    assert!(has("tools", json!({ "name": "get_products", "description": "List the catalogue." })));
    assert!(!seen.to_string().contains("delete_products_by_id"), "it is disabled");
}

#[tokio::test]
async fn inspect_before_a_write() {
    let app = App::shop(&new_shop());
    let change = json!({ "id": 30005, "body": { "note": "Ring twice" } });
    let asked = app.agent.call("patch_orders_by_id", change).await;
    assert_eq!(asked["state"], "awaiting_confirmation");
    let read = &asked["preview"]["inspectFirst"];
    let inspect = async || app.agent.call(text(&read["tool"]), read["arguments"].clone()).await;
    for _ in 0..4 {
        assert_eq!(inspect().await["data"]["note"], "Use the side door");
    }

    let confirm =
        async || app.agent.call("sparda_confirm", json!({ "token": asked["confirm"] })).await;
    assert_eq!(confirm().await["state"], "awaiting_approval");
    app.agent.decide(true).await;
    assert_eq!(confirm().await["proof"]["changed"], json!(["note"]));
    assert_eq!(inspect().await["data"]["note"], "Ring twice");
}

#[tokio::test]
async fn crystallize_a_chain_and_call_it() {
    let app = App::shop(&new_shop());
    walk_orders_to_customers(&app.agent).await;
    let listed = circuits(&app.agent).await.remove(0);
    assert!(text(&listed["description"]).starts_with("[Labs circuit ×3]"));
    assert_eq!(listed["annotations"]["readOnlyHint"], true);
    let name = text(&listed["name"]);
    assert!(text(&context(&app.agent).await["circuits"][0]).starts_with(name));
    let answer = app.agent.call(name, json!({ "id": 30004 })).await;
    assert_eq!(answer["data"][1]["data"]["name"], "Library Canteen");
}

#[tokio::test]
async fn find_hot_and_sick_tools() {
    let app = during_an_outage().await;
    for _ in 0..5 {
        app.agent.call("get_products", json!({})).await;
    }
    let seen = stats(&app.agent).await;
    assert_eq!(seen["stats"]["get_products"]["calls"], 5);
    assert_eq!(seen["stats"][QUOTE]["errors"], 3);
    for (tool, class) in
        [("get_products", "pure"), ("post_orders", "erasing"), ("get_me", "unknown")]
    {
        assert_eq!(seen["purity"][tool]["class"], class);
    }
    assert_eq!(Vec::from_iter(seen["quarantine"].as_object().unwrap().keys()), [QUOTE]);
}

#[tokio::test(start_paused = true)]
async fn repeat_reads_for_free() {
    let app = App::shop(&new_shop());
    for read in 1..=6_u64 {
        let answer = app.agent.call("get_products_by_id", json!({ "id": 2006 })).await;
        assert_eq!(answer["data"]["name"], "Sencha, 250 g");
        let flywheel = &context(&app.agent).await["recycling"]["flywheel"];
        assert_eq!(flywheel["servedFromMemory"], read.saturating_sub(3));
    }
}

#[tokio::test(start_paused = true)]
async fn listen_for_slowness_and_diagnoses() {
    let shop = new_shop();
    let app = App::shop(&shop);
    let agent = app.agent.session().await;
    agent.rpc("logging/setLevel", json!({ "level": "info" })).await;
    let stream = agent.get("/mcp").await;
    for (down, latency_ms, calls) in [(false, 0, 4), (false, 900, 1), (true, 0, 3)] {
        shop.carrier.simulate(Conditions { down, latency_ms });
        for _ in 0..calls {
            quote(&agent).await;
        }
    }
    let heard: Vec<_> =
        stream.messages().map(|message| message["params"]["data"].clone()).collect().await;
    assert_eq!(heard, events(&agent).await);
    let story: Vec<_> = heard
        .iter()
        .map(|event| {
            let first_word = text(&event["message"]).split([' ', ':', '.']).next().unwrap();
            (text(&event["source"]), first_word, event["diagnosis"].is_object())
        })
        .collect();
    let expected = [
        ("immune", "Slow", false),
        ("invoke", "the", false),
        ("invoke", "the", false),
        ("immune", "Diagnosed", true),
        ("invoke", "the", true),
        ("immune", "Quarantined", false),
    ];
    assert_eq!(story, expected);
    assert_eq!(quote(&agent).await["diagnosis"], heard[3]["diagnosis"]);
}
