//! Carries MCP between a client on stdio and a SPARDA that listens on HTTP.
//!
//! To the client the connection never breaks. `session` reopens what a restart ended, `watch`
//! notices new tools, `pulse` notices a frozen app, and `stand_in` answers while the app cannot.

mod batch;
mod input;
mod pulse;
mod session;
mod stand_in;
mod watch;

use std::{
    collections::HashMap,
    io::{self, Write},
    sync::Arc,
    time::Duration,
};

use futures_util::StreamExt;
use serde_json::{Value, json};
use sparda_core::state::Role;
use tokio::{
    task::{AbortHandle, JoinSet},
    time::timeout,
};

use self::{
    batch::Outlet,
    session::{Session, Sessions},
    watch::Watch,
};
use crate::{
    home::Home,
    remote::{Event, Remote, Trouble, message::Message},
};

/// How long requests may take to finish once the client has closed its end.
const LAST_ANSWERS: Duration = Duration::from_secs(10);

/// Serves the client until it closes stdin.
pub(crate) async fn run(remote: Remote, home: &Home) {
    let remote = Arc::new(remote);
    let sessions = Sessions::new(remote.clone());
    let instructions = stand_in::instructions(home);
    let bridge = Arc::new(Bridge { remote, sessions, watch: Watch::default(), instructions });
    let watching = tokio::spawn(watch::run(bridge.clone()));
    let mut relays = Relays::default();
    let mut lines = input::lines();
    let mut takes_batches = false;
    while let Some(line) = lines.recv().await {
        if line.trim_ascii().is_empty() {
            continue;
        }
        if takes_batches && let Some(messages) = batch::parse(&line) {
            batch::receive(&bridge, messages, &mut relays);
            continue;
        }
        match String::from_utf8(line).map(Message::parse) {
            Ok(Ok(message)) => {
                if message.method() == "initialize" {
                    takes_batches = batch::are_allowed_by(&message);
                }
                bridge.receive(message, Outlet::Client, &mut relays);
            }
            Ok(Err(error)) if error.is_data() => send(&stand_in::unreadable(-32600, error)),
            Ok(Err(error)) => send(&stand_in::unreadable(-32700, error)),
            Err(error) => send(&stand_in::unreadable(-32700, error)),
        }
    }
    watching.abort();
    let _ = timeout(LAST_ANSWERS, relays.tasks.join_all()).await;
    bridge.sessions.close().await;
}

fn send(message: &Message) {
    send_line(&message.text);
}

/// The only writer to stdout. If that has closed, so will stdin.
fn send_line(line: &str) {
    // In one piece, or a long line and its end would wake the client twice.
    let _ = io::stdout().write_all([line, "\n"].concat().as_bytes());
}

struct Bridge {
    remote: Arc<Remote>,
    sessions: Sessions,
    watch: Watch,
    /// For a client that connects while the app is down.
    instructions: String,
}

/// The client's messages that are on their way.
#[derive(Default)]
struct Relays {
    tasks: JoinSet<()>,
    /// By request id, for a cancellation to find.
    requests: HashMap<Value, AbortHandle>,
}

impl Bridge {
    /// Does at once what depends on the order of messages, and leaves the rest to a task.
    fn receive(self: &Arc<Self>, message: Message, outlet: Outlet, relays: &mut Relays) {
        while relays.tasks.try_join_next().is_some() {}
        relays.requests.retain(|_, relay| !relay.is_finished());
        match message.method() {
            "initialize" => self.sessions.begin(&message),
            // Each session is told this as it is opened.
            "notifications/initialized" => return self.watch.begin(),
            "subscriptions/listen" => return self.watch.subscribe(&message),
            "ping" if message.version().is_none() => {
                return outlet.send(stand_in::result(&message, json!({})));
            }
            "notifications/cancelled" => {
                let id = message.param("requestId");
                self.watch.unsubscribe(&id);
                // Outside a session, dropping the connection is what cancels a request.
                relays.requests.remove(&id).iter().for_each(AbortHandle::abort);
            }
            _ => {}
        }
        let (bridge, id) = (self.clone(), message.id.clone().filter(|_| message.is_request()));
        // Boxed, since it is large, and would be copied a dozen times on its way into the task.
        let relaying = Box::pin(async move {
            if !message.is_request() {
                return bridge.sessions.pass_on(&message).await;
            }
            let answer = pulse::while_alive(&bridge.remote, bridge.relay(&message)).await;
            let answer = answer.unwrap_or_else(|trouble| {
                stand_in::answer(
                    &message,
                    &trouble,
                    &bridge.instructions,
                    bridge.watch.last_listed(),
                )
            });
            if message.method() == "tools/list" {
                bridge.watch.note_listing(&answer);
            }
            outlet.send(answer);
        });
        let relay = relays.tasks.spawn(relaying);
        relays.requests.extend(id.map(|id| (id, relay)));
    }

    /// Takes a request to the app, and returns the answer. What the app says meanwhile is passed on.
    async fn relay(&self, request: &Message) -> Result<Message, Trouble> {
        if request.method() == "initialize" {
            return Ok(self.sessions.current().await?.welcome.clone());
        }
        let (session, mut events) = if request.version().is_none() && self.sessions.are_used() {
            let (session, events) = self.sessions.post(request).await?;
            (Some(session), events)
        } else {
            (None, self.remote.post(request, self.remote.credentials(Role::Agent)?).await?.1)
        };
        let mut asked = None;
        while let Some(Event { message, .. }) = events.next().await {
            match message {
                Some(message) if message.answers(request) => return Ok(message),
                Some(message) => asked = forward(&message, session.as_deref()).or(asked),
                None => {}
            }
        }
        // Nobody is waiting for the person's answer any more, so their dialog can close.
        if let Some(id) = asked {
            let params = json!({ "requestId": id, "reason": "The app has stopped." });
            send(&Message::of(json!({ "method": "notifications/cancelled", "params": params })));
        }
        Err(self.remote.unanswered())
    }
}

/// Passes a request or notification of the app's to the client, and returns a request's id there.
fn forward(message: &Message, session: Option<&Session>) -> Option<Value> {
    if message.method().is_empty() {
        return None;
    }
    let message = session.map_or_else(|| message.clone(), |session| session.mark(message));
    send(&message);
    message.id
}
