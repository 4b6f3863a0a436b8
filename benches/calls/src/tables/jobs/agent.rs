//! Stands in for a model and its client: it makes the calls that it is told to, and keeps every
//! text that a model would have read or written.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::budget::Budget;
use crate::harness::{Client, result_of, text_of};

pub(super) struct Agent {
    client: Client,
    pub(super) transcript: Transcript,
}

#[derive(Default)]
pub(super) struct Transcript {
    /// The server's instructions and listing, then each call and its result.
    pub(super) texts: Vec<(Part, String)>,
    pub(super) calls: usize,
    pub(super) approvals: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Part {
    Instructions,
    Listing,
    /// The call and its result.
    Search,
    Call,
    Result,
}

impl Part {
    pub(super) const NAMES: [&str; 5] =
        ["Instructions", "Listing", "Searches", "Other calls", "Their results"];
}

impl Transcript {
    /// Those of each [`Part`].
    pub(super) fn tokens(&self) -> [usize; 5] {
        let encoding = tiktoken_rs::o200k_base_singleton();
        let mut tokens = [0; 5];
        for (part, text) in &self.texts {
            tokens[*part as usize] += encoding.encode_ordinary(text).len();
        }
        tokens
    }
}

impl Agent {
    pub(super) fn new(client: Client) -> Self {
        Self { client, transcript: Transcript::default() }
    }

    /// Reads what a conversation starts with.
    pub(super) async fn begin(&mut self) -> Result<()> {
        let greeting = result_of(&self.client.request("server/discover", None, "").await?)?;
        let instructions = greeting["instructions"].as_str().unwrap_or_default();
        self.transcript.texts.push((Part::Instructions, instructions.to_owned()));
        let listing = result_of(&self.client.request("tools/list", None, "").await?)?;
        for tool in listing["tools"].as_array().context("no tools")? {
            // The parts that clients pass on to a model.
            let shown = json!({
                "name": tool["name"],
                "description": tool["description"],
                "inputSchema": tool["inputSchema"],
            });
            self.transcript.texts.push((Part::Listing, shown.to_string()));
        }
        Ok(())
    }

    /// Calls a tool, approves any form that it sends, and returns the text of its result.
    pub(super) async fn text(&mut self, tool: &str, arguments: Value) -> Result<String> {
        let mut params = format!(r#""name":"{tool}","arguments":{arguments}"#);
        let mut result = result_of(&self.client.request("tools/call", Some(tool), &params).await?)?;
        if let Some(state) = result.get("requestState") {
            self.transcript.approvals += 1;
            let yes = json!({ "approval": { "action": "accept", "content": { "approve": true } } });
            params += &format!(r#","requestState":{state},"inputResponses":{yes}"#);
            result = result_of(&self.client.request("tools/call", Some(tool), &params).await?)?;
        }
        let text = text_of(&result)?;
        ensure!(result["isError"] != true, "{tool} failed: {text:.600}");
        self.transcript.calls += 1;
        let is_search = tool == "search" || arguments["action"] == "search";
        let [call, result] = if is_search { [Part::Search; 2] } else { [Part::Call, Part::Result] };
        self.transcript.texts.extend([
            (call, tool.to_owned()),
            (call, arguments.to_string()),
            (result, text.to_owned()),
        ]);
        Ok(text.to_owned())
    }

    pub(super) async fn call(&mut self, tool: &str, arguments: Value) -> Result<Value> {
        let text = self.text(tool, arguments).await?;
        serde_json::from_str(&text).with_context(|| format!("{tool} answered {text:.300}"))
    }

    /// Calls one of FastMCP's tools that changes data. FastMCP asks nobody, so this counts the
    /// prompt of a client that asks before such a call.
    pub(super) async fn write(&mut self, tool: &str, arguments: Value) -> Result<Value> {
        self.transcript.approvals += 1;
        self.call(tool, arguments).await
    }

    /// Calls SPARDA's one tool, confirms a plan that it previews, and returns the first answer.
    pub(super) async fn sparda(&mut self, arguments: Value) -> Result<Value> {
        let answer = self.call("sparda", arguments).await?;
        if let Some(token) = answer.get("confirm") {
            self.call("sparda_confirm", json!({ "token": token })).await?;
        }
        Ok(answer)
    }

    pub(super) async fn run(&mut self, tool: &str, args: Value) -> Result<Value> {
        self.sparda(json!({ "action": "run", "command": tool, "args": args })).await
    }

    /// Runs a read that has `items`, page after page.
    pub(super) async fn run_to_end(&mut self, tool: &str, mut args: Value) -> Result<Budget> {
        let mut whole = Budget::default();
        loop {
            let mut answer = self.run(tool, args.clone()).await?;
            let page: Budget = serde_json::from_value(answer["data"].take())?;
            if whole.categories.is_empty() {
                whole.categories = page.categories;
            }
            whole.items.extend(page.items);
            let Some(offset) = answer["truncated"].get("nextOffset") else { return Ok(whole) };
            args["_offset"] = offset.clone();
        }
    }
}
