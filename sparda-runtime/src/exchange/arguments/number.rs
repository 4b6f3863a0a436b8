//! Numbers as they were written, compared without rounding where they are integers.

use std::cmp::Ordering;

use serde_json::Value;

/// serde reads neither `7.0` nor `1e3` as an integer, so only plain digits are one.
pub(super) fn is_integer(text: &str) -> bool {
    !text.bytes().any(|byte| matches!(byte, b'.' | b'e' | b'E')) && text != "-0"
}

/// Whether `text` is an integer as JSON spells it.
pub(super) fn is_digits(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let is_padded = digits.starts_with('0') && text != "0";
    !digits.is_empty() && !is_padded && digits.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether `text` is how a double prints, from 2^53 up, where doubles stand for several integers.
pub(super) fn may_be_rounded(text: &str) -> bool {
    const FIRST_AMBIGUOUS: f64 = (1_u64 << 53) as f64;
    if text.len() < 16 && is_integer(text) {
        return false;
    }
    match text.parse::<f64>() {
        // Rust prints a double as JavaScript does: the fewest digits that identify it, then zeros.
        Ok(double) if double.abs() >= FIRST_AMBIGUOUS => {
            !is_integer(text) || double.to_string() == text
        }
        _ => false,
    }
}

/// The plain digits of a whole number that is written with a fraction or an exponent.
pub(super) fn as_plain_integer(text: &str) -> Option<String> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let fraction = fraction.trim_end_matches('0');
    let zeros = exponent.parse::<u32>().ok()?.checked_sub(fraction.len().try_into().ok()?)?;
    let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
    Some(digits.checked_mul(10_i128.checked_pow(zeros)?)?.to_string())
}

/// How `text` compares with `bound`, if that is a number.
pub(super) fn compare(text: &str, bound: &Value) -> Option<Ordering> {
    match (text.parse::<i128>(), bound.as_number()?.as_i128()) {
        (Ok(number), Some(bound)) => Some(number.cmp(&bound)),
        _ => text.parse::<f64>().ok()?.partial_cmp(&bound.as_f64()?),
    }
}

pub(super) fn is_multiple(text: &str, of: &Value) -> bool {
    if let (Ok(number), Some(of @ 1..)) = (text.parse::<i128>(), of.as_i64()) {
        return number % i128::from(of) == 0;
    }
    let (Ok(number), Some(of)) = (text.parse::<f64>(), of.as_f64()) else { return true };
    let quotient = number / of;
    (quotient - quotient.round()).abs() < 1e-9
}
