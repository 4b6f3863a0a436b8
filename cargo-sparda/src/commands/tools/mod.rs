//! `cargo sparda tools`: what an agent sees and does, through the same `sparda` tool.

mod arguments;

use clap::Args;
use serde_json::{Value, json, value::RawValue};
use sparda_gen::{
    diagnostic::Diagnostic,
    project::{Failure, Selection},
};
use sparda_runtime::text::inert;

use self::arguments::Argument;
use super::{Format, block_on};
use crate::{
    home::Home,
    remote::{
        Address, Remote, Trouble,
        message::{CAPABILITIES_KEY, Message},
    },
    terminal,
};

#[derive(Args)]
pub(crate) struct Tools {
    /// List this namespace's tools, rather than the namespaces
    namespace: Option<String>,
    /// Call this tool
    tool: Option<String>,
    /// Show the tool's schema and an example, and call nothing
    #[arg(long, requires = "tool", conflicts_with = "arguments")]
    schema: bool,
    /// An argument: `id=7`, `body.note=text`, or `body:=JSON`. A repeated name makes a list
    #[arg(long = "arg", value_name = "NAME=VALUE", requires = "tool")]
    arguments: Vec<Argument>,
    /// How to print the answer
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    address: Address,
}

/// A result's envelope. The text has every digit of its numbers.
struct Answer {
    text: String,
    value: Value,
}

impl Tools {
    pub(crate) fn run(self, selection: &Selection) -> Result<(), Failure> {
        let request = self.request()?;
        let servers = self.address.all(&Home::find(selection)?)?;
        block_on(async {
            let (server, result) = first_present(&servers, &request).await?;
            let mut answer = Answer::of(&result);
            if answer.value["state"] == "awaiting_confirmation" && terminal::has_person() {
                answer = confirm(server, answer).await?;
            }
            self.print(&answer)?;
            answer.verdict()
        })
    }

    fn request(&self) -> Result<Message, Failure> {
        let args = arguments::to_json(&self.arguments).map_err(Diagnostic::error)?;
        let (name, arguments) = match (self.namespace.as_deref(), self.tool.as_deref()) {
            (namespace, None) => {
                ("sparda", json!({ "action": "list", "command": namespace }).to_string())
            }
            // Under some policies, this one must be called by its own name.
            (Some("sparda"), Some("confirm" | "sparda_confirm")) if !self.schema => {
                ("sparda_confirm", args)
            }
            (namespace, Some(tool)) => {
                let command = json!(format!("{}.{tool}", namespace.unwrap_or_default()));
                let action = if self.schema { "schema" } else { "run" };
                ("sparda", format!(r#"{{"action":"{action}","command":{command},"args":{args}}}"#))
            }
        };
        let arguments =
            RawValue::from_string(arguments).map_err(|e| Diagnostic::error(e.to_string()))?;
        Ok(Message::stateless("tools/call", json!({ "name": name }))
            .with_param("arguments", arguments))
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
            _ if self.tool.is_some() || value.get("truncated").is_some() => indented(text),
            (_, (Some(rows), _)) => table(rows, ["NAMESPACE", "TOOLS"], ["name", "commands"]),
            (_, (_, Some(rows))) => table(rows, ["TOOL", "HELP"], ["name", "help"]),
            _ => indented(text),
        };
        terminal::print(&printed)
    }
}

/// Asks the first server that is there. No request goes to a second one after reaching a first.
async fn first_present<'s>(
    servers: &'s [Remote],
    request: &Message,
) -> Result<(&'s Remote, Value), Failure> {
    let mut absences = Vec::new();
    for server in servers {
        if !absences.is_empty() {
            terminal::status(
                "Trying",
                &format!("the proxy at {}, as the app does not answer", server.url),
            );
        }
        match server.ask(request).await {
            Ok(result) => return Ok((server, result)),
            Err(trouble) if trouble.is_absence() => absences.extend(Failure::from(trouble).0),
            Err(trouble) => return Err(trouble.into()),
        }
    }
    Err(Failure(absences))
}

