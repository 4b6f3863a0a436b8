//! Splits text in any script into the terms that search compares.

use crate::base::text::{stem, words};

/// For a language with no stemmer here, a word's first letters stand for its inflections.
const FOREIGN_STEM: usize = 5;

/// The distinct terms of `text`, sorted.
pub(super) fn of(text: &str) -> Vec<String> {
    let mut words = words(text);
    words.sort_unstable();
    words.dedup();
    let mut terms = Vec::new();
    for word in words {
        if word.is_ascii() {
            terms.push(stem(&word));
            continue;
        }
        let letters: Vec<char> = word.chars().collect();
        for run in letters.chunk_by(|a, b| is_unspaced(*a) == is_unspaced(*b)) {
            add_run(run, &mut terms);
        }
    }
    terms.sort_unstable();
    terms.dedup();
    terms
}

fn add_run(run: &[char], terms: &mut Vec<String>) {
    if run.iter().all(char::is_ascii) {
        terms.push(stem(&String::from_iter(run)));
    } else if run.len() > 1 && is_unspaced(run[0]) {
        // Nothing shows where a word ends, so every pair of letters may be one.
        terms.extend(run.windows(2).map(String::from_iter));
        terms.extend(run.iter().filter(|letter| is_han(**letter)).map(char::to_string));
    } else {
        terms.push(run.iter().take(FOREIGN_STEM).collect());
    }
}

/// Chinese, Japanese, Thai, Lao, Burmese and Khmer, and Korean, which joins particles to its words.
fn is_unspaced(letter: char) -> bool {
    is_han(letter)
        || matches!(letter, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}')
        || matches!(letter, '\u{3005}'..='\u{30ff}' | '\u{ac00}'..='\u{d7af}')
}

/// One of these can be a word by itself.
fn is_han(letter: char) -> bool {
    matches!(letter, '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{323af}')
}
