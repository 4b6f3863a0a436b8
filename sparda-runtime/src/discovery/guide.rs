//! The guide for agents. `guide.md` is the whole of it, and its first paragraph is the server's
//! `instructions`.

use std::sync::LazyLock;

use sparda_core::config::Surface;

use crate::settings::Settings;

/// Git may have checked the file out with either line ending.
pub(super) static TEXT: LazyLock<String> =
    LazyLock::new(|| include_str!("guide.md").replace("\r\n", "\n"));

/// What the server tells every agent as it connects.
pub(crate) fn instructions(settings: &Settings) -> String {
    let opening = TEXT.split("\n\n").nth(1).unwrap_or_default();
    match settings.config.surface {
        Surface::Flat => opening.to_owned(),
        Surface::Compact => opening.replace(
            "call `sparda_get_context`",
            "call `sparda` with action run, command sparda_get_context",
        ),
    }
}

/// The guide for agents, as a `SKILL.md` for a folder named `sparda`.
pub fn skill() -> String {
    let description = "How to find, call and confirm the tools of a SPARDA MCP server. Use it \
        when a server lists a tool named sparda or sparda_confirm, or before changing an app's \
        data through one.";
    format!("---\nname: sparda\ndescription: {description}\n---\n\n{}", *TEXT)
}
