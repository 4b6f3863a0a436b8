//! The first phase of a plan: nothing is changed, and a token is handed out.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde::Serialize;
use sparda_core::{
    config::Policy,
    review::{Caller, Reference, Review, Risk},
};

use super::{
    Writes,
    audit::Line,
    expiry,
    ledger::{self, Pending, PendingStep, Stage},
    plan::{self, Plan, Shown},
    review,
    target::{self, Reader, Sight, Survey, Target, overwrite},
};
use crate::{
    base::{clock, crypto, json, refusal::Refusal},
    call::Call,
    exchange::{answer::Answer, shape::fit::Abridged},
};

/// The agent knows what it sent, so a longer body is not given back whole.
const LONGEST_BODY: usize = 2048;

/// A plan, with all that the app had to be asked about it.
pub(super) struct Surveyed {
    plan: Plan,
    sights: Vec<Option<Sight>>,
    asker: Caller,
}

impl Surveyed {
    pub(super) async fn new(writes: &Writes, call: Call<'_>, plan: Plan) -> Result<Self, Refusal> {
        // A plan that the breaker would stop is better refused before a person is asked about it.
        let pass = plan.admit(&writes.dispatcher, call.caller)?;
        let needs_person = plan.policy.needs_person();
        // A person is also told which record a create or an action happens in.
        let wanted = if needs_person { plan.exact_targets() } else { plan.guarded() };
        let sights = Survey::new(call, &writes.room.offload, plan.len()).look(&wanted).await;
        drop(pass);
        let asker = review::caller(call, &writes.settings, needs_person).await;
        Ok(Self { plan, sights, asker })
    }

    /// The bytes that its [`Proposal`] goes through.
    pub(super) fn weight(&self) -> usize {
        let targets = self.sights.iter().flatten().flatten().map(|target| target.json().len());
        plan::weight(&self.plan.steps) + targets.sum::<usize>()
    }
}

/// A plan with its review and its token, before it is stored.
pub(super) struct Proposal {
    plan: Plan,
    pub(super) token: String,
    pub(super) pending: Pending,
    assessment: Assessment,
}

impl Proposal {
    pub(super) fn new(
        writes: &Writes,
        call: Call<'_>,
        surveyed: Surveyed,
    ) -> Result<Self, Refusal> {
        let Surveyed { plan, sights, asker } = surveyed;
        let caller = call.caller;
        let needs_person = plan.policy.needs_person();
        let guarded = plan.guarded();
        overwrite::check(&plan, &sights)?;
        let guarding = guarding(&guarded, &sights);
        let steps = pending_steps(&plan, &guarding);
        let review = review_of(asker, &plan, &guarded, &steps, &sights);
        let assessment = Assessment {
            risk: review.risk,
            decision: plan.policy,
            reasons: review.reasons.clone(),
            checks: checks(&guarding),
        };

        let token = format!("{}.{}", writes.store.id(), crypto::random_hex::<16>());
        let now = clock::unix_ms();
        let pending = Pending {
            id: ledger::id_of(&token),
            principal: caller.principal.to_string(),
            caller: caller.id.to_string(),
            site: caller.site(),
            steps,
            policy: Some(plan.policy),
            risk: review.risk,
            review: needs_person.then_some(review),
            stage: if needs_person { Stage::Previewed } else { Stage::NO_APPROVAL_NEEDED },
            client_declined: false,
            requested_at: now,
            expires_at: now + clock::millis(writes.settings.confirm_ttl),
        };
        Ok(Self { plan, token, pending, assessment })
    }

    /// Stores it and logs it. `script` names the script by which an agent with no token knows it.
    pub(super) async fn open(
        &self,
        writes: &Arc<Writes>,
        call: Call<'_>,
        script: Option<String>,
    ) -> Result<(), Refusal> {
        let Self { plan, pending, .. } = self;
        // In this order, so that previews which a full table refuses cannot fill the log.
        let ledger = writes.ledger();
        ledger.open(pending).await?;
        let mut requested = Line::requested(&pending.id, call.caller, plan).labelled_as(pending);
        requested.script = script;
        if let Err(unrecorded) = writes.audit.append(requested).await {
            ledger.withdraw(&pending.id).await?;
            return Err(unrecorded);
        }
        expiry::watch(writes, pending);
        call.count_preview(&plan.steps[0].tool);
        Ok(())
    }

    /// Opens it, and gives the agent its token.
    pub(super) async fn preview(
        self,
        writes: &Arc<Writes>,
        call: Call<'_>,
    ) -> Result<Answer, Refusal> {
        self.open(writes, call, None).await?;
        let instruction = if self.plan.policy.needs_person() {
            "Nothing has changed yet. Call sparda_confirm to ask a person."
        } else {
            "Nothing has changed yet. To go ahead, call sparda_confirm."
        };
        Ok(Answer::undecided("awaiting_confirmation")
            .with("confirm", self.token)
            .with("preview", Preview::of(&self.plan, &self.pending))
            .with("instruction", instruction)
            .with("expiresInMs", clock::millis(writes.settings.confirm_ttl))
            .with("spardingProof", self.assessment))
    }
}

