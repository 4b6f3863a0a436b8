//! The built-in templates: what each takes, and what it is rendered with.

use std::collections::HashSet;

use serde_json::{Value, json};
use sparda_core::{config::Policy, manifest::Effect, schema};

use super::rust;
use crate::{
    answer::Answer,
    discovery::{invalid, resolve},
    json::Json,
    pipeline::{self, Pipeline},
    text::words,
};

pub(super) struct Builtin {
    pub(super) name: &'static str,
    pub(super) source: &'static str,
    pub(super) schema: fn() -> Value,
    /// Turns valid arguments into the template's variables.
    pub(super) prepare: fn(&Pipeline, &Json<'_>) -> Result<Value, Answer>,
}

pub(super) static BUILTINS: [Builtin; 3] = [
    Builtin {
        name: "handler",
        source: include_str!("templates/handler.rs.tera"),
        schema: || {
            let method = json!({ "enum": ["GET", "POST", "PUT", "PATCH", "DELETE"] });
            let properties = json!({
                "name": text(), "method": method, "path": text(), "description": text(),
                "state": text(), "params": map(), "query": map(), "body": map(), "reply": map(),
            });
            object(properties, &["name", "path", "description"])
        },
        prepare: handler,
    },
    Builtin {
        name: "resource",
        source: include_str!("templates/resource.rs.tera"),
        schema: || {
            object(
                json!({ "name": text(), "plural": text(), "fields": map() }),
                &["name", "fields"],
            )
        },
        prepare: resource,
    },
    Builtin {
        name: "test",
        source: include_str!("templates/test.rs.tera"),
        schema: || {
            let arguments = json!({ "type": "object" });
            let properties = json!({ "tool": text(), "router": text(), "arguments": arguments, "headers": map() });
            object(properties, &["tool", "router"])
        },
        prepare: test,
    },
];

pub(super) fn find(name: &str) -> Option<&'static Builtin> {
    BUILTINS.iter().find(|builtin| builtin.name == name)
}

fn handler(_: &Pipeline, args: &Json<'_>) -> Result<Value, Answer> {
    let (name, path) = (string(args, "name"), string(args, "path"));
    if rust::snake(name).map_err(invalid)? == "routes" {
        return Err(invalid("`name`: the module has a `routes` of its own. Choose another name."));
    }
    let names = parameters(path)?;
    if let Some((stray, _)) = pairs(args, "params").find(|(name, _)| !names.contains(name)) {
        return Err(invalid(format_args!("`params`: the path has no parameter {stray:?}.")));
    }
    let type_of = |name| args.get("params").and_then(|all| all.get(name)?.as_str());
    let params = names.iter().map(|name| (*name, type_of(name).unwrap_or("String")));
    let default_method = if args.get("body").is_some() { "POST" } else { "GET" };
    let inputs = [
        ("Path", "params", fields(params)?),
        ("Query", "query", fields(pairs(args, "query"))?),
        ("Json", "body", fields(pairs(args, "body"))?),
    ];
    let inputs = inputs.into_iter().filter(|(.., fields)| !fields.is_empty()).map(
        |(extractor, name, fields)| json!({ "extractor": extractor, "name": name, "fields": fields }),
    );
    Ok(json!({
        "name": name,
        "path": path,
        "method": args.get("method").and_then(Json::as_str).unwrap_or(default_method),
        "description": string(args, "description"),
        "state": string(args, "state"),
        "inputs": inputs.collect::<Vec<_>>(),
        "reply": fields(pairs(args, "reply"))?,
    }))
}

/// The parameters of a path that axum accepts.
fn parameters(path: &str) -> Result<Vec<&str>, Answer> {
    let wrong = || invalid("`path`: expected a path like /orders/{id}/notes.");
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.' | '~');
    let mut names = Vec::new();
    let mut segments = path.strip_prefix('/').ok_or_else(wrong)?.split('/').peekable();
    while let Some(segment) = segments.next() {
        match segment.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            Some(name) if segments.peek().is_none() => {
                names.push(name.strip_prefix('*').unwrap_or(name));
            }
            Some(name) => names.push(name),
            None if segment.chars().all(is_plain) => {}
            None => return Err(wrong()),
        }
    }
    Ok(names)
}

