//! Sales reports, which are computed in the background.

use axum::{
    Json, Router,
    extract::{Path, State},
    routing::get,
};
use rusqlite::Row;
use serde::{Deserialize, Serialize};

use super::{Created, created, products::Category};
use crate::{
    Shop,
    db::{Record, sql_column},
    error::ApiResult,
};

pub(super) fn routes() -> Router<Shop> {
    Router::new().route("/", get(list).post(start)).route("/{id}", get(show))
}

#[derive(Clone, Copy, Deserialize, Serialize)]
struct ReportId(u32);
sql_column!(ReportId);

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Running,
    Done,
}
sql_column!(Status { Running => "running", Done => "done" });

/// What paid and shipped orders add up to. The figures are null while it is running.
#[derive(Serialize)]
struct Report {
    id: ReportId,
    category: Option<Category>,
    status: Status,
    units_sold: Option<i64>,
    revenue_cents: Option<i64>,
}

/// List sales reports, newest first. Staff only.
#[sparda::tool]
async fn list(State(shop): State<Shop>) -> ApiResult<Json<Vec<Report>>> {
    shop.db.run(|db| Report::all(db, "SELECT * FROM reports ORDER BY id DESC", ())).await.map(Json)
}

/// Fetch a sales report. Its figures are there once its status is `done`. Staff only.
#[sparda::tool]
async fn show(State(shop): State<Shop>, Path(id): Path<ReportId>) -> ApiResult<Json<Report>> {
    let sql = "SELECT * FROM reports WHERE id = ?";
    shop.db.run(move |db| Report::one(db, sql, [id])).await.map(Json)
}

#[derive(Deserialize)]
struct NewReport {
    /// Count only this category's products.
    category: Option<Category>,
}

/// Start a sales report. It takes a few seconds. Staff only.
#[sparda::tool]
async fn start(State(shop): State<Shop>, Json(new): Json<NewReport>) -> ApiResult<Created<Report>> {
    let sql = "INSERT INTO reports (category) VALUES (?) RETURNING *";
    let report = shop.db.run(move |db| Report::one(db, sql, [new.category])).await?;
    tokio::spawn(compute(shop, report.id));
    Ok(created("reports", report.id.0, report))
}

async fn compute(shop: Shop, id: ReportId) {
    tokio::time::sleep(shop.report_delay).await;
    let sql = "UPDATE reports SET status = 'done', (units_sold, revenue_cents) = (
                   SELECT coalesce(sum(quantity), 0), coalesce(sum(quantity * unit_price_cents), 0)
                   FROM order_lines
                   JOIN orders ON orders.id = order_id
                   JOIN products ON products.id = product_id
                   WHERE orders.status != 'open'
                     AND products.category = coalesce(reports.category, products.category)
               ) WHERE id = ?";
    if let Err(error) = shop.db.run(move |db| Ok(db.execute(sql, [id])?)).await {
        tracing::error!(report = id.0, ?error, "could not compute a report");
    }
}

impl Record for Report {
    const NAME: &'static str = "report";

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            category: row.get("category")?,
            status: row.get("status")?,
            units_sold: row.get("units_sold")?,
            revenue_cents: row.get("revenue_cents")?,
        })
    }
}
