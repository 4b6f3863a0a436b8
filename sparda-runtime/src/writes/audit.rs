//! The audit log: one JSON line for each request, decision and outcome of a write.

use std::{
    fmt::Display,
    fs,
    io::{self, Read, Seek, SeekFrom, Write as _},
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;
use serde::Serialize;

use super::{Write, ledger::Pending};
use crate::{
    answer::Answer,
    caller::Caller,
    clock,
    json::{self, JsonText},
    learn::{self, Source},
    pipeline::Pipeline,
    settings::Settings,
    shape::fit::Abridged,
    state, telemetry,
    text::mask,
};

const ROTATE_AT: u64 = 10 << 20;
const OLD_FILES: u32 = 5;
const NO_FOLDER: &str = "no .sparda folder, and no SPARDA_STATE_DIR";

/// Records a line that the write cannot go on without.
pub(super) async fn append(pipeline: &Pipeline, line: Line) -> Result<(), Answer> {
    pipeline.audit.append(&line).await?;
    line.report(pipeline);
    Ok(())
}

/// Records what has already happened. A failure is logged, and changes nothing.
pub(super) async fn note(pipeline: &Pipeline, line: Line) {
    let _ = pipeline.audit.append(&line).await;
    line.report(pipeline);
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(super) enum Event {
    Requested,
    Approved {
        by: &'static str,
    },
    Declined {
        by: &'static str,
    },
    /// The intent. It is on disk before the app is touched.
    Started,
    /// It was stopped before reaching the app.
    Refused {
        status: u16,
    },
    Finished {
        status: u16,
    },
    /// It was sent, and no reply will come.
    #[serde(rename = "outcome_unknown")]
    Unknown,
}

#[derive(Serialize)]
pub(super) struct Line {
    id: String,
    #[serde(flatten)]
    event: Event,
    tool: String,
    principal: String,
    caller: String,
    /// The route with its parameters unfilled, since a path can hold a secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    route: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<JsonText>,
}

impl Line {
    pub(super) fn of(id: &str, event: Event, caller: &Caller, write: &Write) -> Self {
        let arguments = matches!(event, Event::Requested | Event::Started).then(|| {
            let redacted: Vec<_> = write.tool.redact.iter().map(AsRef::as_ref).collect();
            let masked = mask::json(&write.arguments, &redacted).to_string();
            // A request needs no approval, so it must not be able to crowd the rest out of the log.
            let budget = if event == Event::Started { 8 << 10 } else { 1 << 10 };
            Abridged::to(budget, &masked).json
        });
        Self {
            id: id.to_owned(),
            event,
            tool: write.tool.name.to_string(),
            principal: caller.principal.to_string(),
            caller: caller.id.to_string(),
            route: write.tool.route().map(ToString::to_string),
            arguments,
        }
    }

    pub(super) fn about(pending: &Pending, event: Event) -> Self {
        let Pending { id, tool, principal, caller, .. } = pending.clone();
        Self { id, event, tool, principal, caller, route: None, arguments: None }
    }

    /// Tells the event log and the metrics.
    fn report(&self, pipeline: &Pipeline) {
        let (name, status, message) = match self.event {
            Event::Requested => ("requested", 202, "Requested.".to_owned()),
            Event::Approved { by } => ("approved", 200, format!("Approved by the {by}.")),
            Event::Declined { by } => ("declined", 403, format!("Declined by the {by}.")),
            Event::Started => return telemetry::write_moved(&self.tool, "started"),
            Event::Refused { status } => ("refused", status, "Stopped before the app.".to_owned()),
            Event::Finished { status } => ("finished", status, "Ran once.".to_owned()),
            Event::Unknown => ("outcome_unknown", 504, "Sent, with no known outcome.".to_owned()),
        };
        telemetry::write_moved(&self.tool, name);
        let event = learn::Event::new(Source::Confirm, &self.caller, &self.tool, status, message);
        pipeline.learning.events.record(event);
    }
}

pub(crate) struct Audit {
    app: &'static str,
    /// The lock keeps a rotation and an append apart.
    sink: Arc<Mutex<Sink>>,
    /// Why the last line could not be written, or the first will not be.
    problem: Mutex<Option<String>>,
}

enum Sink {
    Stdout,
    File(PathBuf),
    Nowhere,
}

impl Audit {
    pub(crate) fn new(settings: &Settings) -> Self {
        let sink = match &settings.state_dir {
            _ if settings.audit_to_stdout => Sink::Stdout,
            Some(dir) => Sink::File(dir.join("audit.jsonl")),
            None => Sink::Nowhere,
        };
        let problem = matches!(sink, Sink::Nowhere).then(|| refusal(NO_FOLDER));
        Self { app: settings.app, sink: Arc::new(Mutex::new(sink)), problem: problem.into() }
    }

    pub(crate) fn problem(&self) -> Option<String> {
        self.problem.lock().clone()
    }

    async fn append(&self, line: &Line) -> Result<(), Answer> {
        #[derive(Serialize)]
        struct Stamped<'a> {
            ts: String,
            app: &'a str,
            #[serde(flatten)]
            line: &'a Line,
        }
        let now = jiff::Timestamp::from_millisecond(clock::unix_ms().cast_signed());
        let stamped =
            Stamped { ts: format!("{:.3}", now.unwrap_or_default()), app: self.app, line };
        let (sink, text) = (self.sink.clone(), json::to_string(&stamped) + "\n");
        let durable = line.event == Event::Started;
        let written = tokio::task::spawn_blocking(move || sink.lock().write(&text, durable)).await;
        let problem = written.unwrap_or_else(|error| Err(error.into())).err().map(refusal);
        self.problem.lock().clone_from(&problem);
        let Some(problem) = problem else { return Ok(()) };
        tracing::error!("{problem}");
        Err(Answer::error(503, format_args!("{problem} Nothing was written.")))
    }
}

fn refusal(cause: impl Display) -> String {
    format!(
        "Writes are refused while the audit log cannot be written ({cause}). A person can mend \
         that, or set SPARDA_AUDIT=stdout."
    )
}

impl Sink {
    fn write(&self, line: &str, durable: bool) -> io::Result<()> {
        match self {
            Self::Stdout => {
                let mut stdout = io::stdout().lock();
                stdout.write_all(line.as_bytes()).and_then(|()| stdout.flush())
            }
            Self::File(path) => append_to(path, line, durable),
            Self::Nowhere => Err(io::Error::other(NO_FOLDER)),
        }
    }
}

/// The file is opened for each line, so one that was moved or deleted is noticed.
fn append_to(path: &Path, line: &str, durable: bool) -> io::Result<()> {
    let size = fs::metadata(path).map_or(0, |file| file.len());
    if size >= ROTATE_AT {
        rotate(path)?;
    }
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut file = state::private_file().create(true).read(true).append(true).open(path)?;
    // A line that a crash or a full disk cut short must not spoil the next one.
    let mut last = [b'\n'];
    if (1..ROTATE_AT).contains(&size) {
        file.seek(SeekFrom::End(-1)).and_then(|_| file.read_exact(&mut last))?;
    }
    if last != [b'\n'] {
        file.write_all(b"\n")?;
    }
    file.write_all(line.as_bytes())?;
    if durable {
        file.sync_data()?;
    }
    // A new file's name lasts only once its folder is synced, which Windows has no way to ask for.
    if cfg!(unix) && (size == 0 || size >= ROTATE_AT) {
        fs::File::open(folder)?.sync_all()?;
    }
    Ok(())
}

fn rotate(path: &Path) -> io::Result<()> {
    let numbered = |age: u32| path.with_extension(format!("{age}.jsonl"));
    for age in (1..OLD_FILES).rev().filter(|age| numbered(*age).exists()) {
        fs::rename(numbered(age), numbered(age + 1))?;
    }
    fs::rename(path, numbered(1))
}