fn resource(_: &Pipeline, args: &Json<'_>) -> Result<Value, Answer> {
    const IN_USE: &str = "Arc BTreeMap Clone Default Deserialize Json Mutex MutexGuard Option Path \
        PoisonError Result Router S Send Serialize State StatusCode String Sync Vec";
    let name = string(args, "name");
    let type_name = rust::pascal(name).map_err(invalid)?;
    if IN_USE.split(' ').any(|used| used == type_name) {
        return Err(invalid(format_args!(
            "`name`: the module needs another `{type_name}`. Add a word."
        )));
    }
    if pairs(args, "fields").any(|(name, _)| words(name) == ["id"]) {
        return Err(invalid("`fields`: leave out `id`, which every resource has."));
    }
    let plural = args.get("plural").and_then(Json::as_str).map_or_else(|| plural(name), Into::into);
    rust::snake(&plural).map_err(invalid)?;
    Ok(json!({
        "name": name,
        "noun": words(name).join(" "),
        "nouns": words(&plural).join(" "),
        "path": format!("/{}", words(&plural).join("-")),
        "fields": fields(pairs(args, "fields"))?,
    }))
}

/// The regular English plural. The `plural` argument is for the others.
fn plural(noun: &str) -> String {
    match noun.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o', 'u'])) {
        Some(stem) => format!("{stem}ies"),
        None if ["s", "x", "ch", "sh"].iter().any(|end| noun.ends_with(end)) => format!("{noun}es"),
        None => format!("{noun}s"),
    }
}

fn test(pipeline: &Pipeline, args: &Json<'_>) -> Result<Value, Answer> {
    let name = string(args, "tool");
    let unknown = || Answer::error(404, pipeline.catalog.unknown(name));
    let tool = resolve(pipeline, name).ok_or_else(unknown)?;
    pipeline::enabled(&tool)?;
    let example = || schema::example(tool.schema().exact()).to_string();
    let is_gated = tool.effect == Effect::Write && tool.policy != Policy::Allow;
    Ok(json!({
        "tool": tool.name,
        "router": string(args, "router"),
        "endpoint": pipeline.settings.config.path.as_deref().unwrap_or("/mcp"),
        "arguments": args.get("arguments").map_or_else(example, Json::to_string),
        "headers": pairs(args, "headers").collect::<Vec<_>>(),
        "is_gated": is_gated && tool.backend().is_some(),
    }))
}

/// A struct's fields, in the order given. A name that Rust spells otherwise is renamed for serde.
fn fields<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> Result<Vec<Value>, Answer> {
    let mut seen = HashSet::new();
    let field = |(name, rust_type): (&str, &str)| {
        let ident = rust::snake(name).map_err(invalid)?;
        let is_renamed = ident.trim_start_matches("r#") != name;
        if !seen.insert(ident.clone()) {
            return Err(invalid(format_args!("Two fields would both be called `{ident}`.")));
        }
        Ok(json!({ "name": name, "type": rust_type, "is_renamed": is_renamed }))
    };
    pairs.map(field).collect()
}

fn string<'a>(args: &'a Json<'_>, name: &str) -> &'a str {
    args.get(name).and_then(Json::as_str).unwrap_or_default()
}

fn pairs<'a>(args: &'a Json<'a>, name: &str) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
    let members = args.get(name).into_iter().flat_map(Json::members);
    members.filter_map(|(key, value)| Some((&**key, value.as_str()?)))
}

fn object(properties: Value, required: &[&str]) -> Value {
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}

fn text() -> Value {
    json!({ "type": "string" })
}

fn map() -> Value {
    json!({ "type": "object", "additionalProperties": text() })
}
