//! Keeps the breakers of replicas in step.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::{
    CallerBreaker, FAILURES, Gate, Permit, Quarantine, Scope, Shut, ToolBreaker, Transition,
};
use crate::{
    caller::CallerId,
    catalog::Catalog,
    clock,
    crypto::Digest,
    learn::{Usage, Vitals},
};

/// One gate, as it is told to other replicas.
#[derive(Serialize, Deserialize)]
pub(in crate::learn) struct Standing {
    tool: String,
    scope: Scope,
    caller: [u8; 32],
    failures: u8,
    has_succeeded: bool,
    /// Until which millisecond since the Unix epoch, and after which status.
    shut: Option<(u64, u16)>,
}

impl Permit {
    /// What counts towards the caller's next quarantine.
    pub(in crate::learn) fn strikes(&self) -> u8 {
        self.usage.breaker.lock().failures
    }

    /// The gates that this request probes: the name of each, and how it refuses other calls.
    pub(in crate::learn) fn probes(&self) -> Vec<(String, Quarantine)> {
        let Usage { caller, tool, breaker, .. } = &*self.usage;
        let own = self.probes_for_caller.then(|| breaker.lock().gate.quarantine());
        let shared = self.probes_for_all.then(|| tool.breaker.lock().gate.quarantine());
        let probed = [own, shared].into_iter().flatten().flatten();
        probed.map(|shut| (shut.scope.gate(&tool.name, *caller), shut)).collect()
    }

    /// The gates that settling has changed, given the `strikes` before it.
    pub(in crate::learn) fn changes(
        &self,
        strikes: u8,
        transitions: &[Transition],
    ) -> impl Iterator<Item = Standing> {
        let has_changed = move |scope: &Scope| {
            transitions.iter().any(|transition| transition.scope() == *scope)
                || (*scope == Scope::Caller && strikes != self.strikes())
        };
        [Scope::Caller, Scope::All].into_iter().filter(has_changed).map(|scope| {
            let Usage { caller, tool, breaker, .. } = &*self.usage;
            let own = breaker.lock();
            let shut = match scope {
                Scope::Caller => own.gate.quarantine(),
                Scope::All => tool.breaker.lock().gate.quarantine(),
            };
            Standing {
                tool: tool.name.clone(),
                scope,
                caller: caller.0,
                failures: own.failures,
                has_succeeded: own.has_succeeded,
                shut: shut.map(|shut| (clock::unix_ms() + shut.retry_in_ms, shut.status)),
            }
        })
    }
}

impl Scope {
    fn gate(self, tool: &str, caller: CallerId) -> String {
        match self {
            Self::Caller => format!("{tool}:{caller}"),
            Self::All => tool.to_owned(),
        }
    }
}

impl Standing {
    pub(in crate::learn) fn key(&self) -> String {
        self.scope.gate(&self.tool, Digest(self.caller))
    }

    /// How much longer the gate is shut.
    pub(in crate::learn) fn lifetime(&self) -> Duration {
        let until = self.shut.map_or(0, |(until, _)| until);
        Duration::from_millis(until.saturating_sub(clock::unix_ms()))
    }

    pub(in crate::learn) fn adopt(self, vitals: &Vitals, catalog: &Catalog) {
        let Some(tool) = catalog.find(&self.tool) else { return };
        let (usage, scope) = (vitals.usage(&tool, Digest(self.caller)), self.scope);
        let (now, left) = (Instant::now(), self.lifetime());
        let until = now + left;
        let gate =
            Gate(self.shut.map(|(_, status)| Shut { scope, until, status, is_probed: false }));

        let mut own = usage.breaker.lock();
        let mut shared = usage.tool.breaker.lock();
        if scope == Scope::All {
            *shared = ToolBreaker { gate, witnesses: Vec::new() };
            return;
        }
        let has_succeeded = own.has_succeeded || self.has_succeeded;
        *own = CallerBreaker { gate, failures: self.failures.min(FAILURES), has_succeeded };
        shared.witnesses.retain(|(witness, until)| *witness != usage.caller && *until > now);
        if !left.is_zero() && has_succeeded && shared.gate.0.is_none() {
            shared.witnesses.push((usage.caller, until));
        }
    }
}
