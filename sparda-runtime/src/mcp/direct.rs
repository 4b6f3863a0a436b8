//! Frames a `tools/call` without rmcp, which costs several times more than most routes do. So too
//! a `tools/list` with no session, for which rmcp would write three lines in the app's log.
//!
//! It takes only requests that are plainly valid and need no round trip with the client. Everything
//! else is left to rmcp, so the protocol's rules and errors are written once.

use std::{borrow::Cow, mem, pin::pin, sync::Arc};

use http::{HeaderMap, HeaderValue, Method, header::CONTENT_TYPE, request::Parts};
use http_body_util::{BodyExt, Full};
use rmcp::model::ProtocolVersion;

use super::{Response, body, elicit, envelope::Envelope, respond, server, sessions::Session};
use crate::{
    base::{
        buffer,
        caller::Caller,
        json::{self, raw},
        offload::{self, Offload},
    },
    call::{Outcome, Pipeline, Question},
    exchange::answer::Answer,
};

pub(super) enum Attempt {
    Answered(Response),
    /// The call has begun, and waits for a person. Only rmcp can ask them.
    Suspended(Question),
}

/// `None` if the request is not for this module, which has then changed nothing.
pub(super) async fn answer(
    pipeline: &Pipeline,
    offload: &Offload,
    head: &mut Parts,
    text: &str,
    caller: &mut Caller,
    session: Option<&Arc<Session>>,
) -> Option<Attempt> {
    let message = Envelope::read(text)?;
    if head.method != Method::POST || !is_plain(&message, &head.headers, session.is_some()) {
        return None;
    }
    let stated_can_ask = match message.capabilities {
        None => None,
        Some("{}") => Some(false),
        Some(stated) => Some(elicit::can_ask(&serde_json::from_str(stated).ok()?)),
    };
    let can_ask = match session {
        Some(session) => elicit::can_ask(&session.peer.get()?.peer_info()?.capabilities),
        None => stated_can_ask?,
    };
    let trace = trace(&message)?;
    let id = message.id?;
    let Some(name) = message.name else {
        return Some(answered(head, listing(id, pipeline).into()));
    };
    let tool = pipeline.catalog().find(unquoted(name)?)?;
    caller.continue_trace(trace.each_ref().map(Option::as_deref));

    let call = pipeline.call_as(caller, can_ask);
    let answering = pin!(server::call_with_text(call, &tool, message.arguments));
    let outcome = match session {
        Some(session) => session.cancellable(id, answering).await,
        None => Some(answering.await),
    };
    Some(match outcome {
        // A cancelled request gets no response, which only a stream can express.
        None => Attempt::Answered(respond(200, body::EVENT_STREAM, "")),
        Some(Outcome::NeedsPerson(question)) => Attempt::Suspended(question),
        Some(Outcome::Done(mut answer)) => {
            if !answer.attachments.is_empty() && session.is_some_and(|it| server::is_oldest(it)) {
                answer.remove_links();
            }
            let is_stateless = session.is_none();
            let size = answer.attached_bytes();
            let framed = if size <= offload::SMALL {
                frame(id, &answer, is_stateless)
            } else {
                let id = id.to_owned();
                offload.run(size, move || frame(&id, &answer, is_stateless)).await
            };
            answered(head, framed)
        }
    })
}

/// The response takes over the request's table of headers. hyper reads the next request into it, so a
/// new table of the response's size would be allocated twice.
fn answered(head: &mut Parts, json: Vec<u8>) -> Attempt {
    let mut response = Response::new(Full::new(json.into()).boxed());
    let headers = response.headers_mut();
    *headers = mem::take(&mut head.headers);
    headers.clear();
    headers.insert(CONTENT_TYPE, const { HeaderValue::from_static("application/json") });
    Attempt::Answered(response)
}

/// `None` if a part of it is not a string.
fn trace<'a>(message: &Envelope<'a>) -> Option<[Option<Cow<'a, str>>; 3]> {
    let mut trace = [None, None, None];
    for (slot, value) in trace.iter_mut().zip(message.trace) {
        if let Some(value) = value {
            *slot = Some(raw::string(value)?);
        }
    }
    Some(trace)
}

