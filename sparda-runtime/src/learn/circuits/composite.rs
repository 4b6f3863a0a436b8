//! The tool that runs a circuit, each step through the pipeline as the current caller.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::{Map, Value, json};

use super::{
    Circuit,
    links::{self, Link, Provenance},
};
use crate::{
    base::{
        json::{
            Json, JsonText,
            raw::{self, Kind},
        },
        refusal::Refusal,
    },
    call::{
        Builtin, Call, Called, Fetched, Purpose,
        catalog::{Target, Tool},
    },
    exchange::{
        answer::Answer,
        backend::Reply,
        shape::{Shaper, View},
    },
};

struct Composite {
    stages: Vec<Stage>,
    /// Gives each step its share of the result.
    shaper: Shaper,
}

struct Stage {
    tool: Arc<Tool>,
    links: Vec<Link>,
    /// The arguments that the caller supplies: the circuit's name for each, and the tool's.
    inputs: Vec<(String, String)>,
    /// The circuit's `index` and `where` arguments, if a link leads into a list.
    choice: Option<[String; 2]>,
}

/// A step that has run.
struct Done {
    arguments: Json<'static>,
    reply: Arc<Reply>,
}

pub(super) fn tool(circuit: &Circuit, tools: Vec<Arc<Tool>>, shaper: &Shaper) -> Tool {
    let mut schema = Schema::default();
    let mut stages: Vec<Stage> = Vec::new();
    let mut story = Vec::new();
    for (step, tool) in circuit.steps.iter().zip(tools) {
        let mut stage = Stage { tool, links: step.links.clone(), inputs: Vec::new(), choice: None };
        schema.add(&mut stage, stages.len() + 1);
        let given =
            step.links.iter().map(|link| format!("`{}` as `{}`", link.source(), link.argument));
        story.push(match (given.collect::<Vec<_>>().join(" and "), &stage.choice) {
            (given, _) if given.is_empty() => step.tool.clone(),
            (given, None) => format!("{} with its {given}", step.tool),
            (given, Some([index, filter])) => {
                format!(
                    "{} with its {given}, for the element that `{index}` or `{filter}` picks",
                    step.tool
                )
            }
        });
        stages.push(stage);
    }
    let description = format!(
        "[Labs circuit ×{}] Calls {}. `data` lists every step's result.",
        circuit.sightings,
        story.join(", then ")
    );
    let shaper = shaper.divided(stages.len());
    let target = Target::Builtin(Box::new(Composite { stages, shaper }));
    let mut tool = Tool::new(circuit.name(), description, schema.finish(), target);
    tool.namespace = "circuits".into();
    tool
}

/// The arguments of all the steps, less those that links supply.
#[derive(Default)]
struct Schema {
    properties: Map<String, Value>,
    required: Vec<String>,
    definitions: Map<String, Value>,
}

impl Schema {
    fn add(&mut self, stage: &mut Stage, number: usize) {
        // Two tools may each define a type of the same name.
        let exact = stage.tool.schema().exact().to_string();
        let exact =
            exact.replace(r##""$ref":"#/$defs/"##, &format!(r##""$ref":"#/$defs/step{number}_"##));
        let exact: Value = serde_json::from_str(&exact).unwrap_or_default();
        let members = |key| exact[key].as_object().into_iter().flatten();
        let definitions =
            members("$defs").map(|(name, def)| (format!("step{number}_{name}"), def.clone()));
        self.definitions.extend(definitions);
        for (name, property) in members("properties") {
            if stage.links.iter().all(|link| link.argument != *name) {
                let own_name = self.declare(name, number, property.clone());
                if exact["required"].as_array().is_some_and(|all| all.contains(&json!(name))) {
                    self.required.push(own_name.clone());
                }
                stage.inputs.push((own_name, name.clone()));
            }
        }
        if stage.links.iter().any(|link| link.list().is_some()) {
            let about = |how| format!("Picks the list element for {} by {how}.", stage.tool.name);
            let index = json!({ "type": "integer", "minimum": 0, "description": about("position, from 0") });
            let filter =
                json!({ "type": "object", "description": about("the values of its fields") });
            stage.choice =
                Some([self.declare("index", number, index), self.declare("where", number, filter)]);
        }
    }

    fn declare(&mut self, name: &str, step: usize, property: Value) -> String {
        let mut name = name.to_owned();
        while self.properties.contains_key(&name) {
            name = format!("step{step}_{name}");
        }
        self.properties.insert(name.clone(), property);
        name
    }

    fn finish(mut self) -> String {
        self.properties.insert("_fresh".to_owned(), json!({ "type": "boolean" }));
        let Self { properties, required, definitions } = self;
        json!({
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": false,
            "$defs": definitions,
        })
        .to_string()
    }
}

impl Builtin for Composite {
    fn call<'a>(&'a self, call: Call<'a>, mut given: Json<'a>) -> BoxFuture<'a, Called> {
        Box::pin(async move {
            let view = View::take_from(&mut given)?;
            for [index, filter] in self.stages.iter().filter_map(|stage| stage.choice.as_ref()) {
                if given.get(index).is_some() == given.get(filter).is_some() {
                    let message =
                        format_args!("Pick the list element with either `{index}` or `{filter}`.");
                    return Err(Refusal::new(400, message));
                }
            }
            let mut results = Vec::new();
            let ended = self.run(call, &given, &view, &mut results).await;
            let mut answer = ended.map_or_else(Answer::from, |()| Answer::new(200));
            let steps: Vec<_> = results.iter().map(Answer::to_json).collect();
            answer.data = Some(JsonText::assembled(format!("[{}]", steps.join(","))));
            for step in results {
                answer.attachments.extend(step.attachments);
                answer.holds.extend(step.holds);
            }
            Ok(answer.into())
        })
    }
}

