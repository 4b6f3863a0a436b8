//! Runs a plan that has been cleared. This is the only place where a write reaches a backend.
//!
//! It runs in a task of its own, so that a client that goes away neither abandons it nor leaves its
//! bookkeeping half done. That bookkeeping is here, and the checks and the sending are in `steps`.

pub(super) mod repeat;
mod replies;
mod steps;
mod unfinished;

use std::{pin::pin, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::{Notify, oneshot},
    time::{Instant, sleep},
};
use tracing::Instrument;

pub(super) use self::replies::KEPT_OF_REPLIES;
pub(crate) use self::unfinished::Unfinished;
use super::{
    Writes,
    ledger::{self, Claim, Fate, Locks, Record, Tally},
    outcome::{self, READ_IT},
    plan::{self, Plan},
    target::Target,
};
use crate::{
    base::{refusal::Refusal, store::StoreError},
    call::{Call, DetachedCall, dispatch::Pass},
    exchange::answer::Answer,
};

/// How often an outcome is offered to a store that is out of reach.
const RETRY_EVERY: Duration = Duration::from_millis(100);

/// What entitles a plan to run.
pub(super) enum Warrant {
    Token(Box<Claim>),
    /// The `allow` policy. `key` is shared by every repeat of the same plan.
    Allowed {
        id: String,
        key: String,
    },
}

pub(super) async fn start(
    writes: &Arc<Writes>,
    call: Call<'_>,
    plan: Plan,
    pass: Pass,
    warrant: Warrant,
) -> Result<Answer, Refusal> {
    writes.dispatcher.claim_probe(&pass, &plan.steps[0].tool).await?;
    let locked = match warrant {
        Warrant::Token(_) => plan.guarded().into_iter().flatten().map(Target::name).collect(),
        Warrant::Allowed { .. } => Vec::new(),
    };
    let weight = weight(&plan, &warrant);
    let run = Run {
        writes: writes.clone(),
        call: call.detach(),
        tally: Mutex::new((plan.len() > 1).then(|| Tally::new(plan.len()))),
        plan,
        locks: Locks::on(locked),
        warrant,
        overdue: Notify::new(),
    };
    let (client, answer) = oneshot::channel();
    let offload = writes.room.offload.clone();
    // Boxed first, since it is large, and would be copied a dozen times on its way into the task.
    let finishing = Box::pin(run.finish(pass, client));
    let running = async move { offload.drive(weight, finishing).await };
    writes.unfinished.tasks.spawn(running.in_current_span());
    Ok(answer
        .await
        .unwrap_or_else(|_| Answer::undecided("outcome_unknown").with("instruction", READ_IT)))
}

/// The bytes that a run goes through.
fn weight(plan: &Plan, warrant: &Warrant) -> usize {
    let mut weight = plan::weight(&plan.steps);
    if let Warrant::Token(claim) = warrant {
        let targets = claim.pending().steps.iter().filter_map(|step| step.baseline.as_ref());
        weight += targets.map(|target| target.json().len()).sum::<usize>();
    }
    weight
}

/// Says of a single write that it is still with the app.
fn outcome_unknown(plan: &Plan, ask_again: &str) -> Answer {
    Answer::undecided("outcome_unknown")
        .with("instruction", format!("{READ_IT} For the app's own answer, {ask_again}."))
        .with_some("inspect", plan.targets[0].as_ref().map(|target| &target.reader))
}

struct Run {
    writes: Arc<Writes>,
    call: DetachedCall,
    plan: Plan,
    locks: Locks,
    warrant: Warrant,
    /// How far a plan of several steps has come.
    tally: Mutex<Option<Tally>>,
    overdue: Notify,
}

impl Run {
    async fn finish(self, pass: Pass, mut client: oneshot::Sender<Answer>) {
        match self.claim().await {
            Ok(true) => {}
            Ok(false) => {
                let message = "This token has just been used or declined, so this call wrote \
                               nothing. Send it again to learn the outcome.";
                let _ = client.send(Refusal::new(409, message).into());
                return;
            }
            Err(error) => {
                let _ = client.send(Refusal::from(error).into());
                // The store may have taken the claim and failed to say so.
                if matches!(self.warrant, Warrant::Token(_)) || self.has_several_steps() {
                    self.insist_on(&Fate::Unused).await;
                }
                return;
            }
        }
        let mut work = pin!(self.carry_out(pass));
        let in_time = tokio::select! {
            biased;
            done = &mut work => Some(done),
            () = client.closed() => None,
            () = self.overdue.notified() => None,
            () = sleep(self.plan.timeout()), if self.has_several_steps() => None,
        };
        if let Some((answer, fate)) = in_time {
            self.deliver(client, answer, &fate).await;
        } else {
            let ((_, fate), ()) = tokio::join!(work, self.let_go(client));
            self.insist_on(&fate).await;
        }
        if self.is_marked_as_attempt() {
            self.writes.store.end_attempt(self.key()).await;
        }
    }

