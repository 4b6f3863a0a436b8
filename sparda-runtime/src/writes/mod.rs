//! The write gate: a preview, a person's approval, at most one run, and proof.
//!
//! Every write is a `plan` of one or more steps. `preview` stores it in the `ledger` and hands out
//! its token, `approval` records a person's decision on its `review`, and `confirm` redeems the
//! token. `run` alone lets a step reach a backend, once each `target` is found unchanged and the
//! intent is in the `audit` log. `outcome` and `proof` then tell the agent what happened.
//! A script's plan can skip the preview and go to a person `at_once`.
//! The operator sees the `listing` of those that have not ended, and `expiry` logs those that lapse.

pub(crate) mod approval;
mod at_once;
mod audit;
mod confirm;
mod expiry;
mod ledger;
pub(crate) mod listing;
mod outcome;
mod plan;
mod preview;
mod proof;
mod review;
mod run;
mod target;

use std::{collections::HashSet, sync::Arc};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use sparda_core::config::Policy;

pub(crate) use self::{audit::Audit, run::Unfinished};
use self::{
    ledger::Ledger,
    plan::Plan,
    preview::{Proposal, Surveyed},
};
use crate::{
    base::{room::Room, settings::Settings, store::Store},
    call::{
        Call, Called, Draft, Verdict, WriteGate, activity::Activity, catalog::Catalog,
        dispatch::Dispatcher,
    },
    exchange::shape::Shaper,
};

pub(crate) struct Writes {
    pub(crate) settings: Arc<Settings>,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) room: Room,
    pub(crate) dispatcher: Arc<Dispatcher>,
    pub(crate) activity: Arc<Activity>,
    pub(crate) shaper: Shaper,
    pub(crate) audit: Audit,
    pub(crate) unfinished: Unfinished,
    /// The ids of the writes whose expiry this process looks out for.
    pub(crate) watched: Mutex<HashSet<String>>,
}

impl Writes {
    /// Why writes are refused, if there are any to refuse.
    pub(crate) fn problem(&self, catalog: &Catalog) -> Option<String> {
        catalog.snapshot().enabled_writes().next()?;
        self.audit.problem()
    }

    async fn take(self: Arc<Self>, call: Call<'_>, draft: Draft) -> Called {
        let script = draft.script;
        let plan = Plan::new(call, draft)?;
        if plan.policy == Policy::Allow {
            return Ok(run::repeat::run_unless_undelivered(&self, call, plan).await?.into());
        }
        let is_asked_at_once = at_once::is_possible(call, &plan);
        let surveyed = Surveyed::new(&self, call, plan).await?;
        let proposing = call.offloaded(surveyed.weight(), move |call| {
            Box::pin(async move {
                let proposal = Proposal::new(&self, call, surveyed)?;
                match script {
                    Some(script) if is_asked_at_once => {
                        at_once::ask(&self, call, proposal, script).await
                    }
                    _ => Ok(proposal.preview(&self, call).await?.into()),
                }
            })
        });
        proposing.await
    }

    fn ledger(&self) -> Ledger<'_> {
        Ledger(&*self.store)
    }
}

impl WriteGate for Writes {
    fn write<'a>(self: Arc<Self>, call: Call<'a>, draft: Draft) -> BoxFuture<'a, Called> {
        let weight = plan::weight(&draft.steps);
        Box::pin(call.offloaded(weight, |call| Box::pin(self.take(call, draft))))
    }

    fn resume<'a>(
        self: Arc<Self>,
        call: Call<'a>,
        state: &'a str,
        verdict: Verdict,
    ) -> BoxFuture<'a, Called> {
        Box::pin(confirm::resume(self, call, state, verdict))
    }
}
