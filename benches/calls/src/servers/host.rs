//! What a real app has around its routes: shared state, and layers that every request passes.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, RwLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use axum::{
    Router,
    extract::{Request, State},
    http::{HeaderValue, StatusCode, header},
    middleware::{Next, from_fn, from_fn_with_state},
    response::{IntoResponse, Response},
};

use crate::harness::AUTHORIZATION;

#[derive(Default)]
struct Shared {
    /// Each user's name, by their `Authorization` header.
    users: RwLock<HashMap<Vec<u8>, User>>,
    requests: AtomicU64,
    time_by_status: Mutex<HashMap<StatusCode, Duration>>,
}

type User = Arc<str>;

/// Five layers: statistics, a request id, security headers, a deadline and a sign-in.
pub(super) fn with_layers(routes: Router) -> Router {
    let users = HashMap::from([(AUTHORIZATION.into(), User::from("buyer"))]);
    let shared = Arc::new(Shared { users: users.into(), ..Shared::default() });
    routes
        .layer(from_fn_with_state(shared.clone(), sign_in))
        .layer(from_fn(limit_time))
        .layer(from_fn(add_security_headers))
        .layer(from_fn_with_state(shared.clone(), number))
        .layer(from_fn_with_state(shared, keep_statistics))
}

async fn sign_in(State(shared): State<Arc<Shared>>, mut request: Request, next: Next) -> Response {
    let token = request.headers().get(header::AUTHORIZATION);
    let find = |token: &HeaderValue| shared.users.read().ok()?.get(token.as_bytes()).cloned();
    let Some(user) = token.and_then(find) else {
        return StatusCode::UNAUTHORIZED.into_response();
    };
    request.extensions_mut().insert(user);
    next.run(request).await
}

async fn limit_time(request: Request, next: Next) -> Result<Response, StatusCode> {
    let answered = tokio::time::timeout(Duration::from_secs(30), next.run(request)).await;
    answered.map_err(|_| StatusCode::REQUEST_TIMEOUT)
}

async fn add_security_headers(request: Request, next: Next) -> Response {
    let mut response = next.run(request).await;
    let headers = response.headers_mut();
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(header::X_FRAME_OPTIONS, HeaderValue::from_static("DENY"));
    response
}

async fn number(State(shared): State<Arc<Shared>>, request: Request, next: Next) -> Response {
    let id = shared.requests.fetch_add(1, Relaxed);
    let mut response = next.run(request).await;
    response.headers_mut().insert("x-request-id", id.into());
    response
}

async fn keep_statistics(
    State(shared): State<Arc<Shared>>,
    request: Request,
    next: Next,
) -> Response {
    let started = Instant::now();
    let response = next.run(request).await;
    if let Ok(mut times) = shared.time_by_status.lock() {
        *times.entry(response.status()).or_default() += started.elapsed();
    }
    response
}
