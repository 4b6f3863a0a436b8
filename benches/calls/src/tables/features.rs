//! Arguments, discovery, large replies and files, on small and large inputs.

use std::{process::Command, rc::Rc};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::{NO_FLYWHEEL, Read, print_cpu, writes::confirmed_write};
use crate::{
    harness::{Case, Client, Era, Process, free_port},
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
    let photo = |bytes| json!({ "bytes": bytes }).to_string();
    let select = || r#"{"id":1,"_select":["id"]}"#.to_owned();
    let arguments = "Arguments of 40 KB, and of 1.8 MB";
    let listing = "`tools/list` of 14 tools, and of 5,000";
    let searching = "`search` among as many";
    let context = "`sparda_get_context` with as many";
    let route = "The plain route's reply of 1 MB, and of 30 MB";
    let page = "A page of it, the smaller with `redact`";
    let image = "An image of 100 KB, and of 3 MB";
    let recorded = "A read of 300 B, and of 40 KB, while sequences are recorded";
    let cases = [
        calling("A refused argument", &few, "get_order", r#"{"idd":1}"#.into(), "Did you mean"),
        calling(arguments, &few, "check_orders", orders(137), r#""data":137"#),
        calling(arguments, &heavy, "check_orders", orders(6_000), r#""data":6000"#),
        Case::new(listing, &few, list),
        Case::new(listing, &many, list),
        calling(searching, &few, "sparda", search(), "get_order"),
        calling(searching, &many, "sparda", search(), "get_order"),
        calling(context, &few, "sparda_get_context", "{}".into(), "tools"),
        calling(context, &many, "sparda_get_context", "{}".into(), "tools"),
        calling(
            "A circuit of two reads",
            &learning,
            circuit,
            r#"{"id":5001}"#.into(),
            "Customer 705001",
        ),
        calling(recorded, &learning, "get_order", id(), "700001"),
        calling(recorded, &learning, "get_page", id(), "700136"),
        Case::new(route, &plain, async |it, _| it.get("/months/1", &["703399"]).await),
        Case::new(route, &plain, async |it, _| it.get("/years/1", &["799999"]).await),
        calling(page, &few, "get_month", id(), "truncated"),
        calling(page, &heavy, "get_year", id(), "truncated"),
        calling("`_select` on it", &few, "get_month", select(), "3399"),
        calling("`_select` on it", &heavy, "get_year", select(), "truncated"),
        calling(image, &few, "get_photo", photo(100_000), "iVBOR"),
        calling(image, &heavy, "get_photo", photo(3_000_000), "iVBOR"),
        Case::new("A file of 10 MB, as a link and then read", &heavy, download),
    ];
    print_cpu("Features, one call at a time", &["Small", "Large"], &cases.map(Case::alone)).await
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
        cases.extend([
            Case::new("axum", &axum, call),
            Case::new("actix-web", &actix, call),
            Case::new("Rocket", &rocket, call),
            Case::new("Rocket's plain route", &rocket, get),
            Case::new("axum and Redis", &replica, call).counting(&redis),
        ]);
    }
    cases.push(
        Case::new("A confirmed write, with Redis", &replica, confirmed_write)
            .counting(&redis)
            .alone(),
    );
    print_cpu("Other ways in", Read::SIZES, &cases).await
}
