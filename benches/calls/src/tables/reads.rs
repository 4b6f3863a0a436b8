//! A read, beside the peers.

use std::process::Command;

use anyhow::Result;

use super::{NO_FLYWHEEL, Read, print, ratio};
use crate::harness::{Case, Process, free_port, measure};

pub(crate) async fn reads() -> Result<()> {
    for read in Read::BOTH {
        let plain = Process::own("plain", &[]).await?;
        let rmcp = Process::own("rmcp", &[]).await?;
        let rmcp_sessions = Process::own("rmcp-sessions", &[]).await?;
        let sparda = Process::own("sparda", NO_FLYWHEEL).await?;
        let many = Process::own("sparda-5000", NO_FLYWHEEL).await?;
        let recycling = Process::own("sparda", &[]).await?;
        let call = async move |client: &mut _, id| read.call(client, id).await;
        let cases = [
            Case::new("The plain route", &plain, async move |c, id| read.over_http(c, id).await),
            Case::new("rmcp, 2026", &rmcp, call),
            Case::new("rmcp, 2025 without sessions", &rmcp, call).in_session(),
            Case::new("rmcp, 2025 sessions", &rmcp_sessions, call).in_session(),
            Case::new("SPARDA, 2026", &sparda, call),
            Case::new("SPARDA, 2025 sessions", &sparda, call).in_session(),
            Case::new("SPARDA, a flywheel hit", &recycling, async move |c, _| {
                read.call(c, 7).await
            }),
            Case::new("SPARDA, through `sparda run`", &sparda, async move |c, id| {
                read.run(c, id).await
            }),
            Case::new("SPARDA, with 5,000 tools", &many, call),
        ];
        let samples = measure(&cases).await?;
        let [_, current, sessionless, sessions, direct, ..] = &samples[..] else { unreachable!() };
        let best =
            [current, sessionless, sessions].into_iter().min_by_key(|it| it.cpu).unwrap_or(current);
        print(
            &format!("A read of {}", read.size()),
            "Calls per CPU second",
            &cases,
            &samples,
            |row| match row {
                4 | 6 => format!("{:.1}x the fastest rmcp", ratio(best, &samples[row])),
                5 => format!("{:.1}x rmcp with sessions", ratio(sessions, &samples[row])),
                7 | 8 => format!("{:.2}x a direct call", ratio(direct, &samples[row])),
                _ => String::new(),
            },
        );
    }
    Ok(())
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
    for read in Read::BOTH {
        let call = async move |client: &mut _, id| read.call(client, id).await;
        let cases = [
            Case::new("SPARDA", &sparda, call),
            Case::new("rmcp-openapi and the app", &openapi, call).in_session().counting(&plain),
            Case::new("FastMCP and the app", &fastmcp, call).counting(&plain),
        ];
        let samples = measure(&cases).await?;
        let cost = |row| format!("{:.1}x", ratio(&samples[row], &samples[0]));
        print(
            &format!("Converters, at {}", read.size()),
            "CPU against SPARDA",
            &cases,
            &samples,
            cost,
        );
    }
    Ok(())
}
