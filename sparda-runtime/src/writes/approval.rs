//! A person's decision on a write, given through the client or with the operator key.

use std::time::Duration;

use serde::Serialize;

use super::{
    Shown,
    audit::{self, Event, Line},
    ledger::{Entry, Ledger, Outcome, Pending, Stage},
};
use crate::{answer::Answer, pipeline::Pipeline, text};

/// How long a person has to decide.
pub(crate) const PATIENCE: Duration = Duration::from_secs(15 * 60);

/// A client's dialog may cut a longer message short, and a person must see all of a request.
const LONGEST_QUESTION: usize = 16 << 10;

/// Whether the client can put a question to its user, and what came of one.
pub(crate) enum Elicitation {
    Unavailable,
    Available,
    Answered { nonce: String, verdict: Verdict },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Approve,
    Decline,
    /// The dialog was closed, so the write still waits.
    Dismiss,
}

#[derive(Clone, Debug)]
pub(crate) struct Question {
    pub(crate) message: String,
    /// Stored with the write. An answer counts only if it brings this back, and only once.
    pub(crate) nonce: String,
}

/// The words that put `pending` to a person, unless it is too long for a dialog.
pub(super) fn message(app: &str, pending: &Pending) -> Option<String> {
    let Shown { method, path, headers, body } = &pending.shown;
    let tool = text::inert(&pending.tool);
    let site =
        pending.site.replace(|c: char| !c.is_ascii_alphanumeric() && !".-:".contains(c), "?");
    let mut lines = vec![
        format!("An agent asks to run {tool} in {app} at {site} ({} risk):", pending.risk),
        format!("{method} {}", text::inert(path)),
    ];
    if !headers.is_empty() {
        lines.push(format!("Headers: {}", text::inert_json(&crate::json::to_string(headers))));
    }
    lines.extend(body.as_ref().map(|body| format!("Body: {}", text::inert_json(body))));
    Some(lines.join("\n\n")).filter(|message| message.len() <= LONGEST_QUESTION)
}

/// Records a decision. False if the write moved on first.
pub(super) async fn decide(
    pipeline: &Pipeline,
    entry: &Entry,
    approve: bool,
    by: &'static str,
) -> Result<bool, Answer> {
    let ledger = Ledger(&*pipeline.store);
    let (decided, event) = if approve {
        let (stage, ttl) = (Stage::Cleared { by_person: true }, pipeline.settings.confirm_ttl);
        (ledger.advance(entry, stage, Some(ttl)).await?, Event::Approved { by })
    } else {
        (ledger.close(entry, Outcome::Declined).await?, Event::Declined { by })
    };
    if decided {
        audit::note(pipeline, Line::about(&entry.pending, event)).await;
    }
    Ok(decided)
}

/// A write that an operator can decide on. It holds no token.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Waiting {
    id: String,
    tool: String,
    #[serde(flatten)]
    request: Shown,
    /// The body as text that is safe to print, and whose numbers no reader will round.
    body_text: Option<String>,
    risk: String,
    principal: String,
    caller: String,
    site: String,
    requested_at: u64,
    expires_in_ms: u64,
}

/// The writes that wait for a person, the oldest first.
pub(crate) async fn waiting(pipeline: &Pipeline) -> Result<Vec<Waiting>, Answer> {
    let mut all = Ledger(&*pipeline.store).all_pending().await?;
    all.retain(needs_person);
    all.sort_by_key(|pending| pending.requested_at);
    let waiting = all.into_iter().map(|mut pending| Waiting {
        expires_in_ms: pending.expires_in_ms(),
        body_text: pending.shown.body.take().map(|body| text::inert_json(&body)),
        id: pending.id,
        tool: pending.tool,
        request: pending.shown,
        risk: pending.risk,
        principal: pending.principal,
        caller: pending.caller,
        site: pending.site,
        requested_at: pending.requested_at,
    });
    Ok(waiting.collect())
}

pub(crate) async fn decide_as_operator(
    pipeline: &Pipeline,
    id: &str,
    approve: bool,
) -> Result<(), Answer> {
    loop {
        let entry = Ledger(&*pipeline.store).entry(id).await?;
        // An approval can be taken back for as long as the write has not started.
        let open = entry.filter(|Entry { pending, .. }| {
            needs_person(pending) || (!approve && pending.stage != Stage::Claimed)
        });
        let gone = || Answer::error(404, "That write has expired, or has already been decided.");
        if decide(pipeline, &open.ok_or_else(gone)?, approve, "operator").await? {
            return Ok(());
        }
    }
}

fn needs_person(pending: &Pending) -> bool {
    matches!(pending.stage, Stage::Previewed | Stage::AwaitingPerson { .. })
}
