//! The guide for agents. `guide.md` is the whole of it, and on the flat surface its first
//! paragraph ends the server's `instructions`.

use std::{collections::BTreeSet, sync::LazyLock};

use sparda_core::{config::Surface, text};

use super::NAME;
use crate::{base::settings::Settings, call::catalog::Snapshot};

// Claude Code cuts `instructions` at 2 KB, and every conversation pays for them.
const MAX_NAMESPACES: usize = 40;

/// Git may have checked the file out with either line ending.
pub(super) static TEXT: LazyLock<String> =
    LazyLock::new(|| include_str!("guide.md").replace("\r\n", "\n"));

/// What the server tells every agent as it connects. A client that defers tools shows its model
/// little else, so this says what the app is for.
pub(crate) fn instructions(settings: &Settings, tools: &Snapshot) -> String {
    let about = settings.config.description.as_deref().unwrap_or(settings.description).trim();
    let about = if about.is_empty() { settings.app } else { about };
    let mut instructions = format!("{}.", text::introduction(about));
    if let Some(names) = namespaces(tools) {
        instructions.extend([" Namespaces: ", &names, "."]);
    }
    // On the compact surface the one tool says where to start, and the context costs a whole job.
    if settings.config.surface == Surface::Flat {
        instructions.extend(["\n", TEXT.split("\n\n").nth(1).unwrap_or_default()]);
    }
    instructions
}

fn namespaces(tools: &Snapshot) -> Option<String> {
    let mut all: BTreeSet<&str> = tools.enabled().map(|tool| &*tool.namespace).collect();
    all.remove(NAME);
    if all.is_empty() {
        return None;
    }
    let mut shown: Vec<_> = all.iter().copied().take(MAX_NAMESPACES).collect();
    if all.len() > shown.len() {
        shown.push("…");
    }
    Some(shown.join(", "))
}

/// The guide for agents, as a `SKILL.md` for a folder named `sparda`.
pub fn skill() -> String {
    let description = "How to find, call and confirm the tools of a SPARDA MCP server. Use it \
        when a server lists a tool named sparda or sparda_confirm, or before changing an app's \
        data through one.";
    format!("---\nname: sparda\ndescription: {description}\n---\n\n{}", *TEXT)
}
