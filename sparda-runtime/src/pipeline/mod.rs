//! The one sequence that every call takes, from any surface.

mod activity;
mod admit;

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::FutureExt;
use sparda_core::manifest::{self, Effect, Manifest};
use tokio::time::{Instant, timeout_at};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

pub(crate) use self::{
    activity::{Activity, Writing},
    admit::{Gauge, Lease, enabled},
};
use crate::{
    Tools,
    answer::{Answer, Answered},
    backend::{
        Exchange, Failure, Reply, Request,
        route::{App, Site},
    },
    caller::Caller,
    catalog::{Catalog, Target, Tool},
    json::Json,
    settings::{Settings, SetupError},
    shape::{self, View},
    store::{self, Store},
    writes::{self, Elicitation, Writes},
};

/// How long past its deadline a call is awaited, so that a stream cut at the deadline is heard.
pub(crate) const GRACE: Duration = Duration::from_millis(50);

/// Everything that calls share.
pub(crate) struct Pipeline {
    pub(crate) settings: Settings,
    pub(crate) manifest: Manifest,
    pub(crate) site: Arc<Site>,
    pub(crate) catalog: Catalog,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) writes: Writes,
    pub(crate) activity: Arc<Activity>,
    pub(crate) bytes_in_flight: Arc<Gauge>,
    calls_in_flight: Arc<Gauge>,
    #[cfg(feature = "upstreams")]
    pub(crate) upstreams: crate::upstream::Upstreams,
    /// Work that must finish before the app exits.
    pub(crate) tasks: TaskTracker,
    /// Ends streams and background work.
    pub(crate) shutdown: CancellationToken,
}

/// One identified caller's way into the pipeline.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub(crate) pipeline: &'a Arc<Pipeline>,
    pub(crate) caller: &'a Caller,
    pub(crate) elicitation: &'a Elicitation,
}

/// Leave to send one request to a backend.
pub(crate) struct Pass {
    _call: Lease,
    bytes: Lease,
}

impl Call<'_> {
    /// Calls `tool`. The endpoint has identified the caller; the rest of the sequence is here.
    pub(crate) async fn tool(self, tool: &Arc<Tool>, arguments: Json<'_>) -> Answer {
        let admitted = async {
            admit::within_rate(self.pipeline, &self.caller.principal).await?;
            self.run(tool, arguments).await
        };
        admitted.await.unwrap_or_else(|refusal| refusal)
    }

    /// Calls `tool` on behalf of a call that has already been counted against the rate.
    pub(crate) async fn run(self, tool: &Arc<Tool>, mut arguments: Json<'_>) -> Answered {
        admit::enabled(tool)?;
        let is_read = tool.effect == Effect::Read && tool.backend().is_some();
        let view = if is_read { View::take_from(&mut arguments)? } else { View::default() };
        self.pipeline.validate(tool, &mut arguments)?;
        let backend = match &tool.target {
            Target::Backend(backend) => &**backend,
            Target::Builtin(builtin) => return builtin.call(self, arguments).await,
        };
        let request = backend.prepare(&arguments)?;
        if !is_read {
            // Boxed, so that a read does not carry the room that a write needs.
            return Box::pin(writes::gate(self, tool, arguments, request)).await;
        }
        let mut pass = self.pipeline.clear(tool, self.caller)?;
        let reply = self.pipeline.exchange(&mut pass, tool, &request, self.caller).await?;
        Ok(self.pipeline.shape(tool, reply, Some(view)).await)
    }
}

impl Pipeline {
    pub(crate) fn new(tools: &Tools, app: Box<dyn App>) -> Result<Arc<Self>, SetupError> {
        let manifest = tools.manifest;
        if manifest.version != manifest::VERSION {
            return Err(SetupError("the tools are out of date: run `cargo sparda gen`".to_owned()));
        }
        let settings = Settings::load(tools)?;
        let limits = settings.config.limits;
        let site = Arc::new(Site::new(app, manifest, settings.base_path.clone()));
        let mut builtins = writes::tools();
        builtins.extend(crate::discovery::tools(tools, &settings)?);
        Ok(Arc::new(Self {
            catalog: Catalog::new(&manifest, &site, builtins, &settings),
            store: store::open(tools, &settings)?,
            writes: Writes::new(&settings),
            activity: Arc::new(Activity::new(&manifest, &site)),
            bytes_in_flight: Gauge::new(limits.bytes_in_flight, "bytes", "bytesInFlight"),
            calls_in_flight: Gauge::new(limits.calls_in_flight, "calls", "callsInFlight"),
            tasks: TaskTracker::new(),
            shutdown: CancellationToken::new(),
            #[cfg(feature = "upstreams")]
            upstreams: crate::upstream::Upstreams::new(tools, &settings)?,
            settings,
            manifest,
            site,
        }))
    }

    /// Starts the background work, on the app's runtime. It is called at the first request, since
    /// there may be no runtime yet when the tools are mounted.
    pub(crate) async fn start(self: &Arc<Self>) {
        #[cfg(feature = "upstreams")]
        self.upstreams.start(self).await;
    }

    pub(crate) fn validate(&self, tool: &Tool, arguments: &mut Json<'_>) -> Result<(), Answer> {
        // A request has no way to say null for a part of itself, so null there means "left out".
        if let (Json::Object(members), Some(_)) = (&mut *arguments, tool.route()) {
            members.retain(|(name, value)| *value != Json::Null || !tool.schema().may_omit(name));
        }
        tool.schema().validate(arguments, self.settings.config.limits.nesting)
    }

    /// Decides whether the backend may be troubled now.
    pub(crate) fn clear(&self, _tool: &Tool, _caller: &Caller) -> Result<Pass, Answer> {
        Ok(Pass { _call: self.calls_in_flight.take(1)?, bytes: self.bytes_in_flight.take(0)? })
    }

    /// Sends one request and redacts the reply, so that no later stage can see what must not leave.
    /// A read is given up at its deadline. A write is awaited for as long as it takes.
    pub(crate) async fn exchange(
        &self,
        pass: &mut Pass,
        tool: &Tool,
        request: &Request,
        caller: &Caller,
    ) -> Result<Reply, Failure> {
        let backend = tool.backend().ok_or(Failure::NoRoute)?;
        let deadline = Instant::now() + tool.timeout;
        let limits = &self.settings.config.limits;
        let exchange = Exchange { caller, deadline, limits, bytes: &mut pass.bytes };
        let sending = AssertUnwindSafe(backend.send(request, exchange)).catch_unwind();
        let sent = match tool.effect {
            Effect::Read => timeout_at(deadline + GRACE, sending).await,
            Effect::Write => {
                let _writing = self.activity.begin();
                Ok(sending.await)
            }
        };
        match sent {
            Ok(Ok(reply)) => shape::redact(reply?, &tool.redact),
            Ok(Err(_panic)) => Err(Failure::Panicked),
            Err(_elapsed) => Err(Failure::TimedOut(tool.timeout)),
        }
    }

    pub(crate) async fn shape(&self, tool: &Arc<Tool>, reply: Reply, view: Option<View>) -> Answer {
        let budget = self.settings.config.limits.result_bytes;
        if reply.content.len() <= 1 << 20 {
            return shape::answer(tool, &reply, view.as_ref(), budget);
        }
        // A pass over megabytes would stall the app's other requests on this thread.
        let tool = tool.clone();
        tokio::task::spawn_blocking(move || shape::answer(&tool, &reply, view.as_ref(), budget))
            .await
            .unwrap_or_else(|error| Answer::error(500, error))
    }
}
