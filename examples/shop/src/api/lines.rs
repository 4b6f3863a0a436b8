//! The lines of an order, one for each product on it.

use std::num::NonZeroU16;

use axum::{
    Extension, Json, Router,
    extract::{Path, State},
    http::StatusCode,
    routing::get,
};
use rusqlite::{Connection, Row};
use serde::{Deserialize, Serialize};

use super::{
    orders::{self, OrderId},
    products::{self, ProductId},
};
use crate::{Shop, auth::Session, db::Record, error::ApiResult};

pub(super) fn routes() -> Router<Shop> {
    Router::new().route("/{id}/lines/{product_id}", get(show).put(put).delete(delete))
}

/// Some units of one product.
#[derive(Serialize)]
pub(super) struct Line {
    pub(super) product_id: ProductId,
    quantity: u16,
    /// The product's price when it was put on the order.
    unit_price_cents: u32,
}

/// Fetch an order's line for one product.
#[sparda::tool]
async fn show(
    State(shop): State<Shop>,
    Extension(session): Extension<Session>,
    Path((order, product)): Path<(OrderId, ProductId)>,
) -> ApiResult<Json<Line>> {
    let work = move |db: &Connection| {
        orders::find(db, session, order)?;
        Line::one(db, SELECT_LINE, (order, product))
    };
    shop.db.run(work).await.map(Json)
}

#[derive(Deserialize)]
struct Amount {
    quantity: NonZeroU16,
}

/// Add a product to an open order, or change its quantity.
#[sparda::tool]
async fn put(
    State(shop): State<Shop>,
    Extension(session): Extension<Session>,
    Path((order, product)): Path<(OrderId, ProductId)>,
    Json(amount): Json<Amount>,
) -> ApiResult<Json<Line>> {
    let work = move |db: &Connection| {
        orders::require_open(db, session, order)?;
        set_quantity(db, order, product, amount.quantity)
    };
    shop.db.run(work).await.map(Json)
}

/// Take a product off an open order.
#[sparda::tool]
async fn delete(
    State(shop): State<Shop>,
    Extension(session): Extension<Session>,
    Path((order, product)): Path<(OrderId, ProductId)>,
) -> ApiResult<StatusCode> {
    let work = move |db: &Connection| {
        orders::require_open(db, session, order)?;
        remove(db, order, product)
    };
    shop.db.run(work).await?;
    Ok(StatusCode::NO_CONTENT)
}

const SELECT_LINE: &str = "SELECT * FROM order_lines WHERE order_id = ? AND product_id = ?";

pub(super) fn of_order(db: &Connection, order: OrderId) -> ApiResult<Vec<Line>> {
    Line::all(db, "SELECT * FROM order_lines WHERE order_id = ? ORDER BY product_id", [order])
}

/// Adds or changes a line, and keeps the product's stock in step.
pub(super) fn set_quantity(
    db: &Connection,
    order: OrderId,
    product: ProductId,
    quantity: NonZeroU16,
) -> ApiResult<Line> {
    let held = Line::all(db, SELECT_LINE, (order, product))?.pop().map_or(0, |line| line.quantity);
    products::reserve(db, product, i64::from(quantity.get()) - i64::from(held))?;
    let sql = "INSERT INTO order_lines (order_id, product_id, quantity, unit_price_cents)
               SELECT ?1, id, ?3, price_cents FROM products WHERE id = ?2
               ON CONFLICT DO UPDATE SET quantity = ?3 RETURNING *";
    Line::one(db, sql, (order, product, quantity))
}

/// Deletes a line, and puts its units back into stock.
pub(super) fn remove(db: &Connection, order: OrderId, product: ProductId) -> ApiResult<()> {
    let sql = "DELETE FROM order_lines WHERE order_id = ? AND product_id = ? RETURNING *";
    let line = Line::one(db, sql, (order, product))?;
    products::reserve(db, product, -i64::from(line.quantity))
}

impl Record for Line {
    const NAME: &'static str = "line";

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            product_id: row.get("product_id")?,
            quantity: row.get("quantity")?,
            unit_price_cents: row.get("unit_price_cents")?,
        })
    }
}
