//! Shows what writes did, by reading their targets again.

mod change;
mod summary;

use serde::Serialize;

pub(super) use self::summary::summarize;
use super::target::{self, Baseline, Reader, Sight, Survey, Target, stale::Comparison};
use crate::{
    base::{clock, json::JsonText, offload::Offload},
    call::Step,
    exchange::shape::fit::Abridged,
};

const MOST_PATHS: usize = 32;

/// A step that has succeeded.
pub(super) struct Done {
    pub(super) step: Step,
    /// What it was about, if a read shows exactly that.
    pub(super) target: Option<Target>,
    /// The target before the plan's first write.
    pub(super) before: Option<Baseline>,
    /// What its reply says that it made.
    pub(super) created: Option<Target>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Proof {
    /// `before` and `after` hold what changed. They are null where there was no such record.
    Seen {
        before: Option<JsonText>,
        after: Option<JsonText>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        abridged: bool,
        changed: Vec<String>,
        read: Box<Reader>,
    },
    Unavailable {
        unavailable: String,
    },
}

/// The proof of each step, with at most `budget` bytes for each side of a change.
pub(super) async fn gather(
    survey: Survey<'_>,
    offload: &Offload,
    done: Vec<Done>,
    budget: usize,
) -> Vec<Proof> {
    let mut targets = Vec::new();
    for Done { target, created, before, .. } in &done {
        // An action's reply may have an id too, which no row then turns out to have.
        let is_needed = before.is_some() && created.as_ref().is_none_or(Target::is_row);
        targets.extend([created.as_ref(), if is_needed { target.as_ref() } else { None }]);
    }
    let sights = survey.look(&targets).await;
    let earlier = done.iter().filter_map(|step| step.before.as_ref());
    let later = sights.iter().flatten().flatten();
    let size = earlier.chain(later).map(|state| state.json().len()).sum();
    offload.run(size, move || compare(&done, sights, budget)).await
}

/// `sights` has two for each step: of what it created, and of its target.
fn compare(done: &[Done], sights: Vec<Option<Sight>>, budget: usize) -> Vec<Proof> {
    let mut sights = sights.into_iter();
    let mut proofs = Vec::new();
    for step in done {
        let created = sights.next().flatten();
        let after = sights.next().flatten();
        proofs.push(match step.compared(created, after) {
            Ok((target, [before, after])) => seen(&step.step, target, &before, &after, budget),
            Err(unavailable) => Proof::Unavailable { unavailable },
        });
    }
    proofs
}

impl Proof {
    /// Whether it shows that its step did something.
    pub(super) fn shows_change(&self) -> bool {
        matches!(self, Self::Seen { changed, .. } if !changed.is_empty())
    }
}

impl Done {
    /// The record that proves it, before and after, or why there is none.
    fn compared(
        &self,
        created: Option<Sight>,
        after: Option<Sight>,
    ) -> Result<(&Target, [Baseline; 2]), String> {
        if let (Some(record), Some(sight)) = (&self.created, created) {
            let now = sight.map_err(|unseen| unseen.reason)?;
            match &self.before {
                _ if !record.is_row() => return Ok((record, [Baseline::ABSENT, now])),
                _ if !now.exists => {}
                Some(parent) => return Ok((record, [record.row_in(parent), now])),
                None => return Ok((record, [Baseline::ABSENT, now])),
            }
        }
        let Some(target) = &self.target else {
            return Err(if target::alters(&self.step) {
                "No enabled read tool shows the target.".to_owned()
            } else {
                "The reply names no resource that an enabled read tool shows.".to_owned()
            });
        };
        let (Some(before), Some(after)) = (&self.before, after) else {
            return Err("There is no earlier state to compare with.".to_owned());
        };
        let after = after.map_err(|unseen| unseen.reason)?;
        // A row may be on another page, so its absence proves only the delete of one that was seen.
        let was_deleted = before.exists && self.step.request.method == http::Method::DELETE;
        if target.is_row() && !was_deleted && !(before.exists && after.exists) {
            return Err(format!("{} does not show the target.", target.reader.name()));
        }
        Ok((target, [before.clone(), after]))
    }
}

fn seen(step: &Step, target: &Target, before: &Baseline, after: &Baseline, budget: usize) -> Proof {
    let comparison = Comparison::new(target, &step.arguments, before, clock::unix_ms());
    let mut changed = comparison.differences(after).paths;
    let sides = match (&before.data, &after.data) {
        (Some(before), Some(after)) => change::only(before, after, &changed).map(Some),
        (before, after) => [before, after].map(|side| side.as_deref().map(str::to_owned)),
    };
    let sides = sides.map(|side| side.map(|side| Abridged::to(budget, &side)));
    let abridged = sides.iter().flatten().any(|side| side.is_cut);
    let [before, after] = sides.map(|side| side.map(|side| side.json));
    changed.truncate(MOST_PATHS);
    Proof::Seen { before, after, abridged, changed, read: Box::new(target.reader.clone()) }
}
