//! The guide for agents says what the server really does.

use std::{collections::BTreeSet, time::Duration};

use axum::{extract::Request, http::StatusCode, middleware::Next, response::IntoResponse};
use serde_json::{Value, json};
use sparda_core::config::Surface;

use super::{Server, items, names, shop_router, text};

#[tokio::test]
async fn the_instructions_and_the_skill_come_from_the_guide() {
    let instructions = async |server: &Server| {
        let greeting = server.client.initialize("2025-11-25").await.message().await;
        text(&greeting["result"]["instructions"]).to_owned()
    };
    let flat = Server::shop_with(|config| config.surface = Surface::Flat);
    let guide = text(&flat.ask("docs", "").await["markdown"]).to_owned();
    let skill = sparda_runtime::skill();
    assert!(skill.starts_with("---\nname: sparda\ndescription: ") && skill.ends_with(&guide));

    let direct = instructions(&flat).await;
    let (about, first_step) = direct.split_once('\n').unwrap();
    assert!(about.starts_with("A coffee wholesaler"), "{about}");
    assert!(about.contains("orders, products") && !about.contains("sparda"), "{direct}");
    assert!(
        guide.contains(first_step) && first_step.starts_with("First call `sparda_get_context`")
    );
    let described = Server::shop_with(|config| config.description = Some("Tea for\ncafés.".into()));
    assert!(instructions(&described).await.starts_with("Tea for cafés. Namespaces: "));
    let compact = instructions(&Server::shop()).await;
    assert!(compact == about, "{compact}");
    assert_eq!(Server::shop().ask("run", "sparda_get_context").await["ok"], true);
}

#[tokio::test(start_paused = true)]
async fn the_guide_names_every_meta_tool_and_action_and_only_what_exists() {
    let tools = shop::tools().var("SPARDA_FLYWHEEL", "on");
    let server = Server::new(shop_router().layer(axum::middleware::from_fn(misbehave)), tools);
    let guide = server.ask("docs", "").await;
    let mentioned: BTreeSet<_> = text(&guide["markdown"]).split('`').skip(1).step_by(2).collect();

    let tools = crate::harness::App::with(sparda_support::with_scripts).client.tools().await;
    let sparda = tools.iter().find(|tool| tool["name"] == "sparda").unwrap();
    let actions = items(&sparda["inputSchema"]["properties"]["action"]["enum"]).iter().map(text);
    let meta_tools = names(&tools).into_iter().filter(|name| name.starts_with("sparda"));
    for name in actions.chain(meta_tools) {
        assert!(mentioned.contains(name), "the guide does not mention {name}");
    }

    let mut real = BTreeSet::new();
    tools
        .iter()
        .chain(&server.client.tools().await)
        .chain(&everything_that_an_agent_meets(&server).await)
        .for_each(|it| collect(it, &mut real));
    let invented: Vec<_> = mentioned.iter().filter(|word| !real.contains(**word)).collect();
    assert!(invented.is_empty(), "the guide mentions {invented:?}, which no answer had");
}

/// Makes the shop fail, or hang on writes, for a caller whose cookie asks for it.
async fn misbehave(request: Request, next: Next) -> axum::response::Response {
    match request.headers().get("cookie").map(|cookie| cookie.as_bytes()) {
        Some(b"broken") => {
            return (StatusCode::BAD_GATEWAY, [("retry-after", "1")]).into_response();
        }
        Some(b"slow") if !request.method().is_safe() => {
            tokio::time::sleep(Duration::from_secs(60)).await;
        }
        _ => {}
    }
    next.run(request).await
}

async fn everything_that_an_agent_meets(server: &Server) -> Vec<Value> {
    let view = json!({ "_select": ["id"], "_offset": 1, "_fresh": true, "_raw": false });
    let viewed = server.client.call("get_orders", view.clone()).await;
    assert_eq!(viewed["ok"], true, "{viewed}");
    let mut seen = vec![view, viewed];
    for (action, command) in [
        ("list", ""),
        ("list", "orders"),
        ("search", "shipping quote"),
        ("search", "what has become of the order that we placed"),
        ("schema", "get_me"),
        ("docs", ""),
        ("generate", ""),
    ] {
        seen.push(server.ask(action, command).await);
    }
    seen.push(server.ask_with("generate", "resource", json!({ "name": "a", "fields": {} })).await);
    let narrow = Server::shop_with(|config| config.limits.result_bytes = 1024);
    let page = narrow.client.call("get_orders", json!({})).await;
    let next = json!({ "_offset": page["truncated"]["nextOffset"], "_from": page["uri"] });
    assert_eq!(narrow.client.call("get_orders", next.clone()).await["ok"], true);
    seen.extend([page, next]);

    let broken = server.client.with_header("cookie", "broken");
    for _ in 0..5 {
        seen.push(server.client.call("get_me", json!({})).await);
        seen.push(broken.call("get_me", json!({})).await);
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    seen.push(server.client.call("sparda_get_context", json!({})).await);
    seen.push(broken.call("sparda_get_context", json!({})).await);

    for (cookie, approve) in [("fine", true), ("fine", false), ("slow", true)] {
        let client = server.client.with_header("cookie", cookie);
        let change = json!({ "id": 30005, "body": { "note": format!("{cookie} {approve}") } });
        let preview = client.call("patch_orders_by_id", change).await;
        let token = json!({ "token": preview["confirm"] });
        seen.extend([preview, client.call("sparda_confirm", token.clone()).await]);
        client.decide(approve).await;
        seen.push(client.call("sparda_confirm", token).await);
    }

    let step = json!({ "_tool": "patch_orders_by_id", "id": 30004, "body": { "note": "Twice" } });
    let plan = json!({ "_each": [step, step] });
    let client = server.client.with_header("cookie", "fine");
    let preview = client.call("patch_orders_by_id", plan.clone()).await;
    client.decide(true).await;
    seen.extend([
        plan,
        client.call("sparda_confirm", json!({ "token": preview["confirm"] })).await,
    ]);
    seen
}

/// Every key and every string in `value`.
fn collect(value: &Value, words: &mut BTreeSet<String>) {
    words.extend(value.as_str().map(str::to_owned));
    for (key, member) in value.as_object().into_iter().flatten() {
        words.insert(key.clone());
        collect(member, words);
    }
    value.as_array().into_iter().flatten().for_each(|item| collect(item, words));
}
