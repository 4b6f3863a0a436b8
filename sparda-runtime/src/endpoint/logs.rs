//! Sends a caller's events as MCP log notifications, to the clients that ask for them.

#![expect(deprecated, reason = "MCP has deprecated logging, but clients still use it")]

use std::sync::Arc;

use rmcp::{
    Peer, RoleServer,
    model::{LoggingLevel, LoggingMessageNotificationParam},
};

use super::sessions::Session;
use crate::{
    learn::{Event, Source},
    pipeline::Pipeline,
};

/// Sets a session's level. The first time, it starts sending the session its events.
pub(super) fn set_level(pipeline: &Pipeline, session: &Arc<Session>, level: LoggingLevel) {
    if session.level.lock().replace(level).is_some() {
        return;
    }
    let (session, learning) = (session.clone(), pipeline.learning.clone());
    let mut seq = learning.events.last_seq();
    let forwarding = async move {
        while let Some(peer) = session.peer.get()
            && let next = learning.events.next(seq, session.owner)
            && let Some((events, last)) = session.closed.run_until_cancelled(next).await
        {
            let level = session.level.lock().unwrap_or(level);
            session.closed.run_until_cancelled(send(peer, events, level)).await;
            seq = last;
        }
    };
    tokio::spawn(pipeline.shutdown.clone().run_until_cancelled_owned(forwarding));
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
