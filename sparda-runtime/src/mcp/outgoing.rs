//! Counts a response among the bytes in flight until it has left.
//!
//! A server takes whatever a body offers into a buffer of its own, where nothing could count or free
//! it. So a large message is offered in pieces, which the server asks for only as fast as its client
//! reads.

use std::{
    convert::Infallible,
    mem,
    pin::Pin,
    sync::{Arc, Weak},
    task::{Context, Poll, Waker, ready},
    time::Duration,
};

use bytes::{Buf, Bytes};
use http_body::{Body, Frame, SizeHint};
use http_body_util::{BodyExt, combinators::BoxBody};
use parking_lot::Mutex;

use super::Response;
use crate::base::{
    room::{Gauge, Lease},
    task,
};

/// A page of data, with its framing, fits in one.
const PIECE: usize = 128 << 10;

/// A client that has taken no piece in this long loses the message.
const PATIENCE: Duration = Duration::from_secs(30);

/// The response, with its large messages counted. None is refused: the work is done by now, and may
/// have been a write. If they are too many, it is the next call that is refused.
pub(super) fn counted(response: Response, bytes_in_flight: &Arc<Gauge>) -> Response {
    let size = response.body().size_hint().exact();
    if size.is_some_and(|size| size <= PIECE as u64) {
        return response;
    }
    response.map(|source| {
        let gauge = bytes_in_flight.clone();
        let mut body = Outgoing { source, gauge, unsent: None, size, must_yield: false };
        if size.is_some() {
            // It is in memory already, so it counts from now, and not from when it is first read.
            let _ = body.poll_next_message(&mut Context::from_waker(Waker::noop()));
        }
        body.boxed()
    })
}

struct Outgoing {
    source: BoxBody<Bytes, Infallible>,
    gauge: Arc<Gauge>,
    /// The message that is on its way. It is taken from the mutex if the client stops reading.
    unsent: Option<Arc<Mutex<Option<Unsent>>>>,
    /// How much is still to come, unless this is a stream.
    size: Option<u64>,
    /// A socket can take megabytes at once, so the thread's other tasks get a turn between pieces.
    must_yield: bool,
}

struct Unsent {
    bytes: Bytes,
    _lease: Lease,
}

impl Outgoing {
    /// Gives a message to send from `unsent`, or says that there are no more.
    fn poll_next_message(&mut self, cx: &mut Context<'_>) -> Poll<Option<()>> {
        let Some(Ok(frame)) = ready!(Pin::new(&mut self.source).poll_frame(cx)) else {
            return Poll::Ready(None);
        };
        let bytes = frame.into_data().unwrap_or_default();
        let is_large = bytes.len() > PIECE;
        let lease = self.gauge.overdraw(bytes.len());
        let unsent = Arc::new(Mutex::new(Some(Unsent { bytes, _lease: lease })));
        if is_large {
            task::spawn(free_if_unread(Arc::downgrade(&unsent)));
        }
        self.unsent = Some(unsent);
        Poll::Ready(Some(()))
    }

    /// `None` if the message has been given up, which ends the response short.
    fn next_piece(&mut self) -> Option<Bytes> {
        let shared = self.unsent.clone()?;
        let mut unsent = shared.lock();
        let bytes = &mut unsent.as_mut()?.bytes;
        // A copy, since a slice would keep the whole message in memory.
        let piece = Bytes::copy_from_slice(&bytes[..bytes.len().min(PIECE)]);
        bytes.advance(piece.len());
        if bytes.is_empty() {
            self.unsent = None;
        }
        self.must_yield = self.unsent.is_some();
        self.size = self.size.map(|size| size - piece.len() as u64);
        Some(piece)
    }
}

impl Body for Outgoing {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        if mem::take(&mut self.must_yield) {
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        if self.unsent.is_none() && ready!(self.poll_next_message(cx)).is_none() {
            return Poll::Ready(None);
        }
        Poll::Ready(self.next_piece().map(|piece| Ok(Frame::data(piece))))
    }

    fn size_hint(&self) -> SizeHint {
        self.size.map_or_else(SizeHint::default, SizeHint::with_exact)
    }
}

/// A body whose client does not read is never polled, so this cannot be left to it.
async fn free_if_unread(message: Weak<Mutex<Option<Unsent>>>) -> Option<()> {
    loop {
        let before = message.upgrade()?.lock().as_ref()?.bytes.len();
        tokio::time::sleep(PATIENCE).await;
        message.upgrade()?.lock().take_if(|unsent| unsent.bytes.len() == before);
    }
}