impl Composite {
    async fn run(
        &self,
        call: Call<'_>,
        given: &Json<'_>,
        view: &View,
        results: &mut Vec<Answer>,
    ) -> Result<(), Refusal> {
        let mut last: Option<Done> = None;
        for stage in &self.stages {
            let name = &stage.tool.name;
            let mut arguments = stage.arguments(given, last.as_ref())?;
            // The circuit's own call has paid for the first step.
            let fetched = stage.fetch(call, &mut arguments, view.fresh, last.is_some()).await;
            let reply = fetched.as_ref().ok().and_then(|fetched| fetched.sent.clone().ok());
            let result = match fetched {
                Ok(fetched) => fetched.into_answer(&self.shaper).await,
                Err(refusal) => refusal.into(),
            };
            let is_cut = result.holds.iter().any(|hold| hold.reply.json().is_some());
            let status = result.status();
            results.push(
                result
                    .with("tool", name)
                    .with("arguments", arguments.to_text())
                    .with_some("rest", is_cut.then_some("Call this step's tool for what was cut.")),
            );
            let Some(reply) = reply.filter(|reply| reply.is_success()) else {
                let message =
                    format_args!("The circuit stopped at {name}, which answered {status}.");
                return Err(Refusal::new(if status < 400 { 424 } else { status }, message));
            };
            last = Some(Done { arguments, reply });
        }
        Ok(())
    }
}

impl Stage {
    async fn fetch(
        &self,
        call: Call<'_>,
        arguments: &mut Json<'_>,
        fresh: bool,
        is_counted: bool,
    ) -> Result<Fetched, Refusal> {
        if is_counted {
            call.count().await?;
        }
        if let (Json::Object(members), true) = (&mut *arguments, fresh) {
            members.push(("_fresh".into(), Json::Bool(true)));
        }
        call.run_boxed(&self.tool, arguments, Purpose::Step).await?.into_read()
    }

    fn arguments(&self, given: &Json<'_>, last: Option<&Done>) -> Result<Json<'static>, Refusal> {
        let supplied = |(own_name, name): &(String, String)| {
            Some((name.clone().into(), given.get(own_name)?.clone().into_owned()))
        };
        let mut arguments: Vec<_> = self.inputs.iter().filter_map(supplied).collect();
        let data = last.and_then(|last| last.reply.json()).map_or("null", |data| data);
        for link in &self.links {
            let value = match &link.from {
                Provenance::Argument(name) => {
                    last.and_then(|last| last.arguments.get(name)).cloned()
                }
                Provenance::Data { list, field } => {
                    let record = match list {
                        Some(list) => self.pick(descend(data, list).unwrap_or_default(), given)?,
                        None => data,
                    };
                    descend(record, field)
                        .and_then(links::scalar)
                        .map(|text| Json::String(text.into_owned().into()))
                }
            };
            // Leaving an optional argument out would ask for something else.
            let value = value.ok_or_else(|| {
                let (source, tool) = (link.source(), &self.tool.name);
                Refusal::new(
                    404,
                    format_args!("`{source}` has no value, so {tool} was not called."),
                )
            })?;
            // It goes as text, which validation turns into a number if the argument is one.
            arguments.push((link.argument.clone().into(), value));
        }
        Ok(Json::Object(arguments))
    }

    /// The one element of `list` that the caller asked for.
    fn pick<'d>(&self, list: &'d str, given: &Json<'_>) -> Result<&'d str, Refusal> {
        let [index, filter] =
            self.choice.as_ref().map_or([""; 2], |names| names.each_ref().map(|name| &**name));
        let elements = || raw::items(if raw::kind(list) == Kind::Array { list } else { "[]" });
        if let Some(position) = given.get(index).and_then(Json::as_scalar) {
            return position.parse().ok().and_then(|position| elements().nth(position)).ok_or_else(
                || {
                    let count = elements().count();
                    Refusal::new(
                        404,
                        format_args!("`{index}` counts from 0, and the list has {count} elements."),
                    )
                },
            );
        }
        let wanted = given.get(filter).map_or(&[][..], Json::members);
        let mut matching = elements().filter(|element| {
            wanted.iter().all(|(name, value)| {
                raw::field(element, name).is_some_and(|found| match value.as_scalar() {
                    Some(value) => links::scalar(found).is_some_and(|found| found == value),
                    None => found == value.to_string(),
                })
            })
        });
        match (matching.next(), matching.count()) {
            (Some(element), 0) => Ok(element),
            (None, _) => {
                Err(Refusal::new(404, format_args!("No element of the list matches `{filter}`.")))
            }
            (_, more) => Err(Refusal::new(
                400,
                format_args!("{} elements match `{filter}`; it must pick one.", more + 1),
            )),
        }
    }
}

fn descend<'d>(data: &'d str, keys: &[String]) -> Option<&'d str> {
    keys.iter().try_fold(data, |data, key| raw::field(data, key))
}
