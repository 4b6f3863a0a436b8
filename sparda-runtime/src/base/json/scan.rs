//! Checks JSON text and finds where its values end, without building anything.
//!
//! Every reply passes through here. serde_json can do the same with `IgnoredAny`, but takes three
//! times as long, which is about what the handler spent on writing the reply. The tests hold the two
//! to the same verdicts.

use super::portable;

/// A place in a text. Each method gives `None` if the text is not JSON there.
pub(crate) struct Scanner<'a> {
    text: &'a str,
    at: usize,
    /// Whether there has been a line break between tokens.
    pub(super) saw_line_break: bool,
    /// Whether there has been a long number, an exponent, or a key that starts with `$`.
    pub(super) saw_oddity: bool,
}

impl<'a> Scanner<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self { text, at: 0, saw_line_break: false, saw_oddity: false }
    }

    /// The next value, as it is written.
    pub(crate) fn value(&mut self) -> Option<&'a str> {
        let first = self.peek()?;
        let start = self.at;
        if first == b'"' {
            self.at = string_end(self.text.as_bytes(), start + 1)?;
        } else {
            self.skip_value()?;
        }
        self.text.get(start..self.at)
    }

    /// Reads an object. `member` is given each key as it is written, and must read its value.
    pub(crate) fn object(
        &mut self,
        mut member: impl FnMut(&'a str, &mut Self) -> Option<()>,
    ) -> Option<()> {
        self.expect(b'{')?;
        if self.expect(b'}').is_some() {
            return Some(());
        }
        loop {
            self.expect(b'"')?;
            let start = self.at;
            self.at = string_end(self.text.as_bytes(), start)?;
            let key = self.text.get(start..self.at - 1)?;
            self.expect(b':')?;
            member(key, self)?;
            if self.expect(b',').is_none() {
                return self.expect(b'}');
            }
        }
    }

    /// Whether only white space is left.
    pub(crate) fn is_done(&mut self) -> bool {
        self.peek().is_none()
    }

    /// A loop and no recursion, since the text decides how deep it goes.
    #[inline(never)]
    fn skip_value(&mut self) -> Option<()> {
        let bytes = self.text.as_bytes();
        let mut open = Nesting::new();
        loop {
            match self.peek()? {
                b'"' => self.at = string_end(bytes, self.at + 1)?,
                b'{' => {
                    self.at += 1;
                    if self.expect(b'}').is_none() {
                        open.push(true);
                        self.skip_key()?;
                        continue;
                    }
                }
                b'[' => {
                    self.at += 1;
                    if self.expect(b']').is_none() {
                        open.push(false);
                        continue;
                    }
                }
                b't' => self.skip_word(b"true")?,
                b'f' => self.skip_word(b"false")?,
                b'n' => self.skip_word(b"null")?,
                _ => self.skip_number()?,
            }
            // A value has ended, and perhaps the containers around it.
            loop {
                if open.is_empty() {
                    return Some(());
                }
                if self.expect(b',').is_some() {
                    break;
                }
                self.expect(if open.is_object() { b'}' } else { b']' })?;
                open.pop();
            }
            if open.is_object() {
                self.skip_key()?;
            }
        }
    }

    #[inline(always)]
    fn skip_key(&mut self) -> Option<()> {
        let bytes = self.text.as_bytes();
        self.expect(b'"')?;
        if *bytes.get(self.at)? == b'$' {
            self.saw_oddity = true;
        }
        self.at = string_end(bytes, self.at)?;
        self.expect(b':')
    }

    #[inline(always)]
    fn skip_number(&mut self) -> Option<()> {
        let bytes = self.text.as_bytes();
        let mut at = self.at + usize::from(bytes.get(self.at) == Some(&b'-'));
        at = if bytes.get(at) == Some(&b'0') { at + 1 } else { digits_end(bytes, at)? };
        if bytes.get(at) == Some(&b'.') {
            at = digits_end(bytes, at + 1)?;
        }
        if let Some(b'e' | b'E') = bytes.get(at) {
            let has_sign = matches!(bytes.get(at + 1), Some(b'+' | b'-'));
            at = digits_end(bytes, at + 1 + usize::from(has_sign))?;
            self.saw_oddity = true;
        }
        self.saw_oddity |= at - self.at >= portable::LONG;
        self.at = at;
        Some(())
    }

    fn skip_word(&mut self, word: &[u8]) -> Option<()> {
        let is_there = self.text.as_bytes().get(self.at..)?.starts_with(word);
        self.at += word.len();
        is_there.then_some(())
    }

    /// Passes the next token if it is `byte`.
    #[inline(always)]
    fn expect(&mut self, byte: u8) -> Option<()> {
        if *self.text.as_bytes().get(self.at)? != byte && self.peek()? != byte {
            return None;
        }
        self.at += 1;
        Some(())
    }

    /// Skips white space, and gives the first byte of the next token.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                byte @ b'!'.. => return Some(byte),
                b' ' | b'\t' => {}
                b'\n' | b'\r' => self.saw_line_break = true,
                control => return Some(control),
            }
            self.at += 1;
        }
    }
}

