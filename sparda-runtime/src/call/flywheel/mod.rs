//! Answers a repeated read from memory, for only as long as that cannot mislead.
//!
//! A background job, a WebSocket or another process can change the data with no request that SPARDA
//! sees. So an answer is reused for a second at most, unless someone has vouched for longer.

pub(crate) mod behavior;
mod eligibility;

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use quick_cache::{
    DefaultHashBuilder, OptionsBuilder, Weighter,
    sync::{Cache, DefaultLifecycle},
};
use serde::Serialize;
use sparda_core::config::Flywheel as Mode;
use tokio::time::Instant;

use self::eligibility::Freshness;
use super::{
    activity::{Activity, Quiet},
    catalog::Tool,
    health::vitals::Usage,
};
use crate::{
    base::{
        caller::{Caller, CallerId},
        listeners::Listeners,
        settings::Settings,
    },
    exchange::backend::{Reply, Request},
};

/// An answer is recycled once it has been seen three times within this.
const WINDOW: Duration = Duration::from_secs(30);
const DEFAULT_REUSE: Duration = Duration::from_secs(1);
const VOUCHED_REUSE: Duration = Duration::from_secs(30);
/// A tool is suggested for `recycle_ms` once one of its answers has stood this long.
const LONG_UNCHANGED: Duration = Duration::from_secs(60);
/// How long a tool stays volatile after an answer changed by itself.
const PROBATION: Duration = Duration::from_secs(10 * 60);

pub(crate) struct Flywheel {
    mode: Mode,
    activity: Arc<Activity>,
    /// Whether the app runs in this process, where its writes can be seen.
    in_process: bool,
    limit: OnceLock<&'static str>,
    answers: Cache<Vec<u8>, Arc<Remembered>, Bytes>,
    /// Told of each caller whose credentials the app turns away in this process.
    pub(crate) on_rejection: Listeners<CallerId>,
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
    /// The tool's `recycle_ms`.
    stated_reuse: Option<Duration>,
    /// What holds if neither the tool nor its reply says how long an answer is good for.
    default_reuse: Duration,
}

/// The last answer to one caller's one request.
struct Remembered {
    reply: Arc<Reply>,
    /// The stretch without writes that it was fetched in. It is void outside it.
    quiet: Quiet,
    /// When it was asked for, which is the earliest that it can date from.
    asked: Instant,
    /// When the same answer was fetched the time before.
    asked_before: Option<Instant>,
    unchanged_since: Instant,
    /// Whether it has been seen often enough to be served.
    has_repeated: bool,
    /// How long after `asked` it may be served then.
    reuse: Duration,
}

/// What repeated reads have shown of a tool.
#[derive(Default)]
pub(crate) struct Constancy {
    has_repeated: bool,
    changed_at: Option<Instant>,
    /// The longest that an answer which nobody vouches for has stayed the same.
    longest_unchanged: Duration,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Purity {
    Pure,
    Volatile,
    Erasing,
    Unknown,
}

impl Constancy {
    pub(crate) fn purity(&self, now: Instant) -> Purity {
        match self.changed_at {
            Some(changed) if now - changed < PROBATION => Purity::Volatile,
            _ if self.has_repeated => Purity::Pure,
            _ => Purity::Unknown,
        }
    }

    /// How long an answer has stood, if that speaks for giving the tool `recycle_ms`.
    pub(crate) fn deserves_longer_reuse(&self) -> Option<Duration> {
        let is_stable = self.changed_at.is_none() && self.longest_unchanged >= LONG_UNCHANGED;
        is_stable.then_some(self.longest_unchanged)
    }
}

impl Flywheel {
    pub(crate) fn new(settings: &Settings, activity: Arc<Activity>, in_process: bool) -> Self {
        let bytes = settings.config.limits.flywheel_bytes;
        // An answer must fit in one shard, so their number must not grow with the machine's cores.
        let options = OptionsBuilder::new()
            .shards(8)
            .estimated_items_capacity(bytes / 2048 + 1)
            .weight_capacity(bytes as u64)
            .build()
            .expect("both capacities are set");
        let hasher = DefaultHashBuilder::default();
        Self {
            mode: settings.flywheel,
            answers: Cache::with_options(options, Bytes, hasher, DefaultLifecycle::default()),
            activity,
            in_process,
            limit: OnceLock::new(),
            on_rejection: Listeners::default(),
        }
    }

