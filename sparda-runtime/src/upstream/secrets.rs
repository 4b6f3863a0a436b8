//! Keeps what an external server was configured with out of what it says.

use std::cmp::Reverse;

use rmcp::model::CallToolResult;
use serde_json::Value;
use sparda_core::secret;

use crate::{backend::Failure, json, state};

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
    pub(super) fn hide_in_result(&self, result: CallToolResult) -> Result<CallToolResult, Failure> {
        let is_error = result.is_error == Some(true);
        let withheld = |holds: &str| Failure::Unreadable {
            status: super::result::status(is_error),
            reason: format!("was withheld: it holds {holds}."),
        };
        if json::to_string(&result).contains(state::OPERATOR_KEY_PREFIX) {
            return Err(withheld("an operator key"));
        }
        let hidden: Vec<_> = self.0.iter().filter(|it| is_error || it.is_credential).collect();
        if hidden.is_empty() {
            return Ok(result);
        }
        let mut result = serde_json::to_value(result).unwrap_or_default();
        hide_in_strings(&mut result, &hidden);
        serde_json::from_value(result).map_err(|_| withheld("a secret of the server's"))
    }
}

impl Secret {
    fn hide_in(&self, text: &mut String) {
        if text.contains(&self.value) {
            *text = text.replace(&self.value, &self.stand_in);
        }
    }
}

fn hide_in_strings(value: &mut Value, secrets: &[&Secret]) {
    match value {
        Value::String(text) => secrets.iter().for_each(|secret| secret.hide_in(text)),
        Value::Array(items) => items.iter_mut().for_each(|item| hide_in_strings(item, secrets)),
        Value::Object(members) => members.values_mut().for_each(|it| hide_in_strings(it, secrets)),
        _ => {}
    }
}
