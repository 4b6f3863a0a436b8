//! The one sequence that every call takes, whoever makes it.
//!
//! [`Call::run`] is that sequence. A client's call reaches it through [`Call::serve`], which also
//! counts and measures the call, and cuts its reply down to what a model can take in. A circuit's
//! step, and the read that checks a write's target, call it directly and get the reply whole.
//!
//! The layers above plug in through the traits in `seams`, so nothing here names them.

pub(crate) mod activity;
pub(crate) mod catalog;
mod counting;
pub(crate) mod dispatch;
mod draft;
mod each;
pub(crate) mod flywheel;
pub(crate) mod health;
mod held;
mod outcome;
mod read;
mod seams;
pub(crate) mod telemetry;

use std::{mem, pin::pin, sync::Arc};

use futures_util::future::BoxFuture;
use sparda_core::manifest::Effect;
use tokio::time::sleep;
use tracing::Instrument;

use self::{
    catalog::{Catalog, Target, Tool},
    dispatch::Dispatcher,
    flywheel::Flywheel,
    telemetry::Measured,
};
pub(crate) use self::{
    draft::{Draft, Step},
    outcome::{Called, Outcome, Question, Ran, Verdict},
    read::Fetched,
    seams::{Builtin, Diagnoser, Observer, WriteGate},
};
use crate::{
    base::{
        caller::Caller, clock, json::Json, offload, refusal::Refusal, room::Room, store::Store,
        tools::SpanHook,
    },
    exchange::{
        backend::Request,
        held::Held,
        shape::{Shaper, View},
    },
};

/// What a pipeline is put together from.
pub(crate) struct Stages {
    pub(crate) catalog: Arc<Catalog>,
    /// Keeps each principal's rate.
    pub(crate) store: Arc<dyn Store>,
    pub(crate) room: Room,
    pub(crate) held: Arc<Held>,
    pub(crate) flywheel: Arc<Flywheel>,
    pub(crate) dispatcher: Arc<Dispatcher>,
    pub(crate) shaper: Shaper,
    pub(crate) gate: Arc<dyn WriteGate>,
    pub(crate) observer: Option<Arc<dyn Observer>>,
    pub(crate) on_span: Option<SpanHook>,
}

/// Its stages are out of reach from outside, so the only way to a tool is a [`Call`].
#[derive(Clone)]
pub(crate) struct Pipeline(Arc<Stages>);

impl Pipeline {
    pub(crate) fn new(stages: Stages) -> Self {
        Self(Arc::new(stages))
    }

    pub(crate) fn catalog(&self) -> &Catalog {
        &self.0.catalog
    }

    pub(crate) fn call_as<'a>(&'a self, caller: &'a Caller, can_ask: bool) -> Call<'a> {
        Call { pipeline: self, caller, can_ask }
    }
}

/// One identified caller's way into the pipeline.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pipeline: &'a Pipeline,
    pub(crate) caller: &'a Caller,
    /// Whether the caller's client can put a question to its user.
    pub(crate) can_ask: bool,
}

/// Who wants a tool run.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// The agent, who named it and typed its arguments.
    Asked,
    /// One of SPARDA's own tools, as a step of what the agent asked for.
    Step,
    /// A write, to check or prove itself. Such a read is never answered from memory, and since it
    /// expects a 404 now and then, it is neither counted nor reported.
    Guard,
}

impl<'a> Call<'a> {
    /// Answers a client's call.
    pub(crate) async fn serve(self, tool: &Arc<Tool>, arguments: Json<'_>) -> Outcome {
        let calling = pin!(async {
            self.count().await?;
            self.answer(tool, arguments).await
        });
        self.conclude(tool, calling).await
    }

    /// Goes on with a call to `tool` from where a [`Question`] suspended it.
    pub(crate) async fn resume(self, tool: &Tool, state: &str, verdict: Verdict) -> Outcome {
        let resuming = self.stages().gate.clone().resume(self, state, verdict);
        self.conclude(tool, resuming).await
    }

    /// Answers as [`Call::serve`] would, for a call that has been counted and is being measured.
    pub(crate) async fn relay(self, tool: &Arc<Tool>, arguments: Json<'_>) -> Called {
        self.answer(tool, arguments).await.inspect_err(|_| self.count_refusal(tool))
    }

    async fn answer(self, tool: &Arc<Tool>, mut arguments: Json<'_>) -> Called {
        if each::is_asked_for(tool, &arguments) {
            return Box::pin(self.each(tool, arguments)).await;
        }
        match self.run(tool, &mut arguments, Purpose::Asked).await? {
            Ran::Read(fetched) => {
                let view = fetched.view.clone();
                let answer = fetched.into_answer(&self.stages().shaper).await;
                Ok(self.begin_series(tool, &arguments, &view, answer).into())
            }
            Ran::Other(outcome) => Ok(outcome),
        }
    }

