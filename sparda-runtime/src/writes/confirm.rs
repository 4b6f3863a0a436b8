//! `sparda_confirm`: the second phase of a write.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use sparda_core::{config::Policy, manifest::Effect};

use super::{
    Writes,
    approval::{self, PATIENCE},
    ledger::{self, Claim, Fate, Pending, Progress, Record, Stage, Standing, Tally},
    outcome,
    plan::Plan,
    run::{self, Warrant},
};
use crate::{
    base::{crypto, json::Json, refusal::Refusal},
    call::{
        Builtin, Call, Called, Outcome, Question, Verdict,
        catalog::{Listed, Target, Tool},
    },
    exchange::answer::Answer,
};

impl Writes {
    pub(crate) fn confirm_tool(self: &Arc<Self>) -> Tool {
        let mut tool = Tool::new(
            "sparda_confirm",
            "Run a previewed write, once.",
            r#"{"type":"object","properties":{"token":{"type":"string"}},"required":["token"],"additionalProperties":false}"#,
            Target::Builtin(Box::new(Confirm(self.clone()))),
        );
        tool.effect = Effect::Write;
        tool.idempotent = true;
        tool.listed = Listed::WithWrites;
        tool
    }
}

struct Confirm(Arc<Writes>);

impl Builtin for Confirm {
    fn call<'a>(&'a self, call: Call<'a>, arguments: Json<'a>) -> BoxFuture<'a, Called> {
        let token = arguments.get("token").and_then(Json::as_str).unwrap_or_default();
        Box::pin(confirm(self.0.clone(), call, token.trim().to_owned(), None))
    }
}

/// What came of the question that was asked with `nonce`.
struct Decision {
    nonce: String,
    verdict: Verdict,
}

pub(super) fn question(message: String, nonce: &str, token: &str) -> Question {
    Question { message, state: format!("{nonce}.{token}") }
}

/// Goes on from the `state` of a [`question`].
pub(super) async fn resume(
    writes: Arc<Writes>,
    call: Call<'_>,
    state: &str,
    verdict: Verdict,
) -> Called {
    let (nonce, token) = state.split_once('.').unwrap_or_default();
    let decision = Decision { nonce: nonce.to_owned(), verdict };
    // The agent that sent a script has not seen the token, and needs it if the plan is not over.
    match confirm(writes, call, token.to_owned(), Some(decision)).await {
        Ok(Outcome::Done(answer)) if is_open(answer.status()) => {
            Ok(answer.with("confirm", token).into())
        }
        Err(refusal) if is_open(refusal.status) => Err(refusal.with("confirm", token)),
        other => other,
    }
}

/// Whether confirming again may get further, or tell more.
fn is_open(status: u16) -> bool {
    matches!(status, 202 | 429 | 503)
}

async fn confirm(
    writes: Arc<Writes>,
    call: Call<'_>,
    token: String,
    decision: Option<Decision>,
) -> Called {
    // A short token stands for a plan of any size.
    let size = writes.ledger().size_of(&ledger::id_of(&token)).await?;
    let redeeming = call.offloaded(size, |call| {
        Box::pin(async move { redeem(&writes, call, &token, decision.as_ref()).await })
    });
    redeeming.await
}

async fn redeem(
    writes: &Arc<Writes>,
    call: Call<'_>,
    token: &str,
    decision: Option<&Decision>,
) -> Called {
    let id = ledger::id_of(token);
    let verdict = decision.map(|decision| decision.verdict);
    let mut found = writes.ledger().entry(&id).await?;
    // The call that asked has been counted. One that only claims to answer a question has not.
    if let Some(decision) = decision
        && !found.as_ref().is_some_and(|entry| decision.is_awaited(call, &entry.pending))
    {
        call.count().await?;
    }
    // The subject that previewed the write may be back with a lesser token.
    call.caller.may_write()?;
    // Each turn either answers or moves the write one stage on, here or in a call that raced it.
    while let Some(entry) = found {
        let pending = &entry.pending;
        if pending.caller != call.caller.id.to_string() {
            return Err(foreign());
        }
        match pending.stage {
            // A refusal counts at any stage, even after someone else has approved.
            _ if verdict == Some(Verdict::Decline) && approval::can_be_declined(pending) => {
                approval::decline(writes, &entry, "client").await?;
            }
            Stage::Running(Progress { is_declined: true, has_started: false, .. }) => {
                return Err(outcome::declined());
            }
            Stage::Running(_) | Stage::Claimed => break,
            _ if verdict == Some(Verdict::ClientDecline) && !pending.client_declined => {
                approval::leave_to_operator(writes, &entry).await?;
            }
            _ => {
                if let Some(outcome) = advance(writes, call, token, entry, decision).await? {
                    return Ok(outcome);
                }
            }
        }
        found = writes.ledger().entry(&id).await?;
    }
    Ok(spent(writes, call, &id).await?.ok_or_else(|| unknown(writes, token))?.into())
}

/// Runs a plan that is cleared, or else takes one step towards that. `None` if it has moved.
async fn advance(
    writes: &Arc<Writes>,
    call: Call<'_>,
    token: &str,
    entry: Standing,
    decision: Option<&Decision>,
) -> Result<Option<Outcome>, Refusal> {
    let plan = Plan::restore(call, &entry.pending)?;
    if !entry.pending.stage.satisfies(plan.policy) {
        let takes_form = plan.policy != Policy::RequireOperator;
        return seek_approval(writes, call, token, &entry, decision, takes_form).await;
    }
    let pass = plan.admit(&writes.dispatcher, call.caller)?;
    let warrant = Warrant::Token(Box::new(Claim::on(entry)));
    Ok(Some(run::start(writes, call, plan, pass, warrant).await?.into()))
}

