//! Works out which package of a workspace a command is about.

use std::{env, path::Path};

use sparda_core::{config, suggest};

use super::{Failure, Selection};
use crate::{
    diagnostic::Diagnostic,
    load::{PackageId, Program},
};

/// The package that was named or that the command was run in, if it uses SPARDA; otherwise those
/// in the workspace that do; otherwise the one that is about to.
pub(super) fn apps(program: &Program, selection: &Selection) -> Result<Vec<PackageId>, Failure> {
    if let Some(name) = &selection.package {
        return Ok(vec![named(program, name)?]);
    }
    let current = current(program, selection);
    if let Some(current) = current.filter(|&it| is_set_up(program, it) || calls_tools(program, it))
    {
        return Ok(vec![current]);
    }
    let only = program.members().next().filter(|_| program.members().count() == 1);
    let users = users(program);
    match current.or(only) {
        _ if !users.is_empty() => Ok(users),
        Some(package) => Ok(vec![package]),
        None => {
            let error = Diagnostic::error("no package in this workspace calls `sparda::tools!()`");
            Err(error.help("mount the tools in your app, or name its package with `-p`").into())
        }
    }
}

/// The same, for commands that are about one app.
pub(super) fn app(program: &Program, selection: &Selection) -> Result<PackageId, Failure> {
    match apps(program, selection)?[..] {
        [package] => Ok(package),
        ref several => {
            let names: Vec<_> = several.iter().map(|&it| program[it].name.as_str()).collect();
            let error = Diagnostic::error("several packages in this workspace use SPARDA");
            Err(error.help(format!("choose one with `-p`: {}", names.join(", "))).into())
        }
    }
}

/// The same, for commands that read any app. `None` leaves it to the route finder.
pub(super) fn any_app(
    program: &Program,
    selection: &Selection,
) -> Result<Option<PackageId>, Failure> {
    let current = current(program, selection).filter(|&package| {
        program[package].folder != program.workspace().root || program.members().count() == 1
    });
    match current {
        Some(_) if selection.package.is_none() => Ok(current),
        None if selection.package.is_none() && users(program).is_empty() => Ok(None),
        _ => app(program, selection).map(Some),
    }
}

fn named(program: &Program, spec: &str) -> Result<PackageId, Failure> {
    let name = spec.split('@').next().unwrap_or(spec);
    program.members().find(|&package| program[package].name == name).ok_or_else(|| {
        let error = Diagnostic::error(format!("this workspace has no package `{name}`"));
        match suggest::nearest(name, program.members().map(|it| program[it].name.as_str())) {
            Some(nearest) => error.help(format!("did you mean `{nearest}`?")).into(),
            None => error.into(),
        }
    })
}

/// The innermost package around the manifest or the working directory, as for cargo.
fn current(program: &Program, selection: &Selection) -> Option<PackageId> {
    let start = selection.cargo.manifest_path.clone().or_else(|| env::current_dir().ok())?;
    let is_at = |package: PackageId, folder: &Path| {
        program[package].folder.canonicalize().is_ok_and(|own| own == folder)
    };
    let start = start.canonicalize().ok()?;
    start.ancestors().find_map(|folder| program.members().find(|&package| is_at(package, folder)))
}

fn users(program: &Program) -> Vec<PackageId> {
    let mut users: Vec<_> = program.members().filter(|&it| is_set_up(program, it)).collect();
    if users.is_empty() {
        users.extend(program.members().filter(|&it| calls_tools(program, it)));
    }
    users
}

fn is_set_up(program: &Program, package: PackageId) -> bool {
    program[package].folder.join(config::FILE_NAME).exists()
}

fn calls_tools(program: &Program, package: PackageId) -> bool {
    let calls = |text: &str| {
        text.lines().any(|line| line.split("//").next().is_some_and(|code| code.contains("tools!")))
    };
    program[package].dependencies.iter().any(|dependency| dependency.package == "sparda")
        && program.crates(package).any(|krate| !program.modules_where(krate, calls).is_empty())
}
