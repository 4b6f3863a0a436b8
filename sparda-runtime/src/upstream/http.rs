//! The transport to a server over HTTP. It is rmcp's own, except that the reply to a call is read
//! here, to count it as it arrives, and that every event takes the way through the intake.

use std::{collections::HashMap, future::poll_fn, io, sync::Arc, task::Poll};

use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use http::{
    HeaderMap, HeaderName, HeaderValue, StatusCode,
    header::{ACCEPT, CONTENT_TYPE},
};
use parking_lot::Mutex;
use reqwest::Response;
use rmcp::{
    model::{ClientJsonRpcMessage, ClientRequest, JsonRpcMessage},
    transport::streamable_http_client::{
        SseError, StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse,
        StreamableHttpResponseLimits,
    },
};
use sse_stream::{Sse, SseStream};

use super::intake::{Dropped, Intake, LARGEST_PARSED, Screened};
use crate::base::{buffer, json, offload, room::Lease, text};

type Error = StreamableHttpError<reqwest::Error>;
type Events = BoxStream<'static, Result<Sse, SseError>>;
type Headers = HashMap<HeaderName, HeaderValue>;

#[derive(Clone)]
pub(super) struct Client {
    pub(super) http: reqwest::Client,
    pub(super) intake: Intake,
}

impl StreamableHttpClient for Client {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, Error> {
        if let JsonRpcMessage::Request(request) = &message
            && let ClientRequest::CallToolRequest(_) = request.request
        {
            let id = json::to_string(&request.id);
            return self.call(&uri, &id, &message, session.as_deref(), headers).await;
        }
        let mut limits = StreamableHttpResponseLimits::default();
        limits.max_json_response_size = LARGEST_PARSED;
        limits.max_sse_event_size = LARGEST_PARSED;
        let posting = self
            .http
            .post_message_with_response_limits(uri, message, session, token, headers, limits);
        Ok(match posting.await? {
            StreamableHttpPostResponse::Sse(events, session) => {
                StreamableHttpPostResponse::Sse(screened(events, self.intake.clone()), session)
            }
            response => response,
        })
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<Events, Error> {
        let largest = self.intake.largest;
        let opening = self
            .http
            .get_stream_with_max_sse_event_size(uri, session, last, token, headers, largest);
        Ok(screened(opening.await?, self.intake.clone()))
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<(), Error> {
        self.http.delete_session(uri, session, token, headers).await
    }
}

impl Client {
    async fn call(
        &self,
        uri: &str,
        id: &str,
        message: &ClientJsonRpcMessage,
        session: Option<&str>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, Error> {
        let mut request = self.http.post(uri).headers(HeaderMap::from_iter(headers));
        request = request.header(ACCEPT, "text/event-stream, application/json");
        if let Some(session) = session {
            request = request.header("mcp-session-id", session);
        }
        let response = request.json(message).send().await?;
        let status = response.status();
        match status {
            StatusCode::ACCEPTED => return Ok(StreamableHttpPostResponse::Accepted),
            StatusCode::NOT_FOUND if session.is_some() => return Err(Error::SessionExpired),
            _ => {}
        }
        let media_type = response.headers().get(CONTENT_TYPE).map(HeaderValue::as_bytes);
        let is_stream = media_type.is_some_and(|name| name.starts_with(b"text/event-stream"));
        if status.is_success() && is_stream {
            return Ok(StreamableHttpPostResponse::Sse(self.events(response, id), None));
        }
        let screened = self.message(response, id).await?;
        let is_denied = matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN);
        match screened.parse() {
            Ok(message) if !is_denied => Ok(StreamableHttpPostResponse::Json(message, None)),
            _ => {
                let words =
                    format!("HTTP {status}: {}", text::excerpt(&screened.into_text(), 4096));
                Err(Error::UnexpectedServerResponse(words.into()))
            }
        }
    }

