//! Validates a call's arguments against the tool's exact schema, mending what models commonly
//! send in the wrong form and explaining the rest.
//!
//! The `jsonschema` crate does not fit a guest in someone's binary: it turns on serde_json's
//! `float_roundtrip`, and it sees numbers only after they have lost their digits. The tests use it
//! as the oracle for this module.

mod check;
mod convert;
mod explain;
mod format;
mod number;
pub(crate) mod reference;
mod rounding;

use std::{cell::Cell, collections::HashMap};

use regex_lite::Regex;
use serde_json::{Map, Value};

use crate::base::{json::Json, refusal::Refusal};

/// Nested unions can take exponential time, so the work on one call is bounded.
const STEPS: usize = 8_000_000;

/// A JSON Schema, ready to check values.
pub(crate) struct Schema {
    root: Value,
    patterns: HashMap<String, Regex>,
}

impl Schema {
    pub(crate) fn new(root: Value) -> Self {
        let mut patterns = HashMap::new();
        compile_patterns(&root, &mut patterns);
        Self { root, patterns }
    }

    pub(crate) fn exact(&self) -> &Value {
        &self.root
    }

    /// Refuses arguments with an integer that the client may have rounded. It is for arguments as
    /// they arrive: once [`Schema::validate`] has made numbers of strings, it would refuse those.
    pub(crate) fn keep_digits(&self, arguments: &mut Json<'_>) -> Result<(), Refusal> {
        if !rounding::is_at_stake(arguments) {
            return Ok(());
        }
        Walk::new(self, 0)
            .keep_digits(vec![&self.root], arguments, &check::Path::Root)
            .map_err(|advice| Refusal::new(400, advice))
    }

    /// Makes `arguments` satisfy the schema, or says why they cannot.
    pub(crate) fn validate(&self, arguments: &mut Json<'_>, nesting: usize) -> Result<(), Refusal> {
        self.conform(&Walk::new(self, nesting), arguments)
    }

    /// The same for a step of a plan, where a reference may stand for a value.
    pub(crate) fn validate_step(
        &self,
        arguments: &mut Json<'_>,
        nesting: usize,
        checks_formats: bool,
    ) -> Result<(), Refusal> {
        let walk = Walk { takes_references: true, checks_formats, ..Walk::new(self, nesting) };
        self.conform(&walk, arguments)
    }

    fn conform<'s>(&'s self, walk: &Walk<'s>, arguments: &mut Json<'_>) -> Result<(), Refusal> {
        if walk.accepts(&self.root, arguments) {
            return Ok(());
        }
        walk.convert(&self.root, arguments);
        let problems = walk.problems(&self.root, arguments);
        if walk.steps.get() == 0 {
            Err(Refusal::new(400, "The arguments are too intricate to check. Send less at once."))
        } else if problems.is_empty() {
            Ok(())
        } else {
            Err(Refusal::new(400, explain::explain(&problems, &self.root)))
        }
    }

    /// Whether `name` is one of the arguments, and an optional one.
    pub(crate) fn may_omit(&self, name: &str) -> bool {
        self.root["properties"].get(name).is_some()
            && list(&self.root["required"]).iter().all(|required| required != name)
    }
}

/// A pattern that this engine cannot read is left to the app, which checks its input anyway.
fn compile_patterns(schema: &Value, patterns: &mut HashMap<String, Regex>) {
    let keys = schema["patternProperties"].as_object().into_iter().flat_map(Map::keys);
    for source in keys.map(String::as_str).chain(schema["pattern"].as_str()) {
        patterns.extend(Regex::new(source).map(|regex| (source.to_owned(), regex)));
    }
    let children = schema.as_object().into_iter().flat_map(Map::values).chain(list(schema));
    children.for_each(|child| compile_patterns(child, patterns));
}

/// One validation.
struct Walk<'s> {
    schema: &'s Schema,
    steps: Cell<usize>,
    depth: Cell<usize>,
    nesting: usize,
    takes_references: bool,
    checks_formats: bool,
}

impl<'s> Walk<'s> {
    fn new(schema: &'s Schema, nesting: usize) -> Self {
        Self {
            schema,
            steps: Cell::new(STEPS),
            depth: Cell::new(0),
            nesting,
            takes_references: false,
            checks_formats: false,
        }
    }

