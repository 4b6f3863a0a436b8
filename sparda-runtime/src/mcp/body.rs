//! The bodies of requests to the endpoint, and of the streams that it answers with.

use std::{fmt::Display, pin::pin, time::Duration};

use bytes::Bytes;
use futures_util::stream;
use http::header::CONTENT_TYPE;
use http_body::Body;
use http_body_util::{BodyExt, Full};
use tokio::time::Instant;

use super::{Response, heartbeat, refuse};
use crate::base::{
    buffer, clock,
    json::{self, raw},
    offload::Offload,
    room::{Lease, Room},
    text,
};

pub(crate) const EVENT_STREAM: &str = "text/event-stream";

/// Reads a request's text within the limits. The lease is its share of the bytes in flight.
pub(crate) async fn read<B>(body: B, room: &Room) -> Result<(String, Lease), Box<Response>>
where
    B: Body<Data = Bytes, Error: Display>,
{
    let limits = &room.limits;
    let too_large = || {
        let limit = text::size(limits.request_bytes);
        refuse(413, format_args!("The request is larger than {limit} (limits.requestBytes)."))
    };
    if body.size_hint().lower() > limits.request_bytes as u64 {
        return Err(Box::new(too_large()));
    }
    let mut lease = room.bytes.take(0);
    let mut length = 0;
    let mut bytes = Vec::new();
    let collecting = async {
        let mut body = pin!(body);
        while !body.is_end_stream()
            && let Some(frame) = body.frame().await.map(|frame| frame.map_err(|e| refuse(400, e)))
        {
            let chunk = frame?.into_data().unwrap_or_default();
            length += chunk.len();
            if length > limits.request_bytes {
                return Err(Box::new(too_large()));
            }
            if let Ok(held) = &mut lease
                && let Err(full) = held.grow(chunk.len())
            {
                lease = Err(full);
            }
            match lease {
                Ok(_) => buffer::append(&mut bytes, &chunk, limits.request_bytes).await,
                // It is still read to its end, or its client would see a broken pipe and no refusal.
                Err(_) => bytes = Vec::new(),
            }
        }
        Ok(())
    };
    let late = |_| refuse(408, "The request did not arrive in time (limits.timeoutMs).");
    let deadline = || Instant::now() + Duration::from_millis(limits.timeout_ms);
    clock::by(deadline, pin!(collecting)).await.map_err(late)??;
    let mut lease = lease.map_err(|full| refuse(503, full))?;

    let text = String::from_utf8(bytes).map_err(|error| refuse(400, error))?;
    // Most requests are too short to reach either of the remaining limits.
    if text.len() <= 1024 && most_depth(&text) <= limits.nesting {
        return Ok((text, lease));
    }
    let measuring = room.offload.run(text.len(), move || (raw::outline(&text), text));
    let (outline, text) = measuring.await;
    if outline.depth > limits.nesting {
        let message = format!("The request nests deeper than {} (limits.nesting).", limits.nesting);
        return Err(Box::new(refuse(400, message)));
    }
    let needed = json::room_for_arguments(text.len(), &outline);
    if needed > limits.bytes_in_flight {
        let message = "Parsed, the request would take more than limits.bytesInFlight. Send less.";
        return Err(Box::new(refuse(413, message)));
    }
    lease.grow(needed - text.len()).map_err(|full| refuse(503, full))?;
    Ok((text, lease))
}

/// How many brackets open in a short text.
fn most_depth(text: &str) -> usize {
    let counts = text.bytes().map(|byte| u16::from(matches!(byte, b'[' | b'{')));
    counts.sum::<u16>().into()
}

pub(crate) fn is_event_stream(response: &Response) -> bool {
    response.headers().get(CONTENT_TYPE).is_some_and(|name| name == EVENT_STREAM)
}

/// A JSON message as an event. A line break would end it, and in JSON can only be white space.
pub(crate) fn event(message: &[u8]) -> Bytes {
    let line = message.iter().filter(|byte| !matches!(byte, b'\r' | b'\n'));
    b"data: ".iter().chain(line).chain(b"\n\n").copied().collect()
}

/// Gathers a short stream so that it leaves in one write. In pieces, it waits 40 ms for an
/// acknowledgement on a listener without `TCP_NODELAY`, and the listener is the app's.
pub(crate) async fn in_one_piece(response: Response) -> Response {
    let (head, body) = response.into_parts();
    let Ok(whole) = body.collect().await;
    Response::from_parts(head, Full::new(whole.to_bytes()).boxed())
}

/// The response, whose events are made off the async workers.
pub(super) fn offloaded(response: Response, offload: &Offload) -> Response {
    if !is_event_stream(&response) {
        return response;
    }
    let (head, body) = response.into_parts();
    let offload = offload.clone();
    let frames = stream::unfold(body, move |mut body| {
        let offload = offload.clone();
        let next = async move { Some((body.frame().await?, body)) };
        async move { offload.drive(usize::MAX, next).await }
    });
    heartbeat::with_body(http::Response::from_parts(head, ()), frames)
}