/// Puts a previewed write to the person at the terminal, as a client with elicitation would.
async fn confirm(server: &Remote, preview: Answer) -> Result<Answer, Trouble> {
    #[derive(serde::Deserialize)]
    struct Previewed<'a> {
        #[serde(borrow)]
        preview: &'a RawValue,
    }
    let Ok(Previewed { preview: request }) = serde_json::from_str(&preview.text) else {
        return Ok(preview);
    };
    if terminal::ask(&format!("{}\nRun this write? [y/N]", indented(request.get()))) != Some(true) {
        return Ok(preview);
    }
    let mut params = json!({
        "name": "sparda_confirm",
        "arguments": { "token": preview.value["confirm"] },
        "_meta": { CAPABILITIES_KEY: { "elicitation": { "form": {} } } },
    });
    let mut result = server.ask(&Message::stateless("tools/call", params.clone())).await?;
    if let Some(questions) = result["inputRequests"].as_object() {
        let yes = json!({ "action": "accept", "content": { "approve": true } });
        params["inputResponses"] = questions.keys().map(|key| (key.clone(), yes.clone())).collect();
        params["requestState"] = result["requestState"].clone();
        result = server.ask(&Message::stateless("tools/call", params)).await?;
    }
    Ok(Answer::of(&result))
}

impl Answer {
    fn of(result: &Value) -> Self {
        for block in result["content"].as_array().into_iter().flatten().skip(1) {
            let kind = block["mimeType"].as_str().or(block["type"].as_str()).unwrap_or_default();
            terminal::status("Omitted", &inert(&format!("an attachment ({kind})")));
        }
        let text = result["content"][0]["text"].as_str().unwrap_or("null").to_owned();
        Self { text, value: result["structuredContent"].clone() }
    }

    /// A script must be able to tell from the exit status that a write has not run.
    fn verdict(&self) -> Result<(), Failure> {
        let value = &self.value;
        let text = |key| value[key].as_str().map(inert);
        let error = match (text("error"), text("state"), text("confirm")) {
            _ if value["ok"] == true => return Ok(()),
            (_, _, Some(token)) => Diagnostic::error("the write has not run")
                .help(format!("run `cargo sparda tools sparda confirm --arg token={token}`")),
            (Some(error), ..) => Diagnostic::error(error),
            (_, Some(state), _) => Diagnostic::error(format!("the write's state is {state}")),
            _ => Diagnostic::error(format!("the answer's status is {}", value["status"])),
        };
        Err(error.into())
    }
}

/// Compact JSON, laid out for reading and made inert. `Value` would reorder and round it.
fn indented(json: &str) -> String {
    let (mut out, mut depth, mut in_string, mut escaped) = (String::new(), 0_usize, false, false);
    let json = inert(json);
    let mut characters = json.chars().peekable();
    let new_line = |out: &mut String, depth| out.extend(["\n", &"  ".repeat(depth)]);
    while let Some(c) = characters.next() {
        if !in_string && matches!(c, '}' | ']') {
            depth = depth.saturating_sub(1);
            new_line(&mut out, depth);
        }
        out.push(c);
        match c {
            '"' if !escaped => in_string = !in_string,
            _ if in_string => {}
            '{' | '[' if matches!(characters.peek(), Some('}' | ']')) => {
                out.extend(characters.next());
            }
            '{' | '[' | ',' => {
                depth += usize::from(c != ',');
                new_line(&mut out, depth);
            }
            ':' => out.push(' '),
            _ => {}
        }
        escaped = c == '\\' && !escaped;
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn layout_keeps_order_digits_and_strings() {
        let json = "{\"z\":[1e400,{}],\"a\":\"\\\\\\\",{:\u{9b}\"}";
        let expected =
            "{\n  \"z\": [\n    1e400,\n    {}\n  ],\n  \"a\": \"\\\\\\\",{:\\u009b\"\n}";
        assert_eq!(indented(json), expected);
    }
}
