//! One level of a schema, with references, `allOf` and choices resolved.

use std::ptr;

use serde_json::{Map, Value};

use crate::order;

/// The most subschemas that are followed for one value.
const MAX_PARTS: usize = 128;

/// The most branches of choices that are tried for one value.
const MAX_BRANCHES: usize = 1024;

/// The JSON type of a [`Node`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Any,
    Null,
    Boolean,
    Integer,
    Number,
    String,
    Array,
    Object,
}

impl Kind {
    const NAMED: [Self; 7] = {
        use Kind::*;
        [Object, Array, String, Number, Integer, Boolean, Null]
    };

    /// The name that the `type` keyword has for it.
    pub(super) fn name(self) -> Option<&'static str> {
        Some(match self {
            Self::Any => return None,
            Self::Null => "null",
            Self::Boolean => "boolean",
            Self::Integer => "integer",
            Self::Number => "number",
            Self::String => "string",
            Self::Array => "array",
            Self::Object => "object",
        })
    }

    fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(_) => Self::Boolean,
            Value::Number(number) if number.is_f64() => Self::Number,
            Value::Number(_) => Self::Integer,
            Value::String(_) => Self::String,
            Value::Array(_) => Self::Array,
            Value::Object(_) => Self::Object,
        }
    }
}

/// A property of an object.
pub(super) struct Property<'a> {
    pub(super) name: &'a str,
    pub(super) required: bool,
}

/// The subschemas that all apply to one value.
#[derive(Clone)]
pub(super) struct Node<'a> {
    /// Set on the nodes that [`Node::alternatives`] returns.
    pub(super) kind: Kind,
    /// Whether the value is within another of the same named type.
    pub(super) recursive: bool,
    root: &'a Value,
    parts: Vec<&'a Map<String, Value>>,
    /// The `anyOf` and `oneOf` lists from which no branch has been taken yet.
    choices: Vec<&'a [Value]>,
    /// The references that were followed on the way here.
    trail: Vec<&'a str>,
    impossible: bool,
}

impl<'a> Node<'a> {
    /// Reads `schema`, whose references point into `root`.
    pub(super) fn new(schema: &'a Value, root: &'a Value) -> Self {
        Self::empty(root, Vec::new()).with([schema])
    }

    fn empty(root: &'a Value, trail: Vec<&'a str>) -> Self {
        let (parts, choices) = (Vec::new(), Vec::new());
        Self { kind: Kind::Any, recursive: false, root, parts, choices, trail, impossible: false }
    }

    fn child(&self, schemas: impl IntoIterator<Item = &'a Value>) -> Self {
        Self::empty(self.root, self.trail.clone()).with(schemas)
    }

    fn with(mut self, schemas: impl IntoIterator<Item = &'a Value>) -> Self {
        let enclosing = self.trail.len();
        let mut pending: Vec<_> = schemas.into_iter().collect();
        pending.reverse();
        while let Some(schema) = pending.pop().filter(|_| self.parts.len() < MAX_PARTS) {
            self.impossible |= schema == false;
            let Some(part) = schema.as_object() else { continue };
            if self.parts.iter().any(|seen| ptr::eq(*seen, part)) {
                continue;
            }
            self.parts.push(part);
            let list = |keyword| part.get(keyword).and_then(Value::as_array);
            self.choices.extend(["anyOf", "oneOf"].into_iter().filter_map(list).map(Vec::as_slice));
            pending.extend(list("allOf").into_iter().flatten().rev().take(MAX_PARTS));
            if let Some(reference) = part.get("$ref").and_then(Value::as_str) {
                self.recursive |= self.trail[..enclosing].contains(&reference);
                self.trail.push(reference);
                pending.extend(reference.strip_prefix('#').and_then(|to| self.root.pointer(to)));
            }
        }
        self
    }

    /// The ways to satisfy the node, each of one kind and with no choice left. Null comes last.
    pub(super) fn alternatives(&self) -> Vec<Self> {
        let (mut found, mut pending, mut tried) = (Vec::new(), vec![self.clone()], 0);
        while let Some(mut node) = pending.pop() {
            if node.impossible {
                continue;
            }
            let Some(branches) = node.choices.pop() else {
                found.extend(node.kinds().into_iter().map(|kind| Self { kind, ..node.clone() }));
                continue;
            };
            // Past the limit only first branches are taken, so that some alternative is finished.
            let allowed = MAX_BRANCHES.saturating_sub(tried).max(1);
            let current = branches.iter().filter(|branch| !node.is_old_spelling(branch));
            let branches: Vec<_> = current.take(allowed).collect();
            tried += branches.len();
            pending.extend(branches.into_iter().rev().map(|branch| node.clone().with([branch])));
        }
        order::sort_by_key(&mut found, |node| node.kind == Kind::Null);
        found
    }

    /// The alternatives worth showing: null is left out, unless it is the only one.
    pub(super) fn shown_alternatives(&self) -> Vec<Self> {
        let mut all = self.alternatives();
        all.truncate(all.iter().filter(|node| node.kind != Kind::Null).count().max(1));
        all
    }

    /// Whether the branch only offers an old spelling of a value or of a required property.
    fn is_old_spelling(&self, branch: &'a Value) -> bool {
        let mut names = branch["required"].as_array().into_iter().flatten();
        branch["deprecated"] == true
            || names.any(|name| name.as_str().is_some_and(|it| self.property(it).is("deprecated")))
    }

    fn is(&self, flag: &str) -> bool {
        self.get(flag).is_some_and(|value| value == true)
    }

