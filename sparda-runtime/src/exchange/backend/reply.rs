//! Reads an HTTP response, within the limits, into something that a result can hold.

use std::{
    fmt::Display,
    io::Read,
    pin::{Pin, pin},
};

use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8};
use futures_util::{FutureExt, StreamExt};
use http::{
    HeaderMap, Response,
    header::{CONTENT_ENCODING, CONTENT_TYPE},
};
use http_body::Body;
use http_body_util::{BodyExt, Full};
use mime::Mime;
use serde::Serialize;
use sse_stream::SseStream;
use tokio::time::Instant;

use super::{Exchange, Failure, LONGEST_WRITE};
use crate::base::{buffer, clock, json::JsonText, offload, room, text};

#[derive(Clone, Debug)]
pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) content: Content,
    /// The body was an event stream that had not ended when reading stopped.
    pub(crate) unfinished: bool,
    /// Images and the like that an external MCP server sent beside its data.
    pub(crate) attachments: Vec<rmcp::model::ContentBlock>,
    /// The data before redaction. Only a read that guards a write has it, and it is never shown.
    pub(crate) unredacted: Option<JsonText>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Content {
    Empty,
    /// Text is a JSON string here, and an event stream a list.
    Json(JsonText),
    Binary {
        media_type: String,
        bytes: Bytes,
    },
}

impl Reply {
    /// A reply that SPARDA has put together from others, with the `headers` that it inherits.
    pub(crate) fn of(data: JsonText, headers: HeaderMap) -> Self {
        Self {
            status: 200,
            headers,
            content: Content::Json(data),
            unfinished: false,
            attachments: Vec::new(),
            unredacted: None,
        }
    }

    pub(crate) async fn read<B>(
        response: Response<B>,
        mut exchange: Exchange<'_>,
    ) -> Result<Self, Failure>
    where
        B: Body<Data = Bytes, Error: Display>,
    {
        let (head, body) = response.into_parts();
        let status = head.status.as_u16();
        let unreadable = |reason| Failure::Unreadable { status, reason };
        let media_type = head.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let is_stream = media_type.is_some_and(|name| name.starts_with("text/event-stream"));

        let limit = exchange.limits.response_bytes;
        // Events beyond what a result can show are not worth waiting for.
        let enough = if is_stream { exchange.limits.result_bytes } else { usize::MAX };
        let (mut body, mut bytes) = (pin!(body), Vec::new());
        let Exchange { is_write, deadline, .. } = exchange;
        let deadline =
            if is_write { deadline.max(Instant::now()) + LONGEST_WRITE } else { deadline };
        let reading = async {
            let end = gather(&mut body, &mut bytes, enough, &mut exchange).await?;
            // A handler that streams its progress is still at work, and stops if its body is dropped.
            if is_write && !matches!(end, End::Whole) {
                discard(&mut body, limit.saturating_mul(8)).await?;
            }
            Ok(end)
        };
        let late = |_| "did not end in time (timeout_ms).".to_owned();
        let end = clock::by(|| deadline, pin!(reading)).await.map_err(late).flatten();
        let finished = match end {
            Ok(End::Whole) => true,
            Err(reason) if is_write => {
                return Err(Failure::Interrupted(format!("the reply {reason}")));
            }
            Ok(End::TooLarge) if !is_stream => return Err(unreadable(too_large(limit))),
            Ok(End::NoRoom(full)) if !is_stream => return Err(exchange.no_room(status, full)),
            Err(reason) if !is_stream => return Err(unreadable(reason)),
            _ => false,
        };

        for encoding in encodings(&head.headers).rev() {
            let encoding = encoding.to_owned();
            // A few bytes can stand for any number.
            let unpacking = exchange
                .offload
                .run(usize::MAX, move || decompress(&encoding, &bytes, limit, finished));
            bytes = unpacking.await.map_err(unreadable)?;
            exchange
                .bytes
                .grow_for_reply(bytes.len())
                .map_err(|full| exchange.no_room(status, full))?;
        }
        let mut headers = head.headers;
        let reading = exchange.offload.run(bytes.len(), move || {
            let content = if is_stream { events(bytes) } else { Content::of(&mut headers, bytes) };
            (content, headers)
        });
        let (content, headers) = reading.await;
        Ok(Self {
            status,
            headers,
            content,
            unfinished: !finished,
            attachments: Vec::new(),
            unredacted: None,
        })
    }

