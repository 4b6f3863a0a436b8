//! Every tool that the server has: the app's, SPARDA's own, and those that come and go.

mod schema_text;
mod tool;

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, OnceLock},
};

use quick_cache::DefaultHashBuilder;
use sparda_core::{
    config::{Surface, ToolConfig},
    manifest::{Effect, Manifest, Method},
    path, suggest,
};
use tokio::{sync::watch, time::Instant};

pub(crate) use self::tool::{Listed, Target, Tool};
use crate::{base::settings::Settings, exchange::backend::route::Site};

pub(crate) struct Catalog {
    /// Fixed at startup, so that finding one takes no lock.
    fixed: HashMap<String, Arc<Tool>, DefaultHashBuilder>,
    current: watch::Sender<Arc<Snapshot>>,
}

/// The tools at one moment.
pub(crate) struct Snapshot {
    surface: Surface,
    /// By name.
    tools: BTreeMap<String, Arc<Tool>>,
    /// The names that each source of changing tools has added.
    sources: HashMap<String, Vec<String>>,
    listing: OnceLock<Vec<rmcp::model::Tool>>,
    gets_by_shape: OnceLock<HashMap<String, Vec<Arc<Tool>>>>,
    changed_at: Option<Instant>,
}

impl Catalog {
    pub(crate) fn new(
        manifest: &Manifest,
        site: &Arc<Site>,
        builtins: Vec<Tool>,
        settings: &Settings,
    ) -> Self {
        let entries = settings.config.tools.iter();
        let entries: HashMap<&str, &ToolConfig> =
            entries.map(|(key, entry)| (entry.name.as_deref().unwrap_or(key), entry)).collect();
        let routes = manifest.tools.iter().map(|generated| {
            let entry = entries.get(generated.name).copied();
            Tool::for_route(generated, manifest.types, site, settings).permitted(
                entry,
                generated.caution,
                settings,
            )
        });
        let tools: BTreeMap<_, _> =
            routes.chain(builtins).map(|tool| (tool.name.to_string(), Arc::new(tool))).collect();
        let fixed = tools.clone().into_iter().collect();
        let surface = settings.config.surface;
        let first = Snapshot {
            surface,
            tools,
            sources: HashMap::new(),
            listing: OnceLock::new(),
            gets_by_shape: OnceLock::new(),
            changed_at: None,
        };
        Self { fixed, current: watch::Sender::new(Arc::new(first)) }
    }

    pub(crate) fn find(&self, name: &str) -> Option<Arc<Tool>> {
        self.fixed.get(name).cloned().or_else(|| self.current.borrow().tools.get(name).cloned())
    }

    /// Finds a tool by its name or as `namespace.name`, where the name may leave out a namespace
    /// that it starts with.
    pub(crate) fn resolve(&self, command: &str) -> Option<Arc<Tool>> {
        self.find(command).or_else(|| {
            let (namespace, name) = command.split_once('.')?;
            let find = |name: &str| self.find(name).filter(|it| it.namespace == namespace);
            find(name).or_else(|| find(&format!("{namespace}_{name}")))
        })
    }

    pub(crate) fn snapshot(&self) -> Arc<Snapshot> {
        self.current.borrow().clone()
    }

    /// Yields each time that the tools change.
    pub(crate) fn changes(&self) -> watch::Receiver<Arc<Snapshot>> {
        self.current.subscribe()
    }

    /// Replaces the tools that `source` added before. It cannot take a name that is in use.
    pub(crate) fn replace(&self, source: &str, new: Vec<Tool>) {
        self.current.send_modify(|current| {
            let (mut tools, mut sources) = (current.tools.clone(), current.sources.clone());
            let names = sources.entry(source.to_owned()).or_default();
            for name in names.drain(..) {
                tools.remove(&name);
            }
            for tool in new {
                if tools.contains_key(&*tool.name) {
                    tracing::warn!(source, tool = &*tool.name, "another tool has this name");
                    continue;
                }
                names.push(tool.name.to_string());
                tools.insert(tool.name.to_string(), Arc::new(tool));
            }
            let (surface, changed_at) = (current.surface, Some(Instant::now()));
            *current = Arc::new(Snapshot {
                surface,
                tools,
                sources,
                listing: OnceLock::new(),
                gets_by_shape: OnceLock::new(),
                changed_at,
            });
        });
    }

    /// Says that no tool is called `name`, and which are nearly.
    pub(crate) fn unknown(&self, name: &str) -> String {
        let snapshot = self.snapshot();
        let mut near = suggest::ranked(name, snapshot.enabled().map(|tool| &*tool.name));
        near.truncate(3);
        let name = crate::base::text::excerpt(name, 64);
        match near.as_slice() {
            [] => format!("No tool is called `{name}`."),
            near => format!("No tool is called `{name}`. Nearest: {}.", near.join(", ")),
        }
    }
}

impl Snapshot {
    pub(crate) fn all(&self) -> impl Iterator<Item = &Arc<Tool>> {
        self.tools.values()
    }

    pub(crate) fn enabled(&self) -> impl Iterator<Item = &Arc<Tool>> {
        self.all().filter(|tool| tool.disabled.is_none())
    }

    /// The enabled tools that change a backend's data.
    pub(crate) fn enabled_writes(&self) -> impl Iterator<Item = &Arc<Tool>> {
        self.enabled().filter(|tool| tool.effect == Effect::Write && tool.backend().is_some())
    }

    /// The enabled reads that are `GET` routes.
    pub(crate) fn gets(&self) -> impl Iterator<Item = &Arc<Tool>> {
        let reads = self.enabled().filter(|tool| tool.effect == Effect::Read);
        reads.filter(|tool| tool.route().is_some_and(|route| route.method == Method::Get))
    }

    /// Those at this path, whatever they call its parameters.
    pub(crate) fn gets_at(&self, template: &str) -> &[Arc<Tool>] {
        let by_shape = self.gets_by_shape.get_or_init(|| {
            let mut by_shape = HashMap::<_, Vec<_>>::new();
            for (tool, route) in self.gets().filter_map(|tool| Some((tool, tool.route()?))) {
                by_shape.entry(shape(route.template.as_str())).or_default().push(tool.clone());
            }
            by_shape
        });
        by_shape.get(&shape(template)).map_or(&[], Vec::as_slice)
    }

    /// Whether the tools changed within the time that a client takes to reconnect.
    pub(crate) fn is_recent(&self) -> bool {
        self.changed_at.is_some_and(|moment| moment.elapsed().as_secs() < 5)
    }

    /// What `tools/list` answers.
    pub(crate) fn listing(&self) -> &[rmcp::model::Tool] {
        self.listing.get_or_init(|| {
            let has_writes = self.enabled_writes().next().is_some();
            let listed = self.enabled().filter(|tool| match tool.listed {
                Listed::Always => true,
                Listed::WithWrites => has_writes || self.surface == Surface::Flat,
                Listed::WhenFlat => self.surface == Surface::Flat,
            });
            listed.map(|tool| tool.listing(has_writes)).collect()
        })
    }
}

fn shape(template: &str) -> String {
    path::shape(template).map(|part| part.to_string()).collect()
}