    /// What rmcp is to read for a body that is one message.
    async fn message(&self, mut response: Response, id: &str) -> reqwest::Result<Screened> {
        let mut arrival = Arrival::new(&self.intake);
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            if let Err(dropped) = arrival.count(chunk.len()) {
                return Ok(self.intake.shelf.set_aside(id, Err(dropped)));
            }
            buffer::append(&mut bytes, &chunk, self.intake.largest).await;
        }
        let decoded = self.intake.offload.run(bytes.len(), || String::from_utf8(bytes)).await;
        Ok(self.intake.screen(decoded.unwrap_or_default(), Ok(arrival.lease)).await)
    }

    /// What rmcp is to read for a body that is a stream of messages.
    fn events(&self, response: Response, id: &str) -> Events {
        let arrival = Arc::new(Mutex::new(Arrival::new(&self.intake)));
        let counter = arrival.clone();
        let chunks = response.bytes_stream().then(move |chunk| {
            let arrival = counter.clone();
            async move {
                let chunk = chunk.map_err(io::Error::other)?;
                let was_large = arrival.lock().is_large();
                arrival.lock().count(chunk.len()).map_err(io::Error::other)?;
                if !was_large && arrival.lock().is_large() {
                    // Whoever is reading gets the chance to go on elsewhere.
                    tokio::task::yield_now().await;
                }
                io::Result::Ok(chunk)
            }
        });
        let stream = CallStream {
            events: SseStream::from_bytes_stream(chunks).boxed(),
            arrival,
            intake: self.intake.clone(),
            id: id.to_owned(),
        };
        stream::unfold(Some(stream), async |stream| stream?.next().await).boxed()
    }
}

/// The message that is arriving.
struct Arrival {
    bytes: usize,
    largest: usize,
    lease: Lease,
    dropped: Option<Dropped>,
}

impl Arrival {
    fn new(intake: &Intake) -> Self {
        let lease = intake.bytes_in_flight.overdraw(0);
        Self { bytes: 0, largest: intake.largest, lease, dropped: None }
    }

    fn is_large(&self) -> bool {
        self.bytes > offload::SMALL
    }

    fn count(&mut self, bytes: usize) -> Result<(), Dropped> {
        if bytes > self.largest - self.bytes {
            return Err(*self.dropped.insert(Dropped::TooLarge));
        }
        self.bytes += bytes;
        self.lease.grow_for_reply(bytes).map_err(|full| *self.dropped.insert(full.into()))
    }
}

/// The events that answer the call with this `id`.
struct CallStream {
    events: Events,
    arrival: Arc<Mutex<Arrival>>,
    intake: Intake,
    id: String,
}

impl CallStream {
    /// The next event, and the rest of the stream unless it has been dropped.
    async fn next(mut self) -> Option<(Result<Sse, SseError>, Option<Self>)> {
        // An event is parsed here for as long as it is small.
        let small = poll_fn(|cx| match self.events.poll_next_unpin(cx) {
            Poll::Pending if self.arrival.lock().is_large() => Poll::Ready(None),
            polled => polled.map(Some),
        });
        let event = match small.await {
            Some(event) => event,
            None => {
                let reading = self.intake.offload.drive(usize::MAX, self.events.into_future());
                let (event, rest) = reading.await;
                self.events = rest;
                event
            }
        };
        let arrived = std::mem::replace(&mut *self.arrival.lock(), Arrival::new(&self.intake));
        if let Some(dropped) = arrived.dropped {
            let stand_in = self.intake.shelf.set_aside(&self.id, Err(dropped));
            return Some((Ok(Sse::default().data(stand_in.into_text())), None));
        }
        let mut event = event?;
        if let Ok(Sse { data: Some(data), .. }) = &mut event {
            *data = self.intake.screen(std::mem::take(data), Ok(arrived.lease)).await.into_text();
        }
        Some((event, Some(self)))
    }
}

/// Passes the events that rmcp's own client has read through the intake.
fn screened(events: Events, intake: Intake) -> Events {
    let screening = events.then(move |mut event| {
        let intake = intake.clone();
        async move {
            if let Ok(Sse { data: Some(data), .. }) = &mut event {
                let lease = intake.bytes_in_flight.take_for_reply(data.len());
                *data = intake.screen(std::mem::take(data), lease).await.into_text();
            }
            event
        }
    });
    screening.boxed()
}
