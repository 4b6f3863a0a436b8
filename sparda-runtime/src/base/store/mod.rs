//! The state that replicas share, behind the few operations that Redis also has.

mod local;

use std::{future::ready, time::Duration};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use sparda_core::config::Limits;

pub(crate) use self::local::LocalStore;

use super::{caller::Principal, refusal::Refusal, room};

/// The most that the values of one table may weigh.
pub(crate) const TABLE_BYTES: usize = 32 << 20;
const ENTRIES: usize = 16_384;

pub(crate) type Stored<'a, T> = BoxFuture<'a, Result<T, StoreError>>;

pub(crate) trait Store: Send + Sync {
    /// Names this body of state. A token carries it, so a store that never saw one can tell.
    fn id(&self) -> &str;

    /// Counts one call against `principal`'s rate, or says how long until there is room.
    fn spend<'a>(&'a self, principal: &'a Principal) -> Stored<'a, Option<Duration>>;

    fn get<'a>(&'a self, table: Table, key: &'a str) -> Stored<'a, Option<Bytes>>;

    /// Atomically applies `change` if the entry is as `expected`, and says whether it was.
    fn swap<'a>(
        &'a self,
        table: Table,
        key: &'a str,
        expected: Expected,
        change: Change,
    ) -> Stored<'a, bool>;

    /// Every value in a table.
    fn list(&self, table: Table) -> Stored<'_, Vec<Bytes>>;

    /// Whether other processes use it too. The methods below matter only then.
    fn is_shared(&self) -> bool {
        false
    }

    /// Whether this process is the one to do what `name` stands for, within `period`.
    fn is_first<'a>(&'a self, _name: &'a str, _period: Duration) -> BoxFuture<'a, bool> {
        Box::pin(ready(true))
    }

    /// Marks the write `key` as running here, since a process that is killed cannot say so afterwards.
    fn begin_attempt<'a>(&'a self, _key: &'a str, _memory: Duration) -> Stored<'a, ()> {
        Box::pin(ready(Ok(())))
    }

    fn end_attempt<'a>(&'a self, _key: &'a str) -> BoxFuture<'a, ()> {
        Box::pin(ready(()))
    }

    /// Whether another process died while it ran the write `key`. A death is reported once.
    fn was_abandoned<'a>(&'a self, _key: &'a str) -> Stored<'a, bool> {
        Box::pin(ready(Ok(false)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(not(feature = "redis"), expect(dead_code))]
pub(crate) enum Table {
    /// Writes that await confirmation. When full it refuses, since each entry is a promise.
    Pending,
    /// What became of writes. When full it forgets the oldest.
    Outcomes,
    /// What only one may be doing right now, such as checking and changing a write's target.
    Locks,
    /// The log levels of sessions, and the marks of those that have ended.
    Sessions,
    /// Antibodies, circuits and quarantines.
    Learned,
    /// The replicas that are alive.
    Replicas,
    /// Files and paged replies that their callers may come back for.
    Held,
    /// Which held reply the pages of a call come from.
    Series,
}

impl Table {
    pub(crate) fn capacity(self, limits: &Limits) -> usize {
        if self == Self::Pending { limits.pending_writes } else { ENTRIES }
    }

    /// Whether, when full, it forgets the entries that would expire first. If not, it refuses.
    pub(crate) fn evicts(self) -> bool {
        !matches!(self, Self::Pending | Self::Locks)
    }
}

pub(crate) enum Expected {
    Anything,
    Absent,
    Value(Bytes),
}

pub(crate) enum Change {
    /// Stores the value, to expire after the duration.
    Put(Bytes, Duration),
    /// The same, for a value that stays true whatever happened after it was stored. It outlives a
    /// failover, which may lose the latest changes and so voids the other values about writes.
    Settle(Bytes, Duration),
    Remove,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum StoreError {
    #[error(
        "Too many writes await confirmation (limits.pendingWrites). Confirm them, or let them expire."
    )]
    Full,
    #[error(transparent)]
    Busy(#[from] room::Full),
    #[error("The state that writes depend on is unavailable: {0}")]
    Unavailable(String),
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Full => Self::new(429, error),
            StoreError::Busy(full) => full.into(),
            StoreError::Unavailable(_) => Self::new(503, error),
        }
    }
}
