//! What the name of a field, header or variable says about whether it holds a secret.

/// Whether passwords, keys or tokens go by this name, in any case and with any separators.
///
/// This is for decisions that stand in someone's way, so `password_hint` and `page_token` pass.
pub fn is_likely(name: &str) -> bool {
    const FORMATS: &str = "hash hashed value plain plaintext hex pem base64";
    const KEYS: &str = "api private secret access signing encryption master license session stream";
    const CODES: &str = "recovery backup reset verification auth";
    const HARMLESS_TOKENS: &str =
        "next prev previous page pagination continuation sync eos bos max";
    let letters = letters(name);
    let mut name = letters.as_str();
    while let Some(rest) = FORMATS.split(' ').find_map(|format| name.strip_suffix(format)) {
        name = rest;
    }
    let name = name.strip_suffix('s').unwrap_or(name);
    let ends = |kinds, noun| name.strip_suffix(noun).is_some_and(|rest| ends_with_any(rest, kinds));
    letters == "session"
        || ends(KEYS, "key")
        || ends(CODES, "code")
        || ends_with_any(name, "pwd otp jwt")
        || ends_with_any(name, SECRETS) && !ends(HARMLESS_TOKENS, "token")
}

/// Whether a secret or a personal number could be under this name. This is for logs, where hiding
/// too much costs little.
pub fn is_possible(name: &str) -> bool {
    let name = letters(name);
    is_likely(&name)
        || SECRETS
            .split(' ')
            .chain(["session", "signature", "cardnumber"])
            .any(|it| name.contains(it))
        || ends_with_any(&name, "cvv cvc ssn iban")
        || matches!(name.as_str(), "key" | "pass" | "pin" | "auth")
}

const SECRETS: &str =
    "password passwd passphrase secret token credential authorization cookie mnemonic";

fn letters(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

fn ends_with_any(name: &str, endings: &str) -> bool {
    endings.split(' ').any(|ending| name.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn grades_names() {
        let graded = [
            ("passwordHash X-Api-Key GITHUB_TOKEN recovery_codes session totp", (true, true)),
            ("password_hint nextPageToken MAX_TOKENS session_id key card_number", (false, true)),
            ("name hash public_key status_code address monkey shipping", (false, false)),
        ];
        for (names, expected) in graded {
            for name in names.split(' ') {
                assert_eq!((is_likely(name), is_possible(name)), expected, "{name}");
            }
        }
    }
}
