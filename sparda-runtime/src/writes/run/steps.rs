//! Checks every target of a plan, and then sends its steps in order until one fails.
//!
//! Before a step is sent, the store and the audit log have both been told that it is about to be.
//! So after a crash, either shows a run of steps that succeeded, at most one that is unknown, and
//! the rest, which were never sent.

use std::{pin::pin, sync::Arc, time::Duration};

use tokio::time::{Instant, sleep, timeout};

use super::{Run, Warrant, replies::Replies};
use crate::{
    base::{events::Diagnosis, refusal::Refusal},
    call::{
        Step,
        dispatch::{GRACE, Pass},
        health::complaint,
    },
    exchange::{
        answer::Answer,
        backend::{Failure, Reply},
        shape::{Shaper, fit::Abridged},
    },
    writes::{
        audit::{Event, Line},
        ledger::{Fate, Record},
        outcome::{self, READ_IT},
        proof::{self, Done, Proof},
        target::{Baseline, Survey, Target, stale, unborn},
    },
};

/// How much of a reply is kept for a caller who missed it.
const REMEMBERED_BYTES: usize = 4096;

/// How old a check may be when the first write is sent, since a background job gives no sign.
const CHECK_LASTS: Duration = Duration::from_secs(1);

/// How long a plan that has begun waits for a busy moment to pass.
const BUSY_FOR_LONG: Duration = Duration::from_secs(5);
const TRY_EVERY: Duration = Duration::from_millis(20);

/// The handler's status, with its reply or why that cannot be shown.
struct Answered {
    status: u16,
    reply: Result<Arc<Reply>, Failure>,
}

/// How a plan ends.
type End = (Answer, Fate);

impl Run {
    pub(super) async fn run_steps(&self, pass: Pass) -> End {
        let audit = &self.writes.audit;
        let _sign = if self.has_several_steps() { audit.show_running().await } else { None };
        let mut recorded = self.record(&Fate::Started);
        let before = match self.prepare(&recorded).await {
            Ok(before) => before,
            Err(refusal) => return self.refuse(0, refusal).await,
        };

        let mut replies = Replies::new(&self.plan.steps);
        let mut done = Vec::new();
        let mut next = (self.plan.steps[0].clone(), pass);
        let (answer, fate) = loop {
            let index = done.len();
            let (step, mut pass) = next;
            let sent = self.send(index, &step, &mut pass).await;
            let diagnosis = pass.diagnosis.take();
            let answered = match self.hear(index, sent).await {
                Ok(answered) if answered.status < 400 => answered,
                Ok(failed) => break explained(self.end_with(failed).await, diagnosis),
                Err(end) => break explained(end, diagnosis),
            };
            let id = replies.keep(&step, answered.reply.as_ref().ok());
            if let Some(tally) = &mut *self.tally.lock() {
                tally.succeeded += 1;
                tally.ids.push(id);
            }
            done.push(self.done(index, &step, &answered, before[index].clone()));

            if !self.has_several_steps() {
                break self.end_with(answered).await;
            }
            if done.len() == self.plan.len() {
                break (Answer::new(200), Fate::Finished { status: 200, data: None });
            }
            drop(pass);
            next = match self.begin(index + 1, &replies, &mut recorded).await {
                Ok(next) => next,
                Err(refusal) => break self.refuse(index + 1, refusal).await,
            };
        };
        if self.has_several_steps() && !done.is_empty() {
            // The proof takes time, in which a crash must not lose what is known. If this fails,
            // the outcome is offered again afterwards.
            let _ = self.writes.ledger().record(self.key(), &self.record(&fate)).await;
        }
        (self.conclude(answer, done, replies).await, fate)
    }

    /// Everything that can still stop the plan whole. Returns its targets as they stand.
    async fn prepare(&self, started: &Record) -> Result<Vec<Option<Baseline>>, Refusal> {
        let writes = &self.writes;
        self.locks.acquire(&*writes.store, self.plan.timeout()).await?;
        let quiet = writes.activity.quiet();
        let before = self.check().await?;
        let checked_at = Instant::now();
        if let Warrant::Token(claim) = &self.warrant {
            claim.commit(&writes.ledger(), started).await?;
        }
        writes.audit.append(self.line(0, &self.plan.steps[0], Event::Started)).await?;
        // The store and the disk took time, in which someone else may have changed a target.
        let was_quiet = quiet.is_some() && quiet == writes.activity.quiet();
        if !self.locks.is_empty() && (!was_quiet || checked_at.elapsed() > CHECK_LASTS) {
            return self.check().await;
        }
        Ok(before)
    }

