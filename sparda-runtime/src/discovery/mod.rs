//! The `sparda` tool, through which an agent finds and calls all the others.

mod browse;
mod disabled;
mod docs;
mod generate;
mod guide;
mod search;
mod signature;

use std::{collections::BTreeMap, fmt::Display};

use futures_util::future::BoxFuture;
use sparda_core::{config::Policy, suggest};

pub(crate) use self::guide::instructions;
pub use self::guide::skill;
use self::{
    generate::{Host, Templates},
    search::Search,
};
use crate::{
    base::{
        json::{Fields, Json, JsonText, raw},
        refusal::Refusal,
        settings::{Settings, SetupError},
        text,
        tools::{Texts, Tools},
    },
    call::{
        Builtin, Call, Called, Outcome,
        catalog::{Catalog, Listed, Target, Tool},
    },
    exchange::{
        answer::Answer,
        held::Uri,
        shape::{self, View},
    },
    script::Scripts,
};

const NAME: &str = "sparda";

// Every conversation pays for these, so they say only what the answers cannot teach.
const DESCRIPTION: &str =
    "Search this app's tools, then call them. command: words, or a tool name.";
const WITH_SCRIPTS: &str = "Search this app's tools, then call them. command: words, a tool name, or \
    for many calls or big replies a JS script: `return await tools.NAME(args)`";
const SCHEMA: &str = r#"{
    "type": "object",
    "properties": {
        "action": {"type": "string", "enum": ["list", "search", "schema", "run", "docs", "generate"]},
        "command": {"type": ["string", "null"]},
        "args": {"type": ["object", "null"]}
    },
    "required": ["action"]
}"#;

pub(crate) fn tools(
    tools: &Tools,
    settings: &Settings,
    framework: Option<&'static str>,
    scripts: Option<Scripts>,
) -> Result<Vec<Tool>, SetupError> {
    let limits = settings.config.limits;
    let host = Host {
        framework,
        endpoint: settings.config.endpoint().to_owned(),
        nesting: limits.nesting,
    };
    let mut description = DESCRIPTION;
    let mut schema = SCHEMA.to_owned();
    if scripts.is_some() {
        description = WITH_SCRIPTS;
        schema = SCHEMA.replace(r#""run""#, r#""run", "script""#);
    }
    let discovery = Discovery {
        search: Search::default(),
        pages: texts(tools, &settings.config.docs)?,
        templates: Templates::new(tools, texts(tools, &settings.config.templates)?, host)?,
        scripts,
        budget: limits.result_bytes,
    };
    let mut tool = Tool::new(NAME, description, schema, Target::Builtin(Box::new(discovery)));
    tool.listed = Listed::Always;
    Ok(vec![tool, disabled::tool(limits.result_bytes)])
}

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
    scripts: Option<Scripts>,
    budget: usize,
}

