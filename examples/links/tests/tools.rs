//! The example's binary, driven through its tools.

#[path = "../../launch.rs"]
mod launch;

use serde_json::json;
use sparda_support::Scratch;

#[tokio::test]
async fn an_agent_acts_with_its_users_credentials() {
    let scratch = Scratch::default();
    let (_app, stranger) =
        launch::launch(env!("CARGO_BIN_EXE_links"), ("LINKS_ADDRESS", "127.0.0.1:0"), &scratch)
            .await;
    assert_eq!(stranger.call("get_links", json!({})).await["status"], 401);

    let client = stranger.with_header("authorization", "Bearer demo");
    let link = json!({ "slug": "docs", "body": { "url": "https://docs.rs" } });
    let preview = client.call("put_links_by_slug", link).await;
    client.decide(true).await;
    client.call("sparda_confirm", json!({ "token": preview["confirm"] })).await;
    assert_eq!(stranger.get("/docs").await.header("location"), Some("https://docs.rs"));
}
