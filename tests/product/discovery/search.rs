//! `search` in the shop. `benches/tokens` measures how often it is right.

use axum::Router;
use serde_json::json;
use sparda::{
    Tools,
    manifest::{Effect, Manifest, Method, Route, Tool},
};

use super::{Server, items, text};

/// An app with a read for each description, named by its place: `get_t0`, `get_t1` and so on.
fn described(descriptions: &[&'static str]) -> Server {
    let tools = descriptions.iter().enumerate().map(|(at, description)| Tool {
        name: format!("get_t{at}").leak(),
        namespace: "root",
        description,
        route: Route::new(Method::Get, format!("/t{at}").leak()),
        effect: Effect::Read,
        ..Tool::DEFAULT
    });
    let manifest =
        Manifest { app: "app", tools: tools.collect::<Vec<_>>().leak(), ..Manifest::EMPTY };
    Server::new(Router::new(), Tools::__new(manifest, r#"{"version":1}"#, &[]))
}

#[tokio::test]
async fn the_right_route_comes_first_whether_or_not_it_has_the_querys_words() {
    let server = Server::shop();
    let mut wrong = Vec::new();
    for (words, tool) in [
        ("create order", "post_orders"),
        ("edit an order", "patch_orders_by_id"),
        ("remove a line from the order", "delete_orders_by_id_lines_by_product_id"),
        ("orders", "get_orders"),
        ("freight", "get_orders_by_id_shipping_quote"),
        ("get_reports_by_id", "get_reports_by_id"),
        ("my account", "get_me"),
    ] {
        let found = server.search(words).await;
        if found.first().is_none_or(|first| first != tool) {
            wrong.push((words, found));
        }
    }
    assert!(wrong.is_empty(), "{wrong:?}");
}

#[tokio::test]
async fn text_in_any_script_matches_itself() {
    let server = described(&[
        "查询订单的物流状态。",
        "取消一个订单并退款。",
        "获取user的收货地址。",
        "商品の在庫を確認します。",
        "ค้นหาสินค้าตามชื่อ",
        "고객의 결제를 조회합니다.",
        "Список заказов покупателя.",
        "ग्राहक का पता बदलें",
        "Rechnung als Entwurf speichern.",
        "List the customers, with their addresses.",
    ]);
    for (words, at) in [
        ("我的订单物流到哪了", 0),
        ("帮我取消订单", 1),
        ("退款 id 7", 1),
        ("地址", 2),
        ("在庫", 3),
        ("สินค้า", 4),
        ("결제", 5),
        ("заказы", 6),
        ("पता", 7),
        ("Rechnung", 8),
    ] {
        assert_eq!(server.search(words).await.first(), Some(&format!("get_t{at}")), "{words}");
    }
}

#[tokio::test]
async fn an_answer_leads_to_the_ids_that_its_match_needs() {
    let server = Server::shop();
    let answer = server.ask("search", "shipping quote").await;
    assert!(text(&answer["first"]).starts_with("get_orders("), "{answer}");
    assert_eq!(server.ask("search", "who am I signed in as").await.get("first"), None);

    let vague = "what has become of the order that we placed";
    let answer = server.ask("search", vague).await;
    let matches = server.search(vague).await;
    assert!(items(&answer["also"]).iter().all(|name| !matches.iter().any(|it| it == name)));
}

#[tokio::test]
async fn spardas_own_tools_appear_only_when_asked_for() {
    let server = Server::shop();
    for words in ["confirm the order", "info on a product", "count the errors in my calls"] {
        let mut answer = server.ask("search", words).await;
        answer["note"].take();
        assert!(!answer.to_string().contains("sparda"), "{answer}");
    }
    assert_eq!(server.search("disabled tools").await[0], "sparda_list_disabled_tools");
    assert_eq!(server.search("sparda context").await[0], "sparda_get_context");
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
