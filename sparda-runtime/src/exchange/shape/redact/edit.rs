//! Applies the rules to JSON in one pass over its text. Nothing is copied until something changes.

use std::{borrow::Cow, ops::Range};

use serde::de::IgnoredAny;
use serde_json::Deserializer;
use sparda_core::secret;

use super::{
    Masked, Withheld, database,
    rules::{DELIMITERS, Rest, Rules},
};
use crate::base::{
    buffer,
    json::{MAX_DEPTH, raw},
    text::{mask, secrets},
};

const HIDDEN_VALUE: &str = "\"***\"";

pub(super) struct Edited {
    /// `None` if there was nothing to change.
    pub(super) text: Option<String>,
    pub(super) masked: Masked,
}

/// `is_stream` is whether `json` is the list of a stream's events.
pub(super) fn edit(json: &str, rules: &Rules, is_stream: bool) -> Result<Edited, Withheld> {
    let mut editor = Editor {
        rules,
        json,
        is_stream,
        at: 0,
        out: String::new(),
        copied: 0,
        masked: Masked::default(),
        column: None,
        has_rows: false,
    };
    editor.value(Place::ROOT)?;
    if let (Some(withheld), true) = (editor.column, editor.has_rows) {
        return Err(withheld);
    }
    let text = (editor.copied > 0).then(|| editor.out + &json[editor.copied..]);
    Ok(Edited { text, masked: editor.masked })
}

struct Editor<'a> {
    rules: &'a Rules,
    json: &'a str,
    is_stream: bool,
    /// How much of `json` has been read.
    at: usize,
    /// The edited form of `json[..copied]`.
    out: String,
    copied: usize,
    masked: Masked,
    /// Set once a string may be the name of a hidden column. With rows anywhere in the reply, its
    /// values are then where no key points to them.
    column: Option<Withheld>,
    has_rows: bool,
}

/// Where a value stands.
#[derive(Clone, Copy)]
struct Place<'p, 'a> {
    depth: usize,
    /// The nearest key above it.
    key: &'p str,
    in_list: bool,
    /// Whether this is where a table would name its columns.
    may_be_heading: bool,
    begun: &'p [Rest<'a>],
    kind: Kind,
}

impl Place<'_, '_> {
    const ROOT: Self = Self {
        depth: 0,
        key: "",
        in_list: false,
        may_be_heading: true,
        begun: &[],
        kind: Kind::Ordinary,
    };
}

/// What the keys above a value say of it.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Ordinary,
    Secret,
    Paging,
}

/// Set for a string that is nothing but a hidden name, with the rule that hides it.
type Label = Option<Withheld>;

impl<'a> Editor<'a> {
    fn value(&mut self, place: Place<'_, 'a>) -> Result<Label, Withheld> {
        match self.peek() {
            b'"' => return Ok(self.string(place)),
            b'{' | b'[' if place.depth >= MAX_DEPTH => {
                let has_fields = self.rules.has_fields();
                return Err(if has_fields { Withheld::Redacted } else { Withheld::Secrets });
            }
            b'{' => self.object(place)?,
            b'[' => self.list(place)?,
            _ => self.scalar(place),
        }
        Ok(None)
    }

    fn list(&mut self, place: Place<'_, 'a>) -> Result<(), Withheld> {
        self.has_rows |= place.in_list;
        self.at += 1;
        let may_be_heading = place.may_be_heading || place.in_list;
        while self.next_entry() {
            self.value(Place { depth: place.depth + 1, in_list: true, may_be_heading, ..place })?;
        }
        Ok(())
    }

