//! A write's target at one moment, and whether it has really changed since.

use std::{collections::BTreeSet, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    Write,
    reader::{Reader, Unseen},
};
use crate::{
    answer::Answer,
    backend::{Content, Reply},
    caller::Caller,
    clock,
    crypto::Digest,
    json::{
        Json, JsonText,
        diff::{self, Change},
        raw,
    },
    pipeline::Pipeline,
};

/// A larger target is compared by digest, so that it does not fill the table of pending writes.
const LARGEST: usize = 256 << 10;

/// How a target that differs is watched: the number of further reads, and the pause before each.
/// The quick ones show what a read itself moves, and the slow one a clock that counts seconds.
const WATCHES: [(usize, Duration); 2] =
    [(3, Duration::from_millis(2)), (1, Duration::from_millis(1100))];

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Baseline {
    pub(super) exists: bool,
    pub(super) data: Option<JsonText>,
    /// In milliseconds since the Unix epoch.
    read_at: u64,
    /// The fields that were seen to change by themselves.
    #[serde(skip)]
    restless: BTreeSet<String>,
}

/// The target as it stands, unless it differs from the preview in more than the fields that change
/// by themselves, such as a view count or the time.
pub(super) async fn unchanged_since(
    previewed: &Baseline,
    (write, reader): (&Write, &Reader),
    pipeline: &Pipeline,
    caller: &Caller,
) -> Result<Baseline, Answer> {
    let read = async || reader.read(pipeline, caller).await.map_err(unchecked);
    let mut quiet = pipeline.activity.quiet();
    let mut now = read().await?;
    for (reads, pause) in WATCHES {
        if previewed.exists != now.exists || now.changed_paths(previewed).is_empty() {
            break;
        }
        let quiet_before = quiet;
        let mut samples = vec![now.clone()];
        for _ in 0..reads {
            tokio::time::sleep(pause).await;
            quiet = pipeline.activity.quiet();
            now = Baseline { restless: now.restless, ..read().await? };
            samples.push(now.clone());
        }
        let is_still = pipeline.is_still(quiet_before).await;
        let mut restless = moving_throughout(&samples, |_| true);
        // While writes go through the app, a field that moves may be someone's edit. Then only a
        // count of the reads or a clock is believed, and never one that this write would overwrite.
        if !is_still {
            let counts =
                if reads > 1 { moving_throughout(&samples, grows) } else { BTreeSet::new() };
            let elapsed_ms = now.read_at.saturating_sub(previewed.read_at);
            let since_preview = [previewed.clone(), now.clone()];
            let clocks = moving_throughout(&since_preview, |change| keeps_time(change, elapsed_ms));
            restless.retain(|path| {
                let name = path.rsplit('.').next().unwrap_or(path);
                (counts.contains(path) || clocks.contains(path))
                    && !mentions(&write.arguments, name)
            });
        }
        now.restless.extend(restless);
    }
    let changed = now.changed_paths(previewed);
    if changed.is_empty() {
        return Ok(now);
    }
    let message = "The target has changed since the preview, so nothing was written. Read it again \
                   before calling the tool again.";
    Err(Answer::error(409, message).with("state", "stale").with("changed", changed))
}

fn unchecked(Unseen { reason, refusal }: Unseen) -> Answer {
    let message = format_args!("The target could not be checked. {reason} Nothing was written.");
    refusal.unwrap_or_else(|| Answer::error(503, message))
}

impl Baseline {
    /// What a read's reply shows, unless it is a failure.
    pub(super) fn of(reply: &Reply) -> Option<Self> {
        // A bare string, so that a change in it is a change of the whole and is never excused.
        let digest = |bytes: &[u8]| JsonText::of(&format!("digest {}", Digest::of([bytes])));
        let data = match &reply.content {
            _ if !reply.is_success() => {
                return matches!(reply.status, 404 | 410).then(Self::absent);
            }
            Content::Empty => None,
            Content::Json(data) if data.len() <= LARGEST => Some(data.clone()),
            Content::Json(data) => Some(digest(diff::canonical(data).as_bytes())),
            Content::Binary { bytes, .. } => Some(digest(bytes)),
        };
        Some(Self { exists: true, data, ..Self::absent() })
    }

    pub(super) fn absent() -> Self {
        Self { exists: false, data: None, read_at: clock::unix_ms(), restless: BTreeSet::new() }
    }

    /// The first few paths at which `other` differs, less those that are restless here.
    pub(super) fn changed_paths(&self, other: &Self) -> Vec<String> {
        if self.exists != other.exists {
            return vec![diff::WHOLE.to_owned()];
        }
        let paths = self.changes(other).into_iter().map(|change| change.path);
        paths.filter(|path| !self.restless.contains(path)).take(32).collect()
    }

    fn changes<'a>(&'a self, later: &'a Self) -> Vec<Change<'a>> {
        let [before, after] = [self, later].map(|it| it.data.as_deref().unwrap_or("null"));
        diff::changes(before, after)
    }
}

/// The fields that change from each sample to the next, always in a way that `counts`.
fn moving_throughout(
    samples: &[Baseline],
    counts: impl Fn(&Change<'_>) -> bool,
) -> BTreeSet<String> {
    let moved = samples.array_windows().map(|[before, after]| -> BTreeSet<_> {
        let changes = before.changes(after).into_iter();
        changes.filter(|it| it.path != diff::WHOLE && counts(it)).map(|it| it.path).collect()
    });
    moved.reduce(|so_far, next| &so_far & &next).unwrap_or_default()
}

fn grows(change: &Change<'_>) -> bool {
    distance(change).is_some_and(|distance| distance > 0.0)
}

/// Whether a field has moved as far as a clock would, in seconds or milliseconds, up or down.
fn keeps_time(change: &Change<'_>, elapsed_ms: u64) -> bool {
    // A clock of whole seconds may be one off, and a reply takes time to arrive.
    let fits = |moved_ms: f64| (moved_ms - elapsed_ms as f64).abs() <= 1200.0;
    let moved = distance(change).filter(|_| elapsed_ms >= 1000).map(f64::abs);
    moved.is_some_and(|moved| fits(moved * 1000.0) || (moved >= 1000.0 && fits(moved)))
}

/// How far a number has moved, or a timestamp in seconds.
fn distance(change: &Change<'_>) -> Option<f64> {
    let [before, after] = change.values.map(|value| match raw::string(value) {
        Some(text) => Some(text.parse::<jiff::Timestamp>().ok()?.as_duration().as_secs_f64()),
        None => value.parse().ok(),
    });
    Some(after? - before?)
}

fn mentions(value: &Json<'_>, name: &str) -> bool {
    match value {
        Json::Array(items) => items.iter().any(|item| mentions(item, name)),
        _ => value
            .members()
            .iter()
            .any(|(key, member)| name.split('[').next() == Some(key) || mentions(member, name)),
    }
}
