//! Joins this replica's [`Activity`](crate::call::activity::Activity) to the others'.
//!
//! A replica replaces the shared epoch whenever its writes begin or end, and holds a lease while
//! any is in progress. Each call looks at both before anything is recycled for it.

use std::{
    sync::{Arc, LazyLock, Weak, atomic::Ordering::Relaxed},
    time::Duration,
};

use futures_util::future::BoxFuture;
use redis::{Script, ScriptInvocation};
use tokio::{
    runtime::Handle,
    time::{sleep, timeout},
};

use super::{Connectivity, PULSE, RedisStore};
use crate::{
    base::{
        clock, crypto,
        store::{Store, StoreError, Table},
    },
    call::activity::Elsewhere,
};

static ADMIT: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("admit.lua")));
static ANNOUNCE: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("announce.lua")));

/// How long a call waits for Redis before it goes on alone.
const CALL_PATIENCE: Duration = Duration::from_millis(250);
/// How long a replica that died in a write keeps the others from recycling.
const LEASE: Duration = Duration::from_secs(5);
/// Under a flood of writes, this is the least time between announcements.
const REST: Duration = Duration::from_millis(5);

/// The other replicas' writes.
#[derive(Default)]
pub(super) struct Heard {
    /// It is replaced at each. `None` while one is in progress, or may be.
    epoch: Option<String>,
    changes: u64,
}

impl Elsewhere for RedisStore {
    fn quiet(&self) -> Option<u64> {
        let heard = self.heard.read();
        heard.epoch.as_ref().map(|_| heard.changes)
    }

    fn obstacle(&self) -> Option<&'static str> {
        let is_lost = *self.link.connectivity.borrow() != Connectivity::Up;
        is_lost.then_some("Redis is unavailable, so the other replicas' writes cannot be seen.")
    }

    fn changed(self: Arc<Self>) {
        self.wake();
    }

    fn announce(&self) -> BoxFuture<'_, ()> {
        // After a failure, the reconnection announces.
        Box::pin(async { drop(self.announce_writes(false).await) })
    }

    fn catch_up(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            self.admit(None).await;
        })
    }
}

impl RedisStore {
    fn hear(&self, epoch: Option<String>) {
        if self.heard.read().epoch != epoch {
            let mut heard = self.heard.write();
            *heard = Heard { epoch, changes: heard.changes + 1 };
        }
    }

    /// Has the background task look now. It is started here, since a replica may serve the app's
    /// own routes long before its first MCP request, and there may be no runtime when it is mounted.
    pub(super) fn wake(self: &Arc<Self>) {
        if !self.is_started.load(Relaxed)
            && let Ok(runtime) = Handle::try_current()
            && !self.is_started.swap(true, Relaxed)
        {
            runtime.spawn(keep_in_touch(Arc::downgrade(self)));
        }
        self.moved.notify_one();
    }

    /// Learns of the others' writes, and counts a call against the rate at `rate_key`. Returns how
    /// long the call must wait, or `None` if Redis has not said.
    pub(super) async fn admit(&self, rate_key: Option<String>) -> Option<Duration> {
        let asking = async {
            if self.is_slow.load(Relaxed) {
                return None;
            }
            let script = self.admission(rate_key);
            let answer = timeout(CALL_PATIENCE, self.link.run(&script)).await;
            answer.inspect_err(|_| self.is_slow.store(true, Relaxed)).ok()?.ok()
        };
        let Some((epoch, writers, wait)): Option<(String, u64, u64)> = asking.await else {
            self.hear(None);
            return None;
        };
        self.hear((writers == 0).then_some(epoch));
        Some(Duration::from_micros(wait))
    }

    fn admission(&self, rate_key: Option<String>) -> ScriptInvocation<'static> {
        let mut script = ADMIT.prepare_invoke();
        let cost = (1_000_000 / u64::from(self.limits.calls_per_second.max(1))).max(1);
        script.key(self.key("epoch")).key(self.key("writers")).key(rate_key).arg(cost);
        script
    }

    /// Returns once Redis knows of every write that has begun or ended here so far.
    pub(super) async fn announce_writes(&self, renew: bool) -> Result<(), StoreError> {
        // One at a time, so that they arrive in order. Those who waited share the next.
        let mut announced = self.announced.lock().await;
        let (begun, ended) = self.activity.own();
        if *announced == Some((begun, ended)) && !(renew && begun > ended) {
            return Ok(());
        }
        *announced = None;
        self.link.run::<()>(&self.announcement(begun > ended)).await?;
        *announced = Some((begun, ended));
        Ok(())
    }

    fn announcement(&self, is_writing: bool) -> ScriptInvocation<'static> {
        let mut script = ANNOUNCE.prepare_invoke();
        // Random, since a counter that a snapshot set back would repeat itself.
        let epoch = crypto::random_hex::<8>();
        let lease = if is_writing { clock::millis(LEASE) } else { 0 };
        script.key(self.key("epoch")).key(self.key("writers"));
        script.arg(self.local.id()).arg(epoch).arg(lease);
        script
    }

    /// A connection is used only once it has taken a write, which a read-only or loading server
    /// refuses. That write also stands for any that went unannounced.
    async fn reconnect(&self) -> Result<(), StoreError> {
        let primary = self.link.connect().await?;
        // A server that cannot keep tokens says why here, where the reason stays for the operator.
        let trial = self.table(Table::Locks, "list");
        let tried = trial.invoke_async::<()>(&mut primary.main.commands.clone()).await;
        tried.map_err(|error| self.link.fail(&primary, error))?;

        let mut announced = self.announced.lock().await;
        *announced = None;
        let (begun, ended) = self.activity.own();
        let announcement = self.announcement(begun > ended);
        let sent = announcement.invoke_async::<()>(&mut primary.main.commands.clone()).await;
        sent.map_err(|error| self.link.fail(&primary, error))?;
        *announced = Some((begun, ended));
        self.is_slow.store(false, Relaxed);
        self.link.recover(primary);
        Ok(())
    }

    /// When `is_idle`, it makes sure of the connection, so that the next write need not find it dead.
    async fn check(&self, is_idle: bool) -> Result<(), StoreError> {
        let Ok(primary) = self.link.primary() else { return self.reconnect().await };
        if primary.is_replaced() {
            self.link.fail(&primary, "a Sentinel names another primary");
            return self.reconnect().await;
        }
        self.announce_writes(true).await?;
        if is_idle || self.is_slow.load(Relaxed) {
            let asked = tokio::time::Instant::now();
            self.link.run::<()>(&self.admission(None)).await?;
            self.is_slow.store(asked.elapsed() > CALL_PATIENCE, Relaxed);
        }
        Ok(())
    }
}

/// It outlasts a shutdown signal, since writes that are finishing need it.
async fn keep_in_touch(store: Weak<RedisStore>) {
    let mut is_idle = false;
    while let Some(store) = store.upgrade() {
        if store.check(is_idle).await.is_ok() {
            sleep(REST).await;
            is_idle = timeout(PULSE, store.moved.notified()).await.is_err();
        } else {
            sleep(PULSE).await;
        }
    }
}
