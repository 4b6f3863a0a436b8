//! Takes an identified request to rmcp, or past it.

use std::{
    borrow::Cow,
    fmt::Display,
    mem,
    sync::{Arc, LazyLock},
    time::Duration,
};

use bytes::Bytes;
use futures_util::{FutureExt, future::BoxFuture};
use http::{Method, Request, request::Parts};
use http_body::Body;
use http_body_util::Full;
use memchr::memmem::Finder;
use rmcp::{model::RequestId, transport::streamable_http_server::StreamableHttpServerConfig};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{
    Handled, Response, batch, body,
    direct::{self, Attempt},
    heartbeat,
    listening::{self, Subscriptions},
    progress, refuse, respond,
    server::{self, Arrival, Server},
    sessions::{self, Session, Sessions},
    transport::Transport,
};
use crate::{
    base::{
        caller::Caller,
        json::{JsonText, raw},
        offload,
        room::Lease,
    },
    call::Question,
    exchange::held::Uri,
};

/// A session keeps its client's `initialize`, so that must be small.
const LARGEST_INITIALIZE: usize = 64 << 10;

static HELD_FILE: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(Uri::PREFIX));

pub(crate) struct Protocol {
    server: Arc<Server>,
    subscriptions: Subscriptions,
    pub(crate) rmcp: Transport,
    /// Each session's task holds the server, and with it the app and its external servers. Few
    /// clients say goodbye, so those tasks are ended when nothing can reach them any more.
    _end_sessions: DropGuard,
}

/// The little that must be known of a message on its way to rmcp.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Glance<'a> {
    #[serde(borrow)]
    method: Cow<'a, str>,
    id: Option<&'a RawValue>,
    params: GlanceParams<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct GlanceParams<'a> {
    #[serde(borrow)]
    name: Option<&'a RawValue>,
    arguments: Option<&'a RawValue>,
    request_id: Option<&'a RawValue>,
}

impl Protocol {
    pub(crate) fn new(server: Server) -> Arc<Self> {
        let server = Arc::new(server);

        // Hosts and origins have been checked by then, for both ways of framing alike.
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .with_json_response(true)
            .with_sse_retry(Some(Duration::from_millis(500)))
            .with_max_request_body_bytes(server.room.limits.request_bytes)
            .with_cancellation_token(server.shutdown.clone());
        let rmcp = Transport::new(server.clone(), server.sessions.manager(), config);
        Arc::new(Self {
            _end_sessions: server.shutdown.clone().drop_guard(),
            server,
            subscriptions: Subscriptions::default(),
            rmcp,
        })
    }

    pub(crate) fn sessions(&self) -> &Arc<Sessions> {
        &self.server.sessions
    }

    pub(super) fn shutdown(&self) -> &CancellationToken {
        &self.server.shutdown
    }

    /// Takes note that the shutdown is sure to come before the server waits for streams.
    pub(crate) fn expect_shutdown(&self) {
        self.subscriptions.keep_until_shutdown(self.server.room.limits.sessions);
    }

