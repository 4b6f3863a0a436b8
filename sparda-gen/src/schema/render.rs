//! Writes shapes as JSON Schema.

use std::{collections::BTreeMap, rc::Rc};

use serde_json::{Map, Value, json};

use super::{Field, Object, Reader, Shape, Unknown, foreign, overrides};

/// The depth of JSON from which types are referred to and not inlined. Parsers refuse deep input.
const MAX_INLINE_DEPTH: usize = 32;

/// The most bytes in a schema that is repeated rather than shared.
const MAX_REPEATED_BYTES: usize = 160;

const DEFS: &str = "#/$defs/";

/// A whole schema, and what in it is not known.
pub(crate) struct Rendered {
    pub(crate) schema: Value,
    pub(crate) unknown: Vec<Rc<Unknown>>,
}

impl Reader<'_> {
    /// Writes a shape, with recursive and shared types under `$defs`.
    ///
    /// A `closed` object refuses properties that it does not list.
    pub(crate) fn render(&self, shape: &Shape, closed: bool) -> Rendered {
        let (names, uses) = (BTreeMap::new(), BTreeMap::new());
        let mut writer =
            Writer { reader: self, closed, names, uses, pending: Vec::new(), unknown: Vec::new() };
        let mut schema = writer.schema(shape);
        let mut defs = BTreeMap::new();
        while let Some((position, name)) = writer.pending.pop() {
            let mut def = writer.schema(&self.named[position].shape);
            if let Shape::Json(_) = self.named[position].shape
                && overrides::rebase(&mut def, &format!("{DEFS}{name}"))
            {
                // Something points into it, so it must stay where it is.
                writer.uses.insert(name.clone(), usize::MAX);
            }
            defs.insert(name, def);
        }

        let mut inliner = Inliner { defs: &defs, uses: &writer.uses, pending: Vec::new() };
        inliner.inline(&mut schema, 0);
        let mut kept = Map::new();
        while let Some(name) = inliner.pending.pop() {
            if let Some(mut def) = defs.get(&name).filter(|_| !kept.contains_key(&name)).cloned() {
                inliner.inline(&mut def, 2);
                kept.insert(name, def);
            }
        }
        if !kept.is_empty() {
            schema["$defs"] = kept.into();
        }
        Rendered { schema, unknown: writer.unknown }
    }
}

/// Writes every named type as a reference.
struct Writer<'r> {
    reader: &'r Reader<'r>,
    closed: bool,
    names: BTreeMap<usize, String>,
    /// How many references each name has.
    uses: BTreeMap<String, usize>,
    pending: Vec<(usize, String)>,
    unknown: Vec<Rc<Unknown>>,
}

impl Writer<'_> {
    /// Always gives a JSON object.
    fn schema(&mut self, shape: &Shape) -> Value {
        match shape {
            Shape::Json(schema) if schema.is_object() => schema.clone(),
            Shape::Json(Value::Bool(false)) => any_of(Vec::new()),
            Shape::Json(_) => json!({}),
            Shape::Unknown(unknown) => {
                self.unknown.push(unknown.clone());
                json!({})
            }
            Shape::Optional(shape) => json!({"anyOf": [self.schema(shape), {"type": "null"}]}),
            Shape::List(element) => json!({"type": "array", "items": self.schema(element)}),
            Shape::Tuple(elements) if elements.is_empty() => {
                json!({"type": "array", "maxItems": 0})
            }
            Shape::Tuple(elements) => {
                let (length, elements) = (elements.len(), self.schemas(elements));
                json!({"type": "array", "prefixItems": elements, "minItems": length, "maxItems": length})
            }
            Shape::Object(_) => {
                any_of(self.reader.forms(shape).iter().map(|form| self.object(form)).collect())
            }
            Shape::Union(branches) => any_of(self.schemas(branches)),
            Shape::Named(position) => json!({"$ref": format!("{DEFS}{}", self.name(*position))}),
            Shape::With(shape, keywords) => {
                let mut schema = self.schema(shape);
                keywords.iter().for_each(|(keyword, value)| schema[keyword] = value.clone());
                schema
            }
        }
    }

    fn schemas(&mut self, shapes: &[Shape]) -> Vec<Value> {
        shapes.iter().map(|shape| self.schema(shape)).collect()
    }

    /// Counts a use of a named type, and gives its key in `$defs`.
    fn name(&mut self, position: usize) -> &str {
        let name = self.names.entry(position).or_insert_with(|| {
            let own =
                self.reader.named[position].name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            let numbered = (2..).map(|number| format!("{own}{number}"));
            let mut names = std::iter::once(own.clone()).chain(numbered);
            let name = names.find(|name| !self.uses.contains_key(name)).unwrap_or_default();
            self.pending.push((position, name.clone()));
            name
        });
        let uses = self.uses.entry(name.clone()).or_default();
        *uses = uses.saturating_add(1);
        name
    }

    fn object(&mut self, object: &Object) -> Value {
        let (mut properties, mut required, mut rules) = (Map::new(), Vec::new(), Vec::new());
        for field in &object.fields {
            properties.insert(field.name.clone(), self.schema(&field.shape));
            for alias in &field.aliases {
                let schema = self.schema(&field.shape.clone().with("deprecated", true));
                properties.entry(alias).or_insert(schema);
            }
            if !field.aliases.is_empty() {
                rules.push(one_spelling(field));
            } else if field.required {
                required.push(field.name.clone());
            }
        }
        // A flattened map takes whatever no field does.
        for name in object.read_only.iter().filter(|_| object.entries.is_none()) {
            properties.entry(name).or_insert(json!({"readOnly": true}));
        }
        let mut schema = json!({"type": "object"});
        if !properties.is_empty() {
            schema["properties"] = properties.into();
        }
        if !required.is_empty() {
            schema["required"] = required.into();
        }
        if !rules.is_empty() {
            schema["allOf"] = rules.into();
        }
        if let Some(description) = &object.description {
            schema["description"] = description.as_str().into();
        }
        match object.entries.as_deref() {
            Some((key, value)) => {
                schema["additionalProperties"] = self.schema(value);
                if let Some(names) = self.keys(key).filter(|_| object.fields.is_empty()) {
                    schema["propertyNames"] = names;
                }
            }
            None if self.closed => schema["additionalProperties"] = false.into(),
            None => {}
        }
        schema
    }

    /// What serde_json makes of a map's key type, unless that is any string.
    fn keys<'s>(&'s self, key: &'s Shape) -> Option<Value> {
        let text = |key| match self.reader.plain(key) {
            Shape::Json(schema) => Some(foreign::as_text(schema)),
            _ => None,
        };
        let names = match self.reader.plain(key) {
            Shape::Union(branches) => any_of(branches.iter().map(text).collect::<Option<_>>()?),
            _ => text(key)?,
        };
        (names != json!({"type": "string"})).then_some(names)
    }
}

