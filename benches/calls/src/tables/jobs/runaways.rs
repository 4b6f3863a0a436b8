//! How long the app's ordinary requests take while scripts run into their limits.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use serde_json::{Value, json};

use super::{
    Job,
    reads::Total,
    servers::{USER, budget},
    time,
};
use crate::harness::{Client, Era, Process, result_of, text_of};

/// A load is sent again and again for at least this long.
const SPAN: Duration = Duration::from_secs(3);

/// Between ordinary requests, so that each finds the app as a real one would, and not warmed up.
const GAP: Duration = Duration::from_millis(2);

/// Between rounds of a load, so that the rate limit refuses none of its scripts.
const PAUSE: Duration = Duration::from_millis(300);

/// As many as `limits.scriptsInFlight` lets run by default.
const MOST: usize = 8;

struct Load {
    name: &'static str,
    count: usize,
    /// These are dealt out in turn.
    scripts: &'static [&'static str],
    /// Each script must be stopped by one of these limits, or else have succeeded if "" is one.
    limits: &'static [&'static str],
}

const LOADS: [Load; 8] = [
    Load { name: "No script", count: 0, scripts: &[], limits: &[] },
    Load {
        name: "8 endless loops",
        count: MOST,
        scripts: &["for (;;) {}", "for (;;) await null"],
        limits: &["scriptCpuSeconds", "scriptMs"],
    },
    Load {
        name: "8 runaway built-ins",
        count: MOST,
        scripts: &[
            "new Array(2 ** 32 - 1).join('')",
            "'a'.repeat(1e7).indexOf('a'.repeat(5e6) + 'b')",
            "for (;;) String(7n ** 300000n)",
        ],
        limits: &["scriptCpuSeconds", "scriptMs"],
    },
    Load {
        name: "8 that grow in memory",
        count: MOST,
        scripts: &["const all = []; for (;;) all.push({n: all.length})"],
        limits: &["scriptMemoryBytes"],
    },
    Load {
        name: "8 floods of output",
        count: MOST,
        scripts: &["return 'x'.repeat(5e6)"],
        limits: &["requestBytes"],
    },
    Load {
        name: "A flood of calls",
        count: 1,
        scripts: &["for (;;) await tools.get_months_by_id({id: 1})"],
        limits: &["scriptCalls"],
    },
    Load {
        name: "50 endless loops at once",
        count: 50,
        scripts: &["for (;;) {}"],
        limits: &["scriptsInFlight", "scriptCpuSeconds", "scriptMs"],
    },
    Load {
        name: "50 totals over every row at once",
        count: 50,
        scripts: &[Total::JAVASCRIPT],
        limits: &["scriptsInFlight", ""],
    },
];

pub(crate) async fn runaways() -> Result<()> {
    println!("\n### Ordinary requests beside runaway scripts\n");
    println!("| Meanwhile | Requests | p50 | p99 | Slowest | The last script ended after |");
    println!("|---|--:|--:|--:|--:|--:|");
    for load in LOADS {
        load.measure(&budget().await?).await.context(load.name)?;
    }
    Ok(())
}

impl Load {
    async fn measure(&self, app: &Process) -> Result<()> {
        let is_running = Cell::new(false);
        let mut latencies = Vec::new();
        let longest = tokio::select! {
            longest = self.repeat(app, &is_running) => longest?,
            Err(error) = probe(app, &is_running, &mut latencies) => return Err(error),
        };
        ensure!(!latencies.is_empty(), "no request was answered meanwhile");
        latencies.sort_unstable();
        let count = latencies.len();
        let times = [count / 2, count * 99 / 100, count - 1].map(|rank| time(latencies[rank]));
        let ended = match self.count {
            0 => String::new(),
            _ => format!("{:.2} s", longest.as_secs_f64()),
        };
        println!("| {} | {count} | {} | {ended} |", self.name, times.join(" | "));
        Ok(())
    }

    /// Returns how long its longest round took.
    async fn repeat(&self, app: &Process, is_running: &Cell<bool>) -> Result<Duration> {
        let mut clients = try_join_all((0..self.count).map(|_| connect(app))).await?;
        let mut longest = Duration::ZERO;
        let mut total = Duration::ZERO;
        while total < SPAN {
            tokio::time::sleep(PAUSE).await;
            let started = Instant::now();
            is_running.set(true);
            if clients.is_empty() {
                tokio::time::sleep(SPAN).await;
            }
            let scripts = clients.iter_mut().zip(self.scripts.iter().cycle());
            try_join_all(scripts.map(|(client, script)| self.run(client, script))).await?;
            is_running.set(false);
            longest = longest.max(started.elapsed());
            total += started.elapsed();
        }
        Ok(longest)
    }

    async fn run(&self, client: &mut Client, script: &str) -> Result<()> {
        let arguments = json!({ "action": "script", "command": script }).to_string();
        let result = result_of(&client.call("sparda", &arguments, &[]).await?)?;
        let answer: Value = serde_json::from_str(text_of(&result)?)?;
        let error = answer["error"].as_str().unwrap_or_default();
        let named = error.split_once("(limits.").and_then(|(_, rest)| rest.split_once(')'));
        let limit = named.map_or(error, |(limit, _)| limit);
        ensure!(self.limits.contains(&limit), "`{script}` gave {answer}");
        Ok(())
    }
}

/// Reads a month from the app's own route, and keeps the times of the reads that met a script.
async fn probe(
    app: &Process,
    is_running: &Cell<bool>,
    latencies: &mut Vec<Duration>,
) -> Result<()> {
    let mut client = connect(app).await?;
    loop {
        tokio::time::sleep(GAP).await;
        let was_running = is_running.get();
        let started = Instant::now();
        client.get("/api/months/1", &["spent_cents"]).await?;
        if was_running || is_running.get() {
            latencies.push(started.elapsed());
        }
    }
}

async fn connect(app: &Process) -> Result<Client> {
    Ok(app.connect(Era::Current).await?.for_user(USER))
}