impl Decision {
    /// Whether it answers the question that is out, and comes from a caller who may do so.
    fn is_awaited(&self, call: Call<'_>, pending: &Pending) -> bool {
        self.answers(pending)
            && pending.caller == call.caller.id.to_string()
            && call.caller.may_write().is_ok()
    }

    fn answers(&self, pending: &Pending) -> bool {
        matches!(&pending.stage, Stage::AwaitingPerson { question: Some(asked) } if *asked == self.nonce)
    }
}

/// Takes one step towards a person's decision. `None` if the write has moved, and must be reread.
async fn seek_approval(
    writes: &Writes,
    call: Call<'_>,
    token: &str,
    entry: &Standing,
    decision: Option<&Decision>,
    takes_form: bool,
) -> Result<Option<Outcome>, Refusal> {
    let ledger = writes.ledger();
    let pending = &entry.pending;
    let Stage::AwaitingPerson { question: asked } = &pending.stage else {
        ledger.advance(entry, Stage::AwaitingPerson { question: None }, Some(PATIENCE)).await?;
        return Ok(None);
    };
    let waiting = Answer::undecided("awaiting_approval")
        .with("instruction", HOW_TO_APPROVE)
        .with("expiresInMs", pending.expires_in_ms());
    if !takes_form {
        return Ok(Some(waiting.into()));
    }
    if pending.client_declined {
        return Ok(Some(waiting.with("note", CLIENT_DECLINED).into()));
    }
    if let Some(decision) = decision
        && decision.answers(pending)
    {
        if decision.verdict == Verdict::Approve {
            approval::approve(writes, entry, "client").await?;
        } else {
            ledger.advance(entry, Stage::AwaitingPerson { question: None }, None).await?;
        }
        return Ok(None);
    }
    let message = if call.can_ask { pending.review(writes.settings.app).form() } else { None };
    let Some(message) = message else { return Ok(Some(waiting.into())) };
    let Some(nonce) = asked else {
        let question = Some(crypto::random_hex::<16>());
        ledger.advance(entry, Stage::AwaitingPerson { question }, None).await?;
        return Ok(None);
    };
    Ok(Some(Outcome::NeedsPerson(question(message, nonce, token))))
}

const HOW_TO_APPROVE: &str = "Nothing has changed yet: a person must approve this write. Ask the \
    user to run `cargo sparda approve` in their own terminal, or to use the SPARDA dashboard. Do not \
    do that for them. Once they have, call sparda_confirm with this write's token.";

const CLIENT_DECLINED: &str = "The MCP client declined the approval form, which some clients do \
    without showing it. If the user declined it themselves, stop here.";

/// Explains a plan that no longer waits. `None` if nothing is known of it.
pub(super) async fn spent(
    writes: &Writes,
    call: Call<'_>,
    id: &str,
) -> Result<Option<Answer>, Refusal> {
    let ledger = writes.ledger();
    // Read in this order: the outcome is recorded before a claimed entry is removed.
    let claimed = ledger.entry(id).await?;
    let steps = claimed.as_ref().map_or(0, |claimed| claimed.pending.steps.len());
    let record = match ledger.outcome(id).await? {
        Some(Record { outcome: Fate::Unused, .. }) if steps > 1 => running(writes, id).await?,
        Some(Record { outcome: Fate::Started, tally: Some(_), .. }) => running(writes, id).await?,
        Some(record) => Some(record),
        None => writes.audit.record_of(id).await,
    };
    let Some(mut record) = record else { return Ok(None) };
    if record.caller != call.caller.id.to_string() {
        return Err(foreign());
    }
    if record.outcome == Fate::Unused {
        if claimed.is_none() {
            let message = "This token has expired. Nothing was written; call the tool again.";
            return Err(Refusal::new(410, message).with("state", "expired"));
        }
        // Another confirmation is still checking the targets, and has recorded no step yet.
        record.tally = (steps > 1).then(|| Tally::new(steps));
    }
    Ok(Some(outcome::recall(record)))
}

/// The record of a plan that was running. If its replica seems dead, the plan is halted before the
/// agent is told so, since a replica that was only frozen would otherwise go on with it.
async fn running(writes: &Writes, id: &str) -> Result<Option<Record>, Refusal> {
    let ledger = writes.ledger();
    if writes.store.was_abandoned(id).await? {
        if let Some(entry) = ledger.entry(id).await?
            && matches!(entry.pending.stage, Stage::Running(Progress { has_started: false, .. }))
        {
            ledger.close(&entry, Fate::Refused { status: 503 }).await?;
        }
        ledger.halt(id, |record| record.outcome = Fate::Lost).await?;
    }
    Ok(ledger.outcome(id).await?)
}

fn unknown(writes: &Writes, token: &str) -> Refusal {
    let issuer = token.split_once('.').map(|(issuer, _)| issuer);
    let elsewhere = if issuer.is_some_and(|issuer| issuer != writes.store.id()) {
        " It was issued before a restart, or by another replica; replicas share tokens only when \
         SPARDA_REDIS_URL is set."
    } else {
        ""
    };
    let message = format_args!(
        "This token is unknown, so this call wrote nothing.{elsewhere} If it was confirmed before, \
         that write may have run: read the resource, or ask a person to check the audit log, before \
         calling the tool again."
    );
    Refusal::new(404, message)
}

fn foreign() -> Refusal {
    Refusal::new(
        403,
        "This token was issued to other credentials or another host. Nothing was written.",
    )
}
