//! `cargo sparda tools`: what an agent sees and does, through the same `sparda` tool.

mod answer;
mod arguments;
mod confirm;

use std::{
    fs,
    path::{Path, PathBuf},
};

use clap::Args;
use serde_json::{Value, json, value::RawValue};
use sparda_core::text::inert;
use sparda_gen::{
    diagnostic::Diagnostic,
    project::{Failure, Selection},
};

use self::{
    answer::{Answer, indented},
    arguments::Argument,
    confirm::confirm,
};
use super::{Format, block_on};
use crate::{
    home::Home,
    remote::{Address, Remote, message::Message, scripts},
    terminal,
};

#[derive(Args)]
pub(crate) struct Tools {
    /// A namespace to list, or a tool to call. Without it, the namespaces are listed
    #[arg(value_name = "NAMESPACE")]
    first: Option<String>,
    /// A tool of that namespace to call
    #[arg(value_name = "TOOL", value_parser = tool_name)]
    second: Option<String>,
    /// Show the tool's schema and an example, and call nothing
    #[arg(long, requires = "first", conflicts_with = "arguments")]
    schema: bool,
    /// An argument: `id=7`, `body.note=text`, or `body:=JSON`. A repeated name makes a list
    #[arg(long = "arg", value_name = "NAME=VALUE", requires = "first")]
    arguments: Vec<Argument>,
    /// Run the JavaScript in this file, as an agent's script
    #[arg(long, value_name = "FILE", conflicts_with = "first")]
    script: Option<PathBuf>,
    /// How to print the answer
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    address: Address,
}

impl Tools {
    pub(crate) fn run(self, selection: &Selection) -> Result<(), Failure> {
        let args = arguments::to_json(&self.arguments).map_err(Diagnostic::error)?;
        let servers = self.address.all(&Home::find(selection)?)?;
        block_on(async {
            if let Some(file) = &self.script {
                return self.run_script(&servers, file).await;
            }
            let tool = match (&self.first, &self.second) {
                (Some(namespace), Some(tool)) => format!("{namespace}.{tool}"),
                (Some(tool), None) if self.schema || !self.arguments.is_empty() => tool.clone(),
                (name, _) => {
                    let (_, listing) =
                        first_present(&servers, &Message::discover("list", name)).await?;
                    match name {
                        Some(name) if is_tool(&servers, name, &listing).await? => name.clone(),
                        _ => return self.report(&listing),
                    }
                }
            };
            let request =
                if self.schema { Message::discover("schema", &tool) } else { call(&tool, &args) };
            let (server, answer) = first_present(&servers, &request).await?;
            self.conclude(server, answer).await
        })
    }

    async fn run_script(&self, servers: &[Remote], file: &Path) -> Result<(), Failure> {
        let source = fs::read_to_string(file).map_err(|error| {
            Diagnostic::error(inert(&format!("cannot read {}: {error}", file.display())))
        })?;
        let (server, answer) = first_present(servers, &Message::discover("script", source)).await?;
        if scripts::are_not_offered(&answer.value) {
            return Err(Diagnostic::error("the app offers no scripts").help(scripts::CURE).into());
        }
        if matches!(self.output, Format::Text) && answer.value["error"].is_string() {
            return Err(scripts::failure(file, &answer.value).into());
        }
        self.conclude(server, answer).await
    }

    async fn conclude(&self, server: &Remote, mut answer: Answer) -> Result<(), Failure> {
        if answer.value["state"] == "awaiting_confirmation" && terminal::has_person() {
            answer = confirm(server, answer).await?;
        }
        self.report(&answer)
    }

    fn report(&self, answer: &Answer) -> Result<(), Failure> {
        self.print(answer)?;
        answer.verdict()
    }

    fn print(&self, Answer { text, value }: &Answer) -> Result<(), Failure> {
        let cell = |value: &Value| inert(&value.as_str().map_or(value.to_string(), str::to_owned));
        let table = |rows: &[Value], heading: [&str; 2], keys: [&str; 2]| {
            let rows = rows.iter().map(|row| keys.map(|key| cell(&row[key])));
            terminal::table(
                &[heading.map(str::to_owned)].into_iter().chain(rows).collect::<Vec<_>>(),
            )
        };
        let lists = (value["namespaces"].as_array(), value["commands"].as_array());
        let printed = match (self.output, lists) {
            // Escapes are valid in JSON's strings, which is where they are needed.
            (Format::Json, _) => inert(text),
            _ if value["error"].is_string() => return Ok(()),
            _ if value.get("truncated").is_some() => indented(text),
            (_, (Some(rows), _)) => table(rows, ["NAMESPACE", "TOOLS"], ["name", "commands"]),
            (_, (_, Some(rows))) => table(rows, ["TOOL", "HELP"], ["name", "help"]),
            _ => indented(text),
        };
        terminal::print(&printed)
    }
}

fn tool_name(text: &str) -> Result<String, &'static str> {
    if text.contains('=') { Err("an argument follows `--arg`") } else { Ok(text.to_owned()) }
}

/// A lone name is a namespace if there is one, and otherwise may be a tool.
async fn is_tool(servers: &[Remote], name: &str, listing: &Answer) -> Result<bool, Failure> {
    if listing.value["status"] != 404 {
        return Ok(false);
    }
    Ok(first_present(servers, &Message::discover("schema", name)).await?.1.value["status"] != 404)
}

/// `args` is JSON, kept as text for the sake of its digits.
fn call(tool: &str, args: &str) -> Message {
    let (name, arguments) = match tool {
        // Under some policies, this one must be called by its own name.
        "sparda.confirm" | "sparda.sparda_confirm" | "sparda_confirm" => {
            ("sparda_confirm", args.to_owned())
        }
        _ => ("sparda", format!(r#"{{"action":"run","command":{},"args":{args}}}"#, json!(tool))),
    };
    let arguments = RawValue::from_string(arguments).expect("each part is JSON");
    Message::stateless("tools/call", json!({ "name": name })).with_param("arguments", arguments)
}

/// Asks the first server that is there. No request goes to a second one after reaching a first.
async fn first_present<'s>(
    servers: &'s [Remote],
    request: &Message,
) -> Result<(&'s Remote, Answer), Failure> {
    let mut absences = Vec::new();
    for server in servers {
        if !absences.is_empty() {
            terminal::status(
                "Trying",
                &format!("the proxy at {}, as the app does not answer", server.url),
            );
        }
        match server.ask(request).await {
            Ok(result) => return Ok((server, Answer::of(&result))),
            Err(trouble) if trouble.is_absence() => absences.extend(Failure::from(trouble).0),
            Err(trouble) => return Err(trouble.into()),
        }
    }
    Err(Failure(absences))
}
