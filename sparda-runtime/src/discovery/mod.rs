//! The `sparda` tool, through which an agent finds and calls all the others.

mod browse;
mod docs;
mod generate;
mod guide;
mod search;

use std::{collections::BTreeMap, fmt::Display, sync::Arc};

use futures_util::future::BoxFuture;
use sparda_core::{config::Policy, suggest};

pub(crate) use self::guide::instructions;
pub use self::guide::skill;
use self::{generate::Templates, search::Search};
use crate::{
    Tools,
    answer::{Answer, Answered},
    catalog::{Builtin, Listed, Target, Tool},
    json::{self, Json, JsonText, raw},
    pipeline::{self, Call, Pipeline},
    settings::{Settings, SetupError},
    shape::{self, View},
    text,
};

const NAME: &str = "sparda";

// Every conversation pays for these two, so they say only what the answers cannot teach.
const DESCRIPTION: &str =
    "Find and call this app's tools. command: words to search, or a tool name.";
const SCHEMA: &str = r#"{
    "type": "object",
    "properties": {
        "action": {"type": "string", "enum": ["list", "search", "schema", "run", "docs", "generate"]},
        "command": {"type": ["string", "null"]},
        "args": {"type": ["object", "null"]}
    },
    "required": ["action"]
}"#;

pub(crate) fn tools(tools: &Tools, settings: &Settings) -> Result<Vec<Tool>, SetupError> {
    let discovery = Discovery {
        search: Search::default(),
        pages: texts(tools, &settings.config.docs)?,
        templates: Templates::new(texts(tools, &settings.config.templates)?)?,
    };
    let mut tool = Tool::new(NAME, DESCRIPTION, SCHEMA, Target::Builtin(Box::new(discovery)));
    tool.listed = Listed::Always;
    Ok(vec![tool])
}

/// The contents of the app's files, by the names that `sparda.json` gives them.
type Texts = BTreeMap<String, String>;

fn texts(tools: &Tools, paths: &BTreeMap<String, String>) -> Result<Texts, SetupError> {
    let read = |(name, path): (&String, &String)| {
        let found = tools.files.iter().find(|(known, _)| known == path);
        let missing = || SetupError(format!("sparda.json names {path}, which was not built in"));
        let (_, text) = found.ok_or_else(missing)?;
        Ok((name.clone(), text.trim_start_matches('\u{feff}').replace("\r\n", "\n")))
    };
    paths.iter().map(read).collect()
}

struct Discovery {
    search: Search,
    pages: Texts,
    templates: Templates,
}

impl Builtin for Discovery {
    fn call<'a>(&'a self, call: Call<'a>, mut arguments: Json<'a>) -> BoxFuture<'a, Answered> {
        Box::pin(async move {
            let [action, command, args] = ["action", "command", "args"]
                .map(|name| arguments.remove(name).filter(|value| *value != Json::Null));
            if let Some((stray, _)) = arguments.members().first() {
                return Err(misplaced(stray));
            }
            let action = action.as_ref().and_then(Json::as_str).unwrap_or_default();
            let command = command.as_ref().and_then(Json::as_str).unwrap_or_default().trim();
            let args = args.unwrap_or(Json::EMPTY_OBJECT);
            if action != "run" {
                return Box::pin(self.describe(call.pipeline, action, command, args)).await;
            }
            let Some(tool) = resolve(call.pipeline, command) else {
                return Err(Box::pin(self.unknown_tool(call.pipeline, command)).await);
            };
            may_relay(call.pipeline, &tool)?;
            call.run(&tool, args).await
        })
    }

    fn relays(&self) -> bool {
        true
    }
}

impl Discovery {
    /// The actions that call nothing.
    async fn describe(
        &self,
        pipeline: &Pipeline,
        action: &str,
        command: &str,
        mut args: Json<'_>,
    ) -> Answered {
        let view = View::take_from(&mut args)?;
        if let Some((name, _)) = args.members().first().filter(|_| action != "generate") {
            let name = text::excerpt(name, 64);
            let message = format_args!("`args.{name}` is unknown: {action} takes only `command`.");
            return Err(invalid(message));
        }
        let fields = match (action, self.pages.get(command)) {
            ("list", _) => browse::list(&pipeline.catalog.snapshot(), command)?,
            ("search", _) => self.search.answer(pipeline, command).await?,
            ("generate", _) => self.templates.answer(pipeline, command, args)?,
            ("docs", Some(page)) => docs::page(page),
            ("docs", None) if matches!(command, "" | docs::GUIDE | NAME) => {
                docs::guide(&self.pages)
            }
            _ => {
                let Some(tool) = resolve(pipeline, command) else {
                    let pages = (action == "docs").then(|| docs::names(&self.pages));
                    return Err(self
                        .unknown_tool(pipeline, command)
                        .await
                        .with_some("pages", pages));
                };
                pipeline::enabled(&tool)?;
                if action == "docs" { docs::tool(&tool) } else { browse::schema(&tool) }
            }
        };
        Ok(fields.within(&view, pipeline.settings.config.limits.result_bytes))
    }

