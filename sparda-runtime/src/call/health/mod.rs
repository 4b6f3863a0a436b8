//! How each tool is doing, and whether it should be left to rest.
//!
//! It is all plain state in bounded, sharded tables, so a call waits for no I/O and takes no lock
//! that all calls share.

pub(crate) mod breaker;
pub(crate) mod complaint;
pub(crate) mod counts;
pub(crate) mod timeline;
pub(crate) mod vitals;

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use tokio::time::Instant;

use self::{
    breaker::{Permit, Quarantine, Scope, Transition, Trial},
    counts::Served,
    timeline::Timeline,
    vitals::{Usage, Vitals},
};
use super::{Diagnoser, catalog::Tool, telemetry};
use crate::{
    base::{
        caller::CallerId,
        clock,
        events::{Diagnosis, Event, Events, Source},
        listeners::Listeners,
        refusal::Refusal,
        store::Store,
    },
    exchange::backend::{Failure, Reply},
};

/// Scripts are counted as if they were a tool of this name, which no tool can have.
pub(crate) const SCRIPTS: &str = "sparda script";

pub(crate) struct Health {
    pub(crate) vitals: Vitals,
    pub(crate) timeline: Timeline,
    /// Told of each gate of a breaker that has counted a failure, shut or opened.
    pub(crate) on_gate: Listeners<(Arc<Usage>, Scope)>,
    /// How long a quarantine lasts.
    rest: Duration,
    store: Arc<dyn Store>,
    events: Arc<Events>,
    diagnoser: Arc<dyn Diagnoser>,
}

/// One request to a backend.
#[derive(Clone, Copy)]
pub(super) struct Observation<'a> {
    pub(super) tool: &'a Tool,
    pub(super) started: Instant,
    pub(super) is_asked_for: bool,
}

type Sent<'a> = Result<&'a Reply, &'a Failure>;

impl Health {
    pub(crate) fn new(
        rest: Duration,
        store: Arc<dyn Store>,
        events: Arc<Events>,
        diagnoser: Arc<dyn Diagnoser>,
    ) -> Self {
        Self {
            vitals: Vitals::new(),
            timeline: Timeline::new(),
            on_gate: Listeners::default(),
            rest,
            store,
            events,
            diagnoser,
        }
    }

    /// Asks the breaker. A refusal carries the diagnosis of the failure behind it.
    pub(super) fn permit(&self, usage: Arc<Usage>) -> Result<Permit, Refusal> {
        Permit::ask(usage.clone())
            .map_err(|quarantine| self.refusal(&usage.tool.name, usage.caller, quarantine))
    }

    /// Of the processes whose next call would be the probe, lets one through.
    pub(super) async fn claim_probe(&self, permit: &Permit, tool: &Tool) -> Result<(), Refusal> {
        let caller = permit.usage().caller;
        for quarantine in permit.probed() {
            let name = format!("probe:{}", quarantine.scope.gate(&tool.name, caller));
            if !self.store.is_first(&name, tool.timeout.min(self.rest)).await {
                return Err(self.refusal(&tool.name, caller, quarantine));
            }
        }
        Ok(())
    }

    pub(super) fn count_recycled(&self, usage: &Usage) {
        self.count(usage, Served::FromMemory, Instant::now());
    }

    /// Counts a call to one of the app's tools that sent it nothing.
    pub(super) fn count_unsent(&self, tool: &Tool, caller: CallerId, served: Served) {
        if tool.backend().is_some() {
            self.count(&self.vitals.usage(tool, caller), served, Instant::now());
        }
    }

    /// The calls that the script made have been counted, each under its own tool.
    pub(crate) fn note_script(&self, caller: CallerId, took: Duration, status: u16, words: String) {
        self.vitals.tool(SCRIPTS).counts.add(Served::ByApp { took, failed: status >= 400 });
        self.events.record(Event::new(Source::Script, caller, SCRIPTS, status, words));
    }

