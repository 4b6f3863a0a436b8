//! The background work: sending this replica's news, hearing the others', and saying that it lives.

use std::{
    collections::BTreeSet,
    sync::{Arc, Weak},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use tokio::{
    sync::mpsc,
    time::{sleep, timeout},
};

use super::{
    Cluster,
    facts::{Fact, Tally},
    redis::{Connectivity, SILENCE},
    sessions::SessionNews,
};
use crate::{
    base::{
        crypto::Digest,
        events::{Event, Events},
        json,
        store::{Change, Expected, Store, StoreError, Table},
    },
    call::{activity::Elsewhere, catalog::Catalog, flywheel::Flywheel, health::Health},
    learn::Learning,
    mcp::sessions::Sessions,
};

/// How often a replica says that it is alive.
const PULSE: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum News {
    Event(Event),
    Fact(Fact),
    Session(SessionNews),
    /// The app has answered this caller with 401.
    Rejected([u8; 32]),
}

/// Something that one replica says.
#[derive(Serialize, Deserialize)]
struct Signed<T> {
    replica: String,
    says: T,
}

/// The parts of this process that news is for.
pub(super) struct Local {
    /// The background work ends with it. That is after a shutdown's last write, which holds it.
    pub(super) catalog: Weak<Catalog>,
    pub(super) sessions: Weak<Sessions>,
    pub(super) events: Arc<Events>,
    pub(super) health: Arc<Health>,
    pub(super) flywheel: Arc<Flywheel>,
    pub(super) learning: Arc<Learning>,
}

impl Cluster {
    /// Starts the background work, and gives it a moment to learn what the others know.
    pub(super) async fn start(self: Arc<Self>, local: Local) {
        let Some(unsent) = self.unsent.lock().take() else { return };
        self.redis.clone().changed();
        let mut connectivity = self.redis.connectivity();
        let joining = async {
            drop(connectivity.wait_for(|it| *it != Connectivity::Connecting).await);
            self.exchange_facts(&local).await?;
            self.pulse(&local, &mut BTreeSet::new()).await
        };
        let _ = timeout(Duration::from_millis(500), joining).await;
        tokio::spawn(async move {
            tokio::select! {
                () = self.send(unsent) => {}
                () = self.listen(&local) => {}
                () = self.keep_pulsing(&local) => {}
            }
        });
    }

    /// Returns once the news is with Redis.
    pub(super) async fn tell_now(&self, news: &[News]) -> Result<(), StoreError> {
        self.redis.publish(news.iter().map(|news| self.sign(news)).collect()).await
    }

    async fn send(&self, mut unsent: mpsc::Receiver<News>) {
        let mut batch = Vec::new();
        while unsent.recv_many(&mut batch, 128).await > 0 {
            while self.keep_and_tell(&batch).await.is_err() {
                sleep(PULSE / 4).await;
            }
            batch.clear();
        }
    }

    async fn keep_and_tell(&self, batch: &[News]) -> Result<(), StoreError> {
        for news in batch {
            if let News::Fact(fact) = news {
                self.keep(fact, Expected::Anything).await?;
            }
        }
        self.tell_now(batch).await
    }

    async fn listen(&self, local: &Local) {
        let mut position = 0;
        loop {
            let Ok(messages) = self.redis.receive(position).await else {
                self.losses.send_replace(());
                sleep(PULSE / 4).await;
                continue;
            };
            for (at, message) in messages {
                position = at;
                // What a newer build says and this one cannot read is passed over.
                if let Ok(signed) = serde_json::from_slice(&message) {
                    self.hear(signed, position, local);
                }
            }
        }
    }

    fn hear(&self, Signed { replica, says }: Signed<News>, position: u64, local: &Local) {
        if let News::Event(event) = &says {
            self.events.append(event.clone(), position.saturating_sub(self.events.last_seq()));
        }
        if replica == self.redis.replica() {
            return;
        }
        match says {
            News::Event(event) => local.events.append(event, 1),
            News::Fact(fact) => fact.adopt(local),
            News::Session(news) => _ = news.apply(&local.sessions),
            News::Rejected(caller) => local.flywheel.forget_here(Digest(caller)),
        }
    }

    async fn keep_pulsing(&self, local: &Local) {
        let mut others = BTreeSet::new();
        let mut connectivity = self.redis.connectivity();
        let mut has_exchanged = false;
        while local.catalog.strong_count() > 0 {
            let _ = self.pulse(local, &mut others).await;
            if !has_exchanged {
                has_exchanged = self.exchange_facts(local).await.is_ok();
            }
            // Redis may come back empty, and until its next pulse this replica would seem dead.
            if timeout(PULSE, connectivity.changed()).await.is_ok() {
                has_exchanged = false;
            }
        }
    }

    /// Says that this replica is alive, and sees which `others` still are.
    async fn pulse(&self, local: &Local, others: &mut BTreeSet<String>) -> Result<(), StoreError> {
        let own = self.redis.replica();
        let tally = Change::Put(self.sign(Tally::of(&local.health)).into(), SILENCE);
        self.redis.swap(Table::Replicas, own, Expected::Anything, tally).await?;

        let mut alive = BTreeSet::new();
        let mut tallies = Vec::new();
        for stored in self.redis.list(Table::Replicas).await? {
            if let Ok(Signed { replica, says }) = serde_json::from_slice(&stored)
                && replica != own
            {
                alive.insert(replica);
                tallies.push(says);
            }
        }
        *self.tallies.lock() = tallies;
        if !others.is_subset(&alive) {
            self.losses.send_replace(());
        }
        *others = alive;
        Ok(())
    }

    async fn exchange_facts(&self, local: &Local) -> Result<(), StoreError> {
        let mut known = BTreeSet::new();
        for stored in self.redis.list(Table::Learned).await? {
            if let Ok(fact) = serde_json::from_slice::<Fact>(&stored) {
                known.insert(fact.key());
                fact.adopt(local);
            }
        }
        for fact in Fact::lasting(&local.learning) {
            if !known.contains(&fact.key()) {
                self.keep(&fact, Expected::Absent).await?;
            }
        }
        Ok(())
    }

    /// Keeps a fact for replicas that start later.
    async fn keep(&self, fact: &Fact, expected: Expected) -> Result<bool, StoreError> {
        let change = Change::Put(json::to_string(fact).into(), fact.lifetime());
        self.redis.swap(Table::Learned, &fact.key(), expected, change).await
    }

    fn sign(&self, says: impl Serialize) -> String {
        json::to_string(&Signed { replica: self.redis.replica().to_owned(), says })
    }
}
