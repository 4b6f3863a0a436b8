//! The keys that the endpoint accepts, which follow their files without a restart.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use parking_lot::RwLock;
use sparda_core::state::{self, KeyList, Role};
use subtle::ConstantTimeEq;
use tokio::{sync::Mutex, time::Instant};

use crate::base::{settings::SetupError, task, tools::Tools};

/// How long a key that has been removed from its file may still work.
const FRESH: Duration = Duration::from_secs(2);
/// The least time between readings, since anyone can send an unknown key.
const PAUSE: Duration = Duration::from_millis(50);

pub(super) struct Keys {
    /// The agent's, then the operator's.
    sources: [Source; 2],
    ring: RwLock<Ring>,
    reading: Mutex<()>,
}

enum Source {
    Variable { name: &'static str, text: String },
    File(PathBuf),
}

struct Ring {
    agent: Vec<String>,
    operator: Vec<String>,
    /// What is wrong with the keys, which has been logged.
    problems: Vec<Problem>,
    read_at: Instant,
}

#[derive(PartialEq)]
struct Problem {
    cause: String,
    /// Whether the endpoint should refuse to start, rather than go on with the other keys.
    is_fatal: bool,
}

impl Keys {
    /// Reads each role's variable, or else its file. There may be no key at all.
    pub(super) fn load(tools: &Tools, dir: Option<&Path>) -> Result<Arc<Self>, SetupError> {
        let sources = [Role::Agent, Role::Operator].map(|role| Source::find(role, tools, dir));
        let ring = Ring::read(&sources, Instant::now());
        for Problem { cause, is_fatal } in &ring.problems {
            if *is_fatal {
                return Err(SetupError(cause.clone()));
            }
            tracing::warn!("{cause}");
        }
        Ok(Arc::new(Self { sources, ring: ring.into(), reading: Mutex::new(()) }))
    }

    pub(super) fn has(&self, role: Role) -> bool {
        let ring = self.ring.read();
        match role {
            Role::Agent => !ring.agent.is_empty(),
            Role::Operator => !ring.operator.is_empty(),
        }
    }

    pub(super) fn role_of(&self, given: &[u8]) -> Option<Role> {
        let ring = self.ring.read();
        if is_among(given, &ring.agent) {
            return Some(Role::Agent);
        }
        is_among(given, &ring.operator).then_some(Role::Operator)
    }

    /// As [`Keys::role_of`], but reads the files again if `given` may have been added to them, or
    /// removed a while ago.
    pub(super) async fn current_role_of(self: &Arc<Self>, given: &[u8]) -> Option<Role> {
        let role = self.role_of(given);
        if self.sources.iter().all(|source| matches!(source, Source::Variable { .. })) {
            return role;
        }
        let (now, read_at) = (Instant::now(), self.ring.read().read_at);
        if role.is_some() && now - read_at < FRESH {
            return role;
        }
        // Boxed, so that a call with a known key does not carry the room for it.
        Box::pin(self.read_after(now)).await;
        self.role_of(given)
    }

    /// Requests that wait together share one reading.
    async fn read_after(self: &Arc<Self>, moment: Instant) {
        let _turn = self.reading.lock().await;
        let read_at = self.ring.read().read_at;
        if read_at > moment {
            return;
        }
        tokio::time::sleep_until(read_at + PAUSE).await;
        let (keys, now) = (self.clone(), Instant::now());
        let Ok(new) = task::blocking(move || Ring::read(&keys.sources, now)).await else {
            return;
        };
        let mut ring = self.ring.write();
        for problem in &new.problems {
            if !ring.problems.contains(problem) {
                tracing::error!(problem = problem.cause, "SPARDA has stopped accepting a key");
            }
        }
        *ring = new;
    }
}

/// The time that it takes does not show how much of a key is right.
fn is_among(given: &[u8], keys: &[String]) -> bool {
    keys.iter().filter(|key| key.len() == given.len()).any(|key| {
        let difference = key.bytes().zip(given).fold(0, |sum, (a, b)| sum | (a ^ b));
        difference.ct_eq(&0).into()
    })
}

impl Ring {
    /// A key that is in doubt is left out.
    fn read(sources: &[Source; 2], read_at: Instant) -> Self {
        let mut problems = Vec::new();
        let mut agent = sources[0].keys(&mut problems);
        let mut operator = sources[1].keys(&mut problems);
        let shared: Vec<_> = agent.extract_if(.., |key| operator.contains(key)).collect();
        if !shared.is_empty() {
            operator.retain(|key| !shared.contains(key));
            let danger =
                "the agent key is also the operator key, so an agent could approve its own writes";
            problems.push(Problem { cause: danger.to_owned(), is_fatal: true });
        }
        Self { agent, operator, problems, read_at }
    }
}

impl Source {
    fn find(role: Role, tools: &Tools, dir: Option<&Path>) -> Self {
        let dir = match (tools.variable(role.variable()), dir) {
            (None, Some(dir)) => dir,
            (text, _) => {
                return Self::Variable { name: role.variable(), text: text.unwrap_or_default() };
            }
        };
        let path = dir.join(role.file());
        // A debug build makes its own keys, for the teammate who has only just cloned the app.
        if cfg!(debug_assertions)
            && !path.exists()
            && let Err(error) = state::create_keys(dir)
        {
            tracing::warn!(%error, "no keys could be created in {}", dir.display());
        }
        Self::File(path)
    }

    fn keys(&self, problems: &mut Vec<Problem>) -> Vec<String> {
        let list = match self.text() {
            Ok(text) => KeyList::parse(&text),
            Err(error) => {
                let cause = format!("{} cannot be read: {error}", self.name());
                problems.push(Problem { cause, is_fatal: true });
                return Vec::new();
            }
        };
        if let Some(cause) = list.fault(&self.name()) {
            problems.push(Problem { cause, is_fatal: list.keys.is_empty() });
        }
        list.keys
    }

    fn text(&self) -> io::Result<String> {
        match self {
            Self::Variable { text, .. } => Ok(text.clone()),
            Self::File(path) if path.exists() => fs::read_to_string(path),
            Self::File(_) => Ok(String::new()),
        }
    }

    /// Anyone may see this, so it leaves out where the folder is.
    fn name(&self) -> String {
        match self {
            Self::Variable { name, .. } => (*name).to_owned(),
            Self::File(path) => {
                format!("{}/{}", state::DIR, path.file_name().unwrap_or_default().display())
            }
        }
    }
}
