//! What rmcp leaves open about the sessions of the 2025 revisions: how many there may be, whose
//! each is, and when one is given up. `roaming` carries them between replicas.

#![expect(deprecated, reason = "MCP has deprecated logging, but clients still use it")]

mod passport;
mod roaming;
mod streams;

use std::{
    cmp::Reverse,
    collections::HashMap,
    sync::{Arc, Once, OnceLock, Weak},
    time::Duration,
};

use futures_util::future::{AbortHandle, Abortable};
use http::{HeaderName, HeaderValue, request::Parts};
use parking_lot::{Mutex, RwLock};
use rmcp::{
    Peer, RoleServer,
    model::{LoggingLevel, ProtocolVersion},
    transport::streamable_http_server::{SessionManager, session::local::LocalSessionManager},
};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::Instant,
};
use tokio_util::sync::CancellationToken;

pub(crate) use self::roaming::SessionNews;
pub(super) use self::roaming::{Update, share};
use super::{Response, refuse};
use crate::{
    caller::{Caller, CallerId, Principal},
    pipeline::Pipeline,
};

pub(super) const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
pub(super) const PROTOCOL_VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");

/// Few clients say goodbye, so when there is no room, a session this idle makes way for a new one.
const IDLE: Duration = Duration::from_secs(5 * 60);

pub(super) struct Sessions {
    manager: Arc<LocalSessionManager>,
    open: RwLock<HashMap<HeaderValue, Arc<Session>>>,
    room: Arc<Semaphore>,
    limit: usize,
    pipeline: Weak<Pipeline>,
    /// Held while a session is taken up, so that two requests do not both do it.
    resuming: tokio::sync::Mutex<()>,
    following: Once,
}

pub(crate) struct Session {
    pub(crate) owner: CallerId,
    principal: Principal,
    /// What the client calls it.
    pub(super) id: OnceLock<HeaderValue>,
    /// What rmcp calls it in this process. Without replicas, that is the same.
    local_id: OnceLock<HeaderValue>,
    /// Until the client sets one, it is sent no logs.
    pub(super) level: Mutex<Option<LoggingLevel>>,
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
    /// rmcp's id for the last notification that this replica sent.
    last_notification: Option<HeaderValue>,
}

impl Sessions {
    pub(super) fn new(pipeline: &Arc<Pipeline>) -> Self {
        let limit = pipeline.settings.config.limits.sessions;
        let mut manager = LocalSessionManager::default();
        // rmcp does not see direct calls, so it cannot judge idleness.
        manager.session_config.keep_alive = None;
        // By default it keeps every reply for a minute, in case the client asks again.
        manager.session_config.completed_cache_ttl = Duration::ZERO;
        let room = Arc::new(Semaphore::new(limit.min(Semaphore::MAX_PERMITS)));
        Self {
            manager: Arc::new(manager),
            open: RwLock::default(),
            room,
            limit,
            pipeline: Arc::downgrade(pipeline),
            resuming: tokio::sync::Mutex::default(),
            following: Once::new(),
        }
    }

    pub(super) fn manager(&self) -> Arc<LocalSessionManager> {
        self.manager.clone()
    }

    /// The session that a request names. `Err` has the id of one that this replica does not have,
    /// or that is another caller's.
    pub(super) fn find(
        &self,
        head: &mut Parts,
        caller: &Caller,
    ) -> Result<Option<Arc<Session>>, HeaderValue> {
        let Some(id) = head.headers.get(SESSION_ID) else { return Ok(None) };
        let version = head.headers.get(PROTOCOL_VERSION);
        if version.is_some_and(|version| version == ProtocolVersion::V_2026_07_28.as_str()) {
            // That revision ignores the header, and rmcp must not act on one that went unchecked.
            head.headers.remove(SESSION_ID);
            return Ok(None);
        }
        let session = self.open.read().get(id).filter(|s| s.owner == caller.id).cloned();
        let session = session.ok_or_else(|| id.clone())?;
        session.state.lock().last_used = Instant::now();
        Ok(Some(session))
    }

