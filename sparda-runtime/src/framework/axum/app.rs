//! Tool calls, sent through a copy of the router that serves only the route they are meant for.

use std::{
    convert::Infallible,
    future::{Ready, ready},
    sync::Arc,
    task::{Context, Poll},
};

use axum::{
    Extension, Router,
    body::{Body, Bytes},
    extract::{MatchedPath, Request},
    response::{IntoResponse, Response},
};
use futures_util::future::{BoxFuture, Either};
use http_body_util::BodyExt;
use tower_service::Service;

use crate::{
    base::caller::Connection,
    exchange::backend::{
        Failure,
        route::{App, AppResponse, Template},
    },
};

tokio::task_local! {
    /// Not an extension of the request, where one more would make axum's table grow for every call.
    static OWN_ROUTE: Arc<Template>;
}

pub(super) struct InProcess(Router);

impl InProcess {
    pub(super) fn new(app: &Router) -> Self {
        let mut guarded = app.clone().reset_fallback();
        if guarded.has_routes() {
            guarded = guarded.route_layer(tower_layer::layer_fn(OwnRoute));
        }
        Self(guarded.fallback(async || Extension(Failure::NoRoute)).with_state(()))
    }
}

impl App for InProcess {
    fn framework(&self) -> Option<&'static str> {
        Some("axum")
    }

    fn in_process(&self) -> bool {
        true
    }

    fn send<'a>(
        &'a self,
        request: http::Request<Bytes>,
        route: &'a Arc<Template>,
        connection: &'a Connection,
    ) -> BoxFuture<'a, Result<AppResponse, Failure>> {
        Box::pin(async move {
            let mut request = request.map(Body::from);
            if let Some(carried) = &connection.extensions {
                request.extensions_mut().clone_from(carried);
            }
            let calling = OWN_ROUTE.scope(route.clone(), self.0.clone().call(request));
            let Ok(mut response) = calling.await;
            match response.extensions_mut().remove() {
                Some(failure) => Err(failure),
                None => Ok(response.map(|body| body.map_err(Into::into).boxed_unsync())),
            }
        })
    }
}

/// Runs after routing and before the app's own layers, and stops a request that went astray.
#[derive(Clone)]
struct OwnRoute<S>(S);

impl<S: Service<Request, Response = Response, Error = Infallible>> Service<Request>
    for OwnRoute<S>
{
    type Response = Response;
    type Error = Infallible;
    type Future = Either<S::Future, Ready<Result<Response, Infallible>>>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        self.0.poll_ready(cx)
    }

    fn call(&mut self, request: Request) -> Self::Future {
        // Behind `nest_service` axum names no route yet, and the scanned routes have decided.
        let is_own = request.extensions().get().is_none_or(|matched: &MatchedPath| {
            OWN_ROUTE.try_with(|own| own.has_shape_of(matched.as_str())).unwrap_or(false)
        });
        if is_own {
            return Either::Left(self.0.call(request));
        }
        let astray = Failure::WrongRoute(request.uri().path().to_owned());
        Either::Right(ready(Ok(Extension(astray).into_response())))
    }
}
