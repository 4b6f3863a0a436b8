//! "Did you mean" for names that people and models get slightly wrong.

use crate::order;

/// The candidate that `wrong` most likely stands for, if any is close.
pub fn nearest<'a>(wrong: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    ranked(wrong, candidates).into_iter().next()
}

/// The candidates that are close to `wrong`, the closest first.
pub fn ranked<'a>(wrong: &str, candidates: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let wrong = folded(wrong);
    let mut close: Vec<(f64, &str)> = candidates
        .into_iter()
        .map(|candidate| (similarity(&wrong, &folded(candidate)), candidate))
        .filter(|(score, _)| *score >= 0.5)
        .collect();
    order::sort_by(&mut close, |a, b| b.0.total_cmp(&a.0));
    close.into_iter().map(|(_, candidate)| candidate).collect()
}

fn similarity(a: &str, b: &str) -> f64 {
    let score = strsim::normalized_damerau_levenshtein(a, b);
    let one_contains_the_other = a.len().min(b.len()) >= 2 && (a.contains(b) || b.contains(a));
    if one_contains_the_other { score.max(0.5) } else { score }
}

/// Case and separators are the commonest slips, so they cost nothing. The cut bounds the
/// quadratic comparison, since `wrong` is untrusted.
fn folded(name: &str) -> String {
    name.chars().take(96).filter(|c| !matches!(c, '_' | '-')).flat_map(char::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use super::nearest;

    #[test]
    fn suggests_only_what_is_close() {
        let names = ["per_page", "page", "sort"];
        assert_eq!(nearest("perPage", names), Some("per_page"));
        assert_eq!(nearest("pgae", names), Some("page"));
        assert_eq!(nearest("sort_order_by", names), Some("sort"));
        assert_eq!(nearest("colour", names), None);
    }
}
