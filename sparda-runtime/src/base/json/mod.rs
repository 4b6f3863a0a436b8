//! JSON that keeps every digit and the order of every key.
//!
//! `serde_json::Value` does that only with cargo features that would change the app's own output,
//! so the runtime works on the text: [`raw`] walks it, and [`Json`] is a tree for editing.

pub(crate) mod diff;
mod escape;
mod fields;
pub(crate) mod portable;
pub(crate) mod raw;
mod scan;
mod tree;

use std::{
    ops::Deref,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

pub(crate) use self::{escape::push_escaped, fields::Fields, scan::Scanner, tree::Json};
use crate::base::buffer;

/// How deep the runtime follows a reply's nesting, which is also as deep as serde_json goes.
pub(crate) const MAX_DEPTH: usize = 128;

/// The text of one valid JSON value, on one line and cheap to clone.
#[derive(Clone, Debug)]
pub(crate) struct JsonText(Arc<Texts>);

#[derive(Debug)]
struct Texts {
    plain: String,
    is_portable: OnceLock<bool>,
    was_escaped: AtomicBool,
    /// Kept from the second time on, so that a recycled answer is not escaped again.
    escaped: OnceLock<Vec<u8>>,
}

impl JsonText {
    /// Checks `text`, and gives it back if it is not JSON.
    pub(crate) fn parse(text: String) -> Result<Self, String> {
        let mut scanner = Scanner::new(&text);
        let (Some(value), true) = (scanner.value(), scanner.is_done()) else { return Err(text) };
        let is_ordinary = !scanner.saw_oddity;
        if scanner.saw_line_break || value.len() < text.len() {
            return Ok(Self::new(raw::minify(value), is_ordinary));
        }
        Ok(Self::new(text, is_ordinary))
    }

    /// Takes text that the runtime put together from valid pieces.
    pub(crate) fn assembled(plain: String) -> Self {
        Self::new(plain, false)
    }

    fn new(plain: String, is_ordinary: bool) -> Self {
        let is_portable = if is_ordinary { true.into() } else { OnceLock::new() };
        let was_escaped = AtomicBool::new(false);
        Self(Arc::new(Texts { plain, is_portable, was_escaped, escaped: OnceLock::new() }))
    }

    /// See [`portable::is_portable`].
    pub(crate) fn is_portable(&self) -> bool {
        *self.0.is_portable.get_or_init(|| portable::is_portable(self))
    }

    pub(crate) fn of(value: &(impl Serialize + ?Sized)) -> Self {
        Self::assembled(to_string(value))
    }

    /// Appends the text as it stands inside a JSON string.
    pub(crate) fn push_escaped(&self, out: &mut Vec<u8>) {
        if !self.0.was_escaped.swap(true, Relaxed) {
            return push_escaped(out, self);
        }
        out.extend_from_slice(self.0.escaped.get_or_init(|| {
            let mut escaped = buffer::bytes(self.len() * 5 / 4);
            push_escaped(&mut escaped, self);
            escaped
        }));
    }
}

impl Deref for JsonText {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0.plain
    }
}

impl PartialEq for JsonText {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Serialize for JsonText {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let raw: &RawValue = serde_json::from_str(self).map_err(serde::ser::Error::custom)?;
        raw.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for JsonText {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Box::<RawValue>::deserialize(deserializer).map(|raw| Self::assembled(raw.get().to_owned()))
    }
}

/// About the bytes that a call holds for arguments of this `length` and `outline`: their tree, and
/// the copies that a write makes to send, show and store them.
pub(crate) fn room_for_arguments(length: usize, outline: &raw::Outline) -> usize {
    const COPIES: usize = 6;
    length * COPIES + outline.room_when_parsed()
}

pub(crate) fn to_string(value: &(impl Serialize + ?Sized)) -> String {
    let mut out = buffer::Writer(Vec::with_capacity(128));
    serde_json::to_writer(&mut out, value).expect("the runtime's own types have only string keys");
    String::from_utf8(out.0).expect("serde_json writes UTF-8")
}

/// `text` as a JSON string.
pub(crate) fn quote(text: &str) -> String {
    to_string(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_line_break_between_tokens_is_taken_out() {
        for text in ["[1,\r2]", "[1,\n2]", "[1,\r\n2]"] {
            assert_eq!(&*JsonText::parse(text.to_owned()).unwrap(), "[1,2]");
        }
    }
}
