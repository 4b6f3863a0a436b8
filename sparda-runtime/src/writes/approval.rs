//! A person's decision on a write, given through the client or with the operator key.

use std::{borrow::Cow, time::Duration};

use sparda_core::review::{self, Review};

use super::{
    Writes,
    audit::{Event, Line},
    ledger::{Fate, Pending, Progress, Record, Stage, Standing},
};
use crate::base::{clock, refusal::Refusal};

const OPERATOR: &str = "operator";

/// How long a person has to decide.
pub(crate) const PATIENCE: Duration = Duration::from_secs(15 * 60);

impl Pending {
    pub(super) fn needs_person(&self) -> bool {
        matches!(self.stage, Stage::Previewed | Stage::AwaitingPerson { .. })
    }

    /// Its review, or what can be told of a write that was stored without one.
    pub(super) fn review(&self, app: &str) -> Cow<'_, Review> {
        if let Some(review) = &self.review {
            return Cow::Borrowed(review);
        }
        let steps = self.steps.iter().map(|step| review::Step {
            tool: step.tool.clone(),
            action: review::Action::Run,
            risk: self.risk,
            record: None,
            changes: Vec::new(),
            references: Vec::new(),
            notes: Vec::new(),
            request: step.shown.for_review(),
        });
        let caller = review::Caller {
            app: app.to_owned(),
            site: self.site.clone(),
            principal: self.principal.clone(),
            credentials: format!("{:.8}", self.caller),
            name: None,
        };
        let reasons = Vec::new();
        Cow::Owned(Review {
            caller,
            risk: self.risk,
            reasons,
            tools: [].into(),
            steps: steps.collect(),
        })
    }
}

/// Records a person's approval. False if the write moved on first.
pub(super) async fn approve(
    writes: &Writes,
    entry: &Standing,
    by: &'static str,
) -> Result<bool, Refusal> {
    // The line comes first, since another call may run the write the moment that it is cleared.
    writes.audit.append(Line::about(&entry.pending, Event::Approved { by })).await?;
    let cleared = Stage::Cleared { by_person: true, by_operator: by == OPERATOR };
    Ok(writes.ledger().advance(entry, cleared, Some(writes.settings.confirm_ttl)).await?)
}

/// Records a person's refusal, whatever the state of the log. False if the write moved on first.
pub(super) async fn decline(
    writes: &Writes,
    entry: &Standing,
    by: &'static str,
) -> Result<bool, Refusal> {
    let ledger = writes.ledger();
    let is_recorded = match entry.pending.stage.clone() {
        // The confirmation that holds the write acts on the mark.
        Stage::Running(progress) => {
            // First, so that if the store fails in between, the refusal can be given again.
            if progress.has_started && entry.pending.steps.len() > 1 {
                ledger.halt(&entry.pending.id, Record::decline).await?;
            }
            let marked = Stage::Running(Progress { is_declined: true, ..progress });
            ledger.advance(entry, marked, None).await?
        }
        _ => ledger.close(entry, Fate::Declined).await?,
    };
    if is_recorded {
        let mut line = Line::about(&entry.pending, Event::Declined { by });
        line.reason = match entry.pending.stage {
            Stage::Running(Progress { has_started: true, .. }) => {
                Some("It had already started.".to_owned())
            }
            Stage::Cleared { by_person: true, .. } => {
                Some("Its approval was taken back.".to_owned())
            }
            _ => None,
        };
        writes.audit.note(line).await;
    }
    Ok(is_recorded)
}

/// Records that the client turned the form down. A person may have made it do so, so an approval
/// that was given meanwhile must be given again.
pub(super) async fn leave_to_operator(writes: &Writes, entry: &Standing) -> Result<(), Refusal> {
    let waiting = Pending {
        stage: Stage::AwaitingPerson { question: None },
        client_declined: true,
        expires_at: clock::unix_ms() + clock::millis(PATIENCE),
        ..entry.pending.clone()
    };
    if writes.ledger().replace(entry, &waiting).await? {
        writes.audit.note(Line::about(&waiting, Event::ClientDeclined)).await;
    }
    Ok(())
}

const WRITE_HAS_BEGUN: &str = "That write has already started, and cannot be stopped. If it fails \
    to reach the app, it will not be tried again.";
const PLAN_HAS_BEGUN: &str = "That plan has already started. No further step will run, but those \
    that have been sent cannot be taken back.";

pub(crate) async fn decide_as_operator(
    writes: &Writes,
    id: &str,
    is_approved: bool,
) -> Result<(), Refusal> {
    while let Some(entry) = writes.ledger().entry(id).await? {
        let is_recorded = match is_approved {
            true if entry.pending.needs_person() => approve(writes, &entry, OPERATOR).await?,
            false if can_be_declined(&entry.pending) => decline(writes, &entry, OPERATOR).await?,
            _ => break,
        };
        if !is_recorded {
            continue;
        }
        if let Stage::Running(Progress { has_started: true, .. }) = entry.pending.stage {
            let message =
                if entry.pending.steps.len() > 1 { PLAN_HAS_BEGUN } else { WRITE_HAS_BEGUN };
            return Err(Refusal::new(409, message));
        }
        return Ok(());
    }
    Err(Refusal::new(404, "That write has expired, or has already been decided."))
}

/// An approval can be taken back until its write has ended.
pub(super) fn can_be_declined(pending: &Pending) -> bool {
    !matches!(pending.stage, Stage::Claimed | Stage::Running(Progress { is_declined: true, .. }))
}
