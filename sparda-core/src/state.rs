//! `.sparda/`: the git-ignored folder that holds the keys, the audit log and what was learned.

use std::{
    env, fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

/// The folder's name, at the root of the workspace.
pub const DIR: &str = ".sparda";

/// The file in [`DIR`] with the app's own credentials, which `cargo sparda` sends with each call.
pub const HEADERS_FILE: &str = "headers";

const HEADERS_EXAMPLE: &str = "# Who the agent acts for: one header on each line, such as
# Authorization: Bearer TOKEN
# Cookie: session=VALUE";

const AGENT_KEY_PREFIX: &str = "sparda_agent_";
/// How every operator key that SPARDA makes begins.
pub const OPERATOR_KEY_PREFIX: &str = "sparda_operator_";

/// The fewest characters in a key, not counting a prefix that anyone could guess.
const SHORTEST_KEY: usize = 16;

/// A line of dashes, or a placeholder such as `xxxx…`, has fewer different characters than this.
const FEWEST_DIFFERENT: usize = 5;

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
    create_key(&dir.join(Role::Agent.file()), AGENT_KEY_PREFIX)?;
    create_key(&dir.join(Role::Operator.file()), OPERATOR_KEY_PREFIX)
}

/// Also fills a file that is empty, or has only comments.
fn create_key(path: &Path, prefix: &str) -> io::Result<()> {
    let key = format!("{prefix}{:016x}{:016x}{:016x}", random()?, random()?, random()?);
    create_private(path, &key)?;
    // What cannot be read is left for its owner to mend.
    let Ok(text) = fs::read_to_string(path) else { return Ok(()) };
    if KeyList::parse(&text) != KeyList::default() {
        return Ok(());
    }
    let mut file = fs::OpenOptions::new().append(true).open(path)?;
    #[cfg(unix)]
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    let line_break = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    file.write_all(format!("{line_break}{key}\n").as_bytes())
}

fn random() -> io::Result<u64> {
    getrandom::u64().map_err(|error| io::Error::other(error.to_string()))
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
pub fn private_file() -> fs::OpenOptions {
    #[cfg_attr(not(unix), expect(unused_mut))]
    let mut options = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// What a key file or variable holds.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct KeyList {
    /// There are several while one is being rotated out, and clients send the first.
    pub keys: Vec<String>,
    /// The number of the first line that has a word that cannot be a key.
    refused_line: Option<usize>,
}

impl KeyList {
    /// Keys are parted by white space or commas, and a word that begins with `#` starts a comment.
    pub fn parse(text: &str) -> Self {
        let mut list = Self::default();
        for (number, line) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
            let words: Vec<_> = line
                .split(|c: char| c.is_whitespace() || matches!(c, ',' | '\u{feff}'))
                .filter(|word| !word.is_empty())
                .take_while(|word| !word.starts_with('#'))
                .collect();
            // The whole line is in doubt: `// KEY` and `old: KEY` are attempts to retire a key.
            if !words.iter().all(|word| may_be_key(word)) {
                list.refused_line.get_or_insert(number);
            } else {
                list.keys.extend(words.into_iter().map(str::to_owned));
            }
        }
        list
    }

    /// Says which line of `source` was left out, without repeating it.
    pub fn fault(&self, source: &str) -> Option<String> {
        let line = self.refused_line?;
        Some(format!(
            "line {line} of {source} is refused: a key has at least {SHORTEST_KEY} random \
             characters after its prefix and nothing before it, and a comment starts with `#`"
        ))
    }
}

fn may_be_key(word: &str) -> bool {
    let secret = word.trim_start_matches(AGENT_KEY_PREFIX).trim_start_matches(OPERATOR_KEY_PREFIX);
    // `//KEY` is a retired key, which its old holder could spell, and a URL is a note.
    let is_remark =
        [AGENT_KEY_PREFIX, OPERATOR_KEY_PREFIX, "://"].iter().any(|it| secret.contains(it));
    let different = secret.char_indices().filter(|(at, it)| !secret[..*at].contains(*it));
    let is_varied = different.take(FEWEST_DIFFERENT).count() == FEWEST_DIFFERENT;
    secret.chars().count() >= SHORTEST_KEY && is_varied && !is_remark
}

/// Searches upward from the working directory, then from the executable.
pub fn locate() -> Option<PathBuf> {
    let starts = [env::current_dir(), env::current_exe()];
    starts.iter().flatten().flat_map(|start| start.ancestors()).find_map(|folder| {
        let dir = folder.join(DIR);
        // A fresh clone has no such folder yet; a debug build will make it beside the lock file.
        let fresh_clone = cfg!(debug_assertions) && folder.join("Cargo.lock").is_file();
        (dir.is_dir() || fresh_clone).then_some(dir)
    })
}
