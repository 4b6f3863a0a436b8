//! What a server shows a model while it looks for tools, and what that comes to.

use std::{
    io::Write,
    path::Path,
    process::{Command, Stdio},
};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sparda_support::Client;

/// Something that a user asks for, and the tools that do it.
#[derive(Serialize)]
pub(crate) struct Task {
    pub(crate) tools: Vec<&'static str>,
    pub(crate) request: &'static str,
}

impl Task {
    pub(crate) fn has_steps(&self) -> bool {
        self.tools.iter().any(|tool| *tool != self.tools[0])
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Transcript {
    pub(crate) server: String,
    listing: Vec<Value>,
    instructions: String,
    /// One for each task.
    discoveries: Vec<Discovery>,
}

#[derive(Deserialize)]
struct Discovery {
    /// The arguments and the text of each call, up to knowing how to call the first match.
    texts: Vec<String>,
    ranking: Vec<String>,
    /// The tools that the answer names outside its ranking.
    #[serde(default)]
    others: Vec<String>,
}

/// Sizes are in `o200k_base` tokens, and ranks are counts of tasks.
#[derive(Debug)]
pub(crate) struct Figures {
    pub(crate) listing: usize,
    /// The listing with what only clients read, such as annotations.
    pub(crate) whole_listing: usize,
    pub(crate) instructions: usize,
    pub(crate) mean: usize,
    pub(crate) most: usize,
    pub(crate) first: usize,
    pub(crate) top_three: usize,
    pub(crate) named: usize,
    /// The tasks of several tools whose answer names them all.
    pub(crate) all_steps: usize,
    /// The mean and the most for the text of a search's answer alone.
    pub(crate) answers: (usize, usize),
}

impl Transcript {
    pub(crate) async fn of_sparda(client: &Client, tasks: &[Task]) -> Self {
        let mut discoveries = Vec::new();
        for task in tasks {
            let arguments = json!({ "action": "search", "command": task.request });
            let result = client.call_result("sparda", &arguments).await;
            let text = result["content"][0]["text"].as_str().expect("text").to_owned();
            let answer = &result["structuredContent"];
            let matches = answer["matches"].as_array().expect("matches");
            let also = answer["also"].as_array().into_iter().flatten();
            discoveries.push(Discovery {
                texts: vec![arguments.to_string(), text],
                ranking: matches.iter().filter_map(name).collect(),
                others: also.chain([&answer["first"]]).filter_map(name).collect(),
            });
        }
        let greeting = client.initialize("2025-11-25").await.message().await;
        let instructions =
            greeting["result"]["instructions"].as_str().expect("instructions").into();
        Self { server: "SPARDA".into(), listing: client.tools().await, instructions, discoveries }
    }

    pub(crate) fn of_listing(listing: Vec<Value>) -> Self {
        Self { listing, ..Self::default() }
    }

    /// Runs a script, with its arguments, which gives peers the same tools and tasks.
    pub(crate) fn of_peers(
        python: &str,
        script: &[&str],
        tools: &[Value],
        tasks: &[Task],
    ) -> Vec<Self> {
        let mut command = Command::new(python);
        command.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join(script[0])).args(&script[1..]);
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut peer = spawned.unwrap_or_else(|error| panic!("cannot start {python}: {error}"));
        let input = json!({ "tools": tools, "tasks": tasks }).to_string();
        peer.stdin.take().expect("a pipe").write_all(input.as_bytes()).expect("the script reads");
        let output = peer.wait_with_output().expect("the script ends");
        serde_json::from_slice(&output.stdout).expect("the script prints its transcripts")
    }

    pub(crate) fn figures(&self, tasks: &[Task]) -> Figures {
        let tokens = |text: &str| tiktoken_rs::o200k_base_singleton().encode_ordinary(text).len();
        // The parts of a listing that clients pass on to a model.
        let shown = |tool: &Value| {
            let [name, description, schema] =
                ["name", "description", "inputSchema"].map(|key| &tool[key]);
            json!({ "name": name, "description": description, "inputSchema": schema }).to_string()
        };
        let cost = |found: &Discovery| found.texts.iter().map(|text| tokens(text)).sum::<usize>();
        let within = |rank| {
            let pairs = self.discoveries.iter().zip(tasks);
            pairs
                .filter(|(found, task)| {
                    found.ranking.iter().take(rank).any(|it| task.tools.contains(&it.as_str()))
                })
                .count()
        };
        let mut named = 0;
        let mut all_steps = 0;
        for (found, task) in self.discoveries.iter().zip(tasks) {
            let is_named =
                |tool: &&str| found.ranking.iter().chain(&found.others).any(|it| it == tool);
            named += usize::from(task.tools.iter().any(is_named));
            all_steps += usize::from(task.has_steps() && task.tools.iter().all(is_named));
        }
        let answers = self.discoveries.iter().filter_map(|found| found.texts.get(1));
        let answers: Vec<_> = answers.map(|text| tokens(text)).collect();
        let mean_answer = answers.iter().sum::<usize>().div_ceil(answers.len().max(1));
        Figures {
            listing: self.listing.iter().map(|tool| tokens(&shown(tool))).sum(),
            whole_listing: self.listing.iter().map(|tool| tokens(&tool.to_string())).sum(),
            instructions: tokens(&self.instructions),
            mean: self.discoveries.iter().map(cost).sum::<usize>().div_ceil(tasks.len().max(1)),
            most: self.discoveries.iter().map(cost).max().unwrap_or(0),
            first: within(1),
            top_three: within(3),
            named,
            all_steps,
            answers: (mean_answer, answers.into_iter().max().unwrap_or(0)),
        }
    }
}

/// The name at the start of a signature.
fn name(line: &Value) -> Option<String> {
    line.as_str()?.split('(').next().map(str::to_owned)
}
