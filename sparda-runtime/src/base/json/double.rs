//! Finds numbers that change when they are read as doubles, as JavaScript reads every number.

use super::raw;

/// Fifteen digits always survive.
pub(super) const LONG: usize = 16;
const LARGEST_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// Whether a client that reads `json` into doubles would get a number wrong.
pub(crate) fn would_round(json: &str) -> bool {
    let bytes = json.as_bytes();
    if !has_long_run(bytes) {
        return false;
    }
    let mut at = 0;
    while let Some(byte) = bytes.get(at) {
        let rest = &bytes[at..];
        at += match byte {
            b'"' => raw::string_extent(rest).0,
            b'0'..=b'9' => {
                let length = rest.iter().take_while(|byte| is_in_number(**byte)).count();
                if length >= LONG && !survives(&json[at..at + length]) {
                    return true;
                }
                length
            }
            _ => 1,
        };
    }
    false
}

/// This looks at few bytes: a long run must cover one in every `LONG`.
fn has_long_run(bytes: &[u8]) -> bool {
    let mut samples = (LONG - 1..bytes.len()).step_by(LONG).filter(|at| is_in_run(&bytes[*at]));
    samples.any(|at| {
        let before = bytes[..at].iter().rev().take_while(|byte| is_in_run(byte)).count();
        let after = bytes[at..].iter().take_while(|byte| is_in_run(byte)).count();
        before + after >= LONG
    })
}

fn is_in_run(byte: &u8) -> bool {
    matches!(byte, b'0'..=b'9' | b'.')
}

fn is_in_number(byte: u8) -> bool {
    matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-')
}

fn survives(number: &str) -> bool {
    if !number.contains(['.', 'e', 'E']) {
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
    use super::would_round;

    #[test]
    fn only_numbers_that_a_double_changes_are_found_wherever_they_stand() {
        let changed = ["9007199254740992", "-1234567890123456789", "12345678901234567.89"];
        let kept = ["9007199254740991", "0.30000000000000004", r#""a\":1234567890123456789,""#];
        for indent in 0..40 {
            let placed = |value| format!(r#"["{}",{value}]"#, "x".repeat(indent));
            assert!(changed.iter().all(|value| would_round(&placed(value))), "{indent}");
            assert!(!kept.iter().any(|value| would_round(&placed(value))), "{indent}");
        }
    }
}
