//! Turns an external server's result into a reply, as if a route had given it.

use std::hash::{BuildHasher, RandomState};

use http::HeaderMap;
use rmcp::model::{ContentBlock, ErrorCode};
use serde_json::Number;

use super::secrets::Secrets;
use crate::{
    base::{
        buffer,
        json::{
            JsonText, MAX_DEPTH,
            raw::{self, Kind},
        },
    },
    exchange::{
        backend::{Content, Failure, Reply},
        shape::LARGEST_MEDIA,
    },
};

/// Here media is in base64 already.
const MEDIA_ROOM: usize = LARGEST_MEDIA / 3 * 4;

/// An attachment is parsed, so a block with more keys and values than this joins the data.
const MOST_TOKENS_ATTACHED: usize = 1000;

/// Structured content and text become the data: one value, or a list of them. Other blocks stay
/// beside it while they fit, and otherwise join the data, which can be read in pages.
///
/// `result` is a valid JSON object, which is walked and never parsed whole, since it may be large.
pub(super) fn reply(result: String, secrets: &Secrets, budget: usize) -> Result<Reply, Failure> {
    let result = secrets.hide_in_result(result)?;
    let [is_error, structured, blocks] =
        raw::fields(&result, ["isError", "structuredContent", "content"]);
    let status = status(is_error == Some("true"));
    let mut data = Data::new(structured);
    let mut attachments = Vec::new();
    let mut media_room = MEDIA_ROOM;
    let mut other_room = budget;
    let blocks = blocks.filter(|it| raw::kind(it) == Kind::Array);
    for block in raw::items(blocks.unwrap_or("[]")) {
        let [kind, text] = raw::fields(block, ["type", "text"]);
        let room = match kind.and_then(raw::string).as_deref() {
            Some("text") => {
                data.add_text(text.unwrap_or(block));
                continue;
            }
            Some("image" | "audio") => &mut media_room,
            _ => &mut other_room,
        };
        match attachment(block, *room) {
            Some(attachment) => {
                *room -= block.len();
                attachments.push(attachment);
            }
            None => data.add(block),
        }
    }
    let data = data.finish();
    // Before the data is put on one line, which may copy it.
    drop(result);
    let content = data.and_then(|data| JsonText::parse(data).ok());
    let content = content.map_or(Content::Empty, Content::Json);
    Ok(Reply { attachments, ..plain(status, content) })
}

fn attachment(block: &str, room: usize) -> Option<ContentBlock> {
    if block.len() > room || raw::outline(block).tokens > MOST_TOKENS_ATTACHED {
        return None;
    }
    serde_json::from_str(block).ok()
}

/// The values of a reply's data, as they are gathered.
struct Data<'a> {
    structured: Option<&'a str>,
    /// Whether the structured content, which comes first, is among the values yet.
    has_structured: bool,
    /// The fingerprints of the structured content, and of its first members. They are taken when
    /// there is a text to compare.
    known: Option<(u64, Vec<u64>)>,
    hasher: RandomState,
    /// With commas between.
    values: String,
    count: usize,
}

impl<'a> Data<'a> {
    fn new(structured: Option<&'a str>) -> Self {
        Self {
            structured,
            has_structured: false,
            known: None,
            hasher: RandomState::new(),
            values: String::new(),
            count: 0,
        }
    }

    fn add(&mut self, value: &str) {
        if self.count > 0 {
            self.values.push(',');
        }
        self.values.push_str(value);
        self.count += 1;
    }

    fn add_structured(&mut self, value: &str) {
        if std::mem::replace(&mut self.has_structured, true) {
            return;
        }
        let comma = if self.count > 0 { "," } else { "" };
        let mut values = buffer::string(value.len() + self.values.len() + 3);
        values.extend([value, comma, &self.values]);
        self.values = values;
        self.count += 1;
    }

    /// Most servers repeat their structured content as text, and an agent need read it only once.
    fn add_text(&mut self, quoted: &str) {
        let text = raw::string(quoted);
        if let Some(structured) = self.structured
            && text.as_deref() == Some(structured)
        {
            return self.add_structured(structured);
        }
        let parsed = text.and_then(|text| JsonText::parse(text.into_owned()).ok());
        if let Some(structured) = self.structured {
            let (whole, members) =
                self.known.get_or_insert_with(|| fingerprints(structured, &self.hasher));
            let as_text = fingerprint(quoted, &self.hasher, 0);
            let as_json = parsed.as_ref().map(|json| fingerprint(json, &self.hasher, 0));
            if let Some(with_every_digit) = &parsed
                && as_json == Some(*whole)
            {
                return self.add_structured(with_every_digit);
            }
            if members.iter().any(|&member| member == as_text || Some(member) == as_json) {
                return;
            }
        }
        let document = parsed.filter(|json| matches!(raw::kind(json), Kind::Object | Kind::Array));
        self.add(document.as_deref().unwrap_or(quoted));
    }

    fn finish(mut self) -> Option<String> {
        if let Some(structured) = self.structured {
            self.add_structured(structured);
        }
        if self.count > 1 {
            self.values.insert(0, '[');
            self.values.push(']');
        }
        (self.count > 0).then_some(self.values)
    }
}

/// The fingerprints of a value, and of the members that a text may repeat.
fn fingerprints(value: &str, hasher: &RandomState) -> (u64, Vec<u64>) {
    const MOST_MEMBERS: usize = 256;
    let object = if raw::kind(value) == Kind::Object { value } else { "{}" };
    let members = raw::members(object).take(MOST_MEMBERS);
    let members = members.map(|member| fingerprint(member.value, hasher, 0));
    (fingerprint(value, hasher, 0), members.collect())
}

/// The same for any two spellings of a value, whatever their escapes and the order of their keys.
fn fingerprint(value: &str, hasher: &RandomState, depth: usize) -> u64 {
    let inner = |value| fingerprint(value, hasher, depth + 1);
    match raw::kind(value) {
        _ if depth > MAX_DEPTH => hasher.hash_one(value),
        Kind::Object => {
            let members = raw::members(value);
            members
                .map(|it| hasher.hash_one((it.name(), inner(it.value))))
                .fold(0, u64::wrapping_add)
        }
        Kind::Array => raw::items(value).fold(1, |all, item| hasher.hash_one((all, inner(item)))),
        Kind::String => hasher.hash_one(("text", raw::string(value).unwrap_or(value.into()))),
        Kind::Scalar => hasher.hash_one(value.parse::<Number>().map_err(|_| value)),
    }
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

fn plain(status: u16, content: Content) -> Reply {
    Reply {
        status,
        headers: HeaderMap::new(),
        content,
        unfinished: false,
        attachments: Vec::new(),
        unredacted: None,
    }
}
