//! A value that a schema accepts.

use serde_json::{Map, Value};

use super::{
    node::{Fuel, Kind, Node, push_new},
    pattern,
};

/// The deepest nesting in an example.
const MAX_DEPTH: usize = 48;

/// The depth from which nothing optional is added.
const SPARSE_DEPTH: usize = 5;

/// The most characters in a string, and the most elements in a list.
const MAX_SIZE: u64 = 4096;

/// Builds a small value that the schema accepts.
///
/// It has what is required, one element in each list, and one property in a nested object that
/// requires none. The schema's own `examples` and `default` come first; patterns, formats and the
/// names of properties guide the rest. If no small value is found, the result is null.
///
/// `if` is not weighed, and `not` only where it rules out one number.
///
/// ```
/// # use serde_json::json;
/// let exact = json!({"properties": {"email": {"type": "string"}}, "required": ["email"]});
/// assert_eq!(sparda_core::schema::example(&exact), json!({"email": "user@example.com"}));
/// ```
pub fn example(exact: &Value) -> Value {
    let spot = Spot { name: "", depth: 0, nth: 0 };
    value(&Node::new(exact, exact), spot, &mut Fuel(20_000)).unwrap_or_default()
}

/// Where a value stands.
#[derive(Clone, Copy)]
struct Spot<'a> {
    /// The name of the nearest property.
    name: &'a str,
    depth: usize,
    /// How many values before it, in a list or map, it should differ from.
    nth: usize,
}

impl Spot<'_> {
    fn within(self, name: &str) -> Spot<'_> {
        Spot { name, depth: self.depth + 1, nth: self.nth }
    }
}

fn value(node: &Node<'_>, spot: Spot<'_>, fuel: &mut Fuel) -> Option<Value> {
    let mut alternatives = node.alternatives();
    fuel.spend(alternatives.len().max(1))?;
    // The smallest value of a type never holds another of that type.
    alternatives.retain(|node| !node.recursive && spot.depth < MAX_DEPTH);
    alternatives.iter().find_map(|node| alternative(node, spot, fuel))
}

fn alternative(node: &Node<'_>, spot: Spot<'_>, fuel: &mut Fuel) -> Option<Value> {
    let examples = node.get("examples").and_then(Value::as_array).into_iter().flatten();
    // A default need not be within the bounds, as when an empty string stands for none.
    let is_bounded = ["minLength", "minimum", "minItems", "pattern", "format"]
        .iter()
        .any(|keyword| node.get(keyword).is_some_and(|bound| bound != 0));
    let default = node.get("default").filter(|_| !is_bounded);
    let values = node.values();
    let is_listed = |value: &&Value| values.as_ref().is_none_or(|values| values.contains(value));
    let mut given = examples.chain(default).filter(|value| node.fits(value)).filter(is_listed);
    if let Some(given) = given.nth(spot.nth) {
        return Some(given.clone());
    }
    if let Some(values) = values {
        return values.into_iter().cycle().nth(spot.nth).cloned();
    }
    match node.kind {
        Kind::Null => Some(Value::Null),
        Kind::Boolean => Some(spot.nth.is_multiple_of(2).into()),
        Kind::Integer | Kind::Number => number(node, spot),
        Kind::String | Kind::Any => string(node, spot, fuel).map(Value::String),
        Kind::Array => array(node, spot, fuel),
        Kind::Object => object(node, spot, fuel),
    }
}

