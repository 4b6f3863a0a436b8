//! Tells each line of the audit log as an event, so that a write's story is the same in both.
//!
//! An event lives in memory, and only the operator is shown its `write`. So it may say what the log
//! must not keep: the path, the caller's name, and the app's reason for a failure.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use serde_json::json;
use sparda_core::review::{Action, Review};

use super::{Event, Line};
use crate::{
    base::{
        events::{self, Events, Source},
        text,
    },
    call::telemetry,
};

const LONGEST_REQUEST: usize = 300;

/// Where a write stands.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::writes) enum State {
    /// The agent has asked for it, and no person needs to approve it.
    Asked,
    Waiting,
    Approved,
    Running,
    Done,
    /// The app answered with an error.
    Failed,
    /// Its target changed after the preview.
    Stale,
    /// A person said no.
    Refused,
    /// SPARDA held it back for another reason, or a person stopped it midway.
    Stopped,
    Expired,
    /// It was sent, and no reply will come.
    Unknown,
}

/// What a person knows a write by.
#[derive(Default, Serialize)]
pub(in crate::writes) struct Label {
    /// The method and the path of one step. It is masked when it is shown, which most lines are not.
    #[serde(serialize_with = "masked")]
    request: String,
    /// The caller's.
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    /// That of the first step.
    #[serde(skip_serializing_if = "Option::is_none")]
    record: Option<String>,
    /// How many steps there are of each kind.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    actions: BTreeMap<Action, usize>,
}

fn masked<S: Serializer>(request: &str, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&text::for_log(request, LONGEST_REQUEST))
}

impl Label {
    pub(super) fn of_request(method: &str, path: &str) -> Self {
        Self {
            request: [method, " ", &text::excerpt(path, 2 * LONGEST_REQUEST)].concat(),
            ..Self::default()
        }
    }

    pub(in crate::writes) fn of(review: &Review) -> Self {
        let first = &review.steps[0];
        let mut label = Self::of_request(&first.request.method, &first.request.path);
        label.name = review.caller.name.as_deref().map(|name| text::excerpt(name, 100));
        label.record = first.record.as_deref().map(|record| text::excerpt(record, 100));
        for step in &review.steps {
            *label.actions.entry(step.action).or_default() += 1;
        }
        label
    }
}

impl Line {
    /// Tells the event log and the metrics.
    pub(super) fn report(&self, events: &Events) {
        let Some((name, status, state, sentence)) = self.meaning() else { return };
        telemetry::write_moved(&self.tool, name);
        if self.is_routine_step() {
            return;
        }
        let sentences = [self.steps_left_done(state), Some(sentence), self.reason.clone()];
        let message = sentences.into_iter().flatten().collect::<Vec<_>>().join(" ");
        let mut write = json!(self.label);
        write["id"] = json!(self.id);
        write["state"] = json!(state);
        write["principal"] = json!(self.principal);
        write["step"] = json!(self.step);
        write["steps"] = json!(self.steps);
        let event = events::Event::new(Source::Confirm, &self.caller, &self.tool, status, message);
        events.record(event.about(write));
    }

    /// Its name in the metrics, its status, the state that it leads to, and a sentence.
    fn meaning(&self) -> Option<(&'static str, u16, State, String)> {
        let it = match (self.step, self.steps) {
            (Some(step), Some(steps)) => format!("Step {step} of {steps}"),
            _ => "It".to_owned(),
        };
        Some(match self.event {
            Event::Requested => ("requested", 202, State::Asked, "Asked for by the agent.".into()),
            Event::Approved { by } => {
                ("approved", 200, State::Approved, format!("Approved by the {by}."))
            }
            Event::Declined { by } => {
                ("declined", 403, State::Refused, format!("Refused by the {by}."))
            }
            Event::ClientDeclined => {
                let sentence = "The client turned the form down. The operator can still decide.";
                ("client_declined", 202, State::Waiting, sentence.into())
            }
            Event::Expired => ("expired", 410, State::Expired, "Expired, did not run.".into()),
            Event::Started => ("started", 202, State::Running, "Started.".into()),
            Event::Refused { status } if self.step > Some(1) => {
                ("refused", status, State::Stopped, format!("{it} was not sent."))
            }
            Event::Refused { status } => {
                let state = match status {
                    _ if self.stale => State::Stale,
                    403 => State::Refused,
                    _ => State::Stopped,
                };
                ("refused", status, state, "Nothing was sent.".into())
            }
            Event::Finished { status: status @ 400.. } => {
                ("finished", status, State::Failed, format!("{it} failed with {status}:"))
            }
            Event::Finished { status } => {
                let sentence = match self.steps {
                    Some(steps) => format!("All {steps} steps succeeded."),
                    None => format!("It succeeded with {status}."),
                };
                ("finished", status, State::Done, sentence)
            }
            Event::Unknown => {
                let sentence = format!("{it} was sent, and may or may not have taken effect.");
                ("outcome_unknown", 504, State::Unknown, sentence)
            }
            Event::NotStarted => return None,
        })
    }

    /// A plan is no transaction, so one that ends early must say what it leaves behind.
    fn steps_left_done(&self, state: State) -> Option<String> {
        match self.step? {
            _ if state == State::Done => None,
            ..=1 => None,
            2 => Some("Step 1 stays done.".to_owned()),
            step => Some(format!("Steps 1-{} stay done.", step - 1)),
        }
    }

    /// One plan must not crowd everything else out of the event log.
    fn is_routine_step(&self) -> bool {
        match self.event {
            Event::Started => self.step > Some(1),
            Event::Finished { status: ..400 } => self.step < self.steps,
            _ => false,
        }
    }
}
