//! Finds JSON that is changed or refused where a client reads it into JavaScript's values.

use super::raw;

/// Fifteen digits always survive in a double, unless an exponent takes them out of its range.
pub(super) const LONG: usize = 16;
const LARGEST_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// Whether valid `json` has neither a number that a double would change nor a `$ref` key.
pub(crate) fn is_portable(json: &str) -> bool {
    let mut previous = "";
    raw::tokens(json).all(|token| {
        let is_ref = token == ":" && previous == r#""$ref""#;
        previous = token;
        match token.as_bytes()[0] {
            b'-' => survives(&token[1..]),
            b'0'..=b'9' => survives(token),
            _ => !is_ref,
        }
    })
}

fn survives(number: &str) -> bool {
    let has_exponent = number.bytes().any(|byte| matches!(byte, b'e' | b'E'));
    if number.len() < LONG && !has_exponent {
        return true;
    }
    if !has_exponent && !number.contains('.') {
        return number.parse::<u64>().is_ok_and(|integer| integer <= LARGEST_SAFE_INTEGER);
    }
    number.parse::<f64>().is_ok_and(|double| digits(&format!("{double:e}")) == digits(number))
}

/// A number's significant digits.
fn digits(number: &str) -> String {
    let mantissa = number.split(['e', 'E']).next().unwrap_or(number);
    mantissa.replace('.', "").trim_matches('0').to_owned()
}

#[cfg(test)]
mod tests {
    use crate::base::json::JsonText;

    fn is_portable(value: &str) -> bool {
        let text = format!(r#"["é",{value}]"#);
        let verdict = JsonText::parse(text.clone()).unwrap().is_portable();
        assert_eq!(JsonText::assembled(text).is_portable(), verdict, "{value}");
        verdict
    }

    #[test]
    fn only_what_a_client_would_change_or_refuse_is_found() {
        let long = ["9007199254740992", "-1234567890123456789", "12345678901234567.89"];
        let out_of_range = ["1e400", "-1E+309", "1e-400", "1.234567e-320"];
        for value in long.iter().chain(&out_of_range).chain(&[r#"{"$ref" :1}"#]) {
            assert!(!is_portable(value), "{value}");
        }
        let numbers = ["9007199254740991", "0.30000000000000004", "1e21", "5e-324", "0e400"];
        let texts = [r#""a\":1234567890123456789,""#, r#""1e400""#, r#"{"$id":"$ref"}"#];
        for value in numbers.iter().chain(&texts) {
            assert!(is_portable(value), "{value}");
        }
    }
}
