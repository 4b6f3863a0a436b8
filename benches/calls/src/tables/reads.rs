//! A read, beside the peers.

use std::process::Command;

use anyhow::Result;

use super::{NO_FLYWHEEL, Read, grouped, print, ratio, time};
use crate::harness::{Case, Meter, Process, Sample, free_port, measure};

/// The rows that every table of reads starts with.
const RMCP: std::ops::Range<usize> = 1..4;
const RMCP_SESSIONS: usize = 3;
const SPARDA: usize = 4;
const SPARDA_SESSIONS: usize = 5;

/// Handlers that only serialize, on one thread.
pub(crate) async fn reads() -> Result<()> {
    compare("", "").await
}

/// The same behind an app's state and layers, on tokio's multi-threaded runtime.
pub(crate) async fn host() -> Result<()> {
    compare("host-", " in a realistic app").await
}

async fn compare(prefix: &str, place: &str) -> Result<()> {
    let counted = Servers::start(prefix, Meter::Instructions).await?;
    let timed = Servers::start(prefix, Meter::Time).await?;
    let mut cases = Vec::new();
    let mut cells = Vec::new();
    for read in Read::BOTH {
        let samples = measure(&timed.cases(read)).await?;
        for (row, case) in counted.cases(read).into_iter().enumerate() {
            let instructions = case.instructions(read.calls_to_count()).await?;
            cells.push(vec![time(samples[row].cpu), grouped(instructions), lead(&samples, row)]);
            cases.push(case);
        }
    }
    let headings = Read::SIZES.iter().flat_map(|size| [size, "Instructions", "Against rmcp"]);
    let headings: Vec<_> = headings.collect();
    print(&format!("Reads{place}"), &headings, &cases, |case| cells[case].clone());
    Ok(())
}

/// How many times less CPU SPARDA takes than the fastest rmcp, or in a session than rmcp in one.
fn lead(samples: &[Sample], row: usize) -> String {
    let sample = &samples[row];
    match row {
        _ if row < SPARDA => String::new(),
        SPARDA_SESSIONS => ratio(&samples[RMCP_SESSIONS], sample),
        _ => ratio(samples[RMCP].iter().min_by_key(|it| it.cpu).unwrap_or(sample), sample),
    }
}

struct Servers {
    plain: Process,
    rmcp: Process,
    rmcp_sessions: Process,
    sparda: Process,
    recycling: Process,
    many: Option<Process>,
}

impl Servers {
    async fn start(prefix: &str, meter: Meter) -> Result<Self> {
        let start = async |name: &str, variables: &[(&str, &str)]| {
            Process::metered(meter, &format!("{prefix}{name}"), variables).await
        };
        Ok(Self {
            plain: start("plain", &[]).await?,
            rmcp: start("rmcp", &[]).await?,
            rmcp_sessions: start("rmcp-sessions", &[]).await?,
            sparda: start("sparda", NO_FLYWHEEL).await?,
            recycling: start("sparda", &[]).await?,
            many: match prefix {
                "" => Some(start("sparda-5000", NO_FLYWHEEL).await?),
                _ => None,
            },
        })
    }

    fn cases(&self, read: Read) -> Vec<Case<'_>> {
        let get = async move |client: &mut _, id| read.over_http(client, id).await;
        let call = async move |client: &mut _, id| read.call(client, id).await;
        let repeat = async move |client: &mut _, _| read.call(client, 7).await;
        let run = async move |client: &mut _, id| read.run(client, id).await;
        let mut cases = vec![
            Case::new("The plain route", &self.plain, get),
            Case::new("rmcp, 2026", &self.rmcp, call),
            Case::new("rmcp, 2025 without sessions", &self.rmcp, call).in_session(),
            Case::new("rmcp, 2025 sessions", &self.rmcp_sessions, call).in_session(),
            Case::new("SPARDA, 2026", &self.sparda, call),
            Case::new("SPARDA, 2025 sessions", &self.sparda, call).in_session(),
            Case::new("SPARDA, a flywheel hit", &self.recycling, repeat),
            Case::new("SPARDA, a flywheel miss", &self.recycling, call),
        ];
        if let Some(many) = &self.many {
            cases.push(Case::new("SPARDA, through `sparda run`", &self.sparda, run));
            cases.push(Case::new("SPARDA, with 5,000 tools", many, call));
        }
        cases
    }
}

/// The converters, which stand in front of the app and call it over HTTP.
pub(crate) async fn peers() -> Result<()> {
    let here = env!("CARGO_MANIFEST_DIR");
    let plain = Process::own("plain", &[]).await?;
    let sparda = Process::own("sparda", NO_FLYWHEEL).await?;
    let (spec, app) = (format!("{here}/openapi.json"), format!("http://127.0.0.1:{}", plain.port));
    let port = free_port()?;
    let mut command = Command::new("rmcp-openapi-server");
    command.args([
        &spec,
        "--base-url",
        &app,
        "--bind-address",
        "127.0.0.1",
        "--port",
        &port.to_string(),
    ]);
    let openapi = Process::start(command.env("RMCP_OPENAPI_LOG", "off"), port).await?;
    let port = free_port()?;
    let script = format!("{here}/fastmcp_peer.py");
    let fastmcp = Process::start(
        Command::new("python3").args([&script, &spec, &app, &port.to_string()]),
        port,
    )
    .await?;
    let mut cases = Vec::new();
    for read in Read::BOTH {
        let call = async move |client: &mut _, id| read.call(client, id).await;
        cases.extend([
            Case::new("SPARDA", &sparda, call),
            Case::new("rmcp-openapi and the app", &openapi, call).in_session().counting(&plain),
            Case::new("FastMCP and the app", &fastmcp, call).counting(&plain),
        ]);
    }
    let samples = measure(&cases).await?;
    let headings = ["300 B", "Against SPARDA", "40 KB", "Against SPARDA"];
    print("Converters", &headings, &cases, |case| {
        vec![time(samples[case].cpu), ratio(&samples[case], &samples[case / 3 * 3])]
    });
    Ok(())
}
