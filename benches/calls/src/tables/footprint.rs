//! What being mounted costs the app.

use std::{fs, process::Command, time::Duration};

use anyhow::{Context, Result};
use futures_util::future::try_join_all;

use super::Read;
use crate::harness::{Case, Era, Process, free_port};

/// Instructions for one ordinary request, with and without SPARDA.
pub(crate) async fn traffic() -> Result<()> {
    const FEW: u64 = 1000;
    const MANY: u64 = 6000;
    let mut each = Vec::new();
    for server in ["plain", "sparda"] {
        // The difference between two runs leaves out the cost of starting.
        each.push(
            (instructions(server, MANY).await? - instructions(server, FEW).await?) / (MANY - FEW),
        );
    }
    let added = (each[1] as f64 / each[0] as f64 - 1.0) * 100.0;
    println!("\n### The app's ordinary traffic\n");
    println!(
        "Instructions for a request: {} unmounted, {} mounted ({added:+.1}%).",
        each[0], each[1]
    );
    Ok(())
}

async fn instructions(server: &str, requests: u64) -> Result<u64> {
    let (port, counts) = (free_port()?, tempfile::NamedTempFile::new()?);
    let mut command = Command::new("valgrind");
    command
        .arg("--tool=callgrind")
        .arg(format!("--callgrind-out-file={}", counts.path().display()));
    command.arg(std::env::current_exe()?).args(["serve", server, &port.to_string()]);
    let mut process = Process::start(&mut command, port).await?;
    let mut client = process.connect(Era::Current).await?;
    for id in 0..requests {
        Read::Small.over_http(&mut client, id).await?;
    }
    process.finish()?;
    let counts = fs::read_to_string(counts.path())?;
    Ok(counts
        .lines()
        .find_map(|line| line.strip_prefix("summary: "))
        .context("no count")?
        .parse()?)
}

/// Peak memory under a minute of 1 MB and 40 KB replies, with the default settings.
pub(crate) async fn memory() -> Result<()> {
    let [plain, current, sessions] = [
        Process::own("plain", &[]).await?,
        Process::own("sparda", &[]).await?,
        Process::own("sparda", &[]).await?,
    ];
    let call = async |client: &mut crate::harness::Client, n: u64| {
        // Each is asked for several times, so that the flywheel fills.
        client.call("get_month", &format!(r#"{{"id":{}}}"#, n / 32), &["truncated"]).await?;
        Read::Large.call(client, n / 32).await
    };
    let cases = [
        Case::new("The unmounted app", &plain, async |client, n| {
            client.get(&format!("/months/{n}"), &["703399"]).await?;
            Read::Large.over_http(client, n).await
        }),
        Case::new("SPARDA, 2026", &current, call),
        Case::new("SPARDA, 2025 sessions", &sessions, call).in_session(),
    ];
    let samples = try_join_all(cases.iter().map(|case| case.run(Duration::from_secs(60)))).await?;
    println!("\n### Memory under a minute of large replies\n\n| | Peak memory |\n|---|--:|");
    cases
        .iter()
        .zip(samples)
        .for_each(|(case, sample)| println!("| {} | {} MB |", case.label, sample.megabytes));
    Ok(())
}
