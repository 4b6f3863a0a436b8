//! Takes an identified request to rmcp, or past it.

use std::{borrow::Cow, fmt::Display, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{
    HeaderValue, Method, Request,
    header::{ACCEPT, CONTENT_TYPE, HOST},
    request::Parts,
};
use http_body::Body;
use http_body_util::Full;
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::local::LocalSessionManager,
};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    Handled, Response, body, direct, refuse, respond,
    server::{Origin, Server},
    sessions::{Session, Sessions},
};
use crate::{caller::Caller, pipeline::Pipeline};

/// A session keeps its client's `initialize`, so that must be small.
const LARGEST_INITIALIZE: usize = 64 << 10;

pub(super) struct Mcp {
    pipeline: Arc<Pipeline>,
    sessions: Arc<Sessions>,
    rmcp: StreamableHttpService<Server, LocalSessionManager>,
}

/// The little that must be known of a message on its way to rmcp.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Glance<'a> {
    #[serde(borrow)]
    method: Cow<'a, str>,
    params: GlanceParams<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct GlanceParams<'a> {
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
    request_id: Option<&'a RawValue>,
}

impl Mcp {
    pub(super) fn new(pipeline: &Arc<Pipeline>) -> Self {
        let sessions = Arc::new(Sessions::new(pipeline));
        // Hosts and origins have been checked by then, for both ways of framing alike.
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .with_json_response(true)
            .with_sse_retry(Some(Duration::from_millis(500)))
            .with_max_request_body_bytes(pipeline.settings.config.limits.request_bytes)
            .with_cancellation_token(pipeline.shutdown.clone());
        let server = Server::new(pipeline.clone());
        let rmcp =
            StreamableHttpService::new(move || Ok(server.clone()), sessions.manager(), config);
        Self { pipeline: pipeline.clone(), sessions, rmcp }
    }

    pub(super) async fn serve<B>(&self, mut head: Parts, body: B, mut caller: Caller) -> Handled
    where
        B: Body<Data = Bytes, Error: Display>,
    {
        let session = match self.sessions.find(&mut head, &caller) {
            Ok(session) => session,
            Err(id) => Some(Box::pin(self.resume(&id, &caller)).await?),
        };
        let (text, _lease) = body::read(body, &self.pipeline).await?;
        match direct::call(&self.pipeline, &head, &text, &mut caller, session.as_ref()).await {
            Some(response) => Ok(response),
            // Boxed, so that a direct call does not carry the room that rmcp needs.
            None => Box::pin(self.through_rmcp(head, text, caller, session)).await,
        }
    }

    async fn through_rmcp(
        &self,
        mut head: Parts,
        text: String,
        caller: Caller,
        session: Option<Arc<Session>>,
    ) -> Handled {
        let Glance { method, params } = serde_json::from_str(&text).unwrap_or_default();
        let method = method.into_owned();
        if let (Some(session), Some(id)) = (&session, params.request_id)
            && method == "notifications/cancelled"
        {
            session.cancel(id.get());
        }
        let stream = match (&self.pipeline.replicas, &session) {
            (Some(replicas), Some(session)) => {
                Some(self.sessions.route(replicas, session, &mut head, (&method, &text)).await?)
            }
            _ => None,
        };
        let opens_session = session.is_none() && method == "initialize";
        let session = match session {
            None if opens_session && text.len() > LARGEST_INITIALIZE => {
                return Err(Box::new(refuse(413, "`initialize` is larger than 64 KB.")));
            }
            None if opens_session => Some(self.sessions.reserve(&caller).await?),
            session => session,
        };
        // A challenge for the write scope replaces the response, which must not have begun by then.
        let may_stream = caller.read_only.is_none();
        // rmcp would round the arguments' numbers, so their text goes along.
        let arguments = params.arguments.map(|arguments| arguments.get().to_owned());
        head.extensions.insert(Arc::new(Origin { caller, session: session.clone(), arguments }));

        let verb = head.method.clone();
        let request = Request::from_parts(head, Full::new(Bytes::from(text)));
        let response = match (session.clone(), stream) {
            (Some(session), _) if opens_session => self.open(session, request).await?,
            (Some(session), Some(stream)) => {
                stream.translate(self.rmcp.handle(request).await, session)
            }
            _ => self.rmcp.handle(request).await,
        };
        Ok(match (verb, method.as_str()) {
            (Method::DELETE, _) if response.status().is_success() => {
                if let Some(session) = session {
                    self.sessions.end(&self.pipeline, &session).await;
                }
                // rmcp says 202, which the official Python client reports as a failure.
                respond(204, "text/plain", "")
            }
            (Method::GET, _) | (_, "subscriptions/listen") => body::end_after_a_while(response),
            (_, "tools/call") if may_stream => response,
            _ => body::in_one_piece(response).await,
        })
    }

    /// Takes up a session that another replica opened.
    async fn resume(
        &self,
        id: &HeaderValue,
        caller: &Caller,
    ) -> Result<Arc<Session>, Box<Response>> {
        let open = |session: Arc<Session>, handshake: String| {
            let origin =
                Origin { caller: caller.clone(), session: Some(session.clone()), arguments: None };
            let request = Request::post("/")
                .header(HOST, "localhost")
                .header(ACCEPT, "application/json, text/event-stream")
                .header(CONTENT_TYPE, "application/json")
                .extension(Arc::new(origin))
                .body(Full::from(handshake));
            self.open(session, request.expect("its parts are constants"))
        };
        self.sessions.resume(&self.pipeline, id, caller, open).await
    }

    /// In a task, because a client that left halfway would leave rmcp a session that nobody closes.
    async fn open(&self, session: Arc<Session>, request: Request<Full<Bytes>>) -> Handled {
        let (rmcp, sessions) = (self.rmcp.clone(), self.sessions.clone());
        let opening = tokio::spawn(async move {
            let mut response: Response = rmcp.handle(request).await;
            sessions.register(session, &mut response).await;
            response
        });
        Ok(opening.await.map_err(|error| refuse(500, error))?)
    }
}
