//! The example's binary, driven through its tools.

#[path = "../../launch.rs"]
mod launch;

use serde_json::json;
use sparda_support::Scratch;

#[tokio::test]
async fn an_agent_acts_with_its_users_credentials() {
    let scratch = Scratch::default();
    let (_app, stranger) =
        launch::launch(env!("CARGO_BIN_EXE_library"), ("ROCKET_PORT", "0"), &scratch).await;
    let found = stranger.call("get_books", json!({ "word": "austen" })).await;
    let book = json!({ "id": found["data"][0]["id"] });

    let client = stranger.with_header("authorization", "Bearer card-2");
    let preview = client.call("post_books_by_id_loan", book).await;
    client.decide(true).await;
    client.call("sparda_confirm", json!({ "token": preview["confirm"] })).await;
    assert_eq!(stranger.get("/books/3").await.json().await["lent_to"], 2);
}
