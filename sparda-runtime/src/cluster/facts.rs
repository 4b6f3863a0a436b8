//! What is learned and counted, in the forms in which replicas pass it on.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    news::{Local, News},
    standing::Standing,
};
use crate::{
    call::health::{Health, counts::Figures, timeline::Interval},
    learn::{Learning, antibodies::Antibody, circuits::Circuit},
    overview::Totals,
};

const LASTING: Duration = Duration::from_secs(90 * 24 * 60 * 60);

/// Something that one replica has learned, and that holds on all.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Fact {
    Antibody(Antibody),
    Circuit(Circuit),
    Breaker(Standing),
}

impl Fact {
    pub(super) fn of_antibody(antibody: &Antibody) -> News {
        News::Fact(Self::Antibody(antibody.clone()))
    }

    pub(super) fn of_circuit(circuit: &Circuit) -> News {
        News::Fact(Self::Circuit(circuit.clone()))
    }

    /// All that this replica knows of those that are meant to last.
    pub(super) fn lasting(learning: &Learning) -> Vec<Self> {
        let antibodies = learning.antibodies.all().into_iter().map(Self::Antibody);
        antibodies.chain(learning.circuits.offered().into_iter().map(Self::Circuit)).collect()
    }

    /// A later fact with the same key replaces this one.
    pub(super) fn key(&self) -> String {
        match self {
            // The rules' antibody has a key of its own, so that it never overwrites a model's.
            Self::Antibody(antibody) if antibody.is_by_rules() => {
                format!("antibody:{}:rules", antibody.signature)
            }
            Self::Antibody(Antibody { signature, caller, .. }) => {
                format!("antibody:{signature}:{}", caller.as_deref().unwrap_or("model"))
            }
            Self::Circuit(circuit) => format!("circuit:{}", circuit.name()),
            Self::Breaker(standing) => format!("breaker:{}", standing.key()),
        }
    }

    /// How long Redis keeps it for replicas that start later.
    pub(super) fn lifetime(&self) -> Duration {
        match self {
            Self::Breaker(standing) => standing.lifetime(),
            Self::Antibody(_) | Self::Circuit(_) => LASTING,
        }
    }

    pub(super) fn adopt(self, local: &Local) {
        let Some(catalog) = local.catalog.upgrade() else { return };
        match self {
            Self::Antibody(antibody) => local.learning.antibodies.adopt(antibody),
            Self::Circuit(circuit) => _ = local.learning.circuits.adopt(&circuit, &catalog),
            Self::Breaker(standing) => standing.adopt(&local.health.vitals, &catalog),
        }
    }
}

/// One replica's calls.
#[derive(Serialize, Deserialize)]
pub(super) struct Tally {
    tools: BTreeMap<String, Figures>,
    /// The intervals that had any.
    timeline: Vec<Interval>,
}

impl Tally {
    pub(super) fn of(health: &Health) -> Self {
        let mut timeline = health.timeline.intervals();
        timeline.retain(|interval| interval.figures.calls > 0);
        Self { tools: health.vitals.figures(), timeline }
    }

    pub(super) fn add_to(&self, totals: &mut Totals) {
        for (name, figures) in &self.tools {
            totals.tools.entry(name.clone()).or_default().add(figures);
        }
        for interval in &self.timeline {
            if let Some(total) = totals.timeline.iter_mut().find(|it| it.ts == interval.ts) {
                total.figures.add(&interval.figures);
            }
        }
    }
}
