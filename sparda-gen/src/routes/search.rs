//! Finds the outermost functions that build routers, and picks the app among what they serve.
//!
//! Starting from `main` would mean following every call in the program. So the search starts from
//! the functions that mention a framework, and moves out to their callers only where a router or a
//! path passes between the two.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashSet},
    rc::Rc,
};

use proc_macro2::Span;
use sparda_core::manifest::Method;

use super::{
    App, Source,
    eval::{self, Findings, Router, Text},
    flatten::{Flat, flatten},
    interest::Interest,
};
use crate::{
    diagnostic::{Diagnostic, Location, Severity},
    load::{CrateId, DefId, Program, TargetKind},
};

/// The steps that one search may take. A route needs a few dozen.
const FUEL: usize = 4_000_000;

/// How many of the routes that were left out a warning names.
const MAX_NAMED: usize = 3;

pub(super) struct Search<'p> {
    interest: Rc<Interest<'p>>,
    /// The entry functions, each with what it showed.
    entries: Vec<(DefId, Findings<'p>)>,
    fuel: usize,
}

/// A router that may be the app.
struct Candidate<'s, 'p> {
    entry: DefId,
    findings: &'s Findings<'p>,
    routers: Vec<(&'s Router<'p>, Span)>,
    flat: Flat<'p>,
    is_served: bool,
}

impl<'p> Search<'p> {
    pub(super) fn run(interest: Interest<'p>) -> App<'p> {
        let program = interest.program;
        let (examples, crates): (Vec<_>, _) =
            interest.crates.iter().partition(|&&it| program[it].kind == TargetKind::Example);
        let mut search = Self { interest: Rc::new(interest), entries: Vec::new(), fuel: FUEL };
        search.explore(&crates);
        // A library of routes shows its prefixes only in its examples.
        if !search.is_served()
            && crates.iter().all(|&it| {
                program[it].kind != TargetKind::Binary || search.interest.seed(it).is_empty()
            })
        {
            search.explore(&examples);
        }
        if !search.is_served() {
            search.widen();
        }
        search.choose()
    }

    fn is_served(&self) -> bool {
        self.entries.iter().any(|(_, it)| !it.mounts.is_empty() || !it.listeners.is_empty())
    }

    /// A library's users may call what its outermost function calls, with other arguments. Such a
    /// function takes that one's place if it has the same routes and more.
    fn widen(&mut self) {
        let program = self.interest.program;
        let paths = |findings: &Findings<'p>| -> BTreeSet<_> {
            let routers: Vec<_> = findings.largest.iter().map(|(it, span)| (it, *span)).collect();
            flatten(program, &routers).routes.into_iter().map(|it| (it.method, it.path)).collect()
        };
        for entry in &mut self.entries {
            let takes_arguments = |def: &DefId| {
                program[*def].function().is_some_and(|it| {
                    matches!(it.vis, syn::Visibility::Public(_)) && !it.sig.inputs.is_empty()
                })
            };
            let inner = entry.1.entered.iter().copied().filter(takes_arguments);
            let inner =
                sorted(inner.filter(|&def| def != entry.0 && self.interest.is_routing(def)));
            let mut known = paths(&entry.1);
            for def in inner {
                let findings = eval::evaluate(&self.interest, def, &mut self.fuel);
                let own = paths(&findings);
                if findings.failure.is_none() && own.len() > known.len() && own.is_superset(&known)
                {
                    (known, *entry) = (own, (def, findings));
                }
            }
        }
    }

