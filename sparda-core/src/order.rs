//! Stable sorts that share one copy of the sorting code.
//!
//! The standard library's adds about 8 KB to an app for each place that calls it. These sort the
//! items' positions instead, which are always of one type.

use std::{cmp::Ordering, mem};

/// Like [`slice::sort_by`].
pub fn sort_by<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    let mut sources = sorted_positions(items.len(), &|a, b| compare(&items[a], &items[b]));
    // The item that belongs at each position is at its source. Each cycle of these is followed once.
    for start in 0..items.len() {
        let mut at = start;
        loop {
            let source = mem::replace(&mut sources[at], at);
            if source == start {
                break;
            }
            items.swap(at, source);
            at = source;
        }
    }
}

/// Like [`slice::sort_by_key`].
pub fn sort_by_key<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    sort_by(items, |a, b| key(a).cmp(&key(b)));
}

#[inline(never)]
fn sorted_positions(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut positions: Vec<_> = (0..count).collect();
    positions.sort_by(|&a, &b| compare(a, b));
    positions
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_short_list_is_sorted_as_the_standard_library_does() {
        for length in 0..=6 {
            for number in 0..4_u32.pow(length) {
                let digits = (0..length).map(|place| (number / 4_u32.pow(place) % 4, place));
                let mut ours: Vec<_> = digits.collect();
                let mut expected = ours.clone();
                sort_by_key(&mut ours, |(digit, _)| *digit);
                expected.sort_by_key(|(digit, _)| *digit);
                assert_eq!(ours, expected);
            }
        }
    }
}
