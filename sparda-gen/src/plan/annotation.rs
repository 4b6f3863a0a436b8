//! Finds `#[sparda::tool]` and the doc comments beside it.

use std::collections::{BTreeMap, BTreeSet};

use sparda_core::syntax::ToolOptions;
use syn::{Attribute, Expr, ExprLit, Lit, Meta, spanned::Spanned};

use super::Planner;
use crate::{
    diagnostic::{Diagnostic, Location},
    load::{CrateId, DefId, Namespace, TargetKind, cfg},
    resolve::Res,
    routes::{Handler, Route},
};

pub(super) type Annotations = BTreeMap<DefId, Annotation>;

pub(super) struct Annotation {
    pub options: ToolOptions,
    pub location: Option<Location>,
}

impl Planner<'_> {
    pub(super) fn read_annotations(&mut self) {
        let program = self.program;
        let mut functions: BTreeSet<_> = self.app.routes.iter().filter_map(function_of).collect();
        functions.extend(self.crates().into_iter().flat_map(|it| program.functions(it, "tool")));
        for def in functions {
            let mut attributes = cfg::metas(program[def].attributes());
            attributes.retain(|attribute| self.is_tool_attribute(def, attribute));
            let Some(attribute) = attributes.first() else { continue };
            let options = match attribute {
                Meta::Path(_) => Ok(ToolOptions::default()),
                _ => attribute.require_list().and_then(|list| list.parse_args()),
            };
            let options = options.unwrap_or_else(|error| {
                self.report(
                    Diagnostic::error(error.to_string()).at(program.location(error.span())),
                );
                ToolOptions::default()
            });
            if let Some(second) = attributes.get(1) {
                let error = Diagnostic::error("this handler is already a tool")
                    .at(program.location(second.span()))
                    .help("put all options in one attribute");
                self.report(error);
            }
            let location = program.location(attribute.span());
            self.annotations.insert(def, Annotation { options, location });
        }
    }

    pub(super) fn annotation(&self, route: &Route) -> Option<&Annotation> {
        self.annotations.get(&function_of(route)?)
    }

    /// The handler's attribute, or else the route's declaration.
    pub(super) fn where_exposed(&self, route: &Route) -> Location {
        let attribute = self.annotation(route).and_then(|it| it.location.as_ref());
        attribute.unwrap_or(&route.location).clone()
    }

    /// rmcp has a `#[tool]` too, so a bare name has to be resolved.
    fn is_tool_attribute(&self, def: DefId, attribute: &Meta) -> bool {
        let words: Vec<_> = attribute.path().segments.iter().map(|it| &it.ident).collect();
        match words[..] {
            [krate, name] if krate == "sparda" => name == "tool",
            [name] if name == "doc" => false,
            _ => match self.program.resolve(
                self.program[def].module,
                attribute.path(),
                Namespace::Macro,
            ) {
                Some(Res::External(external)) => external.is("sparda", "tool"),
                Some(Res::Def(def)) => self.program.def_path(def) == "sparda_macros::tool",
                _ => false,
            },
        }
    }

    /// The crates of the workspace that the app is built from and that can name the attribute.
    fn crates(&self) -> Vec<CrateId> {
        let program = self.program;
        let mut crates: Vec<_> = program.members().flat_map(|it| program.crates(it)).collect();
        crates.retain(|&krate| {
            self.package.is_none_or(|package| program[krate].package == package)
                && (program[krate].kind != TargetKind::Example
                    || self.app.tools_calls.iter().any(|(caller, _)| *caller == krate))
        });
        let mut next = 0;
        while let Some(&krate) = crates.get(next) {
            let dependencies = program[program[krate].package].dependencies.iter();
            for library in
                dependencies.filter(|it| !it.dev).filter_map(|it| program.member_library(it))
            {
                if !crates.contains(&library) {
                    crates.push(library);
                }
            }
            next += 1;
        }
        crates.retain(|&krate| {
            program[program[krate].package].dependencies.iter().any(|it| it.package == "sparda")
        });
        crates
    }
}

pub(super) fn function_of(route: &Route) -> Option<DefId> {
    match route.handler {
        Handler::Function { def, .. } => Some(def),
        Handler::Closure { .. } | Handler::Opaque(_) => None,
    }
}

/// An item's doc comment, without its margin.
pub(super) fn docs(attributes: &[Attribute]) -> Option<String> {
    let mut lines = Vec::new();
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("doc")) {
        if let Meta::NameValue(pair) = &attribute.meta
            && let Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) = &pair.value
        {
            let text = text.value();
            for (index, line) in text.split('\n').enumerate() {
                let starred = line.trim_start().strip_prefix('*').filter(|_| index > 0);
                lines.push(starred.unwrap_or(line).trim_end().to_owned());
            }
        }
    }
    let indents = lines.iter().filter_map(|line| line.find(|c| c != ' '));
    let margin = indents.min()?;
    let lines: Vec<_> = lines.iter().map(|line| line.get(margin..).unwrap_or_default()).collect();
    Some(lines.join("\n").trim().to_owned())
}