    fn explore(&mut self, crates: &[CrateId]) {
        let program = self.interest.program;
        let mut pending: Vec<_> =
            crates.iter().flat_map(|&krate| self.interest.seed(krate)).collect();
        // Outer functions tend to sit in binaries and shallow modules, and take in the inner ones.
        let outermost_first = |&def: &DefId| {
            let module = program[def].module;
            (
                program[program[module].krate].kind == TargetKind::Library,
                program.ancestors(module).count(),
                program[def].name != "main",
            )
        };
        let mut climbed = HashSet::new();
        while !pending.is_empty() {
            pending.sort_by_key(outermost_first);
            let mut inner: HashSet<_> = self
                .entries
                .iter()
                .filter(|(_, it)| it.failure.is_none())
                .flat_map(|(def, it)| it.entered.iter().filter(move |it| *it != def))
                .copied()
                .collect();
            for def in pending {
                if inner.contains(&def) || self.fuel < FUEL / 100 {
                    continue;
                }
                let findings = eval::evaluate(&self.interest, def, &mut self.fuel);
                if findings.has_news() {
                    // An evaluation that was cut short does not stand for the functions that it entered.
                    let is_whole = findings.failure.is_none();
                    self.entries.retain(|(known, _)| {
                        *known != def && !(is_whole && findings.entered.contains(known))
                    });
                    inner.extend(findings.entered.iter().filter(|_| is_whole));
                    self.entries.push((def, findings));
                }
            }
            let incomplete = self.entries.iter().filter(|(def, findings)| {
                !climbed.contains(def) && findings.failure.is_none() && self.needs_caller(findings)
            });
            let incomplete: Vec<_> = incomplete.map(|&(def, _)| def).collect();
            incomplete.iter().for_each(|&def| self.interest.add(def));
            let names =
                incomplete.iter().map(|&def| self.interest.telltale(def)).collect::<HashSet<_>>();
            pending = crates
                .iter()
                .filter(|_| !names.is_empty())
                .flat_map(|&krate| self.interest.mentioning(krate, &names))
                .collect();
            pending.retain(|def| !incomplete.contains(def) || incomplete.len() > 1);
            climbed.extend(incomplete);
        }
    }

    fn needs_caller(&self, findings: &Findings<'p>) -> bool {
        let mounted = findings.mounts.iter().map(|it| (&it.router, Span::call_site()));
        let routers: Vec<_> = findings
            .listeners
            .iter()
            .chain(&findings.largest)
            .map(|(router, span)| (router, *span))
            .chain(mounted)
            .collect();
        findings.passes_routes || flatten(self.interest.program, &routers).needs_caller
    }

    fn choose(&self) -> App<'p> {
        let program = self.interest.program;
        let mut candidates = self.candidates();
        let mut app = App::default();
        app.unresolved
            .extend(self.entries.iter().filter_map(|(_, findings)| findings.failure.clone()));
        if candidates.is_empty() {
            return app;
        }
        let chosen = candidates.remove(0);
        // With the app in hand, a function that was cut short elsewhere is no reason to stop.
        if chosen.is_served && chosen.findings.failure.is_none() {
            app.unresolved.iter_mut().for_each(|it| it.severity = Severity::Warning);
        }
        app.warnings = chosen.left_out(program, &candidates);
        if let Some((first, others)) = chosen.findings.mounts.split_first() {
            let mut mount = first.mount.clone();
            mount.outer_layers.extend(others.iter().flat_map(|it| it.mount.outer_layers.clone()));
            mount.outer_layers = sorted(mount.outer_layers);
            app.mount = Some(mount);
        }
        let sources = chosen.findings.sources.iter().map(|(&def, &extent)| Source { def, extent });
        app.sources = sources.collect();
        app.sources.sort_by_cached_key(|it| {
            (
                program.def_path(it.def),
                program[it.def].ident().and_then(|it| program.location(it.span())),
            )
        });
        app.unread_prefixes = chosen.flat.unread_prefixes;
        app.routes = chosen.flat.routes;
        app.routes.sort_by(|a, b| {
            (&a.path, a.method, a.declared.rank).cmp(&(&b.path, b.method, b.declared.rank))
        });
        app.unresolved = sorted(
            [app.unresolved, chosen.flat.unresolved, chosen.findings.unresolved.clone()].concat(),
        );
        app.warnings = sorted(app.warnings.into_iter().chain(chosen.flat.warnings));
        app
    }

    /// Every router that may be the app, the likeliest first.
    fn candidates(&self) -> Vec<Candidate<'_, 'p>> {
        let program = self.interest.program;
        let (mut mounted, mut served, mut built) =
            (Vec::new(), Vec::<Candidate>::new(), Vec::new());
        for (entry, findings) in &self.entries {
            let candidate = |routers: Vec<_>, is_served| Candidate {
                entry: *entry,
                findings,
                flat: flatten(program, &routers),
                routers,
                is_served,
            };
            if !findings.mounts.is_empty() {
                mounted.push(candidate(
                    findings.mounts.iter().map(|it| (&it.router, it.span)).collect(),
                    true,
                ));
            }
            for (router, span) in &findings.listeners {
                // One app is often served in several ways, such as with and without TLS.
                let new = candidate(vec![(router, *span)], true);
                match served.iter_mut().find(|known| known.entry == *entry && known.is_mostly(&new))
                {
                    Some(known) => {
                        *known = candidate([&known.routers[..], &new.routers].concat(), true);
                    }
                    None => served.push(new),
                }
            }
            built.extend(
                findings
                    .largest
                    .iter()
                    .map(|(router, span)| candidate(vec![(router, *span)], false)),
            );
        }
        for candidates in [&mut mounted, &mut served, &mut built] {
            candidates.sort_by_cached_key(|it| {
                (Reverse(it.size()), it.flat.unresolved.len() + it.flat.warnings.len())
            });
        }
        // A router that dwarfs every listener's is the app, served in a way that was not recognised.
        // Unless it may be part of one of those, at a path that would then be a guess.
        let listened: BTreeSet<_> = served.iter().flat_map(Candidate::places).collect();
        let largest_served = served.first().map_or(0, Candidate::size);
        let dwarfs =
            built.iter().position(|it| it.places().difference(&listened).count() > largest_served);
        if let Some(index) = dwarfs.filter(|_| !served.iter().any(|it| it.flat.hides_prefixed)) {
            served.insert(0, built.remove(index));
        }
        mounted.into_iter().chain(served).chain(built).collect()
    }
}