impl Builtin for Discovery {
    fn call<'a>(&'a self, call: Call<'a>, mut arguments: Json<'a>) -> BoxFuture<'a, Called> {
        Box::pin(async move {
            let [action, command, args] = ["action", "command", "args"]
                .map(|name| arguments.remove(name).filter(|value| *value != Json::Null));
            if let Some((stray, _)) = arguments.members().first() {
                return Err(misplaced(stray));
            }
            let action = action.as_ref().and_then(Json::as_str).unwrap_or_default();
            let command = command.as_ref().and_then(Json::as_str).unwrap_or_default();
            let args = args.unwrap_or(Json::EMPTY_OBJECT);
            if let ("script", Some(scripts)) = (action, &self.scripts) {
                if !args.members().is_empty() {
                    return Err(invalid("script takes no `args`: the code goes in `command`."));
                }
                return Box::pin(scripts.run(call, command)).await;
            }
            let command = command.trim();
            if action != "run" {
                return Box::pin(self.describe(call.catalog(), action, command, args))
                    .await
                    .map(Outcome::Done);
            }
            if let Some(uri) = Uri::parse(command) {
                return Box::pin(call.open(uri, args)).await;
            }
            let Some(tool) = call.catalog().resolve(command) else {
                return Err(Box::pin(self.unknown_tool(call.catalog(), command)).await);
            };
            may_relay(call.catalog(), &tool)?;
            call.relay(&tool, args).await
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
        catalog: &Catalog,
        action: &str,
        command: &str,
        mut args: Json<'_>,
    ) -> Result<Answer, Refusal> {
        let view = View::take_from(&mut args)?;
        if let Some((name, _)) = args.members().first().filter(|_| action != "generate") {
            let name = text::excerpt(name, 64);
            let message = format_args!("`args.{name}` is unknown: {action} takes only `command`.");
            return Err(invalid(message));
        }
        let fields = match (action, self.pages.get(command)) {
            ("list", _) => browse::list(&catalog.snapshot(), command)?,
            ("search", _) => self.search.answer(catalog, command).await?,
            ("generate", _) => self.templates.answer(catalog, command, args)?,
            ("docs", Some(page)) => docs::page(page),
            ("docs", None) if matches!(command, "" | docs::GUIDE | NAME) => {
                docs::guide(&self.pages)
            }
            _ => {
                let Some(tool) = catalog.resolve(command) else {
                    let pages = (action == "docs").then(|| docs::names(&self.pages));
                    return Err(self
                        .unknown_tool(catalog, command)
                        .await
                        .with_some("pages", pages));
                };
                tool.check_enabled()?;
                if action == "docs" { docs::tool(&tool) } else { browse::schema(&tool) }
            }
        };
        Ok(within(&fields, &view, self.budget))
    }

    /// Offers the tools that are spelled like `command`, and those that mean the same.
    async fn unknown_tool(&self, catalog: &Catalog, command: &str) -> Refusal {
        if command.is_empty() {
            return invalid("`command` is missing: expected a tool's name, from search.");
        }
        let name = command.split_once('.').map_or(command, |(_, name)| name);
        let message = match catalog.find(name) {
            Some(tool) => format!("`{}` is in the namespace `{}`.", tool.name, tool.namespace),
            None => catalog.unknown(name),
        };
        let found = self.search.find(catalog, command).await.ok();
        let matches = found.map(|found| found.matches).filter(|matches| !matches.is_empty());
        Refusal::new(404, message).with_some("matches", matches)
    }
}

fn may_relay(catalog: &Catalog, tool: &Tool) -> Result<(), Refusal> {
    // Under that policy the client's own prompt is the only check, and clients prompt by a tool's
    // name: a user who always allows `sparda` has not agreed to writes.
    let relies_on_client = || {
        let snapshot = catalog.snapshot();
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
fn misplaced(name: &str) -> Refusal {
    let name = text::excerpt(name, 64);
    let message = format_args!(
        "`{name}` is unknown. A name or words to search for go in `command`; a tool's arguments, \
         `_fresh`, `_select` and `_offset` go inside `args`."
    );
    invalid(message)
}

/// Says that no `kind` of thing is called `name`, and which are nearly, or else which exist.
fn unknown<'a>(kind: &str, name: &str, known: impl Iterator<Item = &'a str> + Clone) -> Refusal {
    let (label, names) = match suggest::ranked(name, known.clone()) {
        near if near.is_empty() => ("Known", known.collect::<Vec<_>>().join(", ")),
        near => ("Nearest", near[..near.len().min(3)].join(", ")),
    };
    let (name, names) = (text::excerpt(name, 64), text::excerpt(&names, 400));
    Refusal::new(404, format_args!("No {kind} is called `{name}`. {label}: {names}."))
}

fn invalid(message: impl Display) -> Refusal {
    Refusal::new(400, message)
}

/// An answer's members are paged as one object, like a read's `data`, and then stand beside `ok`.
fn within(fields: &Fields, view: &View, budget: usize) -> Answer {
    let mut whole = String::from("{");
    fields.write(&mut whole);
    let whole = JsonText::assembled(whole + "}");
    let mut answer = shape::with_data(Answer::ok(), &whole, view, true, budget);
    let Some(page) = answer.data.take() else { return answer };
    for (key, _) in fields.iter() {
        let value = raw::field(&page, key).map(|json| JsonText::assembled(json.into()));
        answer = answer.with_some(key, value);
    }
    answer
}
