//! Two public sets of tools and requests, labelled by their authors and read from a folder.

use std::{
    collections::{BTreeMap, HashMap},
    fs,
    path::Path,
};

use serde_json::{Map, Value, json};
use sparda::manifest::{Effect, Method, Route, Tool};

use crate::{app, transcript::Task};

/// A few of BFCL's functions have dozens of requests, which would outweigh the rest.
const REQUESTS_PER_FUNCTION: usize = 3;

/// The longest name that SPARDA takes for a tool.
const LONGEST_NAME: usize = 48;

/// RestBench's TMDB: an OpenAPI document, and requests that most often take several routes.
pub(crate) fn tmdb(folder: &Path) -> (Vec<Tool>, Vec<Task>) {
    let document = parse(&read(&folder.join("RestGPT/specs/tmdb_oas.json")));
    let paths = resolved(&document["paths"], &document);
    let paths = paths.as_object().expect("paths");
    let tools: Vec<_> = paths.iter().map(|(path, item)| route(path, item)).collect();

    let name = |step: &Value| {
        // One label has the wrong parameter, and some have stray spaces.
        let path = text(step).replace("GET", "").replace("person/{movie", "person/{person");
        tools.iter().find(|tool| tool.route.path == path.trim()).expect("a known route").name
    };
    let requests = parse(&read(&folder.join("RestGPT/datasets/tmdb.json")));
    let tasks = items(&requests).iter().map(|it| Task {
        tools: items(&it["solution"]).iter().map(name).collect(),
        request: text(&it["query"]),
    });
    let tasks = tasks.collect();
    (tools, tasks)
}

fn route(path: &str, item: &Value) -> Tool {
    let operation = &item["get"];
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for parameter in items(&item["parameters"]).iter().chain(items(&operation["parameters"])) {
        let name = text(&parameter["name"]);
        let mut schema = parameter["schema"].clone();
        schema["description"] = text(&parameter["description"]).into();
        properties.insert(name.into(), schema);
        if parameter["required"] == true {
            required.push(name);
        }
    }
    let arguments = json!({ "type": "object", "properties": properties, "required": required });
    let reply = &operation["responses"]["200"]["content"]["application/json"]["schema"];
    let summary = text(&operation["summary"]);
    let description = text(&operation["description"]);
    let description = if description.is_empty() { summary } else { description };
    let mut tool = app::tool(Method::Get, path.to_owned().leak(), description.into(), "");
    if tool.name.len() > LONGEST_NAME {
        let fixed: Vec<_> = path.split('/').filter(|segment| !segment.starts_with('{')).collect();
        tool.name = format!("get{}", fixed.join("_")).leak();
    }
    Tool {
        search_terms: vec![summary].leak(),
        input_schema: arguments.to_string().leak(),
        output_schema: Some(reply.to_string().leak()),
        ..tool
    }
}

/// `value` with each `$ref` replaced by what it points to.
fn resolved(value: &Value, document: &Value) -> Value {
    if let Some(pointer) = value["$ref"].as_str() {
        return resolved(document.pointer(&pointer[1..]).expect("a known reference"), document);
    }
    match value {
        Value::Object(all) => all.iter().map(|(key, it)| (key, resolved(it, document))).collect(),
        Value::Array(all) => all.iter().map(|it| resolved(it, document)).collect(),
        other => other.clone(),
    }
}

/// BFCL's live sets: all their functions pooled by name, and their one-message ASCII requests.
pub(crate) fn bfcl(folder: &Path) -> (Vec<Tool>, Vec<Task>) {
    let mut tools = BTreeMap::new();
    let mut tasks = Vec::<Task>::new();
    for file in ["BFCL_v4_live_multiple.json", "BFCL_v4_live_simple.json"] {
        let mut right = HashMap::new();
        for answer in read(&folder.join("bfcl/possible_answer").join(file)).lines().map(parse) {
            let call = answer["ground_truth"][0].as_object().expect("a call");
            right.insert(text(&answer["id"]), tool_name(call.keys().next().expect("a name")));
        }
        for case in read(&folder.join("bfcl").join(file)).lines().map(parse) {
            for tool in items(&case["function"]).iter().map(function) {
                tools.entry(tool.name).or_insert(tool);
            }
            let ([message], Some(&tool)) =
                (items(&case["question"][0]), right.get(text(&case["id"])))
            else {
                continue;
            };
            let request = text(&message["content"]);
            let asked = tasks.iter().filter(|task| task.tools == [tool]).count();
            if request.is_ascii() && asked < REQUESTS_PER_FUNCTION {
                tasks.push(Task { tools: vec![tool], request });
            }
        }
    }
    (tools.into_values().collect(), tasks)
}

/// The set does not say which functions write, so all are alike in that.
fn function(function: &Value) -> Tool {
    let name = tool_name(text(&function["name"]));
    let mut schema = function["parameters"].to_string();
    for (python, json) in [("dict", "object"), ("float", "number"), ("tuple", "array")] {
        schema = schema.replace(&format!(r#""type":"{python}""#), &format!(r#""type":"{json}""#));
    }
    Tool {
        name,
        namespace: "api",
        description: text(&function["description"]),
        route: Route::new(Method::Post, format!("/api/{name}").leak()),
        effect: Effect::Read,
        input_schema: schema.leak(),
        ..Tool::DEFAULT
    }
}

fn tool_name(function: &str) -> &'static str {
    let name = function.replace(|c: char| !c.is_ascii_alphanumeric(), "_").leak();
    &name[name.len().saturating_sub(LONGEST_NAME)..]
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

fn parse(json: &str) -> Value {
    serde_json::from_str(json).expect("JSON")
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn text(string: &Value) -> &'static str {
    string.as_str().unwrap_or_default().to_owned().leak()
}