    /// Makes room for a session that is about to be opened.
    pub(super) async fn reserve(
        self: &Arc<Self>,
        caller: &Caller,
    ) -> Result<Arc<Session>, Box<Response>> {
        self.following.call_once(|| self.follow());
        if self.room.available_permits() == 0 {
            for id in self.dispensable(&caller.principal) {
                self.close(&id).await;
            }
        }
        let room = self.room.clone().try_acquire_owned().map_err(|_| {
            refuse(503, format_args!("{} sessions are open already (limits.sessions).", self.limit))
        })?;
        let state = State {
            last_used: Instant::now(),
            running: Vec::new(),
            room: Some(room),
            last_notification: None,
        };
        Ok(Arc::new(Session {
            owner: caller.id,
            principal: caller.principal.clone(),
            id: OnceLock::new(),
            local_id: OnceLock::new(),
            level: Mutex::default(),
            peer: OnceLock::new(),
            closed: CancellationToken::new(),
            state: Mutex::new(state),
        }))
    }

    /// The sessions that make way for a new one: the idle ones, or else the stalest of a principal
    /// who holds more than the `newcomer`, so that nobody can take every place.
    fn dispensable(&self, newcomer: &Principal) -> Vec<HeaderValue> {
        let open = self.open.read();
        let idle: Vec<_> =
            open.iter().filter(|(_, it)| it.is_idle()).map(|(id, _)| id.clone()).collect();
        if !idle.is_empty() {
            return idle;
        }
        let mut held = HashMap::<&Principal, usize>::new();
        open.values().for_each(|session| *held.entry(&session.principal).or_default() += 1);
        let fair = held.get(newcomer).unwrap_or(&0) + 1;
        let excessive = open.iter().filter(|(_, session)| held[&session.principal] > fair);
        let stalest = excessive
            .min_by_key(|(_, it)| (Reverse(held[&it.principal]), it.state.lock().last_used));
        Vec::from_iter(stalest.map(|(id, _)| id.clone()))
    }

    /// Files a reserved session, given rmcp's response to its handshake, and tells the client its id.
    pub(super) async fn register(&self, session: Arc<Session>, response: &mut Response) {
        let Some(local_id) = response.headers().get(SESSION_ID).cloned() else {
            return session.close();
        };
        let _ = session.local_id.set(local_id.clone());
        let passport = || {
            self.pipeline.upgrade()?.replicas.as_ref()?;
            passport::issue(session.owner, &*session.peer.get()?.peer_info()?).parse().ok()
        };
        let id = session.id.get_or_init(|| passport().unwrap_or(local_id)).clone();
        response.headers_mut().insert(SESSION_ID, id.clone());
        let replaced = self.open.write().insert(id, session);
        self.release(replaced).await;
    }

    /// Ends a session for good, at its client's wish.
    pub(super) async fn end(&self, pipeline: &Pipeline, session: &Session) {
        let Some(id) = session.id.get() else { return };
        if let Some(replicas) = &pipeline.replicas {
            share(replicas, id, Update::Ended).await;
        }
        self.close(id).await;
    }

    async fn close(&self, id: &HeaderValue) {
        let session = self.open.write().remove(id);
        self.release(session).await;
    }

    async fn release(&self, session: Option<Arc<Session>>) {
        if let Some(session) = session {
            session.close();
            let _ = self.manager.close_session(&session.local_id().into()).await;
        }
    }
}

/// Another caller's session is answered like one that has ended.
fn not_found() -> Box<Response> {
    Box::new(refuse(404, "Session not found. Start a new one with `initialize`."))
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

    fn local_id(&self) -> &str {
        self.local_id.get().and_then(|id| id.to_str().ok()).unwrap_or_default()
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
