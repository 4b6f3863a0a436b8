//! Frames a `tools/call` without rmcp, which costs several times more than most routes do. So too
//! a `tools/list` with no session, for which rmcp would write three lines in the app's log.
//!
//! It takes only requests that are plainly valid and need no round trip with the client. Everything
//! else is left to rmcp, so the protocol's rules and errors are written once.

use std::{borrow::Cow, fmt, marker::PhantomData, pin::pin, sync::Arc};

use http::{HeaderMap, Method, request::Parts};
use rmcp::model::{ClientCapabilities, ProtocolVersion};
use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor, value::MapAccessDeserializer},
};
use serde_json::value::RawValue;

use super::{Response, body, elicit, respond, server, sessions::Session};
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Message<'a> {
    jsonrpc: &'a str,
    id: &'a RawValue,
    method: &'a str,
    #[serde(deserialize_with = "object")]
    params: Params<'a>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Params<'a> {
    #[serde(default, borrow, deserialize_with = "present")]
    name: Option<&'a str>,
    #[serde(default, deserialize_with = "present")]
    arguments: Option<&'a RawValue>,
    #[serde(default, rename = "_meta", deserialize_with = "object")]
    meta: Meta<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Meta<'a> {
    #[serde(rename = "io.modelcontextprotocol/protocolVersion")]
    version: Option<&'a str>,
    /// Boxed, since the message is moved at each level of its parsing.
    #[serde(rename = "io.modelcontextprotocol/clientCapabilities")]
    capabilities: Option<Box<ClientCapabilities>>,
    #[serde(rename = "io.modelcontextprotocol/logLevel")]
    log_level: Option<&'a RawValue>,
    traceparent: Option<Cow<'a, str>>,
    tracestate: Option<Cow<'a, str>>,
    baggage: Option<Cow<'a, str>>,
}

/// Tells `null` from an absent member.
fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// Reads a struct from an object only. serde would take an array too, which JSON-RPC does not.
fn object<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<T, D::Error> {
    struct Object<T>(PhantomData<T>);
    impl<'de, T: Deserialize<'de>> Visitor<'de> for Object<T> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
            T::deserialize(MapAccessDeserializer::new(map))
        }
    }
    deserializer.deserialize_map(Object(PhantomData))
}

pub(super) enum Attempt {
    Answered(Response),
    /// The call has begun, and waits for a person. Only rmcp can ask them.
    Suspended(Question),
}

/// `None` if the request is not for this module, which has then changed nothing.
pub(super) async fn answer(
    pipeline: &Pipeline,
    offload: &Offload,
    head: &Parts,
    text: &str,
    caller: &mut Caller,
    session: Option<&Arc<Session>>,
) -> Option<Attempt> {
    let message: Message<'_> = serde_json::from_str(text).ok()?;
    let is_object = text.trim_start().starts_with('{');
    if !is_object
        || head.method != Method::POST
        || !is_plain(&message, &head.headers, session.is_some())
    {
        return None;
    }
    let Params { name, arguments, meta } = message.params;
    let can_ask = match session {
        Some(session) => elicit::can_ask(&session.peer.get()?.peer_info()?.capabilities),
        None => elicit::can_ask(meta.capabilities.as_ref()?),
    };
    let id = message.id.get();
    let Some(name) = name else {
        return Some(Attempt::Answered(respond(200, "application/json", listing(id, pipeline))));
    };
    let tool = pipeline.catalog().find(name)?;
    caller.continue_trace(
        [meta.traceparent, meta.tracestate, meta.baggage].each_ref().map(Option::as_deref),
    );

    let call = pipeline.call_as(caller, can_ask);
    let answering = pin!(server::call_with_text(call, &tool, arguments.map(RawValue::get)));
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
            Attempt::Answered(respond(200, "application/json", framed))
        }
    })
}

fn is_plain(message: &Message<'_>, headers: &HeaderMap, in_session: bool) -> bool {
    let Message { jsonrpc, id, method, params } = message;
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
        (version.is_none() || server::SESSION_VERSIONS.iter().any(is))
            && params.meta.version.is_none()
    } else {
        is(&ProtocolVersion::V_2026_07_28)
            && params.meta.version.map(str::as_bytes) == version
            && named_method == Some(method.as_bytes())
            && named_tool == params.name.map(str::as_bytes)
    };
    let lists = |header: Option<&[u8]>, wanted: &[u8]| {
        let all = header.filter(|all| all.is_ascii()).unwrap_or_default();
        all.split(|byte| *byte == b',').any(|one| one.trim_ascii() == wanted)
    };
    let is_known = match params.name {
        Some(_) => *method == "tools/call",
        None => *method == "tools/list" && !in_session && params.arguments.is_none(),
    };
    is_framed_well
        && is_known
        && *jsonrpc == "2.0"
        && (id.get().parse::<i64>().is_ok() && id.get() != "-0" || raw::string(id.get()).is_some())
        && params.arguments.is_none_or(|arguments| raw::kind(arguments.get()) == raw::Kind::Object)
        && params.meta.log_level.is_none()
        && lists(accept, b"application/json")
        && lists(accept, b"text/event-stream")
        && content_type.is_some_and(|name| {
            name == b"application/json"
                || (name.starts_with(b"application/json;") && name.is_ascii())
        })
}

fn listing(id: &str, pipeline: &Pipeline) -> String {
    let tools = json::to_string(&pipeline.catalog().snapshot().listing());
    let about = r#""resultType":"complete","ttlMs":0,"cacheScope":"private""#;
    format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{"tools":{tools},{about}}}}}"#)
}

fn frame(id: &str, answer: &Answer, is_stateless: bool) -> String {
    let mut out = buffer::string(answer.size_hint() * 9 / 4 + answer.attached_bytes() + 192);
    let result_type = if is_stateless { r#""resultType":"complete","# } else { "" };
    out.extend([r#"{"jsonrpc":"2.0","id":"#, id, r#","result":{"#, result_type]);
    out.push_str(r#""content":[{"type":"text","text":"#);
    answer.write_quoted(&mut out);
    out.push('}');
    for attachment in &answer.attachments {
        out.extend([",", &json::to_string(attachment)]);
    }
    out.push(']');
    if answer.may_be_structured() {
        out.push_str(r#","structuredContent":"#);
        answer.write_json(&mut out);
    }
    out.push_str(if answer.is_error() { r#","isError":true}}"# } else { r#","isError":false}}"# });
    out
}
