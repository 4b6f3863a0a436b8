//! The store of replicas that are joined by Redis or Valkey.
//!
//! Each operation is one script, so it is atomic, and it keeps time by the server's clock.

mod claims;
mod link;
mod locate;
mod servers;
#[cfg_attr(not(feature = "redis-tls"), path = "no_tls.rs")]
mod tls;
mod writes;

use std::{
    sync::{Arc, LazyLock, atomic::AtomicBool},
    time::Duration,
};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use parking_lot::RwLock;
use redis::{Script, ScriptInvocation};
use sparda_core::config::Limits;
use tokio::sync::{Mutex, Notify, watch};

use self::{link::Link, locate::Locator, writes::Heard};
use crate::{
    base::{
        caller::Principal,
        clock,
        crypto::Digest,
        room::Room,
        settings::{Settings, SetupError},
        store::{Change, Expected, LocalStore, Store, StoreError, Stored, TABLE_BYTES, Table},
        tools::Tools,
    },
    call::activity::Activity,
};

/// The version of the keys and of what they hold. Replicas that differ in it share nothing.
const FORMAT: u32 = 1;
/// About how many messages are kept for a replica that starts or falls behind.
const BACKLOG: usize = 4096;
/// A replica that has been silent for this long is taken to be gone.
pub(super) const SILENCE: Duration = Duration::from_secs(4);
const LISTENING: Duration = Duration::from_secs(1);
/// How often the connection is checked or made again, and a lease renewed.
const PULSE: Duration = Duration::from_millis(500);
/// A stream entry's id is a millisecond and a count within it. They are folded into one number that
/// JavaScript can hold.
const PER_MILLISECOND: u64 = 1000;

static TABLE: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("table.lua")));

#[derive(Default, PartialEq)]
pub(super) enum Connectivity {
    #[default]
    Connecting,
    Up,
    Down(String),
}

pub(super) struct RedisStore {
    link: Link,
    prefix: String,
    limits: Limits,
    /// Names this replica, and limits rates while Redis cannot.
    local: LocalStore,
    activity: Arc<Activity>,
    /// The counts of begun and ended writes that Redis surely has.
    announced: Mutex<Option<(u64, u64)>>,
    /// What was last heard of the others' writes.
    heard: RwLock<Heard>,
    moved: Notify,
    is_started: AtomicBool,
    /// Calls do not wait for Redis until it has answered the background task in time.
    is_slow: AtomicBool,
}

impl RedisStore {
    pub(super) fn open(
        url: &str,
        tools: &Tools,
        settings: &Settings,
        activity: &Arc<Activity>,
    ) -> Result<Arc<Self>, SetupError> {
        let limits = settings.config.limits;
        let name = tools.variable("SPARDA_REDIS_NAMESPACE");
        // The braces put every key in one slot of a Cluster, as a script's keys must be.
        let prefix = format!("sparda:{FORMAT}:{{{}}}:", name.as_deref().unwrap_or(settings.app));
        let store = Arc::new(Self {
            link: Link::new(Locator::new(url, prefix.clone(), tools)?),
            prefix,
            limits,
            local: LocalStore::new(Room::new(limits)),
            activity: activity.clone(),
            announced: Mutex::default(),
            heard: RwLock::default(),
            moved: Notify::new(),
            is_started: AtomicBool::new(false),
            is_slow: AtomicBool::new(false),
        });
        let _ = activity.elsewhere.set(Arc::downgrade(&store) as _);
        store.wake();
        Ok(store)
    }

    fn key(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    fn table(&self, table: Table, operation: &str) -> ScriptInvocation<'static> {
        let (name, is_perishable) = match table {
            Table::Pending => ("pending", true),
            // An older snapshot would say "unused" of a token whose write has run.
            Table::Outcomes => ("outcomes", true),
            Table::Locks => ("locks", true),
            Table::Sessions => ("sessions", false),
            Table::Learned => ("learned", false),
            Table::Replicas => ("replicas", false),
            Table::Held => ("held", false),
            Table::Series => ("series", false),
        };
        let (values, mut script) = (self.key(name), TABLE.prepare_invoke());
        script.key(&values).key(format!("{values}:expiries")).arg(operation).arg(is_perishable);
        script
    }
}

impl Store for RedisStore {
    fn id(&self) -> &str {
        "shared"
    }

    fn spend<'a>(&'a self, principal: &'a Principal) -> Stored<'a, Option<Duration>> {
        Box::pin(async move {
            let key = self.key(&format!("rate:{}", Digest::of([principal.to_string().as_bytes()])));
            match self.admit(Some(key)).await {
                Some(wait) => Ok(Some(wait).filter(|wait| !wait.is_zero())),
                None => self.local.spend(principal).await,
            }
        })
    }

