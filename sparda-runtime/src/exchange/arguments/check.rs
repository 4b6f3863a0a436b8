//! Finds where a value departs from a schema.

use std::{cmp::Ordering, collections::HashSet, fmt};

use serde_json::Value;
use sparda_core::order;

use super::{
    Keywords, Members, Walk, format, has_type, item_schemas, list, number, reference::is_reference,
};
use crate::base::{json::Json, text::excerpt};

/// Enough to mend a call in one try, and few enough to read.
const MOST_PROBLEMS: usize = 8;

pub(super) struct Problem<'s> {
    /// Such as `body.lines[0].quantity`. Empty for the arguments as a whole.
    pub(super) path: String,
    pub(super) fault: Fault<'s>,
}

pub(super) enum Fault<'s> {
    /// The value is of another type, or none of the values allowed.
    Unexpected { schema: &'s Value, got: String },
    /// The value is of the right type, but breaks the keyword's `rule`.
    Breaks { keyword: &'s str, rule: &'s Value, got: String },
    /// A required member is absent.
    Missing { schema: &'s Value },
    /// The member `name` has no place in `object`.
    Unknown { name: String, object: &'s Value },
}

/// Collects problems. With no room for them it only learns whether there is one, and cheaply.
struct Report<'s> {
    problems: Vec<Problem<'s>>,
    room: usize,
    failed: bool,
}

impl<'s> Report<'s> {
    fn new(room: usize) -> Self {
        Self { problems: Vec::new(), room, failed: false }
    }

    fn add(&mut self, at: &Path<'_>, fault: impl FnOnce() -> Fault<'s>) {
        self.failed = true;
        if !self.is_full() {
            self.problems.push(Problem { path: at.to_string(), fault: fault() });
        }
    }

    fn is_full(&self) -> bool {
        self.failed && self.problems.len() >= self.room
    }
}

pub(super) enum Path<'p> {
    Root,
    Member(&'p Path<'p>, &'p str),
    Item(&'p Path<'p>, usize),
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => Ok(()),
            Self::Member(Self::Root, name) => f.write_str(&excerpt(name, 64)),
            Self::Member(parent, name) => write!(f, "{parent}.{}", excerpt(name, 64)),
            Self::Item(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}

impl<'s> Walk<'s> {
    pub(super) fn accepts(&self, schema: &'s Value, value: &Json<'_>) -> bool {
        !self.report(schema, value, &Path::Root, 0).failed
    }

    pub(super) fn any_accepts(&self, branches: &'s [Value], value: &Json<'_>) -> bool {
        self.candidates(branches, value).any(|branch| self.accepts(branch, value))
    }

    /// The branches of a union that `value` does not rule out by its tag. Trying the others on a
    /// recursive enum would double the work at each level.
    pub(super) fn candidates(
        &self,
        branches: &'s [Value],
        value: &Json<'_>,
    ) -> impl Iterator<Item = &'s Value> {
        branches.iter().filter(move |branch| {
            let branch = branch.get("$ref").map_or(*branch, |reference| self.target(reference));
            let mut properties = branch["properties"].as_object().into_iter().flatten();
            !properties.any(|(name, tag)| {
                let is_word = tag["const"].is_string() || tag["enum"][0].is_string();
                is_word
                    && is_tag(tag)
                    && value.get(name).is_some_and(|it| !Keywords::of(tag).allow_sort_of(it))
            })
        })
    }

    pub(super) fn problems(&self, schema: &'s Value, value: &Json<'_>) -> Vec<Problem<'s>> {
        self.report(schema, value, &Path::Root, MOST_PROBLEMS).problems
    }

    fn report(&self, schema: &'s Value, value: &Json, at: &Path, room: usize) -> Report<'s> {
        let mut report = Report::new(room);
        self.check(schema, value, at, &mut report);
        report
    }

    fn check(&self, schema: &'s Value, value: &Json, at: &Path, report: &mut Report<'s>) {
        if self.step(|| self.check_keywords(schema, value, at, report)).is_none() {
            (report.failed, report.room) = (true, 0);
        }
    }

    fn check_keywords(&self, schema: &'s Value, value: &Json, at: &Path, report: &mut Report<'s>) {
        // The value that it stands for is checked once it is known.
        if self.takes_references && is_reference(value) && may_be_scalar(schema) {
            return;
        }
        let keywords = Keywords::of(schema);
        if schema == false || !keywords.allow_sort_of(value) {
            return report.add(at, || Fault::Unexpected { schema, got: describe(value) });
        }
        if keywords.has_others {
            self.check_others(schema, value, at, report);
        }
        match value {
            Json::Object(_) => self.check_members(schema, keywords.members, value, at, report),
            Json::Array(items) => {
                for ((index, item), schema) in items.iter().enumerate().zip(item_schemas(schema)) {
                    if report.is_full() {
                        return;
                    }
                    self.check(schema, item, &Path::Item(at, index), report);
                }
            }
            _ => {}
        }
    }

    /// Checks the keywords that [`Keywords`] does not hold.
    fn check_others(&self, schema: &'s Value, value: &Json, at: &Path, report: &mut Report<'s>) {
        let Value::Object(keywords) = schema else { return };
        for (keyword, rule) in keywords {
            match keyword.as_str() {
                _ if report.is_full() => return,
                "type" | "description" => {}
                "$ref" => self.check(self.target(rule), value, at, report),
                "allOf" => list(rule).iter().for_each(|part| self.check(part, value, at, report)),
                "anyOf" | "oneOf" if !self.any_accepts(list(rule), value) => {
                    self.report_nearest_branch(schema, list(rule), value, at, report);
                }
                "if" => {
                    let branch = if self.accepts(rule, value) { "then" } else { "else" };
                    self.check(&schema[branch], value, at, report);
                }
                _ if self.obeys(keyword, rule, value) => {}
                _ => report.add(at, || Fault::Breaks { keyword, rule, got: describe(value) }),
            }
        }
    }

    fn check_members(
        &self,
        object: &'s Value,
        members: Members<'s>,
        value: &Json,
        at: &Path,
        report: &mut Report<'s>,
    ) {
        for name in members.required.iter().filter_map(Value::as_str) {
            if value.get(name).is_none() {
                let schema = &object["properties"][name];
                report.add(&Path::Member(at, name), || Fault::Missing { schema });
            }
        }
        for (name, member) in value.members() {
            if report.is_full() {
                return;
            }
            let at = Path::Member(at, name);
            if let Some(names) = members.names {
                self.check(names, &Json::String(name.as_ref().into()), &at, report);
            }
            for schema in self.member_schemas(members, name) {
                if schema == false {
                    report.add(&at, || Fault::Unknown { name: excerpt(name, 64), object });
                } else {
                    self.check(schema, member, &at, report);
                }
            }
        }
    }

    /// Whether `value` keeps a rule that needs no further explanation than its own keyword.
    fn obeys(&self, keyword: &str, rule: &'s Value, value: &Json<'_>) -> bool {
        let bounds = |count: usize| match rule.as_u64() {
            Some(bound) if keyword.starts_with("min") => count as u64 >= bound,
            Some(bound) => count as u64 <= bound,
            None => true,
        };
        let is = |text, order: fn(Ordering) -> bool| number::compare(text, rule).is_none_or(order);
        match (keyword, value) {
            ("minimum", Json::Number(text)) => is(text, Ordering::is_ge),
            ("maximum", Json::Number(text)) => is(text, Ordering::is_le),
            ("exclusiveMinimum", Json::Number(text)) => is(text, Ordering::is_gt),
            ("exclusiveMaximum", Json::Number(text)) => is(text, Ordering::is_lt),
            ("multipleOf", Json::Number(text)) => number::is_multiple(text, rule),
            ("minLength" | "maxLength", Json::String(text)) => bounds(text.chars().count()),
            ("format", Json::String(text)) if self.checks_formats => {
                rule.as_str().is_none_or(|name| format::may_be(name, text))
            }
            ("pattern", Json::String(text)) => rule.as_str().is_none_or(|p| self.matches(p, text)),
            ("minItems" | "maxItems", Json::Array(items)) => bounds(items.len()),
            ("uniqueItems", Json::Array(items)) if rule == true => {
                let mut seen = HashSet::new();
                items.iter().all(|item| seen.insert(item.to_string()))
            }
            ("minProperties" | "maxProperties", Json::Object(members)) => bounds(members.len()),
            ("not", _) => !self.accepts(rule, value),
            ("oneOf", _) => {
                self.candidates(list(rule), value).filter(|one| self.accepts(one, value)).count()
                    == 1
            }
            _ => true,
        }
    }

    /// Reports the problems of the branch that the value was plainly meant for, and otherwise the
    /// union as a whole.
    fn report_nearest_branch(
        &self,
        union: &'s Value,
        branches: &'s [Value],
        value: &Json,
        at: &Path,
        report: &mut Report<'s>,
    ) {
        report.failed = true;
        if report.is_full() {
            return;
        }
        let here = at.to_string();
        let distance = |problems: &[Problem]| -> Option<usize> {
            let weights = problems.iter().map(|problem| match problem.fault {
                Fault::Unexpected { .. } if problem.path == here => None,
                _ => Some(1),
            });
            weights.sum()
        };
        let mut near: Vec<_> = self
            .candidates(branches, value)
            .map(|branch| self.report(branch, value, at, MOST_PROBLEMS).problems)
            .filter_map(|problems| Some((distance(&problems)?, problems)))
            .collect();
        order::sort_by_key(&mut near, |(distance, _)| *distance);
        match near.as_mut_slice() {
            [(_, problems)] => report.problems.append(problems),
            [(best, problems), (next, _), ..] if *best < *next => report.problems.append(problems),
            _ => report.add(at, || Fault::Unexpected { schema: union, got: describe(value) }),
        }
    }
}

impl Keywords<'_> {
    fn allow_sort_of(&self, value: &Json<'_>) -> bool {
        self.types.is_none_or(|types| has_type(types, value))
            && self.constant.is_none_or(|constant| equals(constant, value))
            && self.choices.is_none_or(|all| list(all).iter().any(|one| equals(one, value)))
    }
}

fn may_be_scalar(schema: &Value) -> bool {
    schema != false && schema["type"] != "object" && schema["type"] != "array"
}

fn is_tag(schema: &Value) -> bool {
    schema.get("const").is_some() || list(&schema["enum"]).len() == 1
}

fn equals(expected: &Value, value: &Json<'_>) -> bool {
    match (expected, value) {
        (Value::Null, Json::Null) => true,
        (Value::Bool(a), Json::Bool(b)) => a == b,
        (Value::Number(_), Json::Number(b)) => {
            number::compare(b, expected) == Some(Ordering::Equal)
        }
        (Value::String(a), Json::String(b)) => a == b,
        (Value::Array(a), Json::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equals(a, b))
        }
        (Value::Object(a), Json::Object(b)) => {
            a.len() == b.len() && b.iter().all(|(k, b)| a.get(&**k).is_some_and(|a| equals(a, b)))
        }
        _ => false,
    }
}

fn describe(value: &Json<'_>) -> String {
    match value {
        Json::Array(items) => format!("a list of {}", items.len()),
        Json::Object(_) => "an object".to_owned(),
        Json::String(text) => crate::base::json::quote(&excerpt(text, 40)),
        scalar => excerpt(&scalar.to_string(), 48),
    }
}