/// serde takes a field under any one of its names, and refuses it under two.
fn one_spelling(field: &Field) -> Value {
    let names: Vec<_> = std::iter::once(&field.name).chain(&field.aliases).collect();
    if field.required {
        let each: Vec<_> = names.iter().map(|name| json!({"required": [name]})).collect();
        return json!({"oneOf": each});
    }
    let pairs = names.iter().enumerate().flat_map(|(position, first)| {
        names[..position].iter().map(move |second| json!({"required": [second, first]}))
    });
    json!({"not": any_of(pairs.collect())})
}

fn any_of(branches: Vec<Value>) -> Value {
    let mut distinct = Vec::new();
    for branch in branches {
        if !distinct.contains(&branch) {
            distinct.push(branch);
        }
    }
    match distinct.len() {
        0 => json!({"not": {}}),
        1 => distinct.remove(0),
        _ => json!({"anyOf": distinct}),
    }
}

/// Replaces the references that are not worth keeping.
struct Inliner<'a> {
    defs: &'a BTreeMap<String, Value>,
    uses: &'a BTreeMap<String, usize>,
    /// The names that are still referred to.
    pending: Vec<String>,
}

impl Inliner<'_> {
    fn inline(&mut self, value: &mut Value, depth: usize) {
        let name = value["$ref"].as_str().and_then(|it| it.strip_prefix(DEFS));
        if let Some((name, def)) = name.and_then(|name| self.defs.get_key_value(name)) {
            let is_small = || {
                let text = def.to_string();
                text.len() <= MAX_REPEATED_BYTES && !text.contains(DEFS)
            };
            if depth < MAX_INLINE_DEPTH && (self.uses[name] == 1 || is_small()) {
                *value = overlaid(def.clone(), value, "$ref");
                return self.inline(value, depth + 1);
            }
            self.pending.push(name.clone());
        }
        match value {
            Value::Array(values) => values.iter_mut().for_each(|it| self.inline(it, depth + 1)),
            Value::Object(values) => values.values_mut().for_each(|it| self.inline(it, depth + 1)),
            _ => {}
        }
        if let Some(nullable) = nullable(value) {
            *value = nullable;
        }
    }
}

/// `base` with the keywords of `over`, other than the one that it stands for.
fn overlaid(mut base: Value, over: &Value, replaced: &str) -> Value {
    let keywords = over.as_object().into_iter().flatten().filter(|(it, _)| *it != replaced);
    keywords.for_each(|(keyword, value)| base[keyword] = value.clone());
    base
}

/// The shorter spelling of a choice between one type and null.
fn nullable(schema: &Value) -> Option<Value> {
    let [some, none] = schema["anyOf"].as_array()?.as_slice() else { return None };
    let kind = some["type"].as_str().filter(|&kind| kind != "null")?;
    // These keywords would apply to null too.
    let is_by_type = ["enum", "const", "allOf", "anyOf", "oneOf", "not", "if", "$ref"]
        .iter()
        .all(|keyword| some.get(keyword).is_none());
    (is_by_type && *none == json!({"type": "null"})).then(|| {
        let mut merged = overlaid(some.clone(), schema, "anyOf");
        merged["type"] = json!([kind, "null"]);
        merged
    })
}
