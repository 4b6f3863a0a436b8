//! Compares JSON values rather than their bytes: a hash map's keys come in any order.

use std::collections::BTreeMap;

use super::raw::{self, Kind};

/// The path of the value itself.
pub(crate) const WHOLE: &str = "$";

/// Deeper than this, values are compared as they are written.
const DEEPEST: usize = 32;

/// The paths at which two values differ, such as `lines[0].quantity`.
pub(crate) fn changed_paths(before: &str, after: &str) -> Vec<String> {
    let mut changed = Vec::new();
    compare(before, after, "", 0, &mut changed);
    changed
}

fn compare(before: &str, after: &str, path: &str, depth: usize, changed: &mut Vec<String>) {
    match (raw::kind(before), raw::kind(after)) {
        _ if before == after => {}
        (Kind::Object, Kind::Object) if depth < DEEPEST => {
            let mut pairs = BTreeMap::<_, [&str; 2]>::new();
            for (side, object) in [before, after].into_iter().enumerate() {
                raw::members(object)
                    .for_each(|m| pairs.entry(m.name()).or_default()[side] = m.value);
            }
            let dot = if path.is_empty() { "" } else { "." };
            for (name, [before, after]) in pairs {
                compare(before, after, &format!("{path}{dot}{name}"), depth + 1, changed);
            }
        }
        (Kind::Array, Kind::Array)
            if depth < DEEPEST && raw::items(before).count() == raw::items(after).count() =>
        {
            for (index, (before, after)) in raw::items(before).zip(raw::items(after)).enumerate() {
                compare(before, after, &format!("{path}[{index}]"), depth + 1, changed);
            }
        }
        _ => changed.push(if path.is_empty() { WHOLE } else { path }.to_owned()),
    }
}

/// The value with every object's keys in order, so that equal values are equal texts.
pub(crate) fn canonical(value: &str) -> String {
    let mut out = String::with_capacity(value.len());
    write_canonical(value, 0, &mut out);
    out
}

fn write_canonical(value: &str, depth: usize, out: &mut String) {
    let (brackets, entries): (_, Vec<_>) = match raw::kind(value) {
        Kind::Object if depth < DEEPEST => {
            let sorted: BTreeMap<_, _> = raw::members(value).map(|m| (m.key, m.value)).collect();
            (['{', '}'], sorted.into_iter().collect())
        }
        Kind::Array if depth < DEEPEST => {
            (['[', ']'], raw::items(value).map(|v| ("", v)).collect())
        }
        _ => return out.push_str(value),
    };
    out.push(brackets[0]);
    for (key, value) in entries {
        raw::separate(out);
        out.extend([key, if key.is_empty() { "" } else { ":" }]);
        write_canonical(value, depth + 1, out);
    }
    out.push(brackets[1]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn key_order_is_no_change() {
        let (a, b) = (r#"{"a":[{"x":1,"y":2}],"b":0}"#, r#"{"b":0,"a":[{"y":2,"x":1}]}"#);
        assert!(changed_paths(a, b).is_empty());
        assert_eq!(canonical(b), a);
        assert_eq!(changed_paths(a, r#"{"a":[{"x":1,"y":3}],"c":0}"#), ["a[0].y", "b", "c"]);
    }
}
