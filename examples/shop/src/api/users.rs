//! Accounts: the shop's staff and its customers.

use axum::{
    Extension, Json, Router,
    extract::{Path, State},
    routing::{get, post},
};
use rusqlite::{Connection, Row};
use serde::{Deserialize, Serialize};

use super::{Created, created, nullable};
use crate::{
    Shop,
    auth::{self, Session},
    db::{Record, sql_column},
    error::{ApiError, ApiResult},
};

pub(super) fn routes() -> Router<Shop> {
    Router::new().route("/me", get(me).patch(update_me)).route("/users/{id}", get(show))
}

pub(super) fn staff_routes() -> Router<Shop> {
    Router::new()
        .route("/users", get(list).post(create))
        .route("/users/{id}/token", post(new_token))
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
pub(crate) struct UserId(u32);
sql_column!(UserId);

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Role {
    Staff,
    Customer,
}
sql_column!(Role { Staff => "staff", Customer => "customer" });

/// An account.
#[derive(Serialize)]
struct User {
    id: UserId,
    name: String,
    email: String,
    /// For the delivery driver. The tools redact it: agents have no use for it.
    phone: Option<String>,
    role: Role,
}

/// The account that you are signed in as.
#[sparda::tool(redact = ["phone"])]
async fn me(
    State(shop): State<Shop>,
    Extension(session): Extension<Session>,
) -> ApiResult<Json<User>> {
    shop.db.run(move |db| find(db, session.user)).await.map(Json)
}

#[derive(Deserialize)]
struct ProfileChanges {
    name: Option<String>,
    /// Null removes the number.
    #[serde(default, deserialize_with = "nullable")]
    phone: Option<Option<String>>,
}

/// Change your name or phone number.
#[sparda::tool(redact = ["phone"])]
async fn update_me(
    State(shop): State<Shop>,
    Extension(session): Extension<Session>,
    Json(changes): Json<ProfileChanges>,
) -> ApiResult<Json<User>> {
    let work = move |db: &Connection| {
        let User { id, name, phone, .. } = find(db, session.user)?;
        let params = (changes.name.unwrap_or(name), changes.phone.unwrap_or(phone), id);
        User::one(db, "UPDATE users SET name = ?, phone = ? WHERE id = ? RETURNING *", params)
    };
    shop.db.run(work).await.map(Json)
}

/// Fetch one account, such as an order's customer. Customers see only their own.
#[sparda::tool(redact = ["phone"])]
async fn show(
    State(shop): State<Shop>,
    Extension(session): Extension<Session>,
    Path(id): Path<UserId>,
) -> ApiResult<Json<User>> {
    if !session.may_see(id) {
        return Err(ApiError::NotFound(User::NAME));
    }
    shop.db.run(move |db| find(db, id)).await.map(Json)
}

/// List every account. Staff only.
#[sparda::tool(redact = ["phone"])]
async fn list(State(shop): State<Shop>) -> ApiResult<Json<Vec<User>>> {
    shop.db.run(|db| User::all(db, "SELECT * FROM users ORDER BY id", ())).await.map(Json)
}

#[derive(Deserialize)]
struct NewCustomer {
    name: String,
    /// No two accounts share one.
    email: String,
    phone: Option<String>,
}

/// Open an account for a customer. Staff only.
#[sparda::tool(redact = ["phone"])]
async fn create(
    State(shop): State<Shop>,
    Json(new): Json<NewCustomer>,
) -> ApiResult<Created<User>> {
    let work = move |db: &Connection| {
        if db.prepare_cached("SELECT 1 FROM users WHERE email = ?")?.exists([&new.email])? {
            return Err(ApiError::Conflict("an account already has that email".into()));
        }
        let sql = "INSERT INTO users (name, email, phone, role) VALUES (?, ?, ?, ?) RETURNING *";
        User::one(db, sql, (new.name, new.email, new.phone, Role::Customer))
    };
    let user = shop.db.run(work).await?;
    Ok(created("users", user.id.0, user))
}

#[derive(Serialize)]
struct Issued {
    token: String,
}

/// Issue an account's API token and revoke its last. This is no tool: it hands out a secret.
async fn new_token(State(shop): State<Shop>, Path(id): Path<UserId>) -> ApiResult<Json<Issued>> {
    let token = shop.db.run(move |db| auth::issue_token(db, find(db, id)?.id)).await?;
    Ok(Json(Issued { token }))
}

fn find(db: &Connection, id: UserId) -> ApiResult<User> {
    User::one(db, "SELECT * FROM users WHERE id = ?", [id])
}

impl Record for User {
    const NAME: &'static str = "user";

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            name: row.get("name")?,
            email: row.get("email")?,
            phone: row.get("phone")?,
            role: row.get("role")?,
        })
    }
}
