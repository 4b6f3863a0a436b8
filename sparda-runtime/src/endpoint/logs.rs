//! Sends a caller's events as MCP log notifications, to the clients that ask for them.

#![expect(deprecated, reason = "MCP has deprecated logging, but clients still use it")]

use std::{collections::HashMap, sync::Arc};

use http::HeaderValue;
use parking_lot::Mutex;
use rmcp::{
    Peer, RoleServer,
    model::{LoggingLevel, LoggingMessageNotificationParam},
};

use super::sessions::Session;
use crate::{
    learn::{Event, Source},
    pipeline::Pipeline,
};

/// The level that each session has set, by its id. One that has set none is sent nothing.
#[derive(Default)]
pub(super) struct Levels(Mutex<HashMap<HeaderValue, LoggingLevel>>);

impl Levels {
    pub(super) fn set(
        self: &Arc<Self>,
        pipeline: &Pipeline,
        (id, session): (HeaderValue, Arc<Session>),
        level: LoggingLevel,
    ) {
        if self.0.lock().insert(id.clone(), level).is_some() {
            return;
        }
        let (levels, learning) = (self.clone(), pipeline.learning.clone());
        let mut seq = learning.events.last_seq();
        let forwarding = async move {
            while let Some(peer) = session.peer.get()
                && let next = learning.events.next(seq, session.owner)
                && let Some((events, last)) = session.closed.run_until_cancelled(next).await
            {
                let level = levels.0.lock().get(&id).copied().unwrap_or(level);
                session.closed.run_until_cancelled(send(peer, events, level)).await;
                seq = last;
            }
            levels.0.lock().remove(&id);
        };
        tokio::spawn(pipeline.shutdown.clone().run_until_cancelled_owned(forwarding));
    }
}

/// Sends those of `events` that are at least as severe as `threshold`.
pub(super) async fn send(peer: &Peer<RoleServer>, events: Vec<Event>, threshold: LoggingLevel) {
    for event in events {
        let level = match (event.source, event.status) {
            (Source::Invoke, 500..) => LoggingLevel::Error,
            (Source::Invoke | Source::Immune, _) => LoggingLevel::Warning,
            (Source::Confirm, _) => LoggingLevel::Info,
        };
        // The variants are declared in order of severity.
        if level as u8 >= threshold as u8 {
            let mut message = LoggingMessageNotificationParam::new(level, serde_json::json!(event));
            message.logger = Some("sparda".to_owned());
            // A client that has gone can still find its events in the log.
            let _ = peer.notify_logging_message(message).await;
        }
    }
}
