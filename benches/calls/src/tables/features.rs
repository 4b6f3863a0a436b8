//! Arguments, discovery, large replies and files, on small and large inputs.

use std::{process::Command, rc::Rc};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::{NO_FLYWHEEL, Read, print, writes::confirmed_write};
use crate::{
    harness::{Case, Client, Era, Process, free_port, measure},
    servers::app,
};

fn calling<'a>(
    label: &str,
    on: &'a Process,
    tool: &'static str,
    arguments: String,
    mark: &'static str,
) -> Case<'a> {
    let arguments = Rc::new(arguments);
    Case::new(label, on, async move |client, _| {
        client.call(tool, &arguments, &[mark]).await.map(drop)
    })
    .alone()
}

/// Fetches a file that is too large to come with its result, and reads it by its URI.
async fn download(client: &mut Client, _: u64) -> Result<()> {
    let answer = client.parsed("get_photo", r#"{"bytes":10000000}"#).await?;
    let uri = answer["data"]["uri"].as_str().context("no URI")?;
    let file = client.request("resources/read", Some(uri), &format!(r#""uri":"{uri}""#)).await?;
    ensure!(file.len() > 13_000_000, "no file in {:.300}", String::from_utf8_lossy(&file));
    Ok(())
}

pub(crate) async fn features() -> Result<()> {
    let few = Process::own("sparda", NO_FLYWHEEL).await?;
    let many = Process::own("sparda-5000", NO_FLYWHEEL).await?;
    let heavy = Process::own("sparda", NO_FLYWHEEL).await?;
    let plain = Process::own("plain", &[]).await?;
    let learning =
        Process::own("sparda", &[NO_FLYWHEEL[0], ("SPARDA_RECORD_SEQUENCES", "1")]).await?;
    let circuit = learn_a_circuit(&learning).await?.leak();
    let search = || json!({ "action": "search", "command": "fetch one order by id" }).to_string();
    let orders = |count| {
        json!({ "id": 1, "body": (0..count).map(app::order).collect::<Vec<_>>() }).to_string()
    };
    let list =
        async |client: &mut Client, _| client.request("tools/list", None, "").await.map(drop);
    let id = || r#"{"id":1}"#.to_owned();
    let cases = [
        calling("A refused argument", &few, "get_order", r#"{"idd":1}"#.into(), "Did you mean"),
        calling("40 KB of arguments", &few, "check_orders", orders(137), r#""data":137"#),
        calling("1.8 MB of arguments", &heavy, "check_orders", orders(6_000), r#""data":6000"#),
        Case::new("`tools/list` in a session", &few, list).alone().in_session(),
        Case::new("`tools/list` of 5,000 tools", &many, list).alone(),
        calling("`search`", &few, "sparda", search(), "get_order"),
        calling("`search` among 5,000 tools", &many, "sparda", search(), "get_order"),
        calling("`sparda_get_context`", &few, "sparda_get_context", "{}".into(), "workflows"),
        calling(
            "The same among 5,000 tools",
            &many,
            "sparda_get_context",
            "{}".into(),
            "workflows",
        ),
        calling(
            "A circuit of two reads",
            &learning,
            circuit,
            r#"{"id":5001}"#.into(),
            "Customer 705001",
        ),
        calling(
            "A read of 40 KB while sequences are recorded",
            &learning,
            "get_page",
            id(),
            "700136",
        ),
        calling("`redact` and a page of a 1 MB reply", &few, "get_month", id(), "truncated"),
        Case::new("A 30 MB reply from the plain route", &plain, async |c, _| {
            c.get("/years/1", &["799999"]).await
        })
        .alone(),
        calling("A page of it", &heavy, "get_year", id(), "truncated"),
        calling(
            "`_select` on it",
            &heavy,
            "get_year",
            r#"{"id":1,"_select":["id"]}"#.into(),
            "truncated",
        ),
        calling("An image of 100 KB", &few, "get_photo", r#"{"bytes":100000}"#.into(), "iVBOR"),
        calling("An image of 3 MB", &heavy, "get_photo", r#"{"bytes":3000000}"#.into(), "iVBOR"),
        Case::new("A file of 10 MB, as a link and then read", &heavy, download).alone(),
    ];
    print("Features, one call at a time", "", &cases, &measure(&cases).await?, |_| String::new());
    Ok(())
}

/// Walks from an order to its customer until a tool is minted for it, and returns that tool's name.
async fn learn_a_circuit(server: &Process) -> Result<String> {
    let mut client = server.connect(Era::Current).await?;
    for id in 1001..1005 {
        client.call("get_order", &json!({ "id": id }).to_string(), &[]).await?;
        client.call("get_customer", &json!({ "id": 700_000 + id }).to_string(), &[]).await?;
    }
    let listing: serde_json::Value =
        serde_json::from_slice(&client.request("tools/list", None, "").await?)?;
    let mut tools = listing["result"]["tools"].as_array().context("no tools")?.iter();
    let minted =
        tools.find(|tool| tool["description"].as_str().is_some_and(|d| d.starts_with("[Labs")));
    Ok(minted.and_then(|tool| tool["name"].as_str()).context("no circuit was learned")?.to_owned())
}

/// The other frameworks, and Redis.
pub(crate) async fn frameworks() -> Result<()> {
    let axum = Process::own("sparda", NO_FLYWHEEL).await?;
    let actix = Process::own("actix", NO_FLYWHEEL).await?;
    let rocket = Process::own("rocket", NO_FLYWHEEL).await?;
    let port = free_port()?;
    let arguments = ["--bind", "127.0.0.1", "--save", "", "--port", &port.to_string()];
    let redis = Process::start(Command::new("redis-server").args(arguments), port).await?;
    let url = format!("redis://127.0.0.1:{port}");
    let replica = Process::own("sparda", &[NO_FLYWHEEL[0], ("SPARDA_REDIS_URL", &url)]).await?;
    let mut cases = Vec::new();
    for read in Read::BOTH {
        let call = async move |client: &mut _, id| read.call(client, id).await;
        let get = async move |client: &mut _, id| read.over_http(client, id).await;
        let label = |name| format!("{name}, {}", read.size());
        cases.extend([
            Case::new(label("axum"), &axum, call),
            Case::new(label("actix-web"), &actix, call),
            Case::new(label("Rocket"), &rocket, call),
            Case::new(label("Rocket's plain route"), &rocket, get),
            Case::new(label("axum and Redis"), &replica, call).counting(&redis),
        ]);
    }
    cases.push(
        Case::new("A confirmed write, with Redis", &replica, confirmed_write)
            .counting(&redis)
            .alone(),
    );
    print("Other ways in", "", &cases, &measure(&cases).await?, |_| String::new());
    Ok(())
}
