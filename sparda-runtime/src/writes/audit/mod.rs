//! The audit log: one JSON line for each request, decision and outcome of a write.

mod history;
mod sink;
mod story;

use std::{fmt::Display, fs::File, io, sync::Arc};

use parking_lot::Mutex;
use serde::Serialize;

pub(super) use self::story::{Label, State};
use self::{
    history::History,
    sink::{Destination, Need, Sink},
};
use super::{
    ledger::{Pending, Record},
    plan::Plan,
};
use crate::{
    base::{
        caller::Caller,
        clock,
        events::Events,
        json::{self, JsonText, diff, raw},
        refusal::Refusal,
        settings::Settings,
        text::{self, mask},
    },
    call::Step,
    exchange::shape::fit::Abridged,
};

const NO_FOLDER: &str = "no .sparda folder, and no SPARDA_STATE_DIR";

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
    /// The client turned the form down, and the write still waits for the operator.
    ClientDeclined,
    /// Its token ran out, with or without an approval, and nothing was sent.
    Expired,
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
    /// The plan has stopped, and neither this step nor any after it was sent.
    NotStarted,
}

impl Event {
    fn need(self) -> Need {
        match self {
            Self::Approved { .. } | Self::Started => Need::OnDisk,
            Self::Requested => Need::Now,
            _ => Need::Eventually,
        }
    }
}

#[derive(Serialize)]
pub(super) struct Line {
    id: String,
    #[serde(flatten)]
    event: Event,
    /// In a plan of several steps: the one that it is about, from 1, and how many there are.
    #[serde(skip_serializing_if = "Option::is_none")]
    step: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    steps: Option<usize>,
    pub(super) tool: String,
    principal: String,
    caller: String,
    /// The route with its parameters unfilled, since a path can hold a secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    route: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<JsonText>,
    /// A digest by which a repeat of the script that made the plan is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) script: Option<String>,
    /// Whether it was refused because its target had changed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    stale: bool,
    /// These two are only for its `story`, since they can hold a part of a reply.
    #[serde(skip)]
    pub(super) label: Label,
    #[serde(skip)]
    pub(super) reason: Option<String>,
}

impl Line {
    pub(super) fn of(id: &str, event: Event, caller: &Caller, step: &Step) -> Self {
        let arguments = matches!(event, Event::Requested | Event::Started).then(|| {
            let redacted: Vec<_> = step.tool.redact.iter().map(AsRef::as_ref).collect();
            let masked = mask::masked(step.parsed(), &redacted).to_json();
            // A request needs no approval, so it must not be able to crowd the rest out of the log.
            let budget = if event == Event::Started { 8 << 10 } else { 1 << 10 };
            Abridged::to(budget, &masked).json
        });
        Self {
            id: id.to_owned(),
            event,
            step: None,
            steps: None,
            tool: step.tool.name.to_string(),
            principal: caller.principal.to_string(),
            caller: caller.id.to_string(),
            route: step.tool.route().map(ToString::to_string),
            arguments,
            script: None,
            stale: false,
            label: Label::of_request(step.request.method.as_str(), &step.shown_path()),
            reason: None,
        }
    }

    /// A plan is named by its first step. Each step's own arguments are logged as it starts.
    pub(super) fn requested(id: &str, caller: &Caller, plan: &Plan) -> Self {
        let line = Self::of(id, Event::Requested, caller, &plan.steps[0]);
        Self { steps: several(plan.len()), ..line }
    }

    pub(super) fn about(pending: &Pending, event: Event) -> Self {
        let first = &pending.steps[0].shown;
        let line = Self {
            id: pending.id.clone(),
            event,
            step: None,
            steps: several(pending.steps.len()),
            tool: pending.steps[0].tool.clone(),
            principal: pending.principal.clone(),
            caller: pending.caller.clone(),
            route: None,
            arguments: None,
            script: None,
            stale: false,
            label: Label::of_request(&first.method, &first.path),
            reason: None,
        };
        line.labelled_as(pending)
    }

    /// Adds the names from its review, if it has one.
    pub(super) fn labelled_as(self, pending: &Pending) -> Self {
        match &pending.review {
            Some(review) => Self { label: Label::of(review), ..self },
            None => self,
        }
    }

    pub(super) fn at(self, step: usize, steps: usize) -> Self {
        if steps == 1 { self } else { Self { step: Some(step), steps: Some(steps), ..self } }
    }

