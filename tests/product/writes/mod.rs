//! The write gate.

pub(crate) mod approval;
mod audit;
mod hidden;
mod interruptions;
mod lock;
mod model;
pub(crate) mod plans;
mod proof;
mod refusal;
mod returned;
mod review;
mod shutdown;
mod stale;
mod story;
mod tokens;

use lab::Note;
use serde_json::{Value, json};
use sparda::Tools;
use sparda_core::config::Policy;
use sparda_support::{Client, eventually};

use crate::harness::App;

/// The entries of the journal at which a previewed `put_note` is in its check, and in its handler.
const CHECK: usize = 3;
const HANDLER: usize = 5;

pub(crate) fn enable_writes(tools: Tools) -> Tools {
    tools.__configure(|config| config.tools.values_mut().for_each(|tool| tool.enabled = Some(true)))
}

pub(crate) fn under(policy: Policy) -> impl FnOnce(Tools) -> Tools {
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

    /// The events in the audit log.
    fn events(&self) -> Vec<Value> {
        self.scratch.audit().iter().map(|line| line["event"].clone()).collect()
    }

    /// The id of the first write in the audit log.
    fn first_id(&self) -> String {
        self.scratch.audit()[0]["id"].as_str().unwrap().to_owned()
    }

    /// Decides as the operator, and returns the status.
    async fn decide_on(&self, id: &str, approve: bool) -> u16 {
        let decision = json!({ "approve": approve }).to_string();
        self.client.operator().send("POST", &format!("/mcp/pending/{id}"), decision).await.status()
    }

    /// Confirms a write, and does `meanwhile` while the app is held at `step` of its journal.
    async fn confirm_held_at<T>(
        &self,
        step: usize,
        token: &str,
        meanwhile: impl Future<Output = T>,
    ) -> (Value, T) {
        self.lab.hold_at.send_replace(Some(step));
        let interrupt = async {
            eventually("the step is reached", async || self.lab.journal.borrow().len() > step)
                .await;
            let done = meanwhile.await;
            self.lab.hold_at.send_replace(None);
            done
        };
        tokio::join!(confirm(&self.client, token), interrupt)
    }
}

fn new_text() -> Value {
    json!({ "id": 1, "body": { "text": "new" } })
}

/// Whether this is the one confirmation that ran its write, and not one that raced or followed it.
pub(crate) fn has_run_now(answer: &Value) -> bool {
    answer["ok"] == true && answer.get("state").is_none()
}

/// Previews a write, and returns its token.
async fn preview(client: &Client, tool: &str, arguments: Value) -> String {
    let answer = client.call(tool, arguments).await;
    answer["confirm"].as_str().unwrap_or_else(|| panic!("no token: {answer}")).to_owned()
}

async fn confirm(client: &Client, token: &str) -> Value {
    client.call("sparda_confirm", json!({ "token": token })).await
}
