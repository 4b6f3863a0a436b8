//! Unfolds a router value into a plain list of routes.

use std::collections::{HashMap, HashSet, hash_map};

use proc_macro2::Span;
use sparda_core::manifest::Method;

use super::{
    Handler, OVERRIDE, Route, Written,
    eval::{Addition, Guard, Prefix, Router, Text, WrittenPath},
};
use crate::{
    diagnostic::{Diagnostic, Location},
    framework::{Framework, routing::USUAL_METHODS},
    load::Program,
};

/// A router that branches into itself can double at every line.
const MAX_ADDITIONS: usize = 500_000;

#[derive(Default)]
pub(super) struct Flat<'p> {
    pub(super) routes: Vec<Route<'p>>,
    pub(super) unresolved: Vec<Diagnostic>,
    pub(super) warnings: Vec<Diagnostic>,
    /// The prefixes that have something under them which could not be followed.
    pub(super) unread_prefixes: Vec<(String, Location)>,
    /// Whether a caller of the entry function may know what is missing.
    pub(super) needs_caller: bool,
    /// Whether one of the app's routers may be under a prefix where it could not be followed.
    pub(super) hides_prefixed: bool,
    /// The paths that were come across, by where they are written.
    pub(super) written: HashSet<WrittenPath>,
    guards: Vec<Guard>,
    /// The position of each route, by what makes it the same route.
    known: HashMap<(Method, String, String), usize>,
}

