//! What is known of each tool, and of each caller's use of it.

use std::{
    collections::{BTreeMap, VecDeque},
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use parking_lot::{Mutex, RwLock};
use quick_cache::sync::Cache;

use super::{
    breaker::{CallerBreaker, ToolBreaker},
    counts::{Counts, Figures},
};
use crate::{
    base::caller::CallerId,
    call::{
        catalog::Tool,
        flywheel::{Constancy, behavior::Behavior},
    },
};

const TOOLS: usize = 65_536;
/// Pairs of a caller and a tool. Beyond this many, the least used are forgotten.
const USAGES: usize = 8192;

pub(crate) struct Vitals {
    tools: Cache<String, Arc<ToolVitals>>,
    usages: Cache<(CallerId, u64), Arc<Usage>>,
    next_id: AtomicU64,
}

/// One tool, across callers.
#[derive(Default)]
pub(crate) struct ToolVitals {
    /// Stands for the name in keys.
    pub(crate) id: u64,
    pub(crate) name: String,
    pub(crate) counts: Counts,
    pub(crate) breaker: Mutex<ToolBreaker>,
    pub(crate) constancy: RwLock<Constancy>,
    latencies: Mutex<VecDeque<Duration>>,
    /// See [`Figures::answered_at`].
    pub(super) answered_at: AtomicU64,
    pub(super) failed_at: AtomicU64,
}

/// One caller's use of one tool.
pub(crate) struct Usage {
    pub(crate) caller: CallerId,
    pub(crate) tool: Arc<ToolVitals>,
    pub(crate) counts: Counts,
    pub(crate) breaker: Mutex<CallerBreaker>,
    pub(crate) behavior: Mutex<Behavior>,
}

impl Vitals {
    pub(crate) fn new() -> Self {
        Self { tools: Cache::new(TOOLS), usages: Cache::new(USAGES), next_id: AtomicU64::new(0) }
    }

    pub(crate) fn usage(&self, tool: &Tool, caller: CallerId) -> Arc<Usage> {
        let tool = self.tool(&tool.name);
        let Ok(usage) = self.usages.get_or_insert_with(&(caller, tool.id), || {
            Ok::<_, Infallible>(Arc::new(Usage {
                caller,
                tool,
                counts: Counts::default(),
                breaker: Mutex::default(),
                behavior: Mutex::default(),
            }))
        });
        usage
    }

    pub(super) fn tool(&self, name: &str) -> Arc<ToolVitals> {
        let Ok(tool) = self.tools.get_or_insert_with(name, || {
            let id = self.next_id.fetch_add(1, Relaxed);
            let tool = ToolVitals { id, name: name.to_owned(), ..ToolVitals::default() };
            Ok::<_, Infallible>(Arc::new(tool))
        });
        tool
    }

    /// Of each tool that has been called, by anyone.
    pub(crate) fn figures(&self) -> BTreeMap<String, Figures> {
        let all = self.tools().map(|tool| (tool.name.clone(), tool.figures()));
        all.filter(|(_, figures)| figures.calls > 0).collect()
    }

    pub(crate) fn tools(&self) -> impl Iterator<Item = Arc<ToolVitals>> {
        self.tools.iter().map(|(_, tool)| tool)
    }

    pub(crate) fn usages(&self) -> impl Iterator<Item = Arc<Usage>> {
        self.usages.iter().map(|(_, usage)| usage)
    }
}

impl ToolVitals {
    fn figures(&self) -> Figures {
        Figures {
            answered_at: self.answered_at.load(Relaxed),
            failed_at: self.failed_at.load(Relaxed),
            ..self.counts.figures()
        }
    }

    /// Notes how long a success took. If that is an anomaly, returns how long one usually takes.
    pub(crate) fn slowdown(&self, took: Duration) -> Option<Duration> {
        const REMEMBERED: usize = 16;
        const ENOUGH: usize = 3;
        let mut recent = self.latencies.lock();
        // A median, so that one slow call does not hide the next, and a lasting change is adopted.
        let usual = (took > Duration::from_millis(200) && recent.len() >= ENOUGH).then(|| {
            let mut sorted = Vec::from(recent.clone());
            *sorted.select_nth_unstable(recent.len() / 2).1
        });
        recent.truncate(REMEMBERED - 1);
        recent.push_front(took);
        usual.filter(|usual| took > *usual * 10)
    }
}