    pub(crate) async fn serve<B>(
        self: &Arc<Self>,
        head: &mut Parts,
        body: B,
        caller: &mut Caller,
    ) -> Handled
    where
        B: Body<Data = Bytes, Error: Display>,
    {
        let session = match self.sessions().find(head, caller) {
            Ok(session) => session,
            Err(id) => {
                let roaming = self.sessions().roaming.as_ref().ok_or_else(sessions::not_found)?;
                Some(roaming.take_up(self, &id, caller).await?)
            }
        };
        let (text, lease) = body::read(body, &self.server.room).await?;
        let needs_heartbeat = caller.connection.hides_disconnect && caller.may_be_streamed_to();
        let needs_progress = progress::may_be_wanted(&text);
        // A few bytes that name a held file stand for all of it.
        let size = if HELD_FILE.find(text.as_bytes()).is_some() { usize::MAX } else { text.len() };
        if !needs_heartbeat && !needs_progress && size <= offload::SMALL {
            return self.answer(head, &text, caller, session).await;
        }
        let mut head = mem::replace(head, Request::new(()).into_parts().0);
        let mut caller = caller.clone();
        let text = Arc::new(text);
        let this = self.clone();
        let message = text.clone();
        let mut answering: BoxFuture<'_, _> = Box::pin(async move {
            let _lease = lease;
            this.answer(&mut head, &message, &mut caller, session).await
        });
        if size > offload::SMALL {
            // Parsing, validating, masking and storing all grow with the request, so all of it moves.
            let offload = self.server.room.offload.clone();
            answering = async move { offload.drive(size, answering).await }.boxed();
        }
        if needs_heartbeat {
            let text = text.clone();
            answering = heartbeat::watch(answering, move || needs_its_client(&text)).boxed();
        }
        if needs_progress { progress::report(answering, &text).await } else { answering.await }
    }

    async fn answer(
        &self,
        head: &mut Parts,
        text: &str,
        caller: &mut Caller,
        session: Option<Arc<Session>>,
    ) -> Handled {
        if batch::is_batch(text) && session.as_deref().is_some_and(server::is_oldest) {
            let answer_one = |message| {
                let mut head = head.clone();
                let mut caller = caller.clone();
                let session = session.clone();
                async move { self.answer_one(&mut head, message, &mut caller, session).await }
            };
            return batch::answer(text, answer_one).boxed().await;
        }
        self.answer_one(head, text, caller, session).await
    }

    async fn answer_one(
        &self,
        head: &mut Parts,
        text: &str,
        caller: &mut Caller,
        session: Option<Arc<Session>>,
    ) -> Handled {
        let Server { pipeline, room, .. } = &*self.server;
        let attempt = direct::answer(pipeline, &room.offload, head, text, caller, session.as_ref());
        let question = match attempt.await {
            Some(Attempt::Answered(response)) => return Ok(response),
            Some(Attempt::Suspended(question)) => Some(question),
            None => None,
        };
        // Boxed, so that a direct call does not carry the room that rmcp needs.
        Box::pin(self.through_rmcp(head.clone(), text, caller.clone(), session, question)).await
    }

    async fn through_rmcp(
        &self,
        mut head: Parts,
        text: &str,
        caller: Caller,
        session: Option<Arc<Session>>,
        question: Option<Question>,
    ) -> Handled {
        let Glance { method, id, params } = serde_json::from_str(text).unwrap_or_default();
        if let (Some(session), Some(id)) = (&session, params.request_id)
            && method == "notifications/cancelled"
        {
            session.cancel(id.get());
        }

        let opens_session = session.is_none() && method == "initialize";
        let session = match session {
            None if opens_session && text.len() > LARGEST_INITIALIZE => {
                return Err(Box::new(refuse(413, "`initialize` is larger than 64 KB.")));
            }
            None if opens_session => Some(self.sessions().reserve(&caller).await?),
            session => session,
        };
        let may_stream = caller.may_be_streamed_to();
        // rmcp would round the arguments' numbers, so their text goes along.
        let arguments = params.arguments.map(RawValue::get);
        let rest = without_large_arguments(text, arguments);
        let arrival = Arrival {
            arguments: arguments.map(|arguments| JsonText::assembled(arguments.to_owned())),
            _bytes: Some(self.room_in_rmcp(&rest)?),
            question,
            ..Arrival::new(caller, session.clone())
        };
        let ended = arrival.ended.clone();
        head.extensions.insert(Arc::new(arrival));

        // rmcp frames a result as its response is polled, and does not say how large that will be.
        let offload = &self.server.room.offload;
        let verb = head.method.clone();
        let request = Request::from_parts(head, Full::new(Bytes::from(rest)));
        let response = match (session.clone(), &self.sessions().roaming) {
            (Some(session), _) if opens_session => self.open(session, request).await?,
            (Some(session), Some(roaming)) => roaming.handle(self, session, request, text).await?,
            (None, _) if method == "tools/call" => {
                let rmcp = self.rmcp.clone();
                offload.drive(usize::MAX, async move { rmcp.handle(request).await }).await
            }
            _ => self.rmcp.handle(request).await,
        };
        Ok(match (verb, &*method) {
            (Method::DELETE, _) if response.status().is_success() => {
                if let Some(session) = session {
                    self.sessions().end(&session).await;
                }
                // rmcp says 202, which the official Python client reports as a failure.
                respond(204, "text/plain", "")
            }
            (Method::GET, _) => listening::end_after_a_while(response),
            (_, "subscriptions/listen") => match id.map(RequestId::deserialize) {
                Some(Ok(id)) => self.subscriptions.hold(response, id, ended),
                _ => listening::end_after_a_while(response),
            },
            (_, "tools/call") if may_stream => body::offloaded(response, offload),
            (_, "tools/call") => body::in_one_piece(body::offloaded(response, offload)).await,
            _ => body::in_one_piece(response).await,
        })
    }

    /// rmcp builds several trees of a message, as it tries what kind of message it is.
    fn room_in_rmcp(&self, message: &str) -> Result<Lease, Box<Response>> {
        const TREES: usize = 4;
        let room = TREES * raw::outline(message).room_when_parsed();
        Ok(self.server.room.bytes.take(room).map_err(|full| refuse(503, full))?)
    }

    /// In a task, because a client that left halfway would leave rmcp a session that nobody closes.
    pub(crate) async fn open(
        &self,
        session: Arc<Session>,
        request: Request<Full<Bytes>>,
    ) -> Handled {
        let rmcp = self.rmcp.clone();
        let sessions = self.sessions().clone();
        let opening = tokio::spawn(async move {
            let mut response = rmcp.open(request).await;
            sessions.register(session, &mut response).await;
            response
        });
        Ok(opening.await.map_err(|error| refuse(500, error))?)
    }
}

/// The message for rmcp, which has no use for large `arguments`. They are a part of `text`.
fn without_large_arguments(text: &str, arguments: Option<&str>) -> String {
    match arguments {
        Some(arguments) if arguments.len() > offload::SMALL && arguments.starts_with('{') => {
            let start = arguments.as_ptr().addr() - text.as_ptr().addr();
            [&text[..start], "{}", &text[start + arguments.len()..]].concat()
        }
        _ => text.to_owned(),
    }
}

/// Whether a message is a call whose client's leaving matters. A confirmation's outcome is kept with
/// its token in any case, and while its connection is open a graceful stop waits for the write.
fn needs_its_client(text: &str) -> bool {
    let Glance { method, params, .. } = serde_json::from_str(text).unwrap_or_default();
    method == "tools/call" && params.name.is_some_and(|name| name.get() != r#""sparda_confirm""#)
}
