//! Finds where in an earlier answer a call's arguments came from, and tells that from coincidence.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use sparda_core::{manifest::Workflow, order};

use super::Read;
use crate::{
    base::{
        json::{
            Json,
            raw::{self, Kind},
        },
        text::stems,
    },
    call::catalog::Tool,
};

const DEEPEST: usize = 6;
const READINGS: usize = 8;
const ARGUMENTS: usize = 8;

/// One argument that the step before supplies.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Link {
    pub(super) argument: String,
    pub(super) from: Provenance,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Provenance {
    /// The keys that lead to it in that step's data: from the top, or from an element of `list`.
    Data { list: Option<Vec<String>>, field: Vec<String> },
    /// One of that step's own arguments.
    Argument(String),
}

/// One way to account for a call's arguments.
#[derive(Clone)]
pub(super) struct Reading {
    pub(super) links: Vec<Link>,
    pub(super) values: Vec<String>,
    /// Whether names or types say that the links are meant.
    pub(super) is_expected: bool,
}

/// A place in the data that holds an argument's value.
struct Place {
    link: Link,
    /// The elements of its list that do.
    elements: Vec<usize>,
    is_expected: bool,
}

impl Link {
    /// As a workflow spells it: `lines[].product_id`.
    pub(super) fn source(&self) -> String {
        match &self.from {
            Provenance::Argument(name) => name.clone(),
            Provenance::Data { list: None, field } => field.join("."),
            Provenance::Data { list: Some(list), field } => {
                let dot = if field.is_empty() { "" } else { "." };
                format!("{}[]{dot}{}", list.join("."), field.join("."))
            }
        }
    }

    pub(super) fn list(&self) -> Option<&[String]> {
        if let Provenance::Data { list, .. } = &self.from { list.as_deref() } else { None }
    }
}

/// Each way in which `origin`'s data may have supplied some of `arguments`.
pub(super) fn readings(
    workflows: &[Workflow],
    origin: &Read,
    tool: &Tool,
    arguments: &Json<'_>,
) -> Vec<Reading> {
    let mut choices = Vec::new();
    let mut carried = Vec::new();
    for (name, value) in arguments.members().iter().take(ARGUMENTS) {
        let (Json::String(value) | Json::Number(value)) = value else { continue };
        // A value that the caller had before asking was not learned from the answer.
        match raw::members(&origin.arguments).find(|m| scalar(m.value).as_ref() == Some(value)) {
            Some(_) => carried.extend(same_parameter(origin, tool, name, value)),
            None => choices.push(places(workflows, origin, tool, name, value)),
        }
    }
    order::sort_by(&mut carried, |a, b| a.argument.cmp(&b.argument));
    let mut ways: Vec<Vec<&Place>> = vec![Vec::new()];
    for places in &choices {
        let mut longer = Vec::new();
        for way in ways {
            let fits = |place: &&Place| way.iter().all(|other| place.agrees(other));
            match places.iter().filter(fits).collect::<Vec<_>>() {
                fitting if fitting.is_empty() => longer.push(way),
                fitting => longer.extend(fitting.into_iter().map(|p| [&way[..], &[p]].concat())),
            }
        }
        longer.truncate(READINGS);
        ways = longer;
    }
    let reading = |mut way: Vec<&Place>| {
        order::sort_by_key(&mut way, |place| &place.link.argument);
        let value = |place: &&Place| arguments.get(&place.link.argument).map(Json::to_string);
        Reading {
            links: way.iter().map(|place| &place.link).chain(&carried).cloned().collect(),
            values: way.iter().filter_map(value).collect(),
            is_expected: way.iter().all(|place| place.is_expected),
        }
    };
    ways.into_iter().filter(|way| !way.is_empty()).map(reading).collect()
}

impl Place {
    /// The caller picks one element for a step, so its links into lists must all be to that one.
    fn agrees(&self, other: &Self) -> bool {
        match (self.link.list(), other.link.list()) {
            (Some(a), Some(b)) => {
                a == b && self.elements.iter().any(|e| other.elements.contains(e))
            }
            _ => true,
        }
    }
}

/// The link for an argument that names the same thing in both routes, as `id` does in
/// `/orders/{id}` and `/orders/{id}/lines/{line}`.
fn same_parameter(origin: &Read, tool: &Tool, argument: &str, value: &str) -> Option<Link> {
    let prefix = |tool: &Tool| {
        let route = tool.route()?;
        let param = route.template.params().find(|p| route.path_argument(p) == Some(argument))?;
        Some(route.template.as_str().split_once(&format!("{{{param}}}"))?.0.to_owned())
    };
    let is_same = prefix(tool)? == prefix(&origin.tool)?
        && scalar(raw::field(&origin.arguments, argument)?)? == value;
    is_same.then(|| Link {
        argument: argument.to_owned(),
        from: Provenance::Argument(argument.to_owned()),
    })
}

