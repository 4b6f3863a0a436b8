//! `cargo sparda gen`.

use std::{collections::BTreeMap, thread, time::Duration};

use clap::Args;
use sparda_core::manifest::{Effect, Tool};
use sparda_gen::{
    diagnostic::Diagnostic,
    project::{self, Change, Failure, Generation, Selection, Stamp},
};

use crate::terminal;

/// Polling also works on the shared folders of containers and virtual machines, where file
/// notifications do not arrive.
const POLL: Duration = Duration::from_millis(200);

#[derive(Args)]
pub(crate) struct Generate {
    /// Write nothing, and fail if a file is out of date
    #[arg(long)]
    check: bool,
    /// Regenerate after every edit, until interrupted
    #[arg(long, conflicts_with = "check")]
    watch: bool,
}

impl Generate {
    pub(crate) fn run(self, selection: &Selection) -> Result<(), Failure> {
        if self.watch {
            return watch(selection);
        }
        let generations = project::generate(selection)?;
        terminal::report(generations.iter().flat_map(pressing));
        if self.check { check(&generations) } else { generations.iter().try_for_each(write) }
    }
}

/// The warnings that the user can put an end to. `init` and `routes` print the others too.
fn pressing(generation: &Generation) -> impl Iterator<Item = &Diagnostic> {
    generation.warnings.iter().filter(|warning| !generation.plan.remarks.contains(warning))
}

pub(super) fn write(generation: &Generation) -> Result<(), Failure> {
    generation.write()?;
    print_changes(generation)?;
    for file in &generation.files {
        terminal::status(if file.is_new() { "Created" } else { "Updated" }, &file.name);
    }
    summarize(generation);
    Ok(())
}

fn check(generations: &[Generation]) -> Result<(), Failure> {
    let mut errors = Vec::new();
    for generation in generations {
        print_changes(generation)?;
        errors.extend(stale_files(generation));
        if generation.files.is_empty() {
            summarize(generation);
        }
    }
    if errors.is_empty() { Ok(()) } else { Err(Failure(errors)) }
}

/// An error for each file that `gen` would write.
pub(super) fn stale_files(generation: &Generation) -> impl Iterator<Item = Diagnostic> {
    generation.files.iter().map(|file| {
        let state = if file.is_new() { "missing" } else { "out of date" };
        Diagnostic::error(format!("{} is {state}", file.name)).help("run `cargo sparda gen`")
    })
}

fn watch(selection: &Selection) -> Result<(), Failure> {
    let root = project::workspace_root(selection)?;
    terminal::status("Watching", &root.display().to_string());
    let mut reported = None;
    loop {
        // Taken first, so that an edit made during the run starts another.
        let stamp = Stamp::of(&root);
        let (generations, diagnostics) = match project::generate(selection) {
            Ok(all) => {
                let warnings = all.iter().flat_map(pressing).cloned().collect();
                (all, warnings)
            }
            Err(Failure(diagnostics)) => (Vec::new(), diagnostics),
        };
        let is_news = reported.as_ref() != Some(&diagnostics);
        if is_news {
            terminal::report(&diagnostics);
        }
        for generation in generations.iter().filter(|it| is_news || !it.files.is_empty()) {
            write(generation).unwrap_or_else(|failure| terminal::report(&failure.0));
        }
        reported = Some(diagnostics);
        while Stamp::of(&root) == stamp {
            thread::sleep(POLL);
        }
    }
}

fn print_changes(generation: &Generation) -> Result<(), Failure> {
    let tools = tools(generation);
    let rows = generation.changes.iter().map(|(name, change)| {
        let (sign, detail) = match change {
            Change::Added => ('+', String::new()),
            Change::Removed => ('-', String::new()),
            Change::Changed(fields) => ('~', format!("new {}", fields.join(", "))),
        };
        let tool = tools.get(name.as_str());
        let route = tool.map(|tool| tool.route.to_string()).unwrap_or_default();
        let state = tool.map(|tool| state(generation, tool)).unwrap_or_default();
        [format!("{sign} {name}"), route, state, detail]
    });
    let rows: Vec<_> = rows.collect();
    if rows.is_empty() { Ok(()) } else { terminal::print(&terminal::table(&rows)) }
}

fn state(generation: &Generation, tool: &Tool) -> String {
    let effect = if tool.effect == Effect::Read { "read" } else { "write" };
    match (generation.config.enables(tool), tool.caution) {
        (true, _) => effect.to_owned(),
        (false, None) => format!("{effect}, disabled"),
        (false, Some(reason)) => format!("{effect}, disabled: {reason}"),
    }
}

fn summarize(generation: &Generation) {
    let tools = tools(generation);
    let enabled = tools.values().filter(|tool| generation.config.enables(tool)).count();
    let verb = if generation.files.is_empty() { "Fresh" } else { "Generated" };
    let (name, total) = (&generation.project.name, tools.len());
    let noun = if total == 1 { "tool" } else { "tools" };
    let hint = match generation.plan.remarks.len() {
        _ if total == 0 => "; add `#[sparda::tool]` to a handler".to_owned(),
        0 => String::new(),
        1 => "; `cargo sparda routes` has 1 warning about its routing".to_owned(),
        count => format!("; `cargo sparda routes` has {count} warnings about its routing"),
    };
    terminal::status(verb, &format!("{name}: {total} {noun}, {enabled} enabled{hint}"));
}

fn tools(generation: &Generation) -> BTreeMap<&str, &Tool> {
    generation.plan.tools.iter().map(|tool| (tool.value.name, &tool.value)).collect()
}
