//! A schema in one line, in the manner of TypeScript.

use serde_json::Value;

use super::{
    node::{Fuel, Kind, Node, push_new, shorten},
    portable::{FORMATS, is_implied},
};

/// The most characters in a signature.
const MAX_LENGTH: usize = 480;

/// The most values of an enumeration that are spelled out.
const MAX_VALUES: usize = 16;

/// Renders a tool's arguments, or any other whole schema, in at most 480 characters.
///
/// An object at the root has no braces, so that it reads as a parameter list. To stay within the
/// limit, the deepest objects become `{…}` first, and then optional fields become `…`.
///
/// ```
/// let exact = serde_json::json!({
///     "properties": {"id": {"type": "integer"}, "tags": {"items": {"enum": ["new", "sale"]}}},
///     "required": ["id"],
/// });
/// assert_eq!(sparda_core::schema::signature(&exact), r#"id: int, tags?: ("new"|"sale")[]"#);
/// ```
pub fn signature(exact: &Value) -> String {
    let root = Node::new(exact, exact);
    match &root.shown_alternatives()[..] {
        [object] if object.kind == Kind::Object => fit(|detail, fuel| fields(object, detail, fuel)),
        _ => signature_within(exact, exact),
    }
}

/// Renders one value's schema, whose references point into `root`. An object keeps its braces.
pub fn signature_within(schema: &Value, root: &Value) -> String {
    let node = Node::new(schema, root);
    fit(|detail, fuel| union(&node, detail, fuel).map(|branches| branches.join("|")))
}

/// Renders a reply, more briefly than arguments, or `None` if nothing is known of it.
///
/// A field with no type is a number, and one with `?` may be null or absent. To stay within `room`
/// characters, the deepest objects become `{…}`. A mere envelope says nothing without the records
/// inside it, so those may take twice the room.
///
/// ```
/// let exact = serde_json::json!({"items": {
///     "properties": {"id": {"type": "integer"}, "note": {"type": ["string", "null"]}},
///     "required": ["id", "note"],
/// }});
/// let shape = sparda_core::schema::reply_signature(&exact, 80);
/// assert_eq!(shape.unwrap(), "{id, note?: string}[]");
/// ```
pub fn reply_signature(exact: &Value, room: usize) -> Option<String> {
    let node = Node::new(exact, exact);
    let at_depth = |depth| {
        let detail = Detail { depth, optional: MAX_LENGTH, is_reply: true };
        union(&node, detail, &mut Fuel(MAX_LENGTH)).map(|branches| branches.join("|"))
    };
    let barest = at_depth(1).filter(|line| line != "any")?;
    let is_envelope = barest.chars().count() <= room / 3;
    for depth in (2..=4).rev() {
        let room = if is_envelope && depth == 2 { 2 * room } else { room };
        if let Some(line) = at_depth(depth).filter(|line| line.chars().count() <= room) {
            return Some(line);
        }
    }
    Some(shorten(&barest, room))
}

/// How much of a schema is shown.
#[derive(Clone, Copy)]
struct Detail {
    /// The levels of objects whose fields are shown.
    depth: usize,
    /// The most optional fields of one object.
    optional: usize,
    /// A reply is only read, so what makes a value valid is left out.
    is_reply: bool,
}

/// The fullest rendering that is short enough, or else the start of the barest.
fn fit(render: impl Fn(Detail, &mut Fuel) -> Option<String>) -> String {
    let whole = (2..=6).rev().map(|depth| (depth, MAX_LENGTH));
    let thinned = [(3, 12), (3, 6), (3, 3), (2, 12), (2, 6), (2, 0)];
    let attempts =
        whole.chain(thinned).map(|(depth, optional)| Detail { depth, optional, is_reply: false });
    let mut lines = attempts.filter_map(|detail| render(detail, &mut Fuel(MAX_LENGTH)));
    lines.find(|line| line.chars().count() <= MAX_LENGTH).unwrap_or_else(|| {
        let bare = render(
            Detail { depth: 1, optional: MAX_LENGTH, is_reply: false },
            &mut Fuel(16 * MAX_LENGTH),
        );
        bare.map_or("…".into(), |line| shorten(&line, MAX_LENGTH))
    })
}

