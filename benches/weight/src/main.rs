//! `examples/hello`, with its one tool written by hand on rmcp.

use std::sync::Arc;

use axum::{Json, Router, extract::Path, routing::get};
use rmcp::{
    ServerHandler,
    handler::server::wrapper::Parameters,
    schemars::{self, JsonSchema},
    tool, tool_handler, tool_router,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::local::LocalSessionManager,
    },
};
use serde::{Deserialize, Serialize};

#[derive(Serialize, JsonSchema)]
struct Order {
    id: u64,
    status: &'static str,
}

async fn get_order(Path(id): Path<u64>) -> Json<Order> {
    Json(Order { id, status: "open" })
}

#[derive(Deserialize, JsonSchema)]
struct Id {
    id: u64,
}

struct Server;

#[tool_router]
impl Server {
    #[tool(description = "Fetch one order.")]
    async fn get_order(&self, Parameters(Id { id }): Parameters<Id>) -> rmcp::Json<Order> {
        rmcp::Json(get_order(Path(id)).await.0)
    }
}

#[tool_handler]
impl ServerHandler for Server {}

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:3000").await?;
    let sessions = Arc::new(LocalSessionManager::default());
    let config = StreamableHttpServerConfig::default();
    let mcp = StreamableHttpService::new(|| Ok(Server), sessions, config);
    let app = Router::new().route("/orders/{id}", get(get_order)).route_service("/mcp", mcp);
    axum::serve(listener, app).await
}
