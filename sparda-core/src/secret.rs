//! What the name of a field, header or variable says about whether it holds a secret.

const SECRETS: &[&str] = &[
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "credential",
    "authorization",
    "cookie",
    "mnemonic",
];

/// What follows a secret's name to say which form it is in, as in `password_hash`.
const FORMATS: &[&str] =
    &["hash", "hashed", "value", "plain", "plaintext", "hex", "pem", "base64", "salt", "pepper"];

/// The kinds of key, of code and of pass that are secret. Others, such as `sort_key`, are not.
const KEYS: &str =
    "api private secret access signing encryption master license session stream hmac auth jwt";
const CODES: &str = "recovery backup reset verification auth";
const PASSES: &str = "db pg smtp mail admin user root";

/// The kinds of token that mark a place in a list.
const PAGING: &str = "next prev previous page paging pagination continuation continue cursor \
    after before offset resume scroll starting sync delta skip";

/// What follows `next` and the like in the name of a link, as in `next_page_url`.
const PAGE_LINKS: &[&str] = &["href", "link", "page", "uri", "url"];

/// The kinds of token that a language model reads.
const WORD_PIECES: &str = "eos bos pad unk max";

/// Whether passwords, keys or tokens go by this name, in any case and with any separators.
///
/// This is for decisions that stand in someone's way, so `password_hint` and `page_token` pass.
pub fn is_likely(name: &str) -> bool {
    spells_a_secret(&letters(name))
}

fn spells_a_secret(mut name: &str) -> bool {
    if name == "session" {
        return true;
    }
    while let Some(rest) = FORMATS.iter().find_map(|format| name.strip_suffix(format)) {
        name = rest;
    }
    if is_kind_of(name, "pass", PASSES) {
        return true;
    }
    let name = name.strip_suffix('s').unwrap_or(name);
    if is_kind_of(name, "token", PAGING) || is_kind_of(name, "token", WORD_PIECES) {
        return false;
    }
    is_kind_of(name, "key", KEYS)
        || is_kind_of(name, "code", CODES)
        || ["pwd", "otp", "jwt"].iter().chain(SECRETS).any(|secret| name.ends_with(secret))
}

/// Whether a secret or a personal number could be under this name. This is for logs, where hiding
/// too much costs little.
pub fn is_possible(name: &str) -> bool {
    let name = letters(name);
    spells_a_secret(&name)
        || SECRETS.iter().chain(&["session", "signature", "cardnumber"]).any(|it| name.contains(it))
        || ["cvv", "cvc", "ssn", "iban"].iter().any(|ending| name.ends_with(ending))
        || matches!(name.as_str(), "key" | "pass" | "pin" | "auth")
}

/// Whether this name is for a place in a list, whose value may look like a secret and is none.
pub fn is_for_paging(name: &str) -> bool {
    let letters = letters(name);
    let mut name = letters.as_str();
    while let Some(rest) = PAGE_LINKS.iter().find_map(|link| name.strip_suffix(link)) {
        name = rest;
    }
    is_kind_of(name, "token", PAGING)
        || name.ends_with("cursor")
        || matches!(name, "next" | "prev" | "previous" | "paging" | "pagination" | "odatanext")
}

/// A field's name as `redact` compares it, so that `phone_number` is also `PhoneNumber`. A leading
/// underscore stays, since `_id` and `id` are often two fields.
pub fn folded(name: &str) -> impl Iterator<Item = char> {
    let (underscores, words) = name.split_at(name.len() - name.trim_start_matches('_').len());
    let letters = words.chars().filter(|c| !matches!(c, '_' | '-' | ' '));
    underscores.chars().chain(letters.flat_map(char::to_lowercase))
}

fn letters(name: &str) -> String {
    let mut letters = name.to_ascii_lowercase();
    letters.retain(|c| c.is_ascii_alphanumeric());
    letters
}

/// Whether `name` ends in one of `kinds` and then `noun`.
fn is_kind_of(name: &str, noun: &str, kinds: &str) -> bool {
    name.strip_suffix(noun).is_some_and(|rest| ends_with_any(rest, kinds))
}

fn ends_with_any(name: &str, endings: &str) -> bool {
    endings.split_whitespace().any(|ending| name.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn grades_names() {
        let graded = [
            ("passwordHash X-Api-Key GITHUB_TOKEN recovery_codes session totp", (true, true)),
            ("DB_PASS token_pepper", (true, true)),
            ("password_hint nextPageToken MAX_TOKENS session_id key card_number", (false, true)),
            ("cursor_token resumeToken", (false, true)),
            ("name hash public_key status_code address monkey shipping bypass", (false, false)),
        ];
        for (names, expected) in graded {
            for name in names.split(' ') {
                assert_eq!((is_likely(name), is_possible(name)), expected, "{name}");
            }
        }
    }
}