/// The places that hold `value`, and are unlikely to by chance.
fn places(
    workflows: &[Workflow],
    origin: &Read,
    tool: &Tool,
    argument: &str,
    value: &str,
) -> Vec<Place> {
    let mut search = Search { argument, value, keys: Vec::new(), list: None, found: Vec::new() };
    if !value.is_empty() {
        search.visit(&origin.data);
    }
    let mut places = search.found;
    for place in &mut places {
        let (from, field) = (&origin.tool, place.link.source());
        let mut suggested = workflows.iter();
        place.is_expected = suggested.any(|w| {
            (w.from, w.field, w.to, w.argument) == (&from.name, &field, &tool.name, argument)
        }) || names_agree(from, &field, tool, argument);
    }
    if places.iter().any(|place| place.is_expected) {
        places.retain(|place| place.is_expected);
    } else {
        // A list of ids holds most short numbers, so there a value must be hard to guess.
        places.retain(|place| value.len() >= if place.link.list().is_some() { 8 } else { 3 });
    }
    places
}

/// Whether the field and the argument are called the same, once each is qualified by what it
/// belongs to: `user_id` agrees with the `id` of `/users/{id}`, and so does the `id` of `/users`.
fn names_agree(from: &Tool, field: &str, to: &Tool, argument: &str) -> bool {
    let noun = |tool: &Tool, param: Option<&str>| {
        let path = tool.route().map_or("", |route| route.template.as_str());
        let before = param.and_then(|name| path.split_once(&format!("{{{name}}}")));
        let literal = before
            .map_or(path, |(before, _)| before)
            .rsplit('/')
            .find(|s| !s.is_empty() && !s.contains('{'));
        literal.and_then(|segment| stems(segment).last())
    };
    let is_wrapper = |key: &&str| matches!(*key, "" | "data" | "items" | "results");
    let mut keys = field.split(['.', '[', ']']).filter(|key| !is_wrapper(key)).rev();
    let qualify = |name: &str, owner: Option<String>| {
        let words: Vec<_> = stems(name).collect();
        if words.len() == 1 { owner.into_iter().chain(words).collect() } else { words }
    };
    let Some(leaf) = keys.next() else { return false };
    let owner = keys.next().map_or_else(|| noun(from, None), |parent| stems(parent).last());
    let wanted: Vec<_> = qualify(argument, noun(to, Some(argument)));
    // Only what identifies a thing: a `page_size` that is echoed is no link.
    let identifies = wanted
        .last()
        .is_some_and(|word| ["id", "uuid", "slug", "key", "code", "name"].contains(&&**word));
    identifies && qualify(leaf, owner) == wanted
}

struct Search<'a> {
    argument: &'a str,
    value: &'a str,
    keys: Vec<Cow<'a, str>>,
    /// How many of the keys lead to the list being walked, and the element reached in it.
    list: Option<(usize, usize)>,
    found: Vec<Place>,
}

impl<'a> Search<'a> {
    fn visit(&mut self, data: &'a str) {
        if self.keys.len() > DEEPEST || !data.contains(self.value) {
            return;
        }
        match raw::kind(data) {
            Kind::Object => {
                for member in raw::members(data) {
                    self.keys.push(member.name());
                    self.visit(member.value);
                    self.keys.pop();
                }
            }
            Kind::Array if self.list.is_none() => {
                for (index, element) in raw::items(data).enumerate() {
                    self.list = Some((self.keys.len(), index));
                    self.visit(element);
                }
                self.list = None;
            }
            _ if scalar(data).is_some_and(|found| found == self.value) => self.note(),
            _ => {}
        }
    }

    fn note(&mut self) {
        let mut keys: Vec<_> = self.keys.iter().map(|key| key.to_string()).collect();
        let field = keys.split_off(self.list.map_or(0, |(depth, _)| depth));
        let from = Provenance::Data { list: self.list.map(|_| keys), field };
        let element = self.list.map(|(_, index)| index);
        if let Some(place) = self.found.iter_mut().find(|place| place.link.from == from) {
            place.elements.extend(element.filter(|_| place.elements.len() < 64));
        } else if self.found.len() < READINGS {
            let link = Link { argument: self.argument.to_owned(), from };
            self.found.push(Place { link, elements: Vec::from_iter(element), is_expected: false });
        }
    }
}

/// A string, number or boolean as a URL would spell it.
pub(super) fn scalar(value: &str) -> Option<Cow<'_, str>> {
    match raw::kind(value) {
        Kind::String => raw::string(value),
        Kind::Scalar if value != "null" => Some(value.into()),
        _ => None,
    }
}
