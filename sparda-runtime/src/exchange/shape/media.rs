//! A reply that is not text. It arrives whole or not at all.

use base64::{Engine, prelude::BASE64_STANDARD};
use rmcp::model::{ContentBlock, Resource};
use serde::Serialize;

use super::View;
use crate::{
    base::{buffer, json::JsonText},
    exchange::{
        answer::Answer,
        backend::Reply,
        held::{self, File, Uri},
    },
};

/// Clients pass an image to the model whole or not at all, and stop at 5 MB of base64.
pub(crate) const LARGEST_MEDIA: usize = 3 << 20;

/// The largest file that `_raw` puts inside a result. A request to Gemini holds 20 MB of base64.
const LARGEST_EMBEDDED: usize = 12 << 20;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Described<'a> {
    uri: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    media_type: &'a str,
    bytes: usize,
}

/// Adds the file to `answer`: as media if a model can take it in, and otherwise as a link.
pub(super) fn attach(
    mut answer: Answer,
    reply: &Reply,
    (media_type, bytes): (&str, &[u8]),
    uri: &Uri,
    view: Option<&View>,
) -> Answer {
    let name = held::file_name(&reply.headers);
    let described = Described { uri: uri.as_str(), name, media_type, bytes: bytes.len() };
    answer.data = Some(JsonText::of(&described));
    if let Some(media) = as_media(media_type, bytes) {
        answer.attachments.push(media);
        return answer;
    }
    // Gemini CLI reads no resource that was not listed, and takes a file only from the result.
    let may_embed = bytes.len() <= LARGEST_EMBEDDED;
    if may_embed && view.is_some_and(|view| view.raw) {
        answer.attachments.push(ContentBlock::resource(File::of(reply).contents(uri)));
        return answer;
    }
    let link = Resource::new(uri.as_str(), described.name.as_deref().unwrap_or("file"));
    let link = link.with_mime_type(media_type).with_size(bytes.len() as u64);
    answer.attachments.push(ContentBlock::resource_link(link));
    if !may_embed {
        return answer;
    }
    let hint = match view {
        Some(_) => "Tools take {uri} as a file. `_raw`: true attaches it.",
        None => "Tools take {uri} as a file. `sparda` run, with the uri as command, attaches it.",
    };
    answer.with("hint", hint)
}

/// A model's API refuses the whole request for one picture of another format, or with a wrong label.
fn as_media(media_type: &str, bytes: &[u8]) -> Option<ContentBlock> {
    if bytes.len() > LARGEST_MEDIA {
        return None;
    }
    match media_type {
        "audio/wav" | "audio/x-wav" | "audio/wave" | "audio/mpeg" | "audio/mp3" => {
            Some(ContentBlock::audio(base64(bytes), media_type))
        }
        _ if media_type.starts_with("image/") => {
            let format = picture_format(bytes)?;
            Some(ContentBlock::image(base64(bytes), format))
        }
        _ => None,
    }
}

fn base64(bytes: &[u8]) -> String {
    let mut text = buffer::string(bytes.len().div_ceil(3) * 4);
    BASE64_STANDARD.encode_string(bytes, &mut text);
    text
}

fn picture_format(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}
