//! External MCP servers, each a namespace behind the same pipeline.
//!
//! `supervise` keeps one connected, by the way that `launch` describes. `listing` turns what it
//! lists into tools, `call` is their backend, and `result` turns what it answers into a reply,
//! once `secrets` has been through it. The transports, `stdio` and `http`, pass what arrives through
//! `intake`.

mod call;
mod http;
mod intake;
mod launch;
mod listing;
mod result;
mod secrets;
mod stdio;
mod supervise;

use std::{
    collections::BTreeMap,
    sync::{Arc, Weak},
    time::Duration,
};

use futures_util::future::join;
use rmcp::{Peer, RoleClient};
use serde::Serialize;
use tokio::sync::{Notify, Semaphore, watch};
use tokio_util::sync::CancellationToken;

use self::{
    intake::{Intake, Shelf},
    launch::Launch,
    secrets::Secrets,
};
use crate::{
    base::{room::Room, settings::Settings, task, tools::Tools},
    call::catalog::Catalog,
};

/// How long the first request waits for the servers. Those that take longer announce themselves.
const FIRST_WAIT: Duration = Duration::from_secs(3);

pub(crate) struct Upstreams {
    all: Vec<Arc<Upstream>>,
    dropped: CancellationToken,
    settings: Arc<Settings>,
    room: Room,
}

struct Upstream {
    namespace: String,
    /// A server that is configured wrongly takes only its own namespace down.
    launch: Result<Launch, String>,
    secrets: Secrets,
    shelf: Shelf,
    trusts_hints: bool,
    state: watch::Sender<State>,
    /// Asks for the tools to be listed again, which also shows whether the server is still there.
    relist: Notify,
    /// Its share of the calls in flight, so that a slow server cannot hold them all.
    room: Semaphore,
    share: u32,
}

enum State {
    Starting,
    Up { peer: Peer<RoleClient>, tools: usize },
    Down(String),
}

/// How one external server is doing.
#[derive(Serialize)]
pub(crate) struct Condition {
    tools: usize,
    error: Option<String>,
}

impl Upstreams {
    pub(crate) fn new(tools: &Tools, settings: Arc<Settings>, room: Room) -> Self {
        let configured = &settings.config.upstreams;
        let share = (settings.config.limits.calls_in_flight / 2 / configured.len().max(1))
            .clamp(1, 1 << 20) as u32;
        let all = configured.iter().map(|(namespace, config)| {
            let mut secrets = Secrets::default();
            Arc::new(Upstream {
                namespace: namespace.clone(),
                launch: Launch::new(config, tools, &settings, &mut secrets),
                secrets,
                shelf: Shelf::default(),
                trusts_hints: config.trust_read_only_hints,
                state: watch::Sender::new(State::Starting),
                relist: Notify::new(),
                room: Semaphore::new(share as usize),
                share,
            })
        });
        Self { all: all.collect(), dropped: CancellationToken::new(), settings, room }
    }

    /// The servers outlast a shutdown signal, since a write that has started may still need one.
    pub(crate) async fn start(self: Arc<Self>, catalog: Weak<Catalog>) {
        for upstream in &self.all {
            let intake = Intake {
                shelf: upstream.shelf.clone(),
                bytes_in_flight: self.room.bytes.clone(),
                offload: self.room.offload.clone(),
                largest: self.room.limits.response_bytes,
            };
            let supervising = supervise::supervise(
                upstream.clone(),
                intake,
                self.settings.clone(),
                catalog.clone(),
            );
            let serving = join(supervising, upstream.shelf.clone().keep_tidy());
            task::spawn(self.dropped.clone().run_until_cancelled_owned(serving));
        }
        let all_tried = async {
            for upstream in &self.all {
                let mut state = upstream.state.subscribe();
                drop(state.wait_for(|state| !matches!(state, State::Starting)).await);
            }
        };
        let _ = tokio::time::timeout(FIRST_WAIT, all_tried).await;
    }

    pub(crate) fn conditions(&self) -> BTreeMap<&str, Condition> {
        let health = |state: &State| match state {
            State::Up { tools, .. } => Condition { tools: *tools, error: None },
            State::Starting => {
                Condition { tools: 0, error: Some("it has not answered yet".into()) }
            }
            State::Down(cause) => Condition { tools: 0, error: Some(cause.clone()) },
        };
        self.all.iter().map(|it| (it.namespace.as_str(), health(&it.state.borrow()))).collect()
    }
}

impl Drop for Upstreams {
    fn drop(&mut self) {
        self.dropped.cancel();
    }
}

impl Upstream {
    /// An error's words, short and without the secrets that the server was given.
    fn describe(&self, error: impl ToString) -> String {
        let words = self.secrets.hide_in_error(error.to_string());
        crate::base::text::inert(&crate::base::text::excerpt(&words, 300))
    }
}
