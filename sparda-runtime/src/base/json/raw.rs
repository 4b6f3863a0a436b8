//! Walks JSON text one level at a time, without building anything.

use std::borrow::Cow;

use super::{Scanner, scan};
use crate::base::buffer;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Object,
    Array,
    String,
    Scalar,
}

pub(crate) fn kind(value: &str) -> Kind {
    match value.as_bytes().first() {
        Some(b'{') => Kind::Object,
        Some(b'[') => Kind::Array,
        Some(b'"') => Kind::String,
        _ => Kind::Scalar,
    }
}

/// The elements of a valid array. Of an object, its keys and values in turn.
pub(crate) fn items(container: &str) -> impl Iterator<Item = &str> {
    let mut rest = container.get(1..).unwrap_or_default();
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches([',', ':', ' ', '\t', '\r', '\n']);
        let value = Scanner::new(rest).value()?;
        rest = &rest[value.len()..];
        Some(value)
    })
}

/// One member of an object.
#[derive(Clone, Copy)]
pub(crate) struct Member<'a> {
    /// The key as written, with its quotes.
    pub(crate) key: &'a str,
    pub(crate) value: &'a str,
}

impl<'a> Member<'a> {
    pub(crate) fn name(&self) -> Cow<'a, str> {
        string(self.key).unwrap_or(Cow::Borrowed(self.key))
    }
}

/// The members of a valid object.
pub(crate) fn members(object: &str) -> impl Iterator<Item = Member<'_>> {
    let mut values = items(object);
    std::iter::from_fn(move || Some(Member { key: values.next()?, value: values.next()? }))
}

/// The value of one member, if `value` is an object that has it.
pub(crate) fn field<'a>(value: &'a str, name: &str) -> Option<&'a str> {
    let object = Some(value).filter(|value| kind(value) == Kind::Object)?;
    members(object).find(|member| member.name() == name).map(|member| member.value)
}

/// As [`field`], for several members in one pass.
#[cfg(feature = "upstreams")]
pub(crate) fn fields<'a, const N: usize>(value: &'a str, names: [&str; N]) -> [Option<&'a str>; N] {
    let mut found = [None; N];
    for member in members(if kind(value) == Kind::Object { value } else { "{}" }) {
        let name = member.name();
        if let Some(index) = names.iter().position(|wanted| *wanted == name) {
            found[index].get_or_insert(member.value);
        }
    }
    found
}

/// What a JSON string says. `None` for another kind of value, or for half a surrogate pair.
pub(crate) fn string(value: &str) -> Option<Cow<'_, str>> {
    let inner = value.strip_prefix('"')?.strip_suffix('"')?;
    if inner.contains('\\') { serde_json::from_str(value).ok() } else { Some(inner.into()) }
}

/// The length, with its quotes, of the string that `text` begins with, and whether it has an escape.
/// One that is not closed takes all of the text.
pub(super) fn string_extent(text: &[u8]) -> (usize, bool) {
    let mut at = 1;
    let mut has_escape = false;
    while let Some(found) = scan::next_special(text, at) {
        match text[found] {
            b'"' => return (found + 1, has_escape),
            b'\\' => (at, has_escape) = (found + 2, true),
            _ => at = found + 1,
        }
    }
    (text.len(), true)
}

/// The strings, scalars and punctuation of any text, valid or not, without the space between them.
pub(crate) fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = text.trim_ascii_start();
        let length = match text.as_bytes() {
            [] => return None,
            [b'"', ..] => string_extent(text.as_bytes()).0,
            [b'[' | b']' | b'{' | b'}' | b',' | b':', ..] => 1,
            [_, rest @ ..] => 1 + rest.iter().take_while(|byte| !ends_scalar(**byte)).count(),
        };
        let token;
        (token, text) = text.split_at(length);
        Some(token)
    })
}

fn ends_scalar(byte: u8) -> bool {
    matches!(byte, 0..=b' ' | b'"' | b'[' | b']' | b'{' | b'}' | b',' | b':')
}

/// Writes the separator that the next entry of an open array or object needs.
pub(crate) fn separate(out: &mut String) {
    if !matches!(out.as_bytes().last(), Some(b'[' | b'{')) {
        out.push(',');
    }
}

/// The size of a text's structure.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Outline {
    /// The most arrays and objects that are open at once.
    pub(crate) depth: usize,
    /// How many keys and values there are, or a few more.
    pub(crate) tokens: usize,
    /// How many arrays and objects there are.
    pub(crate) containers: usize,
}

impl Outline {
    /// About the bytes that a tree of it takes. For a list of small numbers, that is eighteen times
    /// its text.
    pub(crate) fn room_when_parsed(&self) -> usize {
        self.tokens * 36 + self.containers * 160
    }
}

/// Measures any text, valid or not.
pub(crate) fn outline(text: &str) -> Outline {
    let mut outline = Outline::default();
    let mut depth = 0_usize;
    for token in tokens(text) {
        match token {
            "[" | "{" => {
                depth += 1;
                outline.depth = outline.depth.max(depth);
                outline.tokens += 1;
                outline.containers += 1;
            }
            "]" | "}" => depth = depth.saturating_sub(1),
            "," | ":" => outline.tokens += 1,
            _ => {}
        }
    }
    outline
}

/// Whether `serde_json::Value` would change one of the numbers in `value`.
pub(crate) fn has_long_number(value: &str) -> bool {
    // Fifteen digits always survive a trip through `f64`.
    tokens(value).any(|token| {
        kind(token) == Kind::Scalar
            && token.bytes().filter(u8::is_ascii_digit).count() > 15
            && !token.parse::<serde_json::Number>().is_ok_and(|number| number.to_string() == token)
    })
}

pub(crate) fn minify(value: &str) -> String {
    let mut line = buffer::string(value.len());
    line.extend(tokens(value));
    // What the white space took must not stay with a reply that is kept.
    line.shrink_to_fit();
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn walks_members_as_written() {
        let object = r#"{ "a\u0062" : 1e400 , "c":[ "],\"" ,{}], "":null}"#;
        let found: Vec<_> = members(object).map(|m| (m.name().into_owned(), m.value)).collect();
        let expected = [("ab", "1e400"), ("c", r#"[ "],\"" ,{}]"#), ("", "null")];
        assert_eq!(found, expected.map(|(name, value)| (name.to_owned(), value)));
    }

    #[test]
    fn brackets_and_spaces_in_strings_are_text() {
        let text = r#"[ "[[[ \" \\", [ ] ]"#;
        assert_eq!(outline(text), Outline { depth: 2, tokens: 3, containers: 2 });
        assert_eq!(minify(text), r#"["[[[ \" \\",[]]"#);
    }
}
