//! What is measured, and how it is printed.

mod features;
mod footprint;
mod jobs;
mod openapi;
mod outside;
mod pressure;
mod reads;
mod writes;

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;

pub(crate) use self::{
    features::{features, frameworks},
    footprint::{memory, traffic},
    jobs::{jobs, runaways},
    openapi::openapi,
    outside::outside,
    pressure::pressure,
    reads::{host, peers, reads},
    writes::writes,
};
use crate::{
    harness::{Case, Client, Era, Process, Sample, Work, measure},
    servers::app,
};

const NO_FLYWHEEL: &[(&str, &str)] = &[("SPARDA_FLYWHEEL", "off")];

impl<'a> Case<'a> {
    fn new(
        label: impl Into<String>,
        process: &'a Process,
        work: impl AsyncFn(&mut Client, u64) -> Result<()> + Clone + 'static,
    ) -> Self {
        let work: Work = Box::new(move |client, n| {
            let work = work.clone();
            Box::pin(async move { work(client, n).await })
        });
        Self {
            label: label.into(),
            processes: vec![process],
            era: Era::Current,
            connections: 16,
            work,
        }
    }

    fn in_session(self) -> Self {
        Self { era: Era::Session, ..self }
    }

    fn alone(self) -> Self {
        Self { connections: 1, ..self }
    }

    fn counting(mut self, other: &'a Process) -> Self {
        self.processes.push(other);
        self
    }
}

/// One of the two reads that every server has.
#[derive(Clone, Copy)]
enum Read {
    Small,
    Large,
}

impl Read {
    const BOTH: [Self; 2] = [Self::Small, Self::Large];
    const SIZES: &[&str] = &["300 B", "40 KB"];

    /// How many calls give a steady count of instructions.
    fn calls_to_count(self) -> u64 {
        match self {
            Self::Small => 300,
            Self::Large => 25,
        }
    }

    fn tool(self) -> &'static str {
        match self {
            Self::Small => "get_order",
            Self::Large => "get_page",
        }
    }

    /// Text that only the right reply has, and for the large one only at its end.
    fn mark(self, id: u64) -> String {
        let last = if matches!(self, Self::Small) { id } else { app::PAGE.len() as u64 - 1 };
        (700_000 + last).to_string()
    }

    async fn over_http(self, client: &mut Client, id: u64) -> Result<()> {
        let folder = if matches!(self, Self::Small) { "orders" } else { "pages" };
        client.get(&format!("/{folder}/{id}"), &[&self.mark(id)]).await
    }

    async fn call(self, client: &mut Client, id: u64) -> Result<()> {
        self.call_with(client, self.tool(), &format!(r#"{{"id":{id}}}"#), id).await
    }

    async fn run(self, client: &mut Client, id: u64) -> Result<()> {
        let arguments =
            format!(r#"{{"action":"run","command":"{}","args":{{"id":{id}}}}}"#, self.tool());
        self.call_with(client, "sparda", &arguments, id).await
    }

    async fn call_with(
        self,
        client: &mut Client,
        tool: &str,
        arguments: &str,
        id: u64,
    ) -> Result<()> {
        if !client.is_first() {
            return client.call(tool, arguments, &[&self.mark(id)]).await.map(drop);
        }
        let expected =
            if matches!(self, Self::Small) { json!(app::order(id)) } else { json!(*app::PAGE) };
        let answer = client.parsed(tool, arguments).await?;
        let data = [&answer["data"], &answer["body"], &answer["result"], &answer];
        ensure!(data.contains(&&expected), "the wrong data: {:.300}", answer.to_string());
        Ok(())
    }
}

/// Prints a Markdown table, with the `cells` of each case in turn. Cases with one label share a row.
fn print(title: &str, headings: &[&str], cases: &[Case<'_>], cells: impl Fn(usize) -> Vec<String>) {
    let mut rows: Vec<Vec<String>> = Vec::new();
    for (index, case) in cases.iter().enumerate() {
        match rows.iter_mut().find(|row| row[0] == case.label) {
            Some(row) => row.extend(cells(index)),
            None => rows.push([vec![case.label.clone()], cells(index)].concat()),
        }
    }
    let alignments = "--:|".repeat(headings.len());
    println!("\n### {title}\n\n| | {} |\n|---|{alignments}", headings.join(" | "));
    for mut row in rows {
        row.resize(headings.len() + 1, String::new());
        println!("| {} |", row.join(" | "));
    }
}

/// Measures the cases, and prints the server's CPU for each.
async fn print_cpu(title: &str, headings: &[&str], cases: &[Case<'_>]) -> Result<()> {
    let samples = measure(cases).await?;
    print(title, headings, cases, |case| vec![time(samples[case].cpu)]);
    Ok(())
}

/// A number with commas between its thousands.
fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}

fn time(duration: Duration) -> String {
    match duration.as_secs_f64() * 1e6 {
        micros @ ..100.0 => format!("{micros:.1} µs"),
        micros @ ..1000.0 => format!("{micros:.0} µs"),
        micros => format!("{:.1} ms", micros / 1000.0),
    }
}

fn ratio(numerator: &Sample, denominator: &Sample) -> String {
    format!("{:.1}x", numerator.cpu.div_duration_f64(denominator.cpu))
}
