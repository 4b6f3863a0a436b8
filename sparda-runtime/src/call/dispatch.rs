//! Sends one request to a backend: if there is room and the breaker allows, and within its deadline.

use std::{panic::AssertUnwindSafe, pin::pin, sync::Arc, time::Duration};

use futures_util::FutureExt;
use sparda_core::manifest::Effect;
use tokio::time::{Instant, timeout};

use super::{
    catalog::Tool,
    flywheel::Flywheel,
    health::{Health, Observation, breaker::Permit, vitals::Usage},
};
use crate::{
    base::{
        caller::Caller,
        clock,
        events::Diagnosis,
        refusal::Refusal,
        room::{Gauge, Lease, Room},
    },
    exchange::{
        backend::{Exchange, Failure, LONGEST_WRITE, Reply, Request},
        shape::redact,
    },
};

/// How long past its deadline a call is awaited, so that a stream cut at the deadline is heard.
pub(crate) const GRACE: Duration = Duration::from_millis(50);

pub(crate) struct Dispatcher {
    pub(super) health: Arc<Health>,
    flywheel: Arc<Flywheel>,
    room: Room,
    calls: Arc<Gauge>,
}

/// Leave to send one request.
pub(crate) struct Pass {
    permit: Permit,
    call: Option<Lease>,
    pub(super) bytes: Lease,
    /// False for the reads that guard and prove a write.
    is_asked_for: bool,
    /// What is known of the failure that the request met, if it met one.
    pub(crate) diagnosis: Option<Diagnosis>,
}

impl Dispatcher {
    pub(crate) fn new(health: Arc<Health>, flywheel: Arc<Flywheel>, room: Room) -> Self {
        let calls = Gauge::new(room.limits.calls_in_flight, "calls", "callsInFlight");
        Self { health, flywheel, room, calls }
    }

    /// Decides whether the backend may be troubled with a write now.
    pub(crate) fn admit_write(&self, tool: &Tool, caller: &Caller) -> Result<Pass, Refusal> {
        self.admit(self.health.vitals.usage(tool, caller.id), true)
    }

    pub(super) fn admit(&self, usage: Arc<Usage>, is_asked_for: bool) -> Result<Pass, Refusal> {
        let permit = self.health.permit(usage)?;
        // A read for a write's sake runs in that write's place, so a busy moment spends no token.
        let call = if is_asked_for { Some(self.calls.take(1)?) } else { None };
        Ok(Pass { permit, call, bytes: self.room.bytes.take(0)?, is_asked_for, diagnosis: None })
    }

    /// If this is a quarantined tool's probe, makes sure that no other process is sending one.
    pub(crate) async fn claim_probe(&self, pass: &Pass, tool: &Tool) -> Result<(), Refusal> {
        if !pass.permit.is_probe() {
            return Ok(());
        }
        Box::pin(self.health.claim_probe(&pass.permit, tool)).await
    }

    /// Sends the request and redacts the reply, so that no later stage can see what must not leave.
    /// A read is given up at its deadline. A write is awaited for as long as it takes.
    pub(crate) async fn send(
        &self,
        pass: &mut Pass,
        tool: &Arc<Tool>,
        request: &Request,
        caller: &Caller,
    ) -> Result<Reply, Failure> {
        let backend = tool.backend().ok_or(Failure::NoRoute)?;
        let started = Instant::now();
        let deadline = started + tool.timeout;
        let is_write = tool.effect == Effect::Write;
        let is_guard = !pass.is_asked_for;
        let observation = Observation { tool, started, is_asked_for: pass.is_asked_for };
        let exchange = Exchange {
            caller,
            is_write,
            deadline,
            limits: &self.room.limits,
            bytes: &mut pass.bytes,
            offload: &self.room.offload,
        };
        let mut sending = pin!(async {
            let sent = AssertUnwindSafe(backend.send(request, exchange)).catch_unwind().await;
            let reply = sent.map_err(|_| Failure::Panicked)??;
            if !redact::applies(&tool.secrecy()) {
                return Ok(reply);
            }
            // Boxed, so that other calls do not carry the room for it.
            Box::pin(self.redact(tool, reply, is_guard)).await
        });

        let sent = match clock::by(|| deadline + GRACE, sending.as_mut()).await {
            Ok(sent) => sent,
            Err(_) if !is_write => Err(Failure::TimedOut(tool.timeout)),
            Err(_) => {
                // The breaker hears of it now, since the write may never end.
                let late = Failure::TimedOut(tool.timeout);
                self.health.observe(&mut pass.permit, observation, Err(&late));
                let patience = LONGEST_WRITE.saturating_sub(tool.timeout);
                if let Ok(sent) = timeout(patience, &mut sending).await {
                    return sent;
                }
                pass.call = None;
                return sending.await;
            }
        };
        if let Ok(Reply { status: 401, .. }) | Err(Failure::Unreadable { status: 401, .. }) = sent {
            self.flywheel.forget(caller.id);
        }
        pass.diagnosis = self.health.observe(&mut pass.permit, observation, sent.as_ref());
        sent
    }

    async fn redact(
        &self,
        tool: &Arc<Tool>,
        mut reply: Reply,
        is_guard: bool,
    ) -> Result<Reply, Failure> {
        if is_guard {
            reply.unredacted = reply.json().cloned();
        }
        let tool = tool.clone();
        self.room.offload.run(reply.size(), move || redact::redact(reply, &tool.secrecy())).await
    }
}
