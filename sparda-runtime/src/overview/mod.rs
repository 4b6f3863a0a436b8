//! What the runtime has seen and learned, as an agent or the operator is shown it.

mod context;
mod report;
mod resources;

use std::{collections::BTreeMap, sync::Arc};

use serde_json::{Map, Value, json};

pub(crate) use self::context::tools;
use self::report::Report;
use crate::{
    base::{caller::Caller, clock, events::Events, settings::Settings},
    call::{
        catalog::Catalog,
        flywheel::Flywheel,
        health::{Health, SCRIPTS, counts::Figures, timeline::Interval},
    },
    learn::Learning,
};

pub(crate) struct Overview {
    pub(crate) settings: Arc<Settings>,
    pub(crate) health: Arc<Health>,
    pub(crate) flywheel: Arc<Flywheel>,
    pub(crate) events: Arc<Events>,
    pub(crate) learning: Arc<Learning>,
    pub(crate) offers_scripts: bool,
    /// The parts that have more to tell the operator.
    pub(crate) reporters: Vec<Reporter>,
}

pub(crate) type Reporter = Box<dyn Fn(&Catalog, &mut Totals) + Send + Sync>;

/// The operator's figures, which each [`Reporter`] may add to.
pub(crate) struct Totals {
    pub(crate) tools: BTreeMap<String, Figures>,
    pub(crate) timeline: Vec<Interval>,
    pub(crate) warnings: Vec<String>,
    /// Further members of the statistics.
    pub(crate) sections: Map<String, Value>,
}

impl Overview {
    /// `GET /mcp/stats` for an agent, who is shown what is their own.
    pub(crate) fn stats_for(&self, catalog: &Catalog, caller: &Caller) -> Value {
        let mut stats = Report::for_caller(self, catalog, caller).summary();
        stats["warnings"] = self.learning.warnings().into();
        stats
    }

    /// `GET /mcp/stats` for the operator, who is shown everything.
    pub(crate) fn all_stats(&self, catalog: &Catalog) -> Value {
        let mut totals = Totals {
            tools: self.health.vitals.figures(),
            timeline: self.health.timeline.intervals(),
            warnings: self.learning.warnings(),
            sections: Map::new(),
        };
        for reporter in &self.reporters {
            reporter(catalog, &mut totals);
        }
        let scripts = totals.tools.remove(SCRIPTS).unwrap_or_default();
        let report = Report::new(self, catalog, None, totals.tools);
        let circuits = self.learning.circuits.offered();
        let circuits = circuits.iter().map(|it| json!({ "name": it.name(), "steps": it.chain() }));
        let (answers, bytes) = self.flywheel.size();

        let mut stats = report.summary();
        stats["circuits"] = circuits.collect();
        stats["immuneMemory"] = json!(report.antibodies);
        stats["timeline"] = json!(totals.timeline);
        stats["recycling"]["flywheel"]["held"] = json!({ "answers": answers, "bytes": bytes });
        stats["recycling"]["suggestions"] = self.recycling_suggestions();
        stats["recycling"]["flywheel"]["limit"] = self.flywheel.limit().into();
        stats["scripts"] = json!(scripts);
        stats["scripts"]["offered"] = self.offers_scripts.into();
        stats["startedAt"] = self.health.timeline.started_unix_ms.into();
        stats["writesOn"] = self.settings.writes_on.into();
        stats["warnings"] = totals.warnings.into();
        for (name, section) in totals.sections {
            stats[name] = section;
        }
        stats
    }

    /// The tools whose answers have been stable enough to deserve `recycle_ms`.
    fn recycling_suggestions(&self) -> Value {
        let mut suggestions = BTreeMap::new();
        for tool in self.health.vitals.tools() {
            if let Some(unchanged) = tool.constancy.read().deserves_longer_reuse() {
                let suggestion =
                    json!({ "unchangedForMs": clock::millis(unchanged), "recycle_ms": 30_000 });
                suggestions.insert(tool.name.clone(), suggestion);
            }
        }
        json!(suggestions)
    }
}
