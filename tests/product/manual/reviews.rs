//! Examples of what a person is shown. Each is part of a review that the budget example gives.

use serde_json::{Value, json};
use sparda_core::review::Review;
use sparda_support::{Client, with_scripts};

use super::{examples, holds};
use crate::writes::plans::Budget;

#[tokio::test]
async fn the_readmes_script_gives_the_readmes_review() {
    let client = Budget::with(with_scripts).client;
    let preview = client.script(&example_in("README.md", "js")).await;
    assert_is_shown("README.md", &client, &preview).await;
}

#[tokio::test]
async fn the_review_of_one_edit_is_real() {
    let client = Budget::with(|tools| tools).client;
    let edit = json!({ "month_id": 1, "id": 33, "body": { "category_id": 3 } });
    let preview = client.call("put_months_by_month_id_items_by_id", edit).await;
    assert_is_shown("docs/writes.md", &client, &preview).await;
}

async fn assert_is_shown(page: &str, client: &Client, preview: &Value) {
    assert_eq!(preview["state"], "awaiting_confirmation", "{preview}");
    let mut listing = client.operator().get("/mcp/pending").await.json().await;
    let review: Review = serde_json::from_value(listing["pending"][0]["review"].take()).unwrap();
    let real = format!("{}\n\n{}\n{}", review.headline(), review.summary(), review.details());
    assert!(holds(&real, &example_in(page, "text")), "{page} should show part of\n{real}");
}

/// The first in that language.
fn example_in(page: &str, language: &str) -> String {
    let mut examples = examples(language).into_iter();
    examples.find(|example| example.page == super::root().join(page)).unwrap().text
}
