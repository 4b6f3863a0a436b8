//! The ways in which a value can enter generated Rust. None lets it become more than it is meant
//! for: a name, a type, a string or a comment.

use crate::base::text::{self, words};

const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else enum \
    extern false final fn for gen if impl in let loop macro match mod move mut override priv pub \
    ref return static struct trait true try type typeof unsafe unsized use virtual where while yield";

/// What a filter makes of its text, or why it cannot.
pub(super) type Filtered = Result<String, String>;

pub(super) fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn refuse(text: &str, what: &str) -> String {
    format!("{:?} is not {what}.", text::excerpt(text, 64))
}

fn name_words(text: &str) -> Result<Vec<String>, String> {
    let is_name = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| is_word_character(c) || matches!(c, '-' | ' '));
    match words(text) {
        words if !is_name || matches!(words.concat().as_str(), "self" | "super" | "crate") => {
            Err(refuse(text, "a name that Rust can use, like `order_line`"))
        }
        words => Ok(words),
    }
}

/// The name of a function, a field or a module.
pub(super) fn snake(text: &str) -> Filtered {
    let name = name_words(text)?.join("_");
    let is_keyword = KEYWORDS.split(' ').any(|keyword| keyword == name);
    Ok(if is_keyword { format!("r#{name}") } else { name })
}

/// The name of a type or a variant.
pub(super) fn pascal(text: &str) -> Filtered {
    let capitalised = |word: &String| word[..1].to_uppercase() + &word[1..];
    Ok(name_words(text)?.iter().map(capitalised).collect())
}

pub(super) fn path(text: &str) -> Filtered {
    match after_path(text) {
        Some("") => Ok(text.to_owned()),
        _ => Err(refuse(text, "a Rust path, like `crate::app`")),
    }
}

/// A path with type arguments. That leaves out every kind of type that can hold an expression.
pub(super) fn rust_type(text: &str) -> Filtered {
    match after_type(text, 8) {
        Some("") => Ok(text.to_owned()),
        _ => Err(refuse(text, "a plain Rust type, like `u32` or `Option<String>`")),
    }
}

fn after_path(text: &str) -> Option<&str> {
    let end = text.find(|c| !is_word_character(c) && c != ':').unwrap_or(text.len());
    let is_segment = |segment: &str| {
        segment.starts_with(|c: char| c.is_ascii_alphabetic())
            && !segment.contains(':')
            && KEYWORDS.split(' ').all(|keyword| keyword != segment)
    };
    text[..end].split("::").all(is_segment).then_some(&text[end..])
}

fn after_type(text: &str, depth: usize) -> Option<&str> {
    let rest = after_path(text)?;
    let Some(mut rest) = rest.strip_prefix('<') else { return Some(rest) };
    loop {
        rest = after_type(rest.trim_start_matches(' '), depth.checked_sub(1)?)?;
        match rest.strip_prefix(',') {
            Some(more) => rest = more,
            None => return rest.strip_prefix('>'),
        }
    }
}

pub(super) fn literal(text: &str) -> String {
    format!("{text:?}")
}

/// A doc comment. It has no indentation and no fences, as `cargo test` would run a code block.
pub(super) fn doc(text: &str) -> String {
    let line = |line: &str| {
        let line = text::inert(&line.split_whitespace().collect::<Vec<_>>().join(" "));
        format!("/// {}", line.replace("``", r"\`\`").replace("~~", r"\~\~")).trim_end().to_owned()
    };
    text.trim().split('\n').map(line).collect::<Vec<_>>().join("\n")
}
