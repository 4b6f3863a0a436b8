//! What search reads of a tool.

use serde_json::Value;
use sparda_core::manifest::{Effect, Method};

use super::terms;
use crate::{
    base::text::{self, words},
    call::catalog::Tool,
};

/// The most characters that are read of each part.
const LONGEST_PART: usize = 2000;

pub(super) struct Profile {
    /// The terms of its name, less the method and the parameters.
    pub(super) subject: Vec<String>,
    /// The terms of each part, and what the part is worth.
    pub(super) parts: Vec<(Vec<String>, f32)>,
}

impl Profile {
    pub(super) fn new(tool: &Tool, arguments: &Value, reply: &Value) -> Self {
        let subject = subject(tool);
        let summary = tool.summary();
        let details = tool.description.trim().lines().skip_while(|line| !line.trim().is_empty());
        let arguments = SchemaWords::of(arguments);
        let texts = [
            (format!("{} {subject}", tool.namespace), 0.6),
            (summary, 1.0),
            (tool.search_terms.join(" "), 0.4),
            (details.collect::<Vec<_>>().join(" "), 0.25),
            (arguments.names, 0.3),
            (arguments.values, 0.25),
            (arguments.docs, 0.3),
            (SchemaWords::of(reply).names, 0.35),
        ];
        let parts = texts.map(|(it, worth)| (terms::of(&text::excerpt(&it, LONGEST_PART)), worth));
        Self { subject: terms::of(&subject), parts: parts.into() }
    }
}

const CREATING: &str = "create add";
const UPDATING: &str = "update change";
const DELETING: &str = "delete remove";
pub(super) const WRITING: [&str; 3] = [CREATING, UPDATING, DELETING];

/// What a request would call the kind of thing that the tool does.
pub(super) fn verbs(tool: &Tool) -> &'static str {
    match (tool.effect, tool.route().map(|route| route.method)) {
        (Effect::Read, _) => "get list show",
        (_, Some(Method::Post)) => CREATING,
        (_, Some(Method::Put | Method::Patch)) => UPDATING,
        (_, Some(Method::Delete)) => DELETING,
        _ => "",
    }
}

/// Of `get_orders_by_id_notes`, `orders_notes`.
fn subject(tool: &Tool) -> String {
    let Some(route) = tool.route() else {
        return tool.name.strip_prefix(&*tool.namespace).unwrap_or(&tool.name).to_owned();
    };
    let method = format!("{}_", route.method.as_str().to_lowercase());
    let mut name = tool.name.strip_prefix(&method).unwrap_or(&tool.name).to_owned();
    for parameter in route.template.params() {
        name = name.replacen(&format!("_by_{}", words(parameter).join("_")), "", 1);
    }
    name
}

/// The text in a schema, at any depth.
#[derive(Default)]
struct SchemaWords {
    names: String,
    values: String,
    docs: String,
}

impl SchemaWords {
    fn of(schema: &Value) -> Self {
        let mut words = Self::default();
        words.read(schema);
        words
    }

    fn read(&mut self, schema: &Value) {
        for name in schema["properties"].as_object().into_iter().flat_map(|all| all.keys()) {
            self.names.extend([name, " "]);
        }
        let values = schema["enum"].as_array().into_iter().flatten().chain([&schema["const"]]);
        for value in values.filter_map(Value::as_str) {
            self.values.extend([value, " "]);
        }
        if let Some(doc) = schema["description"].as_str() {
            self.docs.extend([doc, " "]);
        }
        // A schema's own fields come before those of the types that it refers to.
        let members = schema.as_object().into_iter().flat_map(|members| members.values().rev());
        for child in members.chain(schema.as_array().into_iter().flatten()) {
            self.read(child);
        }
    }
}
