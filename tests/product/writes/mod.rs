//! The write gate.

mod approval;
mod audit;
mod interruptions;
mod model;
mod proof;
mod tokens;

use lab::Note;
use serde_json::{Value, json};
use sparda::Tools;
use sparda_core::config::Policy;
use sparda_support::Client;

use crate::harness::App;

pub(crate) fn enable_writes(tools: Tools) -> Tools {
    tools.__configure(|config| config.tools.values_mut().for_each(|tool| tool.enabled = Some(true)))
}

fn under(policy: Policy) -> impl FnOnce(Tools) -> Tools {
    move |tools| enable_writes(tools).__configure(|config| config.policies.writes = policy)
}

impl App {
    /// An app whose writes are enabled under `policy`, with note 1 saying "old".
    fn writable(policy: Policy) -> Self {
        let app = Self::with(under(policy));
        app.set_note(Note { text: "old".into(), ..Note::default() });
        app
    }

    fn set_note(&self, note: Note) {
        self.lab.notes.lock().unwrap().insert(1, note);
    }

    fn writes(&self) -> usize {
        self.lab.count("writing")
    }
}

fn new_text() -> Value {
    json!({ "id": 1, "body": { "text": "new" } })
}

/// Previews a write, and returns its token.
async fn preview(client: &Client, tool: &str, arguments: Value) -> String {
    let answer = client.call(tool, arguments).await;
    answer["confirm"].as_str().unwrap_or_else(|| panic!("no token: {answer}")).to_owned()
}

async fn confirm(client: &Client, token: &str) -> Value {
    client.call("sparda_confirm", json!({ "token": token })).await
}
