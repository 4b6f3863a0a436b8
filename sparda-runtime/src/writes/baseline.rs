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
    crypto::Digest,
    json::{Json, JsonText, diff},
    pipeline::Pipeline,
    text::words,
};

/// A larger target is compared by digest, so that it does not fill the table of pending writes.
const LARGEST: usize = 256 << 10;

/// How a target that differs is watched: the number of further reads, and the pause before each.
/// The quick ones show what a read itself moves, and the slow one a clock that counts seconds.
const WATCHES: [(usize, Duration); 2] =
    [(3, Duration::from_millis(2)), (1, Duration::from_millis(1100))];

/// What counts of reads, ids of requests and clocks are called, less their [`QUALIFIERS`].
const RESTLESS_NAMES: &str = "accessed correlationid currenttime elapsed expiresin fetched generated \
    hit hits now read reads requestid seen servertime timestamp traceid uptime view viewed views \
    visit visits";
const QUALIFIERS: [&str; 8] = ["at", "count", "last", "ms", "seconds", "secs", "total", "utc"];

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Baseline {
    pub(super) exists: bool,
    pub(super) data: Option<JsonText>,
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
        let is_still = pipeline.is_still(quiet_before, caller).await;
        now.restless.extend(moving_throughout(&samples).into_iter().filter(|path| {
            let name = path.rsplit('.').next().unwrap_or(path);
            // Steady edits move a stock or a version just as reads or time would, so where there may
            // be any, only a name tells them apart. And one change is too little to write over.
            (is_still || has_restless_name(name))
                && (reads > 1 || !mentions(&write.arguments, name))
        }));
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
        Self { exists: false, data: None, restless: BTreeSet::new() }
    }

    /// The first few paths at which `other` differs, less those that are restless here.
    pub(super) fn changed_paths(&self, other: &Self) -> Vec<String> {
        if self.exists != other.exists {
            return vec![diff::WHOLE.to_owned()];
        }
        let paths = self.changes(other).into_iter();
        paths.filter(|path| !self.restless.contains(path)).take(32).collect()
    }

    fn changes(&self, later: &Self) -> Vec<String> {
        let [before, after] = [self, later].map(|it| it.data.as_deref().unwrap_or("null"));
        diff::changed_paths(before, after)
    }
}

/// The fields that change from each sample to the next.
fn moving_throughout(samples: &[Baseline]) -> BTreeSet<String> {
    let moved = samples.array_windows().map(|[before, after]| -> BTreeSet<_> {
        before.changes(after).into_iter().filter(|path| path != diff::WHOLE).collect()
    });
    moved.reduce(|so_far, next| &so_far & &next).unwrap_or_default()
}

fn has_restless_name(name: &str) -> bool {
    let gist: String =
        words(name).into_iter().filter(|word| !QUALIFIERS.contains(&&**word)).collect();
    RESTLESS_NAMES.split(' ').any(|known| known == gist)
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