    /// Takes the token, and marks the attempt. False if another call took the token first.
    async fn claim(&self) -> Result<bool, StoreError> {
        if let Warrant::Token(claim) = &self.warrant
            && !claim.take(&self.writes.ledger()).await?
        {
            return Ok(false);
        }
        if self.is_marked_as_attempt() {
            self.writes.store.begin_attempt(self.key(), ledger::MEMORY).await?;
        }
        // A plan's steps are recorded from the start, so a repeat can be told how far it has come.
        if self.has_several_steps() && matches!(self.warrant, Warrant::Allowed { .. }) {
            self.writes.ledger().record(self.key(), &self.record(&Fate::Started)).await?;
        }
        Ok(true)
    }

    async fn carry_out(&self, pass: Pass) -> (Answer, Fate) {
        let (answer, fate) = tokio::select! {
            biased;
            done = self.run_steps(pass) => done,
            never = self.locks.keep(&*self.writes.store) => match never {},
        };
        (outcome::with_steps(answer, &fate, self.record(&fate).tally.as_ref()), fate)
    }

    /// Gives the answer to a client that has waited for it.
    async fn deliver(&self, client: oneshot::Sender<Answer>, answer: Answer, fate: &Fate) {
        let is_allowed = matches!(self.warrant, Warrant::Allowed { .. });
        let stored = match self.warrant {
            Warrant::Token(_) => self.remember(fate).await,
            // Once it has been answered, the same plan may run again.
            _ if self.has_several_steps() => self.writes.ledger().forget(self.key()).await,
            _ => Ok(()),
        };
        let is_delivered = client.send(answer).is_ok();
        if stored.is_err() || (is_allowed && !is_delivered) {
            self.insist_on(fate).await;
        }
    }

    /// Tells a client that cannot wait any longer how things stand.
    async fn let_go(&self, client: oneshot::Sender<Answer>) {
        let answer = match self.warrant {
            _ if self.has_several_steps() => outcome::recall(self.record(&Fate::Started)),
            Warrant::Token(_) => {
                outcome_unknown(&self.plan, "call sparda_confirm with the same token later")
            }
            Warrant::Allowed { .. } => {
                let _ = self.remember(&Fate::Started).await;
                outcome_unknown(&self.plan, repeat::REPEAT_LATER)
            }
        };
        let _ = client.send(answer);
    }

    /// Stores the outcome, and lets the next writes at the targets. It is safe to repeat.
    async fn remember(&self, fate: &Fate) -> Result<(), StoreError> {
        let ledger = self.writes.ledger();
        match &self.warrant {
            Warrant::Token(claim) => claim.end(&ledger, &self.record(fate)).await?,
            Warrant::Allowed { key, .. } => ledger.record(key, &self.record(fate)).await?,
        }
        self.locks.release(&*self.writes.store).await
    }

    /// Remembers an outcome through an outage of the store, for as long as it would be kept.
    async fn insist_on(&self, fate: &Fate) {
        let give_up = Instant::now() + ledger::MEMORY;
        while let Err(error) = self.remember(fate).await {
            if Instant::now() >= give_up {
                return tracing::warn!(%error, "a write's outcome could not be stored");
            }
            sleep(RETRY_EVERY).await;
        }
    }

    fn record(&self, fate: &Fate) -> Record {
        Record {
            caller: self.call.call().caller.id.to_string(),
            outcome: fate.clone(),
            tally: if *fate == Fate::Unused { None } else { self.tally.lock().clone() },
        }
    }

    fn has_several_steps(&self) -> bool {
        self.plan.len() > 1
    }

    /// Whether someone who asks later must be able to tell that this process has died.
    fn is_marked_as_attempt(&self) -> bool {
        self.has_several_steps() || matches!(self.warrant, Warrant::Allowed { .. })
    }

    /// Names its outcome in the store.
    fn key(&self) -> &str {
        match &self.warrant {
            Warrant::Token(claim) => &claim.pending().id,
            Warrant::Allowed { key, .. } => key,
        }
    }

    /// Names it in the audit log.
    fn id(&self) -> &str {
        match &self.warrant {
            Warrant::Token(claim) => &claim.pending().id,
            Warrant::Allowed { id, .. } => id,
        }
    }
}
