//! The only place where a write reaches a backend.
//!
//! It runs in a task of its own, so that a client that goes away neither abandons it nor leaves its
//! bookkeeping half done.

use std::{pin::pin, sync::Arc, time::Duration};

use tokio::{
    sync::{Notify, oneshot},
    time::{sleep, timeout},
};
use tracing::Instrument;

use super::{
    Write,
    audit::{self, Event, Line},
    baseline::{self, Baseline},
    confirm,
    ledger::{Entry, Ledger, Outcome},
    proof,
    reader::Reader,
    repeat,
};
use crate::{
    answer::{Answer, Answered},
    backend::{Failure, Reply},
    caller::Caller,
    pipeline::{Call, GRACE, Pass, Pipeline},
    shape::fit::Abridged,
    store::{Change, Expected, Table},
};

/// How much of a reply is kept for a caller who missed it.
const REMEMBERED_BYTES: usize = 4096;

/// What entitles a write to run.
pub(super) enum Origin {
    Token(Box<Entry>),
    /// The `allow` policy. `key` is shared by every repeat of the same write.
    Allowed {
        id: String,
        key: String,
    },
}

pub(super) async fn start(call: Call<'_>, write: Write, pass: Pass, origin: Origin) -> Answered {
    pass.claim_probe(call.pipeline, &write.tool).await?;
    let (client, answer) = oneshot::channel();
    let (pipeline, caller) = (call.pipeline.clone(), call.caller.clone());
    let reader = Reader::nearest(&pipeline, &write);
    let run = Run { pipeline, caller, write, reader, origin, overdue: Notify::new() };
    call.pipeline.tasks.spawn(run.finish(pass, client).in_current_span());
    answer.await.map_err(|_| Answer::undecided("outcome_unknown").with("instruction", READ_IT))
}

const READ_IT: &str = "The write may or may not have taken effect. Do not send it again: read the \
                       resource to find out.";

pub(super) fn outcome_unknown(reader: Option<&Reader>, ask_again: &str) -> Answer {
    Answer::undecided("outcome_unknown")
        .with("instruction", format!("{READ_IT} For the app's own answer, {ask_again}."))
        .with_some("inspect", reader)
}

struct Run {
    pipeline: Arc<Pipeline>,
    caller: Caller,
    write: Write,
    reader: Option<Reader>,
    origin: Origin,
    overdue: Notify,
}

impl Run {
    async fn finish(self, pass: Pass, mut client: oneshot::Sender<Answer>) {
        if let Err(lost) = self.claim().await {
            let _ = client.send(lost);
            return;
        }
        let mut work = pin!(self.carry_out(pass));
        let in_time = tokio::select! {
            biased;
            done = &mut work => Some(done),
            () = client.closed() => None,
            () = self.overdue.notified() => None,
        };
        match (in_time, &self.origin) {
            (Some((answer, outcome)), Origin::Token(_)) => {
                self.remember(outcome).await;
                let _ = client.send(answer);
            }
            (Some((answer, outcome)), Origin::Allowed { .. }) => {
                if client.send(answer).is_err() {
                    self.remember(outcome).await;
                }
            }
            (None, _) => {
                let let_go = async {
                    self.remember(Outcome::Started).await;
                    let _ = client.send(self.unknown());
                };
                let ((_, outcome), ()) = tokio::join!(work, let_go);
                self.remember(outcome).await;
            }
        }
        self.end_attempt().await;
    }

    async fn carry_out(&self, mut pass: Pass) -> (Answer, Outcome) {
        let mut lock = None;
        let done = match self.prepare(&mut lock).await {
            Ok(before) => {
                let sent = self.send(&mut pass).await;
                let (answer, outcome) = self.conclude(sent, before).await;
                (pass.diagnosed(answer), outcome)
            }
            Err(refusal) => self.refuse(refusal).await,
        };
        if let Some(key) = lock {
            // Should this fail, the lock expires by itself.
            let own = Expected::Value(self.id().to_owned().into());
            let _ = self.pipeline.store.swap(Table::Locks, &key, own, Change::Remove).await;
        }
        done
    }

    /// Spends the token, or marks the attempt. This is what makes a write happen at most once.
    async fn claim(&self) -> Result<(), Answer> {
        let entry = match &self.origin {
            Origin::Token(entry) => entry,
            Origin::Allowed { key, .. } => {
                return Ok(repeat::begin_attempt(&self.pipeline, key).await?);
            }
        };
        if Ledger(&*self.pipeline.store).close(entry, Outcome::Started).await? {
            return Ok(());
        }
        let message = "This token has just been used or declined, so this call wrote nothing. Send \
                       it again to learn the outcome.";
        Err(Answer::error(409, message))
    }

    async fn end_attempt(&self) {
        if let Origin::Allowed { key, .. } = &self.origin {
            repeat::end_attempt(&self.pipeline, key).await;
        }
    }

    async fn announce(&self) {
        if let Some(bus) = self.pipeline.store.bus() {
            bus.announce().await;
        }
    }

    /// Everything that can still stop the write. Returns its target as it stands.
    async fn prepare(&self, lock: &mut Option<String>) -> Result<Option<Baseline>, Answer> {
        let Self { pipeline, caller, write, .. } = self;
        let previewed = match &self.origin {
            Origin::Token(entry) => entry.pending.baseline.as_ref(),
            Origin::Allowed { .. } => None,
        };
        let before = match (self.target(), previewed) {
            (Some(reader), Some(previewed)) => {
                *lock = Some(self.lock_target(reader.path()).await?);
                Some(baseline::unchanged_since(previewed, (write, reader), pipeline, caller).await?)
            }
            (Some(reader), None) => reader.read(pipeline, caller).await.ok(),
            // The preview promised a check that this replica or build cannot make.
            (None, Some(_)) => return Err(confirm::changed()),
            (None, None) => None,
        };
        audit::append(pipeline, self.line(Event::Started)).await?;
        Ok(before)
    }

