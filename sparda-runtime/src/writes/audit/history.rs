//! Reads back from the audit log how far a plan came, once the store has forgotten it.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{self, BufRead, BufReader},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use serde::{Deserialize, de::DeserializeOwned};
use sparda_core::state;
use tokio::{
    sync::{Mutex, OnceCell},
    time::timeout,
};

use super::sink;
use crate::{
    base::{clock, task},
    writes::ledger::{Fate, MEMORY, Record, Tally},
};

const PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct History {
    log: Arc<Path>,
    /// Jobs of each kind take turns, so a disk that stalls takes only two threads, and a flood of
    /// unknown tokens does not hold up a plan.
    reading: Arc<Mutex<()>>,
    signing: Arc<Mutex<()>>,
    /// By their digests. They are read once, since the store knows of all that come later.
    scripts: OnceCell<HashMap<String, LoggedScript>>,
}

#[derive(Deserialize)]
struct LoggedScript {
    ts: String,
    id: String,
    script: String,
}

#[derive(Deserialize)]
struct Logged {
    id: String,
    caller: String,
    event: String,
    #[serde(default)]
    status: u16,
    step: Option<usize>,
    steps: Option<usize>,
}

impl History {
    pub(super) fn of(log: PathBuf) -> Self {
        Self {
            log: log.into(),
            reading: Arc::default(),
            signing: Arc::default(),
            scripts: OnceCell::new(),
        }
    }

    /// What the log says of the plan `id`, if any of it was sent.
    pub(super) async fn record(&self, id: &str) -> Option<Record> {
        let id = id.to_owned();
        self.on_disk(&self.reading, move |log| read(log, &id)).await.flatten()
    }

    /// The id of the plan that `script` made lately, before this process started.
    pub(super) async fn plan_of_script(&self, script: &str) -> Option<String> {
        let reading = async || self.on_disk(&self.reading, recent_scripts).await.ok_or(());
        let logged = self.scripts.get_or_try_init(reading).await.ok()?.get(script)?;
        logged.is_recent().then(|| logged.id.clone())
    }

    /// While the file is held, other processes that share the log know that a plan which it shows
    /// as unfinished may still be running. The system lets go of it for a process that is killed.
    pub(super) async fn show_running(&self) -> Option<File> {
        self.on_disk(&self.signing, |log| {
            let sign = sign(log)?;
            sign.lock_shared()?;
            Ok(sign)
        })
        .await
    }

    async fn on_disk<T: Send + 'static>(
        &self,
        turns: &Arc<Mutex<()>>,
        job: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
    ) -> Option<T> {
        let doing = async {
            let turn = turns.clone().lock_owned().await;
            let log = self.log.clone();
            let working = task::blocking(move || {
                let _turn = turn;
                job(&log)
            });
            working.await
        };
        timeout(PATIENCE, doing).await.ok()?.ok()?.ok()
    }
}

fn sign(log: &Path) -> io::Result<File> {
    state::private_file().create(true).read(true).write(true).open(log.with_extension("running"))
}

fn read(log: &Path, id: &str) -> io::Result<Option<Record>> {
    // Before the log is read, so that a plan which ends meanwhile is not taken for a dead one.
    let may_be_running = sign(log)?.try_lock().is_err();
    let mut record = None;
    let mut has_ended = false;
    each_line_with(log, id, |logged: Logged| {
        if logged.id == id {
            has_ended |= logged.ends_its_plan();
            logged.apply(&mut record);
        }
    })?;
    if let Some(Record { outcome, tally: Some(_), .. }) = &mut record
        && may_be_running
        && !has_ended
    {
        *outcome = Fate::Started;
    }
    Ok(record)
}

fn recent_scripts(log: &Path) -> io::Result<HashMap<String, LoggedScript>> {
    let mut scripts = HashMap::new();
    each_line_with(log, r#""script":"#, |logged: LoggedScript| {
        if logged.is_recent() {
            scripts.insert(logged.script.clone(), logged);
        }
    })?;
    Ok(scripts)
}

/// Visits, oldest first, the lines of the last two files that hold `text` and are a `T`.
fn each_line_with<T: DeserializeOwned>(
    log: &Path,
    text: &str,
    mut visit: impl FnMut(T),
) -> io::Result<()> {
    for path in [sink::aged(log, 1), log.to_owned()] {
        if !fs::metadata(&path).is_ok_and(|file| file.is_file()) {
            continue;
        }
        for line in BufReader::new(File::open(path)?).split(b'\n') {
            let line = line?;
            if memchr::memmem::find(&line, text.as_bytes()).is_some()
                && let Ok(logged) = serde_json::from_slice(&line)
            {
                visit(logged);
            }
        }
    }
    Ok(())
}

impl LoggedScript {
    fn is_recent(&self) -> bool {
        let since = clock::unix_ms().saturating_sub(clock::millis(MEMORY)).cast_signed();
        self.ts.parse::<jiff::Timestamp>().is_ok_and(|time| time.as_millisecond() > since)
    }
}

impl Logged {
    fn ends_its_plan(&self) -> bool {
        self.event == "not_started" || (self.step == self.steps && self.event != "started")
    }

    fn apply(self, record: &mut Option<Record>) {
        let status = self.status;
        let before = self.step.unwrap_or(1).saturating_sub(1);
        let (outcome, succeeded) = match self.event.as_str() {
            "started" | "outcome_unknown" => (Fate::Lost, before),
            "finished" if status >= 400 => (Fate::Finished { status, data: None }, before),
            "finished" if self.step == self.steps => {
                (Fate::Finished { status, data: None }, before + 1)
            }
            "finished" => (Fate::Refused { status: 503 }, before + 1),
            // The token may have been given back, and used on a replica with a log of its own.
            "refused" if before == 0 => return *record = None,
            "refused" if status == 403 => (Fate::Declined, before),
            "refused" => (Fate::Refused { status }, before),
            _ => return,
        };
        let tally = self.steps.map(|total| Tally { succeeded, ..Tally::new(total) });
        *record = Some(Record { caller: self.caller, outcome, tally });
    }
}
