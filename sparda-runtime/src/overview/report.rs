//! The state of each tool, as one caller or the operator may see it.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    sync::Arc,
};

use serde::Serialize;
use serde_json::{Value, json};
use sparda_core::manifest::Effect;
use tokio::time::Instant;

use super::Overview;
use crate::{
    base::{caller::Caller, events::Viewer},
    call::{
        catalog::Catalog,
        flywheel::Purity,
        health::{
            breaker::Quarantine,
            counts::Figures,
            vitals::{Usage, Vitals},
        },
    },
    learn::antibodies::Antibody,
};

/// The maps are by tool.
pub(super) struct Report {
    /// Of the tools that have been called.
    pub(super) stats: BTreeMap<String, Figures>,
    pub(super) purity: BTreeMap<String, Class>,
    pub(super) quarantine: BTreeMap<String, Quarantined>,
    pub(super) recycling: Value,
    pub(super) antibodies: Vec<Antibody>,
}

#[derive(Serialize)]
pub(super) struct Class {
    pub(super) class: Purity,
}

#[derive(Serialize)]
pub(super) struct Quarantined {
    /// The one that lasts longest.
    #[serde(flatten)]
    quarantine: Quarantine,
    /// For the operator: who has a quarantine of their own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    callers: Vec<String>,
}

impl Report {
    pub(super) fn for_caller(overview: &Overview, catalog: &Catalog, caller: &Caller) -> Self {
        let usages = usages(&overview.health.vitals, Some(caller));
        let stats = usages.map(|usage| (usage.tool.name.clone(), usage.counts.figures()));
        Self::new(overview, catalog, Some(caller), stats.collect())
    }

    /// With no `caller`, it is the operator's.
    pub(super) fn new(
        overview: &Overview,
        catalog: &Catalog,
        caller: Option<&Caller>,
        mut stats: BTreeMap<String, Figures>,
    ) -> Self {
        stats.retain(|_, figures| figures.calls > 0);
        let purity = purity(&overview.health.vitals, catalog);

        let obstacle = overview.flywheel.obstacle(caller);
        let served: u64 = stats.values().map(|figures| figures.served_from_memory).sum();
        let mut flywheel = json!({ "active": obstacle.is_none(), "servedFromMemory": served });
        if let Some(reason) = obstacle {
            flywheel["reason"] = json!(reason);
        }

        let viewer = caller.map_or(Viewer::Operator, Viewer::of);
        let mut antibodies = overview.learning.antibodies.seen_by(viewer);
        antibodies.retain(|antibody| purity.contains_key(antibody.tool()));
        Self {
            stats,
            purity,
            quarantine: quarantines(&overview.health.vitals, caller),
            recycling: json!({ "flywheel": flywheel }),
            antibodies,
        }
    }

    pub(super) fn summary(&self) -> Value {
        json!({
            "stats": self.stats,
            "purity": self.purity,
            "quarantine": self.quarantine,
            "recycling": self.recycling,
        })
    }
}

/// The caller's own, or with none, everyone's.
pub(super) fn usages(vitals: &Vitals, caller: Option<&Caller>) -> impl Iterator<Item = Arc<Usage>> {
    vitals.usages().filter(move |usage| caller.is_none_or(|caller| caller.id == usage.caller))
}

fn purity(vitals: &Vitals, catalog: &Catalog) -> BTreeMap<String, Class> {
    let now = Instant::now();
    let called: BTreeMap<_, _> = vitals.tools().map(|tool| (tool.name.clone(), tool)).collect();
    let mut purity = BTreeMap::new();
    for tool in catalog.snapshot().enabled().filter(|tool| tool.backend().is_some()) {
        let class = match (tool.effect, called.get(&*tool.name)) {
            (Effect::Write, _) => Purity::Erasing,
            (Effect::Read, Some(vitals)) => vitals.constancy.read().purity(now),
            (Effect::Read, None) => Purity::Unknown,
        };
        purity.insert(tool.name.to_string(), Class { class });
    }
    purity
}

fn quarantines(vitals: &Vitals, caller: Option<&Caller>) -> BTreeMap<String, Quarantined> {
    let mut all = BTreeMap::new();
    for tool in vitals.tools() {
        if let Some(quarantine) = tool.breaker.lock().gate.quarantine() {
            keep_longest(&mut all, &tool.name, quarantine);
        }
    }
    for usage in usages(vitals, caller) {
        let Some(quarantine) = usage.breaker.lock().gate.quarantine() else { continue };
        let entry = keep_longest(&mut all, &usage.tool.name, quarantine);
        if caller.is_none() {
            entry.callers.push(usage.caller.to_string());
        }
    }
    all
}

fn keep_longest<'a>(
    all: &'a mut BTreeMap<String, Quarantined>,
    tool: &str,
    quarantine: Quarantine,
) -> &'a mut Quarantined {
    match all.entry(tool.to_owned()) {
        Entry::Vacant(entry) => entry.insert(Quarantined { quarantine, callers: Vec::new() }),
        Entry::Occupied(entry) => {
            let known = entry.into_mut();
            if known.quarantine.retry_in_ms < quarantine.retry_in_ms {
                known.quarantine = quarantine;
            }
            known
        }
    }
}