impl Candidate<'_, '_> {
    /// Warnings that name the routes which were found and are not among its own.
    fn left_out(&self, program: &Program, others: &[Self]) -> Vec<Diagnostic> {
        const UNSERVED: &str = "not known to be served";
        let mut warnings = Vec::new();
        let mut warn = |missing: Vec<String>, cause: &str, span: Option<Span>| {
            let mut named = missing[..missing.len().min(MAX_NAMED)].join(", ");
            if missing.len() > MAX_NAMED {
                named += &format!(" and {} more", missing.len() - MAX_NAMED);
            }
            let warning = Diagnostic::warning(format!("left out {named}, {cause}"))
                .at(span.and_then(|it| program.location(it)))
                .note("tools come from the app given to SPARDA, or else from the largest one");
            warnings.extend((!missing.is_empty()).then_some(warning));
        };
        let mut known = self.places();
        for other in others {
            let missing = other
                .flat
                .routes
                .iter()
                .filter(|it| !known.contains(&(it.location.clone(), it.method)));
            warn(
                missing.map(|it| format!("`{} {}`", it.method, it.path)).collect(),
                if other.is_served { "served by another listener" } else { UNSERVED },
                other.routers.first().map(|(_, span)| *span),
            );
            known.extend(other.places());
        }
        // Whatever the evaluator lost track of is in no router at all.
        let mut known: HashSet<_> =
            others.iter().chain([self]).flat_map(|it| it.flat.written.clone()).collect();
        let paths = self
            .findings
            .paths
            .iter()
            .flat_map(|it| it.paths.iter().map(move |(_, path)| (it, path)));
        let (spans, lost): (Vec<_>, _) = paths
            .filter(|(prefix, path)| known.insert(prefix.written(path)))
            .map(|(prefix, path)| {
                (prefix.span, format!("`{}`", path.string.replace(Text::GAP, "…")))
            })
            .unzip();
        warn(lost, UNSERVED, spans.first().copied());
        warnings
    }

    fn size(&self) -> usize {
        self.flat.routes.iter().filter(|it| !it.any_method || it.method == Method::Get).count()
    }

    /// Where its routes are declared.
    fn places(&self) -> BTreeSet<(Location, Method)> {
        self.flat.routes.iter().map(|route| (route.location.clone(), route.method)).collect()
    }

    /// Whether most routes of the larger of the two are in both.
    fn is_mostly(&self, other: &Self) -> bool {
        let (mine, theirs) = (self.places(), other.places());
        2 * mine.intersection(&theirs).count() > mine.len().max(theirs.len())
    }
}

fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    items.into_iter().collect::<BTreeSet<_>>().into_iter().collect()
}
