//! Runs an example's binary for its test.

use std::process::Stdio;

use sparda_support::{AGENT_KEY, Client, OPERATOR_KEY, Scratch};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

/// Starts `binary` with a variable that picks a free port, and waits until it prints its URL. It
/// is killed when the child is dropped.
pub(crate) async fn launch(binary: &str, port: (&str, &str), state: &Scratch) -> (Child, Client) {
    let mut app = Command::new(binary)
        .envs([port, ("SPARDA_KEY", AGENT_KEY), ("SPARDA_OPERATOR_KEY", OPERATOR_KEY)])
        .env("SPARDA_STATE_DIR", state.path())
        .env("ROCKET_CLI_COLORS", "false")
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(app.stdout.take().unwrap()).lines();
    let address = loop {
        let line = lines.next_line().await.unwrap().expect("a line with the URL");
        if let Some((_, address)) = line.split_once("http://") {
            break address.parse().unwrap();
        }
    };
    tokio::spawn(async move { while let Ok(Some(_)) = lines.next_line().await {} });
    (app, Client::http(address))
}
