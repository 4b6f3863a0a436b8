//! Which record a step is about, and which of its fields change.

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};
use sparda_core::{review::Change, secret};

use super::Step;
use crate::{
    base::{
        json::{self, Json, MAX_DEPTH, diff},
        text::{self, mask::HIDDEN},
    },
    call::catalog::Tool,
    writes::target::record::{self, MOST_WRAPPERS},
};

/// The fields that people know a record by, the best first, without case or separators.
const NAMES: [&str; 12] = [
    "name",
    "title",
    "displayname",
    "fullname",
    "label",
    "subject",
    "username",
    "filename",
    "description",
    "summary",
    "email",
    "text",
];
const PERSONAL_NAMES: [&str; 5] = ["name", "displayname", "fullname", "username", "login"];
const LONGEST_NAME: usize = 200;

/// Below this many objects, a value is shown whole.
const DEEPEST_FIELD: usize = 3;

/// A record as it was read.
pub(super) struct Record<'a> {
    data: Json<'a>,
    /// The read has applied its own `redact`. This tool's is applied here.
    tool: &'a Tool,
    /// The read whose reply `data` is, which may have wrapped the record.
    read: Option<&'a Tool>,
}

impl<'a> Record<'a> {
    pub(super) fn parse(json: &'a str, tool: &'a Tool, read: Option<&'a Tool>) -> Option<Self> {
        Some(Self { data: Json::from_valid(json, MAX_DEPTH).ok()?, tool, read })
    }

    pub(super) fn name(&self) -> Option<String> {
        self.first_text(self.unwrapped(), &NAMES)
    }

    /// The name and address of the person that it describes, or that it wraps: `{"user": {…}}`.
    pub(super) fn person(&self) -> Option<String> {
        for layer in self.layers() {
            for person in std::iter::once(layer).chain(layer.get("user")) {
                let name = self.first_text(person, &PERSONAL_NAMES);
                let email = self.first_text(person, &["email"]);
                let known: Vec<_> = name.into_iter().chain(email).collect();
                if !known.is_empty() {
                    return Some(known.join(", "));
                }
            }
        }
        self.first_text(self.unwrapped(), &["id", "userid", "sub"])
    }

    /// The plain fields that deleting it would lose.
    pub(super) fn contents(&self) -> Vec<Change> {
        let mut contents = Vec::new();
        for (key, value) in self.unwrapped().members() {
            if value.as_scalar().is_some() && !self.hides(key, value) {
                contents.push(Change {
                    field: path("", key),
                    old: Some(value.to_json()),
                    new: None,
                });
            }
        }
        contents
    }

    /// A sentence for each list that deleting it would lose.
    pub(super) fn lists(&self) -> Vec<String> {
        if let Json::Array(items) = &self.data {
            return vec![format!("It is a list of {}.", items.len())];
        }
        let mut sentences = Vec::new();
        for (key, value) in self.layers().into_iter().flat_map(Json::members) {
            if let Json::Array(items) = value
                && !items.is_empty()
                && !self.hides(key, &Json::Null)
            {
                sentences.push(format!("It has {} in {}.", items.len(), path("", key)));
            }
        }
        sentences
    }

    /// The fields that the body of `step` could have had and does not have, unless they are null.
    /// One that the record lacks may have been redacted, and so may have a value.
    pub(super) fn left_out_of(&self, step: &Step<'_>) -> Vec<String> {
        let schema = step.tool.schema().exact();
        let body_schema = resolved(&schema["properties"]["body"], schema);
        let body = step.request.body.as_deref().unwrap_or("{}");
        let keys = body_schema["properties"].as_object().into_iter().flat_map(Map::keys);
        let keys: Vec<_> = keys.map(String::as_str).collect();
        let old = self.layer_with(&keys);
        let mut fields = Vec::new();
        for key in keys {
            if old.get(key) != Some(&Json::Null) && json::raw::field(body, key).is_none() {
                fields.push(path("", key));
            }
        }
        fields
    }

    /// The reply, and then what it wraps, down to the record itself.
    fn layers(&self) -> Vec<&Json<'a>> {
        std::iter::successors(Some(&self.data), |outer| self.wrapped_in(outer))
            .take(1 + MOST_WRAPPERS)
            .collect()
    }

    fn unwrapped(&self) -> &Json<'a> {
        self.layers().pop().unwrap_or(&self.data)
    }

    /// What has an id or a name is a record, whatever its members are called.
    fn wrapped_in<'j>(&self, outer: &'j Json<'a>) -> Option<&'j Json<'a>> {
        let read = self.read?;
        let param = read.route().and_then(|route| route.template.params().last());
        let has_id = param.into_iter().chain(["id"]).any(|key| outer.get(key).is_some());
        if has_id || self.first_text(outer, &NAMES).is_some() {
            return None;
        }
        let (_, inner) = outer.members().iter().find(|(key, value)| {
            matches!(value, Json::Object(_))
                && record::is_wrapper(key, read)
                && !self.hides(key, &Json::Null)
        })?;
        Some(inner)
    }

    /// The layer that a body with these `keys` sets, since a request may be wrapped or not. On a tie
    /// it is the innermost: the `status` in `{"status": "ok", "data": {…}}` is not the record's.
    fn layer_with(&self, keys: &[&str]) -> &Json<'a> {
        let shared = |layer: &&Json<'_>| keys.iter().filter(|key| layer.get(key).is_some()).count();
        self.layers().into_iter().max_by_key(shared).unwrap_or(&self.data)
    }

    fn first_text(&self, object: &Json<'_>, names: &[&str]) -> Option<String> {
        for name in names {
            for (key, value) in object.members() {
                if secret::folded(key).eq(name.chars())
                    && !self.hides(key, value)
                    && let Some(text) = value.as_scalar()
                    && !text.trim().is_empty()
                {
                    return Some(text::excerpt(text, LONGEST_NAME));
                }
            }
        }
        None
    }

    /// Whether a field is, or holds, one that is redacted or named like a secret.
    fn hides(&self, key: &str, value: &Json<'_>) -> bool {
        let mut redacted = self.tool.redact.iter().filter_map(|path| path.rsplit('.').next());
        if secret::is_likely(key) || redacted.any(|it| secret::folded(it).eq(secret::folded(key))) {
            return true;
        }
        match value {
            Json::Array(items) => items.iter().any(|item| self.hides("", item)),
            _ => value.members().iter().any(|(key, value)| self.hides(key, value)),
        }
    }
}

