//! Says in a few words what many steps have in one place, so that an odd one stands out.

use std::collections::BTreeMap;

use super::page::{count, listed};
use crate::order;

/// The steps, by their numbers, that have each value.
#[derive(Default)]
pub(super) struct Tally<'a>(BTreeMap<&'a str, Vec<usize>>);

impl<'a> Tally<'a> {
    pub(super) fn add(&mut self, value: &'a str, step: usize) {
        self.0.entry(value).or_default().push(step);
    }

    pub(super) fn values(&self) -> usize {
        self.0.len()
    }

    pub(super) fn steps(&self) -> Vec<usize> {
        let mut steps: Vec<_> = self.0.values().flatten().copied().collect();
        steps.sort_unstable();
        steps
    }

    /// Each value as `show` puts it, or the `most` commonest and how many others there are.
    pub(super) fn describe(&self, most: usize, show: fn(&str) -> String) -> String {
        let mut values: Vec<_> = self.0.iter().collect();
        order::sort_by_key(&mut values, |(_, steps)| (std::cmp::Reverse(steps.len()), steps[0]));
        if let [(only, _)] = values.as_slice() {
            return show(only);
        }
        if values.len() > most
            && let Some((least, greatest)) = self.range()
        {
            return format!(
                "{} values between {} and {}",
                values.len(),
                show(least),
                show(greatest)
            );
        }
        let mut parts = Vec::new();
        for (value, steps) in values.iter().take(most) {
            parts.push(format!("{} ({})", show(value), which(steps)));
        }
        if values.len() > most {
            parts.push(count(values.len() - most, "other"));
        }
        listed(&parts)
    }

    /// The least and the greatest value, if all are numbers or all are dates.
    fn range(&self) -> Option<(&'a str, &'a str)> {
        let mut values: Vec<_> = self.0.keys().copied().collect();
        if !values.iter().all(|value| is_date(value)) {
            let numbers = values.iter().map(|value| Some((value.parse::<f64>().ok()?, *value)));
            let mut numbers: Vec<_> = numbers.collect::<Option<_>>()?;
            order::sort_by(&mut numbers, |a, b| a.0.total_cmp(&b.0));
            values = numbers.into_iter().map(|(_, value)| value).collect();
        }
        Some((values.first()?, values.last()?))
    }
}

/// Whether a JSON value starts as `"2026-01-31` does, and so sorts as text.
fn is_date(value: &str) -> bool {
    let shape = value.bytes().map(|byte| if byte.is_ascii_digit() { b'0' } else { byte });
    shape.take(11).eq(*b"\"0000-00-00")
}

/// A few steps by their numbers, and more by how many they are.
pub(super) fn which(steps: &[usize]) -> String {
    match steps {
        [only] => format!("step {only}"),
        [first, second] => format!("steps {first} and {second}"),
        _ => format!("in {} steps", steps.len()),
    }
}
