//! What the dashboard's page is served with. `tests/clients/dashboard` uses it in a browser.

use serde_json::json;

use crate::harness::App;

#[tokio::test]
async fn the_page_is_public_holds_nothing_of_the_app_and_is_locked_down() {
    let app = App::with(|tools| tools.__configure(|c| c.path = Some("/agents/v1".into())));
    for path in ["/agents/v1/ui", "/agents/v1/ui/"] {
        let page = app.client.without_header("x-sparda-key").get(path).await;
        assert_eq!(page.status(), 200);
        let policy = page.header("content-security-policy").unwrap();
        for rule in ["default-src 'none'", "frame-ancestors 'none'", "form-action 'none'"] {
            assert!(policy.contains(rule), "{policy}");
        }
        assert!(!policy.contains("unsafe"), "{policy}");
        assert!(!page.text().await.contains("whoami"));
    }
}

#[tokio::test]
async fn only_the_operator_sees_the_tools() {
    let app = App::new();
    assert_eq!(app.client.get("/mcp/ui/board").await.status(), 401);
    let listing = app.client.operator().get("/mcp/ui/board").await.json().await;
    let tools = listing["tools"].as_array().unwrap();
    let purge = tools.iter().find(|tool| tool["name"] == "purge").unwrap();
    assert_eq!((&purge["route"], &purge["writes"]), (&json!("POST /purge"), &json!(true)));
    assert!(purge["disabled"].is_string());
}

#[tokio::test]
async fn another_site_cannot_decide_even_with_the_key() {
    let app = App::with(crate::writes::enable_writes);
    app.client.call("purge", json!({})).await;
    let operator = app.client.operator();
    let pending = operator.get("/mcp/pending").await.json().await;
    let path = format!("/mcp/pending/{}", pending["pending"][0]["id"].as_str().unwrap());
    let proxied = operator.with_header("x-forwarded-host", "intranet.example");
    for (origin, status) in
        [("https://other.example", 403), ("null", 403), ("http://intranet.example", 200)]
    {
        let from = proxied.with_header("origin", origin);
        assert_eq!(from.send("POST", &path, r#"{"approve":true}"#).await.status(), status);
    }
}
