//! The `sparda-script` program, which runs one script and exits.
//!
//! An engine's own limits do not reach into its built-in functions, and it is written in C. So it
//! gets a process that the app can kill, and that can do nothing but compute and use its two pipes.
//! The runtime believes nothing that comes from here. [`sparda_core::script`] has the protocol.

mod confine;
mod engine;
mod outline;
mod pipes;

use std::{
    env,
    fs::File,
    io,
    net::{Ipv4Addr, TcpListener},
    process::{Command, ExitCode, Stdio},
};

use sparda_core::script::{Kind, PROGRAM, Start, VERSION};

use self::pipes::Pipes;

const USAGE: &str = "An app that mounts SPARDA starts this program for each script.
To run a script yourself, use `cargo sparda tools --script FILE`.

  --check    Say which rights a script's process loses on this machine
  --version  Print the version";

/// The whole program.
pub fn main() -> ExitCode {
    let done = match env::args().nth(1).as_deref() {
        Some("--serve") => serve(),
        Some("--check") => check(),
        Some("--version") => {
            println!("{PROGRAM} {} (protocol {VERSION})", env!("CARGO_PKG_VERSION"));
            Ok(())
        }
        _ => Err(io::Error::other(USAGE)),
    };
    match done {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn serve() -> io::Result<()> {
    confine::die_with_parent()?;
    let pipes = Pipes::open();
    // If the parent died before it could be watched, this fails.
    pipes.send(Kind::Ready, VERSION)?;
    let start: Start = serde_json::from_str(&pipes.receive(Kind::Start)?)?;
    confine::drop_rights(start.memory_bytes, start.cpu_seconds)?;
    engine::run(&start, pipes)
}

/// Confines the process as for a script, and then tries what an escaped script would.
fn check() -> io::Result<()> {
    let program = env::current_exe()?;
    confine::drop_rights(64 << 20, 1)?;
    let started = Command::new(&program).arg("--version").stdout(Stdio::piped()).output();
    let attempts = [
        ("files", File::open(&program).is_ok()),
        ("sockets", TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).is_ok()),
        ("processes", started.is_ok()),
    ];
    for (right, is_kept) in attempts {
        println!("{right}: {}", if is_kept { "allowed" } else { "denied" });
    }
    Ok(())
}
