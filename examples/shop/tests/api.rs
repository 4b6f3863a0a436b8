//! The shop's own rules, over plain HTTP. The tests of SPARDA rely on them.

use std::time::Duration;

use axum::{
    Router,
    body::{Body, to_bytes},
    http::{HeaderMap, Request},
};
use serde_json::{Value, json};
use shop::{Db, Shop};
use tower::ServiceExt;

struct Client {
    app: Router,
    token: String,
}

struct Reply {
    status: u16,
    headers: HeaderMap,
    body: Value,
}

impl Client {
    fn new(token: &str) -> Self {
        Self::on(Db::in_memory().unwrap(), token)
    }

    fn on(db: Db, token: &str) -> Self {
        let shop = Shop { report_delay: Duration::ZERO, ..Shop::new(db) };
        Self { app: shop::router(shop), token: token.into() }
    }

    fn with_token(&self, token: &str) -> Self {
        Self { app: self.app.clone(), token: token.into() }
    }

    async fn get(&self, path: &str) -> Reply {
        self.send("GET", path, Value::Null).await
    }

    async fn send(&self, method: &str, path: &str, body: Value) -> Reply {
        let request = Request::builder()
            .method(method)
            .uri(format!("/api/v1{path}"))
            .header("authorization", format!("Bearer {}", self.token))
            .header("content-type", "application/json")
            .body(Body::from(body.to_string()));
        let (head, body) = self.app.clone().oneshot(request.unwrap()).await.unwrap().into_parts();
        let text = String::from_utf8(to_bytes(body, usize::MAX).await.unwrap().into()).unwrap();
        let body = serde_json::from_str(&text).unwrap_or(Value::String(text));
        Reply { status: head.status.as_u16(), headers: head.headers, body }
    }

    async fn ids(&self, path: &str) -> Vec<Value> {
        self.get(path).await.ids()
    }

    async fn stock(&self, product: u32) -> Value {
        self.get(&format!("/products/{product}/stock")).await.body["available"].take()
    }
}

impl Reply {
    fn ids(&self) -> Vec<Value> {
        self.body.as_array().unwrap().iter().map(|item| item["id"].clone()).collect()
    }
}

#[tokio::test]
async fn each_ring_admits_only_its_own() {
    let stranger = Client::new("wrong");
    let (customer, staff) = (stranger.with_token("demo-corner"), stranger.with_token("demo-staff"));
    for (method, path, expected) in [
        ("GET", "/products/2001", [200, 200, 200]),
        ("GET", "/me", [401, 200, 200]),
        ("GET", "/reports", [401, 403, 200]),
        ("GET", "/users/102", [401, 404, 200]),
        ("GET", "/orders/30005", [401, 404, 200]),
        ("GET", "/orders/30005/lines/2001", [401, 404, 200]),
        ("GET", "/orders/30005/shipping-quote", [401, 404, 200]),
        ("DELETE", "/orders/30005/lines/2001", [401, 404, 204]),
        ("DELETE", "/orders/30001", [401, 404, 409]),
        ("DELETE", "/products/2010", [401, 403, 204]),
        ("DELETE", "/products/2001", [401, 403, 409]),
    ] {
        for (client, status) in [&stranger, &customer, &staff].into_iter().zip(expected) {
            let reply = client.send(method, path, Value::Null).await;
            assert_eq!(reply.status, status, "{method} {path} as {}", client.token);
        }
    }
}

#[tokio::test]
async fn lists_are_filtered_and_scoped() {
    let customer = Client::new("demo-harbour");
    assert_eq!(
        customer.ids("/products?category=coffee&in_stock=true&offset=1").await,
        [2002, 2003]
    );
    assert_eq!(customer.ids("/orders?status=open").await, [30008, 30005]);
    assert!(customer.ids("/orders?customer_id=103").await.is_empty());
    let search = json!({"text": "ESPRESSO", "categories": ["coffee"]});
    assert_eq!(customer.send("POST", "/products/search", search).await.ids(), [2003, 2001]);
    assert_eq!(
        customer.with_token("demo-library").get("/orders/export").await.body,
        "id,customer_id,status,placed_at,total_cents\n30004,105,paid,2026-12-01T13:22:00Z,17960\n"
    );
}