    /// Learns from a request, and returns what is known of its failure.
    pub(super) fn observe(
        &self,
        permit: &mut Permit,
        Observation { tool, started, is_asked_for }: Observation<'_>,
        sent: Sent<'_>,
    ) -> Option<Diagnosis> {
        let now = Instant::now();
        let took = now - started;
        telemetry::exchanged(tool, took);
        // SPARDA's own want of room says nothing about the tool.
        if let Err(Failure::Busy(_)) = sent {
            return None;
        }
        let trial = trial(sent, took < tool.timeout);
        let transitions = permit.settle(trial, now, self.rest);
        let usage = permit.usage();
        let latest = match trial {
            Trial::Succeeded | Trial::Answered => &usage.tool.answered_at,
            Trial::Failed(_) | Trial::NotTried => &usage.tool.failed_at,
        };
        latest.store(self.timeline.unix_ms(now), Relaxed);
        let status = status(sent);
        if is_asked_for {
            self.count(usage, Served::ByApp { took, failed: status >= 400 }, now);
        }
        let mut diagnosis = None;
        if status < 400 {
            self.note_success(usage, status, took);
        } else if is_asked_for {
            diagnosis = self.note_failure(tool, usage.caller, sent);
        }
        for transition in transitions {
            self.note_transition(tool, usage, transition);
        }
        diagnosis
    }

    fn note_success(&self, usage: &Usage, status: u16, took: Duration) {
        let Some(usual) = usage.tool.slowdown(took) else { return };
        let took = clock::millis(took);
        let usual = clock::millis(usual).max(1);
        let message = format!("Slow: {took} ms, where about {usual} ms is usual.");
        let event = Event::new(Source::Immune, usage.caller, &usage.tool.name, status, message);
        self.events.record(event);
    }

    fn note_failure(&self, tool: &Tool, caller: CallerId, sent: Sent<'_>) -> Option<Diagnosis> {
        let status = status(sent);
        let message = complaint::of(sent);
        let event = Event::new(Source::Invoke, caller, &tool.name, status, message.clone());
        if sent.is_err_and(is_spardas_own) {
            self.events.record(event);
            return None;
        }
        let known = self.diagnoser.find(&tool.name, status, caller);
        self.events.record(event.with(known.clone()));
        let new = self.diagnoser.clone().meet(tool, status, &message, caller);
        known.or(new)
    }

    fn note_transition(&self, tool: &Tool, usage: &Arc<Usage>, transition: Transition) {
        let scope = transition.scope();
        self.on_gate.tell(&(usage.clone(), scope));
        let (status, message) = match transition {
            Transition::Counted => return,
            Transition::Quarantined(Quarantine { reason, retry_in_ms, .. }) => {
                telemetry::quarantined(tool);
                (503, format!("Quarantined for {} s. {reason}", retry_in_ms.div_ceil(1000)))
            }
            Transition::Released(_) => (200, "Released from quarantine.".to_owned()),
        };
        let event = Event::new(Source::Immune, usage.caller, &tool.name, status, message);
        self.events.record(if scope == Scope::All { event.for_everyone() } else { event });
    }

    fn refusal(&self, tool: &str, caller: CallerId, quarantine: Quarantine) -> Refusal {
        Refusal::new(503, format_args!("{tool} is quarantined. Wait for `retryInMs`."))
            .with("reason", quarantine.reason)
            .with("retryInMs", quarantine.retry_in_ms)
            .with_some("diagnosis", self.diagnoser.find(tool, quarantine.status, caller))
    }

    fn count(&self, usage: &Usage, served: Served, now: Instant) {
        usage.counts.add(served);
        usage.tool.counts.add(served);
        self.timeline.add(served, now);
    }
}

fn status(sent: Sent<'_>) -> u16 {
    sent.map_or_else(Failure::status, |reply| reply.status)
}

fn trial(sent: Sent<'_>, was_in_time: bool) -> Trial {
    match sent {
        Err(Failure::WrongRoute(_) | Failure::NoRoute | Failure::Unreachable(_)) => Trial::NotTried,
        // A reply that is too large to show is no sign of a sick handler.
        Err(Failure::Unreadable { status, .. }) if was_in_time => Trial::of(*status),
        _ => Trial::of(status(sent)),
    }
}

/// Whether SPARDA turned the request or its reply away. Its message then names the cause, and a
/// diagnosis of the status would blame the app.
fn is_spardas_own(failure: &Failure) -> bool {
    matches!(
        failure,
        Failure::Unreadable { .. }
            | Failure::Diverted(_)
            | Failure::WrongRoute(_)
            | Failure::NoRoute
    )
}
