//! The form in which two reads of a target are compared: keys and sets are sorted, and the fields
//! that the read tool calls `volatile` are left out.

use std::collections::BTreeMap;

use sparda_core::schema::Layout;

use super::row::Descent;
use crate::{
    base::json::{
        diff::{self, DEEPEST},
        raw::{self, Kind},
    },
    call::catalog::Tool,
};

/// How to take a list that the read's schema does not describe.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Untyped {
    Ordered,
    Unordered,
}

/// The normal form of `data`, which is found `at` that place in a reply of the tool `read`.
pub(super) fn form(data: &str, read: &Tool, at: &Descent, untyped: Untyped) -> String {
    let schema = read.output_schema.as_ref();
    let mut layout = schema.map(|schema| Layout::of(schema.parsed())).unwrap_or_default();
    let mut field = String::new();
    for name in at {
        layout = name.as_ref().map_or_else(|| layout.items(), |name| layout.member(name));
        if let Some(name) = name {
            field = diff::join(&field, name);
        }
    }
    let volatile = read.volatile.iter().map(|path| path.replace("[]", "")).collect();
    Rules { volatile, untyped }.value(data, &layout, &field, 0)
}

struct Rules {
    volatile: Vec<String>,
    untyped: Untyped,
}

impl Rules {
    fn value(&self, value: &str, layout: &Layout<'_>, field: &str, depth: usize) -> String {
        match raw::kind(value) {
            Kind::Object if depth < DEEPEST => self.object(value, layout, field, depth),
            Kind::Array if depth < DEEPEST => self.list(value, layout, field, depth),
            _ => value.to_owned(),
        }
    }

    fn object(&self, object: &str, layout: &Layout<'_>, field: &str, depth: usize) -> String {
        let sorted: BTreeMap<_, _> = raw::members(object).map(|it| (it.key, it)).collect();
        let mut out = String::from("{");
        for (key, member) in sorted {
            let name = member.name();
            let field = diff::join(field, &name);
            if self.is_volatile(&field) {
                continue;
            }
            raw::separate(&mut out);
            out.extend([key, ":"]);
            if matches!(raw::kind(member.value), Kind::Object | Kind::Array) {
                out.push_str(&self.value(member.value, &layout.member(&name), &field, depth + 1));
            } else {
                out.push_str(member.value);
            }
        }
        out + "}"
    }

    fn list(&self, list: &str, layout: &Layout<'_>, field: &str, depth: usize) -> String {
        let item_layout = layout.items();
        let items = raw::items(list).map(|item| self.value(item, &item_layout, field, depth + 1));
        if layout.is_set().unwrap_or(self.untyped == Untyped::Unordered) {
            let mut sorted: Vec<_> = items.collect();
            sorted.sort_unstable();
            return bracketed(sorted);
        }
        bracketed(items)
    }

    /// As in `redact`, a path may begin at any depth.
    fn is_volatile(&self, field: &str) -> bool {
        let mut starts = self.volatile.iter().filter_map(|path| field.strip_suffix(path));
        starts.any(|start| start.is_empty() || start.ends_with('.'))
    }
}

fn bracketed(items: impl IntoIterator<Item = String>) -> String {
    let mut out = String::from("[");
    for item in items {
        raw::separate(&mut out);
        out.push_str(&item);
    }
    out + "]"
}
