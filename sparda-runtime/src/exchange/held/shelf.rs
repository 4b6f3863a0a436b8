//! The replies that this process holds. They count among the bytes in flight, and give way to calls.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tokio::time::Instant;

use super::{LIFETIME, Uri};
use crate::{
    base::{
        caller::CallerId,
        json,
        room::{Gauge, Lease, Room},
    },
    exchange::backend::Reply,
};

/// What a reply weighs at least, so that the bound on bytes also bounds their number.
const LIGHTEST: usize = 32 << 10;

/// So that a reply which is being paged through stays in the shared store, without a copy for each page.
const RETOLD_AFTER: Duration = Duration::from_secs(60);

pub(super) struct Shelf {
    /// The oldest comes first.
    entries: Vec<Shelved>,
    capacity: usize,
    /// So much stays however busy the server is, which keeps the pages of ordinary replies.
    reserved: usize,
    bytes_in_flight: Arc<Gauge>,
}

struct Shelved {
    caller: CallerId,
    uri: Uri,
    reply: Arc<Reply>,
    weight: usize,
    expires: Instant,
    told: Instant,
    _lease: Lease,
}

impl Shelf {
    pub(super) fn new(room: &Room) -> Self {
        Self {
            entries: Vec::new(),
            capacity: room.limits.response_bytes.saturating_mul(2),
            reserved: room.limits.bytes_in_flight / 16,
            bytes_in_flight: room.bytes.clone(),
        }
    }

    pub(super) fn get(&mut self, caller: CallerId, uri: &Uri) -> Option<Arc<Reply>> {
        let index = self.position(caller, uri)?;
        Some(self.entries[index].reply.clone())
    }

    /// Holds a reply, or holds it for longer. Says whether other replicas should be told.
    pub(super) fn put(&mut self, caller: CallerId, uri: &Uri, reply: &Arc<Reply>) -> bool {
        let now = Instant::now();
        let earlier = self.position(caller, uri).map(|index| self.entries.remove(index));
        let told_lately = earlier.map(|entry| entry.told).filter(|told| now - *told < RETOLD_AFTER);
        let weight = weight(reply);
        self.shrink_to(self.capacity.saturating_sub(weight));
        self.entries.push(Shelved {
            caller,
            uri: uri.clone(),
            reply: reply.clone(),
            weight,
            expires: now + LIFETIME,
            told: told_lately.unwrap_or(now),
            _lease: self.bytes_in_flight.overdraw(weight),
        });
        told_lately.is_none()
    }

    /// Frees `bytes` for a call. If it cannot, the call is refused anyway, so nothing more is dropped.
    pub(super) fn give_way(&mut self, bytes: usize) {
        let left = self.total().saturating_sub(bytes);
        self.drop_expired();
        if left >= self.reserved {
            self.shrink_to(left);
        }
    }

    fn total(&self) -> usize {
        self.entries.iter().map(|entry| entry.weight).sum()
    }

    fn drop_expired(&mut self) {
        let now = Instant::now();
        self.entries.retain(|entry| entry.expires > now);
    }

    fn position(&mut self, caller: CallerId, uri: &Uri) -> Option<usize> {
        self.drop_expired();
        self.entries.iter().position(|entry| entry.caller == caller && entry.uri == *uri)
    }

    /// Takes from whoever holds the most, so that one busy caller does not cost the others theirs.
    fn shrink_to(&mut self, most: usize) {
        let mut total = self.total();
        if total <= most {
            return;
        }
        let mut shares = HashMap::<CallerId, usize>::new();
        for entry in &self.entries {
            *shares.entry(entry.caller).or_default() += entry.weight;
        }
        while total > most {
            let largest = shares.values().max();
            let oldest = self.entries.iter().position(|it| shares.get(&it.caller) == largest);
            let Some(oldest) = oldest else { return };
            let dropped = self.entries.remove(oldest);
            *shares.entry(dropped.caller).or_default() -= dropped.weight;
            total -= dropped.weight;
        }
    }
}

fn weight(reply: &Reply) -> usize {
    let headers: usize = reply.headers.values().map(|value| value.len()).sum();
    let attachments: usize = reply.attachments.iter().map(|it| json::to_string(it).len()).sum();
    LIGHTEST.max(reply.content.len() + headers + attachments)
}
