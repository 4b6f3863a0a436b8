//! Request bodies.

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use bytes::Bytes;
use http::HeaderValue;
use sparda_core::manifest::Body;

use super::{Unsendable, pairs};
use crate::{crypto, json::Json};

/// The body's content type and bytes.
pub(super) fn encode(kind: Body, value: &Json<'_>) -> Result<(HeaderValue, Bytes), Unsendable> {
    let typed = |name, text: String| Ok((HeaderValue::from_static(name), text.into()));
    match (kind, value.as_scalar()) {
        (Body::Json, _) => typed("application/json", value.to_string()),
        (Body::Form(style), _) => {
            let mut form = String::new();
            pairs::write_members(&mut form, value, style)?;
            typed("application/x-www-form-urlencoded", form)
        }
        (Body::Multipart, _) => multipart(value),
        (Body::Text | Body::Bytes, Some(text)) => typed("text/plain; charset=utf-8", text.into()),
        (Body::Text, None) => Err("must be a string"),
        (Body::Bytes, None) => {
            let file = File::read(value)?.ok_or("must be a string, or a file as {base64}")?;
            Ok((file.media_type, file.bytes.into()))
        }
    }
}

fn multipart(form: &Json<'_>) -> Result<(HeaderValue, Bytes), Unsendable> {
    let Json::Object(fields) = form else { return Err("must be an object of fields and files") };
    // The boundary is random, so no part can be written to contain it.
    let boundary = crypto::random_hex::<16>();
    let mut body = Vec::new();
    for (name, field) in fields {
        let values =
            if let Json::Array(items) = field { items } else { std::slice::from_ref(field) };
        for value in values.iter().filter(|value| **value != Json::Null) {
            let name = quotable(name)?;
            body.extend(
                format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"").bytes(),
            );
            write_part(&mut body, name, value)?;
            body.extend(b"\r\n");
        }
    }
    body.extend(format!("--{boundary}--\r\n").bytes());
    let content_type = format!("multipart/form-data; boundary={boundary}");
    Ok((content_type.try_into().expect("hexadecimal is valid in a header"), body.into()))
}

/// Writes the rest of a part's headers, and its content.
fn write_part(body: &mut Vec<u8>, field: &str, value: &Json<'_>) -> Result<(), Unsendable> {
    if let Some(file) = File::read(value)? {
        let name = quotable(file.name.unwrap_or(field))?;
        body.extend(format!("; filename=\"{name}\"\r\nContent-Type: ").bytes());
        body.extend([file.media_type.as_bytes(), b"\r\n\r\n", &file.bytes].concat());
    } else if let Some(text) = value.as_scalar() {
        body.extend(["\r\n\r\n", text].concat().bytes());
    } else {
        body.extend(format!("\r\nContent-Type: application/json\r\n\r\n{value}").bytes());
    }
    Ok(())
}

/// Parsers disagree on how these are escaped, so a name with one could not arrive as it was sent.
fn quotable(name: &str) -> Result<&str, Unsendable> {
    if name.contains(|c: char| c.is_control() || matches!(c, '"' | '\\')) {
        return Err("has a field or file name with a quote, a backslash or a control character");
    }
    Ok(name)
}

struct File<'a> {
    name: Option<&'a str>,
    media_type: HeaderValue,
    bytes: Vec<u8>,
}

impl<'a> File<'a> {
    fn read(value: &'a Json<'_>) -> Result<Option<Self>, Unsendable> {
        const BASE64: GeneralPurpose = GeneralPurpose::new(
            &alphabet::STANDARD,
            GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
        );
        let text = |key| value.get(key).and_then(Json::as_str);
        let Some(base64) = text("base64") else { return Ok(None) };
        let unwrapped: String = base64.split_ascii_whitespace().collect();
        let media_type = text("mediaType").unwrap_or("application/octet-stream");
        let media_type = media_type.parse::<mime::Mime>().ok().and(media_type.parse().ok());
        Ok(Some(Self {
            name: text("name"),
            media_type: media_type.ok_or("has a `mediaType` that is not of the form image/png")?,
            bytes: BASE64
                .decode(unwrapped)
                .map_err(|_| "has a `base64` that is not valid base64")?,
        }))
    }
}
