//! The keys that the endpoint accepts.

use std::{fs, io, path::Path};

use subtle::{Choice, ConstantTimeEq};

use crate::{
    Tools,
    settings::SetupError,
    state::{self, Role},
};

/// One role's keys.
pub(super) struct Keys(Vec<String>);

impl Keys {
    /// Reads the role's variable, or else its file. There may be no key at all.
    pub(super) fn load(role: Role, tools: &Tools, dir: Option<&Path>) -> Result<Self, SetupError> {
        let text = match (tools.variable(role.variable()), dir) {
            (Some(text), _) => text,
            (None, Some(dir)) => read(role, dir).map_err(|error| {
                SetupError(format!("{}/{} cannot be read: {error}", state::DIR, role.file()))
            })?,
            (None, None) => String::new(),
        };
        Ok(Self(state::split_keys(&text).map(str::to_owned).collect()))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn accepts(&self, given: &[u8]) -> bool {
        self.0.iter().fold(Choice::from(0), |any, key| any | key.as_bytes().ct_eq(given)).into()
    }

    pub(super) fn overlaps(&self, other: &Self) -> bool {
        self.0.iter().any(|key| other.0.contains(key))
    }
}

fn read(role: Role, dir: &Path) -> io::Result<String> {
    let path = dir.join(role.file());
    // A debug build makes its own keys, for the teammate who has only just cloned the app.
    if cfg!(debug_assertions)
        && !path.exists()
        && let Err(error) = state::create_keys(dir)
    {
        tracing::warn!(%error, "no keys could be created in {}", dir.display());
    }
    if path.exists() { fs::read_to_string(path) } else { Ok(String::new()) }
}
