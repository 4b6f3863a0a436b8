//! `cargo sparda completions`.

use clap::{Args, CommandFactory};
use clap_complete::Shell;
use sparda_gen::project::Failure;

use crate::{Cli, terminal};

#[derive(Args)]
pub(crate) struct Completions {
    /// The shell to write the script for
    shell: Shell,
}

impl Completions {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "cargo-sparda", &mut script);
        terminal::print(String::from_utf8_lossy(&script).trim_end())
    }
}