/// All that the request of `step` sets, less the fields of `record` that it leaves as they are.
pub(super) fn set_by(step: &Step<'_>, record: Option<&Record<'_>>) -> Vec<Change> {
    let mut walk = Walk { record, changes: Vec::new() };
    let query = step.request.path.split_once('?').map_or("", |(_, query)| query);
    for pair in query.split_terminator('&') {
        let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
        let value = percent_decode_str(value).decode_utf8_lossy();
        walk.add(format!("?{name}"), json::quote(&value));
    }
    for (name, value) in &step.request.headers {
        walk.add(format!("header {name}"), json::quote(value));
    }
    if let Some(body) = &step.request.body {
        match Json::from_valid(body, MAX_DEPTH) {
            Ok(new @ Json::Object(_)) => {
                let keys: Vec<_> = new.members().iter().map(|(key, _)| &**key).collect();
                walk.members("", record.map(|record| record.layer_with(&keys)), &new, 1);
            }
            Ok(new) => {
                let old = record.map(|record| &record.data);
                // A list or a text can replace only its like.
                let old = old.filter(|old| !matches!(old, Json::Object(_)));
                walk.field("body".to_owned(), "", old, &new);
            }
            Err(_) => walk.add("body".to_owned(), body.clone()),
        }
    }
    // A reference is shown as one, and not by its placeholder.
    for reference in &step.references {
        let field = reference.argument.strip_prefix("body.");
        walk.changes.retain(|change| Some(change.field.as_str()) != field);
    }
    walk.changes
}

/// Whether a value that was read with part of it masked is sent back so, in place of the real one.
pub(super) fn sends_back_a_mask(change: &Change) -> bool {
    [&change.old, &change.new]
        .iter()
        .all(|value| value.as_ref().is_some_and(|it| it.contains(HIDDEN)))
}

struct Walk<'a> {
    record: Option<&'a Record<'a>>,
    changes: Vec<Change>,
}

impl Walk<'_> {
    fn add(&mut self, field: String, new: String) {
        self.changes.push(Change { field, old: None, new: Some(new) });
    }

    fn members(&mut self, parent: &str, old: Option<&Json<'_>>, new: &Json<'_>, depth: usize) {
        for (key, new) in new.members() {
            let old = old.and_then(|old| old.get(key));
            if depth < DEEPEST_FIELD && keeps_every_member(old, new) {
                let old = if self.hides(key, &Json::Null) { None } else { old };
                self.members(&path(parent, key), old, new, depth + 1);
            } else {
                self.field(path(parent, key), key, old, new);
            }
        }
    }

    fn field(&mut self, field: String, key: &str, old: Option<&Json<'_>>, new: &Json<'_>) {
        let old = old.filter(|old| !self.hides(key, old)).map(Json::to_json);
        let new = new.to_json();
        let is_same = old.as_ref().is_some_and(|old| diff::canonical(old) == diff::canonical(&new));
        let change = Change { field, old, new: Some(new) };
        if !is_same || sends_back_a_mask(&change) {
            self.changes.push(change);
        }
    }

    fn hides(&self, key: &str, value: &Json<'_>) -> bool {
        self.record.is_some_and(|record| record.hides(key, value))
    }
}

/// Whether `new` is an object that can be shown member by member, with nothing of `old` lost unseen.
fn keeps_every_member(old: Option<&Json<'_>>, new: &Json<'_>) -> bool {
    let keeps_old = match old {
        None | Some(Json::Null) => true,
        Some(Json::Object(members)) => members.iter().all(|(key, _)| new.get(key).is_some()),
        Some(_) => false,
    };
    keeps_old && !new.members().is_empty()
}

/// A dotted path. An agent may choose a key, so any but a plain one is quoted.
fn path(parent: &str, key: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-');
    if !key.is_empty() && key.chars().all(is_plain) {
        diff::join(parent, key)
    } else {
        diff::join(parent, &json::quote(key))
    }
}

fn resolved<'a>(schema: &'a Value, root: &'a Value) -> &'a Value {
    let pointer = schema["$ref"].as_str().and_then(|reference| reference.strip_prefix('#'));
    pointer.and_then(|pointer| root.pointer(pointer)).unwrap_or(schema)
}
