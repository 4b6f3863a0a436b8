//! Splits prose and identifiers alike into words.

/// The lower-case words of `text`, which end at punctuation and at the humps of camelCase.
pub(crate) fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in text.split(|c: char| !c.is_alphanumeric()).filter(|run| !run.is_empty()) {
        let mut start = 0;
        for ((_, before), (at, c)) in run.char_indices().zip(run.char_indices().skip(1)) {
            if before.is_lowercase() && c.is_uppercase() {
                words.push(run[start..at].to_lowercase());
                start = at;
            }
        }
        words.push(run[start..].to_lowercase());
    }
    words
}
