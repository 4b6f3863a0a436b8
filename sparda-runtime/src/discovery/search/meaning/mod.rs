//! What a text means, as the sum of its stems' vectors, so that "puppy" finds a tool about pets.
//!
//! The vectors were fitted so that such sums imitate a language model. A stem that says little,
//! like "the", has a short one. `benches/tokens/vectors.py` makes the two files, and `NOTICE`
//! credits their sources.
//!
//! For each line of `stems.txt`, `vectors.bin` has the vector's length in hundredths, a count of
//! rows, and those rows. A row has a sign for each dimension, and counts half as much as the one
//! before it. Common stems have more rows, and so are more exact.

use std::sync::LazyLock;

use crate::base::text::stem;

const DIMENSIONS: usize = 192;
const ROW_BYTES: usize = DIMENSIONS / 8;

/// The length of an ordinary noun's vector.
pub(super) const ORDINARY_LENGTH: f32 = 1.3;

/// The fewest letters in each half of a compound word.
const SHORTEST_HALF: usize = 3;
const LONGEST_COMPOUND: usize = 24;

/// Each stem, in order, and where its record starts in [`RECORDS`].
static STEMS: LazyLock<Vec<(&str, usize)>> = LazyLock::new(|| {
    let mut stems = Vec::new();
    let mut start = 0;
    for stem in include_str!("stems.txt").lines() {
        stems.push((stem, start));
        start += 2 + ROW_BYTES * usize::from(RECORDS[start + 1]);
    }
    stems
});
static RECORDS: &[u8] = include_bytes!("vectors.bin");

pub(super) struct Vector([f32; DIMENSIONS]);

/// A vector of length 1 in a byte for each dimension, which is quick to compare with thousands.
pub(super) struct Direction([i8; DIMENSIONS]);

impl Vector {
    pub(super) const ZERO: Self = Self([0.0; DIMENSIONS]);

    /// The vector of a stem that is listed, or that joins two which are, as "airfare" does.
    pub(super) fn of(word: &str) -> Option<Self> {
        if let Some(vector) = Self::listed(word) {
            return Some(vector);
        }
        if word.len() > LONGEST_COMPOUND || !word.bytes().all(|byte| byte.is_ascii_lowercase()) {
            return None;
        }
        (SHORTEST_HALF..=word.len().checked_sub(SHORTEST_HALF)?).rev().find_map(|at| {
            let mut sum = Self::listed(&word[at..])?;
            sum.add(&Self::listed(&stem(&word[..at]))?, 1.0);
            Some(sum)
        })
    }

    fn listed(stem: &str) -> Option<Self> {
        let (_, start) = STEMS[STEMS.binary_search_by_key(&stem, |(stem, _)| stem).ok()?];
        let ([length, count], rows) = RECORDS[start..].split_first_chunk()?;
        let mut signs = Self::ZERO;
        let mut step = 1.0;
        for row in rows.chunks(ROW_BYTES).take(usize::from(*count)) {
            for (at, value) in signs.0.iter_mut().enumerate() {
                let bit = (row[at / 8] >> (at % 8)) & 1;
                *value += step * (2.0 * f32::from(bit) - 1.0);
            }
            step /= 2.0;
        }
        let mut vector = Self::ZERO;
        vector.add_with_length(&signs, f32::from(*length) / 100.0);
        Some(vector)
    }

    pub(super) fn add(&mut self, other: &Self, factor: f32) {
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            *own += factor * other;
        }
    }

    /// Adds `other` as if it were `length` long.
    pub(super) fn add_with_length(&mut self, other: &Self, length: f32) {
        self.add(other, length / other.length().max(f32::EPSILON));
    }

    pub(super) fn length(&self) -> f32 {
        self.0.iter().map(|value| value * value).sum::<f32>().sqrt()
    }

    pub(super) fn direction(&self) -> Direction {
        let mut scaled = Self::ZERO;
        scaled.add_with_length(self, Direction::SCALE);
        Direction(scaled.0.map(|value| value.round() as i8))
    }
}

impl Direction {
    /// The dimensions share a vector's length evenly, so none comes near the half that fills a byte.
    const SCALE: f32 = 256.0;

    /// The cosine: about 0 for unrelated texts, and 1 for the same.
    pub(super) fn closeness(&self, other: &Self) -> f32 {
        let products = self.0.iter().zip(&other.0).map(|(a, b)| i32::from(*a) * i32::from(*b));
        products.sum::<i32>() as f32 / (Self::SCALE * Self::SCALE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_two_files_belong_together() {
        let (_, last) = STEMS[STEMS.len() - 1];
        assert!(STEMS.is_sorted());
        assert_eq!(RECORDS.len(), last + 2 + ROW_BYTES * usize::from(RECORDS[last + 1]));
        let [puppy, dog, doghotel, invoice] = ["puppies", "dog", "doghotel", "invoice"]
            .map(|word| Vector::of(&stem(word)).unwrap().direction());
        assert!(puppy.closeness(&dog) > 0.5 && doghotel.closeness(&dog) > 0.5);
        assert!(puppy.closeness(&invoice) < 0.2);
    }
}
