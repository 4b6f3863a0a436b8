//! Scripts that read.

use std::time::Duration;

use serde_json::json;
use sparda_support::eventually;

use super::{ALL_ITEMS, Budget, arguments, lab, lab_with, value};
use crate::harness::{App, assert_refused};

#[tokio::test]
async fn a_total_over_every_month_takes_one_search_and_one_script() {
    let budget = Budget::new();
    let search = json!({ "action": "search", "command": "month transactions" });
    let found = budget.client.call("sparda", search).await["matches"].to_string();
    for word in ["get_months_by_id(id: int) → {", "items: {", "description: string", "amount_cents"]
    {
        assert!(found.contains(word), "{word}: {found}");
    }

    let items = budget.items().await;
    let taxis = items.iter().filter(|it| it["description"].as_str().unwrap().contains("Taxi"));
    let total: u64 = taxis.map(|item| item["amount_cents"].as_u64().unwrap()).sum();
    assert!(total > 0);
    let script = format!(
        "{ALL_ITEMS}return items.filter(i => i.description.includes('Taxi'))
            .reduce((sum, i) => sum + i.amount_cents, 0)"
    );
    assert_eq!(budget.client.script(&script).await, json!({ "ok": true, "data": total }));
}

#[tokio::test]
async fn one_search_shows_a_write_and_the_read_that_finds_its_records() {
    let search = json!({ "action": "search", "command": "change transaction" });
    let found = Budget::new().client.call("sparda", search).await;
    let write = found["matches"][0].as_str().unwrap();
    assert!(write.starts_with("put_months_by_month_id_items_by_id(") && write.contains("body: {"));
    let read = found["first"].as_str().unwrap();
    assert!(read.starts_with("get_export() → {") && read.contains("spent_on"), "{found}");
}

#[tokio::test]
async fn one_search_shows_each_step_that_it_lists() {
    let search = json!({ "action": "search", "command": "new month, record transaction" });
    let found = Budget::new().client.call("sparda", search).await["matches"].to_string();
    for signature in ["post_months(body: {", "post_months_by_month_id_items(month_id: int"] {
        assert!(found.contains(signature), "{signature}: {found}");
    }
}

#[tokio::test]
async fn a_creates_signature_shows_what_its_reply_adds() {
    let search = json!({ "action": "search", "command": "record a transaction" });
    let found = Budget::new().client.call("sparda", search).await["matches"].to_string();
    assert!(found.contains("spent_on: date}) → {id, month_id} write"), "{found}");
}

#[tokio::test]
async fn a_script_gets_a_reply_whole_and_its_own_value_is_held_to_the_budget() {
    let app = lab();
    let rows = "const {items} = await tools.rows({count: 5000});";
    assert_eq!(value(&app.client, &format!("{rows} return items.at(-1).id")).await, 4999);

    let long = app.client.script(&format!("{rows} return items")).await;
    assert!(long.to_string().len() < 34 << 10);
    assert_eq!(long["truncated"]["total"], 5000);
    assert!(long["truncated"]["hint"].as_str().unwrap().contains("Return less"));
}

#[tokio::test]
async fn tools_throws_and_call_gives_the_whole_result() {
    let app = lab();
    let caught =
        "try { await tools.reply({kind: 'teapot'}) } catch (e) { return [e.status, e.data] }";
    assert_eq!(value(&app.client, caught).await, json!([418, { "why": "tea" }]));

    let uncaught = app.client.script("\nawait tools.reply({kind: 'teapot'})").await;
    assert_refused(&uncaught, 418, "reply answered 418");
    assert_eq!((&uncaught["line"], &uncaught["data"]["why"]), (&json!(2), &json!("tea")));

    for kind in ["teapot", "headers", "text"] {
        let direct = app.client.call("reply", json!({ "kind": kind })).await;
        let script = format!("return call('reply', {{kind: '{kind}'}})");
        assert_eq!(value(&app.client, &script).await, direct);
    }
}

