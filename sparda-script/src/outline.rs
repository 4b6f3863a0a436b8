//! One quick look at a reply's text, which lets the engine skip slow work on most of them.

/// Fifteen digits always survive being read as a double.
const MOST_DIGITS: usize = 15;

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Outline {
    /// The most objects and lists that are open at once.
    pub(crate) depth: usize,
    /// Whether it may hold a number that a double would change.
    pub(crate) has_long_number: bool,
}

impl Outline {
    /// `json` is valid, since the runtime wrote it.
    pub(crate) fn of(json: &str) -> Self {
        let mut outline = Self::default();
        let mut open = 0;
        let mut digits = 0;
        let mut bytes = json.bytes();
        while let Some(byte) = bytes.next() {
            if matches!(byte, b'0'..=b'9' | b'.') {
                digits += 1;
                outline.has_long_number |= digits > MOST_DIGITS;
                continue;
            }
            digits = 0;
            match byte {
                b'"' => skip_string(&mut bytes),
                b'{' | b'[' => {
                    open += 1;
                    outline.depth = outline.depth.max(open);
                }
                b'}' | b']' => open -= 1,
                _ => {}
            }
        }
        outline
    }
}

fn skip_string(bytes: &mut impl Iterator<Item = u8>) {
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => return,
            b'\\' => _ = bytes.next(),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_in_a_string_counts() {
        let json = r#"{"a":"]\"}1234567890123456\\","b":[{"c":123456789012345},"[[["]}"#;
        assert_eq!(Outline::of(json), Outline { depth: 3, has_long_number: false });
        assert_eq!(Outline::of("[0.12345678901234]"), Outline { depth: 1, has_long_number: true });
    }
}
