//! Notices when one read's output keeps feeding another's argument, and offers the chain as a tool.
//!
//! `links` finds where a call's arguments may have come from, this module weighs that evidence, and
//! `composite` is the tool.

mod composite;
mod links;

use std::{
    collections::VecDeque,
    convert::Infallible,
    hash::{BuildHasher, RandomState},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use quick_cache::{Weighter, sync::Cache};
use serde::{Deserialize, Serialize};
use sparda_core::{
    manifest::{Effect, Workflow},
    order,
};
use tokio::time::Instant;

use self::links::{Link, Reading};
use super::vocabulary::Vocabulary;
use crate::{
    base::{
        caller::{Caller, CallerId},
        crypto::Digest,
        json::{self, Json, JsonText},
        listeners::Listeners,
        settings::Settings,
    },
    call::{
        Call, Observer,
        catalog::{Catalog, Tool},
    },
    exchange::{backend::Reply, shape::Shaper},
};

/// How often a chain must be seen.
const SIGHTINGS: usize = 3;
const CIRCUITS: usize = 32;
const STEPS: usize = 4;
/// How many of a caller's reads, and how old, are searched for an argument's origin.
const TRAIL: usize = 6;
const TRAIL_AGE: Duration = Duration::from_secs(5 * 60);
const TRAIL_BYTES: u64 = 8 << 20;
const LARGEST_READ: usize = 64 << 10;

pub(crate) struct Circuits {
    is_on: bool,
    /// Each caller's latest reads, newest first.
    trails: Cache<CallerId, Trail, Bytes>,
    /// The chains that may become circuits.
    candidates: Cache<Vec<Step>, Arc<Mutex<Evidence>>>,
    minted: Mutex<Vec<Circuit>>,
    hasher: RandomState,
    /// The links that the app's types suggest.
    workflows: &'static [Workflow],
    shaper: Shaper,
    /// Told of each circuit that this process mints.
    pub(crate) on_learned: Listeners<Circuit>,
}

/// The structure of a chain of reads. It holds no values.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Circuit {
    steps: Vec<Step>,
    sightings: usize,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Step {
    tool: String,
    /// So that the circuit retires if the name comes to mean another route.
    route: String,
    /// The arguments that the step before supplies.
    links: Vec<Link>,
}

type Trail = VecDeque<Arc<Read>>;

/// A successful read.
struct Read {
    tool: Arc<Tool>,
    arguments: JsonText,
    data: JsonText,
    at: Instant,
    /// Tells this read from a later one that is just like it.
    serial: u64,
    /// The steps that surely led here, ending with this one.
    chain: Vec<Step>,
}

#[derive(Default)]
struct Evidence {
    sightings: usize,
    /// Hashes of the latest, so that none counts twice.
    latest: VecDeque<u64>,
}

impl Circuits {
    pub(crate) fn new(settings: &Settings, shaper: Shaper, saved: Vec<Circuit>) -> Self {
        Self {
            is_on: settings.record_sequences,

            // Few items, so few shards, each large enough for a whole trail.
            trails: Cache::with_weighter(256, TRAIL_BYTES, Bytes),
            candidates: Cache::new(1024),
            minted: Mutex::new(saved),
            hasher: RandomState::new(),
            workflows: settings.workflows,
            shaper,
            on_learned: Listeners::default(),
        }
    }

    /// Offers the saved circuits again, and retires those whose tools have changed.
    pub(crate) fn restore(&self, catalog: &Catalog) {
        let mut minted = self.minted.lock();
        if self.is_on && !minted.is_empty() {
            minted.retain(|circuit| circuit.tools(catalog).is_some());
            minted.truncate(CIRCUITS);
            self.offer(&minted, catalog);
        }
    }

    fn record(&self, call: Call<'_>, tool: &Arc<Tool>, arguments: &Json<'_>, reply: &Reply) {
        if !reply.is_success() {
            return;
        }
        let Some(alone) = Step::new(tool, Vec::new()) else { return };
        let now = Instant::now();
        let mut trail = self.trails.get(&call.caller.id).unwrap_or_default();
        trail.retain(|read| now - read.at < TRAIL_AGE);
        let mut origins =
            trail.iter().map(|read| (read, links::readings(self.workflows, read, tool, arguments)));
        let chain = origins
            .find(|(_, readings)| !readings.is_empty())
            .and_then(|(origin, readings)| self.weigh(call.catalog(), origin, tool, readings));

        let arguments = arguments.to_text();
        let data = reply.json().filter(|data| data.len() + arguments.len() <= LARGEST_READ);
        let Some(data) = data.cloned() else { return };
        let serial =
            self.hasher.hash_one((now, call.caller.id, trail.front().map(|read| read.serial)));
        // Polling must not push out the read that led to it.
        trail.retain(|read| read.tool.name != tool.name || read.arguments != arguments);
        trail.truncate(TRAIL - 1);
        let chain = chain.unwrap_or_else(|| vec![alone]);
        trail.push_front(Arc::new(Read {
            tool: tool.clone(),
            arguments,
            data,
            at: now,
            serial,
            chain,
        }));
        self.trails.insert(call.caller.id, trail);
    }

    /// Counts each way in which `origin` may have fed `tool`. If one stands out, it is returned as a
    /// chain, and minted once it has been seen often enough.
    fn weigh(
        &self,
        catalog: &Catalog,
        origin: &Read,
        tool: &Tool,
        readings: Vec<Reading>,
    ) -> Option<Vec<Step>> {
        let start = Step::new(&origin.tool, Vec::new())?;
        let mut ranked = Vec::new();
        for Reading { links, values, is_expected } in readings {
            // Unless names or types vouch for a link, the same value again is the same coincidence.
            let sighting = self.hasher.hash_one((values, is_expected.then_some(origin.serial)));
            let pair = vec![start.clone(), Step::new(tool, links)?];
            ranked.push((self.count(&pair, sighting), pair, sighting));
        }
        order::sort_by_key(&mut ranked, |(sightings, ..)| *sightings);
        let (sightings, pair, sighting) = ranked.pop()?;
        // Two fields that have always been equal: to choose one would be to guess.
        if ranked.last().is_some_and(|(rival, ..)| *rival == sightings) {
            return None;
        }
        let mut chains = vec![Circuit { steps: pair.clone(), sightings }];
        if (2..STEPS).contains(&origin.chain.len()) {
            let steps = [&origin.chain, &pair[1..]].concat();
            chains.insert(0, Circuit { sightings: self.count(&steps, sighting), steps });
        }
        if let Some(proven) = chains.iter().find(|chain| chain.sightings >= SIGHTINGS) {
            self.mint(catalog, proven);
        }
        Some(chains.swap_remove(0).steps)
    }

    fn count(&self, steps: &[Step], sighting: u64) -> usize {
        let Ok(evidence) =
            self.candidates.get_or_insert_with(steps, || Ok::<_, Infallible>(Arc::default()));
        let mut evidence = evidence.lock();
        if !evidence.latest.contains(&sighting) {
            evidence.latest.truncate(SIGHTINGS);
            evidence.latest.push_front(sighting);
            evidence.sightings += 1;
        }
        evidence.sightings
    }

    fn mint(&self, catalog: &Catalog, circuit: &Circuit) {
        if self.adopt(circuit, catalog) {
            tracing::info!(tool = circuit.name(), "minted a circuit");
            self.on_learned.tell(circuit);
        }
    }

    /// Offers `circuit`, if it is new and fits these tools.
    pub(crate) fn adopt(&self, circuit: &Circuit, catalog: &Catalog) -> bool {
        if !self.is_on || catalog.find(&circuit.name()).is_some() {
            return false;
        }
        let mut minted = self.minted.lock();
        let is_new = minted.iter().all(|known| known.steps != circuit.steps);
        let is_welcome = is_new && minted.len() < CIRCUITS && circuit.tools(catalog).is_some();
        if is_welcome {
            minted.push(circuit.clone());
            self.offer(&minted, catalog);
        }
        is_welcome
    }

    pub(crate) fn all(&self) -> Vec<Circuit> {
        self.minted.lock().clone()
    }

    /// Those that can be called.
    pub(crate) fn offered(&self) -> Vec<Circuit> {
        if self.is_on { self.all() } else { Vec::new() }
    }

    fn offer(&self, circuits: &[Circuit], catalog: &Catalog) {
        let mut tools = Vec::new();
        for circuit in circuits {
            if let Some(steps) = circuit.tools(catalog) {
                tools.push(composite::tool(circuit, steps, &self.shaper));
            }
        }
        catalog.replace("sparda circuits", tools);
    }
}

impl Observer for Circuits {
    fn saw_read(&self, call: Call<'_>, tool: &Arc<Tool>, arguments: &Json<'_>, reply: &Reply) {
        self.record(call, tool, arguments, reply);
    }

    /// What follows a write depends on it, so no chain spans one.
    fn saw_write(&self, caller: &Caller) {
        self.trails.remove(&caller.id);
    }
}

impl Circuit {
    /// It depends on the structure alone, so it is the same after a restart and on every replica.
    pub(crate) fn name(&self) -> String {
        let short = |step: Option<&Step>| {
            let name = step.map_or("", |step| &step.tool).trim_start_matches("get_");
            name.chars().take(15).collect::<String>().trim_end_matches('_').to_owned()
        };
        let digest = Digest::of([json::to_string(&self.steps).as_bytes()]).to_string();
        format!(
            "circuit_{}_to_{}_{}",
            short(self.steps.first()),
            short(self.steps.last()),
            &digest[..5]
        )
    }

    /// The names of its tools, in order.
    pub(crate) fn chain(&self) -> Vec<&str> {
        self.steps.iter().map(|step| &*step.tool).collect()
    }

    /// The tools of its steps, if each is still an enabled read that takes what it is given.
    fn tools(&self, catalog: &Catalog) -> Option<Vec<Arc<Tool>>> {
        let mut tools: Vec<Arc<Tool>> = Vec::new();
        for step in &self.steps {
            let tool = catalog.find(&step.tool).filter(|tool| tool.disabled.is_none())?;
            let fits = |link: &Link| {
                // Everyone will read the field's name, and the keys of a map are someone's data.
                let is_public =
                    |from: &Arc<Tool>| Vocabulary::of([&**from, &*tool]).knows(&link.source());
                tool.schema().exact()["properties"].get(&link.argument).is_some()
                    && tools.last().is_some_and(is_public)
            };
            if Step::new(&tool, Vec::new())?.route != step.route || !step.links.iter().all(fits) {
                return None;
            }
            tools.push(tool);
        }
        (2..=STEPS).contains(&tools.len()).then_some(tools)
    }
}

impl Step {
    /// `None` unless `tool` is a harmless read of the app's own.
    fn new(tool: &Tool, links: Vec<Link>) -> Option<Self> {
        if tool.effect != Effect::Read {
            return None;
        }
        let route = tool.route()?;
        Some(Self { tool: tool.name.to_string(), route: route.to_string(), links })
    }
}

#[derive(Clone)]
struct Bytes;

impl Weighter<CallerId, Trail> for Bytes {
    fn weight(&self, _: &CallerId, trail: &Trail) -> u64 {
        let weigh = |read: &Arc<Read>| (read.data.len() + read.arguments.len()) * 2 + 1024;
        trail.iter().map(weigh).sum::<usize>() as u64
    }
}
