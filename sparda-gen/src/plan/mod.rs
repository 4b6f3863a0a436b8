//! Decides which routes become tools, under which names and with which options.

mod addresses;
mod annotation;
mod api;
mod builds;
mod caution;
mod conditions;
mod description;
mod fields;
mod listing;
mod names;
mod namespace;
mod pins;
mod port;
mod previous;
mod readable_json;
mod redacted_types;
mod redaction;
mod shared_types;
mod sources;
mod spelling;
#[cfg(test)]
mod tests;
mod tool;
mod wording;
mod workflows;

use std::collections::BTreeSet;

use sparda_core::{
    manifest::{self, Manifest},
    syntax::Watchlist,
};

use self::{addresses::Address, annotation::Annotations, namespace::Prefix, sources::Sources};
pub(crate) use self::{
    api::{Api, Described},
    port::Port,
    previous::Previous,
};
pub use self::{listing::Listed, previous::Change};
use crate::{
    config_file::{ConfigFile, EntryEdit},
    diagnostic::Diagnostic,
    load::{PackageId, Program},
    routes::{self, App, Handler},
    text::leak,
};

/// What a plan is made from.
#[derive(Clone, Copy)]
pub(crate) struct Inputs<'p> {
    /// The source.
    pub(crate) program: &'p Program,
    /// The package that calls `tools!()`, or none for the whole workspace.
    pub(crate) package: Option<PackageId>,
    /// `sparda.json`.
    pub(crate) config: &'p ConfigFile,
    /// The tools as they were last generated.
    pub(crate) previous: &'p Previous,
}

/// An app's tools, and what was noticed on the way to them.
pub struct Plan {
    /// The name of the app's package.
    pub(crate) app: &'static str,
    /// The package's description.
    pub(crate) description: &'static str,
    /// The tools, by name. One whose handler depends on `cfg` is here once for each.
    pub tools: Vec<Conditional<manifest::Tool>>,
    /// The types that the tools' schemas refer to.
    pub(crate) types: Vec<manifest::SharedType>,
    /// The routes that are not tools.
    pub(crate) other_routes: Vec<manifest::Route>,
    /// The suggested workflows.
    pub(crate) workflows: Vec<Conditional<manifest::Workflow>>,
    /// What keeps `tools` in `sparda.json` in step.
    pub(crate) edits: Vec<EntryEdit>,
    /// Errors and warnings, in source order, `unresolved` among them.
    pub diagnostics: BTreeSet<Diagnostic>,
    /// The places that may add routes and could not be followed.
    pub unresolved: Vec<Diagnostic>,
    /// The warnings among `diagnostics` that are about how the app is written. No setting ends them.
    pub remarks: BTreeSet<Diagnostic>,
    /// The port that the app most likely listens on.
    pub(crate) port: Port,
    /// Whether the app has nothing of its own where SPARDA serves.
    pub(crate) is_path_free: bool,
    /// Whether the app calls `tools!()` yet.
    pub is_mounted: bool,
    sources: Sources,
}

/// Something that exists in some builds only.
pub struct Conditional<T> {
    /// What goes inside `cfg(..)` in the package that calls `tools!()`, if anything.
    pub cfg: Option<String>,
    /// The thing itself.
    pub value: T,
}

impl Plan {
    /// Plans the tools. The plan is of use only if none of its diagnostics is an error.
    pub(crate) fn new(inputs: Inputs) -> Self {
        Planner::new(inputs).plan().0
    }

    /// The manifest for a runtime outside the app. That cannot know how the app was built, so it
    /// gets every conditional tool.
    pub fn manifest(&self) -> Manifest {
        let mut tools: Vec<_> = self.tools.iter().map(|tool| tool.value).collect();
        tools.dedup_by_key(|tool| tool.name);
        Manifest {
            version: manifest::VERSION,
            app: self.app,
            description: self.description,
            tools: tools.leak(),
            types: self.types.clone().leak(),
            other_routes: self.other_routes.clone().leak(),
            workflows: self.workflows.iter().map(|flow| flow.value).collect::<Vec<_>>().leak(),
        }
    }

    /// Fingerprints what the plan was derived from, given `sparda.json` after its `edits`.
    pub(crate) fn watchlist(&self, config: &ConfigFile) -> Watchlist {
        self.sources.watchlist(&config.values)
    }
}

/// The state that the steps share. Each step is in the module named for it.
struct Planner<'p> {
    program: &'p Program,
    package: Option<PackageId>,
    config: &'p ConfigFile,
    previous: &'p Previous,
    app: App<'p>,
    annotations: Annotations,
    /// What most paths start with, once the tools are named.
    prefix: Prefix,
    sources: Sources,
    used_types: BTreeSet<String>,
    diagnostics: BTreeSet<Diagnostic>,
    remarks: BTreeSet<Diagnostic>,
}

