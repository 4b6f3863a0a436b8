//! Keeps calls away from a tool that keeps failing: first one caller's, then everyone's.

mod standing;

use std::{mem, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

pub(super) use self::standing::Standing;
use super::{Event, Source, Usage};
use crate::{caller::CallerId, clock};

/// Failures in a row that quarantine a tool for their caller.
const FAILURES: u8 = 3;
/// Quarantined callers who quarantine it for all.
const WITNESSES: usize = 3;
/// How long to wait for another call's probe.
const PROBE_WAIT_MS: u64 = 1000;

/// The breaker's leave for one request. If it is the probe and is dropped unsettled, as by a preview
/// or a cancelled call, the next call becomes the probe.
pub(crate) struct Permit {
    usage: Arc<Usage>,
    probes_for_caller: bool,
    probes_for_all: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Succeeded,
    /// The handler is alive, and turned the request down.
    Answered,
    Failed(u16),
    NotTried,
}

#[derive(Default)]
pub(super) struct CallerBreaker {
    pub(super) gate: Gate,
    failures: u8,
    has_succeeded: bool,
}

#[derive(Default)]
pub(super) struct ToolBreaker {
    pub(super) gate: Gate,
    /// Callers for whom the tool once worked, each with the end of their quarantine.
    witnesses: Vec<(CallerId, Instant)>,
}

/// Lets everything through, or is shut.
#[derive(Default)]
pub(super) struct Gate(Option<Shut>);

struct Shut {
    scope: Scope,
    until: Instant,
    status: u16,
    is_probed: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Scope {
    Caller,
    All,
}

/// A shut gate, as it is reported.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Quarantine {
    pub(super) scope: Scope,
    pub(super) reason: String,
    /// Zero once the next call will be the probe.
    pub(super) retry_in_ms: u64,
    /// That of the last failure.
    #[serde(skip)]
    pub(super) status: u16,
}

pub(super) enum Transition {
    Quarantined(Quarantine),
    Released(Scope),
}

impl Verdict {
    pub(super) fn of(status: u16) -> Self {
        match status {
            200..300 => Self::Succeeded,
            500.. => Self::Failed(status),
            _ => Self::Answered,
        }
    }
}

impl Permit {
    pub(super) fn ask(usage: Arc<Usage>) -> Result<Self, Quarantine> {
        let mut permit = Self { usage, probes_for_caller: false, probes_for_all: false };
        let own = permit.usage.breaker.lock().gate.admit();
        permit.probes_for_caller = own.map_err(|own| {
            let shared = permit.usage.tool.breaker.lock().gate.quarantine();
            shared.filter(|shared| shared.retry_in_ms > own.retry_in_ms).unwrap_or(own)
        })?;
        let shared = permit.usage.tool.breaker.lock().gate.admit();
        permit.probes_for_all = shared?;
        Ok(permit)
    }

    pub(super) fn usage(&self) -> &Usage {
        &self.usage
    }

    /// While a gate is shut only its probe counts, since any other request set out before it shut.
    pub(super) fn settle(
        &mut self,
        verdict: Verdict,
        now: Instant,
        rest: Duration,
    ) -> Vec<Transition> {
        let mut transitions = Vec::new();
        if verdict == Verdict::NotTried {
            return transitions;
        }
        let own_probe = mem::take(&mut self.probes_for_caller);
        let shared_probe = mem::take(&mut self.probes_for_all);
        let (caller, until) = (self.usage.caller, now + rest);

        let mut own = self.usage.breaker.lock();
        own.has_succeeded |= verdict == Verdict::Succeeded;
        // A stranger's failure may be their arguments', so the others get their turn sooner.
        let is_doubtful =
            shared_probe && !own.has_succeeded && matches!(verdict, Verdict::Failed(_));
        if own_probe || own.gate.0.is_none() {
            own.failures = if let Verdict::Failed(_) = verdict { own.failures + 1 } else { 0 };
            if own_probe || is_doubtful || own.failures >= FAILURES {
                own.failures = 0;
                transitions.push(own.gate.turn(Scope::Caller, verdict, until));
            }
        }
        if transitions.is_empty() && !shared_probe {
            return transitions;
        }

        let mut shared = self.usage.tool.breaker.lock();
        shared.witnesses.retain(|(witness, until)| *witness != caller && *until > now);
        // Someone for whom it never worked may only be sending bad arguments.
        if own.gate.0.is_some() && own.has_succeeded && shared.gate.0.is_none() {
            shared.witnesses.push((caller, until));
        }
        if shared_probe || shared.witnesses.len() >= WITNESSES {
            let until = if is_doubtful { now + rest / 10 } else { until };
            shared.witnesses.clear();
            transitions.push(shared.gate.turn(Scope::All, verdict, until));
        }
        transitions
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        if self.probes_for_caller {
            self.usage.breaker.lock().gate.abandon_probe();
        }
        if self.probes_for_all {
            self.usage.tool.breaker.lock().gate.abandon_probe();
        }
    }
}

impl Gate {
    /// `Ok(true)` makes the call the one probe.
    fn admit(&mut self) -> Result<bool, Quarantine> {
        let Some(shut) = &mut self.0 else { return Ok(false) };
        if shut.is_probed || Instant::now() < shut.until {
            return Err(shut.describe());
        }
        shut.is_probed = true;
        Ok(true)
    }

    fn abandon_probe(&mut self) {
        if let Some(shut) = &mut self.0 {
            shut.is_probed = false;
        }
    }

    fn turn(&mut self, scope: Scope, verdict: Verdict, until: Instant) -> Transition {
        self.0 = match verdict {
            Verdict::Failed(status) => Some(Shut { scope, until, status, is_probed: false }),
            _ => None,
        };
        self.quarantine().map_or(Transition::Released(scope), Transition::Quarantined)
    }

    pub(super) fn quarantine(&self) -> Option<Quarantine> {
        self.0.as_ref().map(Shut::describe)
    }
}

impl Shut {
    fn describe(&self) -> Quarantine {
        let Self { scope, until, status, is_probed } = *self;
        let reason = match scope {
            Scope::Caller => format!("Calls failed {FAILURES} times in a row (status {status})."),
            Scope::All => format!("It is failing for {WITNESSES} callers (status {status})."),
        };
        // Rounded up, so that whoever waits this long is not refused again.
        let left = clock::millis(until - Instant::now() + Duration::from_nanos(999_999));
        Quarantine {
            scope,
            reason,
            status,
            retry_in_ms: if is_probed { PROBE_WAIT_MS } else { left },
        }
    }
}

impl Transition {
    fn scope(&self) -> Scope {
        let (Self::Quarantined(Quarantine { scope, .. }) | Self::Released(scope)) = self;
        *scope
    }

    pub(super) fn event(self, usage: &Usage) -> Event {
        let (scope, status, message) = match self {
            Self::Quarantined(Quarantine { scope, reason, retry_in_ms, .. }) => {
                (scope, 503, format!("Quarantined for {retry_in_ms} ms. {reason}"))
            }
            Self::Released(scope) => (scope, 200, "Released from quarantine.".to_owned()),
        };
        let event = Event::new(Source::Immune, usage.caller, &usage.tool.name, status, message);
        if scope == Scope::All { event.for_everyone() } else { event }
    }
}
