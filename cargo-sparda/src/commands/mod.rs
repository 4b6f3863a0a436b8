//! One module for each command.

mod generate;
mod init;
mod routes;

use clap::{Subcommand, ValueEnum};
use sparda_gen::project::{Failure, Selection};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Create sparda.json and the keys, and generate the tools
    Init(init::Init),
    /// Regenerate the tools, and say what changed for agents
    #[command(name = "gen", visible_alias = "sync")]
    Generate(generate::Generate),
    /// List every route, exposed or not, and what could not be followed
    Routes(routes::Routes),
}

impl Command {
    pub(crate) fn run(self, selection: &Selection) -> Result<(), Failure> {
        match self {
            Self::Init(command) => command.run(selection),
            Self::Generate(command) => command.run(selection),
            Self::Routes(command) => command.run(selection),
        }
    }
}

/// The values of `--output`.
#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// For people
    Text,
    /// For programs
    Json,
}
