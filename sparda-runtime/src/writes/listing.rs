//! The writes that have not ended, as the operator is shown them. Nothing here holds a token.

use std::{collections::BTreeSet, sync::Arc};

use serde::Serialize;
use sparda_core::{
    order,
    review::{Change, Review, Risk},
};

use super::{
    Writes,
    audit::{Label, State},
    expiry,
    ledger::{Pending, Progress, Stage},
    plan::Shown,
};
use crate::base::{
    json::raw::{self, Kind},
    refusal::Refusal,
    text,
};

/// How many changes, and how many notes, a row of the list has room for.
const MOST_IN_A_ROW: usize = 3;

/// What both listings say of a write.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Facts {
    id: String,
    tool: String,
    risk: Risk,
    /// Whether the agent has confirmed it, and so waits for a person.
    is_asked: bool,
    principal: String,
    caller: String,
    site: String,
    client_declined: bool,
    requested_at: u64,
    expires_in_ms: u64,
}

/// A write with all that it takes to decide on it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Waiting {
    #[serde(flatten)]
    facts: Facts,
    /// Only for a single write, so that no reader can take one step for a whole plan.
    #[serde(flatten)]
    request: Option<Shown>,
    /// The body as text that is safe to print, and whose numbers no reader will round.
    body_text: Option<String>,
    review: Review,
}

/// A write in a few words, however long its plan is.
#[derive(Serialize)]
pub(crate) struct Row {
    #[serde(flatten)]
    facts: Facts,
    #[serde(flatten)]
    label: Label,
    state: State,
    steps: usize,
    /// How many steps of a running plan have succeeded.
    succeeded: Option<usize>,
    /// The first few fields that the first step sets, with the start of each value.
    sets: Vec<(String, String)>,
    notes: Vec<String>,
}

/// The writes that wait for a person, the oldest first.
pub(crate) async fn waiting(writes: &Arc<Writes>) -> Result<Vec<Waiting>, Refusal> {
    let mut all = unended(writes).await?;
    all.retain(Pending::needs_person);
    Ok(all.iter().map(|pending| Waiting::of(pending, writes.settings.app)).collect())
}

/// Every write that waits, is approved or is running, the oldest first.
pub(crate) async fn rows(writes: &Arc<Writes>) -> Result<Vec<Row>, Refusal> {
    let mut rows = Vec::new();
    for pending in unended(writes).await? {
        let mut row = Row::of(&pending, writes.settings.app);
        if row.state == State::Running && row.steps > 1 {
            let tally = writes.ledger().outcome(&pending.id).await?.and_then(|record| record.tally);
            row.succeeded = tally.map(|tally| tally.succeeded);
        }
        rows.push(row);
    }
    Ok(rows)
}

pub(crate) async fn review(writes: &Writes, id: &str) -> Result<Review, Refusal> {
    match writes.ledger().entry(id).await? {
        Some(entry) => Ok(entry.pending.review(writes.settings.app).into_owned()),
        None => Err(Refusal::new(404, "That write has ended.")),
    }
}

async fn unended(writes: &Arc<Writes>) -> Result<Vec<Pending>, Refusal> {
    let mut all = writes.ledger().all_pending().await?;
    order::sort_by_key(&mut all, |pending| pending.requested_at);
    for pending in &all {
        // The replica that previewed it may be gone.
        expiry::watch(writes, pending);
    }
    Ok(all)
}

impl Facts {
    fn of(pending: &Pending) -> Self {
        Self {
            id: pending.id.clone(),
            tool: pending.steps[0].tool.clone(),
            risk: pending.risk,
            is_asked: pending.stage != Stage::Previewed,
            principal: pending.principal.clone(),
            caller: pending.caller.clone(),
            site: pending.site.clone(),
            client_declined: pending.client_declined,
            requested_at: pending.requested_at,
            expires_in_ms: pending.expires_in_ms(),
        }
    }
}

impl Waiting {
    fn of(pending: &Pending, app: &str) -> Self {
        let mut request = (pending.steps.len() == 1).then(|| pending.steps[0].shown.clone());
        let body = request.as_mut().and_then(|request| request.body.take());
        Self {
            facts: Facts::of(pending),
            request,
            body_text: body.map(|body| text::inert(&body)),
            review: pending.review(app).into_owned(),
        }
    }
}

impl Row {
    fn of(pending: &Pending, app: &str) -> Self {
        let review = pending.review(app);
        let notes: BTreeSet<_> = review.steps.iter().flat_map(|step| &step.notes).collect();
        let notes = notes.into_iter().take(MOST_IN_A_ROW);
        Self {
            facts: Facts::of(pending),
            label: Label::of(&review),
            state: state_of(&pending.stage),
            steps: review.steps.len(),
            succeeded: None,
            sets: review.steps[0].changes.iter().filter_map(gist).take(MOST_IN_A_ROW).collect(),
            notes: notes.map(|note| text::excerpt(note, 200)).collect(),
        }
    }
}

fn state_of(stage: &Stage) -> State {
    match stage {
        Stage::Previewed | Stage::AwaitingPerson { .. } => State::Waiting,
        Stage::Cleared { by_person: true, .. } => State::Approved,
        Stage::Cleared { by_person: false, .. } => State::Asked,
        Stage::Claimed | Stage::Running(Progress { is_declined: true, has_started: false, .. }) => {
            State::Refused
        }
        Stage::Running(_) => State::Running,
    }
}

fn gist(change: &Change) -> Option<(String, String)> {
    let new = change.new.as_deref()?;
    let value = match raw::kind(new) {
        Kind::Array => format!("a list of {}", raw::items(new).count()),
        _ => text::excerpt(&raw::string(new).unwrap_or(new.into()), 60),
    };
    Some((text::excerpt(&change.field, 40), value))
}
