//! Makes the ids in a session's event streams mean the same on every replica.
//!
//! rmcp numbers events, and its own requests, from zero in each process.

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderName, request::Parts};
use http_body_util::BodyExt;
use serde_json::{Value, json};
use sparda_core::request_id;

use crate::{
    base::{json::raw, refusal::Refusal},
    mcp::{Response, body, respond, server, sessions::Session},
};

const LAST_EVENT_ID: HeaderName = HeaderName::from_static("last-event-id");

/// What a stream is for. It is the id of each of its events, so a client that resumes brings it.
pub(super) enum Stream {
    /// The answer to the request whose id is this JSON.
    Answer(String),
    /// Notifications. The client has had the events logged up to this moment.
    Listening { heard_until: u64 },
}

impl Stream {
    /// Reads what a `GET` resumes, and leaves in its place what this replica last sent.
    pub(super) fn resumed(head: &mut Parts, session: &Session) -> Self {
        let last = head.headers.remove(LAST_EVENT_ID);
        let last = last.as_ref().and_then(|id| id.to_str().ok()?.split_once(':'));
        if let Some(sent) = session.last_notification.lock().clone() {
            head.headers.insert(LAST_EVENT_ID, sent);
        }
        match last.unwrap_or_default() {
            ("answer", request) => Self::Answer(request.to_owned()),
            (_, moment) => Self::Listening { heard_until: moment.parse().unwrap_or(0) },
        }
    }

    pub(super) fn translate(self, response: Response, session: Arc<Session>) -> Response {
        if !body::is_event_stream(&response) {
            return response;
        }
        let mut latest = 0;
        // rmcp writes each event as one frame.
        let mut event = move |frame: Bytes| self.event(&frame, &session, &mut latest).into();
        response.map(|body| body.map_frame(move |frame| frame.map_data(&mut event)).boxed())
    }

    fn event(&self, frame: &[u8], session: &Session, latest: &mut u64) -> String {
        let frame = String::from_utf8_lossy(frame);
        let field = |name: &str| frame.lines().find_map(|line| line.strip_prefix(name));
        let Some(mut data) = field("data: ").map(str::to_owned) else { return frame.into_owned() };
        if data.starts_with('{')
            && raw::field(&data, "method").is_some()
            && let Ok(message) = serde_json::from_str::<Value>(&data)
        {
            data = request_id::mark(&data, session.local_id()).unwrap_or(data);
            if let Self::Listening { heard_until } = self {
                *session.last_notification.lock() = field("id: ").and_then(|id| id.parse().ok());
                // Every replica queues each event, in case the client's next stream lands on it.
                match message["params"]["data"]["ts"].as_u64() {
                    Some(logged) if logged <= *heard_until => data.clear(),
                    logged => *latest = logged.unwrap_or(0).max(*latest),
                }
            }
        }
        let id = match self {
            Self::Answer(request) => format!("answer:{request}"),
            Self::Listening { heard_until } => format!("heard:{}", *heard_until.max(latest)),
        };
        let retry = field("retry: ").map(|millis| format!("retry: {millis}\n")).unwrap_or_default();
        format!("data: {data}\nid: {id}\n{retry}\n")
    }
}

/// Answers a call whose stream was cut, as when its replica died. Otherwise the client would wait.
pub(super) fn cut_short(request: &str) -> Response {
    let message = "The connection to the server that had this call was lost. A read, a script, or \
                   sparda_confirm with the same token, is safe to send again.";
    let mut result = json!(server::result(Refusal::new(503, message).into()));
    // The session revisions have no such member.
    result.as_object_mut().and_then(|result| result.remove("resultType"));
    let id = serde_json::from_str::<Value>(request).unwrap_or_default();
    let answer = json!({ "jsonrpc": "2.0", "id": id, "result": result });
    respond(200, body::EVENT_STREAM, body::event(answer.to_string().as_bytes()))
}
