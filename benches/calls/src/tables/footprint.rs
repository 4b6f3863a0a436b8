//! What being mounted costs the app.

use std::time::Duration;

use anyhow::Result;
use futures_util::future::try_join_all;
use serde_json::json;

use super::{Read, grouped};
use crate::{
    harness::{Case, Client, Meter, Process},
    servers::app,
};

/// Instructions for one ordinary request, with and without SPARDA.
pub(crate) async fn traffic() -> Result<()> {
    const REQUESTS: u64 = 2000;
    let plain = Process::metered(Meter::Instructions, "plain", &[]).await?;
    let mounted = Process::metered(Meter::Instructions, "sparda", &[]).await?;
    let read = async |client: &mut Client, id| Read::Small.over_http(client, id).await;
    let write = async |client: &mut Client, id| {
        let order = json!(app::order(id)).to_string();
        client.send("PUT", &format!("/orders/{id}"), order).await.map(drop)
    };
    let rows = [
        [&plain, &mounted].map(|server| Case::new("A read", server, read)),
        [&plain, &mounted].map(|server| Case::new("A write", server, write)),
    ];
    println!("\n### The app's ordinary traffic\n");
    println!("| Instructions | Unmounted | Mounted | Change |\n|---|--:|--:|--:|");
    for [plain, mounted] in rows {
        let before = plain.instructions(REQUESTS).await?;
        let after = mounted.instructions(REQUESTS).await?;
        let change = (after as f64 / before as f64 - 1.0) * 100.0;
        println!("| {} | {} | {} | {change:+.1}% |", plain.label, grouped(before), grouped(after));
    }
    Ok(())
}

/// Peak memory under a minute of 1 MB and 40 KB replies, with the default settings.
pub(crate) async fn memory() -> Result<()> {
    let [plain, current, sessions] = [
        Process::own("plain", &[]).await?,
        Process::own("sparda", &[]).await?,
        Process::own("sparda", &[]).await?,
    ];
    let call = async |client: &mut Client, n: u64| {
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
