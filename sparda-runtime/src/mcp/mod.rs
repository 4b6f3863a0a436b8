//! `/mcp`, as plain `http` requests and responses that any framework can carry.
//!
//! `access` decides who is asking. rmcp then speaks the protocol, through `server`, except that a
//! plainly valid `tools/call` is framed by `direct`. `dashboard` and `operator` serve the rest of
//! the paths.

pub(crate) mod access;
mod batch;
pub(crate) mod body;
mod cookies;
mod dashboard;
mod direct;
pub(crate) mod elicit;
mod envelope;
mod forwarding;
mod handle;
mod heartbeat;
mod keys;
mod listening;
mod logs;

#[cfg_attr(not(feature = "oauth"), path = "oauth/absent.rs")]
mod oauth;
pub(crate) mod operator;
pub(crate) mod origin;
mod outgoing;
mod progress;
pub(crate) mod protocol;
mod quiet;
mod resources;
mod sampling;
pub(crate) mod server;
pub(crate) mod sessions;
pub(crate) mod transport;

use std::{convert::Infallible, fmt::Display, sync::Arc};

use bytes::Bytes;
use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared, join_all},
};
use http::{
    HeaderValue, Request, StatusCode,
    header::{CACHE_CONTROL, CONTENT_TYPE},
    request::Parts,
};
use http_body::Body;
use http_body_util::{BodyExt, Full, combinators::BoxBody};
use sparda_core::state::Role;

pub use self::handle::Handle;

use self::{
    access::Access,
    oauth::ResourceServer,
    operator::Operator,
    origin::{Cors, Origins},
    protocol::Protocol,
};
use crate::{
    base::{caller::Connection, refusal::Refusal, settings::SetupError},
    call::activity::{Activity, Writing},
    exchange::{answer::Answer, backend::route::Site},
};

pub(crate) type Response = http::Response<BoxBody<Bytes, Infallible>>;

pub(crate) struct Endpoint {
    /// With no trailing slash.
    path: String,
    /// A runtime that could not start answers 503, and the app serves on.
    served: Result<Served, SetupError>,
}

pub(crate) struct Served {
    pub(crate) origins: Origins,
    pub(crate) access: Access,
    pub(crate) protocol: Arc<Protocol>,
    pub(crate) operator: Operator,
    #[cfg_attr(not(any(feature = "actix", feature = "rocket")), expect(dead_code))]
    pub(crate) site: Arc<Site>,
    pub(crate) activity: Arc<Activity>,
    /// Begins the background work. Requests wait until it has.
    pub(crate) starting: Shared<BoxFuture<'static, ()>>,
}

impl Endpoint {
    pub(crate) fn new(path: String, served: Result<Served, SetupError>) -> Self {
        Self { path, served }
    }

    /// The path that it is served at, with no trailing slash.
    #[cfg(any(feature = "proxy", feature = "rocket"))]
    pub(crate) fn path(&self) -> &str {
        &self.path
    }

    /// The app's scanned routes, unless the runtime could not start.
    #[cfg(any(feature = "actix", feature = "rocket"))]
    pub(crate) fn site(&self) -> Option<&Site> {
        Some(&self.served.as_ref().ok()?.site)
    }

