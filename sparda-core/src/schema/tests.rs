use serde_json::{Map, Value, json};

use super::{example, inlined, portable, reply_signature, signature, signature_within};

fn arguments(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().unwrap().keys().cloned().collect();
    json!({"type": "object", "properties": properties, "required": required})
}

fn listed(schema: Value) -> Value {
    portable(&json!({"properties": {"x": schema}}))["properties"]["x"].take()
}

fn tree() -> Value {
    let children = json!({"type": "array", "items": {"$ref": "#/$defs/Node"}});
    let mut schema = arguments(json!({"body": {"$ref": "#/$defs/Node"}}));
    schema["$defs"] =
        json!({"Node": arguments(json!({"children": children, "id": {"type": "integer"}}))});
    schema
}

/// Sixty definitions, each of which holds the next twice.
fn doubling() -> Value {
    let level = |n: usize| json!({"$ref": format!("#/$defs/{n}")});
    let pair = |n: usize| (n.to_string(), arguments(json!({"a": level(n + 1), "b": level(n + 1)})));
    json!({"$ref": "#/$defs/0", "$defs": (0..60).map(pair).collect::<Map<_, _>>()})
}

#[track_caller]
fn assert_portable(schema: &Value) {
    let keywords = schema.as_object().expect("a schema is never a boolean");
    for (keyword, value) in keywords {
        match keyword.as_str() {
            "type" => {
                assert!(value.is_string() && (value != "array" || schema["items"].is_object()));
            }
            "properties" => value.as_object().unwrap().values().for_each(assert_portable),
            "anyOf" => value.as_array().unwrap().iter().for_each(assert_portable),
            "items" | "additionalProperties" => assert_portable(value),
            "format" => assert!(super::portable::FORMATS.contains(&value.as_str().unwrap())),
            "enum" => assert!(value.as_array().unwrap().iter().all(Value::is_string)),
            "required" | "description" | "default" | "pattern" => {}
            bound => assert!(value.is_number(), "`{bound}` in {schema}"),
        }
    }
}

#[test]
fn lists_nothing_that_a_client_rejects() {
    let page =
        json!({"type": ["integer", "null"], "format": "uint32", "minimum": 0, "maximum": u32::MAX});
    assert_eq!(listed(page), json!({"type": "integer"}));
    assert_eq!(listed(json!(true)), json!({}));
    assert_eq!(listed(json!({"type": "array"})), json!({"type": "array", "items": {}}));
    let either = json!({"anyOf": [{"type": "string"}, {"type": "integer"}]});
    assert_eq!(listed(json!({"type": ["integer", "string"]})), either);
    let pair = json!({"prefixItems": [{"type": "string"}, {"type": "integer"}], "items": false});
    assert_eq!(listed(pair), json!({"type": "array", "items": either}));
    let constants = json!({"oneOf": [{"const": "a"}, {"const": "b"}, {"type": "null"}]});
    assert_eq!(listed(constants), json!({"type": "string", "enum": ["a", "b"]}));
}

#[test]
fn keeps_what_helps_a_model() {
    let size = json!({"type": "integer", "minimum": 1, "maximum": 100, "default": 20, "description": "Rows."});
    assert_eq!(listed(size.clone()), size);
    let id = json!({"type": "string", "format": "uuid"});
    assert_eq!(listed(json!({"anyOf": [id, {"type": "null"}]})), id);
}

#[test]
fn lists_null_wherever_it_differs_from_leaving_an_argument_out() {
    let note = json!({"type": ["string", "null"], "description": "A note."});
    let either = json!({"anyOf": [{"type": "string"}, {"type": "null"}], "description": "A note."});
    assert_eq!(listed(json!({"properties": {"note": note}}))["properties"]["note"], either);
    assert_eq!(listed(json!({"items": note}))["items"], either);
    assert_eq!(portable(&arguments(json!({"body": note})))["properties"]["body"], either);
    assert_eq!(listed(note), json!({"type": "string", "description": "A note."}));
}

#[test]
fn an_enumeration_of_numbers_is_listed_in_words() {
    let speed = json!({"oneOf": [{"const": 1}, {"const": 4}], "description": "How fast."});
    assert_eq!(listed(speed), json!({"type": "integer", "description": "One of [1,4]. How fast."}));
}