fn union(node: &Node<'_>, detail: Detail, fuel: &mut Fuel) -> Option<Vec<String>> {
    // Nobody needs to send null, but a script that reads a reply must expect it.
    let alternatives =
        if detail.is_reply { node.alternatives() } else { node.shown_alternatives() };
    fuel.spend(alternatives.len().max(1))?;
    let mut branches = Vec::new();
    for node in &alternatives {
        match node.values() {
            Some(values) => {
                let shown = values.iter().take(MAX_VALUES).map(|value| value.to_string());
                let rest = (values.len() > MAX_VALUES).then(|| "…".to_owned());
                shown.chain(rest).for_each(|value| push_new(&mut branches, value));
            }
            None => push_new(&mut branches, alternative(node, detail, fuel)?),
        }
    }
    Some(if branches.is_empty() { vec!["never".to_owned()] } else { branches })
}

fn alternative(node: &Node<'_>, detail: Detail, fuel: &mut Fuel) -> Option<String> {
    Some(match node.kind {
        Kind::Any => "any".to_owned(),
        Kind::Null => "null".to_owned(),
        Kind::Boolean => "bool".to_owned(),
        Kind::Integer | Kind::Number if detail.is_reply => "number".to_owned(),
        Kind::Integer => format!("int{}", range(node)),
        Kind::Number => format!("number{}", range(node)),
        Kind::String => {
            node.text("format").filter(|name| FORMATS.contains(name)).unwrap_or("string").to_owned()
        }
        Kind::Array if node.recursive => "[…]".to_owned(),
        Kind::Array => array(node, detail, fuel)?,
        Kind::Object if node.recursive || detail.depth == 0 => "{…}".to_owned(),
        Kind::Object => match fields(node, detail, fuel)? {
            none if none.is_empty() && node.get("additionalProperties") != Some(&false.into()) => {
                "object".to_owned()
            }
            fields => format!("{{{fields}}}"),
        },
    })
}

fn range(node: &Node<'_>) -> String {
    let [low, high] = ["minimum", "maximum"].map(|keyword| {
        let bound = node.bound(keyword).filter(|bound| !is_implied(node, keyword, bound));
        bound.map(Value::to_string)
    });
    match (low, high) {
        (Some(low), Some(high)) => format!("({low}..={high})"),
        (Some(low), None) => format!("(>={low})"),
        (None, Some(high)) => format!("(<={high})"),
        (None, None) => String::new(),
    }
}

fn array(node: &Node<'_>, detail: Detail, fuel: &mut Fuel) -> Option<String> {
    // Lists add no level, so they cost more fuel, which keeps the recursion shallow.
    fuel.spend(8)?;
    if let Some(elements) = node.tuple() {
        let elements = elements.iter().map(|element| Some(union(element, detail, fuel)?.join("|")));
        return Some(format!("[{}]", elements.collect::<Option<Vec<_>>>()?.join(", ")));
    }
    Some(match &union(&node.items(), detail, fuel)?[..] {
        [only] => format!("{only}[]"),
        several => format!("({})[]", several.join("|")),
    })
}

fn fields(object: &Node<'_>, detail: Detail, fuel: &mut Fuel) -> Option<String> {
    let (mut fields, properties) = (Vec::new(), object.properties());
    let required = properties.iter().filter(|property| property.required).count();
    let shown = (required + detail.optional).min(MAX_LENGTH / 4);
    let detail = Detail { depth: detail.depth - 1, ..detail };
    for property in properties.iter().take(shown) {
        let name = property.name;
        let is_word = name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'));
        let name = if is_word { name.to_owned() } else { Value::from(name).to_string() };
        let mut branches = union(&object.property(property.name), detail, fuel)?;
        let mut mark = if property.required { "" } else { "?" };
        if detail.is_reply && branches.len() > 1 && branches.iter().any(|it| it == "null") {
            branches.retain(|branch| branch != "null");
            mark = "?";
        }
        if detail.is_reply && branches == ["number"] {
            fields.push(format!("{name}{mark}"));
        } else {
            fields.push(format!("{name}{mark}: {}", branches.join("|")));
        }
    }
    fields.extend((shown < properties.len()).then(|| "…".to_owned()));
    if let Some(entries) = object.entries() {
        fields.push(format!("[key]: {}", union(&entries, detail, fuel)?.join("|")));
    }
    Some(fields.join(", "))
}
