//! `sparda_get_context` stays small, and `sparda_info` counts.

use sparda::manifest::{self, Manifest, Method, Route};

use super::*;

/// GPT-2's tokenizer, a wasteful one, takes over three bytes of a context to a token.
const TWO_THOUSAND_TOKENS: usize = 6000;

/// The scripted app, with `count` tools in namespaces of 20.
fn large_app(live: &Live, count: usize) -> App {
    let tool = |n: usize| manifest::Tool {
        name: format!("get_department{}_records_by_kind{n}", n / 20).leak(),
        namespace: format!("department{}", n / 20).leak(),
        description: "Fetch the records of one kind.",
        route: Route::new(Method::Get, "/jobs"),
        effect: manifest::Effect::Read,
        arguments: &[],
        input_schema: r#"{"type":"object"}"#,
        ..manifest::Tool::DEFAULT
    };
    let tools = (0..count).map(tool).collect::<Vec<_>>().leak();
    let manifest = Manifest { app: "large", tools, ..Manifest::EMPTY };
    App::mount(
        live::router(live.clone()),
        Tools::__new(manifest, r#"{"version":1}"#, &[]),
        Arc::default(),
    )
}

#[tokio::test]
async fn a_first_look_says_what_the_app_is_and_has_no_empty_statistics() {
    let seen = context(&App::shop(&new_shop()).agent).await;
    let mut members = Vec::from_iter(seen.as_object().unwrap().keys());
    members.sort();
    assert_eq!(members, ["app", "ok", "resources", "tools"]);
    assert!(text(&seen["app"]).starts_with("shop: "), "{seen}");
    let resources =
        json!({ "lines": "in orders, product_id → products", "orders": "customer_id → users" });
    assert_eq!(seen["resources"], resources);
}

#[tokio::test]
async fn in_a_large_app_namespaces_stand_for_tools_and_only_active_tools_have_figures() {
    let app = large_app(&Dial::app().0, 400);
    let used = "get_department0_records_by_kind7";
    app.agent.call(used, json!({})).await;
    let seen = context(&app.agent).await;
    assert_eq!(seen["tools"][0], json!({ "namespace": "department0", "tools": 20 }));
    assert_eq!(seen["tools"].as_array().unwrap().len(), 20);
    assert_eq!(seen["runtime"]["purity"], json!({ used: { "class": "unknown" } }));
    assert_eq!(seen["omitted"], Value::Null);
}

#[tokio::test]
async fn it_stays_within_budget_when_everything_fails_and_says_what_it_left_out() {
    let (live, dial) = Dial::app();
    dial.answer(500, json!({ "error": "the connection pool is exhausted. ".repeat(50) }));
    let app = large_app(&live, 5000);
    for n in (0..80).flat_map(|n| [n; 3]) {
        app.agent.call(&format!("get_department{}_records_by_kind{n}", n / 20), json!({})).await;
    }
    let seen = context(&app.agent).await;
    assert!(seen.to_string().len() < TWO_THOUSAND_TOKENS);
    let shown = seen["runtime"]["quarantine"].as_object().unwrap().len() as u64;
    assert!(shown > 0 && shown + seen["omitted"]["quarantine"].as_u64().unwrap() == 80);
}

#[tokio::test]
async fn it_shows_the_latest_twenty_events_in_order() {
    let (live, dial) = Dial::app();
    dial.fail(404);
    let app = App::live(&live);
    job_times(&app.agent, 30).await;
    let seqs =
        |events: &[Value]| events.iter().map(|event| event["seq"].clone()).collect::<Vec<_>>();
    let all = seqs(&events(&app.agent).await);
    assert_eq!(
        seqs(context(&app.agent).await["recentEvents"].as_array().unwrap()),
        all[all.len() - 20..]
    );

    let expected = json!({
        "ok": true, "app": "live", "tools": { "reads": 4, "writes": 2, "disabled": 0, "circuits": 0 },
        "calls": 30, "errors": 30, "servedFromMemory": 0, "quarantined": 0, "antibodies": 1,
    });
    assert_eq!(app.agent.call("sparda_info", json!({})).await, expected);
}