#[test]
fn inlining_keeps_every_rule_and_names_what_repeats() {
    let exact = json!({
        "properties": {
            "from": {"$ref": "#/$defs/Code", "description": "Origin."},
            "to": {"$ref": "#/$defs/Code", "maxLength": 2},
            "default": {"$ref": "#/$defs/Code"},
        },
        "$defs": {"Code": {"maxLength": 3, "description": "A code."}},
    });
    let code = json!({"title": "Code", "maxLength": 3, "description": "A code."});
    let from = json!({"title": "Code", "maxLength": 3, "description": "Origin."});
    let to = json!({"allOf": [{"maxLength": 2}, code]});
    assert_eq!(inlined(&exact), json!({"properties": {"from": from, "to": to, "default": code}}));

    let node = &inlined(&tree())["properties"]["body"];
    let child = json!({"type": "object", "$comment": "Another `Node`."});
    assert_eq!(node["title"], "Node");
    assert_eq!(node["properties"]["children"]["items"], child);
    let large = inlined(&doubling()).to_string();
    assert!(large.len() < 100_000 && !large.contains("$ref"));
}

#[test]
fn merges_a_choice_at_the_root() {
    let branch = |kind, field: &str| arguments(json!({"kind": {"const": kind}, field: true}));
    let exact =
        json!({"$schema": "x", "oneOf": [branch("card", "number"), branch("bank", "iban")]});
    let kind = json!({"type": "string", "enum": ["card", "bank"]});
    let properties = json!({"kind": kind, "number": {}, "iban": {}});
    let expected = json!({"type": "object", "properties": properties, "required": ["kind"]});
    assert_eq!(portable(&exact), expected);
}

#[test]
fn shows_only_the_current_name_of_a_property() {
    let exact = json!({
        "properties": {"name": {"type": "string"}, "title": {"type": "string", "deprecated": true}},
        "allOf": [{"oneOf": [{"required": ["name"]}, {"required": ["title"]}]}],
    });
    assert_eq!(portable(&exact), arguments(json!({"name": {"type": "string"}})));
    assert_eq!(signature(&exact), "name: string");
    assert_eq!(example(&exact), json!({"name": "example"}));
}

#[test]
fn cuts_cycles() {
    let children = &portable(&tree())["properties"]["body"]["properties"]["children"];
    assert_eq!(children, &json!({"type": "array", "items": {"type": "object"}}));
    assert_eq!(signature(&tree()), "body: {children: {…}[], id: int}");
    assert_eq!(example(&tree()), json!({"body": {"children": [], "id": 1}}));
    let body = signature_within(&tree()["properties"]["body"], &tree());
    assert_eq!(body, "{children: {…}[], id: int}");
}

#[test]
fn bounds_an_exponential_schema() {
    let listed = portable(&doubling());
    assert!(listed.to_string().len() <= 16 * 1024);
    assert_eq!(listed["properties"]["a"]["required"], json!(["a", "b"]));
    assert!(signature(&doubling()).starts_with("a: {a: {a: "));
    assert_eq!(example(&doubling()), Value::Null);
}

#[test]
fn signatures_read_like_typescript() {
    let exact = json!({"required": ["id", "body"], "properties": {
        "id": {"type": "string", "format": "uuid"},
        "page": {"type": ["integer", "null"], "minimum": 1},
        "body": {"required": ["status"], "properties": {
            "status": {"enum": ["open", "paid"]},
            "at": {"prefixItems": [{"type": "number"}, {"type": "boolean"}]},
            "a\nb": {"additionalProperties": {"type": "string"}},
        }},
    }});
    let body = r#"{status: "open"|"paid", "a\nb"?: {[key]: string}, at?: [number, bool]}"#;
    assert_eq!(signature(&exact), format!("id: uuid, body: {body}, page?: int(>=1)"));
    assert_eq!(signature(&json!({"type": "object"})), "");
}

#[test]
fn a_wide_body_keeps_its_required_fields_in_the_signature() {
    let mut body = arguments(json!({"prompt": {"type": "string"}}));
    (10..90).for_each(|n| body["properties"][format!("option_{n}")] = json!({"type": "boolean"}));
    let line = signature(&arguments(json!({"body": body})));
    assert!(line.starts_with("body: {prompt: string, option_10?: bool,") && line.ends_with(", …}"));
}