    /// Adds why a step was held back.
    pub(super) fn explained_by(mut self, refusal: &Refusal) -> Self {
        let staleness = staleness(refusal);
        self.stale = staleness.is_some();
        self.reason = Some(text::for_log(staleness.as_ref().unwrap_or(&refusal.message), 300));
        self
    }
}

/// What changed after the preview, if that is why a write was refused.
fn staleness(refusal: &Refusal) -> Option<String> {
    let detail = |name| refusal.details.iter().find(|(key, _)| *key == name).map(|(_, json)| json);
    let fields: Vec<_> = raw::items(detail("changed")?).filter_map(raw::string).collect();
    let what = if fields == [diff::WHOLE] { "all of it".to_owned() } else { fields.join(", ") };
    let target = match detail("staleSteps").and_then(raw::string) {
        Some(steps) if steps.contains([',', '-']) => format!("The targets of steps {steps}"),
        Some(step) => format!("The target of step {step}"),
        None => "Its target".to_owned(),
    };
    Some(format!("{target} changed after the preview: {what}."))
}

fn several(steps: usize) -> Option<usize> {
    (steps > 1).then_some(steps)
}

pub(crate) struct Audit {
    app: &'static str,
    sink: Option<Sink>,
    history: Option<History>,
    events: Arc<Events>,
    /// Why the last line could not be written, or the first will not be.
    problem: Mutex<Option<String>>,
}

impl Audit {
    pub(crate) fn new(settings: &Settings, events: Arc<Events>) -> Self {
        let destination = if settings.audit_to_stdout {
            Some(Destination::Stdout)
        } else {
            settings.state_dir.as_ref().map(|dir| Destination::File(dir.join("audit.jsonl")))
        };
        let problem = destination.is_none().then(|| refusal(NO_FOLDER));
        let history = match &destination {
            Some(Destination::File(log)) => Some(History::of(log.clone())),
            _ => None,
        };
        Self {
            app: settings.app,
            history,
            sink: destination.map(Sink::new),
            events,
            problem: problem.into(),
        }
    }

    pub(crate) fn problem(&self) -> Option<String> {
        self.problem.lock().clone()
    }

    /// What the log says of the plan `id`, if any of it was sent.
    pub(super) async fn record_of(&self, id: &str) -> Option<Record> {
        self.history.as_ref()?.record(id).await
    }

    /// See [`History::plan_of_script`].
    pub(super) async fn plan_of_script(&self, script: &str) -> Option<String> {
        self.history.as_ref()?.plan_of_script(script).await
    }

    /// See [`History::show_running`].
    pub(super) async fn show_running(&self) -> Option<File> {
        self.history.as_ref()?.show_running().await
    }

    /// Records a line that the write cannot go on without.
    pub(super) async fn append(&self, line: Line) -> Result<(), Refusal> {
        self.write(&line).await?;
        line.report(&self.events);
        Ok(())
    }

    /// Records what has already happened. A failure is logged, and changes nothing.
    pub(super) async fn note(&self, line: Line) {
        let _ = self.write(&line).await;
        line.report(&self.events);
    }

    /// Like [`Audit::note`], for a line that another follows. That one is waited for, and shows
    /// any failure.
    pub(super) fn post(&self, line: &Line) {
        if let Some(sink) = &self.sink {
            sink.post(self.stamped(line));
        }
        line.report(&self.events);
    }

    fn stamped(&self, line: &Line) -> String {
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
        json::to_string(&stamped) + "\n"
    }

    async fn write(&self, line: &Line) -> Result<(), Refusal> {
        let written = match &self.sink {
            Some(sink) => sink.write(self.stamped(line), line.event.need()).await,
            None => Err(io::Error::other(NO_FOLDER)),
        };
        let Err(error) = written else {
            *self.problem.lock() = None;
            return Ok(());
        };
        let problem = refusal(&error);
        let previous = self.problem.lock().replace(problem.clone());
        if error.kind() != io::ErrorKind::TimedOut {
            tracing::error!("{problem}");
        } else if previous.as_ref() != Some(&problem) {
            // The app's own log may go to the same stalled pipe, so no async worker writes to it.
            let problem = problem.clone();
            let _ = std::thread::Builder::new().spawn(move || tracing::error!("{problem}"));
        }
        Err(Refusal::new(503, problem))
    }
}

fn refusal(cause: impl Display) -> String {
    format!(
        "Writes are refused while the audit log cannot be written ({cause}). A person can mend \
         that, or send it elsewhere with SPARDA_STATE_DIR or SPARDA_AUDIT=stdout."
    )
}