    /// [`Call::run`] for other modules, each of which would otherwise compile a copy of it.
    #[inline(never)]
    pub(crate) fn run_boxed<'f>(
        self,
        tool: &'f Arc<Tool>,
        arguments: &'f mut Json<'_>,
        purpose: Purpose,
    ) -> BoxFuture<'f, Result<Ran, Refusal>>
    where
        'a: 'f,
    {
        Box::pin(self.run(tool, arguments, purpose))
    }

    /// Runs a tool. A read's `arguments` are left as they were sent, after any conversion.
    async fn run(
        self,
        tool: &Arc<Tool>,
        arguments: &mut Json<'_>,
        purpose: Purpose,
    ) -> Result<Ran, Refusal> {
        tool.check_enabled()?;
        if is_write(tool) {
            // Boxed, so that a read does not carry the room that a write needs.
            return Box::pin(self.write(tool, arguments.take(), purpose)).await.map(Ran::Other);
        }
        let is_read = tool.backend().is_some();
        let view = if is_read { View::take_from(arguments)? } else { View::default() };
        // Of a relayed call's numbers, only the tool at its end knows which are integers.
        if purpose == Purpose::Asked && !tool.relays() {
            tool.schema().keep_digits(arguments)?;
        }
        let _files = self.fill_in_files(tool, arguments).await?;

        if let Target::Builtin(builtin) = &tool.target {
            self.validate(tool, arguments)?;
            return builtin.call(self, arguments.take()).await.map(Ran::Other);
        }
        let request = self.prepare(tool, arguments)?;
        let observer = self.stages().observer.as_deref();

        // Boxed, so that the common read does not carry the room for it.
        if view.continues()
            && let Some(page) = Box::pin(self.later_page(tool, arguments, &view)).await?
        {
            return Ok(Ran::Read(page));
        }
        let fetched = self.fetch(tool, &request, view, purpose).await?;
        if let (Some(observer), Ok(reply), Purpose::Asked) = (observer, &fetched.sent, purpose) {
            observer.saw_read(self, tool, arguments, reply);
        }
        Ok(Ran::Read(fetched))
    }

    /// The request that [`Call::run`] would send for these arguments. It has no effects.
    pub(crate) fn prepare(self, tool: &Tool, arguments: &mut Json<'_>) -> Result<Request, Refusal> {
        self.validate(tool, arguments)?;
        match tool.backend() {
            Some(backend) => backend.prepare(arguments),
            None => Err(Refusal::new(400, format_args!("{} is not the app's tool.", tool.name))),
        }
    }

    /// Counts one call against the caller's rate.
    pub(crate) async fn count(self) -> Result<(), Refusal> {
        let Stages { store, room, .. } = self.stages();
        let Some(wait) = store.spend(&self.caller.principal).await? else { return Ok(()) };
        let limit = room.limits.calls_per_second;
        let message = format_args!("More than {limit} calls a second (limits.callsPerSecond).");
        Err(Refusal::new(429, message).with("retryInMs", clock::millis(wait) + 1))
    }

    /// Counts one of many calls that were asked for together, waiting until the rate has room.
    pub(crate) async fn wait_for_turn(self) -> Result<(), Refusal> {
        while let Some(wait) = self.stages().store.spend(&self.caller.principal).await? {
            sleep(wait).await;
        }
        Ok(())
    }

    pub(crate) fn catalog(self) -> &'a Catalog {
        self.pipeline.catalog()
    }

    /// The same caller's way in, for a task that may outlive their request.
    pub(crate) fn detach(self) -> DetachedCall {
        DetachedCall {
            pipeline: self.pipeline.clone(),
            caller: self.caller.clone(),
            can_ask: self.can_ask,
        }
    }

    /// Does `work` as this call, off the async workers if its input of `size` bytes is large.
    pub(crate) async fn offloaded<T: Send + 'static>(
        self,
        size: usize,
        work: impl for<'c> FnOnce(Call<'c>) -> BoxFuture<'c, T> + Send + 'static,
    ) -> T {
        // With its type erased, the work is compiled only where it is written.
        let work: Box<dyn for<'c> FnOnce(Call<'c>) -> BoxFuture<'c, T> + Send> = Box::new(work);
        if size <= offload::SMALL {
            return work(self).await;
        }
        let detached = self.detach();
        let working = async move { work(detached.call()).await };
        self.stages().room.offload.drive(size, working).await
    }

    async fn conclude(self, tool: &Tool, calling: impl Future<Output = Called>) -> Outcome {
        let Stages { held, on_span, .. } = self.stages();
        let measured = Measured::begin(self.caller, tool, on_span.as_ref());
        let called = calling.instrument(measured.span.clone()).await;
        if called.is_err() {
            self.count_refusal(tool);
        }
        let mut outcome = called.unwrap_or_else(|refusal| Outcome::Done(refusal.into()));
        match &mut outcome {
            Outcome::Done(answer) => {
                if !answer.holds.is_empty() {
                    Box::pin(held.keep(self.caller.id, mem::take(&mut answer.holds))).await;
                }
                measured.end(answer.status());
            }
            Outcome::NeedsPerson(_) => measured.suspend(),
        }
        outcome
    }

    fn validate(self, tool: &Tool, arguments: &mut Json<'_>) -> Result<(), Refusal> {
        // A request has no way to say null for a part of itself, so null there means "left out".
        if let (Json::Object(members), Some(_)) = (&mut *arguments, tool.route()) {
            members.retain(|(name, value)| *value != Json::Null || !tool.schema().may_omit(name));
        }
        let nesting = self.stages().room.limits.nesting;
        if is_write(tool) {
            // An external server's `format` may be only a hint.
            return tool.schema().validate_step(arguments, nesting, tool.route().is_some());
        }
        tool.schema().validate(arguments, nesting)
    }

    fn stages(self) -> &'a Stages {
        &self.pipeline.0
    }
}

/// Whether it changes a backend's data, and so goes through the gate.
fn is_write(tool: &Tool) -> bool {
    tool.effect == Effect::Write && tool.backend().is_some()
}

/// A [`Call`] that owns what it needs.
pub(crate) struct DetachedCall {
    pipeline: Pipeline,
    caller: Caller,
    can_ask: bool,
}

impl DetachedCall {
    pub(crate) fn call(&self) -> Call<'_> {
        self.pipeline.call_as(&self.caller, self.can_ask)
    }
}
