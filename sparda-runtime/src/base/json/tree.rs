//! An editable JSON value that borrows from the text it was parsed from.

use std::{borrow::Cow, collections::HashSet, fmt};

use serde_json::value::RawValue;

use super::{JsonText, escape, raw};
use crate::base::buffer;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Json<'a> {
    Null,
    Bool(bool),
    /// The number as it was written.
    Number(Cow<'a, str>),
    String(Cow<'a, str>),
    Array(Vec<Json<'a>>),
    Object(Vec<(Cow<'a, str>, Json<'a>)>),
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ParseError {
    #[error(transparent)]
    Syntax(#[from] serde_json::Error),
    #[error("arrays and objects are nested too deeply")]
    TooDeep,
    #[error("the key {0:?} appears twice")]
    DuplicateKey(String),
    #[error("a string holds half of a surrogate pair, which is not Unicode")]
    NotUnicode,
}

impl<'a> Json<'a> {
    pub(crate) const EMPTY_OBJECT: Self = Self::Object(Vec::new());

    /// Parses text that nests at most `depth` arrays and objects.
    pub(crate) fn parse(text: &'a str, depth: usize) -> Result<Self, ParseError> {
        Self::from_valid(serde_json::from_str::<&RawValue>(text)?.get(), depth)
    }

    /// Like [`Json::parse`], for text whose syntax has been checked.
    pub(crate) fn from_valid(value: &'a str, depth: usize) -> Result<Self, ParseError> {
        Parser { rest: value }.value(depth)
    }

    /// An object's members; nothing for any other value.
    pub(crate) fn members(&self) -> &[(Cow<'a, str>, Self)] {
        if let Self::Object(members) = self { members } else { &[] }
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Self> {
        self.members().iter().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    pub(crate) fn remove(&mut self, name: &str) -> Option<Self> {
        let Self::Object(members) = self else { return None };
        let index = members.iter().position(|(key, _)| key == name)?;
        Some(members.remove(index).1)
    }

    /// The value, with null left in its place.
    pub(crate) fn take(&mut self) -> Self {
        std::mem::replace(self, Self::Null)
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    /// A string, number or boolean as it is spelled in a URL or a form.
    pub(crate) fn as_scalar(&self) -> Option<&str> {
        match self {
            Self::String(text) | Self::Number(text) => Some(text),
            Self::Bool(value) => Some(if *value { "true" } else { "false" }),
            _ => None,
        }
    }

    pub(crate) fn to_text(&self) -> JsonText {
        JsonText::assembled(self.to_json())
    }

    pub(crate) fn to_json(&self) -> String {
        let mut text = buffer::string(self.length());
        write(self, &mut text);
        text
    }

    /// The most bytes that its text takes, if no string needs an escape.
    fn length(&self) -> usize {
        let inside = match self {
            Self::Array(items) => items.iter().map(Self::length).sum(),
            Self::Object(members) => members.iter().map(|(k, v)| k.len() + 3 + v.length()).sum(),
            scalar => scalar.as_scalar().unwrap_or("null").len(),
        };
        inside + 3
    }

    pub(crate) fn into_owned(self) -> Json<'static> {
        let own = |text: Cow<'_, str>| Cow::Owned(text.into_owned());
        match self {
            Self::Null => Json::Null,
            Self::Bool(value) => Json::Bool(value),
            Self::Number(text) => Json::Number(own(text)),
            Self::String(text) => Json::String(own(text)),
            Self::Array(items) => Json::Array(items.into_iter().map(Json::into_owned).collect()),
            Self::Object(members) => Json::Object(
                members.into_iter().map(|(key, value)| (own(key), value.into_owned())).collect(),
            ),
        }
    }
}

/// Builds the tree in one pass. The syntax is known to be right, so it need only tell tokens apart.
struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn value(&mut self, depth: usize) -> Result<Json<'a>, ParseError> {
        match self.peek() {
            b'"' => self.string().map(Json::String),
            b'[' | b'{' if depth == 0 => Err(ParseError::TooDeep),
            b'[' => self.entries(|parser| parser.value(depth - 1)).map(Json::Array),
            b'{' => {
                let members = self.entries(|it| Ok((it.string()?, it.value(depth - 1)?)))?;
                match repeated_key(&members) {
                    Some(key) => Err(ParseError::DuplicateKey(crate::base::text::excerpt(key, 64))),
                    None => Ok(Json::Object(members)),
                }
            }
            _ => {
                let end =
                    self.rest.bytes().position(|b| matches!(b, 0..=b' ' | b',' | b']' | b'}'));
                Ok(match self.take(end.unwrap_or(self.rest.len())) {
                    "null" => Json::Null,
                    "true" => Json::Bool(true),
                    "false" => Json::Bool(false),
                    number => Json::Number(number.into()),
                })
            }
        }
    }

    fn entries<T>(
        &mut self,
        entry: impl Fn(&mut Self) -> Result<T, ParseError>,
    ) -> Result<Vec<T>, ParseError> {
        let mut entries = Vec::new();
        self.take(1);
        while !matches!(self.peek(), b']' | b'}') {
            buffer::reserve(&mut entries, 1);
            entries.push(entry(self)?);
        }
        self.take(1);
        Ok(entries)
    }

    fn string(&mut self) -> Result<Cow<'a, str>, ParseError> {
        let (length, has_escape) = raw::string_extent(self.rest.as_bytes());
        match self.take(length) {
            quoted if has_escape => {
                serde_json::from_str(quoted).map_err(|_| ParseError::NotUnicode)
            }
            quoted => Ok(quoted[1..length - 1].into()),
        }
    }

    /// Skips white space and separators, and returns the first byte of the next token.
    fn peek(&mut self) -> u8 {
        let is_gap = |byte: &u8| matches!(byte, 0..=b' ' | b',' | b':');
        self.take(self.rest.bytes().take_while(is_gap).count());
        self.rest.bytes().next().unwrap_or(b']')
    }

    fn take(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at_checked(length).unwrap_or((self.rest, ""));
        taken
    }
}

/// Two readers can disagree about which of two equal keys counts, so a request has none.
fn repeated_key<'m>(members: &'m [(Cow<'_, str>, Json<'_>)]) -> Option<&'m str> {
    let mut keys = members.iter().map(|(key, _)| key.as_ref());
    if members.len() <= 16 {
        let seen_before = |(at, key): &(usize, &str)| members[..*at].iter().any(|m| m.0 == *key);
        return keys.enumerate().find(seen_before).map(|(_, key)| key);
    }
    let mut seen = HashSet::new();
    keys.find(|key| !seen.insert(*key))
}

impl fmt::Display for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.to_json())
    }
}

