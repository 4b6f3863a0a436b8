//! Finds an app's routes by evaluating the code that builds its router.
//!
//! One evaluator serves every framework, each of which describes itself in a vocabulary. To teach
//! it a new method, add a line to `framework/*/routing.rs` and a fixture to `tests`.

mod eval;
mod flatten;
mod interest;
mod model;
mod search;
#[cfg(test)]
mod tests;
mod tools_calls;

pub(crate) use self::model::{App, Condition, Extent, Handler, Mount, Route, Source, Written};
use self::{interest::Interest, search::Search, tools_calls::tools_calls};
pub(crate) use crate::framework::routing::{Declared, QueryPart};
use crate::load::{CrateId, PackageId, Program, TargetKind};

/// What to do about routes that cannot be followed.
const OVERRIDE: &str =
    "to expose a route from here, put `#[sparda::tool(route = \"GET /its/path\")]` on its handler";

/// Finds the routes of the app in `package`, or in the whole workspace.
///
/// The app is the router that is given to SPARDA, or else the largest one that is served.
pub(crate) fn find(program: &Program, package: Option<PackageId>) -> App<'_> {
    let crates = crates_of(program, package);
    let own = crates.iter().filter(|&&krate| package.is_none_or(|it| program[krate].package == it));
    let tools_calls = own
        .flat_map(|&krate| tools_calls(program, krate).into_iter().map(move |at| (krate, at)))
        .collect();
    let mut dependents = package.map(|it| dependents_of(program, it)).unwrap_or_default();
    dependents.retain(|krate| !crates.contains(krate));
    App { tools_calls, ..Search::run(Interest::new(program, crates, dependents)) }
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

/// The libraries and binaries of the workspace's other packages that are built from a package.
fn dependents_of(program: &Program, package: PackageId) -> Vec<CrateId> {
    let Some(library) = program.library(package) else { return Vec::new() };
    let mut dependents = Vec::new();
    for member in program.members().filter(|&member| member != package) {
        if crates_of(program, Some(member)).contains(&library) {
            dependents.extend(program.crates(member));
        }
    }
    dependents.retain(|&krate| program[krate].kind != TargetKind::Example);
    dependents
}
