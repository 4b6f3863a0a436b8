//! The mistakes that models make, each of which must get an error that says how to mend it.

use axum::{Json, Router, routing::get};
use serde_json::json;
use sparda_support::with_scripts;

use super::{ALL_ITEMS, Budget, lab, value};
use crate::harness::{App, assert_refused};

#[tokio::test]
async fn a_missing_await_is_named_wherever_it_hides() {
    let budget = Budget::new();
    let slips = [
        "const months = tools.get_months();\nreturn months.length",
        "const months = tools.get_months();\nfor (const m of months) return m",
        "const months = tools.get_months();\nreturn `${months}`",
        "const ids = [1, 2];\nreturn ids.map(id => tools.get_months_by_id({id})).map(m => m.name)",
        "let total = 0;\n[1].forEach(async id => { total += (await tools.get_months_by_id({id})).id });\nreturn total",
        "async function main() {\n  return await tools.get_months();\n}\nmain()",
    ];
    for script in slips {
        let answer = budget.client.script(script).await;
        assert_refused(&answer, 400, "`await`");
        assert_eq!(answer["line"], 2, "{script}: {answer}");
    }
    assert_refused(&budget.client.script("return {all: tools.get_months()}").await, 400, "`await`");
}

#[tokio::test]
async fn a_missing_return_is_not_taken_for_a_result() {
    let app = lab();
    for script in ["const me = await tools.whoami(); me", "console.log(await tools.whoami())"] {
        assert_refused(&app.client.script(script).await, 400, "`return`");
    }
    assert_eq!(app.client.script("return null").await, json!({ "ok": true, "data": null }));
    assert_refused(&app.client.script(" ").await, 400, "`command` is missing");
}

#[tokio::test]
async fn a_wrong_tool_name_gets_the_nearest_even_inside_a_try() {
    let script = "try {\n  return await tools.getMonths();\n} catch { return [] }";
    let answer = Budget::new().client.script(script).await;
    assert_refused(&answer, 404, "Nearest: get_months");
    assert_eq!(answer["line"], 2);
}

#[tokio::test]
async fn a_wrong_field_is_an_error_with_the_shape_even_where_it_throws_nothing() {
    let budget = Budget::new();
    let slips = [
        ("title", "return items.filter(i => i.title.includes('Taxi')).length"),
        ("merchant", "return items.filter(i => i.merchant === 'Taxi').length"),
        ("amount", "return items.reduce((sum, i) => sum + i.amount, 0)"),
        ("amount", "return items.map(({amount}) => amount)"),
        // The month has this field, and its items do not.
        ("name", "return items.map(i => i.name)"),
        ("amount", "return tools.get_months_by_id({id: items[0].amount})"),
    ];
    for (field, line) in slips {
        let answer = budget.client.script(&format!("{ALL_ITEMS}{line}")).await;
        assert_refused(&answer, 400, &format!("`{field}`"));
        assert!(answer["shape"].as_str().unwrap().contains("amount_cents: number"), "{answer}");
    }

    let answer = budget.client.script("\nreturn (await tools.get_months()).data").await;
    assert_refused(&answer, 400, "`data`");
    assert_eq!(answer["line"], 2);
    assert!(answer["shape"].as_str().unwrap().ends_with("}[]"), "{answer}");
}

#[tokio::test]
async fn a_field_that_may_well_be_absent_is_no_error() {
    let app = lab();
    app.lab.notes.lock().unwrap().insert(1, lab::Note::default());
    let note = "const note = await tools.get_note({id: 1});";
    // The reply's type leaves `tags` out when there are none.
    for line in ["return note.tags ? 1 : 0", "return note[note.text + 'x'] ? 1 : 0"] {
        assert_eq!(
            app.client.script(&format!("{note}{line}")).await,
            json!({ "ok": true, "data": 0 })
        );
    }
    let marked = "const {items} = await tools.rows({count: 3}); items[0].seen = true;
        return items.filter(row => row.seen).length";
    assert_eq!(value(&app.client, marked).await, 1);

    let answer = app.client.script(&format!("{note}return note.tag ?? 0")).await;
    assert_eq!(answer["data"], 0);
    assert!(answer["warning"].as_str().unwrap().contains("`tag`"), "{answer}");
}

#[tokio::test]
async fn a_field_exists_if_any_row_has_it_at_any_depth() {
    let flat = json!([{ "a": null }, { "a": "}]", "rare": 1 }, { "a": null }]);
    let nested = json!([{ "a": "x" }, { "a": { "deep": 1 }, "rare": 1 }, { "a": "y" }]);
    for (rows, shape) in [(flat, "{a: string, rare: number}[]"), (nested, "{deep: number}")] {
        let router = Router::new().route("/whoami", get(async move || Json(rows)));
        let app = App::around(router, with_scripts);
        let rare = "return (await tools.whoami()).filter(row => row.rare).length";
        assert_eq!(value(&app.client, rare).await, 1);

        let answer = app.client.script("return (await tools.whoami()).map(row => row.rar)").await;
        assert_refused(&answer, 400, "`rar`");
        assert!(answer["shape"].as_str().unwrap().contains(shape), "{answer}");
    }
}

#[tokio::test]
async fn what_is_not_plain_javascript_is_pointed_at() {
    let app = lab();
    let slips = [
        ("let a;\nconst n: number = 1;\nreturn n", "no TypeScript", "const n: number"),
        ("let a;\nreturn (await tools.whoami()) as Me", "no TypeScript", "as Me"),
        ("let a;\nimport fs from 'fs'", "`import`", "import fs"),
        ("let a;\nreturn await fetch('/whoami')", "`tools.NAME(args)`", "fetch"),
        ("let a;\nreturn tools.user('ann')", "arguments by name", "user('ann')"),
    ];
    for (script, advice, near) in slips {
        let answer = app.client.script(script).await;
        assert_refused(&answer, 400, advice);
        assert_eq!(answer["line"], 2, "{answer}");
        assert!(answer["near"].as_str().unwrap().contains(near), "{answer}");
    }
    assert_refused(&app.client.script("```js\nreturn 1\n```").await, 400, "fence");
}

#[tokio::test]
async fn a_failure_that_nothing_waited_for_is_not_lost() {
    let script =
        "tools.reply({kind: 'teapot'}); await tools.whoami(); await tools.whoami(); return 1";
    let answer = lab().client.script(script).await;
    assert_eq!(answer["ok"], false, "{answer}");
}
