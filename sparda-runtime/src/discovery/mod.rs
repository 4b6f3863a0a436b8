//! The `sparda` tool, through which an agent finds and calls all the others.

use crate::{
    Tools,
    catalog::Tool,
    settings::{Settings, SetupError},
};

pub(crate) fn tools(_: &Tools, _: &Settings) -> Result<Vec<Tool>, SetupError> {
    Ok(Vec::new())
}

/// What the server tells every agent as it connects.
pub(crate) fn instructions(settings: &Settings) -> String {
    format!("These tools are the routes of {}.", settings.app)
}

/// The guide for agents, as a `SKILL.md`.
pub fn skill() -> String {
    String::new()
}