fn write(value: &Json<'_>, out: &mut String) {
    match value {
        Json::String(text) => write_string(text, out),
        Json::Array(items) => {
            out.push('[');
            for item in items {
                raw::separate(out);
                write(item, out);
            }
            out.push(']');
        }
        Json::Object(members) => {
            out.push('{');
            for (key, member) in members {
                raw::separate(out);
                write_string(key, out);
                out.push(':');
                write(member, out);
            }
            out.push('}');
        }
        scalar => out.push_str(scalar.as_scalar().unwrap_or("null")),
    }
}

fn write_string(text: &str, out: &mut String) {
    if escape::needs_escape(text.as_bytes()) {
        return out.push_str(&super::quote(text));
    }
    out.push('"');
    out.push_str(text);
    out.push('"');
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_any_spacing_and_keeps_digits_and_order() {
        let text =
            " {\"z\\u0061\" :\r\n[ 1.10 ,-2e3,\ttrue , null,{ }, [] ], \"\": \"\\\\\\\"é,]\" } ";
        let plain = r#"{"za":[1.10,-2e3,true,null,{},[]],"":"\\\"é,]"}"#;
        assert_eq!(Json::parse(text, 3).unwrap().to_json(), plain);
        assert!(matches!(Json::parse(text, 2), Err(ParseError::TooDeep)));
        assert!(matches!(
            Json::parse(r#"{"a":1,"\u0061":2}"#, 1),
            Err(ParseError::DuplicateKey(_))
        ));
        assert!(matches!(Json::parse(r#"["\ud800"]"#, 1), Err(ParseError::NotUnicode)));
    }
}
