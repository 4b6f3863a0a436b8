//! How many calls there were, what came of them, and how long they took.

use std::{
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy)]
pub(crate) enum Served {
    FromMemory,
    ByApp {
        took: Duration,
        failed: bool,
    },
    /// SPARDA turned it down: for its arguments, by a limit, or for a quarantine.
    Refused,
    Previewed,
}

#[derive(Default)]
pub(crate) struct Counts {
    recycled: AtomicU64,
    refused: AtomicU64,
    previews: AtomicU64,
    sent: AtomicU64,
    failed: AtomicU64,
    total_micros: AtomicU64,
    max_micros: AtomicU64,
}

/// [`Counts`] at one moment. The times are of the calls that reached the app.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Figures {
    pub(crate) calls: u64,
    /// The calls that failed in the app, and those that were refused.
    pub(crate) errors: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub(crate) refused: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub(crate) previews: u64,
    pub(crate) served_from_memory: u64,
    pub(crate) avg_ms: f64,
    pub(crate) max_ms: f64,
    /// For a tool as a whole, in Unix milliseconds: when its handler last answered, if only with a
    /// 404, and when it last failed to. The later of the two says how it is now.
    #[serde(skip_serializing_if = "is_zero")]
    pub(crate) answered_at: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub(crate) failed_at: u64,
}

impl Counts {
    pub(crate) fn add(&self, served: Served) {
        let count = match served {
            Served::FromMemory => &self.recycled,
            Served::Refused => &self.refused,
            Served::Previewed => &self.previews,
            Served::ByApp { took, failed } => {
                self.add_time(took);
                if failed {
                    self.failed.fetch_add(1, Relaxed);
                }
                &self.sent
            }
        };
        count.fetch_add(1, Relaxed);
    }

    fn add_time(&self, took: Duration) {
        let micros = took.as_micros().try_into().unwrap_or(u64::MAX);
        self.total_micros.fetch_add(micros, Relaxed);
        if micros > self.max_micros.load(Relaxed) {
            self.max_micros.fetch_max(micros, Relaxed);
        }
    }

    pub(crate) fn reset(&self) {
        let Self { recycled, refused, previews, sent, failed, total_micros, max_micros } = self;
        for count in [recycled, refused, previews, sent, failed, total_micros, max_micros] {
            count.store(0, Relaxed);
        }
    }

    pub(crate) fn figures(&self) -> Figures {
        let sent = self.sent.load(Relaxed);
        let recycled = self.recycled.load(Relaxed);
        let refused = self.refused.load(Relaxed);
        let previews = self.previews.load(Relaxed);
        Figures {
            calls: sent + recycled + refused + previews,
            errors: self.failed.load(Relaxed) + refused,
            refused,
            previews,
            served_from_memory: recycled,
            avg_ms: millis(self.total_micros.load(Relaxed) / sent.max(1)),
            max_ms: millis(self.max_micros.load(Relaxed)),
            ..Figures::default()
        }
    }
}

#[cfg(feature = "redis")]
impl Figures {
    /// Takes in another process's.
    pub(crate) fn add(&mut self, more: &Self) {
        let total_ms = self.avg_ms * self.sent() + more.avg_ms * more.sent();
        self.calls += more.calls;
        self.errors += more.errors;
        self.refused += more.refused;
        self.previews += more.previews;
        self.served_from_memory += more.served_from_memory;
        self.avg_ms = (total_ms / self.sent().max(1.0) * 100.0).round() / 100.0;
        self.max_ms = self.max_ms.max(more.max_ms);
        self.answered_at = self.answered_at.max(more.answered_at);
        self.failed_at = self.failed_at.max(more.failed_at);
    }

    fn sent(&self) -> f64 {
        self.calls.saturating_sub(self.served_from_memory + self.refused + self.previews) as f64
    }
}

/// To a hundredth.
fn millis(micros: u64) -> f64 {
    (micros / 10) as f64 / 100.0
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}
