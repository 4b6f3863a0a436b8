//! What the store holds about each plan, and the atomic steps between its states.
//!
//! A plan is keyed by the digest of its token, so neither the store nor a listing reveals one.

mod claim;
mod lock;
mod record;

use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use sparda_core::{
    config::Policy,
    review::{Review, Risk},
};

pub(super) use self::{
    claim::Claim,
    lock::Locks,
    record::{Fate, MEMORY, Record, Tally},
};
use super::{plan::Shown, target::Baseline};
use crate::base::{
    clock,
    crypto::Digest,
    json::{self, JsonText},
    store::{Change, Expected, Store, StoreError, Table},
};

/// How long a running plan keeps its entry, should its process die.
const RUNNING: Duration = Duration::from_secs(15 * 60);

/// A previewed plan.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Pending {
    pub(super) id: String,
    pub(super) principal: String,
    pub(super) caller: String,
    pub(super) site: String,
    /// At least one.
    #[serde(default)]
    pub(super) steps: Vec<PendingStep>,
    /// As it was at the preview. Version 0.1.0 stored none.
    #[serde(default)]
    pub(super) policy: Option<Policy>,
    pub(super) risk: Risk,
    /// There is none if no person was to be asked, or if version 0.1.0 stored it.
    #[serde(default)]
    pub(super) review: Option<Review>,
    pub(super) stage: Stage,
    /// The client has declined the form, perhaps with no person asked, and is not offered it again.
    #[serde(default)]
    pub(super) client_declined: bool,
    pub(super) requested_at: u64,
    pub(super) expires_at: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct PendingStep {
    pub(super) tool: String,
    pub(super) arguments: JsonText,
    pub(super) shown: Shown,
    /// The target as the preview saw it, if it is to be checked.
    pub(super) baseline: Option<Baseline>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Stage {
    /// It needs a person, and the agent has not yet asked for one.
    Previewed,
    /// The agent has confirmed. `question` is the nonce of the elicitation that is out, if any.
    AwaitingPerson { question: Option<String> },
    /// The token now suffices.
    Cleared {
        by_person: bool,
        #[serde(default)]
        by_operator: bool,
    },
    /// One confirmation has won it.
    Running(Progress),
    /// A refusal has won it, and is writing its outcome.
    Claimed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Progress {
    /// Tells this confirmation from a later one of a token that was given back.
    pub(super) attempt: String,
    /// Its checks are over, so its first step can no longer be stopped.
    pub(super) has_started: bool,
    pub(super) is_declined: bool,
}

/// A pending plan as it was read, so that a step from it can be made only if it still stands.
pub(super) struct Standing {
    pub(super) pending: Pending,
    stored: Bytes,
}

pub(super) struct Ledger<'a>(pub(super) &'a dyn Store);

pub(super) fn id_of(token: &str) -> String {
    Digest::of([token.as_bytes()]).to_string()
}

impl Ledger<'_> {
    pub(super) async fn open(&self, pending: &Pending) -> Result<(), StoreError> {
        self.0.swap(Table::Pending, &pending.id, Expected::Absent, put(pending)).await?;
        self.record(&pending.id, &Record::new(&pending.caller, Fate::Unused)).await
    }

    pub(super) async fn entry(&self, id: &str) -> Result<Option<Standing>, StoreError> {
        let Some(stored) = self.0.get(Table::Pending, id).await? else { return Ok(None) };
        Ok(Some(Standing { pending: Pending::decode(&stored)?, stored }))
    }

    /// How many bytes are stored for a pending plan, without decoding them.
    pub(super) async fn size_of(&self, id: &str) -> Result<usize, StoreError> {
        Ok(self.0.get(Table::Pending, id).await?.map_or(0, |stored| stored.len()))
    }

    pub(super) async fn all_pending(&self) -> Result<Vec<Pending>, StoreError> {
        self.0.list(Table::Pending).await?.iter().map(|stored| Pending::decode(stored)).collect()
    }

    /// Moves a plan to `stage`, with a new `lifetime` if one is given. False if someone else moved
    /// it first.
    pub(super) async fn advance(
        &self,
        entry: &Standing,
        stage: Stage,
        lifetime: Option<Duration>,
    ) -> Result<bool, StoreError> {
        let renewed = lifetime.map(|lifetime| clock::unix_ms() + clock::millis(lifetime));
        let expires_at = renewed.unwrap_or(entry.pending.expires_at);
        self.replace(entry, &Pending { stage, expires_at, ..entry.pending.clone() }).await
    }

    /// False if someone else moved the plan first.
    pub(super) async fn replace(
        &self,
        entry: &Standing,
        next: &Pending,
    ) -> Result<bool, StoreError> {
        let unmoved = Expected::Value(entry.stored.clone());
        self.0.swap(Table::Pending, &next.id, unmoved, put(next)).await
    }

    /// Ends a plan's wait with `outcome`. Of all who try, it returns true to one.
    ///
    /// The entry goes only after the outcome is recorded, so that no reader finds a plan that was
    /// declined looking like one that expired.
    pub(super) async fn close(&self, entry: &Standing, outcome: Fate) -> Result<bool, StoreError> {
        if !self.advance(entry, Stage::Claimed, Some(Duration::from_secs(60))).await? {
            return Ok(false);
        }
        let Pending { id, caller, .. } = &entry.pending;
        self.record(id, &Record::new(caller, outcome)).await?;
        self.withdraw(id).await
    }

    pub(super) async fn withdraw(&self, id: &str) -> Result<bool, StoreError> {
        self.0.swap(Table::Pending, id, Expected::Anything, Change::Remove).await
    }
}

impl Stage {
    pub(super) const NO_APPROVAL_NEEDED: Self =
        Self::Cleared { by_person: false, by_operator: false };

    /// Whether a plan at this stage may run under `policy`.
    pub(super) fn satisfies(&self, policy: Policy) -> bool {
        let Self::Cleared { by_person, by_operator } = *self else { return false };
        match policy {
            Policy::RequireOperator => by_operator,
            _ => by_person || !policy.needs_person(),
        }
    }
}

impl Pending {
    fn decode(stored: &[u8]) -> Result<Self, StoreError> {
        let mut pending: Self = decode(stored)?;
        // Version 0.1.0 stored one write, with its fields among the others.
        if pending.steps.is_empty() {
            pending.steps.push(decode(stored)?);
        }
        Ok(pending)
    }

    pub(super) fn expires_in_ms(&self) -> u64 {
        self.expires_at.saturating_sub(clock::unix_ms())
    }
}

fn put(pending: &Pending) -> Change {
    match (&pending.stage, pending.expires_in_ms()) {
        // A plan that was confirmed in time may run past its token's expiry.
        (Stage::Running(_), _) => Change::Put(encode(pending), RUNNING),
        (_, 0) => Change::Remove,
        (_, left) => Change::Put(encode(pending), Duration::from_millis(left)),
    }
}

fn encode(value: &impl Serialize) -> Bytes {
    // Boxed, so that no spare capacity is kept with it.
    json::to_string(value).into_bytes().into_boxed_slice().into()
}

fn decode<T: DeserializeOwned>(stored: &[u8]) -> Result<T, StoreError> {
    serde_json::from_slice(stored).map_err(|error| StoreError::Unavailable(error.to_string()))
}
