//! SPARDA in an actix-web app.
//!
//! ```no_run
//! # use actix_web::{App, HttpServer};
//! # use sparda_runtime::{Tools, framework as sparda};
//! # async fn run(tools: Tools) -> std::io::Result<()> {
//! let sparda = sparda::actix::Sparda::new(tools);
//! HttpServer::new(move || sparda.mount(App::new())).bind("127.0.0.1:8080")?.run().await
//! # }
//! ```

mod convert;
mod own_route;
mod worker;

use std::{
    cell::Cell,
    future::poll_fn,
    pin::{Pin, pin},
    rc::Rc,
    sync::Arc,
    task::{Context, Poll},
};

use actix_http::Request;
use actix_service::{IntoServiceFactory, Service, ServiceFactory, fn_factory_with_config};
use actix_web::{
    App, Error,
    body::{BodySize, BoxBody, EitherBody, MessageBody},
    dev::{AppConfig, ServiceRequest, ServiceResponse},
    error::ErrorBadRequest,
};
use bytes::Bytes;
use futures_util::{FutureExt, TryFutureExt, future::LocalBoxFuture};
use http::Extensions;
use tokio::runtime;

use crate::{
    assemble,
    base::{caller::Connection, tools::Tools},
    call::activity::Writing,
    mcp::{Endpoint, Handle},
};

/// The one runtime that all of a server's workers share. Make it before `HttpServer::new`.
#[derive(Clone)]
pub struct Sparda {
    endpoint: Arc<Endpoint>,
    /// The runtime that starts the server, and so outlives its workers.
    home: Option<runtime::Handle>,
}

impl Sparda {
    /// Prepares `tools` to be mounted in each worker.
    pub fn new(tools: Tools) -> Self {
        let endpoint = assemble::endpoint(&tools, Box::new(worker::Workers));
        Self { endpoint, home: runtime::Handle::try_current().ok() }
    }

    /// A handle for shutting down gracefully. A worker stops as soon as it has no connections, so
    /// wait for writes in `HttpServer::shutdown_signal`, before the workers are told.
    ///
    /// ```no_run
    /// # use actix_web::{App, HttpServer};
    /// # use sparda_runtime::framework::actix::Sparda;
    /// # async fn run(sparda: Sparda, stop_signal: std::future::Pending<()>) -> std::io::Result<()> {
    /// let handle = sparda.handle();
    /// HttpServer::new(move || sparda.mount(App::new()))
    ///     .bind("127.0.0.1:8080")?
    ///     .shutdown_signal(async move {
    ///         handle.close_after(stop_signal).await;
    ///         handle.writes_finished().await;
    ///     })
    ///     .run()
    ///     .await
    /// # }
    /// ```
    pub fn handle(&self) -> Handle {
        self.endpoint.handle()
    }

    /// Serves `app` as it is, and its tools at `/mcp`.
    ///
    /// Pass the finished app, with its data and all its middleware: each tool call goes through
    /// them, while `/mcp` itself stays outside. The result has no `wrap` on purpose.
    pub fn mount<T, B>(
        &self,
        app: App<T>,
    ) -> impl ServiceFactory<
        Request,
        Config = AppConfig,
        Response = ServiceResponse<EitherBody<B>>,
        Error = Error,
        InitError = (),
    > + use<T, B>
    where
        T: ServiceFactory<
                ServiceRequest,
                Config = (),
                Response = ServiceResponse<B>,
                Error = Error,
                InitError = (),
            > + 'static,
        B: MessageBody + 'static,
    {
        let (mailbox, jobs) = worker::mailbox();
        let mut carried = Extensions::new();
        carried.insert(mailbox);
        let (sparda, carried) = (self.clone(), Arc::new(carried));
        let app = app.service(own_route::dead_end()).wrap_fn(move |request, app| {
            let endpoint = &sparda.endpoint;
            let writing = match own_route::check(&request, endpoint) {
                Some(Ok(())) => None,
                Some(Err(failure)) => {
                    return answered(async { own_route::stop(request, failure) }).left_future();
                }
                None if endpoint.claims(request.path()) => {
                    return answered(sparda.clone().serve(request, carried.clone())).left_future();
                }
                None => endpoint.observe(request.method().as_str(), request.path()),
            };
            app.call(request).map_ok(|reply| hold_while_streaming(reply, writing)).right_future()
        });

        let (factory, jobs) = (app.into_factory(), Cell::new(Some(jobs)));
        let endpoint = self.endpoint.clone();
        fn_factory_with_config(move |config| {
            let (jobs, endpoint) = (jobs.take(), endpoint.clone());
            factory.new_service(config).map_ok(move |app| {
                let app = Rc::new(app);
                if let Some(jobs) = jobs {
                    actix_web::rt::spawn(worker::work(Rc::downgrade(&app), jobs, endpoint));
                }
                app
            })
        })
    }

    /// It is not `async`, or the whole runtime would be compiled again on each of the app's builds.
    fn serve(
        self,
        request: ServiceRequest,
        carried: Arc<Extensions>,
    ) -> LocalBoxFuture<'static, ServiceResponse> {
        Box::pin(self.answer(request, carried))
    }

    async fn answer(self, request: ServiceRequest, carried: Arc<Extensions>) -> ServiceResponse {
        let connection = Connection {
            peer: request.peer_addr(),
            extensions: Some(carried),
            hides_disconnect: true,
        };
        let (request, payload) = request.into_parts();
        let incoming = match convert::request_from_actix(&request, payload) {
            Ok(incoming) => incoming,
            Err(error) => return ServiceResponse::from_err(ErrorBadRequest(error), request),
        };
        // A session's tasks, writes among them, stay on the runtime that opened it. An idle worker
        // stops at once, so a request that may open one, having neither header, spawns at home.
        let has = |name| incoming.headers().contains_key(name);
        let home = self.home.filter(|_| !has("mcp-session-id") && !has("mcp-method"));
        let mut serving = pin!(self.endpoint.serve(incoming, connection));
        let response = poll_fn(|cx| {
            let _entered = home.as_ref().map(runtime::Handle::enter);
            serving.as_mut().poll(cx)
        });
        ServiceResponse::new(request, convert::response_to_actix(response.await).await)
    }
}

fn answered<B>(
    answering: impl Future<Output = ServiceResponse> + 'static,
) -> LocalBoxFuture<'static, Result<ServiceResponse<EitherBody<B>>, Error>> {
    Box::pin(answering.map(|response| Ok(response.map_into_right_body())))
}

/// A handler that streams its reply may still be writing, so its write lasts as long as the body.
fn hold_while_streaming<B: MessageBody + 'static>(
    response: ServiceResponse<B>,
    writing: Option<Writing>,
) -> ServiceResponse<EitherBody<B>> {
    response.map_body(|_, body| match writing {
        Some(_writing) if body.size() == BodySize::Stream => {
            EitherBody::right(Held { body: body.boxed(), _writing }.boxed())
        }
        _ => EitherBody::left(body),
    })
}

struct Held {
    body: BoxBody,
    _writing: Writing,
}

impl MessageBody for Held {
    type Error = Box<dyn std::error::Error>;

    fn size(&self) -> BodySize {
        self.body.size()
    }

    fn poll_next(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Bytes, Self::Error>>> {
        Pin::new(&mut self.body).poll_next(cx)
    }
}
