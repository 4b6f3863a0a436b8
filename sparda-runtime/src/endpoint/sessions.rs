//! What rmcp leaves open about the sessions of the 2025 revisions: how many there may be, whose
//! each is, and when one is given up.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
    time::Duration,
};

use futures_util::future::{AbortHandle, Abortable};
use http::{HeaderName, HeaderValue, request::Parts};
use parking_lot::{Mutex, RwLock};
use rmcp::{
    Peer, RoleServer,
    model::ProtocolVersion,
    transport::streamable_http_server::{SessionManager, session::local::LocalSessionManager},
};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::Instant,
};
use tokio_util::sync::CancellationToken;

use super::{Response, refuse};
use crate::caller::{Caller, CallerId};

pub(super) const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
pub(super) const PROTOCOL_VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");

/// Few clients say goodbye, so when there is no room, a session this idle makes way for a new one.
const IDLE: Duration = Duration::from_secs(5 * 60);

pub(super) struct Sessions {
    manager: Arc<LocalSessionManager>,
    open: RwLock<HashMap<HeaderValue, Arc<Session>>>,
    room: Arc<Semaphore>,
    limit: usize,
}

pub(crate) struct Session {
    pub(crate) owner: CallerId,
    /// The way to the client, once it has said `initialize`.
    pub(crate) peer: OnceLock<Peer<RoleServer>>,
    pub(crate) closed: CancellationToken,
    state: Mutex<State>,
}

struct State {
    last_used: Instant,
    /// The directly framed calls in progress, by request id, for a cancellation to find.
    running: Vec<(String, AbortHandle)>,
    room: Option<OwnedSemaphorePermit>,
}

impl Sessions {
    pub(super) fn new(limit: usize) -> Self {
        let mut manager = LocalSessionManager::default();
        // rmcp does not see direct calls, so it cannot judge idleness.
        manager.session_config.keep_alive = None;
        // By default it keeps every reply for a minute, in case the client asks again.
        manager.session_config.completed_cache_ttl = Duration::ZERO;
        let room = Arc::new(Semaphore::new(limit.min(Semaphore::MAX_PERMITS)));
        Self { manager: Arc::new(manager), open: RwLock::default(), room, limit }
    }

    pub(super) fn manager(&self) -> Arc<LocalSessionManager> {
        self.manager.clone()
    }

    /// The session that a request names. Another caller's is answered like one that has ended.
    pub(super) fn find(
        &self,
        head: &mut Parts,
        caller: &Caller,
    ) -> Result<Option<Arc<Session>>, Box<Response>> {
        let Some(id) = head.headers.get(SESSION_ID) else { return Ok(None) };
        let version = head.headers.get(PROTOCOL_VERSION);
        if version.is_some_and(|version| version == ProtocolVersion::V_2026_07_28.as_str()) {
            // That revision ignores the header, and rmcp must not act on one that went unchecked.
            head.headers.remove(SESSION_ID);
            return Ok(None);
        }
        let session = self.open.read().get(id).filter(|s| s.owner == caller.id).cloned();
        let session = session
            .ok_or_else(|| refuse(404, "Session not found. Start a new one with `initialize`."))?;
        session.state.lock().last_used = Instant::now();
        Ok(Some(session))
    }

    /// Makes room for a session that is about to be opened.
    pub(super) async fn reserve(&self, caller: &Caller) -> Result<Arc<Session>, Box<Response>> {
        if self.room.available_permits() == 0 {
            let idle: Vec<_> = self
                .open
                .read()
                .iter()
                .filter(|(_, s)| s.is_idle())
                .map(|(id, _)| id.clone())
                .collect();
            for id in idle {
                self.forget(Some(&id));
                let _ = self.manager.close_session(&id.to_str().unwrap_or_default().into()).await;
            }
        }
        let room = self.room.clone().try_acquire_owned().map_err(|_| {
            refuse(503, format_args!("{} sessions are open already (limits.sessions).", self.limit))
        })?;
        let state = State { last_used: Instant::now(), running: Vec::new(), room: Some(room) };
        Ok(Arc::new(Session {
            owner: caller.id,
            peer: OnceLock::new(),
            closed: CancellationToken::new(),
            state: Mutex::new(state),
        }))
    }

    /// Files a reserved session under the id that rmcp gave it. With none, the handshake failed.
    pub(super) fn register(&self, id: Option<&HeaderValue>, session: Arc<Session>) {
        match id {
            Some(id) => drop(self.open.write().insert(id.clone(), session)),
            None => session.close(),
        }
    }

    pub(super) fn forget(&self, id: Option<&HeaderValue>) {
        if let Some(session) = id.and_then(|id| self.open.write().remove(id)) {
            session.close();
        }
    }
}

impl Session {
    /// Runs `call` unless the client cancels the request `id` first.
    pub(super) async fn cancellable<T>(
        &self,
        id: &str,
        call: impl Future<Output = T>,
    ) -> Option<T> {
        struct Running<'a>(&'a Session, &'a str);
        impl Drop for Running<'_> {
            fn drop(&mut self) {
                self.0.state.lock().running.retain(|(id, _)| id != self.1);
            }
        }
        let (handle, registration) = AbortHandle::new_pair();
        self.state.lock().running.push((id.to_owned(), handle));
        let _running = Running(self, id);
        Abortable::new(call, registration).await.ok()
    }

    pub(super) fn cancel(&self, request_id: &str) {
        let state = self.state.lock();
        state.running.iter().filter(|(id, _)| id == request_id).for_each(|(_, call)| call.abort());
    }

    fn is_idle(&self) -> bool {
        let state = self.state.lock();
        state.running.is_empty() && state.last_used.elapsed() >= IDLE
    }

    fn close(&self) {
        self.state.lock().room = None;
        self.closed.cancel();
    }
}
