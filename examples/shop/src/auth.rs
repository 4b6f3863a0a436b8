//! API tokens, and the middleware that checks them.

use axum::{
    Extension,
    extract::{Request, State},
    http::header::AUTHORIZATION,
    middleware::Next,
    response::Response,
};
use rusqlite::{Connection, OptionalExtension};
use sha2::{Digest, Sha256};

use crate::{
    Shop,
    api::users::{Role, UserId},
    error::{ApiError, ApiResult},
};

/// Who is asking. [`authenticate`] puts it in the request's extensions.
#[derive(Clone, Copy)]
pub(crate) struct Session {
    pub(crate) user: UserId,
    pub(crate) role: Role,
}

impl Session {
    /// The only customer whose data this session sees, or `None` for staff, who see everyone's.
    pub(crate) fn scope(self) -> Option<UserId> {
        (self.role == Role::Customer).then_some(self.user)
    }

    pub(crate) fn may_see(self, owner: UserId) -> bool {
        self.scope().is_none_or(|user| user == owner)
    }
}

/// Refuses a request that has no valid bearer token.
pub(crate) async fn authenticate(
    State(shop): State<Shop>,
    mut request: Request,
    next: Next,
) -> ApiResult<Response> {
    let header = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok());
    let hash = match header.and_then(|value| value.split_once(' ')) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => hash(token),
        _ => return Err(ApiError::Unauthenticated),
    };
    let session = shop.db.run(move |db| find_session(db, hash)).await?;
    request.extensions_mut().insert(session);
    Ok(next.run(request).await)
}

/// Refuses customers. It goes inside [`authenticate`].
pub(crate) async fn require_staff(
    Extension(session): Extension<Session>,
    request: Request,
    next: Next,
) -> ApiResult<Response> {
    match session.role {
        Role::Staff => Ok(next.run(request).await),
        Role::Customer => Err(ApiError::StaffOnly),
    }
}

/// Gives `user` a new token in place of any other. Only its hash is stored.
pub(crate) fn issue_token(db: &Connection, user: UserId) -> ApiResult<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(ApiError::internal)?;
    let token = format!("shop_{:032x}", u128::from_le_bytes(bytes));
    db.execute("REPLACE INTO tokens (user_id, hash) VALUES (?, ?)", (user, hash(&token)))?;
    Ok(token)
}

fn find_session(db: &Connection, hash: [u8; 32]) -> ApiResult<Session> {
    db.prepare_cached("SELECT id, role FROM users JOIN tokens ON user_id = id WHERE hash = ?")?
        .query_one([hash], |row| Ok(Session { user: row.get("id")?, role: row.get("role")? }))
        .optional()?
        .ok_or(ApiError::Unauthenticated)
}

fn hash(token: &str) -> [u8; 32] {
    Sha256::digest(token).into()
}