    /// Offers the tools that are spelled like `command`, and those that mean the same.
    async fn unknown_tool(&self, pipeline: &Pipeline, command: &str) -> Answer {
        if command.is_empty() {
            return invalid("`command` is missing: expected a tool's name, from search.");
        }
        let name = command.split_once('.').map_or(command, |(_, name)| name);
        let message = match pipeline.catalog.find(name) {
            Some(tool) => format!("`{}` is in the namespace `{}`.", tool.name, tool.namespace),
            None => pipeline.catalog.unknown(name),
        };
        let found = self.search.find(pipeline, command).await.ok();
        let matches = found.map(|found| found.matches).filter(|matches| !matches.is_empty());
        Answer::error(404, message).with_some("matches", matches)
    }
}

/// Finds a tool by its name or as `namespace.name`, where the name may leave out a namespace that
/// it starts with.
fn resolve(pipeline: &Pipeline, command: &str) -> Option<Arc<Tool>> {
    pipeline.catalog.find(command).or_else(|| {
        let (namespace, name) = command.split_once('.')?;
        let find = |name: &str| pipeline.catalog.find(name).filter(|it| it.namespace == namespace);
        find(name).or_else(|| find(&format!("{namespace}_{name}")))
    })
}

fn may_relay(pipeline: &Pipeline, tool: &Tool) -> Result<(), Answer> {
    // Under that policy the client's own prompt is the only check, and clients prompt by a tool's
    // name: a user who always allows `sparda` has not agreed to writes.
    let relies_on_client = || {
        let snapshot = pipeline.catalog.snapshot();
        snapshot.enabled_writes().any(|write| write.policy == Policy::Confirm)
    };
    let reason = match &*tool.name {
        NAME => "It cannot run itself.",
        "sparda_confirm" if relies_on_client() => "That lets the client ask its user first.",
        _ => return Ok(()),
    };
    Err(invalid(format_args!("Call {} directly. {reason}", tool.name)))
}

/// The schema allows other members, since forbidding them would be listed, and explain less.
fn misplaced(name: &str) -> Answer {
    let name = text::excerpt(name, 64);
    let message = format_args!(
        "`{name}` is unknown. A name or words to search for go in `command`; a tool's arguments, \
         `_fresh`, `_select` and `_offset` go inside `args`."
    );
    invalid(message)
}

/// Says that no `kind` of thing is called `name`, and which are nearly, or else which exist.
fn unknown<'a>(kind: &str, name: &str, known: impl Iterator<Item = &'a str> + Clone) -> Answer {
    let (label, names) = match suggest::ranked(name, known.clone()) {
        near if near.is_empty() => ("Known", known.collect::<Vec<_>>().join(", ")),
        near => ("Nearest", near[..near.len().min(3)].join(", ")),
    };
    let (name, names) = (text::excerpt(name, 64), text::excerpt(&names, 400));
    Answer::error(404, format_args!("No {kind} is called `{name}`. {label}: {names}."))
}

fn invalid(message: impl Display) -> Answer {
    Answer::error(400, message)
}

/// The members of an answer, before they are cut to the budget.
#[derive(Default)]
struct Fields(Vec<(&'static str, String)>);

impl Fields {
    fn with(mut self, key: &'static str, value: impl serde::Serialize) -> Self {
        self.0.push((key, json::to_string(&value)));
        self
    }

    fn with_some(self, key: &'static str, value: Option<impl serde::Serialize>) -> Self {
        value.into_iter().fold(self, |fields, value| fields.with(key, value))
    }

    /// They are paged as one object, like a read's `data`, and then stand beside `ok`.
    fn within(self, view: &View, budget: usize) -> Answer {
        let members: Vec<_> =
            self.0.iter().map(|(key, json)| format!(r#""{key}":{json}"#)).collect();
        let whole = JsonText::assembled(format!("{{{}}}", members.join(",")));
        let mut answer = shape::with_data(Answer::ok(), &whole, view, true, budget);
        let page = answer.data.take().unwrap_or(whole);
        self.0.iter().fold(answer, |answer, (key, _)| {
            answer
                .with_some(key, raw::field(&page, key).map(|json| JsonText::assembled(json.into())))
        })
    }
}
