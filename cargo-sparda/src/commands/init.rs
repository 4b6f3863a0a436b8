//! `cargo sparda init`.

use clap::Args;
use sparda_gen::project::{self, Failure, Selection, Setup};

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
        if let Some(url) = &generation.config.url {
            terminal::status("Next", &format!("start the app, and connect an MCP client to {url}"));
        }
        Ok(())
    }
}
