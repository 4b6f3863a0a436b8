//! Hides secrets in what is written to a log.

use sparda_core::secret;

use super::secrets;
use crate::base::json::Json;

/// What stands in a secret's place.
pub(crate) const HIDDEN: &str = "***";
const LONGEST_STRING: usize = 256;

/// The fields that hold the value where another holds its name, as in `{"name": …, "value": …}`.
const VALUE_FIELDS: &[&str] =
    &["val", "values", "data", "content", "text", "input", "message", "old", "new", "from", "to"];

/// `value` without its secrets: the fields named in `also`, those whose names suggest one, and
/// strings that look like one. Long strings are cut and files left out.
pub(crate) fn masked<'a>(mut value: Json<'a>, also: &[&str]) -> Json<'a> {
    hide(&mut value, also);
    value
}

fn hide(value: &mut Json<'_>, also: &[&str]) {
    match value {
        Json::String(string) => *string = text(&super::excerpt(string, LONGEST_STRING)).into(),
        Json::Array(items) => {
            if let [name, paired] = &mut items[..]
                && is_label(name, also)
            {
                *paired = hidden();
            }
            items.iter_mut().for_each(|item| hide(item, also));
        }
        Json::Object(members) => {
            let is_pair = members.iter().any(|(key, it)| !holds_value(key) && is_label(it, also));
            for (key, member) in members {
                if is_hidden(key, also) || key == "base64" || is_pair && holds_value(key) {
                    *member = hidden();
                } else {
                    hide(member, also);
                }
            }
        }
        Json::Null | Json::Bool(_) | Json::Number(_) => {}
    }
}

/// `text` without keys, tokens, password hashes, passwords in URLs and `secret=…` pairs.
pub(crate) fn text(text: &str) -> String {
    let mut masked = String::new();
    let mut copied = 0;
    for secret in secrets::find(text) {
        masked.extend([&text[copied..secret.start], HIDDEN]);
        copied = secret.end;
    }
    masked + &text[copied..]
}

/// Whether a field of this name holds the value of a pair.
pub(crate) fn holds_value(key: &str) -> bool {
    let ending = &key.as_bytes()[key.len().saturating_sub("value".len())..];
    ending.eq_ignore_ascii_case(b"value")
        || VALUE_FIELDS.iter().any(|field| key.eq_ignore_ascii_case(field))
}

/// Whether `text` could be a field's or a variable's name, and is no sentence.
pub(crate) fn is_identifier(text: &str) -> bool {
    text.len() <= 80 && !text.contains([' ', ':', '=', ',', '\\'])
}

/// Whether `value` is the name of something that is hidden.
fn is_label(value: &Json<'_>, also: &[&str]) -> bool {
    value.as_str().is_some_and(|name| is_identifier(name) && is_hidden(name, also))
}

fn is_hidden(name: &str, also: &[&str]) -> bool {
    let is_named =
        also.iter().any(|path| secret::folded(last(path)).eq(secret::folded(last(name))));
    is_named || secret::is_possible(name)
}

fn last(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or(path)
}

fn hidden() -> Json<'static> {
    Json::String(HIDDEN.into())
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn masked(value: &str) -> String {
        super::masked(Json::parse(value, 8).unwrap(), &["staff.salary"]).to_string()
    }

    #[test]
    fn hides_fields_by_name() {
        assert_eq!(
            masked(r#"{"newPassword":"a","X-Api-Key":1,"Salary":5,"shipping":"kept"}"#),
            r#"{"newPassword":"***","X-Api-Key":"***","Salary":"***","shipping":"kept"}"#
        );
    }

    #[test]
    fn hides_the_value_of_a_pair_whose_name_is_a_secrets() {
        for pair in [
            r#"{"name":"DB_PASSWORD","value":"hunter2"}"#,
            r#"{"newValue":"hunter2","field":"salary"}"#,
            r#"[["X-Api-Key","hunter2"],["Accept","text/csv"]]"#,
        ] {
            assert_eq!(masked(pair), pair.replace("hunter2", HIDDEN));
        }
        let harmless = r#"{"name":"DB_HOST","value":"db"}"#;
        assert_eq!(masked(harmless), harmless);
    }

    /// In each, what stands between `«` and `»` is to be hidden, and nothing else.
    #[test]
    fn hides_secrets_in_text_and_in_its_json_form() {
        for marked in [
            "use Bearer «abcdefgh12» at pg://u:«hun@ter2»@db/x?token=«t0»&page=2",
            "key:\n«-----BEGIN RSA PRIVATE KEY-----\nMIIB\n-----END RSA PRIVATE KEY-----»\nend",
            "«-----BEGIN OPENSSH PRIVATE KEY-----\ncut off»",
            "A=1\nDB_PASSWORD=«pa\\ss»\nAuthorization: Basic «abc»\n",
            r#"{"secret": "«two \"words»", "has_password": true, "total_tokens": 12}"#,
            "<user><password>«a b»</password></user>",
            "ann,$argon2id$«v=19$m=19456,t=2,p=1$c2FsdA$aGFzaA»\n«eyJhbGciOiJub25lIn0.e30.sig»",
            "made\n«ghp_0123456789abcdefABCD» for npm_package_description_text",
            "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----",
            "Basic information, at https://example.com:8080/@ann?page_token=abc",
        ] {
            let plain = marked.replace(['«', '»'], "");
            let kept: Vec<_> = marked.split(['«', '»']).step_by(2).collect();
            let expected = kept.join(HIDDEN);
            assert_eq!(text(&plain), expected);
            assert_eq!(text(&escaped(&plain)), escaped(&expected));
        }
    }

    fn escaped(text: &str) -> String {
        let quoted = crate::base::json::quote(text);
        quoted[1..quoted.len() - 1].to_owned()
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_masked_json_string_is_still_one(
            plain in r#"(token[=:]|secret|x://|<token>|Bearer |\$2b\$|[\\"' :@&<é\n\x01an]){0,12}"#
        ) {
            let masked = format!("\"{}\"", text(&escaped(&plain)));
            prop_assert!(serde_json::from_str::<String>(&masked).is_ok(), "{masked}");
        }
    }
}
