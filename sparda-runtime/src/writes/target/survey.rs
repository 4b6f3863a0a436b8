//! Looks at the targets of a plan, with one read for all that are in the same reply.

use std::{collections::HashMap, sync::Arc};

use super::{
    Baseline, Reader, Target,
    hidden::Hidden,
    row::{Finder, Key},
};
use crate::{
    base::{offload::Offload, refusal::Refusal},
    call::{Call, Purpose, catalog::Tool},
    exchange::backend::{Content, Failure, Reply},
};

/// The most that is kept of one target, and of all those of a plan. The rest are kept as digests,
/// so that they do not fill the table of pending writes.
const LARGEST: usize = 256 << 10;
const ALL_TOGETHER: usize = 2 << 20;

pub(in crate::writes) type Sight = Result<Baseline, Unseen>;

/// Why a target could not be seen.
#[derive(Clone)]
pub(in crate::writes) struct Unseen {
    pub(in crate::writes) reason: String,
    /// The breaker's refusal, if the app was not even asked.
    pub(super) refusal: Option<Refusal>,
    pub(super) is_timeout: bool,
}

#[derive(Clone, Copy)]
pub(in crate::writes) struct Survey<'a> {
    call: Call<'a>,
    offload: &'a Offload,
    largest: usize,
}

impl<'a> Survey<'a> {
    /// The most bytes that one look keeps.
    pub(in crate::writes) const ROOM: usize = ALL_TOGETHER;

    pub(in crate::writes) fn new(call: Call<'a>, offload: &'a Offload, steps: usize) -> Self {
        Self { call, offload, largest: LARGEST.min(ALL_TOGETHER / steps) }
    }

    /// Each target as it stands. The app is asked, never the flywheel.
    pub(in crate::writes) async fn look(self, targets: &[Option<&Target>]) -> Vec<Option<Sight>> {
        let mut sights = vec![None; targets.len()];
        let mut timeouts = HashMap::<&str, Unseen>::new();
        for group in by_read(targets) {
            let reader = &group[0].1.reader;
            let keys = group.iter().map(|(_, target)| target.keys.clone()).collect();
            // Hundreds of reads must not each wait for a tool that hangs.
            let seen = match timeouts.get(reader.name()) {
                Some(unseen) => Err(unseen.clone()),
                None => self.read(reader, keys).await,
            };
            if let Err(unseen @ Unseen { is_timeout: true, .. }) = &seen {
                timeouts.insert(reader.name(), unseen.clone());
            }
            for (position, (index, _)) in group.iter().enumerate() {
                sights[*index] = Some(match &seen {
                    Ok(baselines) => Ok(baselines[position].clone()),
                    Err(unseen) => Err(unseen.clone()),
                });
            }
        }
        sights
    }

    async fn read(self, reader: &Reader, keys: Vec<Vec<Key>>) -> Result<Vec<Baseline>, Unseen> {
        let mut arguments = reader.arguments.clone();
        let ran = self.call.run_boxed(&reader.tool, &mut arguments, Purpose::Guard).await;
        let fetched = ran.and_then(|ran| ran.into_read()).map_err(|refusal| Unseen {
            refusal: Some(refusal.clone()),
            ..Unseen::new(reader, refusal.status)
        })?;
        let reply = match &fetched.sent {
            Ok(reply) if reply.is_success() => Arc::clone(reply),
            Ok(reply) if matches!(reply.status, 404 | 410) => {
                return Ok(vec![Baseline::ABSENT; keys.len()]);
            }
            Ok(reply) => return Err(Unseen::new(reader, reply.status)),
            Err(failure) => {
                let is_timeout = matches!(failure, Failure::TimedOut(_));
                return Err(Unseen { is_timeout, ..Unseen::new(reader, failure.status()) });
            }
        };
        let tool = reader.tool.clone();
        let largest = self.largest;
        Ok(self.offload.run(reply.size(), move || cut_out(&reply, &keys, &tool, largest)).await)
    }
}

impl Unseen {
    fn new(reader: &Reader, status: u16) -> Self {
        let reason = format!("Reading it with {} gave status {status}.", reader.name());
        Self { reason, refusal: None, is_timeout: false }
    }
}

/// The targets with their indexes, in groups that share a read, in the order of the plan.
fn by_read<'t>(targets: &[Option<&'t Target>]) -> Vec<Vec<(usize, &'t Target)>> {
    let mut positions = HashMap::new();
    let mut groups: Vec<Vec<_>> = Vec::new();
    for (index, target) in targets.iter().enumerate() {
        let Some(target) = *target else { continue };
        let read = (target.reader.name(), target.reader.arguments.to_json());
        let position = *positions.entry(read).or_insert(groups.len());
        if position == groups.len() {
            groups.push(Vec::new());
        }
        groups[position].push((index, target));
    }
    groups
}

fn cut_out(reply: &Reply, keys: &[Vec<Key>], read: &Tool, largest: usize) -> Vec<Baseline> {
    let mut finder = Finder::new(reply.json().map_or("null", |data| data));
    let mut unredacted = reply.unredacted.as_deref().map(Finder::new);
    let mut whole = None;
    let mut baselines = Vec::new();
    for keys in keys {
        let baseline = match (&whole, &reply.content) {
            (Some(whole), _) if keys.is_empty() => Baseline::clone(whole),
            (_, Content::Empty) if keys.is_empty() => Baseline::EMPTY,
            (_, Content::Binary { bytes, .. }) if keys.is_empty() => Baseline::of_file(bytes),
            _ => match finder.find(keys) {
                Some(row) => {
                    let original = unredacted.as_mut().and_then(|finder| finder.find(keys));
                    let hidden = original.map(|original| Hidden::of(original.json, &row, read));
                    Baseline { hidden, ..Baseline::of(row, read, largest) }
                }
                None => Baseline::ABSENT,
            },
        };
        if keys.is_empty() {
            whole = Some(baseline.clone());
        }
        baselines.push(baseline);
    }
    baselines
}
