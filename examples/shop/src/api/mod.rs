//! The routes under `/api/v1`, in three rings: public, signed in, and staff.

mod lines;
mod orders;
mod products;
mod reports;
mod shipping;
pub(crate) mod users;

use axum::{
    Json, Router,
    http::{HeaderName, StatusCode, header::LOCATION},
    middleware::{from_fn, from_fn_with_state},
};
use serde::{Deserialize, Deserializer};

use crate::{Shop, auth};

pub(crate) const PREFIX: &str = "/api/v1";

pub(crate) fn routes(shop: &Shop) -> Router<Shop> {
    let staff = Router::new()
        .merge(products::staff_routes())
        .merge(users::staff_routes())
        .merge(shipping::staff_routes())
        .nest("/reports", reports::routes())
        .route_layer(from_fn(auth::require_staff));

    let signed_in = Router::new()
        .merge(users::routes())
        .nest("/orders", orders::routes().merge(lines::routes()).merge(shipping::routes()))
        .merge(staff)
        .route_layer(from_fn_with_state(shop.clone(), auth::authenticate));

    products::routes().merge(signed_in)
}

/// A 201, with where the new thing is and what it holds.
type Created<T> = (StatusCode, [(HeaderName, String); 1], Json<T>);

fn created<T>(collection: &str, id: u32, value: T) -> Created<T> {
    (StatusCode::CREATED, [(LOCATION, format!("{PREFIX}/{collection}/{id}"))], Json(value))
}

const fn default_limit() -> u8 {
    20
}

/// For a PATCH: a field that is null becomes `Some(None)`, while one that is absent stays `None`.
fn nullable<'de, D: Deserializer<'de>>(field: D) -> Result<Option<Option<String>>, D::Error> {
    Option::<String>::deserialize(field).map(Some)
}
