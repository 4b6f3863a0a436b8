//! Keeps what an external server was configured with out of what it says.

use std::{borrow::Cow, cmp::Reverse};

use memchr::memmem;
use sparda_core::{secret, state};

use crate::{
    base::json::{self, raw},
    exchange::backend::Failure,
};

/// Anything shorter turns up in ordinary text by chance.
const SHORTEST_VALUE: usize = 4;
const SHORTEST_CREDENTIAL: usize = 8;

/// Longest first, since one may hold another.
#[derive(Default)]
pub(super) struct Secrets(Vec<Secret>);

struct Secret {
    value: String,
    stand_in: String,
    /// Hidden in every result. Other values, such as a folder, are data to a call that succeeds.
    is_credential: bool,
}

impl Secrets {
    /// `names` are those of the variable that held `value`, and of the setting that it went into.
    pub(super) fn add(&mut self, value: &str, stand_in: &str, names: &[&str]) {
        if value.len() < SHORTEST_VALUE {
            return;
        }
        let is_credential =
            value.len() >= SHORTEST_CREDENTIAL && names.iter().any(|name| secret::is_likely(name));
        // Servers put JSON in their text.
        let quoted = json::to_string(&value);
        let escaped = Some(&quoted[1..quoted.len() - 1]).filter(|escaped| *escaped != value);
        for value in [value].into_iter().chain(escaped) {
            let (value, stand_in) = (value.to_owned(), stand_in.to_owned());
            self.0.push(Secret { value, stand_in, is_credential });
        }
        self.0.sort_by_key(|secret| Reverse(secret.value.len()));
    }

    pub(super) fn hide_in_error(&self, mut words: String) -> String {
        self.0.iter().for_each(|secret| secret.hide_in(&mut words));
        words
    }

    /// A result may quote the server's own configuration, and a file server may be able to read the
    /// state folder.
    pub(super) fn hide_in_result(&self, result: String) -> Result<String, Failure> {
        let values = self.0.iter().map(|secret| secret.value.as_str());
        if !may_hold_any(&result, values.chain([state::OPERATOR_KEY_PREFIX])) {
            return Ok(result);
        }
        let is_error = raw::field(&result, "isError") == Some("true");
        let hidden: Vec<_> = self.0.iter().filter(|it| is_error || it.is_credential).collect();
        let mut edited = String::new();
        let mut copied = 0;
        for quoted in raw::tokens(&result).filter(|token| raw::kind(token) == raw::Kind::String) {
            let text = raw::string(quoted).unwrap_or(Cow::Borrowed(quoted));
            if text.contains(state::OPERATOR_KEY_PREFIX) {
                return Err(Failure::Unreadable {
                    status: super::result::status(is_error),
                    reason: "was withheld: it holds an operator key.".to_owned(),
                });
            }
            if hidden.iter().any(|secret| text.contains(&secret.value)) {
                let mut text = text.into_owned();
                hidden.iter().for_each(|secret| secret.hide_in(&mut text));
                let start = quoted.as_ptr().addr() - result.as_ptr().addr();
                edited.extend([&result[copied..start], &json::to_string(&text)]);
                copied = start + quoted.len();
            }
        }
        Ok(if copied == 0 { result } else { edited + &result[copied..] })
    }
}

/// Rules out most texts without decoding their strings. Unless `\u` is used, only a few characters
/// can be spelled in another way, and the longest stretch between those stands as it is.
fn may_hold_any<'a>(json: &str, values: impl Iterator<Item = &'a str>) -> bool {
    let stretches = values.filter_map(|value| {
        let pieces = value.split(|c| matches!(c, '"' | '\\' | '/' | ..' '));
        pieces.max_by_key(|piece| piece.len())
    });
    stretches.chain([r"\u"]).any(|text| memmem::find(json.as_bytes(), text.as_bytes()).is_some())
}

impl Secret {
    fn hide_in(&self, text: &mut String) {
        if text.contains(&self.value) {
            *text = text.replace(&self.value, &self.stand_in);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credential_is_hidden_however_it_is_spelled() {
        let mut secrets = Secrets::default();
        secrets.add("open/sesame", "${TOKEN}", &["TOKEN"]);
        for spelled in ["open/sesame", r"open\/sesame", r"open/s\u0065same"] {
            let hidden = secrets.hide_in_result(format!(r#"{{"content":[1,"is {spelled}"]}}"#));
            assert_eq!(hidden.unwrap(), r#"{"content":[1,"is ${TOKEN}"]}"#);
        }
    }
}
