//! Restates a route's `cfg` for the package that calls `tools!()`, where it will be evaluated.
//!
//! `feature = "admin"` in another package speaks of that package's features, so it becomes the
//! features of the app that turn it on.

use std::collections::BTreeSet;

use quote::ToTokens;
use syn::{Meta, Token, punctuated::Punctuated};

use super::Planner;
use crate::{
    diagnostic::Diagnostic,
    load::{Dependency, PackageId, Program},
    routes::Route,
};

#[derive(Clone, PartialEq)]
pub(super) enum Predicate {
    Always(bool),
    When(String),
}

impl Planner<'_> {
    pub(super) fn predicate(&mut self, route: &Route) -> Predicate {
        let mut predicates = Vec::new();
        for cfg in &route.condition.cfg {
            let owner = self.program[cfg.krate].package;
            predicates.push(match (self.package, syn::parse_str(&cfg.predicate)) {
                (Some(app), Ok(meta)) if app != owner => self.restate(&meta, app, owner, route),
                _ => Predicate::When(cfg.predicate.to_string()),
            });
        }
        Predicate::all(predicates)
    }

    fn restate(
        &mut self,
        meta: &Meta,
        app: PackageId,
        owner: PackageId,
        route: &Route,
    ) -> Predicate {
        let name = meta.path().to_token_stream().to_string();
        let (problem, help) = match meta {
            Meta::List(list) => {
                let operands =
                    list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated);
                let operands = operands.unwrap_or_default().into_iter();
                let operands = operands.map(|operand| self.restate(&operand, app, owner, route));
                return match name.as_str() {
                    "any" => Predicate::any(operands),
                    "not" => Predicate::all(operands).negated(),
                    _ => Predicate::all(operands),
                };
            }
            Meta::NameValue(pair) if name == "feature" => {
                let feature = pair.value.to_token_stream().to_string().replace('"', "");
                if let Some(predicate) = enabling(self.program, app, (owner, &feature)) {
                    return predicate;
                }
                let forward = format!("{feature} = [\"{}/{feature}\"]", self.program[owner].name);
                (
                    format!("the feature `{feature}`"),
                    format!("forward it under [features]: `{forward}`"),
                )
            }
            _ if is_the_same_for_all_crates(&name) => {
                return Predicate::When(meta.to_token_stream().to_string());
            }
            _ => (format!("`cfg({name})`"), "make the route depend on a cargo feature".to_owned()),
        };
        let (app, owner) = (&self.program[app].name, &self.program[owner].name);
        let message = format!("`{app}` cannot tell whether {problem} of `{owner}` is on");
        let warning = Diagnostic::warning(message).at(route.location.clone());
        self.report(warning.note("the tools take it as off").help(help));
        Predicate::Always(false)
    }
}

fn is_the_same_for_all_crates(name: &str) -> bool {
    name.starts_with("target_") || matches!(name, "unix" | "windows" | "debug_assertions" | "panic")
}

/// When a build of `app` has another package's feature on, unless nothing in `app` asks for it.
fn enabling(program: &Program, app: PackageId, wanted: (PackageId, &str)) -> Option<Predicate> {
    let turns_on = |feature: Option<&str>| {
        let mut build = Build { program, target: wanted.0, on: BTreeSet::new() };
        build.turn_on(app, None);
        build.turn_on(app, feature);
        build.on.contains(&(wanted.0, Some(wanted.1.to_owned())))
    };
    if turns_on(None) {
        return Some(Predicate::Always(true));
    }
    let features = program[app].features.keys().filter(|it| turns_on(Some(it)));
    let mut features: Vec<_> = features.collect();
    if features.len() > 1 {
        features.retain(|feature| *feature != "default");
    }
    if features.is_empty() {
        return None;
    }
    Some(Predicate::any(features.iter().map(|it| Predicate::When(format!("feature = {it:?}")))))
}

/// Cargo's feature resolution, over the workspace and one package that may be outside it.
struct Build<'p> {
    program: &'p Program,
    target: PackageId,
    /// The packages in the build, and their features.
    on: BTreeSet<(PackageId, Option<String>)>,
}

impl Build<'_> {
    fn turn_on(&mut self, id: PackageId, feature: Option<&str>) {
        if !self.on.insert((id, feature.map(str::to_owned))) {
            return;
        }
        let package = &self.program[id];
        let dependencies = package.dependencies.iter().filter(|dependency| !dependency.dev);
        let Some(feature) = feature else {
            for dependency in dependencies {
                let features = dependency.features.iter().map(|feature| Some(feature.as_str()));
                for feature in features.chain([None]) {
                    self.turn_on_in(dependency, feature);
                }
            }
            return;
        };
        for implied in package.features.get(feature).into_iter().flatten() {
            let Some((name, feature)) = implied.split_once('/') else {
                self.turn_on(id, Some(implied));
                continue;
            };
            let name = name.trim_end_matches('?');
            let is_named =
                |it: &&Dependency| it.package == name || it.name == name.replace('-', "_");
            for dependency in dependencies.clone().filter(is_named) {
                self.turn_on_in(dependency, Some(feature));
            }
        }
    }

    fn turn_on_in(&mut self, dependency: &Dependency, feature: Option<&str>) {
        let mut packages = self.program.members().chain([self.target]);
        if let Some(id) = packages.find(|&id| self.program[id].name == dependency.package) {
            self.turn_on(id, feature);
        }
    }
}

impl Predicate {
    pub(super) fn all(operands: impl IntoIterator<Item = Self>) -> Self {
        Self::join("all", false, operands)
    }

    fn any(operands: impl IntoIterator<Item = Self>) -> Self {
        Self::join("any", true, operands)
    }

    fn join(name: &str, decisive: bool, operands: impl IntoIterator<Item = Self>) -> Self {
        let mut open = Vec::new();
        for operand in operands {
            match operand {
                Self::Always(value) if value == decisive => return operand,
                Self::When(text) if open.contains(&negation(&text)) => {
                    return Self::Always(decisive);
                }
                Self::When(text) if !open.contains(&text) => open.push(text),
                _ => {}
            }
        }
        match open.len() {
            0 => Self::Always(!decisive),
            1 => Self::When(open.remove(0)),
            _ => Self::When(format!("{name}({})", open.join(", "))),
        }
    }

    pub(super) fn negated(self) -> Self {
        match self {
            Self::Always(value) => Self::Always(!value),
            Self::When(text) => Self::When(negation(&text)),
        }
    }

    /// What goes inside `cfg(..)`, unless no attribute is needed.
    pub(super) fn into_cfg(self) -> Option<String> {
        match self {
            Self::Always(true) => None,
            Self::Always(false) => Some("false".to_owned()),
            Self::When(text) => Some(text),
        }
    }
}

fn negation(text: &str) -> String {
    let inner = text.strip_prefix("not(").and_then(|rest| rest.strip_suffix(')'));
    inner.map_or_else(|| format!("not({text})"), str::to_owned)
}
