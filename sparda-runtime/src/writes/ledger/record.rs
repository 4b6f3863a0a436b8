//! What became of a plan, and of each of its steps.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Ledger, decode, encode};
use crate::{
    base::{
        json::JsonText,
        store::{Change, Expected, StoreError, Table},
    },
    exchange::shape::fit::Abridged,
};

/// How long a finished plan is remembered, to tell a caller who comes back what happened.
pub(in crate::writes) const MEMORY: Duration = Duration::from_secs(60 * 60);

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::writes) struct Record {
    pub(in crate::writes) caller: String,
    /// That of the first step that has not succeeded, or else of the whole.
    pub(in crate::writes) outcome: Fate,
    /// Only a plan of several steps has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(in crate::writes) tally: Option<Tally>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::writes) enum Fate {
    /// Once its pending entry is gone, this means that it expired.
    Unused,
    Declined,
    /// It may be running, or have run.
    Started,
    /// It was sent, and no reply will ever come.
    Lost,
    /// It was stopped for good before reaching the app.
    Refused {
        status: u16,
    },
    Finished {
        status: u16,
        data: Option<Abridged>,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::writes) struct Tally {
    pub(in crate::writes) total: usize,
    pub(in crate::writes) succeeded: usize,
    /// For each step that has succeeded, the id of what it created.
    pub(in crate::writes) ids: Vec<Option<JsonText>>,
    /// A person has said no since the plan began.
    pub(in crate::writes) is_declined: bool,
}

impl Record {
    /// For a plan of which nothing has been sent.
    pub(in crate::writes) fn new(caller: &str, outcome: Fate) -> Self {
        Self { caller: caller.to_owned(), outcome, tally: None }
    }

    pub(in crate::writes) fn decline(&mut self) {
        if let Some(tally) = &mut self.tally {
            tally.is_declined = true;
        }
    }

    fn stored(&self) -> Change {
        match self.outcome {
            Fate::Unused | Fate::Started => Change::Put(encode(self), MEMORY),
            _ => Change::Settle(encode(self), MEMORY),
        }
    }
}

impl Tally {
    pub(in crate::writes) fn new(total: usize) -> Self {
        Self { total, succeeded: 0, ids: Vec::new(), is_declined: false }
    }
}

impl Ledger<'_> {
    pub(in crate::writes) async fn outcome(&self, id: &str) -> Result<Option<Record>, StoreError> {
        self.0.get(Table::Outcomes, id).await?.map(|stored| decode(&stored)).transpose()
    }

    pub(in crate::writes) async fn record(
        &self,
        id: &str,
        next: &Record,
    ) -> Result<(), StoreError> {
        self.0.swap(Table::Outcomes, id, Expected::Anything, next.stored()).await.map(drop)
    }

    /// Records `next` if the store still has `last`. A running plan does this before each step, so
    /// whoever else changes its record has stopped it.
    pub(in crate::writes) async fn record_after(
        &self,
        id: &str,
        last: &Record,
        next: &Record,
    ) -> Result<bool, StoreError> {
        self.0.swap(Table::Outcomes, id, Expected::Value(encode(last)), next.stored()).await
    }

    /// Keeps a running plan from starting another step, by marking its record.
    pub(in crate::writes) async fn halt(
        &self,
        id: &str,
        mark: fn(&mut Record),
    ) -> Result<(), StoreError> {
        while let Some(running @ Record { outcome: Fate::Started, .. }) = self.outcome(id).await? {
            let mut halted = running.clone();
            mark(&mut halted);
            if self.record_after(id, &running, &halted).await? {
                break;
            }
        }
        Ok(())
    }

    /// Notes that the plan `id` came from `script`.
    pub(in crate::writes) async fn note_script(
        &self,
        script: &str,
        id: &str,
    ) -> Result<(), StoreError> {
        let change = Change::Settle(encode(&id), MEMORY);
        self.0.swap(Table::Outcomes, script, Expected::Anything, change).await.map(drop)
    }

    pub(in crate::writes) async fn plan_of_script(
        &self,
        script: &str,
    ) -> Result<Option<String>, StoreError> {
        self.0.get(Table::Outcomes, script).await?.map(|stored| decode(&stored)).transpose()
    }

    pub(in crate::writes) async fn forget(&self, id: &str) -> Result<(), StoreError> {
        self.0.swap(Table::Outcomes, id, Expected::Anything, Change::Remove).await.map(drop)
    }
}