#[test]
fn examples_respect_bounds() {
    let cases = [
        (json!({"type": "integer", "exclusiveMinimum": 10, "multipleOf": 5}), json!(15)),
        (json!({"type": "integer", "maximum": -3}), json!(-3)),
        (json!({"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}), json!(0.5)),
        (json!({"type": "integer", "not": {"const": 1}}), json!(2)),
        (json!({"type": "string", "minLength": 9}), json!("examplexx")),
        (json!({"type": "string", "maxLength": 2}), json!("ex")),
        (json!({"enum": ["a", "b"], "default": "b"}), json!("b")),
        (
            json!({"items": {"type": "integer"}, "minItems": 3, "uniqueItems": true}),
            json!([1, 2, 3]),
        ),
    ];
    for (schema, expected) in cases {
        assert_eq!(example(&schema), expected, "{schema}");
    }
}

#[test]
fn examples_match_patterns() {
    let cases = [
        ("^[a-z]+$", 0, 99, "example"),
        (r"^[0-9]+\.[0-9]{2}$", 0, 99, "1.11"),
        (r"^(?:SKU|ART)-\d{3,}(-[A-F]+?)?$", 0, 99, "SKU-111-A"),
        (r"^(?i)(?<kind>[[:alpha:]\]])\b\x2D[^\w\s]é$", 0, 99, "a-!é"),
        ("^sk_[a-f]+$", 24, 24, "sk_aaaaaaaaaaaaaaaaaaaaa"),
        ("^(january|may)$", 0, 3, "may"),
        (r"\d", 4, 9, "1xxx"),
        // The validator cannot read a lookahead either, and leaves it to the app.
        (r"^(?=.*\d)", 0, 99, "example"),
    ];
    for (pattern, least, most, expected) in cases {
        let schema =
            json!({"type": "string", "pattern": pattern, "minLength": least, "maxLength": most});
        assert_eq!(example(&schema), expected, "{pattern}");
    }
    let codes = json!({"items": {"pattern": "^[A-Z]{2}$"}, "minItems": 2, "uniqueItems": true});
    assert_eq!(example(&codes), json!(["AA", "BB"]));
    for hopeless in ["a^", "^1{3}$", "^(((1{9})+)+)+$"] {
        assert_eq!(example(&json!({"pattern": hopeless, "maxLength": 2})), Value::Null);
    }
}

#[test]
fn an_example_never_breaks_its_pattern() {
    const PIECES: &str = r"a 7 é . \d \W \. [A-F] [^a-z] ( ( (?: ) ) | * + ? {2} {1,3} ^ $ \b";
    let (pieces, mut state): (Vec<_>, _) = (PIECES.split(' ').collect(), 1);
    let (mut readable, mut found) = (0, 0);
    for _ in 0..2000 {
        let pattern: String = (0..6).map(|_| pieces[below(&mut state, pieces.len())]).collect();
        let Ok(regex) = regex_lite::Regex::new(&pattern) else { continue };
        readable += 1;
        if let Value::String(text) = example(&json!({"pattern": pattern})) {
            assert!(regex.is_match(&text), "{pattern} refuses {text}");
            found += 1;
        }
    }
    // The others have an anchor where nothing can match.
    assert!(readable > 200 && found * 2 > readable, "{found} of {readable}");
}

fn below(state: &mut u64, limit: usize) -> usize {
    *state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
    (*state >> 33) as usize % limit
}

/// Arbitrary JSON, rich in the words that schemas use.
fn noise(state: &mut u64, depth: u32) -> Value {
    const WORDS: &str = "type properties required items prefixItems anyOf oneOf allOf $ref enum \
        const minimum maximum multipleOf minLength minItems minProperties pattern format default \
        additionalProperties propertyNames description # #/items #/anyOf/0 object array string \
        integer null é";
    let mut below = |limit| below(state, limit);
    let words: Vec<_> = WORDS.split_whitespace().collect();
    let picked: Vec<_> = (0..=below(5)).map(|_| words[below(words.len())]).collect();
    match below(if depth == 0 { 4 } else { 9 }) {
        0 => [json!(null), json!(true), json!(false)][below(3)].clone(),
        1 => [json!(0), json!(3), json!(-1.5), json!(u64::MAX), json!(1e308)][below(5)].clone(),
        2 | 3 => picked[0].into(),
        4 | 5 => picked.iter().map(|_| noise(state, depth - 1)).collect(),
        _ => picked.iter().map(|&word| (word, noise(state, depth - 1))).collect(),
    }
}

#[test]
fn any_json_gives_a_portable_schema_and_a_short_line() {
    let mut state = 1;
    for _ in 0..3000 {
        let schema = noise(&mut state, 5);
        let wrapped = arguments(json!({"x": schema}));
        for exact in [schema, wrapped] {
            let listed = portable(&exact);
            assert_portable(&listed);
            assert!(listed["type"] == "object" && listed.get("anyOf").is_none());
            assert!(signature(&exact).chars().count() <= 480);
            example(&exact);
            inlined(&exact);
        }
    }
}

#[test]
fn wide_records_are_spelled_out_inside_an_envelope_and_not_beside_other_fields() {
    let object = |count: usize| {
        let names =
            (0..count).map(|number| (format!("field_{number:02}"), json!({ "type": "string" })));
        json!({ "type": "object", "properties": Map::from_iter(names) })
    };
    let shape = |others: usize| {
        let mut reply = object(others);
        reply["properties"]["rows"] = json!({ "type": "array", "items": object(25) });
        reply_signature(&reply, 320).unwrap()
    };
    assert!(shape(1).contains("field_24?: string}[]"), "{}", shape(1));
    assert!(shape(8).contains("rows?: {…}[]"), "{}", shape(8));
}
