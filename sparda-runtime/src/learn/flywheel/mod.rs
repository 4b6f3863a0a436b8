//! Answers a repeated read from memory, for only as long as that cannot mislead.

mod eligibility;

use std::{sync::Arc, time::Duration};

use quick_cache::{
    DefaultHashBuilder, OptionsBuilder, Weighter,
    sync::{Cache, DefaultLifecycle},
};
use serde::Serialize;
use sparda_core::config::Flywheel as Mode;
use tokio::time::Instant;

use super::Usage;
use crate::{
    backend::{Reply, Request},
    caller::Caller,
    catalog::Tool,
    pipeline::{Pipeline, Quiet},
    settings::Settings,
};

/// An answer is recycled once it has been seen three times within this.
const WINDOW: Duration = Duration::from_secs(30);
const SHORTEST_REUSE: Duration = Duration::from_secs(1);
const LONGEST_REUSE: Duration = Duration::from_secs(30);
/// How long a tool stays volatile after an answer changed by itself.
const PROBATION: Duration = Duration::from_secs(10 * 60);

pub(crate) struct Flywheel {
    mode: Mode,
    answers: Cache<Vec<u8>, Arc<Entry>, Bytes>,
}

pub(crate) enum Lookup {
    Hit {
        reply: Arc<Reply>,
        age: Duration,
    },
    /// The app must be asked. With a ticket, its reply is worth remembering.
    Miss(Option<Ticket>),
}

pub(crate) struct Ticket {
    key: Vec<u8>,
    quiet: Quiet,
    asked: Instant,
}

/// The last answer to one caller's one request.
struct Entry {
    reply: Arc<Reply>,
    /// The stretch without writes that it was fetched in. It is void outside it.
    quiet: Quiet,
    /// When it was asked for, which is the earliest that it can date from.
    asked: Instant,
    /// When the same answer was fetched the time before.
    asked_before: Option<Instant>,
    unchanged_since: Instant,
    /// How long after `asked` it may be served, once it has been seen often enough.
    reuse: Option<Duration>,
}

/// What repeated reads have shown of a tool.
#[derive(Default)]
pub(super) struct Constancy {
    has_repeated: bool,
    changed_at: Option<Instant>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Purity {
    Pure,
    Volatile,
    Erasing,
    Unknown,
}

impl Constancy {
    pub(super) fn purity(&self, now: Instant) -> Purity {
        match self.changed_at {
            Some(changed) if now - changed < PROBATION => Purity::Volatile,
            _ if self.has_repeated => Purity::Pure,
            _ => Purity::Unknown,
        }
    }
}

impl Flywheel {
    pub(super) fn new(settings: &Settings) -> Self {
        let bytes = settings.config.limits.flywheel_bytes;
        // An answer must fit in one shard, so their number must not grow with the machine's cores.
        let options = OptionsBuilder::new()
            .shards(8)
            .estimated_items_capacity(bytes / 2048 + 1)
            .weight_capacity(bytes as u64)
            .build()
            .expect("both capacities are set");
        let (hasher, lifecycle) = (DefaultHashBuilder::default(), DefaultLifecycle::default());
        Self {
            mode: settings.flywheel,
            answers: Cache::with_options(options, Bytes, hasher, lifecycle),
        }
    }

    pub(crate) fn look_up(
        &self,
        pipeline: &Pipeline,
        (tool, request): (&Tool, &Request),
        (caller, usage): (&Caller, &Usage),
        fresh: bool,
    ) -> Lookup {
        let is_foreign = self.mode == Mode::Auto && tool.route().is_none();
        if is_foreign || self.obstacle(pipeline, Some(caller)).is_some() {
            return Lookup::Miss(None);
        }
        let Some(quiet) = pipeline.activity.quiet() else { return Lookup::Miss(None) };
        let (key, now) = (eligibility::key(caller, usage.tool.id, request), Instant::now());
        if !fresh
            && let Some(entry) = self.answers.get(&key)
            && entry.quiet == quiet
            && entry.reuse.is_some_and(|reuse| now - entry.asked < reuse)
            && usage.tool.constancy.read().purity(now) == Purity::Pure
        {
            pipeline.learning.recycled(usage, now);
            return Lookup::Hit { reply: entry.reply.clone(), age: now - entry.asked };
        }
        Lookup::Miss(Some(Ticket { key, quiet, asked: now }))
    }