/// Where the string ends whose content starts at `at`, past its closing quote.
#[inline(always)]
fn string_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at = next_special(bytes, at)?;
        if *bytes.get(at)? == b'"' {
            return Some(at + 1);
        }
        at += match bytes[at..] {
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
            [b'\\', b'u', a, b, c, d, ..] if [a, b, c, d].iter().all(u8::is_ascii_hexdigit) => 6,
            _ => return None,
        };
    }
}

/// Where the next quote, backslash or control character is. It looks at eight bytes at a time, since
/// most strings are too short to repay a call to `memchr`.
#[inline(always)]
pub(super) fn next_special(bytes: &[u8], mut at: usize) -> Option<usize> {
    const EACH: u64 = u64::from_le_bytes([1; 8]);
    while let Some(word) = bytes.get(at..at + 8) {
        let word = u64::from_le_bytes(word.try_into().ok()?);
        // Subtracting sets the high bit of a byte that was smaller. With one bit flipped, the quote
        // comes right after the control characters.
        let quote_or_control = (word ^ (EACH * 0x02)).wrapping_sub(EACH * 0x21);
        let backslash = (word ^ (EACH * 0x5c)).wrapping_sub(EACH);
        let found = (quote_or_control | backslash) & !word & (EACH * 0x80);
        if found != 0 {
            return Some(at + found.trailing_zeros() as usize / 8);
        }
        at += 8;
    }
    let mut rest = bytes.get(at..)?.iter();
    Some(at + rest.position(|byte| matches!(byte, b'"' | b'\\' | ..b' '))?)
}

/// `None` unless there is at least one digit.
#[inline(always)]
fn digits_end(bytes: &[u8], start: usize) -> Option<usize> {
    let mut at = start;
    while bytes.get(at).is_some_and(u8::is_ascii_digit) {
        at += 1;
    }
    (at > start).then_some(at)
}

/// The arrays and objects that are open: a stack of bits, which for most texts needs no allocation.
struct Nesting {
    /// The innermost is the lowest bit, and a 1 stands above the outermost.
    inner: u64,
    outer: Vec<u64>,
}

impl Nesting {
    const EMPTY: u64 = 1;

    fn new() -> Self {
        Self { inner: Self::EMPTY, outer: Vec::new() }
    }

    fn is_empty(&self) -> bool {
        self.inner == Self::EMPTY
    }

    fn is_object(&self) -> bool {
        self.inner & 1 == 1
    }

    #[inline(always)]
    fn push(&mut self, is_object: bool) {
        if self.inner.leading_zeros() == 0 {
            self.outer.push(self.inner);
            self.inner = Self::EMPTY;
        }
        self.inner = self.inner << 1 | u64::from(is_object);
    }

    #[inline(always)]
    fn pop(&mut self) {
        self.inner >>= 1;
        if self.is_empty() {
            self.inner = self.outer.pop().unwrap_or(Self::EMPTY);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde::de::IgnoredAny;

    use super::Scanner;

    fn assert_same_verdict(text: &str) {
        let is_json = serde_json::from_str::<IgnoredAny>(text).is_ok();
        let mut scanner = Scanner::new(text);
        let value = scanner.value().filter(|_| scanner.is_done());
        assert_eq!(value, is_json.then(|| text.trim_ascii()), "{text:?}");

        let mut scanner = Scanner::new(text);
        let is_object = scanner.object(|_, it| it.value().map(drop)).is_some() && scanner.is_done();
        assert_eq!(is_object, is_json && text.trim_ascii().starts_with('{'), "{text:?}");
    }

    #[test]
    fn agrees_with_serde_json_on_every_small_edit() {
        let samples = [
            r#"{"a":[1,-0,2.50,-3e+10,4E-2,true,false,null,{},[]],"":{"b":"c"}}"#,
            " [ \"é and more than a word\\\" \\\\ \\/\\b\\u00e9\" ,\r\n{ \"k\" :\t0 } ] ",
            r#""\ud800""#,
            "10",
        ];
        let characters = ('\0'..='\u{7f}').chain(['\u{80}', '¢', 'Ü', '\u{feff}']);
        for sample in samples {
            assert_same_verdict(sample);
            for (at, old) in sample.char_indices() {
                let before = &sample[..at];
                let after = &sample[at + old.len_utf8()..];
                assert_same_verdict(before);
                assert_same_verdict(&format!("{before}{after}"));
                for new in characters.clone() {
                    assert_same_verdict(&format!("{before}{new}{after}"));
                    assert_same_verdict(&format!("{before}{new}{old}{after}"));
                }
            }
        }
    }

    #[test]
    fn brackets_must_match_at_any_depth() {
        for depth in [1, 20, 21, 22, 42, 43, 200] {
            let text = format!("{}0{}", r#"[[{"a":"#.repeat(depth), "}],1]".repeat(depth));
            assert_same_verdict(&text);
            for (at, _) in text.match_indices(']') {
                assert_same_verdict(&format!("{}}}{}", &text[..at], &text[at + 1..]));
            }
        }
    }
}