    async fn check(&self) -> Result<Vec<Option<Baseline>>, Refusal> {
        let previewed = match &self.warrant {
            Warrant::Token(claim) => Some(claim.pending()),
            Warrant::Allowed { .. } => None,
        };
        stale::check(self.survey(), &self.plan, previewed).await
    }

    /// Everything that can stop a step after the first. `recorded` is what the store was last told.
    async fn begin(
        &self,
        index: usize,
        replies: &Replies,
        recorded: &mut Record,
    ) -> Result<(Step, Pass), Refusal> {
        let call = self.call.call();
        let step =
            call.resolve(&self.plan.steps[index], |reference| replies.value_of(reference))?;
        unborn::check_step(&self.plan.steps, index, |reference| replies.is_new_id(reference))?;
        call.wait_for_turn().await?;
        let pass = self.admit(&step).await?;
        if self.writes.unfinished.is_out_of_time() {
            return Err(Refusal::new(503, "The app is shutting down."));
        }

        let ledger = self.writes.ledger();
        let started = self.record(&Fate::Started);
        // The store's own error would say that nothing was written, and to send the call again.
        if !ledger.record_after(self.key(), recorded, &started).await.unwrap_or(false) {
            let record = ledger.outcome(self.key()).await.unwrap_or(None);
            let tally = record.and_then(|record| record.tally);
            if tally.is_some_and(|tally| tally.is_declined) {
                return Err(outcome::declined_midway());
            }
            return Err(Refusal::new(503, "The record of this plan's progress was lost."));
        }
        *recorded = started;
        self.writes.audit.append(self.line(index, &step, Event::Started)).await?;
        Ok((step, pass))
    }

    async fn admit(&self, step: &Step) -> Result<Pass, Refusal> {
        let dispatcher = &self.writes.dispatcher;
        let give_up = Instant::now() + BUSY_FOR_LONG;
        let pass = loop {
            match dispatcher.admit_write(&step.tool, self.call.call().caller) {
                Err(_) if Instant::now() < give_up => sleep(TRY_EVERY).await,
                admitted => break admitted?,
            }
        };
        dispatcher.claim_probe(&pass, &step.tool).await?;
        Ok(pass)
    }

    /// Sends a write and waits for it, however long it takes. The client is let go at the deadline.
    async fn send(&self, index: usize, step: &Step, pass: &mut Pass) -> Result<Reply, Failure> {
        let Step { tool, request, .. } = step;
        let deadline = Instant::now() + tool.timeout;
        let abandoned = self.line(index, step, Event::Unknown);
        let _listed = self.writes.unfinished.add(self.id(), deadline, abandoned);
        let sending = async {
            let caller = self.call.call().caller;
            let mut sending = pin!(self.writes.dispatcher.send(pass, tool, request, caller));
            if let Ok(sent) = timeout(tool.timeout + GRACE, &mut sending).await {
                return sent;
            }
            self.overdue.notify_one();
            sending.await
        };
        self.writes.activity.during(sending).await
    }

    /// Logs what came of sending a step. Unless its handler answered, that ends the plan.
    async fn hear(&self, index: usize, sent: Result<Reply, Failure>) -> Result<Answered, End> {
        let answered = match sent {
            Ok(reply) => Answered { status: reply.status, reply: Ok(Arc::new(reply)) },
            // The handler answered, so a body that cannot be shown does not make the write a failure.
            Err(failure @ Failure::Unreadable { status, .. }) => {
                Answered { status, reply: Err(failure) }
            }
            Err(
                failure @ (Failure::Unreachable(_) | Failure::WrongRoute(_) | Failure::NoRoute),
            ) => {
                return Err(self.refuse(index, failure.into()).await);
            }
            Err(failure @ Failure::Panicked) => {
                let status = failure.status();
                self.note_answer(index, status, Err(&failure)).await;
                self.note_not_started(index + 1).await;
                let answer = Answer::from(Refusal::from(failure)).with("instruction", READ_IT);
                return Err((answer, Fate::Finished { status, data: None }));
            }
            Err(failure) => {
                self.note(index, Event::Unknown).await;
                self.note_not_started(index + 1).await;
                let answer = Answer::undecided("outcome_unknown")
                    .with("error", failure.to_string())
                    .with("instruction", READ_IT)
                    .with_some("inspect", self.plan.targets[index].as_ref().map(|it| &it.reader));
                return Err((answer, Fate::Lost));
            }
        };
        self.note_answer(index, answered.status, answered.reply.as_deref()).await;
        if answered.status >= 400 {
            self.note_not_started(index + 1).await;
        }
        Ok(answered)
    }

