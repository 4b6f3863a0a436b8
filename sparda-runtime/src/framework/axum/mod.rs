//! SPARDA in an axum app.
//!
//! ```no_run
//! # use sparda_runtime::{Tools, framework as sparda};
//! # async fn run(app: axum::Router, tools: Tools) -> std::io::Result<()> {
//! let app = sparda::axum::mount(app, tools);
//! let listener = tokio::net::TcpListener::bind("127.0.0.1:3000").await?;
//! axum::serve(listener, app).await
//! # }
//! ```

mod app;

use std::{
    any::Any,
    convert::Infallible,
    net::SocketAddr,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
};

use axum::{
    BoxError, Router, ServiceExt,
    body::{Body, Bytes, HttpBody},
    extract::{ConnectInfo, connect_info::IntoMakeServiceWithConnectInfo},
    response::Response,
    routing::{IntoMakeService, future::RouteFuture},
    serve::{IncomingStream, Listener},
};
use futures_util::future::BoxFuture;
use http::{Extensions, Request};
use http_body_util::BodyExt;
use tower_service::Service;

use crate::{
    assemble,
    base::{caller::Connection, tools::Tools},
    call::activity::Writing,
    mcp::{Endpoint, Handle},
};

/// Serves `app` as it is, and its tools at `/mcp`.
///
/// Pass the finished router, with its state and all its layers: each tool call goes through them,
/// while `/mcp` itself stays outside.
pub fn mount(app: Router, tools: Tools) -> Mounted {
    // Without this, axum would build the app's layers again for every request.
    let app = app.with_state(());
    let endpoint = assemble::endpoint(&tools, Box::new(app::InProcess::new(&app)));
    Mounted { app, shared: Arc::new(Shared { endpoint, carry: carry::<SocketAddr> }), peer: None }
}

/// An app with its tools, ready for `axum::serve`.
///
/// It has no `layer`, `nest` or `merge` on purpose: an auth layer added here would guard the app's
/// ordinary requests, and not the tool calls.
#[derive(Clone)]
#[must_use = "serve this in place of the router, which has no `/mcp`"]
pub struct Mounted {
    app: Router,
    shared: Arc<Shared>,
    /// The other end of the connection that this copy serves, if `axum::serve` has told it.
    peer: Option<SocketAddr>,
}

struct Shared {
    endpoint: Arc<Endpoint>,
    carry: fn(&Extensions) -> Option<Extensions>,
}

/// Only the connection is carried over to a tool's request. Other extensions, such as the matched
/// path, describe `/mcp` and would mislead the app's extractors.
fn carry<C: Clone + Send + Sync + 'static>(from: &Extensions) -> Option<Extensions> {
    let mut carried = Extensions::new();
    carried.insert(from.get::<ConnectInfo<C>>()?.clone());
    Some(carried)
}

impl Mounted {
    /// A handle for shutting down gracefully.
    pub fn handle(&self) -> Handle {
        self.shared.endpoint.handle()
    }

    /// Like [`Router::into_make_service`].
    pub fn into_make_service(self) -> IntoMakeService<Self> {
        ServiceExt::<Request<Body>>::into_make_service(self)
    }

    /// Like [`Router::into_make_service_with_connect_info`]. A tool call carries the MCP client's
    /// `ConnectInfo<C>`.
    pub fn into_make_service_with_connect_info<C>(self) -> IntoMakeServiceWithConnectInfo<Self, C>
    where
        C: Clone + Send + Sync + 'static,
    {
        let shared = Arc::new(Shared { endpoint: self.shared.endpoint.clone(), carry: carry::<C> });
        ServiceExt::<Request<Body>>::into_make_service_with_connect_info(Self { shared, ..self })
    }
}

impl<B> Service<Request<B>> for Mounted
where
    B: HttpBody<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    type Response = Response;
    type Error = Infallible;
    type Future = ResponseFuture;

    #[inline]
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    #[inline]
    fn call(&mut self, request: Request<B>) -> ResponseFuture {
        let Shared { endpoint, carry } = &*self.shared;
        if !endpoint.claims(request.uri().path()) {
            let writing = endpoint.observe(request.method().as_str(), request.uri().path());
            return ResponseFuture { kind: Kind::App { future: self.app.call(request), writing } };
        }
        let stated_peer = request.extensions().get().map(|ConnectInfo::<SocketAddr>(peer)| *peer);
        let connection = Connection {
            peer: stated_peer.or(self.peer),
            extensions: carry(request.extensions()).map(Arc::new),
            hides_disconnect: false,
        };
        let future = serve(endpoint.clone(), request.map(Body::new), connection);
        ResponseFuture { kind: Kind::Mcp { future } }
    }
}

/// It is neither generic nor `async`. Otherwise the whole runtime would be compiled again as a part
/// of the app, on each of its builds.
fn serve(
    endpoint: Arc<Endpoint>,
    request: Request<Body>,
    connection: Connection,
) -> BoxFuture<'static, Response> {
    Box::pin(async move { endpoint.serve(request, connection).await.map(Body::new) })
}

impl<L: Listener> Service<IncomingStream<'_, L>> for Mounted {
    type Response = Self;
    type Error = Infallible;
    type Future = std::future::Ready<Result<Self, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, stream: IncomingStream<'_, L>) -> Self::Future {
        let address: &dyn Any = stream.remote_addr();
        std::future::ready(Ok(Self { peer: address.downcast_ref().copied(), ..self.clone() }))
    }
}

pin_project_lite::pin_project! {
    /// The response future of [`Mounted`].
    pub struct ResponseFuture {
        #[pin]
        kind: Kind,
    }
}

pin_project_lite::pin_project! {
    #[project = KindProjection]
    enum Kind {
        App { #[pin] future: RouteFuture<Infallible>, writing: Option<Writing> },
        Mcp { future: BoxFuture<'static, Response> },
    }
}

impl Future for ResponseFuture {
    type Output = Result<Response, Infallible>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        match self.project().kind.project() {
            KindProjection::App { future, writing: None } => future.poll(cx),
            KindProjection::App { future, writing } => {
                let response = ready!(future.poll(cx))?;
                Poll::Ready(Ok(hold_while_streaming(response, writing.take())))
            }
            KindProjection::Mcp { future } => future.as_mut().poll(cx).map(Ok),
        }
    }
}

/// A handler that streams its reply may still be writing, so its write lasts as long as the body.
fn hold_while_streaming(response: Response, writing: Option<Writing>) -> Response {
    if response.body().size_hint().exact().is_some() {
        return response;
    }
    let hold = move |frame| {
        let _held = &writing;
        frame
    };
    response.map(|body| Body::new(body.map_frame(hold)))
}
