//! Measures what discovery costs in tokens and how often it finds the right tool, beside its peers.
//!
//! `sparda-tokens [PYTHON]` prints the costs, and `sparda-tokens --public FOLDER [PYTHON]` the
//! accuracy on the public sets in that folder. The peers' rows need a Python that has them.

mod app;
mod public;
mod transcript;

use std::path::Path;

use serde_json::Value;
use sparda::manifest::Tool;
use sparda_support::Scratch;

use crate::transcript::{Figures, Task, Transcript};

const STORE: &[&str] = &[include_str!("../data/store.txt")];
const SUITE: &[&str] = &[STORE[0], include_str!("../data/suite.txt")];

#[tokio::main]
async fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match &arguments[..] {
        [flag, folder, python @ ..] if flag == "--public" => {
            accuracy(Path::new(folder), python.first()).await;
        }
        python => costs(python.first()).await,
    }
}

async fn costs(python: Option<&String>) {
    println!("| App | Server | Listing (whole) | Instructions | Discovery (most) | Total |");
    println!("|---|---|--:|--:|--:|--:|");
    let tasks = store_tasks();
    for app in [STORE, SUITE] {
        let tools = app::tools(app);
        let listing = flat_listing(&tools).await;
        let mut transcripts = vec![of_sparda(&tools, &tasks).await];
        if let Some(python) = python {
            transcripts.extend(Transcript::of_peers(python, &["peer.py"], &listing, &tasks));
        }
        let label = format!("{} tools", tools.len());
        for transcript in transcripts {
            let Figures { listing, whole_listing, instructions, mean, most, .. } =
                transcript.figures(&tasks);
            let total = listing + instructions + mean;
            println!(
                "| {label} | {} | {listing} ({whole_listing}) | {instructions} \
                 | {mean} ({most}) | {total} |",
                transcript.server
            );
        }
        let Figures { listing, whole_listing, .. } = Transcript::of_listing(listing).figures(&[]);
        println!("| {label} | Every tool listed | {listing} ({whole_listing}) | | | |");
    }
}

async fn accuracy(folder: &Path, python: Option<&String>) {
    println!("| Set | Search | First | Top 3 | Named | All steps | Tokens (most) |");
    println!("|---|---|--:|--:|--:|--:|--:|");
    for (set, (tools, tasks)) in [("TMDB", public::tmdb(folder)), ("BFCL", public::bfcl(folder))] {
        eprintln!("{set} has {} tools and {} requests", tools.len(), tasks.len());
        let mut transcripts = vec![of_sparda(&tools, &tasks).await];
        if let Some(python) = python {
            let listing = flat_listing(&tools).await;
            for command in [&["peer.py", "--search-only"][..], &["baselines.py"]] {
                transcripts.extend(Transcript::of_peers(python, command, &listing, &tasks));
            }
        }
        let jobs = tasks.iter().filter(|task| task.has_steps()).count();
        for transcript in transcripts {
            let figures = transcript.figures(&tasks);
            let [first, top_three, named] = [figures.first, figures.top_three, figures.named]
                .map(|hits| percent(hits, tasks.len()));
            let all_steps = percent(figures.all_steps, jobs);
            let tokens = match figures.answers {
                (0, _) => String::new(),
                (mean, most) => format!("{mean} ({most})"),
            };
            println!(
                "| {set} | {} | {first} | {top_three} | {named} | {all_steps} | {tokens} |",
                transcript.server
            );
        }
    }
}

fn percent(part: usize, whole: usize) -> String {
    if whole == 0 { String::new() } else { format!("{:.0}%", 100.0 * part as f64 / whole as f64) }
}

fn store_tasks() -> Vec<Task> {
    let rows = app::rows(include_str!("../data/tasks.txt"));
    rows.map(|row| Task { tools: vec![row[0]], request: row[1] }).collect()
}

async fn of_sparda(tools: &[Tool], tasks: &[Task]) -> Transcript {
    let scratch = Scratch::default();
    Transcript::of_sparda(&app::serve(tools, "compact", &scratch), tasks).await
}

/// The app's tools as a client sees them, which is what the peers are given.
async fn flat_listing(tools: &[Tool]) -> Vec<Value> {
    let mut listing = app::serve(tools, "flat", &Scratch::default()).tools().await;
    listing.retain(|listed| tools.iter().any(|tool| listed["name"] == tool.name));
    listing
}

#[cfg(test)]
mod tests {
    use super::*;

    /// These tasks are model-written, so they only guard against a fall.
    #[tokio::test]
    async fn discovery_stays_cheap_and_accurate() {
        let tasks = store_tasks();
        for (app, size, top_three, named) in [(STORE, 50, 42, 47), (SUITE, 500, 34, 42)] {
            let tools = app::tools(app);
            assert_eq!(tools.len(), size);
            let figures = of_sparda(&tools, &tasks).await.figures(&tasks);
            assert!(figures.listing <= 155 && figures.answers.0 <= 160, "{figures:?}");
            assert!(figures.top_three >= top_three && figures.named >= named, "{figures:?}");
        }
    }
}
