//! `/mcp`, as routes of the app.

use std::{io, mem, net::SocketAddr, sync::Arc};

use bytes::BytesMut;
use futures_util::{StreamExt, stream};
use http::{HeaderMap, HeaderName, header::HOST};
use http_body::{Body, Frame};
use http_body_util::{BodyExt, StreamBody};
use parking_lot::Mutex;
use rocket::{
    Build, Data, Request, Rocket, Route,
    data::ByteUnit,
    fairing::{Fairing, Info, Kind},
    http::{Method, Status, uri::Origin},
    response::stream::ReaderStream,
    route::{Handler, Outcome},
    tokio::io::AsyncReadExt,
};

use super::Errand;
use crate::{
    base::caller::Connection,
    mcp::{Endpoint, Response},
};

const CHUNK: usize = 16 << 10;
const LARGEST_CHUNK: usize = 128 << 10;

pub(super) fn mount(rocket: Rocket<Build>, endpoint: &Arc<Endpoint>) -> Rocket<Build> {
    use Method::{Delete, Get, Options, Post};

    let base = Origin::parse_owned(endpoint.path().to_owned()).unwrap_or(Origin::ROOT);
    let routes = [Get, Post, Delete, Options].map(|method| {
        let mut route = Route::ranked(isize::MIN, method, "/", Serve(endpoint.clone()));
        route.name = Some("sparda".into());
        route
    });
    rocket.mount(base.clone(), routes).attach(LastWord { base })
}

/// Runs after the app's fairings, on the way in and on the way out. They cannot be kept from seeing
/// `/mcp`, so what they did to it is undone.
struct LastWord {
    /// Where [`Serve`] is mounted. Every request that the endpoint claims is sent there.
    base: Origin<'static>,
}

#[rocket::async_trait]
impl Fairing for LastWord {
    fn info(&self) -> Info {
        Info { name: "SPARDA endpoint", kind: Kind::Request | Kind::Response }
    }

    async fn on_request(&self, request: &mut Request<'_>, _: &mut Data<'_>) {
        if let Errand::Mcp(exchange) = Errand::of(request) {
            request.set_method(exchange.method);
            request.set_uri(self.base.clone());
        }
    }

    async fn on_response<'r>(&self, request: &'r Request<'_>, response: &mut rocket::Response<'r>) {
        match Errand::of(request) {
            Errand::Mcp(exchange) => exchange.answer(response),
            Errand::Call(ticket) => {
                ticket.report(Ok(response.status().code));
                if let Some(size) = response.body().preset_size() {
                    send_in_few_chunks(response, size);
                }
            }
            _ => {}
        }
    }
}

/// Rocket reads a body 4 KB at a time, and writes each piece to the socket by itself.
fn send_in_few_chunks(response: &mut rocket::Response<'_>, size: usize) {
    // One byte more leaves room to find the end without another buffer.
    response.set_max_chunk_size(size.min(LARGEST_CHUNK) + 1);
}

/// A request to the endpoint as it was before the app's fairings saw it, and then its response.
pub(super) struct Exchange {
    method: Method,
    uri: String,
    headers: Mutex<HeaderMap>,
    peer: Option<SocketAddr>,
    response: Mutex<Option<Response>>,
}

impl Exchange {
    pub(super) fn begin(request: &Request<'_>) -> Self {
        let mut headers = HeaderMap::with_capacity(request.headers().len().min(64));
        for header in request.headers().iter() {
            if let Ok(name) = header.name().as_str().parse::<HeaderName>()
                && let Ok(value) = header.value().parse()
            {
                headers.append(name, value);
            }
        }
        // HTTP/2 has no such header.
        if !headers.contains_key(HOST)
            && let Some(Ok(host)) = request.host().map(|host| host.to_string().parse())
        {
            headers.insert(HOST, host);
        }
        let (method, uri) = (request.method(), request.uri().to_string());
        let headers = Mutex::new(headers);
        Self { method, uri, headers, peer: request.remote(), response: Mutex::default() }
    }

    /// Puts the endpoint's response in place of whatever the app's fairings have made.
    fn answer(&self, out: &mut rocket::Response<'_>) {
        let Some(response) = self.response.lock().take() else { return };
        let (head, body) = response.into_parts();
        *out = rocket::Response::new();
        out.set_status(Status::new(head.status.as_u16()));
        for (name, value) in &head.headers {
            let value = String::from_utf8_lossy(value.as_bytes()).into_owned();
            out.adjoin_raw_header(name.to_string(), value);
        }
        let length = body.size_hint().exact();
        if let Some(length) = length {
            out.set_raw_header("content-length", length.to_string());
        }
        let chunks = body.into_data_stream().map(|Ok(chunk)| io::Cursor::new(chunk));
        out.set_streamed_body(ReaderStream::from(chunks));
        send_in_few_chunks(out, length.map_or(CHUNK, |length| length as usize));
    }
}

#[derive(Clone)]
struct Serve(Arc<Endpoint>);

#[rocket::async_trait]
impl Handler for Serve {
    async fn handle<'r>(&self, request: &'r Request<'_>, data: Data<'r>) -> Outcome<'r> {
        let Errand::Mcp(exchange) = Errand::of(request) else {
            return Outcome::Forward((data, Status::NotFound));
        };
        // The endpoint has a limit of its own, and names it when it refuses.
        let frames = stream::try_unfold(data.open(ByteUnit::max_value()), |mut data| async {
            let mut chunk = BytesMut::with_capacity(CHUNK);
            let has_more = data.read_buf(&mut chunk).await? > 0;
            io::Result::Ok(has_more.then(|| (Frame::data(chunk.freeze()), data)))
        });
        let head = http::Request::builder().method(exchange.method.as_str());
        let body = StreamBody::new(frames);
        let Ok(mut incoming) = head.uri(&exchange.uri).body(body) else {
            return Outcome::Error(Status::BadRequest);
        };
        *incoming.headers_mut() = mem::take(&mut exchange.headers.lock());
        let connection =
            Connection { peer: exchange.peer, extensions: None, hides_disconnect: true };
        let response = self.0.serve(incoming, connection).await;

        // The app's fairings get to see the status, for their logs.
        let status = Status::new(response.status().as_u16());
        *exchange.response.lock() = Some(response);
        Outcome::Success(rocket::Response::build().status(status).finalize())
    }
}
