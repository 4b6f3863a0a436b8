//! What a result carries besides its data, and when it has no `structuredContent`.

use axum::{Router, response::AppendHeaders, routing::get};
use serde_json::json;

use crate::harness::App;

#[tokio::test]
async fn a_number_that_javascript_would_round_comes_as_text_alone() {
    for (number, is_structured) in [
        ("9007199254740991", true),
        ("0.30000000000000004", true),
        (r#""1234567890123456789""#, true),
        ("9007199254740993", false),
        ("-1234567890123456789", false),
        ("12345678901234567.89", false),
        ("1e21", true),
        ("1e400", false),
        ("-1E-400", false),
    ] {
        let reply = ([("content-type", "application/json")], format!("[{number}]"));
        let app = App::around(Router::new().route("/rows", get(async || reply)), |tools| tools);
        let result = app.client.call_result("rows", json!({ "count": 1 })).await;
        assert!(result["content"][0]["text"].as_str().unwrap().contains(number));
        assert_eq!(result.get("structuredContent").is_some(), is_structured, "{number}");
    }
}

#[tokio::test]
async fn headers_that_page_or_version_a_reply_leave_and_others_only_when_named() {
    let sent = [
        ("x-total-count", "900"),
        ("x-next-cursor", "two"),
        ("x-next-page-token", "three"),
        ("content-range", "items 0-1/900"),
        ("etag", "\"v3\""),
        ("x-ratelimit-remaining", "7"),
        ("x-shelf", "B"),
        ("x-token", "secret"),
        ("x-next-auth-token", "secret"),
        ("set-cookie", "id=secret"),
    ];
    let router = Router::new().route("/rows", get(async move || (AppendHeaders(sent), "[]")));
    let app = App::around(router, |tools| {
        tools.__configure(|config| config.reply_headers = vec!["X-Shelf".to_owned()])
    });
    let expected = json!({
        "X-Total-Count": "900",
        "X-Next-Cursor": "two",
        "X-Next-Page-Token": "three",
        "Content-Range": "items 0-1/900",
        "ETag": "\"v3\"",
        "X-RateLimit-Remaining": "7",
        "X-Shelf": "B",
    });
    assert_eq!(app.client.call("rows", json!({ "count": 2 })).await["headers"], expected);
}

#[tokio::test]
async fn html_is_readable_text_and_raw_gives_its_source() {
    let page = "<html><head><style>p { margin: 0 }</style></head><body><script>go()</script>\
        <h1>Tea &amp; cake</h1><p>See <a href=\"/menu\">the menu</a>.</p><table>\
        <tr><th>Item</th><th>Note</th><th>Price</th></tr>\
        <tr><td class=\"a\">Scone</td><td></td><td>3</td></tr></table></body></html>";
    let router = Router::new().route("/rows", get(async move || axum::response::Html(page)));
    let client = App::around(router, |tools| tools).client;
    let answer = client.call("rows", json!({ "count": 1 })).await;
    let text = "Tea & cake\n\nSee the menu (/menu).\n\n| Item | Note | Price\n| Scone |  | 3";
    assert_eq!(answer["data"], text);
    assert!(answer["html"].as_str().unwrap().contains("_raw"));
    assert_eq!(client.call("rows", json!({ "count": 1, "_raw": true })).await["data"], page);
}