#[tokio::test]
async fn an_order_holds_stock_until_it_is_cancelled() {
    let customer = Client::new("demo-harbour");
    let order = json!({"lines": [{"product_id": 2008, "quantity": 2}]});
    let placed = customer.send("POST", "/orders", order).await;
    assert_eq!((placed.status, &placed.body["total_cents"]), (201, &json!(97800)));
    assert_eq!(placed.headers["location"], "/api/v1/orders/30009");
    assert_eq!(customer.stock(2008).await, 4);

    let line = "/orders/30009/lines/2008";
    assert_eq!(customer.send("PUT", line, json!({"quantity": 7})).await.status, 409);
    assert_eq!(customer.send("PUT", line, json!({"quantity": 6})).await.status, 200);
    assert_eq!(customer.stock(2008).await, 0);

    assert_eq!(customer.send("DELETE", "/orders/30009", Value::Null).await.status, 204);
    assert_eq!(customer.get("/orders/30009").await.status, 404);
    assert_eq!(customer.stock(2008).await, 6);
}

#[tokio::test]
async fn a_refused_order_leaves_nothing_behind() {
    let customer = Client::new("demo-library");
    let line = |product: u32| json!({"product_id": product, "quantity": 1});
    for (second, status) in [(2004, 409), (2008, 422), (9999, 404)] {
        let order = json!({"lines": [line(2008), line(second)]});
        assert_eq!(customer.send("POST", "/orders", order).await.status, status);
    }
    assert_eq!(customer.stock(2008).await, 6);
    assert_eq!(customer.ids("/orders").await, [30004]);
}

#[tokio::test]
async fn a_patch_tells_null_from_absent() {
    let customer = Client::new("demo-harbour");
    let patch = |changes| customer.send("PATCH", "/orders/30005", changes);
    assert_eq!(patch(json!({})).await.body["note"], "Use the side door");
    assert_eq!(patch(json!({"note": null})).await.body.get("note"), Some(&Value::Null));
    assert_eq!(patch(json!({"status": "paid"})).await.status, 403);
}

#[tokio::test]
async fn staff_keep_the_catalogue() {
    let staff = Client::new("demo-staff");
    let scale = |price: u32| json!({"name": "Scale", "category": "equipment", "price_cents": price, "weight_grams": 400});
    let added = staff.send("POST", "/products", scale(4500)).await;
    assert_eq!(added.headers["location"], "/api/v1/products/2013");
    staff.send("PUT", "/products/2013", scale(3900)).await;
    staff.send("PUT", "/products/2013/stock", json!({"available": 9})).await;
    assert_eq!(staff.get("/products/2013").await.body["price_cents"], 3900);
    assert_eq!(staff.stock(2013).await, 9);
}

#[tokio::test]
async fn a_new_customer_signs_in_with_the_latest_token() {
    let staff = Client::new("demo-staff");
    let account = json!({"name": "Park Pavilion", "email": "park@example.com"});
    assert_eq!(staff.send("POST", "/users", account.clone()).await.body["id"], 106);
    assert_eq!(staff.send("POST", "/users", account).await.status, 409);
    let issue = async || {
        let reply = staff.send("POST", "/users/106/token", Value::Null).await;
        staff.with_token(reply.body["token"].as_str().unwrap())
    };
    let (old, new) = (issue().await, issue().await);
    assert_eq!(old.get("/me").await.status, 401);
    let me = new.send("PATCH", "/me", json!({"phone": "0"})).await.body;
    assert_eq!((&me["name"], &me["phone"]), (&json!("Park Pavilion"), &json!("0")));
}

#[tokio::test]
async fn quotes_fail_while_the_carrier_is_down() {
    let staff = Client::new("demo-staff");
    let quote = "/orders/30005/shipping-quote?speed=express";
    assert_eq!(staff.get(quote).await.body["price_cents"], 1190 + 11 * 140);
    staff.send("PUT", "/sandbox/carrier", json!({"down": true})).await;
    assert_eq!(staff.get(quote).await.status, 502);
}

#[tokio::test]
async fn a_report_finishes_in_the_background() {
    let staff = Client::new("demo-staff");
    let mut report = staff.send("POST", "/reports", json!({"category": "tea"})).await.body;
    assert_eq!(report["status"], "running");
    let poll = async {
        while report["status"] == "running" {
            report = staff.get("/reports/402").await.body;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), poll).await.unwrap();
    assert_eq!((&report["units_sold"], &report["revenue_cents"]), (&json!(8), &json!(10620)));
}

#[tokio::test]
async fn a_database_file_is_seeded_once() {
    let folder = tempfile::tempdir().unwrap();
    let open = || Client::on(Db::open(folder.path().join("shop.db")).unwrap(), "demo-staff");
    assert_eq!(open().send("DELETE", "/products/2010", Value::Null).await.status, 204);
    assert_eq!(open().get("/products/2010").await.status, 404);
}
