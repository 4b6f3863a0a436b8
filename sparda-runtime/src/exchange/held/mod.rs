//! Replies that are kept for a short time, for the one caller who was given them.
//!
//! A held reply never changes, and has a URI. That serves three ends: later pages come from the same
//! reply as the first, `resources/read` gives a file whole, and `{"uri": …}` hands it to another
//! tool without its bytes passing through the model.

mod argument;
mod file;
mod shared;
mod shelf;

use std::{fmt, sync::Arc, time::Duration};

use http::{
    HeaderName,
    header::{CONTENT_DISPOSITION, CONTENT_TYPE},
};
use parking_lot::Mutex;
use quick_cache::sync::Cache;
use tokio::time::Instant;

pub(crate) use self::file::{File, file_name, is_download};
use self::{shared::Shared, shelf::Shelf};
use super::{
    backend::{Content, Reply},
    shape::redact::EXPLANATION,
};
use crate::base::{caller::CallerId, crypto::Digest, refusal::Refusal, room::Room, store::Store};

/// How long a reply is held after the last result that came from it.
const LIFETIME: Duration = Duration::from_secs(10 * 60);

/// How long it is remembered which reply a series of pages came from. This outlasts the reply, so
/// that a late page is refused and does not come from another.
const SERIES_LIFETIME: Duration = Duration::from_secs(60 * 60);
const MOST_SERIES: usize = 4096;

/// The headers that say what a file is, and whether any of it has been removed or masked.
const DESCRIBING: [HeaderName; 3] = [CONTENT_TYPE, CONTENT_DISPOSITION, EXPLANATION];

/// Says why a URI leads nowhere. It is the same for a URI that belongs to someone else.
pub(crate) const NO_SUCH_FILE: &str = "Nothing is held for you at this URI. A file is held for 10 \
    minutes, or less when the server is busy. Call the tool that gave it again.";

/// Names a held reply. It is no secret, since it means nothing to another caller.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Uri(Box<str>);

impl Uri {
    pub(crate) const PREFIX: &str = "sparda://file/";

    /// The same reply gets the same URI, so reading it again takes no more room.
    pub(crate) fn of(reply: &Reply) -> Self {
        let content = match &reply.content {
            Content::Empty => &[],
            Content::Json(json) => json.as_bytes(),
            Content::Binary { bytes, .. } => &bytes[..],
        };
        let status = reply.status.to_be_bytes();
        let headers = DESCRIBING.map(|name| reply.headers.get(name).map_or(&[][..], AsRef::as_ref));
        let digest = Digest::of([&status, content].into_iter().chain(headers)).to_string();
        Self(format!("{}{}", Self::PREFIX, &digest[..16]).into())
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let id = text.strip_prefix(Self::PREFIX)?;
        let is_id = id.len() <= 64 && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
        is_id.then(|| Self(text.into()))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Uri {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A reply whose URI is in an answer, and which must be held before that answer leaves.
#[derive(Clone, Debug)]
pub(crate) struct Hold {
    pub(crate) uri: Uri,
    pub(crate) reply: Arc<Reply>,
    /// Names the call, less its `_offset`, whose later pages are to come from this reply.
    pub(crate) series: Option<Digest>,
}

pub(crate) struct Held {
    shelf: Arc<Mutex<Shelf>>,
    series: Cache<Digest, (Uri, Instant)>,
    shared: Option<Shared>,
}

impl Held {
    pub(crate) fn new(room: &Room, store: &Arc<dyn Store>) -> Self {
        let shelf = Arc::new(Mutex::new(Shelf::new(room)));
        let yielding = Arc::downgrade(&shelf);
        room.bytes.shortage.add(move |missing| {
            if let Some(shelf) = yielding.upgrade() {
                shelf.lock().give_way(*missing);
            }
        });
        Self { shelf, series: Cache::new(MOST_SERIES), shared: Shared::among_replicas(store) }
    }

    pub(crate) async fn keep(&self, caller: CallerId, holds: Vec<Hold>) {
        for hold in holds {
            let is_news = self.shelf.lock().put(caller, &hold.uri, &hold.reply);
            if let Some(series) = hold.series {
                self.series.insert(series, (hold.uri.clone(), Instant::now() + SERIES_LIFETIME));
            }
            let Some(shared) = &self.shared else { continue };
            if is_news {
                shared.put(caller, &hold.uri, &hold.reply).await;
            }
            if let Some(series) = hold.series {
                shared.begin(series, &hold.uri).await;
            }
        }
    }

    pub(crate) async fn reply(&self, caller: CallerId, uri: &Uri) -> Option<Arc<Reply>> {
        if let Some(reply) = self.shelf.lock().get(caller, uri) {
            return Some(reply);
        }
        self.shared.as_ref()?.reply(caller, uri).await.map(Arc::new)
    }

    /// The reply that a later page must come from: the one that the caller names, or else the one
    /// that last began `series`. `None` if no such series is known.
    pub(crate) async fn resume(
        &self,
        caller: CallerId,
        named: Option<&Uri>,
        series: Digest,
    ) -> Result<Option<(Uri, Arc<Reply>)>, Refusal> {
        let uri = match named {
            Some(uri) => Some(uri.clone()),
            None => self.latest_in(series).await,
        };
        let Some(uri) = uri else { return Ok(None) };
        match self.reply(caller, &uri).await {
            Some(reply) => Ok(Some((uri, reply))),
            None => Err(Refusal::new(
                410,
                "The reply that the earlier pages came from is no longer held, and rows may have \
                 moved since. Start again, without `_offset` and `_from`.",
            )),
        }
    }

    async fn latest_in(&self, series: Digest) -> Option<Uri> {
        // Another replica may have begun the series again since this one did.
        if let Some(shared) = &self.shared
            && let Some(uri) = shared.latest_in(series).await
        {
            return Some(uri);
        }
        let (uri, expires) = self.series.get(&series)?;
        (expires > Instant::now()).then_some(uri)
    }
}
