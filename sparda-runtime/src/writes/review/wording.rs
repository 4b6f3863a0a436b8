//! What the app's own words say about a write: its name, its handler's, and its docs.
//!
//! The words are English. Docs in another language are shown all the same, and `risk` ranks a tool
//! that they misjudge.

use sparda_core::review::Action;

use crate::{base::text, call::catalog::Tool};

/// Docs up to this long are shown whole. Of longer ones, the start and the warnings are.
const LONGEST_DOCS: usize = 400;

const CREATING: &str = "add create insert new place record register start upload";
const DELETING: &str = "del delete destroy remove";

/// Verbs that make a route dangerous by its name alone.
const GRAVE_VERBS: &str = "charge clear deploy destroy drop erase flush import overwrite pay payout \
    purge refund reset restore revoke rollback shutdown transfer truncate wipe withdraw";

/// What docs warn with.
const WARNINGS: &str = "caution danger dangerous destructive irrecoverable irreversible \
    irreversibly permanent permanently unrecoverable warning";

const LOSING: &str = "clear delete destroy discard drop erase overwrite purge remove replace reset \
    truncate wipe";
const EVERYTHING: &str = "all entire every everything whole";
const KEEPING: &str = "keep keeps kept partial partially unchanged";
const NEGATIONS: &str = "never no non not t without";

pub(super) struct Wording {
    /// What the app says that the tool does, with its warnings.
    pub(super) about: String,
    /// What kind of write it is, where the method does not say.
    pub(super) action: Action,
    /// The word in its names that makes it dangerous.
    pub(super) grave_verb: Option<String>,
    /// The word with which its docs warn.
    pub(super) warning: Option<String>,
    /// Whether its docs say that it erases or replaces all of something.
    pub(super) loses_everything: bool,
    /// Whether its docs say that what a request leaves out stays as it is.
    pub(super) is_partial: bool,
}

impl Wording {
    pub(super) fn of(tool: &Tool) -> Self {
        let docs = tool.description.split_whitespace().collect::<Vec<_>>().join(" ");
        let sentences: Vec<_> = docs.split_inclusive(". ").collect();
        let words: Vec<_> = sentences.iter().map(|sentence| text::words(sentence)).collect();

        let mut names = text::words(&tool.name);
        names.extend(tool.search_terms.iter().flat_map(|term| text::words(term)));
        if let Some(route) = tool.route() {
            names.extend(text::words(route.template.as_str()));
        }
        let first_word = words.first().and_then(|words| words.first());
        let mut verbs: Vec<_> = names.iter().map(String::as_str).collect();
        verbs.extend(first_word.map(|word| word.trim_end_matches('s')));

        let grave_verb = verbs.iter().find(|verb| is_among(verb, GRAVE_VERBS));
        let loses_everything = words.iter().any(|sentence| loses_everything(sentence));
        let action = if verbs.iter().any(|verb| is_among(verb, DELETING)) {
            Action::Delete
        } else if grave_verb.is_some() || loses_everything {
            Action::Run
        } else if verbs.iter().any(|verb| is_among(verb, CREATING)) {
            Action::Create
        } else {
            Action::Run
        };
        Self {
            about: about(&docs, &sentences),
            action,
            grave_verb: grave_verb.map(|verb| (*verb).to_owned()),
            warning: words.iter().find_map(|sentence| warning(sentence)),
            loses_everything,
            is_partial: words.iter().any(|sentence| promises_to_keep(sentence)),
        }
    }
}

fn about(docs: &str, sentences: &[&str]) -> String {
    if docs.chars().count() <= LONGEST_DOCS {
        return docs.to_owned();
    }
    let mut about = String::new();
    for (index, sentence) in sentences.iter().enumerate() {
        let words = text::words(sentence);
        if index == 0 || warning(&words).is_some() || loses_everything(&words) {
            about.push_str(&text::excerpt(sentence, LONGEST_DOCS));
        }
    }
    text::excerpt(about.trim_end(), 3 * LONGEST_DOCS)
}

fn warning(sentence: &[String]) -> Option<String> {
    for (at, word) in sentence.iter().enumerate() {
        if is_among(word, WARNINGS) && !is_negated(sentence, at) {
            return Some(word.clone());
        }
        let is_denied = is_negated(sentence, at) || sentence[..at].iter().any(|it| it == "cannot");
        if is_among(word, "recovered reversed undo undone") && is_denied {
            return Some("cannot be undone".to_owned());
        }
    }
    None
}

/// Finds "erases every …" and "all … is replaced".
fn loses_everything(sentence: &[String]) -> bool {
    if !sentence.iter().any(|word| is_among(word, EVERYTHING)) {
        return false;
    }
    let losing: Vec<_> = text::stems(LOSING).collect();
    for (at, word) in sentence.iter().enumerate() {
        if !losing.contains(&text::stem(word)) || is_negated(sentence, at) {
            continue;
        }
        let near = &sentence[at.saturating_sub(5)..sentence.len().min(at + 4)];
        if near.iter().any(|word| is_among(word, EVERYTHING)) {
            return true;
        }
    }
    false
}

fn promises_to_keep(sentence: &[String]) -> bool {
    let mut words = sentence.iter().enumerate();
    words.any(|(at, word)| is_among(word, KEEPING) && !is_negated(sentence, at))
}

fn is_negated(sentence: &[String], at: usize) -> bool {
    sentence[at.saturating_sub(2)..at].iter().any(|word| is_among(word, NEGATIONS))
}

pub(super) fn is_among(word: &str, list: &str) -> bool {
    list.contains(word) && list.split_whitespace().any(|listed| listed == word)
}
