//! The tutorial's app: a to-do list behind a sign-in.

use std::sync::{Arc, Mutex};

use axum::{
    Json, Router,
    extract::{Path, Request, State},
    http::{StatusCode, header::AUTHORIZATION},
    middleware::{Next, from_fn},
    response::Response,
    routing::{get, patch},
};
use serde::{Deserialize, Serialize};

type Tasks = Arc<Mutex<Vec<Task>>>;

#[derive(Clone, Serialize)]
struct Task {
    id: u32,
    title: &'static str,
    done: bool,
}

#[derive(Deserialize)]
struct Change {
    done: bool,
}

/// List every task.
#[sparda::tool]
async fn list_tasks(State(tasks): State<Tasks>) -> Json<Vec<Task>> {
    Json(tasks.lock().unwrap().clone())
}

/// Mark a task as done, or as not done.
#[sparda::tool]
async fn update_task(
    State(tasks): State<Tasks>,
    Path(id): Path<u32>,
    Json(change): Json<Change>,
) -> Result<Json<Task>, StatusCode> {
    let mut tasks = tasks.lock().unwrap();
    let task = tasks.iter_mut().find(|task| task.id == id).ok_or(StatusCode::NOT_FOUND)?;
    task.done = change.done;
    Ok(Json(task.clone()))
}

async fn sign_in(request: Request, next: Next) -> Result<Response, StatusCode> {
    match request.headers().get(AUTHORIZATION) {
        Some(token) if token == "Bearer demo" => Ok(next.run(request).await),
        _ => Err(StatusCode::UNAUTHORIZED),
    }
}

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let tasks = vec![
        Task { id: 1, title: "Buy milk", done: false },
        Task { id: 2, title: "Call the plumber", done: false },
        Task { id: 3, title: "Buy stamps", done: false },
    ];
    let listener = tokio::net::TcpListener::bind("127.0.0.1:3000").await?;
    let app = Router::new()
        .route("/tasks", get(list_tasks))
        .route("/tasks/{id}", patch(update_task))
        .layer(from_fn(sign_in))
        .with_state(Arc::new(Mutex::new(tasks)));
    let app = sparda::axum::mount(app, sparda::tools!());
    axum::serve(listener, app).await
}
