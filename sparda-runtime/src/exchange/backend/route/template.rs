//! A route's path: filling it in so that it stays that route, and matching paths against it.

use std::fmt;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use sparda_core::path::{self, Part};

use super::{Unsendable, pairs::RESERVED};

/// What cannot stand in a URL's path even in a route's own text.
const NOT_IN_PATHS: &AsciiSet =
    &CONTROLS.add(b' ').add(b'?').add(b'#').add(b'<').add(b'>').add(b'`');

#[derive(Debug)]
pub(crate) struct Template {
    text: String,
    segments: Vec<Vec<Piece>>,
}

#[derive(Debug)]
enum Piece {
    Literal { text: String, encoded: String },
    Param(String),
    Wildcard(String),
}

impl Template {
    pub(crate) fn new(text: String) -> Self {
        let piece = |part| match part {
            Part::Literal(text) => Piece::Literal {
                text: text.to_owned(),
                encoded: utf8_percent_encode(text, NOT_IN_PATHS).collect(),
            },
            Part::Param(name) => Piece::Param(name.to_owned()),
            Part::Wildcard(name) => Piece::Wildcard(name.to_owned()),
        };
        let segments = text.strip_prefix('/').unwrap_or(&text).split('/');
        let segments = segments.map(|segment| path::parts(segment).map(piece).collect()).collect();
        Self { text, segments }
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.text
    }

    pub(crate) fn params(&self) -> impl Iterator<Item = &str> {
        path::params(&self.text)
    }

    /// Whether `other` is this path, whatever it calls its parameters.
    #[cfg(feature = "axum")]
    pub(crate) fn has_shape_of(&self, other: &str) -> bool {
        self.text == other || path::shape(&self.text).eq(path::shape(other))
    }

