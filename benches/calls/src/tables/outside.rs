//! The runtime outside the app: the stdio bridge, the proxy, and an external server behind it.

use std::{
    cell::RefCell,
    io::{BufRead, BufReader, Write},
    process::Command,
    rc::Rc,
};

use anyhow::{Result, ensure};
use serde_json::json;

use super::{NO_FLYWHEEL, Read, print_cpu};
use crate::harness::{Case, META, Process, free_port};

pub(super) fn cargo_sparda(words: &[&str]) -> Command {
    let mut command = Command::new("cargo-sparda");
    command.arg("sparda").args(words).current_dir(env!("CARGO_MANIFEST_DIR"));
    command
}

pub(crate) async fn outside() -> Result<()> {
    let mounted = Process::own("sparda", NO_FLYWHEEL).await?;
    let (plain, rmcp) = (Process::own("plain", &[]).await?, Process::own("rmcp", &[]).await?);
    let url = |server: &Process| format!("http://127.0.0.1:{}", server.port);

    let port = free_port()?;
    let mut command = cargo_sparda(&["proxy", &url(&plain), "--listen", &port.to_string()]);
    let proxy = Process::start(&mut command, port).await?;

    let (port, folder) = (free_port()?, tempfile::tempdir()?);
    let read = json!({ "read": true });
    let config = json!({
        "version": 1,
        "limits": { "callsPerSecond": 10_000_000, "resultBytes": 65_536 },
        "upstreams": { "peer": { "url": url(&rmcp) + "/mcp" } },
        "tools": { "peer_get_order": read, "peer_get_page": read },
    });
    std::fs::write(folder.path().join("sparda.json"), config.to_string())?;
    let mut command = cargo_sparda(&["proxy", "--listen", &port.to_string()]);
    let gateway = Process::start(command.current_dir(folder.path()), port).await?;

    let mut command = cargo_sparda(&["serve"]);
    let (bridge, input, output) =
        Process::on_stdio(command.env("SPARDA_URL", url(&mounted) + "/mcp"), &mounted)?;
    let pipes = Rc::new(RefCell::new((input, BufReader::new(output))));

    let mut cases = Vec::new();
    for read in Read::BOTH {
        let call = async move |client: &mut _, id| read.call(client, id).await;
        let pipes = pipes.clone();
        let over_stdio = async move |_: &mut _, id: u64| {
            let (input, output) = &mut *pipes.borrow_mut();
            let params =
                format!(r#"{{"name":"{}","arguments":{{"id":{id}}},{META}}}"#, read.tool());
            let request =
                format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{params}}}"#);
            input.write_all((request + "\n").as_bytes())?;
            let mut reply = String::new();
            output.read_line(&mut reply)?;
            ensure!(reply.contains(&read.mark(id)), "the wrong reply: {reply:.300}");
            Ok(())
        };
        let external = async move |client: &mut crate::harness::Client, id| {
            let (tool, arguments) = (format!("peer_{}", read.tool()), json!({ "id": id }));
            client.call(&tool, &arguments.to_string(), &[&read.mark(id)]).await.map(drop)
        };
        cases.extend([
            Case::new("Mounted", &mounted, call).alone(),
            Case::new("`serve` and the app", &bridge, over_stdio).counting(&mounted).alone(),
            Case::new("`proxy` and the app", &proxy, call).counting(&plain).alone(),
            Case::new("An rmcp server alone", &rmcp, call).alone(),
            Case::new("The same as an external server", &gateway, external).counting(&rmcp).alone(),
        ]);
    }
    print_cpu("Outside the app, one call at a time", Read::SIZES, &cases).await
}
