//! A server's process, and what the kernel has counted of it.

use std::{
    env, fs,
    net::{Ipv4Addr, TcpListener},
    process::{Child, ChildStdin, ChildStdout, Command, Stdio},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;

use super::{Client, Era, client::KEY};

pub(crate) struct Process {
    child: Child,
    pub(crate) port: u16,
    folder: TempDir,
}

/// What a server is started for.
#[derive(Clone, Copy)]
pub(crate) enum Meter {
    Time,
    /// It runs under callgrind.
    Instructions,
}

impl Process {
    /// Starts one of this program's own servers.
    pub(crate) async fn own(name: &str, variables: &[(&str, &str)]) -> Result<Self> {
        Self::metered(Meter::Time, name, variables).await
    }

    pub(crate) async fn metered(
        meter: Meter,
        name: &str,
        variables: &[(&str, &str)],
    ) -> Result<Self> {
        // Another build of this program can stand in, to compare two versions.
        let program = env::var_os("SERVERS").map_or_else(env::current_exe, |it| Ok(it.into()))?;
        let mut command = Command::new(&program);
        if let Meter::Instructions = meter {
            command = Command::new("valgrind");
            command.args(["--tool=callgrind", "--callgrind-out-file=%q{SPARDA_STATE_DIR}/counts"]);
            command.arg(program);
        }
        let port = free_port()?;
        command.args(["serve", name, &port.to_string()]).envs(variables.iter().copied());
        Self::start(&mut command, port).await
    }

    /// Starts a program that is spoken to on stdio, in front of `app`.
    pub(crate) fn on_stdio(
        command: &mut Command,
        app: &Self,
    ) -> Result<(Self, ChildStdin, ChildStdout)> {
        let mut process = Self::spawn(command.stdout(Stdio::piped()), app.port)?;
        let pipes = process.child.stdin.take().zip(process.child.stdout.take());
        let (input, output) = pipes.context("no pipes")?;
        Ok((process, input, output))
    }

    /// Starts a program, and waits until it listens on `port`.
    pub(crate) async fn start(command: &mut Command, port: u16) -> Result<Self> {
        let mut process = Self::spawn(command.stdout(Stdio::null()), port)?;
        for _ in 0..1200 {
            if tokio::net::TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await.is_ok() {
                return Ok(process);
            }
            if process.child.try_wait()?.is_some() {
                break;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        bail!("{command:?} did not start listening")
    }

    fn spawn(command: &mut Command, port: u16) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        command.env("SPARDA_KEY", KEY).env("SPARDA_STATE_DIR", folder.path());
        let child = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn();
        Ok(Self { child: child.with_context(|| format!("{command:?}"))?, port, folder })
    }

    pub(crate) async fn connect(&self, era: Era) -> Result<Client> {
        Client::connect(self.port, era).await
    }

    /// The time that its threads and its finished children have spent running, in the kernel too.
    pub(crate) fn cpu(&self) -> Result<Duration> {
        let clock = nix::time::ClockId::pid_cpu_clock_id(nix::unistd::Pid::from_raw(
            self.child.id().try_into()?,
        ))?;
        Ok(Duration::from(clock.now()?) + self.cpu_of_children()?)
    }

    /// Linux gives this in steps of 10 ms, so only a sum over many children is precise.
    fn cpu_of_children(&self) -> Result<Duration> {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.child.id()))?;
        let (_, after_name) = stat.rsplit_once(") ").context("no name in stat")?;
        // `cutime` and `cstime`, in proc_pid_stat(5).
        let fields = after_name.split(' ').skip(13).take(2);
        let ticks = fields.map(str::parse::<u32>).sum::<Result<u32, _>>()?;
        Ok(Duration::from_millis(10) * ticks)
    }

    pub(crate) fn peak_megabytes(&self) -> Result<u64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        Ok(peak.context("no peak memory")?.trim().parse::<u64>()? / 1024)
    }

    /// The instructions that callgrind has counted since it was last asked.
    pub(super) fn take_instructions(&self) -> Result<u64> {
        let asked =
            Command::new("vgdb").arg(format!("--pid={}", self.child.id())).arg("dump").output()?;
        ensure!(asked.status.success(), "vgdb: {}", String::from_utf8_lossy(&asked.stderr));
        let mut files = fs::read_dir(self.folder.path())?.flatten();
        let dump = files.find(|file| file.file_name().to_string_lossy().starts_with("counts."));
        let dump = dump.context("callgrind wrote nothing")?.path();
        let counts = fs::read_to_string(&dump)?;
        fs::remove_file(dump)?;
        let total = counts.lines().find_map(|line| line.strip_prefix("totals: "));
        Ok(total.context("no total")?.parse()?)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub(crate) fn free_port() -> Result<u16> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port())
}
