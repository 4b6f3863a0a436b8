//! What an agent is told of how far a plan has come, as it ends or when the agent asks later.

use serde::Serialize;

use super::ledger::{Fate, Record, Tally};
use crate::{
    base::{json, refusal::Refusal},
    exchange::{answer::Answer, shape::fit::Abridged},
};

pub(super) const READ_IT: &str = "The write may or may not have taken effect. Do not send it \
    again: read the resource to find out.";

const STOPPED: &str = "The steps that succeeded stay done, and the rest will not run. To go on, \
    make a new plan without those that succeeded.";
const LOST: &str = "The unknown step may or may not have taken effect: read its resource to find \
    out. Those before it stay done, and those after it will not run.";
const RUNNING: &str = "The plan is still running. Repeat this call later to learn how it ends.";

/// Enough for the UUIDs of 500 steps.
const LONGEST_IDS: usize = 20 << 10;

/// Steps run in order and stop at the first failure, so these are ranges, such as `1-12`.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Steps {
    #[serde(skip_serializing_if = "String::is_empty")]
    succeeded: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    failed: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    unknown: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    not_started: String,
}

/// Adds what became of each step, if the plan has several. `fate` is that of the first step that
/// has not succeeded.
pub(super) fn with_steps(answer: Answer, fate: &Fate, tally: Option<&Tally>) -> Answer {
    let Some(tally) = tally else { return answer };
    let all: Vec<_> = (1..=tally.total).collect();
    let (succeeded, mut rest) = all.split_at(tally.succeeded.min(tally.total));
    let mut steps = Steps { succeeded: ranges(succeeded), ..Steps::default() };
    let advice = match fate {
        _ if rest.is_empty() => None,
        Fate::Started | Fate::Lost => {
            steps.unknown = ranges(rest.split_off(..1).unwrap_or_default());
            Some(if *fate == Fate::Lost { ("outcome_unknown", LOST) } else { ("running", RUNNING) })
        }
        Fate::Finished { .. } => {
            steps.failed = ranges(rest.split_off(..1).unwrap_or_default());
            Some(("stopped", STOPPED))
        }
        Fate::Refused { .. } if !succeeded.is_empty() => Some(("stopped", STOPPED)),
        Fate::Unused => Some(("running", RUNNING)),
        Fate::Refused { .. } | Fate::Declined => None,
    };
    steps.not_started = ranges(rest);

    let mut answer = answer.with("steps", steps);
    if let Some((state, instruction)) = advice {
        answer = answer.with("state", state).with("instruction", instruction);
    }
    if tally.ids.iter().any(Option::is_some) {
        answer = answer.with("ids", Abridged::to(LONGEST_IDS, &json::to_string(&tally.ids)).json);
    }
    answer
}

/// Answers a token that has been spent, or whose plan is running.
pub(super) fn recall(record: Record) -> Answer {
    let Record { outcome: fate, tally, .. } = record;
    let has_written = tally.as_ref().is_some_and(|tally| tally.succeeded > 0);
    let answer = match fate.clone() {
        Fate::Declined if has_written => declined_midway().into(),
        Fate::Declined => declined().into(),
        Fate::Unused | Fate::Started => Answer::undecided("outcome_unknown").with(
            "instruction",
            "It has no known outcome yet. Ask again shortly, or read the resource.",
        ),
        Fate::Lost => Answer::undecided("outcome_unknown").with("instruction", READ_IT),
        Fate::Refused { status } if has_written => used("Its plan stopped midway.", status),
        Fate::Refused { status } => {
            used("Its write was stopped before it reached the app.", status)
        }
        Fate::Finished { status: status @ ..400, data } => Answer::new(status)
            .with("state", "already_ran")
            .with("firstStatus", status)
            .recalling(data),
        Fate::Finished { status, data } => used("Its write ran once.", status).recalling(data),
    };
    with_steps(answer, &fate, tally.as_ref())
}

fn used(what: &str, status: u16) -> Answer {
    let refusal = Refusal::new(409, format_args!("This token has been used. {what}"));
    refusal.with("firstStatus", status).into()
}

pub(super) fn declined() -> Refusal {
    Refusal::new(403, "A person declined this write. Nothing was written. Do not retry it.")
        .with("state", "declined")
}

pub(super) fn declined_midway() -> Refusal {
    Refusal::new(403, "A person stopped this plan while it ran. Do not retry its other steps.")
        .with("state", "declined")
}

/// Rising numbers, such as `1-4,7`.
pub(super) fn ranges(numbers: &[usize]) -> String {
    let runs = numbers.chunk_by(|one, next| one + 1 == *next).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    runs.collect::<Vec<_>>().join(",")
}
