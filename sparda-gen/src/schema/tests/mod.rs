//! Compares the schemas read from `types.rs` with what serde does with the same file, compiled.

mod types;
mod values;

use std::collections::BTreeMap;

use fastrand::Rng;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use sparda_core::schema::example;
use validator::Validate;

use self::types::*;
use super::{Mode, Reader};
use crate::{load::Program, resolve::Scope};

const ROUNDS: usize = 1500;

const DEPENDENCIES: &str = "//- deps chrono@0.4 either@1 serde_repr@0.1 serde_with@3 uuid@1";

/// The ways in which a type is allowed to differ from its schema.
#[derive(Clone, Copy, PartialEq)]
enum Leeway {
    None,
    /// serde also parses some scalars, as with an IP address, and may refuse them.
    Parses,
    /// serde swallows some mistakes that the schema refuses, as with `#[serde(other)]`.
    Forgives,
}

/// The input and output schemas of a type in `types.rs`.
fn schemas(name: &str) -> [Value; 2] {
    let program = Program::fixture(&format!("{}\n{DEPENDENCIES}", include_str!("types.rs")));
    let krate = program.members().flat_map(|package| program.crates(package)).next().unwrap();
    let ty = program.ty(&Scope::new(program[krate].root), &syn::parse_str(name).unwrap());
    let overrides = BTreeMap::new();
    let mut reader = Reader::new(&program, &overrides);
    [Mode::Deserialize, Mode::Serialize].map(|mode| {
        let shape = reader.read(mode, &ty);
        let rendered = reader.render(&shape, mode == Mode::Deserialize);
        let unknown: Vec<_> = rendered.unknown.iter().map(|it| &it.name).collect();
        assert!(unknown.is_empty(), "{mode:?} of {name} cannot read {unknown:?}");
        rendered.schema
    })
}

