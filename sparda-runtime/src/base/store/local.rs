//! The store of a single process.

use std::{
    collections::HashMap,
    future::ready,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use bytes::Bytes;
use parking_lot::Mutex;
use quick_cache::sync::Cache;
use tokio::time::Instant;

use super::{Change, ENTRIES, Expected, Store, StoreError, Stored, TABLE_BYTES, Table};
use crate::base::{
    caller::Principal,
    crypto,
    room::{Lease, Room},
};

pub(crate) struct LocalStore {
    id: String,
    room: Room,
    started: Instant,
    /// For each principal, the nanosecond by which its calls so far are paid off.
    rates: Cache<Principal, Arc<AtomicU64>>,
    tables: Mutex<HashMap<Table, Rows>>,
}

impl LocalStore {
    pub(crate) fn new(room: Room) -> Self {
        Self {
            id: crypto::random_hex::<4>(),
            room,
            started: Instant::now(),
            rates: Cache::new(ENTRIES),
            tables: Mutex::default(),
        }
    }

    /// The generic cell rate algorithm, with a burst of one second's calls.
    fn wait_for(&self, principal: &Principal) -> Option<Duration> {
        const SECOND: u64 = 1_000_000_000;
        let cost = SECOND / u64::from(self.room.limits.calls_per_second.max(1));
        let now = u64::try_from(self.started.elapsed().as_nanos()).unwrap_or(u64::MAX);
        let fresh = || Ok::<_, std::convert::Infallible>(Arc::default());
        let Ok(paid_off) = self.rates.get_or_insert_with(principal, fresh);
        let charge = |at: u64| Some(at.max(now) + cost).filter(|next| next - now <= SECOND);
        let owed_until = paid_off.fetch_update(Relaxed, Relaxed, charge).err()?;
        Some(Duration::from_nanos(owed_until + cost - now - SECOND))
    }

    fn apply(
        &self,
        table: Table,
        key: &str,
        expected: &Expected,
        change: Change,
    ) -> Result<bool, StoreError> {
        let lease = self.lease(table, expected, &change)?;
        let mut tables = self.tables.lock();
        let rows = tables.entry(table).or_default();
        let current = rows.get(key);
        let is_new = current.is_none();
        match expected {
            Expected::Absent if !is_new => return Ok(false),
            Expected::Value(value) if current != Some(value) => return Ok(false),
            _ => {}
        }
        rows.remove(key);
        let (Change::Put(value, ttl) | Change::Settle(value, ttl)) = change else {
            return Ok(true);
        };
        if is_new && !rows.make_room(table, &self.room, value.len()) {
            return Err(StoreError::Full);
        }
        rows.bytes += value.len();
        let row = Row { value, expires: Instant::now() + ttl, _lease: lease };
        rows.entries.insert(key.to_owned(), row);
        Ok(true)
    }

    /// A write that waits counts among the bytes in flight. Once it is in, it is never refused.
    fn lease(
        &self,
        table: Table,
        expected: &Expected,
        change: &Change,
    ) -> Result<Option<Lease>, StoreError> {
        let (Table::Pending, Change::Put(value, _)) = (table, change) else { return Ok(None) };
        Ok(Some(match expected {
            Expected::Absent => self.room.bytes.take(value.len())?,
            _ => self.room.bytes.overdraw(value.len()),
        }))
    }
}

impl Store for LocalStore {
    fn id(&self) -> &str {
        &self.id
    }

    fn spend<'a>(&'a self, principal: &'a Principal) -> Stored<'a, Option<Duration>> {
        Box::pin(ready(Ok(self.wait_for(principal))))
    }

    fn get<'a>(&'a self, table: Table, key: &'a str) -> Stored<'a, Option<Bytes>> {
        Box::pin(ready(Ok(self.tables.lock().entry(table).or_default().get(key).cloned())))
    }

    fn swap<'a>(
        &'a self,
        table: Table,
        key: &'a str,
        expected: Expected,
        change: Change,
    ) -> Stored<'a, bool> {
        Box::pin(ready(self.apply(table, key, &expected, change)))
    }

    fn list(&self, table: Table) -> Stored<'_, Vec<Bytes>> {
        let mut tables = self.tables.lock();
        let rows = tables.entry(table).or_default();
        rows.forget_until(Instant::now());
        Box::pin(ready(Ok(rows.entries.values().map(|row| row.value.clone()).collect())))
    }
}

#[derive(Default)]
struct Rows {
    entries: HashMap<String, Row>,
    bytes: usize,
}

struct Row {
    value: Bytes,
    expires: Instant,
    _lease: Option<Lease>,
}

impl Rows {
    fn get(&mut self, key: &str) -> Option<&Bytes> {
        if self.entries.get(key)?.expires <= Instant::now() {
            self.remove(key);
        }
        self.entries.get(key).map(|row| &row.value)
    }

    fn remove(&mut self, key: &str) {
        self.bytes -= self.entries.remove(key).map_or(0, |row| row.value.len());
    }

    fn make_room(&mut self, table: Table, room: &Room, bytes: usize) -> bool {
        let capacity = table.capacity(&room.limits);
        let most = match table {
            // However low the limit is, waiting writes must leave room for calls.
            Table::Pending => TABLE_BYTES.min(room.limits.bytes_in_flight / 2),
            _ => TABLE_BYTES,
        };
        let fits = |rows: &Self| rows.entries.len() < capacity && rows.bytes + bytes <= most;
        if !fits(self) {
            self.forget_until(Instant::now());
        }
        while table.evicts() && !fits(self) && !self.entries.is_empty() {
            // A quarter goes at once, so that the scan is rare.
            let mut expiries: Vec<_> = self.entries.values().map(|row| row.expires).collect();
            let quarter = expiries.len() / 4;
            self.forget_until(*expiries.select_nth_unstable(quarter).1);
        }
        fits(self)
    }

    fn forget_until(&mut self, moment: Instant) {
        let gone = self.entries.extract_if(|_, row| row.expires <= moment);
        self.bytes -= gone.map(|(_, row)| row.value.len()).sum::<usize>();
    }
}
