//! Notices every write through the app, by MCP or by ordinary HTTP, here or on another replica.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
};

use parking_lot::{Mutex, RwLock};
use tokio::time::Instant;

use super::LONGEST_WRITE;
use crate::backend::route::{Site, Template};

pub(crate) struct Activity {
    begun: AtomicU64,
    ended: AtomicU64,
    /// When each write in progress began, by its number.
    running: Mutex<BTreeMap<u64, Instant>>,
    /// Routes with a harmless method that are known, or suspected, to have effects.
    unsafe_reads: Vec<Template>,
    /// Set by a store that replicas share.
    watcher: OnceLock<Box<dyn Fn() + Send + Sync>>,
    /// What was last heard of the other replicas, and how often that has changed.
    elsewhere: RwLock<(Elsewhere, u64)>,
}

/// The other replicas' writes.
#[derive(PartialEq)]
#[cfg_attr(not(feature = "redis"), expect(dead_code))]
pub(crate) enum Elsewhere {
    /// None is in progress. The text changes with each.
    Idle(String),
    /// One is in progress, or may be.
    Unknown,
}

/// A stretch of time with no write in it. Two equal values mean that none happened between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Quiet {
    here: u64,
    elsewhere: u64,
}

/// A write in progress, until it is dropped.
pub(crate) struct Writing {
    activity: Arc<Activity>,
    number: u64,
}

impl Activity {
    pub(super) fn new(site: &Site) -> Self {
        let unsafe_reads = site.routes().filter(|route| route.acts);
        Self {
            begun: AtomicU64::new(0),
            ended: AtomicU64::new(0),
            running: Mutex::default(),
            unsafe_reads: unsafe_reads.map(|route| site.template(route)).collect(),
            watcher: OnceLock::new(),
            elsewhere: RwLock::new((Elsewhere::Unknown, 0)),
        }
    }

    pub(crate) fn begin(self: &Arc<Self>) -> Writing {
        let (number, now) = (self.begun.fetch_add(1, SeqCst), Instant::now());
        self.running.lock().insert(number, now);
        self.changed();
        Writing { activity: self.clone(), number }
    }

    /// Begins a write if an ordinary request may be one.
    pub(crate) fn observe(self: &Arc<Self>, method: &str, path: &str) -> Option<Writing> {
        let is_write = !matches!(method, "GET" | "HEAD" | "OPTIONS")
            || self.unsafe_reads.iter().any(|route| route.capture(path).is_some());
        is_write.then(|| self.begin())
    }

    /// `None` while a write is in progress.
    pub(crate) fn quiet(&self) -> Option<Quiet> {
        let elsewhere = match self.watcher.get().map(|_| self.elsewhere.read()).as_deref() {
            None => 0,
            Some((Elsewhere::Idle(_), changes)) => *changes,
            Some((Elsewhere::Unknown, _)) => return None,
        };
        let (begun, ended) = self.own();
        (begun == ended).then_some(Quiet { here: ended, elsewhere })
    }

    /// How many writes have begun in this process, and how many have ended or are overdue.
    pub(crate) fn own(&self) -> (u64, u64) {
        if self.ended.load(SeqCst) != self.begun.load(SeqCst) {
            let mut running = self.running.lock();
            while let Some(oldest) =
                running.first_entry().filter(|it| it.get().elapsed() >= LONGEST_WRITE)
            {
                oldest.remove();
                self.ended.fetch_add(1, SeqCst);
            }
        }
        let ended = self.ended.load(SeqCst);
        (self.begun.load(SeqCst), ended)
    }

    pub(crate) fn changed(&self) {
        if let Some(watcher) = self.watcher.get() {
            watcher();
        }
    }
}

#[cfg(feature = "redis")]
impl Activity {
    /// Calls `watcher` whenever a write begins or ends here. From now on, there is quiet only
    /// while the others are known to be idle.
    pub(crate) fn on_change(&self, watcher: impl Fn() + Send + Sync + 'static) {
        let _ = self.watcher.set(Box::new(watcher));
    }

    pub(crate) fn hear(&self, news: Elsewhere) {
        if self.elsewhere.read().0 != news {
            let mut elsewhere = self.elsewhere.write();
            *elsewhere = (news, elsewhere.1 + 1);
        }
    }
}

impl Drop for Writing {
    fn drop(&mut self) {
        let Self { activity, number } = self;
        // One that was overdue has been counted, so its real end counts as a write of its own.
        if activity.running.lock().remove(number).is_none() {
            activity.begun.fetch_add(1, SeqCst);
        }
        activity.ended.fetch_add(1, SeqCst);
        activity.changed();
    }
}