fn pending_steps(plan: &Plan, guarding: &[Option<&Sight>]) -> Vec<PendingStep> {
    let steps = plan.steps.iter().zip(guarding).map(|(step, sight)| PendingStep {
        tool: step.tool.name.to_string(),
        arguments: step.arguments.clone(),
        shown: Shown::of(step),
        baseline: sight.and_then(|sight| sight.clone().ok()),
    });
    steps.collect()
}

/// For each step, what was seen of the target that it changes or deletes.
fn guarding<'a>(
    guarded: &[Option<&Target>],
    sights: &'a [Option<Sight>],
) -> Vec<Option<&'a Sight>> {
    guarded.iter().zip(sights).map(|(target, sight)| target.and(sight.as_ref())).collect()
}

fn review_of(
    asker: Caller,
    plan: &Plan,
    guarded: &[Option<&Target>],
    stored: &[PendingStep],
    sights: &[Option<Sight>],
) -> Review {
    let unseen: Vec<_> = (0..plan.len()).map(|at| why_unseen(plan, at, &sights[at])).collect();
    let mut altered = BTreeSet::new();
    let mut steps = Vec::new();
    for (index, step) in plan.steps.iter().enumerate() {
        let target = match (&unseen[index], &sights[index]) {
            (Some(reason), _) => review::Target::Unseen(reason),
            (None, Some(Ok(seen))) => match (target::alters(step), seen.exists) {
                (true, true) => review::Target::Record(seen.json()),
                (true, false) => review::Target::Missing,
                (false, true) => review::Target::Parent(seen.json()),
                (false, false) => review::Target::None,
            },
            (None, _) => review::Target::None,
        };
        let references = step.references.iter().map(|reference| Reference {
            argument: reference.place.clone(),
            step: reference.step,
            field: reference.field(),
        });
        let request = stored[index].shown.for_review();
        let references = references.collect();
        let is_repeat = guarded[index].is_some_and(|target| !altered.insert(identity(target)));
        let loss = overwrite::loss(step, sights[index].as_ref()).map(|loss| loss.fact);
        let read = plan.targets[index].as_ref().and_then(Target::whole_of);
        let tool = &step.tool;
        steps.push(review::Step { tool, request, references, target, read, is_repeat, loss });
    }
    review::of(asker, steps)
}

/// Tells targets apart, also those that differ only in a query or a header.
fn identity(target: &Target) -> (String, String) {
    (target.name(), json::to_string(&target.reader))
}

/// Why a person cannot be shown what the step at `index` changes or deletes, if they cannot.
fn why_unseen(plan: &Plan, index: usize, sight: &Option<Sight>) -> Option<String> {
    let step = &plan.steps[index];
    match (sight, &plan.targets[index]) {
        _ if !target::alters(step) => None,
        (Some(Err(unseen)), _) => Some(unseen.reason.clone()),
        // It may be on another page.
        (Some(Ok(row)), Some(target)) if target.is_row() && !row.exists => {
            Some(format!("{} does not show the target.", target.reader.name()))
        }
        (Some(Ok(_)), _) => None,
        // The plan itself creates it, so there is no earlier state that could change unnoticed.
        (None, _) if step.references.iter().any(|reference| !reference.is_in_body()) => None,
        (None, _) => Some("No enabled read tool shows the target.".to_owned()),
    }
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Preview<'a> {
    Write {
        #[serde(flatten)]
        request: Shown,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        body_abridged: bool,
        inspect_first: Option<&'a Reader>,
    },
    Steps {
        steps: usize,
        /// How many steps each tool has.
        tools: BTreeMap<&'a str, usize>,
    },
}

impl<'a> Preview<'a> {
    fn of(plan: &'a Plan, pending: &Pending) -> Self {
        let [only] = &pending.steps[..] else {
            let mut tools = BTreeMap::new();
            for step in &plan.steps {
                *tools.entry(&*step.tool.name).or_default() += 1;
            }
            return Self::Steps { steps: plan.len(), tools };
        };
        let body = only.shown.body.as_deref().map(|body| Abridged::to(LONGEST_BODY, body));
        Self::Write {
            body_abridged: body.as_ref().is_some_and(|body| body.is_cut),
            request: Shown { body: body.map(|body| body.json), ..only.shown.clone() },
            inspect_first: plan.targets[0].as_ref().map(|target| &target.reader),
        }
    }
}

/// `spardingProof`: how risky the plan looks, from checks that have run.
#[derive(Serialize)]
struct Assessment {
    risk: Risk,
    decision: Policy,
    reasons: Vec<String>,
    checks: Vec<Check>,
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    passed: bool,
}

/// Only those that a plan can fail and still be previewed. That the arguments are valid, or that
/// the request is in the audit log, goes without saying.
fn checks(guarding: &[Option<&Sight>]) -> Vec<Check> {
    let mut checks = Vec::new();
    let sights: Vec<_> = guarding.iter().flatten().copied().collect();
    if sights.is_empty() {
        return checks;
    }
    let are_read = sights.iter().all(|sight| sight.is_ok());
    checks.push(Check { name: "target_read", passed: are_read });
    if are_read {
        let passed = sights.into_iter().flatten().all(|baseline| baseline.exists);
        checks.push(Check { name: "target_exists", passed });
    }
    // The preview of several steps is a summary, so it tells only of what is amiss.
    if guarding.len() > 1 {
        checks.retain(|check| !check.passed);
    }
    checks
}
