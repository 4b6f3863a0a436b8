//! Whole jobs on the budget example, each done in four ways. The calls are fixed, and no model runs.
//!
//! With `SHOW_TRANSCRIPTS` set, what was counted is printed to standard error.

mod agent;
mod budget;
mod reads;
mod runaways;
mod scripts;
mod servers;
mod writes;

use std::{env, time::Duration};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

pub(crate) use self::runaways::runaways;
use self::{
    agent::{Agent, Part, Transcript},
    budget::Budget,
    servers::Servers,
};
use super::{grouped, time};

/// A mean is taken over this many runs, or over fewer once they have cost [`ENOUGH_CPU`].
const RUNS: u32 = 50;
const ENOUGH_CPU: Duration = Duration::from_secs(1);

/// Between runs, so that the example's default rate limit holds no call back.
const PAUSE: Duration = Duration::from_millis(150);

/// Something that a user asks for, and the cheapest calls that were found to do it in each way.
trait Job {
    const NAME: &str;
    /// What both sides search for.
    const QUERY: &str;
    /// The tools whose arguments and replies the search must show.
    const TOOLS: &[&str];
    const JAVASCRIPT: &str;
    const PYTHON: &str;
    const WRITES: bool = false;

    /// Does the job to a copy of the data. A job that only reads returns its answer.
    fn apply(budget: &mut Budget) -> Value;

    async fn directly(agent: &mut Agent) -> Result<Value>;

    async fn with_plain_tools(agent: &mut Agent) -> Result<Value>;
}

#[derive(Clone, Copy)]
enum Way {
    Script,
    Direct,
    CodeMode,
    PlainTools,
}

impl Way {
    const ALL: [Self; 4] = [Self::Script, Self::Direct, Self::CodeMode, Self::PlainTools];

