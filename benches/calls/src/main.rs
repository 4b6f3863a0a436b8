//! Runs SPARDA and its peers side by side, checks their replies, and prints what a call costs.
//! It reads `/proc`, so it needs Linux. `benches/calls/run` builds it and the peers.

mod harness;
mod servers;
mod tables;

use anyhow::{Result, bail};

fn main() -> Result<()> {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    if let [serve, name, port] = words.as_slice()
        && serve == "serve"
    {
        return servers::serve(&runtime, name, port.parse()?);
    }
    let all = [
        "reads",
        "host",
        "peers",
        "jobs",
        "runaways",
        "writes",
        "features",
        "frameworks",
        "openapi",
        "outside",
        "traffic",
        "memory",
        "pressure",
    ]
    .map(String::from);
    for table in if words.is_empty() { &all[..] } else { &words } {
        runtime.block_on(async {
            match table.as_str() {
                "reads" => tables::reads().await,
                "host" => tables::host().await,
                "writes" => tables::writes().await,
                "frameworks" => tables::frameworks().await,
                "openapi" => tables::openapi(),
                "peers" => tables::peers().await,
                "jobs" => tables::jobs().await,
                "runaways" => tables::runaways().await,
                "features" => tables::features().await,
                "outside" => tables::outside().await,
                "traffic" => tables::traffic().await,
                "memory" => tables::memory().await,
                "pressure" => tables::pressure().await,
                _ => bail!("no table is called {table}; there are: {}", all.join(", ")),
            }
        })?;
    }
    Ok(())
}