#[tokio::test]
async fn a_file_that_a_script_fetched_can_be_read_by_its_uri() {
    let app = lab();
    let uri = value(&app.client, "return (await tools.reply({kind: 'binary'})).uri").await;
    let read = app.client.rpc("resources/read", json!({ "uri": uri })).await;
    assert!(read.to_string().contains(r#""mimeType":"application/pdf""#));
}

#[tokio::test]
async fn calls_run_side_by_side() {
    let app = lab();
    // The first handler waits until all three have started.
    app.lab.hold_at.send_replace(Some(1));
    let script = "return (await Promise.all([1, 2, 3].map(id => call('get_note', {id})))).length";
    let releasing = async {
        eventually("all three run", async || app.lab.count("read") == 3).await;
        app.lab.hold_at.send_replace(None);
    };
    assert_eq!(tokio::join!(value(&app.client, script), releasing).0, 3);
}

#[tokio::test]
async fn a_script_that_meets_the_rate_limit_waits() {
    let app = lab_with(|config| config.limits.calls_per_second = 20);
    let started = tokio::time::Instant::now();
    let script =
        "return (await Promise.all(Array.from({length: 70}, () => tools.whoami()))).length";
    assert_eq!(value(&app.client, script).await, 70);
    assert_eq!(app.lab.count("GET /whoami"), 70);
    assert!(started.elapsed() > Duration::from_secs(1), "the calls were not counted");
}

#[tokio::test]
async fn no_digit_is_lost_on_the_way_in_or_out() {
    let exact =
        r#"{"id":1234567890123456789,"price":12345678901234567.89,"sum":0.30000000000000004}"#;
    let router = axum::Router::new()
        .route("/whoami", axum::routing::get(([("content-type", "application/json")], exact)))
        .route("/mirror", axum::routing::post(async |body: String| body));
    let app = App::around(router, sparda_support::with_scripts);
    let script = "const row = await tools.whoami();
        return [row, await tools.mirror({body: row}), row.id + 1n, row.id === 1234567890123456789n]";
    let result = app.client.call_result("sparda", arguments(script)).await;
    let expected =
        format!(r#"{{"ok":true,"data":[{exact},{},1234567890123456790,true]}}"#, json!(exact));
    assert_eq!(result["content"][0]["text"], expected);

    for rounded in
        ["Number(row.id)", "BigInt(Number(row.id))", "1234567890123456789", "2 ** 53 + 1"]
    {
        let script =
            format!("const row = await tools.whoami(); return tools.mirror({{body: [{rounded}]}})");
        assert_refused(&app.client.script(&script).await, 400, "may have been rounded");
    }
    assert_eq!(value(&app.client, "return '1234567890123456789'").await, "1234567890123456789");
}

#[tokio::test]
async fn maps_and_sets_are_returned_with_what_they_hold() {
    let returned = value(&lab().client, "return [new Map([['a', new Set([1])]]), null]").await;
    assert_eq!(returned, json!([{ "a": [1] }, null]));
}

#[tokio::test]
async fn a_script_has_its_callers_rights_and_no_more() {
    let app = lab_with(|config| config.tools.get_mut("rows").unwrap().enabled = Some(false));
    let banned = app.client.with_header("authorization", "Bearer banned");
    assert_refused(&banned.script("return tools.whoami()").await, 403, "whoami answered 403");

    let seen = value(&app.client, "return JSON.stringify(await tools.staff({kind: 'json'}))").await;
    assert!(seen.as_str().unwrap().contains("556") && !seen.as_str().unwrap().contains("salary"));
    let headers = value(&app.client, "return btoa(JSON.stringify(await tools.whoami()))").await;
    let headers =
        base64::Engine::decode(&base64::prelude::BASE64_STANDARD, headers.as_str().unwrap());
    assert!(!String::from_utf8(headers.unwrap()).unwrap().contains(sparda_support::AGENT_KEY));

    app.lab.take_journal();
    assert_refused(&app.client.script("return call('rows', {count: 1})").await, 403, "disabled");
    assert_refused(&app.client.script("return tools.purge()").await, 403, "disabled");
    for own in ["sparda", "sparda_confirm", "sparda.confirm"] {
        let answer = app.client.script(&format!("return call('{own}', {{token: 'x'}})")).await;
        assert_refused(&answer, 403, "SPARDA's own tool");
    }
    assert_eq!(app.lab.take_journal(), [""; 0]);
}

#[tokio::test]
async fn nothing_survives_from_one_script_to_the_next() {
    let app = lab();
    value(&app.client, "globalThis.kept = Object.prototype.kept = 1; return 1").await;
    assert_eq!(value(&app.client, "return typeof kept").await, "undefined");
}

#[tokio::test]
async fn the_action_is_offered_only_where_its_program_is_found() {
    let is_offered = async |app: &App| {
        let tools = app.client.tools().await;
        let sparda = tools.iter().find(|tool| tool["name"] == "sparda").unwrap();
        sparda["inputSchema"].to_string().contains(r#""script""#)
    };
    let on_path = |folder: &std::path::Path| {
        App::with(|tools| tools.var("SPARDA_SCRIPT", "").var("PATH", folder.to_string_lossy()))
    };
    let installed = on_path(sparda_support::script_program().parent().unwrap());
    assert!(is_offered(&installed).await);
    assert_eq!(value(&installed.client, "return 1").await, 1);

    for app in [on_path(installed.scratch.path()), App::new()] {
        assert!(!is_offered(&app).await);
        assert_refused(&app.client.script("return 1").await, 400, "`action`");
    }
    let mistyped = App::with(|tools| tools.var("SPARDA_SCRIPT", "of"));
    assert_eq!(mistyped.client.initialize("2025-11-25").await.status(), 503);
}