    /// The encoded path, or the parameter that would lead it astray. An encoded slash is safe only
    /// `in_process`, where no proxy can decode it on the way.
    pub(super) fn fill<'v>(
        &self,
        value_of: impl Fn(&str) -> Option<&'v str>,
        in_process: bool,
    ) -> Result<String, (&str, Unsendable)> {
        let mut path = String::with_capacity(self.text.len() + 32);
        for segment in &self.segments {
            path.push('/');
            for piece in segment {
                let name = match piece {
                    Piece::Literal { encoded, .. } => {
                        path.push_str(encoded);
                        continue;
                    }
                    Piece::Param(name) | Piece::Wildcard(name) => name.as_str(),
                };
                let value = value_of(name).ok_or((name, "must be a string or a number"))?;
                check_value(value, piece, segment, in_process).map_err(|reason| (name, reason))?;
                if value.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
                    path.push_str(value);
                    continue;
                }
                let slash = if matches!(piece, Piece::Wildcard(_)) { "/" } else { "%2F" };
                for (index, part) in value.split('/').enumerate() {
                    path.push_str(if index == 0 { "" } else { slash });
                    path.extend(utf8_percent_encode(part, RESERVED));
                }
            }
        }
        Ok(path)
    }

    /// The decoded values of the parameters, in order, if `path` matches.
    pub(crate) fn capture(&self, path: &str) -> Option<Vec<String>> {
        let decode = |text| percent_decode_str(text).decode_utf8_lossy();
        let mut values = Vec::new();
        let mut rest = Some(path.strip_prefix('/')?);
        for pieces in &self.segments {
            let whole = rest?;
            let text;
            (text, rest) = match whole.split_once('/') {
                Some((text, after)) if rank(pieces) > 0 => (text, Some(after)),
                _ => (whole, None),
            };
            capture_segment(pieces, &decode(text), &mut values)?;
        }
        rest.is_none().then_some(values)
    }

    /// Whether a path filled from `other` could match this too, and be routed here by preference:
    /// at the first segment where they differ, this one is the more literal.
    pub(super) fn could_outrank(&self, other: &Self) -> bool {
        let overlap = self.segments.iter().zip(&other.segments).all(|pair| match pair {
            (a, b) if rank(a) == 3 && rank(b) == 3 => literal(a) == literal(b),
            _ => true,
        });
        overlap && self.segments.iter().map(|s| rank(s)).gt(other.segments.iter().map(|s| rank(s)))
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

fn check_value(
    value: &str,
    piece: &Piece,
    segment: &[Piece],
    in_process: bool,
) -> Result<(), Unsendable> {
    let is_wildcard = matches!(piece, Piece::Wildcard(_));
    let separators = segment.get(1..segment.len() - 1).unwrap_or_default();
    let is_separator =
        |piece: &Piece| matches!(piece, Piece::Literal { text, .. } if value.contains(text));
    let mut parts = value.as_bytes().split(|byte| matches!(byte, b'/' | b'\\'));
    if value.is_empty() {
        Err("is part of the path, so it cannot be empty")
    } else if parts.any(|part| matches!(part, b"." | b"..")) {
        Err("is part of the path, so it cannot be or contain `.` or `..`")
    } else if is_wildcard && (value.starts_with('/') || value.contains("//")) {
        Err("is the rest of the path, so it cannot start with a slash or hold two in a row")
    } else if !in_process && (value.contains('\\') || (value.contains('/') && !is_wildcard)) {
        Err("is part of the path, so it cannot contain a slash")
    } else if separators.iter().any(is_separator) {
        Err("cannot contain the text that separates it from the next part of the path")
    } else {
        Ok(())
    }
}

fn capture_segment(pieces: &[Piece], mut text: &str, values: &mut Vec<String>) -> Option<()> {
    for (index, piece) in pieces.iter().enumerate() {
        if let Piece::Literal { text: literal, .. } = piece {
            text = text.strip_prefix(literal.as_str())?;
            continue;
        }
        let end = match &pieces[index + 1..] {
            [Piece::Literal { text: suffix, .. }] => text.rfind(suffix.as_str())?,
            [Piece::Literal { text: separator, .. }, ..] => text.find(separator.as_str())?,
            _ => text.len(),
        };
        values.push(Some(&text[..end]).filter(|value| !value.is_empty())?.to_owned());
        text = &text[end..];
    }
    text.is_empty().then_some(())
}

/// How literal a segment is, which is the order that routers try them in.
fn rank(segment: &[Piece]) -> u8 {
    match segment {
        [.., Piece::Wildcard(_)] => 0,
        [Piece::Param(_)] => 1,
        _ if segment.iter().any(|piece| matches!(piece, Piece::Param(_))) => 2,
        _ => 3,
    }
}

fn literal(segment: &[Piece]) -> Option<&str> {
    if let [Piece::Literal { text, .. }] = segment { Some(text) } else { None }
}

#[cfg(test)]
mod tests {
    use super::Template;

    fn template(text: &str) -> Template {
        Template::new(text.to_owned())
    }

    #[test]
    fn values_that_would_change_the_route_are_refused() {
        let fill = |text, value, in_process| template(text).fill(|_| Some(value), in_process).ok();
        assert_eq!(fill("/a/{x}", "b/c d?", true).unwrap(), "/a/b%2Fc%20d%3F");
        assert_eq!(fill("/a/{*x}", "b/c d", false).unwrap(), "/a/b/c%20d");
        assert_eq!(fill("/a/{x}.json", "b.json", false).unwrap(), "/a/b.json.json");
        for value in ["", ".", "..", "../b", "b/..", r"..\b"] {
            assert_eq!((fill("/a/{x}", value, true), fill("/a/{*x}", value, true)), (None, None));
        }
        assert_eq!(fill("/a/{x}", "b/c", false), None);
        assert_eq!(fill("/a/{x}-{y}", "1-2", true), None);
    }

    #[test]
    fn the_more_literal_route_wins() {
        let takes = |rival: &str, own, path| {
            template(rival).could_outrank(&template(own)) && template(rival).capture(path).is_some()
        };
        assert!(takes("/users/export", "/users/{id}", "/users/export"));
        assert!(takes("/users/{id}.csv", "/users/{id}", "/users/7.csv"));
        assert!(takes("/files/{id}/purge", "/files/{*rest}", "/files/7/purge"));
        assert!(takes("/a/b/{y}", "/a/{x}/c", "/a/b/c"));
        assert!(!takes("/a/{x}/c", "/a/b/{y}", "/a/b/c"));
        assert!(!takes("/users/{id}", "/users/export", "/users/export"));
        assert!(!takes("/users/export", "/users/{id}", "/users/7"));
    }
}
