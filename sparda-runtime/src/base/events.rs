//! The bounded log of errors, confirmations and the immune system's doings.

use std::{
    collections::VecDeque,
    fmt::Display,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sparda_core::order;
use tokio::sync::watch;

use super::{
    caller::{Caller, CallerId},
    clock,
    crypto::Digest,
    listeners::Listeners,
};

/// Callers are spread over this many logs, so that they seldom wait for or crowd out one another.
const SHARDS: usize = 16;
const EVENTS_PER_SHARD: usize = 256;

type Shard = watch::Sender<VecDeque<Arc<Event>>>;

#[derive(Default)]
pub(crate) struct Events {
    last_seq: AtomicU64,
    of_callers: [Shard; SHARDS],
    /// Apart from the rest, so that a flood of failing reads does not push out a write's story.
    of_writes: [Shard; SHARDS],
    of_everyone: Shard,
    /// Told of each event that this process records.
    pub(crate) on_event: Listeners<Event>,
}

/// What `GET /mcp/events` reads from.
pub(crate) trait Feed: Send + Sync {
    /// The events after `seq` that `viewer` may see, oldest first, and the `seq` to go on from.
    fn since(&self, seq: u64, viewer: Viewer) -> (Vec<Event>, u64);
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Event {
    pub(crate) seq: u64,
    /// Milliseconds since the Unix epoch.
    ts: u64,
    pub(crate) source: Source,
    tool: String,
    pub(crate) status: u16,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    diagnosis: Option<Diagnosis>,
    /// Whose it is, as the audit log names them. With none, it concerns everyone.
    #[serde(skip_serializing_if = "Option::is_none")]
    caller: Option<String>,
    /// For the operator: which write it is about, and where that write now stands.
    #[serde(skip_serializing_if = "Option::is_none")]
    write: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Source {
    /// A call failed.
    Invoke,
    /// A write moved through the gate.
    Confirm,
    /// A quarantine, a diagnosis or a slow call.
    Immune,
    /// A script has ended. Only the operator is told, since the agent has its answer.
    Script,
}

/// What is known of a failure's cause.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Diagnosis {
    pub(crate) advice: String,
    pub(crate) by: Author,
    /// A model's text can be steered by what it read, so an agent should weigh it and not obey it.
    pub(crate) untrusted: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Author {
    Model,
    Sampling,
    Rules,
}

/// Who is looking at what was learned.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Viewer {
    /// Sees only their own.
    Caller(CallerId),
    Operator,
}

impl Viewer {
    pub(crate) fn of(caller: &Caller) -> Self {
        // No caller has this id, so it sees only what concerns everyone.
        const NOBODY: CallerId = Digest([0; 32]);
        Self::Caller(if caller.is_indistinct() { NOBODY } else { caller.id })
    }

    pub(crate) fn caller(self) -> Option<CallerId> {
        if let Self::Caller(caller) = self { Some(caller) } else { None }
    }
}

impl Event {
    /// `caller` is a [`CallerId`], or the text of one. `message` must be fit for a log.
    pub(crate) fn new(
        source: Source,
        caller: impl Display,
        tool: &str,
        status: u16,
        message: impl Into<String>,
    ) -> Self {
        Self {
            seq: 0,
            ts: clock::unix_ms(),
            source,
            tool: tool.to_owned(),
            status,
            message: message.into(),
            diagnosis: None,
            caller: Some(caller.to_string()),
            write: None,
        }
    }

    pub(crate) fn with(self, diagnosis: Option<Diagnosis>) -> Self {
        Self { diagnosis, ..self }
    }

    pub(crate) fn about(self, write: Value) -> Self {
        Self { write: Some(write), ..self }
    }

    pub(crate) fn for_everyone(self) -> Self {
        Self { caller: None, ..self }
    }
}

impl Events {
    pub(crate) fn record(&self, event: Event) {
        let Event { source, tool, status, message, caller, .. } = &event;
        if *status >= 500 {
            tracing::warn!(?source, tool, status, caller, "{message}");
        } else {
            tracing::debug!(?source, tool, status, caller, "{message}");
        }
        self.on_event.tell(&event);
        self.append(event, 1);
    }

    /// Adds an event, numbered `step` after the last.
    pub(crate) fn append(&self, mut event: Event, step: u64) {
        let shard = match event.caller.as_deref() {
            None => &self.of_everyone,
            Some(caller) if event.source == Source::Confirm => &self.of_writes[shard_of(caller)],
            Some(caller) => &self.of_callers[shard_of(caller)],
        };
        shard.send_modify(|log| {
            // Numbered under the lock, so that a reader who has seen the number finds the event.
            event.seq = self.last_seq.fetch_add(step, SeqCst) + step;
            log.truncate(EVENTS_PER_SHARD - 1);
            log.push_front(Arc::new(event));
        });
    }

    pub(crate) fn last_seq(&self) -> u64 {
        self.last_seq.load(SeqCst)
    }

    /// Like [`Feed::since`], but waits until there is something to return.
    pub(crate) async fn next(&self, mut seq: u64, caller: CallerId) -> (Vec<Event>, u64) {
        let [mut own, mut writes, mut shared] =
            self.shards_for(&caller.to_string()).map(Shard::subscribe);
        loop {
            let (events, last) = self.since(seq, Viewer::Caller(caller));
            if !events.is_empty() {
                return (events, last);
            }
            seq = last;
            tokio::select! {
                _ = own.changed() => {}
                _ = writes.changed() => {}
                _ = shared.changed() => {}
            }
        }
    }

    fn shards_for(&self, caller: &str) -> [&Shard; 3] {
        let index = shard_of(caller);
        [&self.of_callers[index], &self.of_writes[index], &self.of_everyone]
    }
}

fn shard_of(caller: &str) -> usize {
    caller.bytes().map(usize::from).sum::<usize>() % SHARDS
}

impl Feed for Events {
    fn since(&self, seq: u64, viewer: Viewer) -> (Vec<Event>, u64) {
        let last = self.last_seq();
        // A number from the future is from before a restart.
        let seq = if seq > last { 0 } else { seq };
        let caller = viewer.caller().map(|caller| caller.to_string());
        let shards = match &caller {
            Some(caller) => self.shards_for(caller).to_vec(),
            None => {
                self.of_callers.iter().chain(&self.of_writes).chain([&self.of_everyone]).collect()
            }
        };
        let mut events = Vec::new();
        for shard in shards {
            let log = shard.borrow();
            let news = log.iter().skip_while(|event| event.seq > last);
            for event in news.take_while(|event| event.seq > seq) {
                let is_for_caller = event.caller.is_none() || event.caller == caller;
                if caller.is_none() {
                    events.push(Event::clone(event));
                } else if is_for_caller && event.source != Source::Script {
                    // Callers know who they are, and what they asked for.
                    events.push(Event { caller: None, write: None, ..Event::clone(event) });
                }
            }
        }
        order::sort_by_key(&mut events, |event| event.seq);
        (events, last)
    }
}
