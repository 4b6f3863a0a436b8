//! Finds an app's routes by evaluating the code that builds its router.
//!
//! One evaluator serves every framework, each of which describes itself in a vocabulary.

mod eval;
mod flatten;
mod interest;
mod model;
mod search;
#[cfg(test)]
mod tests;
pub(crate) mod vocabulary;

use syn::visit::{self, Visit};

pub use self::model::{App, Condition, Declared, Handler, Mount, QueryPart, Role, Route, Source};
use self::{interest::Interest, search::Search};
use crate::{
    diagnostic::Location,
    load::{CrateId, ModuleId, PackageId, Program, cfg},
    resolve::{Namespace, Res},
};

/// What to do about routes that cannot be followed.
const OVERRIDE: &str =
    "to expose a route from here, put `#[sparda::tool(route = \"GET /its/path\")]` on its handler";

/// Finds the routes of the app in `package`, or in the whole workspace.
///
/// The app is the router that is given to SPARDA, or else the largest one that is served.
pub fn find(program: &Program, package: Option<PackageId>) -> App<'_> {
    let crates = crates_of(program, package);
    let own = crates.iter().filter(|&&krate| package.is_none_or(|it| program[krate].package == it));
    let tools_calls = own
        .flat_map(|&krate| tools_calls(program, krate).into_iter().map(move |at| (krate, at)))
        .collect();
    App { tools_calls, ..Search::run(Interest::new(program, crates)) }
}

/// The crates of a package, and the libraries of the workspace that it is built from.
fn crates_of(program: &Program, package: Option<PackageId>) -> Vec<CrateId> {
    let Some(package) = package else {
        return program.members().flat_map(|member| program.crates(member)).collect();
    };
    let mut crates: Vec<_> = program.crates(package).collect();
    let mut next = 0;
    while let Some(&krate) = crates.get(next) {
        for dependency in program[program[krate].package]
            .dependencies
            .iter()
            .filter(|it| !it.dev && it.package != "sparda")
        {
            crates.extend(
                program.member_library(dependency).filter(|library| !crates.contains(library)),
            );
        }
        next += 1;
    }
    crates
}

/// Where a crate calls `sparda::tools!()`, outside tests.
fn tools_calls(program: &Program, krate: CrateId) -> Vec<Location> {
    struct Finder<'p> {
        program: &'p Program,
        module: ModuleId,
        found: Vec<Location>,
    }

    impl<'p> Visit<'p> for Finder<'p> {
        fn visit_block(&mut self, block: &'p syn::Block) {
            let outer = self.module;
            self.module = self.program.block_scope(outer, block);
            visit::visit_block(self, block);
            self.module = outer;
        }

        fn visit_item_fn(&mut self, function: &'p syn::ItemFn) {
            if cfg::conditions(&function.attrs, self.program[self.module].krate).is_some() {
                self.visit_block(&function.block);
            }
        }

        fn visit_macro(&mut self, mac: &'p syn::Macro) {
            match self.program.resolve(self.module, &mac.path, Namespace::Macro) {
                Some(Res::External(path)) if path.is("sparda", "tools") => {
                    self.found.extend(self.program.location(syn::spanned::Spanned::span(mac)));
                }
                _ => self.visit_input(mac.tokens.clone()),
            }
        }
    }

    impl Finder<'_> {
        /// Looks inside another macro's input, such as that of `select!`.
        fn visit_input(&mut self, tokens: proc_macro2::TokenStream) {
            use proc_macro2::TokenTree::{Group, Ident, Punct};
            let tokens: Vec<_> = tokens.into_iter().collect();
            for (index, token) in tokens.iter().enumerate() {
                match (token, tokens.get(index + 1)) {
                    (Group(group), _) => self.visit_input(group.stream()),
                    (Ident(name), Some(Punct(bang)))
                        if name == "tools" && bang.as_char() == '!' =>
                    {
                        self.found.extend(self.program.location(name.span()));
                    }
                    _ => {}
                }
            }
        }
    }

    if program[program[krate].package].dependencies.iter().all(|it| it.package != "sparda") {
        return Vec::new();
    }
    let modules = program.modules_where(krate, |text| {
        text.contains("tools") && text.contains("sparda") || text.contains("tools!")
    });
    let found = modules.into_iter().flat_map(|module| {
        let mut finder = Finder { program, module, found: Vec::new() };
        program.defs(module).iter().for_each(|&def| finder.visit_item(&program[def].item));
        finder.found
    });
    found.collect()
}
