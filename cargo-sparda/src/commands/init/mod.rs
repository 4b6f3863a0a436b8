//! `cargo sparda init`.

mod client;

use std::collections::BTreeSet;

use clap::Args;
use sparda_gen::project::{self, Failure, Selection, Setup};
use sparda_runtime::state;

use self::client::Client;
use super::generate;
use crate::{home, terminal};

#[derive(Args)]
pub(crate) struct Init {
    /// Where the running app serves MCP [default: /mcp on 127.0.0.1, at the app's port]
    #[arg(long)]
    url: Option<String>,
    /// Expose every route, not only the annotated ones
    #[arg(long)]
    all: bool,
    /// Add the app to this client's settings for the workspace, and install the guide as a skill
    #[arg(long = "client", value_name = "CLIENT", value_delimiter = ',')]
    clients: Vec<Client>,
}

impl Init {
    pub(crate) fn run(self, selection: &Selection) -> Result<(), Failure> {
        let setup = Setup { url: self.url, all: self.all };
        let mut generation = project::initialize(selection, &setup)?;
        terminal::report(&generation.warnings);
        for client in BTreeSet::from_iter(&self.clients) {
            generation.files.extend(client.edits(&generation.project)?);
        }
        generate::write(&generation)?;
        // After `.gitignore`, so that git never sees them.
        let chosen = std::env::var_os("SPARDA_STATE_DIR").filter(|folder| !folder.is_empty());
        home::create_keys(&chosen.map_or(generation.project.root.join(state::DIR), Into::into))?;
        terminal::status("Keys", "for agents in .sparda/key, for you in .sparda/operator-key");
        if !self.clients.is_empty() {
            terminal::status("Next", "start the app, and open this workspace in the client");
        } else if let Some(url) = &generation.config.url {
            terminal::status("Next", &format!("start the app, and connect an MCP client to {url}"));
        }
        Ok(())
    }
}