    /// The bytes that a pass over it has to read, or about that.
    pub(crate) fn size(&self) -> usize {
        // An attachment's size is not known without such a pass.
        self.content.len() + self.attachments.len().min(1) * (offload::SMALL + 1)
    }

    pub(crate) fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub(crate) fn json(&self) -> Option<&JsonText> {
        if let Content::Json(json) = &self.content { Some(json) } else { None }
    }
}

/// Why no more of a body is kept.
enum End {
    Whole,
    Enough,
    TooLarge,
    NoRoom(room::Full),
}

async fn gather<B: Body<Data = Bytes, Error: Display>>(
    body: &mut Pin<&mut B>,
    bytes: &mut Vec<u8>,
    enough: usize,
    exchange: &mut Exchange<'_>,
) -> Result<End, String> {
    while !body.is_end_stream()
        && let Some(chunk) = next_chunk(body).await?
    {
        if chunk.len() > exchange.limits.response_bytes - bytes.len() {
            return Ok(End::TooLarge);
        }
        if let Err(full) = exchange.bytes.grow_for_reply(chunk.len()) {
            return Ok(End::NoRoom(full));
        }
        if bytes.is_empty() && chunk.is_unique() {
            *bytes = chunk.into();
        } else {
            buffer::append(bytes, &chunk, exchange.limits.response_bytes).await;
        }
        if bytes.len() >= enough {
            return Ok(End::Enough);
        }
    }
    Ok(End::Whole)
}

async fn discard<B: Body<Data = Bytes, Error: Display>>(
    body: &mut Pin<&mut B>,
    mut most: usize,
) -> Result<(), String> {
    while let Some(chunk) = next_chunk(body).await? {
        most = most.checked_sub(chunk.len()).ok_or("has no end.")?;
    }
    Ok(())
}

async fn next_chunk<B: Body<Data = Bytes, Error: Display>>(
    body: &mut Pin<&mut B>,
) -> Result<Option<Bytes>, String> {
    // A body that is always ready would otherwise hold its thread past the deadline.
    tokio::task::consume_budget().await;
    let frame = body.frame().await.transpose().map_err(broke_off)?;
    Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
}

impl Content {
    /// Text that is wrongly called JSON is given its true type, so that it is passed on as text.
    fn of(headers: &mut HeaderMap, bytes: Vec<u8>) -> Self {
        if bytes.is_empty() {
            return Self::Empty;
        }
        let media_type = headers.get(CONTENT_TYPE).and_then(|name| name.to_str().ok());
        let binary = |bytes: Vec<u8>| {
            let essence = media_type.and_then(|name| name.split(';').next());
            let media_type = essence.unwrap_or("application/octet-stream").trim().to_lowercase();
            Self::Binary { media_type, bytes: bytes.into() }
        };
        let reading = media_type.map_or(Reading::Json, Reading::of);
        if reading == Reading::Binary {
            return binary(bytes);
        }
        let decoded = match media_type.and_then(other_charset) {
            Some(charset) => Ok(charset.decode(&bytes).0.into_owned()),
            None => String::from_utf8(bytes),
        };
        let text = match decoded {
            Ok(text) if reading == Reading::Json => JsonText::parse(text),
            Ok(text) => Err(text),
            Err(error) => return binary(error.into_bytes()),
        };
        if reading == Reading::Json && text.is_err() {
            headers.insert(CONTENT_TYPE, http::HeaderValue::from_static("text/plain"));
        }
        Self::Json(text.unwrap_or_else(|text| JsonText::of(&text)))
    }

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Empty => 0,
            Self::Json(json) => json.len(),
            Self::Binary { bytes, .. } => bytes.len(),
        }
    }
}

