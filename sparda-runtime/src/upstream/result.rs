//! Turns an external server's result into a reply, as if a route had given it.

use http::{HeaderMap, HeaderValue, header::CACHE_CONTROL};
use rmcp::model::{CallToolResult, ContentBlock, ErrorCode};
use serde_json::Value;

use crate::{
    backend::{Content, Exchange, Failure, Reply},
    json::JsonText,
    shape::LARGEST_MEDIA,
};

/// Here media is in base64 already.
const MEDIA_ROOM: usize = LARGEST_MEDIA / 3 * 4;

/// Structured content and text become the data: one value, or a list of them. Other blocks stay
/// beside it while they fit, and otherwise join the data, which can be read in pages.
pub(super) fn reply(result: CallToolResult, exchange: Exchange<'_>) -> Result<Reply, Failure> {
    let status = status(result.is_error == Some(true));
    let structured = result.structured_content.as_ref();
    let mut parts = Vec::from_iter(structured.map(JsonText::of));
    let mut attachments = Vec::new();
    let (mut media_room, mut other_room) = (MEDIA_ROOM, exchange.limits.result_bytes);
    let mut size = 0;
    for block in result.content {
        let room = match &block {
            ContentBlock::Text(text) => {
                add_text(&mut parts, &text.text, structured);
                continue;
            }
            ContentBlock::Image(_) | ContentBlock::Audio(_) => &mut media_room,
            _ => &mut other_room,
        };
        let encoded = JsonText::of(&block);
        if let Some(left) = room.checked_sub(encoded.len()) {
            (*room, size) = (left, size + encoded.len());
            attachments.push(block);
        } else {
            parts.push(encoded);
        }
    }
    let content = match parts.as_slice() {
        [] => Content::Empty,
        [only] => Content::Json(only.clone()),
        several => Content::Json(JsonText::of(several)),
    };
    let dropped = |full| Failure::Unreadable { status, reason: format!("was dropped. {full}") };
    exchange.bytes.grow(size + content.len()).map_err(dropped)?;
    Ok(Reply { attachments, ..plain(status, content) })
}

/// Most servers repeat their structured content as text, and an agent need read it only once.
fn add_text(parts: &mut Vec<JsonText>, text: &str, structured: Option<&Value>) {
    let parsed = serde_json::from_str::<Value>(text).ok();
    let as_written = || JsonText::parse(text.to_owned()).ok();
    if let Some(structured) = structured {
        if parsed.as_ref() == Some(structured)
            && let Some(with_every_digit) = as_written()
        {
            parts[0] = with_every_digit;
            return;
        }
        let mut members = structured.as_object().into_iter().flat_map(|object| object.values());
        if members.any(|member| member == text || Some(member) == parsed.as_ref()) {
            return;
        }
    }
    let is_document = parsed.is_some_and(|value| value.is_object() || value.is_array());
    let document = as_written().filter(|_| is_document);
    parts.push(document.unwrap_or_else(|| JsonText::of(text)));
}

pub(super) fn error(status: u16, message: &str) -> Reply {
    plain(status, Content::Json(JsonText::of(message)))
}

/// A tool's own error is no fault of the server, so it must not count towards a quarantine.
pub(super) fn status(is_error: bool) -> u16 {
    if is_error { 422 } else { 200 }
}

pub(super) fn status_of(code: ErrorCode) -> u16 {
    match code {
        ErrorCode::INVALID_PARAMS | ErrorCode::INVALID_REQUEST => 400,
        ErrorCode::METHOD_NOT_FOUND => 404,
        _ => 502,
    }
}

/// What changes an external server's answers cannot be seen from here, so none is recycled.
fn plain(status: u16, content: Content) -> Reply {
    let headers = HeaderMap::from_iter([(CACHE_CONTROL, HeaderValue::from_static("no-store"))]);
    Reply { status, headers, content, unfinished: false, attachments: Vec::new() }
}
