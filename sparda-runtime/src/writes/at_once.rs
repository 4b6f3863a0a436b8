//! Puts a script's plan to the client's user in the call that made it, with no preview between.
//!
//! The agent then holds no token, so if the answer is lost it can only send the script again. That
//! must not look like new work. A repeat therefore gets a preview, and what became of the first plan.

use std::sync::Arc;

use sparda_core::config::Policy;

use super::{Writes, approval::PATIENCE, confirm, ledger::Stage, plan::Plan, preview::Proposal};
use crate::{
    base::{
        clock,
        crypto::{self, Digest},
        json::JsonText,
        refusal::Refusal,
    },
    call::{Call, Called, Outcome},
    exchange::answer::Answer,
};

const REPEAT: &str = "You sent this script before. `earlier`, if present, is what became of that \
    plan. This is a new plan: confirm it only if those writes should be made now.";

pub(super) fn is_possible(call: Call<'_>, plan: &Plan) -> bool {
    // Users who share an id could not be told of their own earlier plan alone.
    plan.policy == Policy::RequireHuman && call.can_ask && !call.caller.is_indistinct()
}

/// `script` is the digest of the caller and the source.
pub(super) async fn ask(
    writes: &Arc<Writes>,
    call: Call<'_>,
    mut proposal: Proposal,
    script: Digest,
) -> Called {
    let script = script.to_string();
    if let Some(id) = earlier_plan(writes, &script).await? {
        let earlier = outcome_of(writes, call, &id).await?;
        let earlier = earlier.map(|answer| JsonText::assembled(answer.to_json()));
        let preview = proposal.preview(writes, call).await?;
        return Ok(preview.with("note", REPEAT).with_some("earlier", earlier).into());
    }

    let Some(form) = proposal.pending.review(writes.settings.app).form() else {
        return Ok(proposal.preview(writes, call).await?.into());
    };
    let nonce = crypto::random_hex::<16>();
    let question = confirm::question(form, &nonce, &proposal.token);
    proposal.pending.stage = Stage::AwaitingPerson { question: Some(nonce) };
    proposal.pending.expires_at = clock::unix_ms() + clock::millis(PATIENCE);
    proposal.open(writes, call, Some(script.clone())).await?;
    writes.ledger().note_script(&script, &proposal.pending.id).await?;
    Ok(Outcome::NeedsPerson(question))
}

async fn earlier_plan(writes: &Writes, script: &str) -> Result<Option<String>, Refusal> {
    match writes.ledger().plan_of_script(script).await? {
        Some(id) => Ok(Some(id)),
        None => Ok(writes.audit.plan_of_script(script).await),
    }
}

/// `None` if the plan still waits, has expired or is forgotten.
async fn outcome_of(writes: &Writes, call: Call<'_>, id: &str) -> Result<Option<Answer>, Refusal> {
    if let Some(entry) = writes.ledger().entry(id).await?
        && !matches!(entry.pending.stage, Stage::Running(_))
    {
        return Ok(None);
    }
    match confirm::spent(writes, call, id).await {
        Err(refusal) if refusal.status == 410 => Ok(None),
        other => other,
    }
}
