//! A read's way to its reply: from memory, or past the breaker to the backend.

use std::{sync::Arc, time::Duration};

use sparda_core::manifest::Effect;

use super::{Call, Called, Outcome, Purpose, Stages, catalog::Tool, flywheel::Lookup, telemetry};
use crate::{
    base::{clock, events::Diagnosis, json::Json, refusal::Refusal, room::Lease},
    exchange::{
        answer::Answer,
        backend::{Failure, Reply, Request},
        held::{NO_SUCH_FILE, Uri},
        shape::{Shaper, View},
    },
};

/// A read's whole reply, or why its backend gave none.
pub(crate) struct Fetched {
    pub(crate) sent: Result<Arc<Reply>, Failure>,
    pub(super) view: View,
    /// How old it is, if it came from memory.
    age: Option<Duration>,
    diagnosis: Option<Diagnosis>,
    /// The reply's share of the bytes in flight.
    _bytes: Lease,
}

impl Call<'_> {
    /// Answers with a held reply, as a read would. A write cannot be called again for its file or
    /// its next page, and not every client lets its model read a resource.
    pub(crate) async fn open(self, uri: Uri, mut arguments: Json<'_>) -> Called {
        let Stages { held, shaper, room, .. } = self.stages();
        let view = View::take_from(&mut arguments)?;
        let Some(reply) = held.reply(self.caller.id, &uri).await else {
            return Err(Refusal::new(404, NO_SUCH_FILE));
        };
        let _bytes = room.bytes.take_for_reply(reply.size())?;
        let view = view.of_held(uri, &reply);
        Ok(shaper.answer(reply, Some(view)).await.into())
    }

    /// Answers a read for a program rather than a model: it waits for the caller's rate to allow it,
    /// and is not cut to the budget. Whoever calls this must set a deadline.
    pub(crate) async fn read_whole(self, tool: &Arc<Tool>, mut arguments: Json<'_>) -> Answer {
        let not_a_read = || Refusal::new(500, "The tool is not a read.");
        let reading = async {
            // Under the policy `allow`, to run a write would be to send it.
            if tool.effect != Effect::Read {
                return Err(not_a_read());
            }
            let Stages { store, shaper, .. } = self.stages();
            while let Some(wait) = store.spend(&self.caller.principal).await? {
                tokio::time::sleep(wait).await;
            }
            let fetched = self.run_boxed(tool, &mut arguments, Purpose::Step).await?.into_read()?;
            Ok(fetched.into_answer(&shaper.without_budget()).await.into())
        };
        match self.conclude(tool, reading).await {
            Outcome::Done(answer) => answer,
            Outcome::NeedsPerson(_) => not_a_read().into(),
        }
    }

    pub(super) async fn fetch(
        self,
        tool: &Arc<Tool>,
        request: &Request,
        view: View,
        purpose: Purpose,
    ) -> Result<Fetched, Refusal> {
        let Stages { flywheel, dispatcher, room, .. } = self.stages();
        let usage = dispatcher.health.vitals.usage(tool, self.caller.id);
        let lookup = match purpose {
            Purpose::Guard => Lookup::Miss(None),
            _ => flywheel.look_up(tool, request, self.caller, &usage, view.fresh),
        };
        let ticket = match lookup {
            Lookup::Hit { reply, age } => {
                let bytes = room.bytes.take_for_reply(reply.size())?;
                dispatcher.health.count_recycled(&usage);
                telemetry::recycled(tool);
                return Ok(Fetched { age: Some(age), ..Fetched::kept(reply, view, bytes) });
            }
            Lookup::Miss(ticket) => ticket,
        };

        let mut pass = dispatcher.admit(usage.clone(), purpose != Purpose::Guard)?;
        dispatcher.claim_probe(&pass, tool).await?;
        let sent = dispatcher.send(&mut pass, tool, request, self.caller).await.map(Arc::new);
        if let Some(ticket) = ticket {
            flywheel.remember(ticket, &usage, sent.as_ref().ok()).await;
        }
        Ok(Fetched { sent, view, age: None, diagnosis: pass.diagnosis, _bytes: pass.bytes })
    }
}

impl Fetched {
    /// A reply that the backend did not have to be asked for.
    pub(super) fn kept(reply: Arc<Reply>, view: View, bytes: Lease) -> Self {
        Self { sent: Ok(reply), view, age: None, diagnosis: None, _bytes: bytes }
    }

    /// The part that was asked for, within the shaper's budget.
    pub(crate) async fn into_answer(self, shaper: &Shaper) -> Answer {
        let mut answer = match self.sent {
            Ok(reply) => shaper.answer(reply, Some(self.view)).await,
            Err(failure) => Refusal::from(failure).into(),
        };
        if let Some(age) = self.age {
            answer = answer.with("servedByFlywheel", true).with("ageMs", clock::millis(age));
        }
        answer.with_some("diagnosis", self.diagnosis)
    }
}