    pub(crate) fn look_up(
        &self,
        tool: &Tool,
        request: &Request,
        caller: &Caller,
        usage: &Usage,
        fresh: bool,
    ) -> Lookup {
        // No write to an external server's data is seen here, so even `on` does not cover its tools.
        let is_foreign = tool.route().is_none() && tool.recycle.is_none();
        if is_foreign || self.obstacle_to_all(Some(caller)).is_some() {
            return Lookup::Miss(None);
        }
        let Some(quiet) = self.activity.quiet() else { return Lookup::Miss(None) };
        let key = eligibility::key(caller, usage.tool.id, request);
        let now = Instant::now();
        if !fresh
            && let Some(entry) = self.answers.get(&key)
            && entry.quiet == quiet
            && entry.has_repeated
            && now - entry.asked < entry.reuse
            && usage.tool.constancy.read().purity(now) == Purity::Pure
        {
            return Lookup::Hit { reply: entry.reply.clone(), age: now - entry.asked };
        }
        let default_reuse = match self.mode {
            Mode::On => VOUCHED_REUSE,
            // The answer is still remembered, to learn whether the tool deserves `recycle_ms`.
            _ if self.unseen_writes(Some(caller)).is_some() => Duration::ZERO,
            _ => DEFAULT_REUSE,
        };
        let stated_reuse = tool.recycle;
        Lookup::Miss(Some(Ticket { key, quiet, asked: now, stated_reuse, default_reuse }))
    }

    /// Whether `reply` differs from the last, with no write known between them.
    fn would_surprise(&self, ticket: &Ticket, reply: &Reply) -> bool {
        let last = self.answers.peek(&ticket.key);
        last.is_some_and(|last| last.quiet == ticket.quiet && last.reply.content != reply.content)
    }

    /// Takes note of what the app answered, if it did.
    pub(crate) async fn remember(&self, ticket: Ticket, usage: &Usage, reply: Option<&Arc<Reply>>) {
        // If another process's write has just changed the answer, the tool is not volatile.
        if let (Some(others), Some(reply)) = (self.activity.others(), reply)
            && self.would_surprise(&ticket, reply)
        {
            others.catch_up().await;
        }
        // A read that overlapped a write may show either side of it.
        if self.activity.quiet() != Some(ticket.quiet) {
            return;
        }
        let freshness = reply.and_then(|reply| eligibility::freshness(reply));
        let (Some(reply), Some(freshness)) = (reply, freshness) else {
            self.answers.remove(&ticket.key);
            return;
        };
        let now = Instant::now();
        let vouched_reuse = ticket.vouched_reuse(&freshness);
        let mut entry = Remembered {
            reply: reply.clone(),
            quiet: ticket.quiet,
            asked: ticket.asked,
            asked_before: None,
            unchanged_since: now,
            has_repeated: false,
            reuse: vouched_reuse.unwrap_or(ticket.default_reuse).min(freshness.left),
        };
        if let Some(last) = self.answers.peek(&ticket.key) {
            let differs = last.reply.content != reply.content;
            if last.quiet == entry.quiet {
                if let (Some(before), Some(after)) = (last.reply.json(), reply.json()) {
                    usage.behavior.lock().compare(before, after, differs, now);
                }
                // Whoever vouches for a tool knows that its answers change now and then.
                if differs && vouched_reuse.is_none() {
                    let changed = Constancy { changed_at: Some(now), ..Constancy::default() };
                    *usage.tool.constancy.write() = changed;
                }
            }
            if !differs {
                entry.follow(&last);
            }
        }
        if entry.has_repeated {
            let mut constancy = usage.tool.constancy.write();
            constancy.has_repeated = true;
            if vouched_reuse.is_none() && ticket.default_reuse < VOUCHED_REUSE {
                let unchanged = now - entry.unchanged_since;
                constancy.longest_unchanged = constancy.longest_unchanged.max(unchanged);
            }
        }
        self.answers.insert(ticket.key, Arc::new(entry));
    }