/// A schema that ignores unknown fields, as serde does and as tools on purpose do not.
fn opened(schema: &Value) -> Value {
    let text = schema.to_string().replace(r#""additionalProperties":false"#, r#""$comment":"""#);
    serde_json::from_str(&text).unwrap()
}

/// Every name of a property in a value.
fn keys(value: &Value) -> Vec<&String> {
    match value {
        Value::Object(object) => object.keys().chain(object.values().flat_map(keys)).collect(),
        Value::Array(elements) => elements.iter().flat_map(keys).collect(),
        _ => Vec::new(),
    }
}

/// `samples` are written from serde's rules and not from the schema, which must accept them.
fn compare<T: DeserializeOwned + Serialize>(
    name: &str,
    leeway: Leeway,
    samples: Value,
    is_valid: fn(&T) -> bool,
) {
    let [input, output] = schemas(name);
    let [accepts, tolerates, emits] =
        [&input, &opened(&input), &output].map(|schema| jsonschema::validator_for(schema).unwrap());
    let decode =
        |value: &Value| serde_json::from_str::<T>(&value.to_string()).ok().filter(is_valid);

    let mut seeds = samples.as_array().unwrap().clone();
    seeds.push(example(&input));
    for seed in &seeds {
        assert!(decode(seed).is_some(), "serde refuses {seed}");
        assert!(accepts.is_valid(seed), "{input} refuses {seed}");
    }
    let (mut rng, mut accepted, mut refused) = (Rng::with_seed(4), 0, 0);
    for _ in 0..ROUNDS {
        let mut value = match rng.bool() {
            true => rng.choice(&seeds).unwrap().clone(),
            false => values::following(&input, &input, &mut rng, 0),
        };
        let is_damaged = rng.bool();
        if is_damaged {
            values::damage(&mut value, &mut rng);
        }
        match (accepts.is_valid(&value), decode(&value)) {
            (true, Some(decoded)) => {
                accepted += 1;
                let emitted = serde_json::to_value(decoded).unwrap();
                assert!(emits.is_valid(&emitted), "{output} refuses the output {emitted}");
                let is_listed = |key: &String| {
                    output.to_string().contains(&format!("\"{key}\""))
                        || keys(&value).contains(&key)
                };
                let is_map = output.to_string().contains("additionalProperties");
                assert!(
                    is_map || keys(&emitted).into_iter().all(is_listed),
                    "{output} omits part of {emitted}"
                );
            }
            (false, None) => refused += 1,
            (true, None) => {
                assert!(leeway == Leeway::Parses, "serde refuses {value}, unlike {input}");
            }
            (false, Some(_)) => {
                let is_meant = leeway == Leeway::Forgives || tolerates.is_valid(&value);
                assert!(is_meant, "serde accepts {value}, unlike {input}");
            }
        }
    }
    assert!(
        accepted > ROUNDS / 5 && refused > ROUNDS / 10,
        "{accepted} accepted, {refused} refused"
    );
}

macro_rules! agree {
    ($($test:ident: $ty:ty, $leeway:ident, $samples:tt;)*) => {$(
        #[test]
        fn $test() {
            compare::<$ty>(stringify!($ty), Leeway::$leeway, json!($samples), |_| true);
        }
    )*};
}

agree! {
    integers: Integers, None, [[255, -128, 65535, -32768, u32::MAX, i32::MIN, u64::MAX, i64::MIN, 0]];
    scalars: Scalars, None, [{"flag": true, "ratio": 1, "letter": "🦀", "text": "", "path": "/a",
        "nothing": null, "type": "t", "count": 1, "step": -1, "size": 255}];
    containers: Containers, None, [{"list": [1, null], "set": ["a", "a"], "fixed": [true, false],
        "pair": ["a", -1], "map": {"k": [1]}, "by_color": {"green": true, "verde": false}, "by_number": {"-7": 1},
        "outcome": {"Err": "no"}, "span": {"start": 1, "end": 2}, "extra": [{}]}];
    foreign_types: Foreign, Parses, [{"id": "67e55044-10b1-426f-9247-bb680e5fe0c8",
        "at": "2020-02-02T02:02:02+01:00", "day": "2020-02-02", "local": "2020-02-02T02:02:02",
        "seen": 1580608922, "address": "::1", "v4": "10.0.0.1", "socket": "10.0.0.1:80",
        "wait": {"secs": 1, "nanos": 0}}];
    newtypes: Id, None, [7];
    unit_structs: Unit, None, [null];
    unit_enums: Color, None, ["DARK-RED", "green", "verde"];
    renames_and_aliases: Renamed, None, [{"firstName": "a", "surname": "b", "nickName": null},
        {"firstName": "a", "last": "b", "nick": "c"}];
    input_and_output_that_differ: Lopsided, None, [{"in": 1, "two-words": 2, "password": "p", "tags": ["a"]},
        {"in": 1, "two-words": 2, "password": "p", "COMPUTED": "ignored"}];
    defaults: Defaults, None, [{"all": {}}, {"size": 1, "point": {"x": 1}, "all": {"a": 1, "b": ""}}];
    what_may_be_left_out: Absences, None, [{"newtype": null, "skipped": [1, "a"]},
        {"transparent": 1, "newtype": 1, "boxed": 1, "skipped": [1, "a"]}];
    externally_tagged: External, None, ["no_data", {"one_value": 1}, {"single": 1}, {"two_values": [1, "a"]},
        {"with_fields": {"someField": true}}, {"loud": {"SOME_FIELD": 1}}, {"empty": {}}, {"no_values": []}];
    internally_tagged: Internal, None, [{"type": "Nothing"}, {"type": "none"}, {"type": "Wrapped", "x": 1},
        {"type": "Fields", "radius": 0.5}, {"type": "Map", "any": true},
        {"type": "Nested", "t": "One", "c": "a"}, {"type": "Marker"}];
    adjacently_tagged: Adjacent, None, [{"t": "Nothing"}, {"t": "One", "c": "a"}, {"t": "Maybe"},
        {"t": "Maybe", "c": 1}, {"t": "Two", "c": [1, true]}, {"t": "Fields", "c": {"a": 1}}];
    untagged: Untagged, None, [null, 1, ["a"], {"a": true}];
    partly_untagged: PartlyUntagged, None, ["Auto", {"Exact": 1}, false];
    catch_all_variants: WithOther, Forgives, [{"kind": "Known", "a": 1}, {"kind": "Other"}];
    tagged_structs: TaggedStruct, Forgives, [{"id": 1}, {"object": "user", "id": 1}];
    flattened_structs_and_enums: Flattened, None, [{"id": 1, "x": 1, "y": 2, "t": "One", "c": "a"}];
    flattened_maps: FlattenedMap, None, [{"id": 1}, {"id": 1, "any": true}];
    flattened_options: FlattenedChoices, Forgives, [{"green": null}, {"x": 1, "DARK-RED": null}];
    generics_and_aliases: Generic, None, [[{"items": [{"items": ["green"], "meta": true}], "meta": 1},
        {"items": [{"x": 1}], "meta": 1}]];
    recursive_structs: Tree, None, [{"children": [{"children": [], "link": {"weight": 1, "children": []}}]}];
    recursive_enums: Formula, None, [{"and": [{"is": true}, {"not": {"is": false}}]}];
    conversions: Converted, None, [3];
    conditional_attributes: Conditional, None, [{}, {"SomeField": 1}];
    numbered_enums: Priority, None, [-1, 0, 7];
    with_functions: Functions, None, [{"span": {"from": 1, "to": 2}, "note": null, "count": null,
        "tags": "a,b", "limit": null, "either": [1]}];
    serde_with_adapters: Adapted, Parses, [{"big": "18446744073709551615", "wait": 5, "pairs": [[1, "true"]],
        "entries": {"a": 1}, "names": "a", "amount": "-3", "count": null, "blob": "AA==", "digest": "00"}];
    display_and_from_str: Word, None, ["a"];
    impls_that_delegate: ByHelper, None, [{"x": 1}];
    visitors_of_scalars: ByVisitor, None, ["a", 1];
}

#[test]
fn validator_bounds() {
    let samples = json!([{"name": "🦀🦀🦀", "age": -1, "ratio": 1.5, "tags": [true, true]}]);
    compare::<Bounded>("Bounded", Leeway::None, samples, |it| it.validate().is_ok());
}