    /// Whether a request for `path` is the endpoint's rather than the app's.
    #[inline]
    pub(crate) fn claims(&self, path: &str) -> bool {
        path.strip_prefix(&self.path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            || self.well_known_paths().iter().any(|known| known == path)
    }

    /// The paths that it claims outside its own, where OAuth clients look for its metadata.
    #[inline]
    fn well_known_paths(&self) -> &[String] {
        let oauth = self.served.as_ref().ok().and_then(|served| served.access.oauth.as_ref());
        oauth.map_or(&[], ResourceServer::metadata_paths)
    }

    /// Tells the runtime of one of the app's ordinary requests. If it may be a write, the result
    /// must be kept until the app has dealt with it.
    #[inline]
    #[cfg_attr(
        not(any(feature = "actix", feature = "axum", feature = "rocket")),
        expect(dead_code)
    )]
    pub(crate) fn observe(&self, method: &str, path: &str) -> Option<Writing> {
        self.served.as_ref().ok()?.activity.observe(method, path)
    }

    /// Starts the background work now and not at the first request, or says why it cannot.
    #[cfg(feature = "proxy")]
    pub(crate) async fn start(&self) -> Result<(), &SetupError> {
        self.served.as_ref()?.start().await;
        Ok(())
    }

    pub(crate) async fn serve<B>(&self, request: Request<B>, connection: Connection) -> Response
    where
        B: Body<Data = Bytes, Error: Display>,
    {
        let served = match &self.served {
            Ok(served) => served,
            Err(cause) => return refuse(503, format_args!("SPARDA cannot start: {cause}")),
        };
        served.start().await;
        let (mut head, body) = request.into_parts();
        if let Some(oauth) = &served.access.oauth
            && oauth.metadata_paths().iter().any(|path| path == head.uri.path())
        {
            return Cors::public(&head, respond(200, "application/json", oauth.metadata()));
        }
        let page = head.uri.path().get(self.path.len()..).unwrap_or_default().trim_matches('/');
        let is_mcp = page.is_empty();
        let cors = match served.origins.check(&head, is_mcp) {
            Ok(cors) => cors,
            Err(response) => return *response,
        };
        let role = served.access.role(&head, is_mcp).await;
        let answered = if is_mcp {
            served.agent(role, &mut head, body, connection).await
        } else {
            Box::pin(served.operator.serve(&served.access, page, role, &head, body, connection))
                .await
        };
        let response = answered.unwrap_or_else(|refusal| *refusal);
        cors.apply(outgoing::counted(response, &served.operator.room.bytes))
    }

    pub(crate) fn handle(self: &Arc<Self>) -> Handle {
        Handle(self.clone())
    }

    /// Promises that SPARDA is [closed](Handle::close_after) before the server waits for open responses.
    pub(crate) fn expect_close(&self) {
        if let Ok(served) = &self.served {
            served.protocol.expect_shutdown();
        }
    }
}

impl Served {
    pub(crate) fn once(starting: Vec<BoxFuture<'static, ()>>) -> Shared<BoxFuture<'static, ()>> {
        join_all(starting).map(drop).boxed().shared()
    }

    async fn start(&self) {
        if self.starting.peek().is_none() {
            self.starting.clone().await;
        }
    }

    async fn agent<B>(
        &self,
        role: Option<Role>,
        head: &mut Parts,
        body: B,
        connection: Connection,
    ) -> Handled
    where
        B: Body<Data = Bytes, Error: Display>,
    {
        let mut caller = self.access.mcp_client(role, head, connection).await?;
        let response = self.protocol.serve(head, body, &mut caller).await?;
        Ok(match (&self.access.oauth, &caller.read_only) {
            (Some(oauth), Some(caller)) if caller.was_refused_a_write() => {
                oauth.ask_for_write_scope()
            }
            _ => response,
        })
    }
}

/// `Err` is a response too: one that ends the handling early.
pub(crate) type Handled = Result<Response, Box<Response>>;

pub(crate) fn respond(status: u16, content_type: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(body.into()).boxed());
    *response.status_mut() = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_GATEWAY);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

fn private_json(value: &impl serde::Serialize) -> Response {
    let mut response = respond(200, "application/json", crate::base::json::to_string(value));
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

/// Refuses a request before it is known to be a call, in a form that MCP clients show.
pub(crate) fn refuse(status: u16, message: impl Display) -> Response {
    let error = rmcp::ErrorData::invalid_request(message.to_string(), None);
    respond(
        status,
        "application/json",
        crate::base::json::to_string(&rmcp::model::JsonRpcError::new(None, error)),
    )
}

impl From<Refusal> for Box<Response> {
    fn from(refusal: Refusal) -> Self {
        let answer = Answer::from(refusal);
        Box::new(respond(answer.status(), "application/json", answer.to_json()))
    }
}