    fn object(&mut self, place: Place<'_, 'a>) -> Result<(), Withheld> {
        let start_in_out = self.out.len() + self.at - self.copied;
        self.at += 1;
        let mut previous_end = self.at;
        let mut has_kept_any = false;
        let mut has_value = false;
        let mut label = None;
        while self.next_entry() {
            let member_start = self.at;
            let key = self.key();
            if let Some(begun) = self.rules.descend(place.begun, &key) {
                if !has_kept_any && member_start > previous_end {
                    // The comma after members that were removed.
                    self.replace(previous_end..member_start, "");
                }
                has_kept_any = true;
                let kind = self.kind_under(place, &key);
                let below = Place {
                    depth: place.depth + 1,
                    key: &key,
                    in_list: false,
                    may_be_heading: self.rules.names_columns(&key)
                        || self.rules.names_columns(place.key),
                    begun: &begun,
                    kind,
                };
                let found = self.value(below)?;
                if mask::holds_value(&key) {
                    has_value = true;
                } else {
                    label = label.or(found);
                }
            } else {
                self.take_value();
                self.replace(previous_end..self.at, "");
                self.masked.removed = true;
            }
            previous_end = self.at;
        }
        if let (Some(rule), true) = (label, has_value) {
            self.mask_values_of_pair(start_in_out, rule);
        }
        Ok(())
    }

    fn kind_under(&self, above: Place<'_, 'a>, key: &str) -> Kind {
        if !self.rules.masks_secrets {
            return Kind::Ordinary;
        }
        let is_part_of_paging = above.kind == Kind::Paging
            && ["token", "href", "url"].iter().any(|part| key.eq_ignore_ascii_case(part));
        // An object called `session` is seldom a secret as a whole.
        let is_within_secret =
            above.kind == Kind::Secret && !above.key.eq_ignore_ascii_case("session");
        if is_within_secret {
            Kind::Secret
        } else if is_part_of_paging || secret::is_for_paging(key) {
            Kind::Paging
        } else if secret::is_likely(key) {
            Kind::Secret
        } else {
            Kind::Ordinary
        }
    }

    /// Rewrites the object that has just been read, such as `{"name": "phone", "value": "555"}`.
    fn mask_values_of_pair(&mut self, start_in_out: usize, rule: Withheld) {
        self.replace(self.at..self.at, "");
        let object = self.out.split_off(start_in_out);
        self.out.push('{');
        for member in raw::members(&object) {
            let value = if mask::holds_value(&member.name()) { HIDDEN_VALUE } else { member.value };
            raw::separate(&mut self.out);
            self.out.extend([member.key, ":", value]);
        }
        self.out.push('}');
        self.note(rule);
    }

    fn string(&mut self, place: Place<'_, 'a>) -> Label {
        let whole = self.take_value();
        let inside = &self.json[whole.start + 1..whole.end - 1];
        if inside.is_empty() {
            return None;
        }
        if place.kind == Kind::Secret {
            self.mask(whole, Withheld::Secrets);
            return None;
        }
        // Escapes are searched as they stand, unless one may spell a letter of a name.
        let text = if self.rules.has_fields() && inside.contains("\\u") {
            decoded(&self.json[whole.clone()])
        } else {
            Cow::Borrowed(inside)
        };
        let mentions_field = self.rules.mentions_field(text.as_bytes());
        let label = if mentions_field && self.rules.is_field(&text) {
            Some(Withheld::Redacted)
        } else {
            self.rules.is_secret_name(&text).then_some(Withheld::Secrets)
        };
        if label.is_some() {
            // A secret's name is a guess, and elsewhere more likely data: `"method": "password"`.
            if mentions_field || place.may_be_heading {
                self.column = self.column.or(label);
            }
            return label;
        }

        let heading =
            if mentions_field || self.rules.masks_secrets { self.heading(&text) } else { None };
        match heading {
            Some((rule, true)) => self.mask(whole, rule),
            Some((rule, false)) => {
                self.column = self.column.or(Some(rule));
                self.mask_text(whole, place, mentions_field);
            }
            None => {
                self.has_rows = self.has_rows || self.may_be_row(place, inside);
                self.mask_text(whole, place, mentions_field);
            }
        }
        None
    }

