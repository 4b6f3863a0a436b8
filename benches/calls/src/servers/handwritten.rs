//! The main peer: the same two reads as rmcp `#[tool]`s, with the same text and structured content.

use std::sync::{Arc, LazyLock};

use axum::Router;
use rmcp::{
    ServerHandler,
    handler::server::{router::tool::ToolRouter, wrapper::Parameters},
    model::CallToolResult,
    schemars::{self, JsonSchema},
    tool, tool_handler, tool_router,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::local::LocalSessionManager,
    },
};
use serde::{Deserialize, Serialize};

use super::app;

pub(super) fn router(sessions: bool) -> Router {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(sessions)
        .with_json_response(true);
    let service =
        StreamableHttpService::new(|| Ok(Server), Arc::new(LocalSessionManager::default()), config);
    Router::new().route_service("/mcp", service)
}

struct Server;

/// Built once. The macro's default builds it again for every request, which would flatter SPARDA.
static TOOLS: LazyLock<ToolRouter<Server>> = LazyLock::new(Server::tool_router);

#[derive(Deserialize, JsonSchema)]
struct Id {
    id: u64,
}

#[tool_router]
impl Server {
    #[tool(description = "Fetch one order.")]
    fn get_order(&self, Parameters(Id { id }): Parameters<Id>) -> CallToolResult {
        answer(&app::order(id))
    }

    #[tool(description = "List a page of orders.")]
    fn get_page(&self, _id: Parameters<Id>) -> CallToolResult {
        answer(&*app::PAGE)
    }
}

#[tool_handler(router = TOOLS)]
impl ServerHandler for Server {}

fn answer(data: &impl Serialize) -> CallToolResult {
    CallToolResult::structured(serde_json::json!({ "ok": true, "status": 200, "data": data }))
}
