//! The budget example, with FastMCP in front of it in both its modes.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::{Result, ensure};

use super::{Agent, Way};
use crate::harness::{Client, Era, Process, free_port};

const HERE: &str = env!("CARGO_MANIFEST_DIR");
pub(super) const USER: &str = "Bearer demo-household";

pub(super) struct Servers {
    app: Process,
    code_mode: Process,
    plain_tools: Process,
}

impl Servers {
    pub(super) async fn start() -> Result<Self> {
        let app = budget().await?;
        let spec = tempfile::NamedTempFile::new()?;
        fs::write(&spec, openapi()?)?;
        let code_mode = fastmcp(spec.path(), &app, &["--code-mode"]).await?;
        let plain_tools = fastmcp(spec.path(), &app, &[]).await?;
        Ok(Self { app, code_mode, plain_tools })
    }

    /// A client of the app's own routes.
    pub(super) async fn app(&self) -> Result<Client> {
        Ok(self.app.connect(Era::Current).await?.for_user(USER))
    }

    pub(super) async fn agent(&self, way: Way) -> Result<Agent> {
        let server = self.peer(way).unwrap_or(&self.app);
        Ok(Agent::new(server.connect(Era::Current).await?.for_user(USER)))
    }

    /// The time of every process that serves `way`.
    pub(super) fn cpu(&self, way: Way) -> Result<Duration> {
        match self.peer(way) {
            Some(peer) => Ok(peer.cpu()? + self.app.cpu()?),
            None => self.app.cpu(),
        }
    }

    fn peer(&self, way: Way) -> Option<&Process> {
        match way {
            Way::Script | Way::Direct => None,
            Way::CodeMode => Some(&self.code_mode),
            Way::PlainTools => Some(&self.plain_tools),
        }
    }
}

pub(super) async fn budget() -> Result<Process> {
    let port = free_port()?;
    let mut command = Command::new("budget");
    command.env("BUDGET_PORT", port.to_string()).env("TOKIO_WORKER_THREADS", "1");
    // Each job is repeated, and must not be answered from memory.
    Process::start(command.env("SPARDA_FLYWHEEL", "off"), port).await
}

fn openapi() -> Result<Vec<u8>> {
    let mut command = Command::new("cargo-sparda");
    command.args(["sparda", "openapi"]).current_dir(format!("{HERE}/../../examples/budget"));
    let output = command.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "cargo sparda openapi failed");
    Ok(output.stdout)
}

async fn fastmcp(spec: &Path, app: &Process, options: &[&str]) -> Result<Process> {
    let port = free_port()?;
    let mut command = Command::new("python3");
    command.arg(format!("{HERE}/fastmcp_peer.py")).arg(spec);
    command.arg(format!("http://127.0.0.1:{}", app.port)).arg(port.to_string());
    Process::start(command.args(["--authorization", USER]).args(options), port).await
}