    fn kinds(&self) -> Vec<Kind> {
        let names = |declared: &Value, kind: Kind| {
            let is = |name: &Value| name.as_str() == kind.name();
            declared.as_array().map_or_else(|| is(declared), |list| list.iter().any(is))
        };
        let admits = |declared: &Value, kind| {
            names(declared, kind) || kind == Kind::Integer && names(declared, Kind::Number)
        };
        // A `type` that names nothing known says nothing.
        let understood = |declared: &&Value| Kind::NAMED.iter().any(|&kind| names(declared, kind));
        let declared: Vec<_> = self.all("type").filter(understood).collect();
        let mut kinds = Kind::NAMED.to_vec();
        kinds.retain(|&kind| declared.iter().all(|declared| admits(declared, kind)));

        if let Some(values) = self.constants() {
            kinds.retain(|&kind| values.iter().any(|value| Kind::of(value) == kind));
        } else if declared.is_empty() {
            let has = |keywords: [&str; 2]| keywords.iter().any(|word| self.get(word).is_some());
            kinds = vec![match () {
                () if has(["properties", "additionalProperties"]) => Kind::Object,
                () if has(["items", "prefixItems"]) => Kind::Array,
                () => Kind::Any,
            }];
        } else if kinds.contains(&Kind::Number) {
            kinds.retain(|&kind| kind != Kind::Integer);
        }
        kinds
    }

    fn constants(&self) -> Option<&'a [Value]> {
        let listed = || self.get("enum")?.as_array().map(Vec::as_slice);
        self.get("const").map(std::slice::from_ref).or_else(listed)
    }

    /// The only values of this alternative, if it lists them.
    pub(super) fn values(&self) -> Option<Vec<&'a Value>> {
        Some(self.constants()?.iter().filter(|value| Kind::of(value) == self.kind).collect())
    }

    /// Whether the value has this alternative's kind.
    pub(super) fn fits(&self, value: &Value) -> bool {
        let kind = Kind::of(value);
        self.kind == kind || matches!((self.kind, kind), (Kind::Number, Kind::Integer))
    }

    /// A keyword's value in the outermost subschema that has it.
    pub(super) fn get(&self, keyword: &str) -> Option<&'a Value> {
        self.all(keyword).next()
    }

    fn all(&self, keyword: &str) -> impl Iterator<Item = &'a Value> {
        self.parts.iter().filter_map(move |part| part.get(keyword))
    }

    /// A keyword's text.
    pub(super) fn text(&self, keyword: &str) -> Option<&'a str> {
        self.get(keyword)?.as_str()
    }

    /// The tightest value of a keyword such as `minimum` or `maxItems`.
    pub(super) fn bound(&self, keyword: &str) -> Option<&'a Value> {
        let numbers = self.all(keyword).filter_map(|value| Some((value.as_f64()?, value)));
        let order = |a: &(f64, _), b: &(f64, _)| a.0.total_cmp(&b.0);
        let is_lower = keyword.starts_with("min") || keyword == "exclusiveMinimum";
        if is_lower { numbers.max_by(order) } else { numbers.min_by(order) }.map(|(_, value)| value)
    }

    /// The properties worth sending: the required ones in their given order, then the others.
    pub(super) fn properties(&self) -> Vec<Property<'a>> {
        let required = self.all("required").filter_map(Value::as_array).flatten();
        let required = required.filter_map(Value::as_str).map(|name| (name, true));
        let declared = self.all("properties").filter_map(Value::as_object).flat_map(Map::keys);
        let mut seen = std::collections::BTreeSet::new();
        let is_of_use = |name| {
            let node = self.property(name);
            !node.impossible && !node.is("deprecated") && !node.is("readOnly")
        };
        required
            .chain(declared.map(|name| (name.as_str(), false)))
            .filter(|&(name, required)| seen.insert(name) && (required || is_of_use(name)))
            .map(|(name, required)| Property { name, required })
            .collect()
    }

    /// The schema of one property.
    pub(super) fn property(&self, name: &str) -> Self {
        self.child(self.parts.iter().filter_map(|part| {
            let declared = part.get("properties").and_then(|properties| properties.get(name));
            declared.or_else(|| part.get("additionalProperties").filter(|rest| rest.is_object()))
        }))
    }

    /// The schema of a map's values.
    pub(super) fn entries(&self) -> Option<Self> {
        let patterned = self.all("patternProperties").filter_map(Value::as_object).flatten();
        let mut schemas = self.all("additionalProperties").chain(patterned.map(|(_, value)| value));
        schemas.find(|schema| schema.is_object()).map(|schema| self.child([schema]))
    }

    /// The schema of a map's keys.
    pub(super) fn keys(&self) -> Self {
        self.child(self.all("propertyNames"))
    }

    /// The schemas of a tuple's elements, which drafts before 2020-12 list in `items`.
    pub(super) fn tuple(&self) -> Option<Vec<Self>> {
        let elements =
            self.all("prefixItems").chain(self.all("items")).find_map(Value::as_array)?;
        Some(elements.iter().take(MAX_PARTS).map(|element| self.child([element])).collect())
    }

    /// The schema of a list's elements.
    pub(super) fn items(&self) -> Self {
        self.child(self.all("items"))
    }
}

/// A bound on the work of one walk, since references can make a small schema exponentially large.
pub(super) struct Fuel(pub(super) usize);

impl Fuel {
    /// Pays for some steps, or gives `None` when too few are left.
    pub(super) fn spend(&mut self, steps: usize) -> Option<()> {
        let left = self.0.checked_sub(steps);
        self.0 = left.unwrap_or(0);
        left.map(drop)
    }
}

/// Adds `item` to `list` unless it is there.
pub(super) fn push_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

/// At most `limit` characters of `text`, ending in an ellipsis if some were left out.
pub(super) fn shorten(text: &str, limit: usize) -> String {
    match text.chars().nth(limit) {
        None => text.to_owned(),
        Some(_) => text.chars().take(limit - 1).chain(['…']).collect(),
    }
}
