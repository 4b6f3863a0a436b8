//! What is learned, in the forms in which replicas pass it on.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    Learning, antibodies::Antibody, breaker::Standing, circuits::Circuit, timeline::Interval,
    vitals::Figures,
};
use crate::{catalog::Catalog, replicas::News};

/// Something that one replica has learned, and that holds on all.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Fact(Kind);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    Antibody(Antibody),
    Circuit(Circuit),
    Breaker(Standing),
}

/// One replica's calls.
#[derive(Serialize, Deserialize)]
pub(crate) struct Tally {
    tools: BTreeMap<String, Figures>,
    /// The intervals that had any.
    timeline: Vec<Interval>,
}

impl Fact {
    /// A later fact with the same key replaces this one.
    pub(crate) fn key(&self) -> String {
        match &self.0 {
            Kind::Antibody(antibody) => format!("antibody:{}", antibody.key()),
            Kind::Circuit(circuit) => format!("circuit:{}", circuit.name()),
            Kind::Breaker(standing) => format!("breaker:{}", standing.key()),
        }
    }

    /// How long the store keeps it for replicas that start later.
    pub(crate) fn lifetime(&self) -> Duration {
        match &self.0 {
            Kind::Breaker(standing) => standing.lifetime(),
            Kind::Antibody(_) | Kind::Circuit(_) => Duration::from_secs(90 * 24 * 60 * 60),
        }
    }
}

impl Learning {
    pub(super) fn share(&self, fact: Kind) {
        if let Some(replicas) = &self.replicas {
            replicas.tell(News::Fact(Fact(fact)));
        }
    }

    pub(crate) fn adopt(&self, fact: Fact, catalog: &Catalog) {
        match fact.0 {
            Kind::Antibody(antibody) => self.antibodies.adopt(antibody),
            Kind::Circuit(circuit) => _ = self.circuits.adopt(&circuit, catalog),
            Kind::Breaker(standing) => standing.adopt(&self.vitals, catalog),
        }
    }

    /// Those that are meant to last.
    pub(crate) fn facts(&self) -> Vec<Fact> {
        let antibodies = self.antibodies.all().into_iter().map(Kind::Antibody);
        antibodies.chain(self.circuits.offered().into_iter().map(Kind::Circuit)).map(Fact).collect()
    }

    pub(crate) fn tally(&self) -> Tally {
        let tools = self.vitals.tools().map(|tool| (tool.name.clone(), tool.counts.figures()));
        let mut timeline = self.timeline.intervals();
        timeline.retain(|interval| interval.figures.calls > 0);
        Tally { tools: tools.filter(|(_, figures)| figures.calls > 0).collect(), timeline }
    }

    /// Adds the other replicas' calls to this one's, by tool.
    pub(super) fn add_others(&self, tools: &mut BTreeMap<String, Figures>) {
        let Some(replicas) = &self.replicas else { return };
        for (name, figures) in replicas.tallies.lock().iter().flat_map(|tally| &tally.tools) {
            tools.entry(name.clone()).or_default().add(figures);
        }
    }

    /// The calls of all replicas over time.
    pub(super) fn whole_timeline(&self) -> Vec<Interval> {
        let mut timeline = self.timeline.intervals();
        let Some(replicas) = &self.replicas else { return timeline };
        for other in replicas.tallies.lock().iter().flat_map(|tally| &tally.timeline) {
            if let Some(own) = timeline.iter_mut().find(|own| own.ts == other.ts) {
                own.figures.add(&other.figures);
            }
        }
        timeline
    }
}
