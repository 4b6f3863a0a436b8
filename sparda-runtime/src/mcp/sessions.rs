//! What rmcp leaves open about the sessions of the 2025 revisions: how many there may be, whose
//! each is, and when one is given up.

#![expect(deprecated, reason = "MCP has deprecated logging, but clients still use it")]

use std::{
    cmp::Reverse,
    collections::HashMap,
    sync::{Arc, OnceLock},
    time::Duration,
};

use bytes::Bytes;
use futures_util::future::{AbortHandle, Abortable, BoxFuture};
use http::{HeaderName, HeaderValue, Request, request::Parts};
use http_body_util::Full;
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

use super::{Handled, Response, logs, protocol::Protocol, refuse};
use crate::base::{
    caller::{Caller, CallerId, Principal},
    events::Events,
    task,
};

pub(crate) const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
pub(crate) const PROTOCOL_VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");

/// Few clients say goodbye, so when there is no room, a session this idle makes way for a new one.
const IDLE: Duration = Duration::from_secs(5 * 60);

pub(crate) struct Sessions {
    manager: Arc<LocalSessionManager>,
    pub(crate) open: RwLock<HashMap<HeaderValue, Arc<Session>>>,
    room: Arc<Semaphore>,
    limit: usize,
    events: Arc<Events>,
    shutdown: CancellationToken,
    pub(super) roaming: Option<Arc<dyn Roaming>>,
}

/// Lets a session's requests land on other processes than the one that opened it.
pub(crate) trait Roaming: Send + Sync {
    /// An id for a new session, by which any of them can take it up.
    fn id_for(&self, session: &Session) -> Option<HeaderValue>;

    /// Opens the session `id` here too, if it is the caller's.
    fn take_up<'a>(
        &'a self,
        protocol: &'a Protocol,
        id: &'a HeaderValue,
        caller: &'a Caller,
    ) -> BoxFuture<'a, Result<Arc<Session>, Box<Response>>>;

    /// Takes a request, whose message is `text`, to rmcp: here, or in the process that awaits it.
    fn handle<'a>(
        &'a self,
        protocol: &'a Protocol,
        session: Arc<Session>,
        request: Request<Full<Bytes>>,
        text: &'a str,
    ) -> BoxFuture<'a, Handled>;

    fn share_level<'a>(&'a self, id: &'a HeaderValue, level: LoggingLevel) -> BoxFuture<'a, ()>;

    fn share_end<'a>(&'a self, id: &'a HeaderValue) -> BoxFuture<'a, ()>;

    /// Ends when a client's answer to a question asked now may have been lost on its way here.
    fn answer_lost(&self) -> BoxFuture<'static, ()>;
}

pub(crate) struct Session {
    pub(crate) owner: CallerId,
    principal: Principal,
    /// What the client calls it.
    pub(crate) id: OnceLock<HeaderValue>,
    /// What rmcp calls it in this process. Unless it roams, that is the same.
    pub(crate) local_id: OnceLock<HeaderValue>,
    /// Until the client sets one, it is sent no logs.
    pub(crate) level: Mutex<Option<LoggingLevel>>,
    /// The way to the client, once it has said `initialize`.
    pub(crate) peer: OnceLock<Peer<RoleServer>>,
    pub(crate) closed: CancellationToken,
    /// rmcp's id for the last notification that this process sent.
    #[cfg(feature = "redis")]
    pub(crate) last_notification: Mutex<Option<HeaderValue>>,
    state: Mutex<State>,
}

struct State {
    last_used: Instant,
    /// The directly framed calls in progress, by request id, for a cancellation to find.
    running: Vec<(String, AbortHandle)>,
    room: Option<OwnedSemaphorePermit>,
}

impl Sessions {
    pub(crate) fn new(
        limit: usize,
        events: Arc<Events>,
        shutdown: CancellationToken,
        roaming: Option<Arc<dyn Roaming>>,
    ) -> Self {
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
            events,
            shutdown,
            roaming,
        }
    }

    pub(crate) fn manager(&self) -> Arc<LocalSessionManager> {
        self.manager.clone()
    }

    /// The session that a request names. `Err` has the id of one that this process does not have,
    /// or that is another caller's.
    pub(crate) fn find(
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
    pub(crate) async fn reserve(&self, caller: &Caller) -> Result<Arc<Session>, Box<Response>> {
        if self.room.available_permits() == 0 {
            for id in self.dispensable(&caller.principal) {
                self.close(&id).await;
            }
        }
        let room = self.room.clone().try_acquire_owned().map_err(|_| {
            refuse(503, format_args!("{} sessions are open already (limits.sessions).", self.limit))
        })?;
        let state = State { last_used: Instant::now(), running: Vec::new(), room: Some(room) };
        Ok(Arc::new(Session {
            owner: caller.id,
            principal: caller.principal.clone(),
            id: OnceLock::new(),
            local_id: OnceLock::new(),
            level: Mutex::default(),
            peer: OnceLock::new(),
            closed: CancellationToken::new(),
            #[cfg(feature = "redis")]
            last_notification: Mutex::default(),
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
    pub(crate) async fn register(&self, session: Arc<Session>, response: &mut Response) {
        let Some(local_id) = response.headers().get(SESSION_ID).cloned() else {
            return session.close();
        };
        let _ = session.local_id.set(local_id.clone());
        let roaming_id = self.roaming.as_ref().and_then(|roaming| roaming.id_for(&session));
        let id = session.id.get_or_init(|| roaming_id.unwrap_or(local_id)).clone();
        response.headers_mut().insert(SESSION_ID, id.clone());
        let replaced = self.open.write().insert(id, session);
        self.release(replaced).await;
    }

    /// Ends a session for good, at its client's wish.
    pub(crate) async fn end(&self, session: &Session) {
        let Some(id) = session.id.get() else { return };
        if let Some(roaming) = &self.roaming {
            roaming.share_end(id).await;
        }
        self.close(id).await;
    }

    /// Sets a session's log level, at its client's wish.
    pub(super) async fn set_level(&self, session: &Arc<Session>, level: LoggingLevel) {
        self.send_logs(session, level);
        if let (Some(roaming), Some(id)) = (&self.roaming, session.id.get()) {
            roaming.share_level(id, level).await;
        }
    }

    /// From now on, sends a session those of its caller's events that are at least as severe as `level`.
    pub(crate) fn send_logs(&self, session: &Arc<Session>, level: LoggingLevel) {
        if session.level.lock().replace(level).is_none() {
            let forwarding =
                logs::forward(self.events.clone(), self.events.last_seq(), session.clone());
            task::spawn(self.shutdown.clone().run_until_cancelled_owned(forwarding));
        }
    }

    pub(crate) async fn close(&self, id: &HeaderValue) {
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
pub(crate) fn not_found() -> Box<Response> {
    Box::new(refuse(404, "Session not found. Start a new one with `initialize`."))
}

impl Session {
    /// Runs `call` unless the client cancels the request `id` first.
    pub(crate) async fn cancellable<T>(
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

    pub(crate) fn cancel(&self, request_id: &str) {
        let state = self.state.lock();
        state.running.iter().filter(|(id, _)| id == request_id).for_each(|(_, call)| call.abort());
    }

    pub(crate) fn local_id(&self) -> &str {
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