    fn name(self) -> &'static str {
        match self {
            Self::Script => "SPARDA, a script",
            Self::Direct => "SPARDA, direct calls",
            Self::CodeMode => "FastMCP, code mode",
            Self::PlainTools => "FastMCP, plain tools",
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Cost {
    /// The tokens of each [`Part`].
    parts: [usize; 5],
    calls: usize,
    approvals: usize,
    cpu: Duration,
}

impl Cost {
    fn tokens(&self) -> usize {
        self.parts.iter().sum()
    }
}

pub(crate) async fn jobs() -> Result<()> {
    let servers = Servers::start().await?;
    println!("\n### Whole jobs\n");
    println!("| Job | Way | Tokens | Calls | Approvals | Server CPU |\n|---|---|--:|--:|--:|--:|");
    let jobs = [
        compare::<reads::FindOne>(&servers).await?,
        compare::<reads::Total>(&servers).await?,
        compare::<reads::Join>(&servers).await?,
        compare::<writes::CreateOne>(&servers).await?,
        compare::<writes::EditMany>(&servers).await?,
        compare::<writes::CreateFamily>(&servers).await?,
    ];
    let mut totals = [Cost::default(); 4];
    for costs in jobs {
        for (total, cost) in totals.iter_mut().zip(costs) {
            for (sum, tokens) in total.parts.iter_mut().zip(cost.parts) {
                *sum += tokens;
            }
            total.calls += cost.calls;
            total.approvals += cost.approvals;
            total.cpu += cost.cpu;
        }
    }
    print("All six", totals);
    print_parts(totals);
    scripts::table(&servers).await
}

async fn compare<J: Job>(servers: &Servers) -> Result<[Cost; 4]> {
    let mut costs = [Cost::default(); 4];
    for (cost, way) in costs.iter_mut().zip(Way::ALL) {
        let measured = measure::<J>(servers, way).await;
        *cost = measured.with_context(|| format!("{}: {}", J::NAME, way.name()))?;
    }
    print(J::NAME, costs);
    Ok(costs)
}

/// The fewest tokens are in bold.
fn print(mut job: &str, costs: [Cost; 4]) {
    let fewest = costs.iter().map(Cost::tokens).min();
    for (cost, way) in costs.into_iter().zip(Way::ALL) {
        let Cost { calls, approvals, cpu, .. } = cost;
        let bold = if Some(cost.tokens()) == fewest { "**" } else { "" };
        let tokens = grouped(cost.tokens() as u64);
        let cpu = time(cpu);
        println!(
            "| {job} | {} | {bold}{tokens}{bold} | {calls} | {approvals} | {cpu} |",
            way.name()
        );
        job = "";
    }
}

fn print_parts(totals: [Cost; 4]) {
    println!("\n### Where the tokens go\n");
    println!("| All six | {} |\n|---|{}", Part::NAMES.join(" | "), "--:|".repeat(5));
    for (cost, way) in totals.into_iter().zip(Way::ALL) {
        let cells = cost.parts.map(|tokens| grouped(tokens as u64));
        println!("| {} | {} |", way.name(), cells.join(" | "));
    }
}

async fn measure<J: Job>(servers: &Servers, way: Way) -> Result<Cost> {
    let mut app = servers.app().await?;
    let original = Budget::export(&mut app).await?;
    let mut expected = original.clone();
    let answer = J::apply(&mut expected);
    let limit = fewest_matches::<J>(servers).await?;

    let mut first: Option<Transcript> = None;
    let mut script = J::JAVASCRIPT.to_owned();
    let cpu = mean(async || {
        let mut agent = servers.agent(way).await?;
        let before = servers.cpu(way)?;
        let given = converse::<J>(&mut agent, way, &script, limit).await?;
        let spent = servers.cpu(way)? - before;
        first.get_or_insert(agent.transcript);
        // Each run is a new job, and SPARDA takes the very same script for a retry.
        script.push(' ');
        if J::WRITES {
            let changed = Budget::export(&mut app).await?;
            ensure!(changed.records() == expected.records(), "the app has the wrong data");
            original.import(&mut app).await?;
        } else {
            ensure!(given == answer, "the answer is {given}, not {answer}");
        }
        Ok(spent)
    })
    .await?;

    let transcript = first.context("it never ran")?;
    if env::var_os("SHOW_TRANSCRIPTS").is_some() {
        eprintln!("\n# {}: {}", J::NAME, way.name());
        for (_, text) in &transcript.texts {
            eprintln!("{text}");
        }
    }
    let Transcript { calls, approvals, .. } = transcript;
    Ok(Cost { parts: transcript.tokens(), calls, approvals, cpu })
}

/// The mean of the times that `run` returns, after once to warm up.
async fn mean(mut run: impl AsyncFnMut() -> Result<Duration>) -> Result<Duration> {
    run().await?;
    let mut total = Duration::ZERO;
    let mut runs = 0;
    while runs < RUNS && total < ENOUGH_CPU {
        tokio::time::sleep(PAUSE).await;
        total += run().await?;
        runs += 1;
    }
    Ok(total / runs)
}

/// A whole conversation, from the listing on. `limit` is for FastMCP's search.
async fn converse<J: Job>(
    agent: &mut Agent,
    way: Way,
    script: &str,
    limit: usize,
) -> Result<Value> {
    agent.begin().await?;
    match way {
        Way::Script => {
            search::<J>(agent).await?;
            let script = json!({ "action": "script", "command": script });
            Ok(agent.sparda(script).await?["data"].take())
        }
        Way::Direct => {
            search::<J>(agent).await?;
            J::directly(agent).await
        }
        Way::CodeMode => {
            agent.text("search", json!({ "query": J::QUERY, "limit": limit })).await?;
            let code = json!({ "code": J::PYTHON });
            if J::WRITES {
                agent.write("execute", code).await
            } else {
                agent.call("execute", code).await
            }
        }
        Way::PlainTools => J::with_plain_tools(agent).await,
    }
}

/// Fails unless SPARDA's search shows the whole signature of each tool that the job calls.
async fn search<J: Job>(agent: &mut Agent) -> Result<()> {
    let found = agent.text("sparda", json!({ "action": "search", "command": J::QUERY })).await?;
    for tool in J::TOOLS {
        let start = format!("{tool}(");
        let is_shown = found.split('"').any(|line| line.starts_with(&start) && !line.contains('…'));
        ensure!(is_shown, "no {tool} in {found}");
    }
    Ok(())
}

/// The lowest `limit` at which FastMCP's search shows the job's tools. A model could not know it,
/// so this favours FastMCP.
async fn fewest_matches<J: Job>(servers: &Servers) -> Result<usize> {
    let mut agent = servers.agent(Way::CodeMode).await?;
    let found = agent.text("search", json!({ "query": J::QUERY })).await?;
    let ranking: Vec<_> = found.lines().filter_map(|line| line.strip_prefix("### ")).collect();
    let mut limit = 0;
    for tool in J::TOOLS {
        let rank = ranking.iter().position(|name| name == tool);
        limit = limit.max(1 + rank.with_context(|| format!("no {tool} in {ranking:?}"))?);
    }
    Ok(limit)
}
