//! A string that matches a schema's `pattern`.

use std::ops::RangeInclusive;

use regex_lite::{Regex, RegexBuilder};

use super::node::Fuel;

/// The most bytes in a pattern that a string is made for.
const MAX_PATTERN: usize = 1024;

/// `usual` if it matches, or else the `nth` string of one of these `lengths` that does.
///
/// A pattern that the validator's engine cannot read refuses nothing, so `usual` will do for it.
pub(super) fn matching(
    pattern: &str,
    usual: String,
    lengths: RangeInclusive<usize>,
    nth: usize,
    fuel: &mut Fuel,
) -> Option<String> {
    fuel.spend(pattern.len() / 4 + usual.len() / 4)?;
    let Ok(regex) = RegexBuilder::new(pattern).size_limit(1 << 18).build() else {
        return Some(usual);
    };
    if regex.is_match(&usual) {
        return Some(usual);
    }
    let mut rest = Some(pattern).filter(|pattern| pattern.len() <= MAX_PATTERN)?;
    let (whole, (least, most)) = (choice(&mut rest)?, lengths.into_inner());
    // The least length is often that of one repetition, less the few characters around it.
    let repeats = [1, 0].into_iter().chain(2..16).chain(least.saturating_sub(16)..=least);
    let attempts = (nth..nth + 3).flat_map(|nth| repeats.clone().map(move |times| (nth, times)));
    for (nth, times) in attempts {
        fuel.spend(1)?;
        let Some(text) = whole.text(nth, times, most) else { continue };
        // Where the pattern is not anchored, anything may follow.
        let text = format!("{text:x<least$}");
        if regex.is_match(&text) {
            return Some(text);
        }
        fuel.spend(text.len() / 16)?;
    }
    None
}

enum Piece {
    /// One of these characters, or nothing for an anchor.
    Character(Vec<char>),
    Repeated(Box<Piece>, RangeInclusive<usize>),
    /// One of these sequences.
    Choice(Vec<Vec<Piece>>),
}

impl Piece {
    /// Takes the `nth` of each choice, and repeats as nearly `times` as allowed. Gives nothing
    /// past `most` characters.
    fn text(&self, nth: usize, times: usize, most: usize) -> Option<String> {
        let (text, times) = match self {
            Self::Character(any) => (any.iter().cycle().skip(nth).take(1).collect(), 1),
            Self::Repeated(piece, allowed) => {
                match times.min(*allowed.end()).max(*allowed.start()) {
                    0 => (String::new(), 0),
                    own => (piece.text(nth, times, most)?, own),
                }
            }
            Self::Choice(branches) => {
                let pieces = branches[nth % branches.len()].iter();
                (pieces.map(|piece| piece.text(nth, times, most)).collect::<Option<_>>()?, 1)
            }
        };
        (text.chars().count().checked_mul(times)? <= most).then(|| text.repeat(times))
    }
}

/// Reads up to the end of the pattern, or through the end of the group that is open.
fn choice(rest: &mut &str) -> Option<Piece> {
    let mut branches = vec![Vec::new()];
    while !rest.is_empty() && !eat(rest, ')') {
        if eat(rest, '|') {
            branches.push(Vec::new());
            continue;
        }
        let mut piece = if eat(rest, '(') { group(rest) } else { character(rest) }?;
        if let Some(allowed) = repetition(rest) {
            eat(rest, '?');
            piece = Piece::Repeated(Box::new(piece), allowed);
        }
        branches.last_mut()?.push(piece);
    }
    Some(Piece::Choice(branches))
}

fn group(rest: &mut &str) -> Option<Piece> {
    // Its name and flags do not matter.
    if eat(rest, '?') {
        *rest = &rest[rest.find([':', '>', ')'])?..];
        _ = eat(rest, ':') || eat(rest, '>');
    }
    choice(rest)
}

/// A literal, an escape or a class is the shortest start that is a pattern by itself, so the
/// engine can say what it matches.
fn character(rest: &mut &str) -> Option<Piece> {
    let mut starts = rest.char_indices().map(|(at, last)| &rest[..at + last.len_utf8()]);
    let (start, regex) = starts.find_map(|start| Some((start, Regex::new(start).ok()?)))?;
    *rest = &rest[start.len()..];
    let others = start.chars().filter(|it| !it.is_ascii());
    let plain = ('a'..='z').chain('1'..='9').chain('A'..='Z').chain(' '..='~');
    let is_matched =
        |it: &char| regex.find(it.encode_utf8(&mut [0; 4])).is_some_and(|found| !found.is_empty());
    Some(Piece::Character(plain.chain(others).filter(is_matched).collect()))
}

fn repetition(rest: &mut &str) -> Option<RangeInclusive<usize>> {
    let (allowed, after) = match rest.split_at_checked(1)? {
        ("?", after) => (0..=1, after),
        ("*", after) => (0..=usize::MAX, after),
        ("+", after) => (1..=usize::MAX, after),
        ("{", after) => {
            let (counts, after) = after.split_once('}')?;
            let (least, most) = counts.split_once(',').unwrap_or((counts, counts));
            (least.parse().ok()?..=most.parse().unwrap_or(usize::MAX), after)
        }
        _ => return None,
    };
    *rest = after;
    Some(allowed)
}

fn eat(rest: &mut &str, first: char) -> bool {
    rest.strip_prefix(first).map(|after| *rest = after).is_some()
}
