//! The state that replicas share, behind the few operations that Redis also has.

mod local;

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use futures_util::future::BoxFuture;

use crate::{
    Tools,
    answer::Answer,
    caller::Principal,
    settings::{Settings, SetupError},
};

pub(crate) type Reply<'a, T> = BoxFuture<'a, Result<T, StoreError>>;

pub(crate) trait Store: Send + Sync {
    /// Names this body of state. A token carries it, so a store that never saw one can tell.
    fn id(&self) -> &str;

    /// Counts one call against `principal`'s rate, or says how long until there is room.
    fn spend<'a>(&'a self, principal: &'a Principal) -> Reply<'a, Option<Duration>>;

    fn get<'a>(&'a self, table: Table, key: &'a str) -> Reply<'a, Option<Bytes>>;

    /// Atomically applies `change` if the entry is as `expected`, and says whether it was.
    fn swap<'a>(
        &'a self,
        table: Table,
        key: &'a str,
        expected: Expected,
        change: Change,
    ) -> Reply<'a, bool>;

    /// Every value in a table.
    fn list(&self, table: Table) -> Reply<'_, Vec<Bytes>>;
}

pub(crate) fn open(_: &Tools, settings: &Settings) -> Result<Arc<dyn Store>, SetupError> {
    Ok(Arc::new(local::LocalStore::new(settings.config.limits)))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Table {
    /// Writes that await confirmation. When full it refuses, since each entry is a promise.
    Pending,
    /// What became of writes. When full it forgets the oldest.
    Outcomes,
    /// Targets that a write is checking or changing right now.
    Locks,
}

pub(crate) enum Expected {
    Anything,
    Absent,
    Value(Bytes),
}

pub(crate) enum Change {
    /// Stores the value, to expire after the duration.
    Put(Bytes, Duration),
    Remove,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum StoreError {
    #[error(
        "Too many writes await confirmation (limits.pendingWrites). Confirm them, or let them expire."
    )]
    Full,
    #[error("The state that writes depend on is unavailable: {0}")]
    Unavailable(String),
}

impl From<StoreError> for Answer {
    fn from(error: StoreError) -> Self {
        Self::error(if matches!(error, StoreError::Full) { 429 } else { 503 }, error)
    }
}