    /// Whether `reply` differs from the last, with no write known between them.
    pub(crate) fn would_surprise(&self, ticket: &Ticket, reply: &Reply) -> bool {
        let last = self.answers.peek(&ticket.key);
        last.is_some_and(|last| last.quiet == ticket.quiet && last.reply.content != reply.content)
    }

    /// Takes note of what the app answered, if it did.
    pub(crate) fn remember(
        &self,
        pipeline: &Pipeline,
        Ticket { key, quiet, asked }: Ticket,
        usage: &Usage,
        reply: Option<&Arc<Reply>>,
    ) {
        // A read that overlapped a write may show either side of it.
        if pipeline.activity.quiet() != Some(quiet) {
            return;
        }
        let Some((reply, allowed)) = reply.and_then(|r| Some((r, eligibility::allowed_age(r)?)))
        else {
            self.answers.remove(&key);
            return;
        };
        let now = Instant::now();
        let reply = reply.clone();
        let mut entry =
            Entry { reply, quiet, asked, asked_before: None, unchanged_since: now, reuse: None };
        if let Some(last) = self.answers.peek(&key) {
            let differs = last.reply.content != entry.reply.content;
            if last.quiet == quiet {
                if let (Some(before), Some(after)) = (last.reply.json(), entry.reply.json()) {
                    usage.behavior.lock().compare(before, after, differs, now);
                }
                if differs {
                    let changed = Constancy { has_repeated: false, changed_at: Some(now) };
                    *usage.tool.constancy.write() = changed;
                }
            }
            if !differs {
                entry.follow(&last, allowed);
            }
        }
        if entry.reuse.is_some() && !usage.tool.constancy.read().has_repeated {
            usage.tool.constancy.write().has_repeated = true;
        }
        self.answers.insert(key, Arc::new(entry));
    }

    /// Why nothing is recycled for `caller`, or with none, for anyone.
    pub(super) fn obstacle(
        &self,
        pipeline: &Pipeline,
        caller: Option<&Caller>,
    ) -> Option<&'static str> {
        match self.mode {
            Mode::Off => Some("The flywheel is off (`flywheel`, or SPARDA_FLYWHEEL)."),
            _ if pipeline.replicas.as_ref().is_some_and(|replicas| !replicas.is_in_touch()) => {
                Some("Redis is unavailable, so the other replicas' writes cannot be seen.")
            }
            _ if caller.is_some_and(|it| {
                it.connection.peer.is_none() && it.connection.extensions.is_some()
            }) =>
            {
                Some(
                    "The app has its own type of connection info, so callers cannot be told apart.",
                )
            }
            Mode::On => None,
            // Among replicas that are joined, it does not matter which way a caller came.
            Mode::Auto => eligibility::unseen_writes(
                &pipeline.site,
                caller.filter(|_| pipeline.replicas.is_none()),
            ),
        }
    }

    /// The number of answers held, and the bytes that they count for.
    pub(super) fn size(&self) -> (usize, u64) {
        (self.answers.len(), self.answers.weight())
    }
}

impl Entry {
    /// Continues the history of `last`, which was the same answer.
    fn follow(&mut self, last: &Self, allowed: Duration) {
        if self.asked - last.asked > WINDOW + last.reuse.unwrap_or_default() {
            return;
        }
        self.asked_before = Some(last.asked);
        // A write may have started work that shows only later, so the answer earns its time anew.
        if self.quiet == last.quiet {
            self.unchanged_since = last.unchanged_since;
        }
        if last.reuse.is_some() || last.asked_before.is_some_and(|at| self.asked - at <= WINDOW) {
            let stood = self.asked - self.unchanged_since;
            self.reuse = Some(stood.clamp(SHORTEST_REUSE, LONGEST_REUSE).min(allowed));
        }
    }
}

#[derive(Clone)]
struct Bytes;

impl Weighter<Vec<u8>, Arc<Entry>> for Bytes {
    fn weight(&self, key: &Vec<u8>, entry: &Arc<Entry>) -> u64 {
        const BOOKKEEPING: usize = 768;
        let Reply { headers, content, .. } = &*entry.reply;
        let headers: usize = headers.values().map(|value| value.len() + 128).sum();
        // The text and its escaped copy, each in a buffer that may be half empty.
        (key.capacity() + headers + content.len() * 4 + BOOKKEEPING) as u64
    }
}
