//! The apps in `data/`, served by SPARDA.
//!
//! A line is `METHOD path | description | fields`, or `CRUD path | noun | remark | fields` for the
//! five usual routes of a resource. A field is `name:type`, or `name?:type` if it is optional. The
//! tools are named and given schemas as `cargo sparda gen` does it.

use axum::Router;
use serde_json::{Map, Value, json};
use sparda::{
    Tools,
    manifest::{Argument, Body, Manifest, Method, Pairs, Place, Route, Tool},
};
use sparda_support::{Client, Scratch};

pub(crate) fn tools(app: &[&'static str]) -> Vec<Tool> {
    app.iter().copied().flat_map(rows).flat_map(expand).collect()
}

/// A client of an app with these tools, all enabled. Discovery calls none, so it has no handlers.
pub(crate) fn serve(tools: &[Tool], surface: &str, scratch: &Scratch) -> Client {
    let entry = |tool: &Tool| json!({ "route": tool.route.to_string(), "enabled": true });
    let entries: Map<_, _> = tools.iter().map(|tool| (tool.name.into(), entry(tool))).collect();
    let config = json!({
        "version": 1, "surface": surface, "tools": entries, "limits": { "callsPerSecond": 100_000 },
    });
    let manifest = Manifest { app: "store", tools: tools.to_vec().leak(), ..Manifest::EMPTY };
    let tools = scratch.prepare(Tools::__new(manifest, &config.to_string(), &[]));
    // An installed SPARDA offers scripts, which lengthens its listing. None is run, so any file
    // can stand for their program.
    let program = std::env::current_exe().expect("this program has a path");
    let tools = tools.var("SPARDA_SCRIPT", program.to_string_lossy());
    Client::in_process(sparda::axum::mount(Router::new(), tools))
}

/// The cells of each line that is not blank or a comment.
pub(crate) fn rows(text: &'static str) -> impl Iterator<Item = Vec<&'static str>> {
    let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| line.split('|').map(str::trim).collect())
}

fn expand(row: Vec<&'static str>) -> Vec<Tool> {
    let (method, path) = row[0].split_once(' ').expect("a method and a path");
    if let Ok(method) = method.parse() {
        return vec![tool(method, path, row[1].into(), row.get(2).unwrap_or(&""))];
    }
    let [_, noun, remark, fields] = row[..] else { panic!("not a resource: {row:?}") };
    let (item, plural) = (format!("{path}/{{id}}").leak(), path[1..].replace('-', " "));
    let optional = fields.replace("?:", ":").replace(':', "?:").leak();
    let a = if noun.starts_with(['a', 'e', 'i', 'o', 'A']) { "an" } else { "a" };
    vec![
        tool(Method::Get, path, format!("List {plural}."), "limit?:int cursor?:str"),
        tool(Method::Get, item, format!("Fetch one {noun}. {remark}"), ""),
        tool(Method::Post, path, format!("Create {a} {noun}. {remark}"), fields),
        tool(Method::Patch, item, format!("Update {a} {noun}."), optional),
        tool(Method::Delete, item, format!("Delete {a} {noun}."), ""),
    ]
}

pub(crate) fn tool(
    method: Method,
    path: &'static str,
    description: String,
    fields: &'static str,
) -> Tool {
    let (mut members, mut arguments) = (Vec::new(), Vec::new());
    for name in path.split(['{', '}']).skip(1).step_by(2) {
        members.push((name, true, schema(if name.ends_with("id") { "int" } else { "str" })));
        arguments.push(Argument { name, place: Place::Path(name) });
    }
    let fields = fields.split_whitespace().map(|field| {
        let (name, kind) = field.split_once(':').expect("a name and a type");
        (name.trim_end_matches('?'), !name.ends_with('?'), schema(kind))
    });
    let fields: Vec<_> = fields.collect();
    if method == Method::Get {
        let query = |name| Argument { name, place: Place::Query(name, Pairs::Flat) };
        arguments.extend(fields.iter().map(|field| query(field.0)));
        members.extend(fields);
    } else if !fields.is_empty() {
        arguments.push(Argument { name: "body", place: Place::Body(Body::Json) });
        members.push(("body", true, object(fields)));
    }
    let words = path.replace('{', "by_").replace('}', "").replace(['/', '-'], "_");
    Tool {
        name: format!("{}{words}", method.as_str().to_lowercase()).leak(),
        namespace: path[1..].split('/').next().unwrap_or_default().replace('-', "_").leak(),
        description: description.leak(),
        route: Route::new(method, path),
        effect: method.effect(),
        arguments: arguments.leak(),
        input_schema: object(members).to_string().leak(),
        ..Tool::DEFAULT
    }
}

fn object(members: Vec<(&str, bool, Value)>) -> Value {
    let required: Vec<_> = members.iter().filter(|it| it.1).map(|it| it.0).collect();
    let properties: Map<_, _> = members.into_iter().map(|it| (it.0.to_owned(), it.2)).collect();
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}

fn schema(kind: &str) -> Value {
    match (kind, kind.strip_suffix("[]")) {
        (_, Some(item)) => json!({ "type": "array", "items": schema(item) }),
        ("int", _) => json!({ "type": "integer" }),
        ("num", _) => json!({ "type": "number" }),
        ("bool", _) => json!({ "type": "boolean" }),
        ("str", _) => json!({ "type": "string" }),
        ("date", _) => json!({ "type": "string", "format": "date" }),
        _ => json!({ "type": "string", "enum": kind.split('/').collect::<Vec<_>>() }),
    }
}
