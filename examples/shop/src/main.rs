//! Serves the shop on loopback, and prints its address as the first line of standard output.
//!
//! `SHOP_PORT` is the port: 3000 by default, or 0 for any that is free. `SHOP_DB` is the path of
//! the database; without it, the data lives in memory.

use std::{
    env,
    error::Error,
    io,
    net::{Ipv4Addr, SocketAddr},
    process::ExitCode,
};

use shop::{Db, Shop};
use tokio::{net::TcpListener, signal};

#[tokio::main]
async fn main() -> ExitCode {
    tracing_subscriber::fmt().with_writer(io::stderr).init();
    match serve().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn serve() -> Result<(), Box<dyn Error>> {
    let port = match env::var("SHOP_PORT") {
        Ok(port) => port.parse().map_err(|_| format!("SHOP_PORT is {port:?}, not a port"))?,
        Err(_) => 3000,
    };
    let db = match env::var_os("SHOP_DB") {
        Some(path) => Db::open(&path).map_err(|error| format!("SHOP_DB is {path:?}: {error}"))?,
        None => Db::in_memory()?,
    };
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .await
        .map_err(|error| format!("cannot listen on port {port}: {error}"))?;

    let app = shop::router(Shop::new(db));
    let app = sparda::axum::mount(app, shop::tools());

    let stop = stop_signal()?;
    println!("listening on http://{}", listener.local_addr()?);
    let handle = app.handle();
    axum::serve(listener, app.into_make_service_with_connect_info::<SocketAddr>())
        .with_graceful_shutdown(handle.close_after(stop))
        .await?;
    // A write outlives a client that has gone away.
    handle.writes_finished().await;
    Ok(())
}

#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use signal::unix::{SignalKind, signal};

    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(windows)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}
