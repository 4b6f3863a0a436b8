//! An editable JSON value that borrows from the text it was parsed from.

use std::{borrow::Cow, collections::HashSet, fmt};

use serde_json::value::RawValue;

use super::{
    JsonText,
    raw::{self, Kind},
};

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
        let string = |value| raw::string(value).ok_or(ParseError::NotUnicode);
        let inner = depth.checked_sub(1).ok_or(ParseError::TooDeep);
        Ok(match raw::kind(value) {
            Kind::Object => {
                let depth = inner?;
                let members = raw::members(value)
                    .map(|member| Ok((string(member.key)?, Self::from_valid(member.value, depth)?)))
                    .collect::<Result<Vec<_>, ParseError>>()?;
                if let Some(key) = repeated_key(&members) {
                    return Err(ParseError::DuplicateKey(crate::text::excerpt(key, 64)));
                }
                Self::Object(members)
            }
            Kind::Array => {
                let depth = inner?;
                let items = raw::items(value).map(|item| Self::from_valid(item, depth));
                Self::Array(items.collect::<Result<_, _>>()?)
            }
            Kind::String => Self::String(string(value)?),
            Kind::Scalar => match value {
                "null" => Self::Null,
                "true" => Self::Bool(true),
                "false" => Self::Bool(false),
                number => Self::Number(number.into()),
            },
        })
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
        JsonText::assembled(self.to_string())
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
        let mut text = String::new();
        write(self, &mut text);
        f.write_str(&text)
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
    out.push('"');
    if text.bytes().any(|byte| matches!(byte, ..0x20 | b'"' | b'\\')) {
        super::push_escaped(out, text);
    } else {
        out.push_str(text);
    }
    out.push('"');
}