fn number(node: &Node<'_>, spot: Spot<'_>) -> Option<Value> {
    let [least, above, most, below, step] =
        ["minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "multipleOf"]
            .map(|keyword| node.bound(keyword).and_then(Value::as_f64));
    let excluded = node.get("not").and_then(|not| not["const"].as_f64());
    let is_valid = |&n: &f64| {
        excluded != Some(n)
            && least.is_none_or(|bound| n >= bound)
            && above.is_none_or(|bound| n > bound)
            && most.is_none_or(|bound| n <= bound)
            && below.is_none_or(|bound| n < bound)
            && step.is_none_or(|step| (n / step).fract() == 0.0)
            && (node.kind == Kind::Number || n.fract() == 0.0)
    };
    let usual = match spot.name {
        "limit" | "per_page" | "perPage" | "page_size" | "pageSize" => 10.0,
        "offset" | "skip" => 0.0,
        _ => 1.0,
    };
    let (low, high, step) = (above.or(least), below.or(most), step.unwrap_or(1.0));
    let run = |from: f64, by: f64| (0..=spot.nth + 1).map(move |k| (from + by * k as f64) * step);
    let mut candidates: Vec<f64> = run((usual / step).ceil(), 1.0).collect();
    candidates.extend(low.into_iter().flat_map(|low| run((low / step).ceil(), 1.0)));
    candidates.extend(high.into_iter().flat_map(|high| run((high / step).floor(), -1.0)));
    candidates.extend(low.zip(high).map(|(low, high)| low.midpoint(high)));
    let mut valid = Vec::new();
    candidates.into_iter().filter(is_valid).for_each(|n| push_new(&mut valid, n));
    let number = valid.into_iter().cycle().nth(spot.nth)?;
    let is_whole = number.fract() == 0.0 && number.abs() < 2_f64.powi(63);
    Some(if is_whole { (number as i64).into() } else { number.into() })
}

fn string(node: &Node<'_>, spot: Spot<'_>, fuel: &mut Fuel) -> Option<String> {
    let (least, most) = size(node, "minLength", "maxLength")?;
    fuel.spend(least / 16)?;
    let n = spot.nth + 1;
    let hint = node.text("format").or(node.text("contentEncoding"));
    let by_name = spot.name.to_ascii_lowercase();
    let by_name = ["email", "url", "uri", "password"].into_iter().find(|w| by_name.ends_with(w));
    let mut text = match hint.or(by_name).unwrap_or_default() {
        "date-time" => format!("{}-01-15T09:30:00Z", 2025 + n),
        "date" => format!("{}-01-15", 2025 + n),
        "time" => format!("09:{:02}:00Z", n % 60),
        "duration" => format!("PT{n}H"),
        "email" if n == 1 => "user@example.com".to_owned(),
        "email" => format!("user{n}@example.com"),
        "hostname" => "example.com".to_owned(),
        "ipv4" => format!("192.0.2.{}", n % 256),
        "ipv6" => format!("2001:db8::{n:x}"),
        "uri" | "url" | "uri-reference" => format!("https://example.com/{n}"),
        "uuid" => format!("3f2b8c1e-7a4d-4e6f-9b05-{n:012x}"),
        "base64" => "aGVsbG8=".to_owned(),
        "password" => "correct-horse-battery".to_owned(),
        _ if n == 1 => "example".to_owned(),
        _ => format!("{n}-example"),
    };
    // Every candidate is ASCII, so its bytes are its characters.
    text.truncate(most);
    let text = format!("{text:x<least$}");
    match node.text("pattern") {
        Some(pattern) => pattern::matching(pattern, text, least..=most, spot.nth, fuel),
        None => Some(text),
    }
}

fn array(node: &Node<'_>, spot: Spot<'_>, fuel: &mut Fuel) -> Option<Value> {
    let (least, most) = size(node, "minItems", "maxItems")?;
    let (spot, items) = (spot.within(spot.name), node.items());
    let fixed = node.tuple().unwrap_or_default();
    let mut elements = Vec::new();
    for nth in 0..least.max(fixed.len()).min(most) {
        elements.push(match fixed.get(nth) {
            Some(element) => value(element, spot, fuel)?,
            None => value(&items, Spot { nth: spot.nth + nth, ..spot }, fuel)?,
        });
    }
    if elements.is_empty() && most > 0 && spot.depth <= SPARSE_DEPTH {
        elements.extend(optional(&items, spot, fuel));
    }
    Some(elements.into())
}

fn object(node: &Node<'_>, spot: Spot<'_>, fuel: &mut Fuel) -> Option<Value> {
    let (least, most) = size(node, "minProperties", "maxProperties")?;
    let wanted = least.max((1..SPARSE_DEPTH).contains(&spot.depth).into()).min(most);
    let mut object = Map::new();
    for property in node.properties() {
        let (schema, spot) = (node.property(property.name), spot.within(property.name));
        let found = match property.required {
            true => Some(value(&schema, spot, fuel)?),
            false if object.len() < wanted => optional(&schema, spot, fuel),
            false => break,
        };
        object.extend(found.map(|found| (property.name.to_owned(), found)));
    }
    // Keys that must match one of `patternProperties` are not made up.
    if let Some(entries) = node.entries().filter(|_| node.get("patternProperties").is_none()) {
        for nth in 0..wanted.saturating_sub(object.len()) {
            let spot = Spot { nth, ..spot.within("") };
            if let Some(Value::String(key)) = optional(&node.keys(), spot, fuel) {
                object.extend(optional(&entries, spot, fuel).map(|entry| (key, entry)));
            }
        }
    }
    (object.len() >= least).then(|| object.into())
}

/// A value that can be left out, and so may use only a little of the fuel.
fn optional(node: &Node<'_>, spot: Spot<'_>, fuel: &mut Fuel) -> Option<Value> {
    let share = (fuel.0 / 2).min(200);
    let mut own = Fuel(share);
    let found = value(node, spot, &mut own);
    fuel.spend(share - own.0)?;
    found.filter(|found| !found.is_null())
}

/// The least and the most that a pair of keywords allows, unless the least is too much.
fn size(node: &Node<'_>, least: &str, most: &str) -> Option<(usize, usize)> {
    let read = |keyword| node.bound(keyword).and_then(Value::as_u64);
    let (least, most) = (read(least).unwrap_or(0), read(most).unwrap_or(MAX_SIZE).min(MAX_SIZE));
    (least <= most).then_some((least as usize, most as usize))
}