    /// Drops all that was fetched with credentials which the app no longer accepts.
    pub(crate) fn forget(&self, caller: CallerId) {
        self.forget_here(caller);
        self.on_rejection.tell(&caller);
    }

    pub(crate) fn forget_here(&self, caller: CallerId) {
        self.answers.retain(|key, _| !eligibility::is_key_of(key, caller));
    }

    /// Why a tool that nobody vouches for is not recycled for `caller`, or with none, for anyone.
    pub(crate) fn obstacle(&self, caller: Option<&Caller>) -> Option<&'static str> {
        match self.obstacle_to_all(caller) {
            None if self.mode == Mode::Auto => self.unseen_writes(caller),
            obstacle => obstacle,
        }
    }

    /// Why not even a tool that is vouched for is recycled.
    fn obstacle_to_all(&self, caller: Option<&Caller>) -> Option<&'static str> {
        if self.mode == Mode::Off {
            return Some("The flywheel is off (`flywheel`, or SPARDA_FLYWHEEL).");
        }
        if let Some(obstacle) = self.activity.others().and_then(|others| others.obstacle()) {
            return Some(obstacle);
        }
        if !caller?.connection.is_opaque() {
            return None;
        }
        let reason =
            "The app has its own type of connection info, so callers cannot be told apart.";
        self.limit.get_or_init(|| reason);
        Some(reason)
    }

    fn unseen_writes(&self, caller: Option<&Caller>) -> Option<&'static str> {
        // Where the other processes say when they write, it does not matter which way a caller came.
        let caller = if self.activity.others().is_some() { None } else { caller };
        let reason = eligibility::unseen_writes(self.in_process, caller)?;
        self.limit.get_or_init(|| reason);
        Some(reason)
    }

    /// Why some who have called get nothing recycled, although others may.
    pub(crate) fn limit(&self) -> Option<&'static str> {
        self.limit.get().copied()
    }

    /// The number of answers held, and the bytes that they count for.
    pub(crate) fn size(&self) -> (usize, u64) {
        (self.answers.len(), self.answers.weight())
    }
}

impl Ticket {
    /// How long the tool's `recycle_ms`, or else the reply's `max-age`, lets an answer be reused.
    fn vouched_reuse(&self, freshness: &Freshness) -> Option<Duration> {
        self.stated_reuse.or(freshness.has_max_age.then_some(VOUCHED_REUSE))
    }
}

impl Remembered {
    /// Continues the history of `last`, which was the same answer.
    fn follow(&mut self, last: &Self) {
        self.unchanged_since = last.unchanged_since;
        let served_for = if last.has_repeated { last.reuse } else { Duration::ZERO };
        if self.asked - last.asked > WINDOW.saturating_add(served_for) {
            return;
        }
        self.asked_before = Some(last.asked);
        self.has_repeated =
            last.has_repeated || last.asked_before.is_some_and(|at| self.asked - at <= WINDOW);
    }
}

#[derive(Clone)]
struct Bytes;

impl Weighter<Vec<u8>, Arc<Remembered>> for Bytes {
    fn weight(&self, key: &Vec<u8>, entry: &Arc<Remembered>) -> u64 {
        const BOOKKEEPING: usize = 768;
        let Reply { headers, content, .. } = &*entry.reply;
        let headers: usize = headers.values().map(|value| value.len() + 128).sum();
        // The text and its escaped copy, each in a buffer that may be half empty.
        (key.capacity() + headers + content.len() * 4 + BOOKKEEPING) as u64
    }
}