    /// The rule that hides a column which the first line names, and whether rows follow in `text`.
    fn heading(&self, text: &str) -> Option<(Withheld, bool)> {
        let (first, rows) = text.split_once("\\n").unwrap_or((text, ""));
        let rule = if first.contains('\\') {
            self.rules.heading(&decoded(&format!("\"{first}\"")))
        } else {
            self.rules.heading(first)
        };
        Some((rule?, !rows.is_empty()))
    }

    /// A stream's events and an MCP server's blocks of text may be the lines of one document.
    fn may_be_row(&self, place: Place<'_, 'a>, text: &str) -> bool {
        if place.in_list {
            place.depth == 1 || text.contains(DELIMITERS) || text.contains("\\t")
        } else {
            self.is_stream && place.depth == 2 && place.key == "data"
        }
    }

    /// A redacted field's value could be anywhere in a text that mentions it, so all of that goes.
    /// A secret's extent is known.
    fn mask_text(&mut self, whole: Range<usize>, place: Place<'_, 'a>, mentions_field: bool) {
        if mentions_field {
            self.mask(whole, Withheld::Redacted);
        } else if self.rules.masks_secrets {
            let start = whole.start + 1;
            let text = &self.json[start..whole.end - 1];
            if database::is_in_base64(text) {
                self.mask(whole, Withheld::Database);
            } else if place.kind == Kind::Paging {
                self.mask_each(start, secrets::find_beside_cursors(text));
            } else {
                self.mask_each(start, secrets::find(text));
            }
        }
    }

    /// The places of the secrets are counted from `start`.
    fn mask_each(&mut self, start: usize, secrets: impl Iterator<Item = Range<usize>>) {
        for secret in secrets {
            self.replace(start + secret.start..start + secret.end, mask::HIDDEN);
            self.note(Withheld::Secrets);
        }
    }

    /// A number is a secret only under a secret's own name, as a one-time code is.
    fn scalar(&mut self, place: Place<'_, 'a>) {
        let whole = self.take_value();
        let value = &self.json[whole.clone()];
        if place.kind == Kind::Secret
            && value.len() >= 4
            && value.bytes().all(|byte| byte.is_ascii_digit())
            && secret::is_likely(place.key)
            && !secrets::is_count(place.key, value)
        {
            self.mask(whole, Withheld::Secrets);
        }
    }

    fn mask(&mut self, value: Range<usize>, rule: Withheld) {
        self.replace(value, HIDDEN_VALUE);
        self.note(rule);
    }

    fn note(&mut self, rule: Withheld) {
        match rule {
            Withheld::Redacted => self.masked.redacted = true,
            Withheld::Secrets | Withheld::Database => self.masked.secrets = true,
        }
    }

    fn replace(&mut self, range: Range<usize>, with: &str) {
        if self.copied == 0 {
            self.out = buffer::string(self.json.len());
        }
        self.out.extend([&self.json[self.copied..range.start], with]);
        self.copied = range.end;
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> u8 {
        let bytes = self.json.as_bytes();
        while bytes[self.at].is_ascii_whitespace() {
            self.at += 1;
        }
        bytes[self.at]
    }

    /// Moves to the next element or member, or else past the closing bracket.
    fn next_entry(&mut self) -> bool {
        if self.peek() == b',' {
            self.at += 1;
        }
        let is_closed = matches!(self.peek(), b']' | b'}');
        self.at += usize::from(is_closed);
        !is_closed
    }

    /// Reads a key and the colon after it.
    fn key(&mut self) -> Cow<'a, str> {
        let key = decoded(&self.json[self.take_value()]);
        self.peek();
        self.at += 1;
        key
    }

    /// Moves past the next value, and gives where it is.
    fn take_value(&mut self) -> Range<usize> {
        let start = self.at;
        let mut values = Deserializer::from_str(&self.json[start..]).into_iter::<IgnoredAny>();
        values.next();
        self.at += values.byte_offset();
        start..self.at
    }
}

/// What a JSON string says, or if it has half a surrogate pair, how it is spelled.
fn decoded(string: &str) -> Cow<'_, str> {
    raw::string(string).unwrap_or(Cow::Borrowed(&string[1..string.len() - 1]))
}