    /// Runs `step` unless the budget is spent. A schema that refers to itself spends it at once.
    fn step<T>(&self, step: impl FnOnce() -> T) -> Option<T> {
        const DEEPEST: usize = 400;
        let depth = self.depth.get();
        self.steps.set(if depth < DEEPEST { self.steps.get().saturating_sub(1) } else { 0 });
        if self.steps.get() == 0 {
            return None;
        }
        self.depth.set(depth + 1);
        let result = step();
        self.depth.set(depth);
        Some(result)
    }

    /// What a `$ref` points at. Nothing is ever fetched, so a remote one allows anything.
    fn target(&self, reference: &Value) -> &'s Value {
        let pointer = reference.as_str().and_then(|reference| reference.strip_prefix('#'));
        // `Value::pointer` allocates for each key, so the usual form is looked up directly.
        let root = &self.schema.root;
        let defined = |name: &str| root["$defs"].get(name).filter(|_| !name.contains(['/', '~']));
        let find =
            |it: &str| it.strip_prefix("/$defs/").and_then(defined).or_else(|| root.pointer(it));
        pointer.and_then(find).unwrap_or(&Value::Bool(true))
    }

    fn matches(&self, pattern: &str, text: &str) -> bool {
        self.schema.patterns.get(pattern).is_none_or(|regex| regex.is_match(text))
    }

    /// The schemas that `object` gives the member `name`.
    fn member_schemas(&self, object: Members<'s>, name: &str) -> impl Iterator<Item = &'s Value> {
        let named = object.named.get(name);
        let patterned: Vec<_> = match object.patterned {
            Some(all) => all.iter().filter(|it| self.matches(it.0, name)).map(|it| it.1).collect(),
            None => Vec::new(),
        };
        named.or(object.other.filter(|_| patterned.is_empty())).into_iter().chain(patterned)
    }
}

/// The keywords that most schemas have, found in one pass.
#[derive(Clone, Copy)]
struct Keywords<'s> {
    types: Option<&'s Value>,
    constant: Option<&'s Value>,
    choices: Option<&'s Value>,
    members: Members<'s>,
    has_others: bool,
}

impl<'s> Keywords<'s> {
    fn of(schema: &'s Value) -> Self {
        let members = Members {
            named: &Value::Null,
            patterned: None,
            other: None,
            names: None,
            required: &[],
        };
        let mut found =
            Self { types: None, constant: None, choices: None, members, has_others: false };
        let Value::Object(keywords) = schema else { return found };
        for (keyword, rule) in keywords {
            match keyword.as_str() {
                "type" => found.types = Some(rule),
                "const" => found.constant = Some(rule),
                "enum" => found.choices = Some(rule),
                "properties" => found.members.named = rule,
                "patternProperties" => found.members.patterned = rule.as_object(),
                "additionalProperties" => found.members.other = Some(rule),
                "propertyNames" => found.members.names = Some(rule),
                "required" => found.members.required = list(rule),
                "description" => {}
                _ => found.has_others = true,
            }
        }
        found
    }
}

/// What an object's schema says of its members.
#[derive(Clone, Copy)]
struct Members<'s> {
    named: &'s Value,
    patterned: Option<&'s Map<String, Value>>,
    other: Option<&'s Value>,
    names: Option<&'s Value>,
    required: &'s [Value],
}

impl<'s> Members<'s> {
    fn of(object: &'s Value) -> Self {
        Keywords::of(object).members
    }
}

/// The schemas that `array` gives its elements in turn, in the current spelling or draft 7's.
fn item_schemas(array: &Value) -> impl Iterator<Item = &Value> {
    let (first, rest) = match array.get("items") {
        Some(Value::Array(tuple)) => (&tuple[..], array.get("additionalItems")),
        items => (list(&array["prefixItems"]), items),
    };
    first.iter().chain(rest.into_iter().cycle())
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Whether the `type` keyword `types` names `name`.
fn names_type(types: &Value, name: &str) -> bool {
    types == name || list(types).iter().any(|listed| listed == name)
}

fn has_type(types: &Value, value: &Json<'_>) -> bool {
    let name = match value {
        Json::Null => "null",
        Json::Bool(_) => "boolean",
        Json::Number(text) if number::is_integer(text) && names_type(types, "integer") => {
            return true;
        }
        Json::Number(_) => "number",
        Json::String(_) => "string",
        Json::Array(_) => "array",
        Json::Object(_) => "object",
    };
    names_type(types, name)
}

#[cfg(test)]
mod tests;
