//! Calls and latency over the last ten minutes, for the operator's charts.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::counts::{Counts, Figures, Served};
use crate::base::clock;

const INTERVAL_MS: u64 = 10_000;
const INTERVALS: usize = 60;

pub(crate) struct Timeline {
    started: Instant,
    /// Intervals are numbered from the Unix epoch, so that those of replicas line up.
    pub(crate) started_unix_ms: u64,
    /// Each slot's interval, and the calls in it.
    ring: [(AtomicU64, Counts); INTERVALS],
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Interval {
    /// When it began, in milliseconds since the Unix epoch.
    pub(crate) ts: u64,
    #[serde(flatten)]
    pub(crate) figures: Figures,
}

impl Timeline {
    pub(crate) fn new() -> Self {
        let ring = std::array::from_fn(|_| Default::default());
        Self { started: Instant::now(), started_unix_ms: clock::unix_ms(), ring }
    }

    pub(crate) fn add(&self, served: Served, now: Instant) {
        let current = self.interval_at(now);
        let (interval, counts) = self.slot(current);
        // A call counted on another thread just as the slot is reused may be lost to the chart.
        if interval.load(Relaxed) < current && interval.fetch_max(current, Relaxed) < current {
            counts.reset();
        }
        counts.add(served);
    }

    /// Oldest first, with the idle intervals too.
    pub(crate) fn intervals(&self) -> Vec<Interval> {
        let current = self.interval_at(Instant::now());
        let read = |wanted: u64| {
            let (interval, counts) = self.slot(wanted);
            let figures = (interval.load(Relaxed) == wanted).then(|| counts.figures());
            Interval { ts: wanted * INTERVAL_MS, figures: figures.unwrap_or_default() }
        };
        ((current + 1).saturating_sub(INTERVALS as u64)..=current).map(read).collect()
    }

    /// The time of day at `moment`, without asking the system.
    pub(super) fn unix_ms(&self, moment: Instant) -> u64 {
        self.started_unix_ms + clock::millis(moment - self.started)
    }

    fn interval_at(&self, moment: Instant) -> u64 {
        self.unix_ms(moment) / INTERVAL_MS
    }

    fn slot(&self, interval: u64) -> &(AtomicU64, Counts) {
        &self.ring[(interval % INTERVALS as u64) as usize]
    }
}
