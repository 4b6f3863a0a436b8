//! Hides secrets in what is written to a log.

use std::sync::LazyLock;

use regex_lite::Regex;
use sparda_core::secret;

use crate::json::Json;

const HIDDEN: &str = "***";
const LONGEST_STRING: usize = 256;

/// A copy of `value` without its secrets: the fields named in `also`, those whose names suggest
/// one, and strings that look like one. Long strings are cut and files left out.
pub(crate) fn json(value: &Json<'_>, also: &[&str]) -> Json<'static> {
    match value {
        Json::String(string) => Json::String(text(&super::excerpt(string, LONGEST_STRING)).into()),
        Json::Array(items) => Json::Array(items.iter().map(|item| json(item, also)).collect()),
        Json::Object(members) => {
            let masked = members.iter().map(|(key, value)| {
                let named = also.iter().any(|path| path.rsplit('.').next() == Some(key));
                let secret = named || key == "base64" || secret::is_possible(key);
                let value = if secret { Json::String(HIDDEN.into()) } else { json(value, also) };
                (key.to_string().into(), value)
            });
            Json::Object(masked.collect())
        }
        other => other.clone().into_owned(),
    }
}

/// `text` without bearer tokens, JWTs, passwords in URLs and `secret=…` pairs.
pub(crate) fn text(text: &str) -> String {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        let patterns = [
            r"(\b(?:bearer|basic|token) )[\w.~+/=-]{8,}",
            r"(://[^/\s:@]*:)[^/\s@]+(@)",
            r#"((?:pass(?:word|wd|phrase)?|secret|token|api[_-]?key)"?\s*[=:]\s*"?)[^\s&"]+"#,
            r"\beyJ[\w-]{8,}\.[\w.-]+",
            r"\b(?:sparda|sk|rk|gh[pousr]|xox[abps])[_-][\w-]{16,}",
        ];
        Regex::new(&format!("(?i){}", patterns.join("|"))).expect("the patterns are valid")
    });
    SECRET.replace_all(text, format!("${{1}}${{2}}${{4}}{HIDDEN}${{3}}")).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hides_secrets_by_name_and_by_shape() {
        let text = r#"{"newPassword":"a","X-Api-Key":1,"salary":5,"shipping":"kept",
            "notes":["use Bearer abcdefgh12 at pg://u:hunter2@db/x?token=t0&page=2"]}"#;
        assert_eq!(
            json(&Json::parse(text, 8).unwrap(), &["staff.salary"]).to_string(),
            r#"{"newPassword":"***","X-Api-Key":"***","salary":"***","shipping":"kept","#
                .to_owned()
                + r#""notes":["use Bearer *** at pg://u:***@db/x?token=***&page=2"]}"#
        );
    }
}
