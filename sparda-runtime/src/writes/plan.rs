//! A plan: the writes that one approval covers. A single write is a plan of one step.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use sparda_core::{config::Policy, review};

use super::{
    ledger::{Pending, PendingStep},
    run::KEPT_OF_REPLIES,
    target::{self, Survey, Target},
};
use crate::{
    base::{
        caller::Caller,
        json::{Json, JsonText, MAX_DEPTH},
        refusal::Refusal,
        room::Lease,
    },
    call::{
        Call, Draft, Step,
        dispatch::{Dispatcher, Pass},
    },
};

pub(super) struct Plan {
    /// At least one.
    pub(super) steps: Vec<Step>,
    /// What each step is about, as far as a read shows it.
    pub(super) targets: Vec<Option<Target>>,
    /// The strictest of the steps' policies.
    pub(super) policy: Policy,
    _bytes: Lease,
}

/// A request exactly as an agent and a person are shown it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Shown {
    pub(super) method: String,
    pub(super) path: String,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) headers: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) body: Option<JsonText>,
}

/// What a step weighs beyond its text, since it has a target to find and compare.
const STEP_WEIGHT: usize = 512;

/// Decides whether work on these steps leaves the async workers. Off them, each of its many waits
/// costs several changes of thread, so a plan of a few dozen short steps stays.
pub(super) fn weight(steps: &[Step]) -> usize {
    steps.iter().map(|step| step.arguments.len() + STEP_WEIGHT).sum()
}

impl Plan {
    pub(super) fn new(call: Call<'_>, draft: Draft) -> Result<Self, Refusal> {
        let Draft { steps, must_be_previewed, mut bytes, .. } = draft;
        if steps.len() > 1 {
            target::unborn::check_plan(&steps)?;
            // Its targets before and after, and its replies.
            bytes.grow(2 * Survey::ROOM + KEPT_OF_REPLIES)?;
        }
        let least = if must_be_previewed { Policy::Confirm } else { Policy::Allow };
        Ok(Self {
            policy: steps.iter().map(|step| step.tool.policy).fold(least, Policy::max),
            targets: steps.iter().map(|step| Target::of(call, step)).collect(),
            steps,
            _bytes: bytes,
        })
    }

    /// Builds a stored plan again, under today's configuration: a replica with other settings, or a
    /// newer build, may be the one to confirm it.
    pub(super) fn restore(call: Call<'_>, pending: &Pending) -> Result<Self, Refusal> {
        let mut draft = call.draft();
        for stored in &pending.steps {
            draft.bytes.grow(Step::room_for(&stored.arguments))?;
            draft.steps.push(restore_step(call, stored)?);
        }
        let mut plan = Self::new(call, draft)?;
        plan.policy = plan.policy.max(pending.policy.unwrap_or(plan.policy));
        Ok(plan)
    }

    pub(super) fn len(&self) -> usize {
        self.steps.len()
    }

    /// How long a client is kept waiting for it.
    pub(super) fn timeout(&self) -> Duration {
        self.steps.iter().map(|step| step.tool.timeout).max().unwrap_or_default()
    }

    /// For each step, the target that must not change between the preview and the write.
    pub(super) fn guarded(&self) -> Vec<Option<&Target>> {
        let mut targets = self.exact_targets();
        for (step, target) in self.steps.iter().zip(&mut targets) {
            if !target::alters(step) {
                *target = None;
            }
        }
        targets
    }

    pub(super) fn exact_targets(&self) -> Vec<Option<&Target>> {
        self.targets.iter().map(|target| target.as_ref()?.exact()).collect()
    }

    /// Leave to send the first step. It is refused if the breaker would stop any of the tools.
    pub(super) fn admit(&self, dispatcher: &Dispatcher, caller: &Caller) -> Result<Pass, Refusal> {
        let first = &self.steps[0].tool;
        let mut asked = BTreeSet::from([&first.name]);
        for Step { tool, .. } in &self.steps {
            if asked.insert(&tool.name) {
                dispatcher.admit_write(tool, caller)?;
            }
        }
        dispatcher.admit_write(first, caller)
    }
}

fn restore_step(call: Call<'_>, stored: &PendingStep) -> Result<Step, Refusal> {
    let tool = call.catalog().find(&stored.tool).ok_or_else(changed)?;
    tool.check_enabled()?;
    let arguments = Json::from_valid(&stored.arguments, MAX_DEPTH).map_err(|_| changed())?;
    let step = call.step(&tool, arguments).map_err(|_| changed())?;
    let now = Shown::of(&step);
    let then = &stored.shown;
    // A body of `null` is stored as none at all, so the bodies are not compared.
    let same = now.method == then.method && now.path == then.path && now.headers == then.headers;
    if same { Ok(step) } else { Err(changed()) }
}

pub(super) fn changed() -> Refusal {
    Refusal::new(409, "The tool has changed since the preview. Nothing was written; call it again.")
}

impl Shown {
    pub(super) fn for_review(&self) -> review::Request {
        review::Request {
            method: self.method.clone(),
            path: self.path.clone(),
            headers: self.headers.clone(),
            body: self.body.as_deref().map(str::to_owned),
        }
    }

    pub(super) fn of(step: &Step) -> Self {
        let headers = step.request.headers.iter().map(|(name, value)| {
            (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
        });
        Self {
            method: step.request.method.to_string(),
            path: step.shown_path(),
            headers: headers.collect(),
            body: step.shown_body(),
        }
    }
}