    /// Ends the plan with the app's own answer to one step.
    async fn end_with(&self, Answered { status, reply }: Answered) -> End {
        let data = reply.as_ref().ok().and_then(|reply| reply.json());
        let data = data.map(|data| Abridged::to(REMEMBERED_BYTES, data));
        let answer = match reply {
            Ok(reply) => self.shaper().answer(reply, None).await,
            Err(failure) => Answer::new(status).with("note", failure.to_string()),
        };
        (answer, Fate::Finished { status, data })
    }

    /// Ends the plan at a step that was not sent. If that is the first and the obstacle may pass,
    /// the token is given back, so that a person need not approve the same plan again.
    async fn refuse(&self, index: usize, refusal: Refusal) -> End {
        let status = refusal.status;
        let step = &self.plan.steps[index];
        self.call.call().count_refusal(&step.tool);
        let line = self.line(index, step, Event::Refused { status });
        self.writes.audit.note(line.explained_by(&refusal)).await;
        let has_token = matches!(self.warrant, Warrant::Token(_));
        let end = match (index, status) {
            (0, 429 | 503) if has_token => {
                let again = "Nothing was written. Wait, then confirm again with the same token.";
                return (refusal.with("instruction", again).into(), Fate::Unused);
            }
            // It was declined or has expired, which the claim finds out for itself as it ends.
            (0, 403 | 410) if has_token => (refusal.into(), Fate::Unused),
            (0, _) => (refusal.into(), Fate::Refused { status }),
            (_, 403) => (refusal.into(), Fate::Declined),
            _ => {
                // Without its details, since `retryInMs` would invite the whole plan again.
                let message = format_args!("Step {} was not sent. {}", index + 1, refusal.message);
                (Refusal::new(status, message).into(), Fate::Refused { status })
            }
        };
        self.note_not_started(index).await;
        end
    }

    fn done(
        &self,
        index: usize,
        step: &Step,
        answered: &Answered,
        before: Option<Baseline>,
    ) -> Done {
        let call = self.call.call();
        // A path that held a reference leads somewhere only now.
        let has_references = !self.plan.steps[index].references.is_empty();
        let nearest =
            if has_references { Target::of(call, step) } else { self.plan.targets[index].clone() };
        let reply = answered.reply.as_ref().ok();
        Done {
            created: reply.and_then(|reply| Target::created(call, step, reply, nearest.as_ref())),
            target: nearest.filter(|target| target.exact().is_some()),
            before,
            step: self.plan.steps[index].clone(),
        }
    }

    /// Adds the proof of the steps that are `done`, and if there are several, their replies.
    async fn conclude(&self, answer: Answer, done: Vec<Done>, replies: Replies) -> Answer {
        if done.is_empty() {
            return answer;
        }
        let budget = self.writes.room.limits.result_bytes / 4;
        let proofs = proof::gather(self.survey(), &self.writes.room.offload, done, budget).await;
        if !self.has_several_steps() {
            return answer.with("proof", &proofs[0]);
        }
        let is_proved = proofs.iter().all(Proof::shows_change);
        replies.add_to(answer, is_proved).with("proof", proof::summarize(&proofs, budget / 2))
    }

    /// In a plan of several steps, a reply shares the result with the ids and the proof.
    fn shaper(&self) -> Shaper {
        self.writes.shaper.divided(if self.has_several_steps() { 8 } else { 1 })
    }

    fn survey(&self) -> Survey<'_> {
        Survey::new(self.call.call(), &self.writes.room.offload, self.plan.len())
    }

    async fn note_answer(&self, index: usize, status: u16, reply: Result<&Reply, &Failure>) {
        let mut line = self.line(index, &self.plan.steps[index], Event::Finished { status });
        if status >= 400 {
            line.reason = Some(complaint::of(reply));
        }
        if index + 1 < self.plan.len() {
            return self.writes.audit.post(&line);
        }
        self.writes.audit.note(line).await;
    }

    async fn note_not_started(&self, index: usize) {
        if self.has_several_steps() && index < self.plan.len() {
            self.note(index, Event::NotStarted).await;
        }
    }

    async fn note(&self, index: usize, event: Event) {
        self.writes.audit.note(self.line(index, &self.plan.steps[index], event)).await;
    }

    fn line(&self, index: usize, step: &Step, event: Event) -> Line {
        Line::of(self.id(), event, self.call.call().caller, step).at(index + 1, self.plan.len())
    }
}

fn explained((answer, fate): End, diagnosis: Option<Diagnosis>) -> End {
    (answer.with_some("diagnosis", diagnosis), fate)
}
