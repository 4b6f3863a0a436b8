//! The built-in templates, and what each takes.
//!
//! Their files have only blanks, written `{{ name }}`, and the logic is here in Rust. So an app
//! with no templates of its own links no template engine.

mod dialect;
mod handler;
mod resource;
mod structs;
mod test;

use regex_lite::{Captures, Regex};
use serde_json::{Value, json};

use self::dialect::{DIALECTS, Dialect};
use super::Host;
use crate::{
    base::{json::Json, refusal::Refusal},
    call::catalog::Catalog,
    discovery::invalid,
};

pub(super) struct Builtin {
    pub(super) name: &'static str,
    pub(super) help: &'static str,
    pub(super) schema: fn() -> Value,
    /// Turns valid arguments into code.
    write: fn(&Host, &Catalog, &Dialect, &Json<'_>) -> Result<String, Refusal>,
}

pub(super) static BUILTINS: [Builtin; 3] = [
    Builtin {
        name: "handler",
        help: "A module with one annotated handler, for you to fill in. params, query, body and \
               reply map field names to Rust types; state is the path of the app's state type.",
        schema: || {
            let method = json!({ "enum": ["GET", "POST", "PUT", "PATCH", "DELETE"] });
            let properties = json!({
                "name": text(), "method": method, "path": text(), "description": text(),
                "state": text(), "params": map(), "query": map(), "body": map(), "reply": map(),
            });
            object(properties, &["name", "path", "description"])
        },
        write: handler::write,
    },
    Builtin {
        name: "resource",
        help: "A module with annotated handlers that list, fetch, create, replace and delete a \
               resource, kept in memory. fields maps names to Rust types.",
        schema: || {
            object(
                json!({ "name": text(), "plural": text(), "fields": map() }),
                &["name", "fields"],
            )
        },
        write: resource::write,
    },
    Builtin {
        name: "test",
        help: "A file for tests/ that calls a tool through MCP. router is the path of a function \
               that takes nothing and returns the app without SPARDA; headers are sent with the call.",
        schema: || {
            let arguments = json!({ "type": "object" });
            let properties = json!({ "tool": text(), "router": text(), "arguments": arguments, "headers": map() });
            object(properties, &["tool", "router"])
        },
        write: test::write,
    },
];

pub(super) fn find(name: &str) -> Option<&'static Builtin> {
    BUILTINS.iter().find(|builtin| builtin.name == name)
}

impl Builtin {
    /// Its code, for the app's framework or the one that `args` name.
    pub(super) fn code(
        &self,
        host: &Host,
        catalog: &Catalog,
        args: &Json<'_>,
    ) -> Result<String, Refusal> {
        let framework = args.get("framework").and_then(Json::as_str).or(host.framework);
        let dialect = DIALECTS.iter().find(|dialect| Some(dialect.name) == framework);
        let dialect = dialect
            .ok_or_else(|| invalid("`framework` is missing, and a proxy cannot tell the app's."))?;
        (self.write)(host, catalog, dialect, args)
    }
}

/// Fills a template's blanks with pieces of code. What an agent wrote becomes such a piece only
/// through [`rust`](super::rust). It is one pass, so a piece that looks like a blank stays as it is.
fn fill(template: &str, pieces: &[(&str, &str)]) -> String {
    let blank = Regex::new(r"\{\{ (\w+) \}\}").expect("the pattern is valid");
    let filled = blank.replace_all(template, |found: &Captures<'_>| {
        let piece = pieces.iter().find(|(name, _)| *name == &found[1]);
        piece.expect("every blank of a built-in template has a piece").1
    });
    filled.into_owned()
}

fn string<'a>(args: &'a Json<'_>, name: &str) -> &'a str {
    args.get(name).and_then(Json::as_str).unwrap_or_default()
}

fn pairs<'a>(args: &'a Json<'a>, name: &str) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
    let members = args.get(name).into_iter().flat_map(Json::members);
    members.filter_map(|(key, value)| Some((&**key, value.as_str()?)))
}

fn object(mut properties: Value, required: &[&str]) -> Value {
    properties["framework"] = json!({ "enum": DIALECTS.each_ref().map(|dialect| dialect.name) });
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}

fn text() -> Value {
    json!({ "type": "string" })
}

fn map() -> Value {
    json!({ "type": "object", "additionalProperties": text() })
}
