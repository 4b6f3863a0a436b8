//! `cargo sparda`: the command line, a thin layer over the generator and the runtime.

mod bridge;
mod commands;
mod home;
mod remote;
mod terminal;

use std::{env, path::PathBuf, process::ExitCode};

use clap::{Args, ColorChoice, Parser};
use sparda_gen::project::{CargoOptions, Selection};

use crate::commands::Command;

fn main() -> ExitCode {
    // Cargo passes the subcommand's own name first. It is absent when the binary is run directly.
    let arguments =
        env::args_os().enumerate().filter(|(index, word)| *index != 1 || word != "sparda");
    let Cli { command, cargo } = Cli::parse_from(arguments.map(|(_, word)| word));
    terminal::set_color(cargo.color);
    match command.run(&cargo.selection()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            terminal::report(&failure.0);
            ExitCode::FAILURE
        }
    }
}

/// Turns the routes of a Rust web app into MCP tools.
#[derive(Parser)]
#[command(name = "cargo-sparda", bin_name = "cargo sparda", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    cargo: CargoFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Cargo options")]
struct CargoFlags {
    /// Path to Cargo.toml
    #[arg(long, global = true, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
    /// The package that holds the app
    #[arg(short, long, global = true, value_name = "SPEC")]
    package: Option<String>,
    /// Keep cargo off the network
    #[arg(long, global = true)]
    offline: bool,
    /// When to use colour
    #[arg(
        long,
        global = true,
        value_name = "WHEN",
        env = "CARGO_TERM_COLOR",
        default_value = "auto"
    )]
    color: ColorChoice,
}

impl CargoFlags {
    fn selection(self) -> Selection {
        let cargo = CargoOptions { manifest_path: self.manifest_path, offline: self.offline };
        Selection { cargo, package: self.package }
    }
}