/// The charset that a media type names, unless it is UTF-8.
fn other_charset(media_type: &str) -> Option<&'static Encoding> {
    if !media_type.contains(';') {
        return None;
    }
    let media_type: Mime = media_type.parse().ok()?;
    let label = media_type.get_param(mime::CHARSET)?;
    Encoding::for_label_no_replacement(label.as_str().as_bytes()).filter(|it| *it != UTF_8)
}

#[derive(PartialEq)]
enum Reading {
    Json,
    Text,
    Binary,
}

impl Reading {
    fn of(media_type: &str) -> Self {
        if media_type == "application/json" {
            return Self::Json;
        }
        let Ok(mime) = media_type.parse::<Mime>() else { return Self::Binary };
        match (mime.type_().as_str(), mime.suffix().unwrap_or(mime.subtype()).as_str()) {
            (_, "json") => Self::Json,
            ("text", _) | (_, "xml" | "yaml" | "x-yaml" | "toml" | "javascript") => Self::Text,
            (_, "x-ndjson" | "jsonl" | "x-www-form-urlencoded") => Self::Text,
            _ if mime.get_param(mime::CHARSET).is_some() => Self::Text,
            _ => Self::Binary,
        }
    }
}

/// The complete events in a stream's bytes, as a list.
fn events(bytes: Vec<u8>) -> Content {
    #[derive(Serialize)]
    struct Event {
        #[serde(skip_serializing_if = "Option::is_none")]
        event: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<String>,
        data: JsonText,
    }
    let parsed = SseStream::new(Full::new(Bytes::from(bytes)));
    let mut parsed = pin!(parsed);
    let list: Vec<_> = std::iter::from_fn(|| parsed.next().now_or_never()??.ok())
        .filter_map(|sse| {
            let data = JsonText::parse(sse.data?).unwrap_or_else(|text| JsonText::of(&text));
            Some(Event { event: sse.event, id: sse.id, data })
        })
        .collect();
    Content::Json(JsonText::of(&list))
}

fn encodings(headers: &HeaderMap) -> impl DoubleEndedIterator<Item = &str> {
    let listed = headers.get_all(CONTENT_ENCODING).into_iter().filter_map(|v| v.to_str().ok());
    listed.flat_map(|list| list.split(',')).map(str::trim).filter(|name| *name != "identity")
}

/// No encoding is ever asked for, but stored files are often served compressed regardless.
fn decompress(encoding: &str, bytes: &[u8], limit: usize, whole: bool) -> Result<Vec<u8>, String> {
    let damaged = |error: &dyn Display| format!("is not valid {encoding}: {error}.");
    let decoder: Box<dyn Read> = match &*encoding.to_ascii_lowercase() {
        _ if bytes.is_empty() => return Ok(Vec::new()),
        "gzip" | "x-gzip" => Box::new(flate2::read::MultiGzDecoder::new(bytes)),
        "deflate" => Box::new(flate2::read::ZlibDecoder::new(bytes)),
        "br" => Box::new(brotli_decompressor::Decompressor::new(bytes, 8192)),
        "zstd" => {
            Box::new(ruzstd::decoding::StreamingDecoder::new(bytes).map_err(|e| damaged(&e))?)
        }
        _ => return Err(format!("has the unknown encoding {encoding:?}.")),
    };
    let mut plain = Vec::new();
    match decoder.take(limit as u64 + 1).read_to_end(&mut plain) {
        Err(error) if whole => Err(damaged(&error)),
        _ if plain.len() > limit => Err(too_large(limit)),
        _ => Ok(plain),
    }
}

fn too_large(limit: usize) -> String {
    format!("is larger than {} (limits.responseBytes). Ask for less.", text::size(limit))
}

fn broke_off(error: impl Display) -> String {
    format!("broke off: {}.", text::excerpt(&error.to_string(), 200))
}
