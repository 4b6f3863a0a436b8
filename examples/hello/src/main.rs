//! The smallest app with a tool.

use axum::{Json, Router, extract::Path, routing::get};

#[derive(serde::Serialize)]
struct Order {
    id: u64,
    status: &'static str,
}

/// Fetch one order.
#[sparda::tool]
async fn get_order(Path(id): Path<u64>) -> Json<Order> {
    Json(Order { id, status: "open" })
}

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:3000").await?;
    let app = Router::new().route("/orders/{id}", get(get_order));
    let app = sparda::axum::mount(app, sparda::tools!());
    axum::serve(listener, app).await
}