/// The routes of some routers that are alternatives for one app.
pub(super) fn flatten<'p>(program: &'p Program, routers: &[(&Router<'p>, Span)]) -> Flat<'p> {
    let mut walk = Walk { program, flat: Flat::default(), around: Vec::new(), layers: Vec::new() };
    for &(router, span) in routers {
        if router.size() > MAX_ADDITIONS {
            let error = Diagnostic::error("this router has too many routes to list")
                .at(program.location(span))
                .note(format!("the limit is {MAX_ADDITIONS}, counting each branch and prefix"));
            walk.flat.unresolved.push(error);
        } else {
            walk.router(router, &Guard::default(), Admitted::default());
        }
    }
    let mut flat = walk.flat;
    flat.routes
        .iter_mut()
        .zip(&flat.guards)
        .for_each(|(route, guard)| route.condition = guard.condition());
    flat
}

struct Walk<'r, 'p> {
    program: &'p Program,
    flat: Flat<'p>,
    /// The prefixes around the current addition, outermost first, each with its router.
    around: Vec<(&'r Router<'p>, &'r Prefix, &'r Text)>,
    /// The middleware around the current addition.
    layers: Vec<&'r Written<'p>>,
}

/// What the routers around the current addition let through.
#[derive(Clone, Copy, Default)]
struct Admitted<'r> {
    methods: Option<&'r [Method]>,
    is_guarded: bool,
}

impl<'r, 'p> Walk<'r, 'p> {
    fn router(&mut self, router: &'r Router<'p>, guard: &Guard, admitted: Admitted<'r>) {
        let admitted = Admitted {
            methods: router.methods.as_deref().or(admitted.methods),
            is_guarded: router.is_guarded || admitted.is_guarded,
        };
        let Some(prefix) = &router.prefix else { return self.additions(router, guard, admitted) };
        for (further, text) in prefix.paths.iter() {
            self.flat.written.insert(prefix.written(text));
            self.around.push((router, prefix, text));
            self.additions(router, &guard.and(further), admitted);
            self.around.pop();
        }
    }

    fn additions(&mut self, router: &'r Router<'p>, guard: &Guard, admitted: Admitted<'r>) {
        if guard.is_impossible() {
            return;
        }
        let additions = router.additions();
        let outer_layers = self.layers.len();
        self.layers.extend(additions.iter().rev().flat_map(|addition| layers(addition)));
        // An axum layer goes around the routes before it, and the others' around them all.
        let wraps_all = router.builder.vocabulary.framework != Framework::Axum;
        for (index, &addition) in additions.iter().enumerate() {
            if !wraps_all {
                self.layers.truncate(self.layers.len() - layers(addition).len());
            }
            match addition {
                Addition::Layer(_) | Addition::Transform(_) => {}
                Addition::Group(further, inner) => {
                    self.router(inner, &guard.and(further), admitted);
                }
                Addition::Hole { diagnostic, from_caller, foreign } => {
                    self.flat.hides_prefixed |= !foreign
                        && self
                            .around
                            .iter()
                            .any(|(_, prefix, text)| prefix.is_base && text.string.len() > 1);
                    self.flat.needs_caller |= from_caller;
                    self.flat.unresolved.push(Diagnostic::clone(diagnostic));
                    self.flat.unread_prefixes.extend(self.prefix());
                }
                Addition::Handler(handling) => {
                    let span =
                        self.around.last().map_or(handling.span, |(_, prefix, _)| prefix.span);
                    let location = self
                        .program
                        .location(span)
                        .or_else(|| self.program.location(handling.span));
                    let (Some((path, base_at)), Some(location)) = (self.path(), location) else {
                        continue;
                    };
                    let methods = if handling.methods.is_empty() {
                        admitted.methods
                    } else {
                        Some(&handling.methods[..])
                    };
                    for &method in methods.unwrap_or(&USUAL_METHODS) {
                        let route = Route {
                            method,
                            any_method: methods.is_none(),
                            path: path.clone(),
                            base_at,
                            is_guarded: admitted.is_guarded,
                            handler: handling.handler.clone(),
                            condition: Default::default(),
                            location: location.clone(),
                            framework: router.builder.vocabulary.framework,
                            declared: handling.declared.clone(),
                            layers: self.layers.iter().copied().cloned().collect(),
                            transform: match additions.get(index + 1) {
                                Some(Addition::Transform(it)) => Some(Written::clone(it)),
                                _ => None,
                            },
                        };
                        self.add(route, guard);
                    }
                }
            }
        }
        self.layers.truncate(outer_layers);
    }

    /// The prefixes around the current addition as they are written, and where the last one is.
    fn prefix(&self) -> Option<(String, Location)> {
        let location = self.program.location(self.around.last()?.1.span)?;
        let mut path = String::new();
        for (router, _, text) in self.around.iter().rev() {
            path = (router.builder.join)(&text.string, &path);
        }
        Some((format!("/{}", path.trim_start_matches('/')), location))
    }

    /// The whole path of the current addition, and where its run-time prefix goes.
    fn path(&mut self) -> Option<(String, Option<usize>)> {
        const BASE: &str = "/\0";
        let mut path = String::new();
        for &(router, prefix, text) in self.around.iter().rev() {
            self.flat.needs_caller |= text.from_caller;
            let at =
                || self.program.location(prefix.argument).or(self.program.location(prefix.span));
            let own = match text.string.rsplit_once(Text::GAP) {
                None => text.string.to_string(),
                Some((before, after))
                    if text.unread.is_none()
                        && is_whole_segments(before, after, prefix.is_base)
                        && !path.trim_start_matches(BASE).contains(Text::GAP)
                        && (!path.starts_with(BASE) || after.trim_matches('/').is_empty()) =>
                {
                    let warning = Diagnostic::warning(
                        "this prefix is known only at run time, and is taken as empty",
                    )
                    .help("if it is not, set SPARDA_BASE_PATH or call `.base_path(..)`");
                    self.flat.warnings.push(warning.at(at()));
                    let slash = if after.is_empty() || after.starts_with('/') { "" } else { "/" };
                    path = path.trim_start_matches(BASE).to_owned();
                    format!("{BASE}{slash}{after}")
                }
                Some(_) => {
                    let cause = format!(
                        "part of it is {}",
                        text.unread.unwrap_or("known only at run time")
                    );
                    let warning = Diagnostic::warning("cannot work out this path").label(cause);
                    self.flat.unresolved.push(warning.at(at()).help(OVERRIDE));
                    return None;
                }
            };
            path = (router.builder.join)(&own, &path);
        }
        if !path.starts_with('/') {
            path.insert(0, '/');
        }
        let base_at = path.find(BASE);
        let path = path.replace(BASE, "");
        Some((if path.is_empty() { "/".to_owned() } else { path }, base_at))
    }

    /// Adds a route, or widens the guard of the same one from another branch.
    fn add(&mut self, route: Route<'p>, guard: &Guard) {
        let flat = &mut self.flat;
        let handler = match &route.handler {
            Handler::Function { def, .. } => format!("{def:?} {:?}", route.declared),
            _ => route.location.to_string(),
        };
        match flat.known.entry((route.method, route.path.clone(), handler)) {
            hash_map::Entry::Occupied(known) => {
                let index = *known.get();
                flat.routes[index].is_guarded |= route.is_guarded;
                flat.guards[index] = flat.guards[index].or(guard);
                flat.routes[index].base_at = flat.routes[index].base_at.or(route.base_at);
            }
            hash_map::Entry::Vacant(new) => {
                new.insert(flat.routes.len());
                flat.routes.push(route);
                flat.guards.push(guard.clone());
            }
        }
    }
}

/// The middleware that an addition adds. Layers that are added in a branch are a group of their own.
fn layers<'r, 'p>(addition: &'r Addition<'p>) -> Vec<&'r Written<'p>> {
    match addition {
        Addition::Layer(layer) => vec![layer],
        Addition::Group(_, branch) if branch.handler_count() == 0 && branch.prefix.is_none() => {
            branch.additions().into_iter().flat_map(layers).collect()
        }
        _ => Vec::new(),
    }
}

/// Whether the gap between two pieces of a path can stand for whole segments at its start, which
/// alone can be taken as empty. `is_base` says that further segments follow the path.
fn is_whole_segments(before: &str, after: &str, is_base: bool) -> bool {
    // In `{base}api`, the setting must end with a slash. In `/{name}.json`, it need not.
    let is_bare = after.is_empty() || !before.ends_with('/');
    before.chars().all(|c| c == '/' || c == Text::GAP)
        && (after.starts_with('/') || is_base && is_bare)
}
