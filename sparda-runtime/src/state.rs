//! `.sparda/`: the git-ignored folder that holds the keys, the audit log and what was learned.

use std::{
    env, fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use crate::crypto;

/// The folder's name, at the root of the workspace.
pub const DIR: &str = ".sparda";

/// The file in [`DIR`] with the app's own credentials, which `cargo sparda` sends with each call.
pub const HEADERS_FILE: &str = "headers";

const HEADERS_EXAMPLE: &str = "# Who the agent acts for: one header on each line, such as
# Authorization: Bearer TOKEN
# Cookie: session=VALUE";

pub(crate) const OPERATOR_KEY_PREFIX: &str = "sparda_operator_";

/// Who a key is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Calls tools.
    Agent,
    /// Approves writes and sees across callers.
    Operator,
}

impl Role {
    /// The file in [`DIR`] that holds the key.
    pub const fn file(self) -> &'static str {
        match self {
            Self::Agent => "key",
            Self::Operator => "operator-key",
        }
    }

    /// The environment variable that overrides the file.
    pub const fn variable(self) -> &'static str {
        match self {
            Self::Agent => "SPARDA_KEY",
            Self::Operator => "SPARDA_OPERATOR_KEY",
        }
    }
}

/// Creates `dir` and whichever it lacks of the keys and [`HEADERS_FILE`], for their owner alone.
pub fn create_keys(dir: &Path) -> io::Result<()> {
    fs::create_dir_all(dir)?;
    // The folder ignores itself, so it is safe even where the project's `.gitignore` lacks it.
    create_private(&dir.join(".gitignore"), "*")?;
    create_private(&dir.join(HEADERS_FILE), HEADERS_EXAMPLE)?;
    for (role, prefix) in [(Role::Agent, "sparda_agent_"), (Role::Operator, OPERATOR_KEY_PREFIX)] {
        create_private(&dir.join(role.file()), &format!("{prefix}{}", crypto::random_hex::<24>()))?;
    }
    Ok(())
}

fn create_private(path: &Path, text: &str) -> io::Result<()> {
    if path.exists() {
        return Ok(());
    }
    match private_file().write(true).create_new(true).open(path) {
        Ok(mut file) => file.write_all(format!("{text}\n").as_bytes()),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        Err(error) => Err(error),
    }
}

/// Options for a file that only its owner may read. On Windows it has its folder's permissions.
pub(crate) fn private_file() -> fs::OpenOptions {
    #[cfg_attr(not(unix), expect(unused_mut))]
    let mut options = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// The keys in a key file or variable. There are several while one is being rotated out, and
/// clients send the first.
pub fn split_keys(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || matches!(c, ',' | '\u{feff}'))
        .filter(|key| !key.is_empty())
}

/// Searches upward from the working directory, then from the executable.
pub(crate) fn locate() -> Option<PathBuf> {
    let starts = [env::current_dir(), env::current_exe()];
    starts.iter().flatten().flat_map(|start| start.ancestors()).find_map(|folder| {
        let dir = folder.join(DIR);
        // A fresh clone has no such folder yet; a debug build will make it beside the lock file.
        let fresh_clone = cfg!(debug_assertions) && folder.join("Cargo.lock").is_file();
        (dir.is_dir() || fresh_clone).then_some(dir)
    })
}
