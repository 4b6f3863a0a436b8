//! Orders. Customers see their own, and staff see everyone's.

use std::num::NonZeroU16;

use axum::{
    Extension, Json, Router,
    extract::{Path, Query, State},
    http::{StatusCode, header::CONTENT_TYPE},
    response::IntoResponse,
    routing::get,
};
use rusqlite::{Connection, Row};
use serde::{Deserialize, Serialize};

use super::{
    Created, created, default_limit,
    lines::{self, Line},
    nullable,
    products::ProductId,
    users::{Role, UserId},
};
use crate::{
    Shop,
    auth::Session,
    db::{Record, sql_column},
    error::{ApiError, ApiResult},
};

pub(super) fn routes() -> Router<Shop> {
    Router::new()
        .route("/", get(list).post(create))
        .route("/export", get(export))
        .route("/{id}", get(show).patch(update).delete(cancel))
}

#[derive(Clone, Copy, Deserialize, Serialize)]
pub(super) struct OrderId(u32);
sql_column!(OrderId);

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Open,
    Paid,
    Shipped,
}
sql_column!(Status { Open => "open", Paid => "paid", Shipped => "shipped" });

/// An order without its lines.
#[derive(Serialize)]
pub(super) struct Summary {
    id: OrderId,
    customer_id: UserId,
    status: Status,
    note: Option<String>,
    /// When it was placed, in RFC 3339.
    placed_at: String,
    /// The sum of its lines, before tax and shipping.
    total_cents: i64,
}

/// An order with its lines.
#[derive(Serialize)]
struct Order {
    #[serde(flatten)]
    summary: Summary,
    lines: Vec<Line>,
}

#[derive(Deserialize)]
struct Filter {
    status: Option<Status>,
    customer_id: Option<UserId>,
    /// The most orders to return.
    #[serde(default = "default_limit")]
    limit: u8,
    /// How many to skip.
    #[serde(default)]
    offset: u32,
}

/// List orders, newest first. Customers see their own, and staff see everyone's.
#[sparda::tool]
async fn list(
    State(shop): State<Shop>,
    Extension(session): Extension<Session>,
    Query(filter): Query<Filter>,
) -> ApiResult<Json<Vec<Summary>>> {
    let sql = "SELECT * FROM order_summaries
               WHERE customer_id = coalesce(?, customer_id)
                 AND customer_id = coalesce(?, customer_id) AND status = coalesce(?, status)
               ORDER BY id DESC LIMIT ? OFFSET ?";
    let params = (session.scope(), filter.customer_id, filter.status, filter.limit, filter.offset);
    shop.db.run(move |db| Summary::all(db, sql, params)).await.map(Json)
}

/// Export the id, customer, status, date and total of every order that you can see, as CSV.
#[sparda::tool]
async fn export(
    State(shop): State<Shop>,
    Extension(session): Extension<Session>,
) -> ApiResult<impl IntoResponse> {
    let sql = "SELECT * FROM order_summaries WHERE customer_id = coalesce(?, customer_id)
               ORDER BY id";
    let orders = shop.db.run(move |db| Summary::all(db, sql, [session.scope()])).await?;
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record(["id", "customer_id", "status", "placed_at", "total_cents"])
        .map_err(ApiError::internal)?;
    // Notes are left out: a spreadsheet would run one that looks like a formula.
    for Summary { id, customer_id, status, placed_at, total_cents, .. } in orders {
        csv.serialize((id, customer_id, status, placed_at, total_cents))
            .map_err(ApiError::internal)?;
    }
    let body = csv.into_inner().map_err(ApiError::internal)?;
    Ok(([(CONTENT_TYPE, "text/csv; charset=utf-8")], body))
}

/// Fetch one order, with its lines.
#[sparda::tool]
async fn show(
    State(shop): State<Shop>,
    Extension(session): Extension<Session>,
    Path(id): Path<OrderId>,
) -> ApiResult<Json<Order>> {
    shop.db.run(move |db| find_with_lines(db, session, id)).await.map(Json)
}

