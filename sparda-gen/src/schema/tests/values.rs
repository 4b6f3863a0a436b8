//! Random values that follow a schema, and random damage to them.

use fastrand::Rng;
use serde_json::{Map, Value, json};

/// A value that is likely, though not sure, to satisfy `schema`.
pub(super) fn following(schema: &Value, root: &Value, rng: &mut Rng, depth: usize) -> Value {
    let pick = |rng: &mut Rng, keyword| rng.choice(schema[keyword].as_array()?);
    if depth > 12 {
        return Value::Null;
    }
    if let Some(reference) = schema["$ref"].as_str() {
        return following(root.pointer(&reference[1..]).unwrap(), root, rng, depth + 1);
    }
    if let Some(branch) = pick(rng, "anyOf") {
        return following(branch, root, rng, depth + 1);
    }
    if let Some(value) = pick(rng, "enum").or_else(|| pick(rng, "examples")) {
        return value.clone();
    }
    let kind = pick(rng, "type").unwrap_or(&schema["type"]);
    let inner = |schema, rng: &mut Rng| following(schema, root, rng, depth + 1);
    match kind.as_str() {
        Some("null") => Value::Null,
        Some("boolean") => rng.bool().into(),
        Some("integer" | "number") => {
            let candidates = [&schema["minimum"], &schema["maximum"], &json!(1)];
            rng.choice(candidates).filter(|it| it.is_number()).cloned().unwrap_or(json!(1))
        }
        Some("string") if schema["format"].is_null() && rng.bool() => "é\"🦀".into(),
        Some("string") => sparda_core::schema::example(schema),
        Some("array") => match schema["prefixItems"].as_array() {
            Some(elements) => elements.iter().map(|it| inner(it, rng)).collect(),
            None => {
                let least = schema["minItems"].as_u64().unwrap_or(0);
                let most = schema["maxItems"].as_u64().unwrap_or(2);
                (0..rng.u64(least..=most)).map(|_| inner(&schema["items"], rng)).collect()
            }
        },
        Some("object") => {
            let mut object = Map::new();
            for (name, property) in schema["properties"].as_object().into_iter().flatten() {
                let mut required = schema["required"].as_array().into_iter().flatten();
                if required.any(|it| it == name) || rng.bool() {
                    object.insert(name.clone(), inner(property, rng));
                }
            }
            if schema["additionalProperties"].is_object() && rng.bool() {
                let key = inner(&schema["propertyNames"], rng);
                let key = key.as_str().unwrap_or("key").to_owned();
                object.insert(key, inner(&schema["additionalProperties"], rng));
            }
            object.into()
        }
        _ => Value::Null,
    }
}

/// Replaces, removes or adds one part of `value`, without looking at any schema.
pub(super) fn damage(value: &mut Value, rng: &mut Rng) {
    let descend = rng.u8(..5) > 0;
    match value {
        Value::Object(object) if descend && !object.is_empty() => {
            let key = rng.choice(object.keys()).unwrap().clone();
            match rng.u8(..8) {
                0 | 1 => _ = object.remove(&key),
                2 => _ = object.insert("unheard_of".to_owned(), true.into()),
                _ => damage(&mut object[&key], rng),
            }
        }
        Value::Array(elements) if descend && !elements.is_empty() => match rng.u8(..5) {
            0 => _ = elements.pop(),
            1 => elements.push(elements[0].clone()),
            _ => {
                let position = rng.usize(..elements.len());
                damage(&mut elements[position], rng);
            }
        },
        _ => {
            let junk = json!([
                null, true, 0, 1, -1, -2, 127, 128, -129, 255, 256, 32768, 65536, 2147483648_u64,
                4294967296_u64, 0.5, 2.5, "", "x", "four", {}, {"unheard_of": 1}
            ]);
            *value = rng.choice(junk.as_array().unwrap()).unwrap().clone();
        }
    }
}
