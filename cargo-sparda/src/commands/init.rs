//! `cargo sparda init`.

use clap::Args;
use sparda_gen::{
    diagnostic::Diagnostic,
    project::{self, Failure, Selection, Setup},
};
use sparda_runtime::state;

use super::generate;
use crate::terminal;

#[derive(Args)]
pub(crate) struct Init {
    /// Where the running app serves MCP [default: http://127.0.0.1:3000/mcp]
    #[arg(long)]
    url: Option<String>,
    /// Expose every route, not only the annotated ones
    #[arg(long)]
    all: bool,
}

impl Init {
    pub(crate) fn run(self, selection: &Selection) -> Result<(), Failure> {
        let generation = project::initialize(selection, &Setup { url: self.url, all: self.all })?;
        terminal::report(&generation.warnings);
        generate::write(&generation)?;
        // After `.gitignore`, so that git never sees them.
        state::create_keys(&generation.project.root.join(state::DIR)).map_err(|error| {
            Diagnostic::error(format!("cannot create keys in .sparda: {error}"))
        })?;
        terminal::status("Keys", "for agents in .sparda/key, for you in .sparda/operator-key");
        if let Some(url) = &generation.config.url {
            terminal::status("Next", &format!("start the app, and connect an MCP client to {url}"));
        }
        Ok(())
    }
}
