//! Lets a session's requests land on any replica.
//!
//! Each replica opens a session of its own with rmcp for the one that the client knows, by
//! replaying the handshake in its `passport`. What changes later is stored and announced.

use std::{sync::Arc, time::Duration};

use http::{HeaderValue, Method, request::Parts};
use rmcp::{model::LoggingLevel, transport::streamable_http_server::SessionManager};
use serde::{Deserialize, Serialize};
use tokio::{sync::broadcast::error::RecvError, time::timeout};

use super::{
    SESSION_ID, Session, Sessions, not_found,
    streams::{self, Stream},
};
use crate::{
    caller::Caller,
    crypto::Digest,
    endpoint::{Handled, Response, logs, refuse, respond},
    json,
    pipeline::Pipeline,
    replicas::{News, Replicas},
    store::{Change, Expected, Table},
};

/// How long the store remembers a session's log level, or that it was ended.
const MEMORY: Duration = Duration::from_secs(7 * 24 * 60 * 60);
/// The store is not waited for longer than this, since reads must go on without it.
const PATIENCE: Duration = Duration::from_millis(250);
const LONGEST_ANSWER: usize = 16 << 10;

/// What has happened to a session on another replica.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SessionNews {
    session: String,
    update: Update,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Update {
    Level(LoggingLevel),
    Ended,
    /// The client has answered the replica that knows the session as `local_id`.
    Answer {
        local_id: String,
        message: String,
    },
}

/// What the store knows a session by.
fn key(id: &HeaderValue) -> String {
    Digest::of([id.as_bytes()]).to_string()
}

/// Tells the other replicas, and those that start later.
pub(crate) async fn share(replicas: &Replicas, id: &HeaderValue, update: Update) {
    let (session, change) = (key(id), Change::Put(json::to_string(&update).into(), MEMORY));
    let storing = replicas.store.swap(Table::Sessions, &session, Expected::Anything, change);
    let _ = timeout(PATIENCE, storing).await;
    replicas.tell(News::Session(SessionNews { session, update }));
}

/// The last that was shared about a session.
async fn last_update(replicas: &Replicas, id: &HeaderValue) -> Option<Update> {
    let stored = timeout(PATIENCE, replicas.store.get(Table::Sessions, &key(id))).await;
    serde_json::from_slice(&stored.ok()?.ok()??).ok()
}

impl Sessions {
    /// Takes up a session that this replica does not have. `open` gives a message to rmcp.
    pub(crate) async fn resume<F: Future<Output = Handled>>(
        self: &Arc<Self>,
        pipeline: &Pipeline,
        id: &HeaderValue,
        caller: &Caller,
        open: impl FnOnce(Arc<Session>, String) -> F,
    ) -> Result<Arc<Session>, Box<Response>> {
        let handshake = id.to_str().ok().and_then(|id| super::passport::handshake(id, caller.id));
        let (replicas, handshake) =
            pipeline.replicas.as_ref().zip(handshake).ok_or_else(not_found)?;
        let update = last_update(replicas, id).await;
        if matches!(update, Some(Update::Ended)) {
            return Err(not_found());
        }
        let _alone = self.resuming.lock().await;
        if let Some(session) = self.open.read().get(id) {
            return Ok(session.clone());
        }
        let session = self.reserve(caller).await?;
        let _ = session.id.set(id.clone());
        open(session.clone(), handshake).await?;
        let initialized = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;
        self.deliver(&session, initialized).await;
        if let Some(Update::Level(level)) = update {
            logs::set_level(pipeline, &session, level);
        }
        if session.closed.is_cancelled() { Err(not_found()) } else { Ok(session) }
    }

    /// Sees to a request on its way to rmcp. `Err` answers it; `Ok` is for [`Stream::translate`].
    pub(crate) async fn route(
        &self,
        replicas: &Replicas,
        session: &Session,
        head: &mut Parts,
        (method, text): (&str, &str),
    ) -> Result<Stream, Box<Response>> {
        if let Some(local_id) = session.local_id.get() {
            head.headers.insert(SESSION_ID, local_id.clone());
        }
        if head.method == Method::GET {
            return match Stream::resumed(head, session) {
                Stream::Answer(request) => Err(Box::new(streams::cut_short(&request))),
                listening => Ok(listening),
            };
        }
        let answer = method.is_empty().then(|| streams::answer_in(text)).flatten();
        let Some((local_id, message)) = answer else {
            #[derive(Default, Deserialize)]
            struct Request {
                id: serde_json::Value,
            }
            let Request { id } = serde_json::from_str(text).unwrap_or_default();
            return Ok(Stream::Answer(id.to_string()));
        };
        if local_id == session.local_id() {
            self.deliver(session, &message).await;
        } else if message.len() > LONGEST_ANSWER {
            return Err(Box::new(refuse(413, "The answer is larger than 16 KB.")));
        } else if let Some(id) = session.id.get() {
            let news =
                SessionNews { session: key(id), update: Update::Answer { local_id, message } };
            replicas.tell_now(&[News::Session(news)]).await.map_err(|error| refuse(503, error))?;
        }
        Err(Box::new(respond(202, "text/plain", "")))
    }

    /// Applies the other replicas' news, from the first session on.
    pub(super) fn follow(self: &Arc<Self>) {
        let Some(pipeline) = self.pipeline.upgrade() else { return };
        let Some(replicas) = &pipeline.replicas else { return };
        let (this, mut news) = (Arc::downgrade(self), replicas.session_news.subscribe());
        tokio::spawn(async move {
            loop {
                match news.recv().await {
                    Ok(news) => this.upgrade()?.apply(news).await,
                    Err(RecvError::Lagged(_)) => continue,
                    Err(RecvError::Closed) => return Some(()),
                };
            }
        });
    }

    async fn apply(&self, news: SessionNews) -> Option<()> {
        let (id, session) = (self.open.read().iter())
            .find(|(id, _)| key(id) == news.session)
            .map(|(id, session)| (id.clone(), session.clone()))?;
        match news.update {
            Update::Level(level) => logs::set_level(&*self.pipeline.upgrade()?, &session, level),
            Update::Ended => self.close(&id).await,
            Update::Answer { local_id, message } if local_id == session.local_id() => {
                self.deliver(&session, &message).await;
            }
            Update::Answer { .. } => {}
        }
        Some(())
    }

    /// Gives rmcp a message that it does not answer.
    async fn deliver(&self, session: &Session, message: &str) {
        if let Ok(message) = serde_json::from_str(message) {
            let _ = self.manager.accept_message(&session.local_id().into(), message).await;
        }
    }
}
