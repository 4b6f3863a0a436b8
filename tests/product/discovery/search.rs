//! `search` in the shop. `benches/tokens` measures how often it is right.

use serde_json::json;

use super::{Server, text};

#[tokio::test]
async fn the_verb_and_the_number_choose_among_a_resources_routes() {
    let server = Server::shop();
    for (words, tool) in [
        ("orders", "get_orders"),
        ("show order 30005", "get_orders_by_id"),
        ("create order", "post_orders"),
        ("edit an order", "patch_orders_by_id"),
        ("remove a line from the order", "delete_orders_by_id_lines_by_product_id"),
        ("inventory", "get_products_by_id_stock"),
        ("shiping quoet", "get_orders_by_id_shipping_quote"),
        ("prod", "get_products"),
        ("get_reports_by_id", "get_reports_by_id"),
        ("my account", "get_me"),
    ] {
        assert_eq!(server.search(words).await[0], tool, "{words}");
    }
}

#[tokio::test]
async fn a_word_that_is_in_no_tool_and_no_list_of_synonyms_finds_a_related_one() {
    assert_eq!(Server::shop().search("freight").await[0], "get_orders_by_id_shipping_quote");
}

#[tokio::test]
async fn a_match_is_enough_to_call_from() {
    let answer = Server::shop().ask("search", "update order").await;
    assert_eq!(
        answer["matches"][0],
        "patch_orders_by_id(id: int, body: {note?: string, status?: 'open'|'paid'|'shipped'}) \
         write: Change an order's note or status."
    );
}

#[tokio::test]
async fn a_disabled_best_match_is_admitted_but_not_named() {
    let answer = Server::shop().ask("search", "delete product").await;
    assert!(text(&answer["note"]).contains("sparda_list_disabled_tools"), "{answer}");
    assert!(!answer.to_string().contains("delete_products_by_id"), "{answer}");
}

#[tokio::test]
async fn any_text_gets_an_answer() {
    let server = Server::shop();
    for words in ["xylophone", "the of", "?!", "注文", "İẞǅ\u{301}\0", &"é".repeat(1 << 20)]
    {
        let answer = server.ask("search", words).await;
        assert_eq!(answer["matches"], json!([]));
        assert!(text(&answer["note"]).starts_with("Nothing matches"), "{answer}");
    }
}
