//! Notices every write through the app, by MCP or by ordinary HTTP.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::SeqCst},
};

use sparda_core::manifest::{Effect, Manifest};

use crate::backend::route::{Site, Template};

pub(crate) struct Activity {
    begun: AtomicU64,
    ended: AtomicU64,
    /// Routes with a harmless method that are known, or suspected, to have effects.
    unsafe_reads: Vec<Template>,
}

/// A stretch of time with no write in it. Two equal values mean that none happened between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Quiet(u64);

/// A write in progress, until it is dropped.
pub(crate) struct Writing(Arc<Activity>);

impl Activity {
    pub(super) fn new(manifest: &Manifest, site: &Site) -> Self {
        let tools = manifest.tools.iter().filter(|tool| tool.route.method.effect() == Effect::Read);
        let unsafe_reads =
            tools.filter(|tool| tool.effect == Effect::Write || tool.caution.is_some());
        Self {
            begun: AtomicU64::new(0),
            ended: AtomicU64::new(0),
            unsafe_reads: unsafe_reads.map(|tool| site.template(&tool.route)).collect(),
        }
    }

    pub(crate) fn begin(self: &Arc<Self>) -> Writing {
        self.begun.fetch_add(1, SeqCst);
        Writing(self.clone())
    }

    /// Begins a write if an ordinary request may be one.
    pub(crate) fn observe(self: &Arc<Self>, method: &str, path: &str) -> Option<Writing> {
        let is_write = !matches!(method, "GET" | "HEAD" | "OPTIONS")
            || self.unsafe_reads.iter().any(|route| route.capture(path).is_some());
        is_write.then(|| self.begin())
    }

    /// `None` while a write is in progress.
    pub(crate) fn quiet(&self) -> Option<Quiet> {
        let ended = self.ended.load(SeqCst);
        (self.begun.load(SeqCst) == ended).then_some(Quiet(ended))
    }
}

impl Drop for Writing {
    fn drop(&mut self) {
        self.0.ended.fetch_add(1, SeqCst);
    }
}