impl<'p> Planner<'p> {
    fn new(Inputs { program, package, config, previous }: Inputs<'p>) -> Self {
        Self {
            program,
            package,
            config,
            previous,
            app: routes::find(program, package),
            annotations: Annotations::new(),
            prefix: Prefix::default(),
            sources: Sources::default(),
            used_types: BTreeSet::new(),
            diagnostics: BTreeSet::new(),
            remarks: BTreeSet::new(),
        }
    }

    fn plan(mut self) -> (Plan, Vec<Address<'p>>) {
        self.read_annotations();
        let mut addresses = self.addresses();
        self.attach_entries(&mut addresses);
        self.expose(&mut addresses);
        self.name(&mut addresses);
        let redacted = self.redacted_types(&addresses);
        let mut tools: Vec<_> = addresses.iter().flat_map(|it| self.tools(it, &redacted)).collect();
        tools.sort_by_key(|tool| tool.planned.value.name);
        let types = shared_types::write_schemas(&mut tools);
        let edits = self.entry_edits(&addresses, &tools);
        self.check_outer_layers();
        let is_path_free = self.check_path_is_free(&addresses);
        self.check_types_are_used();
        self.watch(&addresses);

        let others = addresses.iter().filter(|address| address.name.is_none());
        let other_routes = others.map(|address| self.route(address)).collect();
        let port = port::of(self.program, &self.app);
        let App { unresolved, warnings, tools_calls, .. } = self.app;
        self.remarks.extend(unresolved.iter().cloned().chain(warnings));
        self.remarks.extend(self.program.diagnostics());
        self.diagnostics.extend(self.remarks.iter().cloned());
        self.remarks.retain(|it| !it.is_error());
        let plan = Plan {
            app: leak(self.package.map_or("app", |package| &self.program[package].name)),
            description: leak(
                self.package.map_or("", |package| &self.program[package].description),
            ),
            workflows: workflows::suggest(&tools),
            tools: tools.into_iter().map(|tool| tool.planned).collect(),
            types,
            other_routes,
            edits,
            diagnostics: self.diagnostics,
            unresolved,
            remarks: self.remarks,
            port,
            is_path_free,
            is_mounted: !tools_calls.is_empty(),
            sources: self.sources,
        };
        (plan, addresses)
    }

    fn check_outer_layers(&mut self) {
        if self.config.values.allow_outer_layers {
            return;
        }
        for layer in self.app.mount.iter().flat_map(|mount| &mount.outer_layers) {
            let error = Diagnostic::error("tool calls would bypass this layer")
                .at(layer.clone())
                .label("wrapped around the result of `mount`")
                .help(
                    "add the layer to the router before `mount`; if tool calls must not pass \
                     through it, wrap the result as a tower service, and set \
                     `\"allowOuterLayers\": true` in sparda.json",
                );
            self.diagnostics.insert(error);
        }
    }

    /// SPARDA takes every request at or below its path.
    fn check_path_is_free(&mut self, addresses: &[Address]) -> bool {
        let own = self.config.values.endpoint();
        let routes = addresses.iter().map(|it| (&it.routes[0].path, &it.routes[0].location));
        let services = self.app.unread_prefixes.iter().map(|(path, location)| (path, location));
        let mut is_free = true;
        for (path, location) in routes.chain(services) {
            if path.strip_prefix(own).is_some_and(|rest| rest.is_empty() || rest.starts_with('/')) {
                let warning =
                    Diagnostic::warning(format!("SPARDA serves `{own}`, and hides this route"))
                        .at(location.clone())
                        .help("give SPARDA another `path` in sparda.json, and end `url` with it");
                self.diagnostics.insert(warning);
                is_free = false;
            }
        }
        is_free
    }

    fn check_types_are_used(&mut self) {
        for name in self.config.values.types.keys().filter(|&it| !self.used_types.contains(it)) {
            let warning = Diagnostic::warning(format!("no tool uses the type `{name}`"))
                .at(self.config.location(&["types", name]))
                .help("spell it as the warning about that type does, or remove it");
            self.diagnostics.insert(warning);
        }
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.insert(diagnostic);
    }
}

fn handler_name(program: &Program, handler: &Handler) -> String {
    match handler {
        Handler::Function { def, .. } => program.def_path(*def),
        Handler::Closure { .. } => "{closure}".to_owned(),
        Handler::Opaque(text) => text.clone(),
    }
}
