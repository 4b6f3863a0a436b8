//! rmcp's Streamable HTTP service, run [`quietly`].
//!
//! rmcp is generic, so its code is compiled here. The futures that leave this module are boxed,
//! since rustc would make another copy of that code for each module that awaits one.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{
    HeaderValue, Method, Request,
    header::{ACCEPT, CONTENT_TYPE},
    request::Parts,
};
use http_body_util::{BodyExt, Full};
use rmcp::{
    ServiceExt,
    model::{ClientJsonRpcMessage, ClientRequest, GetExtensions, GetMeta},
    transport::streamable_http_server::{
        SessionManager, StreamableHttpServerConfig, StreamableHttpService,
        session::local::{LocalSessionManager, LocalSessionManagerError},
    },
};
use tokio_util::sync::CancellationToken;

use super::{
    Response,
    quiet::quietly,
    refuse, respond,
    server::Server,
    sessions::{PROTOCOL_VERSION, SESSION_ID},
};
use crate::base::task;

#[derive(Clone)]
pub(crate) struct Transport {
    service: StreamableHttpService<Arc<Server>, LocalSessionManager>,
    server: Arc<Server>,
    manager: Arc<LocalSessionManager>,
    shutdown: CancellationToken,
}

impl Transport {
    pub(crate) fn new(
        server: Arc<Server>,
        manager: Arc<LocalSessionManager>,
        config: StreamableHttpServerConfig,
    ) -> Self {
        let shutdown = config.cancellation_token.clone();
        let template = server.clone();
        let service =
            StreamableHttpService::new(move || Ok(template.clone()), manager.clone(), config);
        Self { service, server, manager, shutdown }
    }

    pub(crate) fn handle(&self, request: Request<Full<Bytes>>) -> BoxFuture<'_, Response> {
        Box::pin(quietly(Box::pin(self.service.handle(request))))
    }

    /// Answers an `initialize`. rmcp would start the session's loop from a task of its own, out of
    /// the reach of [`quietly`], so it is left only the requests that it may want to refuse.
    pub(crate) fn open(&self, request: Request<Full<Bytes>>) -> BoxFuture<'_, Response> {
        Box::pin(self.initialize(request))
    }

    async fn initialize(&self, request: Request<Full<Bytes>>) -> Response {
        let (head, body) = request.into_parts();
        let Ok(whole) = body.clone().collect().await;
        let Some(mut message) = plain_initialize(&head, &whole.to_bytes()) else {
            return self.handle(Request::from_parts(head, body)).await;
        };
        if let ClientJsonRpcMessage::Request(message) = &mut message {
            message.request.extensions_mut().insert(head);
        }
        self.start_session(message).await.unwrap_or_else(|error| refuse(500, error))
    }

    async fn start_session(
        &self,
        initialize: ClientJsonRpcMessage,
    ) -> Result<Response, LocalSessionManagerError> {
        let (id, channel) = quietly(Box::pin(self.manager.create_session())).await?;
        let starting = self.server.clone().serve_with_ct(channel, self.shutdown.child_token());
        let manager = self.manager.clone();
        let own_id = id.clone();
        task::spawn(async move {
            if let Ok(running) = quietly(Box::pin(starting)).await {
                let _ = running.waiting().await;
            }
            let _ = manager.close_session(&own_id).await;
        });
        let answer = self.manager.initialize_session(&id, initialize).await?;
        // As rmcp writes it. Another writer would need its own copy of every message's serializer.
        let answer = serde_json::to_vec(&answer).expect("rmcp's messages have only string keys");
        let mut response = respond(200, "application/json", answer);
        if let Ok(id) = HeaderValue::from_str(&id) {
            response.headers_mut().insert(SESSION_ID, id);
        }
        Ok(response)
    }
}

/// The message, if it is an `initialize` that nothing in its request contradicts.
fn plain_initialize(head: &Parts, body: &[u8]) -> Option<ClientJsonRpcMessage> {
    let message: ClientJsonRpcMessage = serde_json::from_slice(body).ok()?;
    let ClientJsonRpcMessage::Request(call) = &message else { return None };
    let ClientRequest::InitializeRequest(initialize) = &call.request else { return None };
    let headers = &head.headers;
    let accept = headers.get(ACCEPT)?.to_str().ok()?;
    let content_type = headers.get(CONTENT_TYPE)?.to_str().ok()?;
    let version = initialize.params.protocol_version.as_str();
    let is_plain = head.method == Method::POST
        && accept.contains("application/json")
        && accept.contains("text/event-stream")
        && content_type.split(';').next() == Some("application/json")
        && headers.get_all(PROTOCOL_VERSION).iter().all(|named| named == version)
        && headers.get_all("mcp-method").iter().all(|named| named == "initialize")
        && call.request.get_meta().protocol_version().is_none();
    is_plain.then_some(message)
}