#[derive(Deserialize)]
struct NewOrder {
    /// At least one, each for a different product.
    lines: Vec<NewLine>,
    /// Anything that the warehouse or the driver should know.
    note: Option<String>,
}

#[derive(Deserialize)]
struct NewLine {
    product_id: ProductId,
    quantity: NonZeroU16,
}

/// Place an order for yourself. Its products are reserved at today's prices.
#[sparda::tool]
async fn create(
    State(shop): State<Shop>,
    Extension(session): Extension<Session>,
    Json(new): Json<NewOrder>,
) -> ApiResult<Created<Order>> {
    let work = move |db: &Connection| {
        let sql = "INSERT INTO orders (customer_id, note) VALUES (?, ?) RETURNING id";
        let id = db.query_one(sql, (session.user, new.note), |row| row.get("id"))?;
        for line in &new.lines {
            lines::set_quantity(db, id, line.product_id, line.quantity)?;
        }
        let order = find_with_lines(db, session, id)?;
        if new.lines.is_empty() || order.lines.len() < new.lines.len() {
            let rule = "an order needs at least one line, each for a different product";
            return Err(ApiError::Invalid(rule.into()));
        }
        Ok(order)
    };
    let order = shop.db.run(work).await?;
    Ok(created("orders", order.summary.id.0, order))
}

#[derive(Deserialize)]
struct OrderChanges {
    /// Only staff may change it.
    status: Option<Status>,
    /// Null removes the note.
    #[serde(default, deserialize_with = "nullable")]
    note: Option<Option<String>>,
}

/// Change an order's note or status.
#[sparda::tool]
async fn update(
    State(shop): State<Shop>,
    Extension(session): Extension<Session>,
    Path(id): Path<OrderId>,
    Json(changes): Json<OrderChanges>,
) -> ApiResult<Json<Order>> {
    if changes.status.is_some() && session.role != Role::Staff {
        return Err(ApiError::StaffOnly);
    }
    let work = move |db: &Connection| {
        let Summary { status, note, .. } = find(db, session, id)?;
        let params = (changes.status.unwrap_or(status), changes.note.unwrap_or(note), id);
        db.execute("UPDATE orders SET status = ?, note = ? WHERE id = ?", params)?;
        find_with_lines(db, session, id)
    };
    shop.db.run(work).await.map(Json)
}

/// Cancel an open order. It is deleted, and its products go back into stock.
#[sparda::tool]
async fn cancel(
    State(shop): State<Shop>,
    Extension(session): Extension<Session>,
    Path(id): Path<OrderId>,
) -> ApiResult<StatusCode> {
    let work = move |db: &Connection| {
        require_open(db, session, id)?;
        for line in lines::of_order(db, id)? {
            lines::remove(db, id, line.product_id)?;
        }
        Ok(db.execute("DELETE FROM orders WHERE id = ?", [id])?)
    };
    shop.db.run(work).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Another customer's order is not found, so that ids reveal nothing.
pub(super) fn find(db: &Connection, session: Session, id: OrderId) -> ApiResult<Summary> {
    let sql =
        "SELECT * FROM order_summaries WHERE id = ? AND customer_id = coalesce(?, customer_id)";
    Summary::one(db, sql, (id, session.scope()))
}

pub(super) fn require_open(db: &Connection, session: Session, id: OrderId) -> ApiResult<()> {
    match find(db, session, id)?.status {
        Status::Open => Ok(()),
        Status::Paid | Status::Shipped => {
            Err(ApiError::Conflict("the order is no longer open".into()))
        }
    }
}

fn find_with_lines(db: &Connection, session: Session, id: OrderId) -> ApiResult<Order> {
    Ok(Order { summary: find(db, session, id)?, lines: lines::of_order(db, id)? })
}

impl Record for Summary {
    const NAME: &'static str = "order";

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            customer_id: row.get("customer_id")?,
            status: row.get("status")?,
            note: row.get("note")?,
            placed_at: row.get("placed_at")?,
            total_cents: row.get("total_cents")?,
        })
    }
}