    fn get<'a>(&'a self, table: Table, key: &'a str) -> Stored<'a, Option<Bytes>> {
        Box::pin(async move { self.link.run(self.table(table, "get").arg(key)).await })
    }

    fn swap<'a>(
        &'a self,
        table: Table,
        key: &'a str,
        expected: Expected,
        change: Change,
    ) -> Stored<'a, bool> {
        let operation = match change {
            Change::Put(..) => "put",
            Change::Settle(..) => "settle",
            Change::Remove => "remove",
        };
        let mut script = self.table(table, operation);
        script.arg(key);
        match expected {
            Expected::Anything => script.arg("anything").arg(""),
            Expected::Absent => script.arg("absent").arg(""),
            Expected::Value(value) => script.arg("value").arg(&*value),
        };
        if let Change::Put(value, lifetime) | Change::Settle(value, lifetime) = change {
            script.arg(&*value).arg(clock::millis(lifetime).max(1));
            script.arg(table.capacity(&self.limits)).arg(TABLE_BYTES).arg(table.evicts());
        }
        Box::pin(async move {
            match self.link.run::<i8>(&script).await? {
                ..0 => Err(StoreError::Full),
                swapped => Ok(swapped == 1),
            }
        })
    }

    fn list(&self, table: Table) -> Stored<'_, Vec<Bytes>> {
        Box::pin(async move { self.link.run(&self.table(table, "list")).await })
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn is_first<'a>(&'a self, name: &'a str, period: Duration) -> BoxFuture<'a, bool> {
        Box::pin(self.claim(name, period))
    }

    fn begin_attempt<'a>(&'a self, key: &'a str, memory: Duration) -> Stored<'a, ()> {
        Box::pin(self.mark_attempt(key, memory))
    }

    fn end_attempt<'a>(&'a self, key: &'a str) -> BoxFuture<'a, ()> {
        Box::pin(self.unmark_attempt(key))
    }

    fn was_abandoned<'a>(&'a self, key: &'a str) -> Stored<'a, bool> {
        Box::pin(self.died_with_its_replica(key))
    }
}

impl RedisStore {
    /// Names this process among the replicas.
    pub(super) fn replica(&self) -> &str {
        self.local.id()
    }

    pub(super) fn connectivity(&self) -> watch::Receiver<Connectivity> {
        self.link.connectivity.subscribe()
    }

    /// Why Redis cannot be used, if it cannot.
    pub(super) fn problem(&self) -> Option<String> {
        match &*self.link.connectivity.borrow() {
            Connectivity::Down(problem) => Some(problem.clone()),
            Connectivity::Up | Connectivity::Connecting => None,
        }
    }

    /// Appends to a bounded log that all replicas read, this one included.
    pub(super) async fn publish(&self, messages: Vec<String>) -> Result<(), StoreError> {
        let key = self.key("news");
        let mut batch = redis::pipe();
        for message in messages {
            batch.cmd("XADD").arg(&key).arg(("MAXLEN", "~", BACKLOG)).arg(("*", "json", message));
        }
        batch.cmd("EXPIRE").arg(&key).arg(24 * 60 * 60);
        let primary = self.link.primary()?;
        let sent = batch.exec_async(&mut primary.main.commands.clone()).await;
        sent.map_err(|error| self.link.fail(&primary, error))
    }

    /// The log's messages after a position, each with its own. It waits a little if there are none.
    pub(super) async fn receive(&self, after: u64) -> Result<Vec<(u64, Bytes)>, StoreError> {
        type Entries = Vec<(String, (String, Bytes))>;
        let mut read = redis::cmd("XREAD");
        read.arg(("BLOCK", clock::millis(LISTENING), "STREAMS", self.key("news")));
        read.arg(format!("{}-{}", after / PER_MILLISECOND, after % PER_MILLISECOND));
        let primary = self.link.primary()?;
        let answer = read.query_async(&mut primary.listener.commands.clone()).await;
        let streams: Option<Vec<(String, Entries)>> =
            answer.map_err(|error| self.link.fail(&primary, error))?;
        let entries = streams.into_iter().flatten().flat_map(|(_, entries)| entries);
        Ok(entries.filter_map(|(id, (_, message))| Some((position(&id)?, message))).collect())
    }
}

fn position(id: &str) -> Option<u64> {
    let (millisecond, count) = id.split_once('-')?;
    let count = count.parse::<u64>().ok()?.min(PER_MILLISECOND - 1);
    Some(millisecond.parse::<u64>().ok()? * PER_MILLISECOND + count)
}