/// What stands between a string's quotes. With an escape in it, it equals no name that is known.
fn unquoted(string: &str) -> Option<&str> {
    string.strip_prefix('"')?.strip_suffix('"')
}

fn is_plain(message: &Envelope<'_>, headers: &HeaderMap, in_session: bool) -> bool {
    // One pass over a request's few headers costs less than a lookup for each of these.
    let mut found = [None; 6];
    for (name, value) in headers {
        let slot = match name.as_str() {
            "mcp-protocol-version" => 0,
            "mcp-session-id" => 1,
            "mcp-method" => 2,
            "mcp-name" => 3,
            "accept" => 4,
            "content-type" => 5,
            "last-event-id" => return false,
            _ => continue,
        };
        if found[slot].replace(value.as_bytes()).is_some() {
            return false;
        }
    }
    let [version, _session, named_method, named_tool, accept, content_type] = found;
    let is = |known: &ProtocolVersion| version == Some(known.as_str().as_bytes());
    let is_framed_well = if in_session {
        (version.is_none() || server::SESSION_VERSIONS.iter().any(is)) && message.version.is_none()
    } else {
        is(&ProtocolVersion::V_2026_07_28)
            && repeats(version, message.version)
            && repeats(named_method, message.method)
            && repeats(named_tool, message.name)
    };
    let is_known = match (message.method, message.name) {
        (Some(r#""tools/call""#), Some(_)) => true,
        (Some(r#""tools/list""#), None) => !in_session && message.arguments.is_none(),
        _ => false,
    };
    is_framed_well
        && is_known
        && message.jsonrpc == Some(r#""2.0""#)
        && message.id.is_some_and(is_id)
        && message.arguments.is_none_or(|arguments| raw::kind(arguments) == raw::Kind::Object)
        && accept.is_some_and(accepts_both)
        && content_type.is_some_and(is_json)
}

/// Whether a header says what a member of the message does, or both are absent.
fn repeats(header: Option<&[u8]>, member: Option<&str>) -> bool {
    match (header, member.map(str::as_bytes)) {
        (Some(header), Some([b'"', member @ .., b'"'])) => header == member,
        (None, None) => true,
        _ => false,
    }
}

fn is_id(id: &str) -> bool {
    (id.parse::<i64>().is_ok() && id != "-0") || raw::string(id).is_some()
}

fn accepts_both(accept: &[u8]) -> bool {
    if accept == b"application/json, text/event-stream" {
        return true;
    }
    let mut listed = accept.split(|byte| *byte == b',').map(<[u8]>::trim_ascii);
    accept.is_ascii()
        && listed.clone().any(|one| one == b"application/json")
        && listed.any(|one| one == b"text/event-stream")
}

fn is_json(media_type: &[u8]) -> bool {
    media_type == b"application/json"
        || (media_type.starts_with(b"application/json;") && media_type.is_ascii())
}

fn listing(id: &str, pipeline: &Pipeline) -> String {
    let tools = json::to_string(&pipeline.catalog().snapshot().listing());
    let about = r#""resultType":"complete","ttlMs":0,"cacheScope":"private""#;
    format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{"tools":{tools},{about}}}}}"#)
}

fn frame(id: &str, answer: &Answer, is_stateless: bool) -> Vec<u8> {
    let mut out = buffer::bytes(answer.size_hint() * 9 / 4 + answer.attached_bytes() + 192);
    out.extend(br#"{"jsonrpc":"2.0","id":"#);
    out.extend(id.as_bytes());
    out.extend(br#","result":{"#);
    if is_stateless {
        out.extend(br#""resultType":"complete","#);
    }
    out.extend(br#""content":[{"type":"text","text":""#);
    let text = answer.text();
    text.push_escaped(&mut out);
    out.extend(br#""}"#);
    for attachment in &answer.attachments {
        out.push(b',');
        out.extend(json::to_string(attachment).as_bytes());
    }
    out.push(b']');
    if answer.may_be_structured() {
        out.extend(br#","structuredContent":"#);
        for part in text.parts() {
            out.extend(part.as_bytes());
        }
    }
    let end = if answer.is_error() { r#","isError":true}}"# } else { r#","isError":false}}"# };
    out.extend(end.as_bytes());
    out
}
