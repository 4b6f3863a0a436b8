//! Sends a caller's events as MCP log notifications, to the clients that ask for them.

#![expect(deprecated, reason = "MCP has deprecated logging, but clients still use it")]

use std::sync::Arc;

use rmcp::{
    Peer, RoleServer,
    model::{LoggingLevel, LoggingMessageNotificationParam},
};

use super::sessions::Session;
use crate::base::events::{Event, Events, Source};

/// Sends a session the events after `seq`, at the level that it has set, for as long as it lasts.
pub(super) async fn forward(
    events: Arc<Events>,
    mut seq: u64,
    session: Arc<Session>,
) -> Option<()> {
    let peer = session.peer.get()?;
    loop {
        let next = events.next(seq, session.owner);
        let (new, last) = session.closed.run_until_cancelled(next).await?;
        let level = (*session.level.lock())?;
        session.closed.run_until_cancelled(send(peer, new, level)).await;
        seq = last;
    }
}

/// Sends those of `events` that are at least as severe as `threshold`.
pub(super) async fn send(peer: &Peer<RoleServer>, events: Vec<Event>, threshold: LoggingLevel) {
    for event in events {
        let level = match (event.source, event.status) {
            (Source::Invoke, 500..) => LoggingLevel::Error,
            (Source::Invoke | Source::Immune, _) => LoggingLevel::Warning,
            (Source::Confirm | Source::Script, _) => LoggingLevel::Info,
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
