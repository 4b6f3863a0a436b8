//! What the largest calls that the default limits allow do to the app around them.

use std::{
    process::Command,
    sync::mpsc::{self, TryRecvError},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use futures_util::future::try_join_all;
use serde_json::json;

use super::{Read, time};
use crate::harness::{Client, Era, Process, Unread, free_port};

const CAP_MEGABYTES: usize = 256;

#[derive(Clone, Copy)]
enum Load {
    PreviewOfNumbers,
    PreviewOfText,
    RedactedReply,
    ExternalReply,
    UnreadImage,
}

impl Load {
    const ALL: [Self; 5] = [
        Self::PreviewOfNumbers,
        Self::PreviewOfText,
        Self::RedactedReply,
        Self::ExternalReply,
        Self::UnreadImage,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::PreviewOfNumbers => "Previews of numbers",
            Self::PreviewOfText => "Previews of text",
            Self::RedactedReply => "Redacted replies",
            Self::ExternalReply => "An external server's numbers",
            Self::UnreadImage => "Images that are never read",
        }
    }

    fn largest(self) -> usize {
        match self {
            Self::PreviewOfNumbers | Self::PreviewOfText => 4_000_000,
            Self::RedactedReply | Self::ExternalReply => 33_000_000,
            Self::UnreadImage => 3_000_000,
        }
    }

    fn clients(self) -> usize {
        match self {
            Self::PreviewOfNumbers | Self::PreviewOfText => 4,
            Self::RedactedReply | Self::ExternalReply => 8,
            Self::UnreadImage => 120,
        }
    }

    /// The tool, its arguments, and text that only a good answer has.
    fn call(self, bytes: usize) -> (&'static str, String, &'static str) {
        let list = |item: &str| {
            format!(r#"{{"body":[{}]}}"#, vec![item; bytes / (item.len() + 1)].join(","))
        };
        let size = json!({ "bytes": bytes }).to_string();
        match self {
            Self::PreviewOfNumbers => ("add_series", list("0"), "awaiting_confirmation"),
            Self::PreviewOfText => {
                let remark = json!("Ring twice, and leave it by the door. ".repeat(6));
                ("add_remarks", list(&remark.to_string()), "awaiting_confirmation")
            }
            Self::RedactedReply => ("get_archive", size, "nextOffset"),
            Self::ExternalReply => ("peer_numbers", size, "nextOffset"),
            Self::UnreadImage => ("get_photo", size, "image/png"),
        }
    }
}

pub(crate) async fn pressure() -> Result<()> {
    let external = Process::own("numbers", &[]).await?;
    println!("\n### The largest calls, all at once\n");
    println!(
        "| | Answered | Refused | Slowest refusal | Slowest ordinary request | Memory added |"
    );
    println!("|---|--:|--:|--:|--:|--:|");
    for load in Load::ALL {
        let label =
            format!("{}: {} of {} MB", load.name(), load.clients(), load.largest() / 1_000_000);
        crowd(&label, &start(&external, None).await?, &[load], 1).await?;
    }
    crowd("All of these, five times", &start(&external, None).await?, &Load::ALL, 5).await?;
    let capped = start(&external, Some(CAP_MEGABYTES)).await?;
    crowd(&format!("The same, capped at {CAP_MEGABYTES} MB"), &capped, &Load::ALL, 5).await?;

    println!("\n### One call, at a tenth of the largest size and at the largest\n");
    println!("| | Server CPU | At ten times the size | Memory added | At ten times the size |");
    println!("|---|--:|--:|--:|--:|");
    for load in Load::ALL {
        let (cpu, memory) = alone(&external, load, load.largest() / 10).await?;
        let (more_cpu, more_memory) = alone(&external, load, load.largest()).await?;
        let [cpu, more_cpu] = [cpu, more_cpu].map(time);
        println!("| {} | {cpu} | {more_cpu} | {memory} MB | {more_memory} MB |", load.name());
    }
    Ok(())
}

/// Starts the app with the external server beside it. The cap is on all its writable memory, used
/// or only reserved, and the app aborts if it asks for more.
async fn start(external: &Process, cap: Option<usize>) -> Result<Process> {
    let port = free_port()?;
    let kilobytes = cap.map_or("unlimited".to_owned(), |megabytes| (megabytes << 10).to_string());
    let mut command = Command::new("sh");
    command.args(["-c", r#"ulimit -d "$0" && exec "$@""#, &kilobytes]);
    command.arg(std::env::current_exe()?).args(["serve", "sparda-external", &port.to_string()]);
    command.env("EXTERNAL_URL", format!("http://127.0.0.1:{}/mcp", external.port));
    let app = Process::start(&mut command, port).await?;
    // Linux stalls any server for tens of milliseconds when it first has this many sockets.
    let _crowd = try_join_all((0..200).map(|_| connect_and_read(&app))).await?;
    let mut client = app.connect(Era::Current).await?;
    client.call("peer_numbers", r#"{"bytes":0}"#, &[r#""all":[0]"#]).await?;
    Ok(app)
}

async fn connect_and_read(app: &Process) -> Result<Client> {
    let mut client = app.connect(Era::Current).await?;
    Read::Small.over_http(&mut client, 1).await?;
    Ok(client)
}

async fn crowd(label: &str, app: &Process, loads: &[Load], rounds: usize) -> Result<()> {
    let before = app.peak_megabytes()?;
    let (working, done) = mpsc::channel();
    let port = app.port;
    // On a thread of its own, so that making the load does not delay it.
    let watching = thread::spawn(move || slowest_ordinary_request(port, &done));
    let mut answered = 0;
    let mut refusals = Vec::new();
    for round in 0..rounds {
        // Whoever comes first gets the room, so each kind takes its turn at that.
        let mut calls: Vec<_> =
            loads.iter().map(|load| (load, load.call(load.largest()))).collect();
        calls.rotate_left(round % loads.len());
        let all = calls
            .iter()
            .flat_map(|(load, call)| (0..load.clients()).map(move |_| send(app, **load, call)));
        for outcome in try_join_all(all).await? {
            match outcome {
                Outcome::Answered { .. } => answered += 1,
                Outcome::Refused(after) => refusals.push(after),
            }
        }
    }
    drop(working);
    let slowest = watching.join().ok().context("the watcher panicked")??;
    ensure!(answered > 0, "{label}: every call was refused");
    println!(
        "| {label} | {answered} | {} | {} | {} | {} MB |",
        refusals.len(),
        refusals.iter().max().map(|after| time(*after)).unwrap_or_default(),
        time(slowest),
        app.peak_megabytes()? - before,
    );
    Ok(())
}

async fn alone(external: &Process, load: Load, bytes: usize) -> Result<(Duration, u64)> {
    let app = start(external, None).await?;
    let cpu = app.cpu()?;
    let memory = app.peak_megabytes()?;
    let outcome = send(&app, load, &load.call(bytes)).await?;
    ensure!(matches!(outcome, Outcome::Answered { .. }), "{} alone was refused", load.name());
    Ok((app.cpu()? - cpu, app.peak_megabytes()? - memory))
}

enum Outcome {
    /// What is unread stays so until this is dropped.
    Answered {
        _unread: Option<Unread>,
    },
    Refused(Duration),
}

async fn send(app: &Process, load: Load, call: &(&str, String, &str)) -> Result<Outcome> {
    let (tool, arguments, mark) = call;
    let started = Instant::now();
    let mut unread = None;
    let said = if let Load::UnreadImage = load {
        unread.insert(Unread::call(app.port, tool, arguments).await?).start.clone()
    } else {
        match app.connect(Era::Current).await?.call(tool, arguments, &[]).await {
            Ok(reply) => String::from_utf8_lossy(&reply).into_owned(),
            Err(error) => format!("{error:#}"),
        }
    };
    if said.contains(mark) {
        Ok(Outcome::Answered { _unread: unread })
    } else if said.contains("limits.bytesInFlight") || said.contains("limits.pendingWrites") {
        Ok(Outcome::Refused(started.elapsed()))
    } else {
        bail!("{tool} was neither answered nor refused: {said:.300}")
    }
}

fn slowest_ordinary_request(port: u16, done: &mpsc::Receiver<()>) -> Result<Duration> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut client = runtime.block_on(Client::connect(port, Era::Current))?;
    let mut slowest = Duration::ZERO;
    while done.try_recv() == Err(TryRecvError::Empty) {
        let started = Instant::now();
        runtime.block_on(Read::Small.over_http(&mut client, 1))?;
        slowest = slowest.max(started.elapsed());
        thread::sleep(Duration::from_millis(1));
    }
    Ok(slowest)
}
