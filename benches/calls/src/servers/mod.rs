//! The servers that are measured. Each runs in a process of its own, and on one thread unless
//! its name starts with `host-`.

pub(crate) mod app;
mod frameworks;
mod handwritten;
mod host;
mod large;

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Result, bail};
use axum::{Router, routing::get, serve::ListenerExt};
use serde_json::{Value, json};
use sparda::{
    Tools,
    manifest::{Manifest, Route, Tool},
};
use tokio::{
    net::TcpListener,
    runtime::{Builder, Runtime},
};

#[path = "../sparda_tools.rs"]
mod generated;

pub(crate) fn serve(runtime: &Runtime, name: &str, port: u16) -> Result<()> {
    std::thread::spawn(|| {
        // The benchmark holds the other end, so no server outlives it.
        let _ = std::io::stdin().read_line(&mut String::new());
        std::process::exit(0)
    });
    let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
    match name {
        "actix" => return frameworks::actix(address, tools()),
        "rocket" => return runtime.block_on(frameworks::rocket(address, tools())),
        _ => {}
    }
    if let Some(name) = name.strip_prefix("host-") {
        let runtime = Builder::new_multi_thread().worker_threads(4).enable_all().build()?;
        return runtime.block_on(serve_in_host(name, address));
    }
    runtime.block_on(async {
        let listener = TcpListener::bind(address).await?;
        match name {
            "plain" => axum::serve(listener, app::router()).await?,
            "sparda" => axum::serve(listener, sparda::axum::mount(app::router(), tools())).await?,
            "sparda-5000" => axum::serve(listener, with_many_tools(5000)).await?,
            "sparda-external" => axum::serve(listener, with_external_server()?).await?,
            "sparda-human" => axum::serve(listener, with_human_approval()?).await?,
            "numbers" => axum::serve(listener, large::external_server()).await?,
            "rmcp" => axum::serve(listener.tap_io(no_delay), handwritten::router(false)).await?,
            "rmcp-sessions" => {
                axum::serve(listener.tap_io(no_delay), handwritten::router(true)).await?;
            }
            _ => bail!("no server is called {name}"),
        }
        Ok(())
    })
}

async fn serve_in_host(name: &str, address: SocketAddr) -> Result<()> {
    let listener = TcpListener::bind(address).await?;
    match name {
        "plain" => axum::serve(listener, host::with_layers(app::router())).await?,
        "sparda" => {
            let app = host::with_layers(app::router());
            axum::serve(listener, sparda::axum::mount(app, tools())).await?;
        }
        "rmcp" | "rmcp-sessions" => {
            let app = host::with_layers(handwritten::router(name == "rmcp-sessions"));
            axum::serve(listener.tap_io(no_delay), app).await?;
        }
        _ => bail!("no server is called host-{name}"),
    }
    Ok(())
}

/// Only the peer gets this: SPARDA cannot count on it, since the listener is the app's.
fn no_delay(socket: &mut tokio::net::TcpStream) {
    let _ = socket.set_nodelay(true);
}

fn tools() -> Tools {
    sparda::tools!()
}

/// The app, with the server at `EXTERNAL_URL` beside its routes.
fn with_external_server() -> Result<sparda::axum::Mounted> {
    configured(|config| {
        config["upstreams"] = json!({ "peer": { "url": "${EXTERNAL_URL}" } });
        config["tools"]["peer_numbers"] = json!({ "read": true });
    })
}

fn with_human_approval() -> Result<sparda::axum::Mounted> {
    configured(|config| config["policies"]["writes"] = "require_human".into())
}

fn configured(edit: fn(&mut Value)) -> Result<sparda::axum::Mounted> {
    let mut config: Value = serde_json::from_str(include_str!("../../sparda.json"))?;
    edit(&mut config);
    let tools = Tools::__new(generated::MANIFEST, config.to_string().leak(), &[]);
    Ok(sparda::axum::mount(app::router(), tools))
}

/// The app, with copies of one of its routes until it has `count` tools. Their names come before
/// `get_order`, so whatever goes through the tools in order meets them all on its way to that one.
fn with_many_tools(count: usize) -> sparda::axum::Mounted {
    let real = generated::MANIFEST.tools;
    let model = real.iter().find(|tool| tool.name == "get_order").expect("the app's main tool");
    let copies: Vec<_> = (real.len()..count)
        .map(|n| Tool {
            name: format!("get_item{n}").leak(),
            namespace: format!("group{}", n / 20).leak(),
            description: format!("Fetch one thing of kind {n}.").leak(),
            route: Route::new(model.route.method, format!("/things{n}/{{id}}").leak()),
            ..*model
        })
        .collect();
    let add = |router: Router, tool: &Tool| router.route(tool.route.path, get(app::get_order));
    let router = copies.iter().fold(app::router(), add);
    let manifest = Manifest { tools: [&copies, real].concat().leak(), ..generated::MANIFEST };
    sparda::axum::mount(router, Tools::__new(manifest, include_str!("../../sparda.json"), &[]))
}