    /// The read that shows the write's own target.
    fn target(&self) -> Option<&Reader> {
        self.reader.as_ref().filter(|reader| reader.is_exact())
    }

    /// Ends a write of which nothing was sent. If the obstacle may pass, the token is given back, so
    /// that a person need not approve the same write again.
    async fn refuse(&self, refusal: Answer) -> (Answer, Outcome) {
        let status = refusal.status();
        self.audit(Event::Refused { status }).await;
        if matches!((&self.origin, status), (Origin::Token(_), 429 | 503)) {
            let instruction = "Nothing was written. Wait, then confirm again with the same token.";
            return (refusal.with("instruction", instruction), Outcome::Unused);
        }
        (refusal, Outcome::Refused { status })
    }

    /// Without this, two writes previewed against one state could both find it unchanged.
    async fn lock_target(&self, path: &str) -> Result<String, Answer> {
        let key = format!("{}{path}", self.caller.site());
        let timeout = self.write.tool.timeout;
        let give_up = tokio::time::Instant::now() + timeout;
        let hold = || {
            Change::Put(
                self.id().to_owned().into(),
                timeout.max(self.pipeline.settings.timeout()) * 2,
            )
        };
        while !self.pipeline.store.swap(Table::Locks, &key, Expected::Absent, hold()).await? {
            if tokio::time::Instant::now() >= give_up {
                let message = "Another write to this target is still running. Nothing was written.";
                return Err(Answer::error(503, message));
            }
            sleep(Duration::from_millis(20)).await;
        }
        Ok(key)
    }

    /// Sends the write and waits for it, however long it takes. The client is let go at the deadline.
    async fn send(&self, pass: &mut Pass) -> Result<Reply, Failure> {
        let Write { tool, request, .. } = &self.write;
        let writing = self.pipeline.activity.begin();
        self.announce().await;
        let mut sending = pin!(self.pipeline.exchange(pass, tool, request, &self.caller));
        let sent = match timeout(tool.timeout + GRACE, &mut sending).await {
            Ok(sent) => sent,
            Err(_) => {
                self.overdue.notify_one();
                sending.await
            }
        };
        drop(writing);
        self.announce().await;
        sent
    }

    async fn conclude(
        &self,
        sent: Result<Reply, Failure>,
        before: Option<Baseline>,
    ) -> (Answer, Outcome) {
        let Self { pipeline, caller, write, .. } = self;
        let (status, reply) = match sent {
            Ok(reply) => (reply.status, Ok(reply)),
            // The handler answered, so a body that cannot be shown does not make the write a failure.
            Err(failure @ Failure::Unreadable { status, .. }) => (status, Err(failure)),
            Err(failure) => return self.fail(failure).await,
        };
        self.audit(Event::Finished { status }).await;
        let readable = reply.as_ref().ok();
        let data = readable.and_then(Reply::json).map(|data| Abridged::to(REMEMBERED_BYTES, data));
        let proof = match status {
            ..400 => {
                Some(proof::gather(pipeline, caller, write, readable, self.target(), before).await)
            }
            _ => None,
        };
        let answer = match reply {
            Ok(reply) => pipeline.shape(&write.tool, reply, None).await,
            Err(failure) => Answer::new(status).with("note", failure.to_string()),
        };
        (answer.with_some("proof", proof), Outcome::Finished { status, data })
    }

    async fn fail(&self, failure: Failure) -> (Answer, Outcome) {
        let status = failure.status();
        match failure {
            Failure::Unreachable(_) | Failure::WrongRoute(_) | Failure::NoRoute => {
                self.refuse(failure.into()).await
            }
            Failure::Panicked => {
                self.audit(Event::Finished { status }).await;
                let answer = Answer::from(failure).with("instruction", READ_IT);
                (answer, Outcome::Finished { status, data: None })
            }
            _ => {
                self.audit(Event::Unknown).await;
                let answer = Answer::undecided("outcome_unknown")
                    .with("error", failure.to_string())
                    .with("instruction", READ_IT)
                    .with_some("inspect", self.reader.as_ref());
                (answer, Outcome::Lost)
            }
        }
    }

    fn unknown(&self) -> Answer {
        let ask_again = match self.origin {
            Origin::Token(_) => "call sparda_confirm with the same token later",
            Origin::Allowed { .. } => repeat::REPEAT_LATER,
        };
        outcome_unknown(self.reader.as_ref(), ask_again)
    }

    async fn remember(&self, outcome: Outcome) {
        let (ledger, caller) = (Ledger(&*self.pipeline.store), self.caller.id.to_string());
        let stored = match &self.origin {
            Origin::Token(entry) if outcome == Outcome::Unused => ledger.reopen(entry).await,
            Origin::Token(entry) => ledger.record(&entry.pending.id, &caller, outcome).await,
            Origin::Allowed { key, .. } => ledger.record(key, &caller, outcome).await,
        };
        if let Err(error) = stored {
            tracing::warn!(%error, "a write's outcome could not be stored");
        }
    }

    async fn audit(&self, event: Event) {
        audit::note(&self.pipeline, self.line(event)).await;
    }

    fn line(&self, event: Event) -> Line {
        Line::of(self.id(), event, &self.caller, &self.write)
    }

    fn id(&self) -> &str {
        match &self.origin {
            Origin::Token(entry) => &entry.pending.id,
            Origin::Allowed { id, .. } => id,
        }
    }
}
