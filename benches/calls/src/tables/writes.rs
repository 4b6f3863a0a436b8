//! Writes, plans and their review, on few steps and tools and on many.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{NO_FLYWHEEL, grouped, print, time};
use crate::{
    harness::{Case, Client, Era, Meter, Process, measure},
    servers::app,
};

const OPERATOR_KEY: &str = "operator-key-for-the-benchmark";

pub(crate) async fn writes() -> Result<()> {
    let few = Process::own("sparda", NO_FLYWHEEL).await?;
    let many = Process::own("sparda-5000", NO_FLYWHEEL).await?;
    let one_waits = with_a_waiting_plan(1).await?;
    let many_wait = with_a_waiting_plan(500).await?;
    let counted = Process::metered(Meter::Instructions, "sparda", NO_FLYWHEEL).await?;
    let mut cases = Vec::from(single_writes(&few));
    cases.extend([
        Case::new("The same, its target the last of 5,000 tools", &many, confirmed_write),
        Case::new("A plan of 25 steps", &few, async |it, n| confirmed_plan(it, n, 25).await),
        Case::new("A plan of 500 steps", &few, async |it, n| confirmed_plan(it, n, 500).await),
        Case::new("The same among 5,000 tools", &many, async |it, n| {
            confirmed_plan(it, n, 500).await
        }),
        Case::new("The operator's review of one step", &one_waits, async |it, _| {
            review(it, 1).await
        }),
        Case::new("The same of 500 steps", &many_wait, async |it, _| review(it, 500).await),
    ]);
    let cases: Vec<_> = cases.into_iter().map(Case::alone).collect();
    let samples = measure(&cases).await?;
    let mut counts = Vec::new();
    for case in single_writes(&counted) {
        counts.push(grouped(case.instructions(100).await?));
    }
    print("Writes, one at a time", &["Server CPU", "Elapsed", "Instructions"], &cases, |case| {
        let count = counts.get(case).cloned().unwrap_or_default();
        vec![time(samples[case].cpu), time(samples[case].p50), count]
    });
    Ok(())
}

fn single_writes(server: &Process) -> [Case<'_>; 2] {
    let touch = async |client: &mut Client, id: u64| {
        client.call("touch_order", &json!({ "id": id }).to_string(), &["proof"]).await.map(drop)
    };
    [
        Case::new("A write under `allow`", server, touch),
        Case::new("A write: preview and confirm, with proof and audit", server, confirmed_write),
    ]
}

pub(super) async fn confirmed_write(client: &mut Client, id: u64) -> Result<()> {
    let preview = client.parsed("put_order", &edit(id).to_string()).await?;
    confirm(client, &preview).await
}

async fn confirmed_plan(client: &mut Client, number: u64, steps: u64) -> Result<()> {
    let preview = preview_plan(client, number * steps, steps).await?;
    confirm(client, &preview).await
}

async fn preview_plan(client: &mut Client, first: u64, steps: u64) -> Result<Value> {
    let each: Vec<_> = (first..first + steps).map(edit).collect();
    let arguments = json!({ "action": "run", "command": "put_order", "args": { "_each": each } });
    client.parsed("sparda", &arguments.to_string()).await
}

/// Arguments that change one field of an order.
fn edit(id: u64) -> Value {
    let mut order = json!(app::order(id));
    order["status"] = "returned".into();
    json!({ "id": id, "body": order })
}

async fn confirm(client: &mut Client, preview: &Value) -> Result<()> {
    let token = preview.get("confirm").with_context(|| format!("no token in {preview}"))?;
    let answer = client.parsed("sparda_confirm", &json!({ "token": token }).to_string()).await?;
    ensure!(answer["ok"] == true, "the write failed: {:.300}", answer.to_string());
    Ok(())
}

async fn with_a_waiting_plan(steps: u64) -> Result<Process> {
    let variables = [("SPARDA_OPERATOR_KEY", OPERATOR_KEY), ("SPARDA_CONFIRM_TTL_MS", "900000")];
    let server = Process::own("sparda-human", &variables).await?;
    preview_plan(&mut server.connect(Era::Current).await?, 1, steps).await?;
    Ok(server)
}

/// Fetches what the dashboard and `cargo sparda approve` show.
async fn review(client: &mut Client, steps: u64) -> Result<()> {
    client.use_key(OPERATOR_KEY);
    client.get("/mcp/pending", &["returned", &format!("/orders/{steps}")]).await
}
