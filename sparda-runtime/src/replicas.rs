//! What replicas tell one another in the background, when a store joins them.
//!
//! No call waits for this. What must hold at once (tokens, rates, the end of recycling) is asked of
//! the store by the call itself.

use std::{
    collections::BTreeSet,
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::{
    sync::{broadcast, mpsc, watch},
    time::{sleep, timeout},
};

use crate::{
    endpoint::SessionNews,
    json,
    learn::{Event, Fact, Tally},
    pipeline::Pipeline,
    store::{Bus, Change, Expected, Health, Store, StoreError, Table},
};

/// How often a replica says that it is alive.
const PULSE: Duration = Duration::from_secs(1);
/// A replica that has been silent for this long is taken to be gone.
pub(crate) const SILENCE: Duration = Duration::from_secs(4);
/// How much news waits for a store that is down. Later news is dropped.
const OUTBOX: usize = 4096;

pub(crate) struct Replicas {
    pub(crate) store: Arc<dyn Store>,
    outbox: mpsc::Sender<News>,
    unsent: Mutex<Option<mpsc::Receiver<News>>>,
    /// For the endpoint, which owns the sessions.
    pub(crate) session_news: broadcast::Sender<SessionNews>,
    /// Changes whenever a message on its way here may have been lost: another replica has gone
    /// silent, or this one has lost the store.
    pub(crate) losses: watch::Sender<()>,
    /// What the other replicas last said of their calls.
    pub(crate) tallies: Mutex<Vec<Tally>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum News {
    Event(Event),
    Fact(Fact),
    Session(SessionNews),
}

/// Something that one replica says.
#[derive(Serialize, Deserialize)]
struct Signed<T> {
    replica: String,
    says: T,
}

impl Replicas {
    /// `None` if the store is this process's alone.
    pub(crate) fn join(store: &Arc<dyn Store>) -> Option<Arc<Self>> {
        store.bus()?;
        let (outbox, unsent) = mpsc::channel(OUTBOX);
        Some(Arc::new(Self {
            store: store.clone(),
            outbox,
            unsent: Mutex::new(Some(unsent)),
            session_news: broadcast::Sender::new(1024),
            losses: watch::Sender::default(),
            tallies: Mutex::default(),
        }))
    }

    pub(crate) fn bus(&self) -> &dyn Bus {
        self.store.bus().expect("only a store with a bus is joined")
    }

    /// Starts the background tasks, and gives them a moment to learn what the others know.
    pub(crate) async fn start(self: &Arc<Self>, pipeline: &Arc<Pipeline>) {
        let Some(unsent) = self.unsent.lock().take() else { return };
        pipeline.activity.changed();
        let mut health = self.bus().health();
        let joining = async {
            drop(health.wait_for(|health| *health != Health::Connecting).await);
            self.exchange_facts(pipeline).await?;
            self.pulse(pipeline, &mut BTreeSet::new()).await
        };
        let _ = timeout(Duration::from_millis(500), joining).await;
        let (this, pipeline) = (self.clone(), Arc::downgrade(pipeline));
        tokio::spawn(async move {
            tokio::select! {
                _ = this.send(unsent) => {}
                _ = this.listen(&pipeline) => {}
                _ = this.keep_pulsing(&pipeline) => {}
            }
        });
    }

    pub(crate) fn tell(&self, news: News) {
        let _ = self.outbox.try_send(news);
    }

    /// Returns once the news is with the store.
    pub(crate) async fn tell_now(&self, news: &[News]) -> Result<(), StoreError> {
        self.bus().publish(news.iter().map(|news| self.sign(news)).collect()).await
    }

    /// Whether this replica is the one to do what `name` stands for, within `period`. While the
    /// store is down, each decides alone.
    pub(crate) async fn is_first(&self, name: &str, period: Duration) -> bool {
        let holder = Change::Put(self.bus().replica().to_owned().into(), period);
        let claiming = async {
            Ok::<_, StoreError>(
                self.store.swap(Table::Locks, name, Expected::Absent, holder).await?
                    || (self.store.get(Table::Locks, name).await?)
                        .is_some_and(|holder| holder == self.bus().replica()),
            )
        };
        !matches!(timeout(Duration::from_millis(250), claiming).await, Ok(Ok(false)))
    }

    pub(crate) fn is_in_touch(&self) -> bool {
        *self.bus().health().borrow() == Health::Up
    }

    /// Why the store cannot be used, if it cannot.
    pub(crate) fn problem(&self) -> Option<String> {
        match &*self.bus().health().borrow() {
            Health::Down(problem) => Some(problem.clone()),
            Health::Up | Health::Connecting => None,
        }
    }

    async fn send(&self, mut unsent: mpsc::Receiver<News>) {
        let mut batch = Vec::new();
        while unsent.recv_many(&mut batch, 128).await > 0 {
            let sending = async || {
                for news in &batch {
                    if let News::Fact(fact) = news {
                        self.keep(fact, Expected::Anything).await?;
                    }
                }
                self.tell_now(&batch).await
            };
            while sending().await.is_err() {
                sleep(PULSE / 4).await;
            }
            batch.clear();
        }
    }

    async fn listen(&self, pipeline: &Weak<Pipeline>) -> Option<()> {
        let mut position = 0;
        loop {
            let Ok(messages) = self.bus().receive(position).await else {
                self.losses.send_replace(());
                sleep(PULSE / 4).await;
                continue;
            };
            let pipeline = pipeline.upgrade()?;
            for (at, message) in messages {
                position = at;
                // What a newer build says and this one cannot read is passed over.
                let Ok(Signed { replica, says }) = serde_json::from_slice(&message) else {
                    continue;
                };
                let is_own = replica == self.bus().replica();
                match says {
                    News::Event(event) => pipeline.learning.events.hear(event, at, is_own),
                    News::Fact(fact) if !is_own => pipeline.learning.adopt(fact, &pipeline.catalog),
                    News::Session(news) if !is_own => drop(self.session_news.send(news)),
                    _ => {}
                }
            }
        }
    }

    async fn keep_pulsing(&self, pipeline: &Weak<Pipeline>) -> Option<()> {
        let (mut others, mut health) = (BTreeSet::new(), self.bus().health());
        health.mark_changed();
        loop {
            let pipeline = pipeline.upgrade()?;
            let _ = self.pulse(&pipeline, &mut others).await;
            // The store may have come back empty, or the others have learned in the meantime.
            if health.borrow_and_update().has_changed()
                && self.exchange_facts(&pipeline).await.is_err()
            {
                health.mark_changed();
            }
            drop(pipeline);
            sleep(PULSE).await;
        }
    }

    /// Says that this replica is alive, and sees which `others` still are.
    async fn pulse(
        &self,
        pipeline: &Pipeline,
        others: &mut BTreeSet<String>,
    ) -> Result<(), StoreError> {
        let own = self.bus().replica();
        let tally = Change::Put(self.sign(pipeline.learning.tally()).into(), SILENCE);
        self.store.swap(Table::Replicas, own, Expected::Anything, tally).await?;
        let all = self.store.list(Table::Replicas).await?;
        let (alive, tallies): (BTreeSet<_>, _) = (all.iter())
            .filter_map(|stored| serde_json::from_slice::<Signed<Tally>>(stored).ok())
            .filter(|signed| signed.replica != own)
            .map(|signed| (signed.replica, signed.says))
            .unzip();
        *self.tallies.lock() = tallies;
        if !others.is_subset(&alive) {
            self.losses.send_replace(());
        }
        *others = alive;
        Ok(())
    }

    async fn exchange_facts(&self, pipeline: &Pipeline) -> Result<(), StoreError> {
        let mut known = BTreeSet::new();
        let stored = self.store.list(Table::Learned).await?;
        for fact in stored.iter().filter_map(|fact| serde_json::from_slice::<Fact>(fact).ok()) {
            known.insert(fact.key());
            pipeline.learning.adopt(fact, &pipeline.catalog);
        }
        for fact in pipeline.learning.facts().iter().filter(|fact| !known.contains(&fact.key())) {
            self.keep(fact, Expected::Absent).await?;
        }
        Ok(())
    }

    /// Keeps a fact for replicas that start later.
    async fn keep(&self, fact: &Fact, expected: Expected) -> Result<bool, StoreError> {
        let change = Change::Put(json::to_string(fact).into(), fact.lifetime());
        self.store.swap(Table::Learned, &fact.key(), expected, change).await
    }

    fn sign(&self, says: impl Serialize) -> String {
        json::to_string(&Signed { replica: self.bus().replica().to_owned(), says })
    }
}
