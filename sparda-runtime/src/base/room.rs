//! How much of its host the runtime may take up, and how that is counted.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use sparda_core::config::Limits;

use super::{listeners::Listeners, offload::Offload, refusal::Refusal};

/// What every part that handles large input is handed.
#[derive(Clone)]
pub(crate) struct Room {
    pub(crate) limits: Limits,
    /// The bytes in flight.
    pub(crate) bytes: Arc<Gauge>,
    pub(crate) offload: Offload,
}

impl Room {
    pub(crate) fn new(limits: Limits) -> Self {
        let bytes = Gauge::new(limits.bytes_in_flight, "bytes", "bytesInFlight");
        Self { limits, bytes, offload: Offload::new() }
    }
}

/// Something that all calls together may use only so much of.
pub(crate) struct Gauge {
    used: AtomicUsize,
    full: Full,
    /// Told how much is missing before anyone is refused, so that a cache can give way.
    pub(crate) shortage: Listeners<usize>,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("The server is busy: more than {limit} {unit} are in flight (limits.{key}). Try again.")]
pub(crate) struct Full {
    limit: usize,
    unit: &'static str,
    key: &'static str,
}

impl From<Full> for Refusal {
    fn from(full: Full) -> Self {
        Self::new(503, full).with("retryInMs", 250)
    }
}

impl Gauge {
    pub(crate) fn new(limit: usize, unit: &'static str, key: &'static str) -> Arc<Self> {
        let full = Full { limit, unit, key };
        Arc::new(Self { used: AtomicUsize::new(0), full, shortage: Listeners::default() })
    }

    /// Adds `amount` if it fits, and otherwise gives how much is missing.
    fn add(&self, amount: usize) -> Result<(), usize> {
        let limit = self.full.limit;
        let add = |used: usize| used.checked_add(amount).filter(|used| *used <= limit);
        match self.used.fetch_update(Relaxed, Relaxed, add) {
            Ok(_) => Ok(()),
            Err(used) => Err(used.saturating_add(amount) - limit),
        }
    }

    pub(crate) fn take(self: &Arc<Self>, amount: usize) -> Result<Lease, Full> {
        let mut lease = Lease { gauge: self.clone(), held: 0 };
        lease.grow(amount).map(|()| lease)
    }

    /// See [`Lease::grow_for_reply`].
    pub(crate) fn take_for_reply(self: &Arc<Self>, bytes: usize) -> Result<Lease, Full> {
        let mut lease = self.overdraw(0);
        lease.grow_for_reply(bytes).map(|()| lease)
    }

    /// Counts what exists already and cannot be refused, even beyond the limit.
    pub(crate) fn overdraw(self: &Arc<Self>, amount: usize) -> Lease {
        self.used.fetch_add(amount, Relaxed);
        Lease { gauge: self.clone(), held: amount }
    }
}

/// A share of a [`Gauge`], given back on drop.
pub(crate) struct Lease {
    gauge: Arc<Gauge>,
    held: usize,
}

impl Lease {
    pub(crate) fn grow(&mut self, amount: usize) -> Result<(), Full> {
        if let Err(missing) = self.gauge.add(amount) {
            self.gauge.shortage.tell(&missing);
            self.gauge.add(amount).map_err(|_| self.gauge.full)?;
        }
        self.held += amount;
        Ok(())
    }

    /// Grows by `bytes` of a reply, and as much again for the copy that redacting, selecting from
    /// or encoding it makes. Were that asked for later, replies could fill the gauge and all fail.
    pub(crate) fn grow_for_reply(&mut self, bytes: usize) -> Result<(), Full> {
        self.grow(bytes.saturating_mul(2))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.gauge.used.fetch_sub(self.held, Relaxed);
    }
}
