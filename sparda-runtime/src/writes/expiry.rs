//! Notices a write that expires, which the store lets go of in silence, and tells the audit log.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use tokio::time::sleep;

use super::{
    Writes,
    audit::{Event, Line},
    ledger::{Fate, Pending},
};
use crate::base::{store::StoreError, task};

/// A watch outlives its write by no more than this.
const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// The store's clock may be a little behind, and a write that is being checked outlives its token.
const SHORTEST_WAIT: Duration = Duration::from_millis(250);
/// Replicas that watch the same write notice its end within this of one another.
const ELECTION: Duration = Duration::from_secs(2 * 60);

/// Watches a write until it has ended, unless this process is doing so already.
pub(super) fn watch(writes: &Arc<Writes>, pending: &Pending) {
    if writes.watched.lock().insert(pending.id.clone()) {
        let expired = Line::about(pending, Event::Expired);
        let wait = next_look(writes, pending);
        task::spawn(keep_watch(Arc::downgrade(writes), pending.id.clone(), expired, wait));
    }
}

enum Seen {
    /// It is worth another look after this long.
    Open(Duration),
    Expired,
    /// Its end is in the log, or is not known.
    Ended,
}

async fn keep_watch(writes: Weak<Writes>, id: String, expired: Line, mut wait: Duration) {
    loop {
        sleep(wait).await;
        let Some(writes) = writes.upgrade() else { return };
        match look(&writes, &id).await {
            Ok(Seen::Open(again)) => wait = again,
            Err(_) => wait = LONGEST_WAIT,
            Ok(seen) => {
                writes.watched.lock().remove(&id);
                if matches!(seen, Seen::Expired)
                    && writes.store.is_first(&format!("expired:{id}"), ELECTION).await
                {
                    writes.audit.note(expired).await;
                }
                return;
            }
        }
    }
}

async fn look(writes: &Arc<Writes>, id: &str) -> Result<Seen, StoreError> {
    let size = writes.ledger().size_of(id).await?;
    let offload = writes.room.offload.clone();
    let writes = writes.clone();
    let id = id.to_owned();
    let looking = async move {
        // Read in this order: an outcome is recorded before its entry is removed.
        if let Some(entry) = writes.ledger().entry(&id).await? {
            return Ok(Seen::Open(next_look(&writes, &entry.pending)));
        }
        match writes.ledger().outcome(&id).await? {
            Some(record) if record.outcome == Fate::Unused => Ok(Seen::Expired),
            _ => Ok(Seen::Ended),
        }
    };
    offload.drive(size, looking).await
}

/// An approval, perhaps on another replica, can bring the end as near as one token's lifetime.
fn next_look(writes: &Writes, pending: &Pending) -> Duration {
    let left = Duration::from_millis(pending.expires_in_ms());
    left.min(writes.settings.confirm_ttl).clamp(SHORTEST_WAIT, LONGEST_WAIT)
}
