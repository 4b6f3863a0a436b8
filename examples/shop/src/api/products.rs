//! The catalogue and its stock.

use axum::{
    Json, Router,
    extract::{Path, Query, State},
    http::StatusCode,
    routing::{get, post, put},
};
use rusqlite::{Connection, Row};
use serde::{Deserialize, Serialize};

use super::{Created, created, default_limit};
use crate::{
    Shop,
    db::{Record, sql_column},
    error::{ApiError, ApiResult},
};

pub(super) fn routes() -> Router<Shop> {
    Router::new()
        .route("/products", get(list))
        .route("/products/search", post(search))
        .route("/products/{id}", get(show))
        .route("/products/{id}/stock", get(stock))
}

pub(super) fn staff_routes() -> Router<Shop> {
    Router::new()
        .route("/products", post(create))
        .route("/products/{id}", put(replace).delete(delete))
        .route("/products/{id}/stock", put(set_stock))
}

#[derive(Clone, Copy, Deserialize, Serialize)]
pub(super) struct ProductId(pub(super) u32);
sql_column!(ProductId);

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Category {
    Coffee,
    Tea,
    Equipment,
    Supplies,
}
sql_column!(Category { Coffee => "coffee", Tea => "tea", Equipment => "equipment", Supplies => "supplies" });

/// Something that the shop sells.
#[derive(Serialize)]
struct Product {
    id: ProductId,
    #[serde(flatten)]
    details: Details,
}

#[derive(Deserialize, Serialize)]
struct Details {
    name: String,
    category: Category,
    /// The price of one unit, before tax.
    price_cents: u32,
    /// The weight of one unit, packed.
    weight_grams: u32,
}

#[derive(Deserialize)]
struct Filter {
    category: Option<Category>,
    /// Leave out products that are sold out.
    #[serde(default)]
    in_stock: bool,
    /// The most products to return.
    #[serde(default = "default_limit")]
    limit: u8,
    /// How many to skip.
    #[serde(default)]
    offset: u32,
}

/// List the catalogue.
#[sparda::tool]
async fn list(
    State(shop): State<Shop>,
    Query(filter): Query<Filter>,
) -> ApiResult<Json<Vec<Product>>> {
    let sql = "SELECT * FROM products
               WHERE category = coalesce(?, category) AND (stock > 0 OR NOT ?)
               ORDER BY id LIMIT ? OFFSET ?";
    let params = (filter.category, filter.in_stock, filter.limit, filter.offset);
    shop.db.run(move |db| Product::all(db, sql, params)).await.map(Json)
}

#[derive(Deserialize)]
struct Search {
    /// Words that must all be in the product's name, in any case.
    text: String,
    /// The categories to look in. All of them, if empty.
    #[serde(default)]
    categories: Vec<Category>,
    max_price_cents: Option<u32>,
}

/// Find products by name, category and price. The cheapest comes first.
#[sparda::tool(read, pinned)]
async fn search(
    State(shop): State<Shop>,
    Json(search): Json<Search>,
) -> ApiResult<Json<Vec<Product>>> {
    let Search { text, categories, max_price_cents } = search;
    let sql = "SELECT * FROM products WHERE price_cents <= coalesce(?, price_cents)
               ORDER BY price_cents, id";
    let mut products = shop.db.run(move |db| Product::all(db, sql, [max_price_cents])).await?;
    // SQLite folds the case of ASCII alone.
    let text = text.to_lowercase();
    products.retain(|Product { details, .. }| {
        let name = details.name.to_lowercase();
        text.split_whitespace().all(|word| name.contains(word))
            && (categories.is_empty() || categories.contains(&details.category))
    });
    Ok(Json(products))
}

/// Fetch one product.
#[sparda::tool]
async fn show(State(shop): State<Shop>, Path(id): Path<ProductId>) -> ApiResult<Json<Product>> {
    shop.db.run(move |db| find(db, id)).await.map(Json)
}

/// Add a product to the catalogue, with no stock. Staff only.
#[sparda::tool]
async fn create(State(shop): State<Shop>, Json(new): Json<Details>) -> ApiResult<Created<Product>> {
    let sql = "INSERT INTO products (name, category, price_cents, weight_grams)
               VALUES (?, ?, ?, ?) RETURNING *";
    let params = (new.name, new.category, new.price_cents, new.weight_grams);
    let product = shop.db.run(move |db| Product::one(db, sql, params)).await?;
    Ok(created("products", product.id.0, product))
}

/// Replace a product's details. Existing orders keep their prices. Staff only.
#[sparda::tool]
async fn replace(
    State(shop): State<Shop>,
    Path(id): Path<ProductId>,
    Json(new): Json<Details>,
) -> ApiResult<Json<Product>> {
    let sql = "UPDATE products SET name = ?, category = ?, price_cents = ?, weight_grams = ?
               WHERE id = ? RETURNING *";
    let params = (new.name, new.category, new.price_cents, new.weight_grams, id);
    shop.db.run(move |db| Product::one(db, sql, params)).await.map(Json)
}

/// Remove a product that is on no order. Staff only.
#[sparda::tool]
async fn delete(State(shop): State<Shop>, Path(id): Path<ProductId>) -> ApiResult<StatusCode> {
    let work = move |db: &Connection| {
        if db.prepare_cached("SELECT 1 FROM order_lines WHERE product_id = ?")?.exists([id])? {
            return Err(ApiError::Conflict("the product is on an order".into()));
        }
        Product::one(db, "DELETE FROM products WHERE id = ? RETURNING *", [id])
    };
    shop.db.run(work).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, Serialize)]
struct Stock {
    /// Units that can still be ordered.
    available: u32,
}

/// How many units of a product can still be ordered.
#[sparda::tool]
async fn stock(State(shop): State<Shop>, Path(id): Path<ProductId>) -> ApiResult<Json<Stock>> {
    shop.db.run(move |db| find_stock(db, id)).await.map(Json)
}

/// Record a product's stock after a delivery or a count. Staff only.
#[sparda::tool]
async fn set_stock(
    State(shop): State<Shop>,
    Path(id): Path<ProductId>,
    Json(stock): Json<Stock>,
) -> ApiResult<Json<Stock>> {
    let sql = "UPDATE products SET stock = ? WHERE id = ? RETURNING stock";
    shop.db.run(move |db| Stock::one(db, sql, (stock.available, id))).await.map(Json)
}

/// Takes `units` out of a product's stock. A negative number puts them back.
pub(super) fn reserve(db: &Connection, id: ProductId, units: i64) -> ApiResult<()> {
    let Stock { available } = find_stock(db, id)?;
    if units > i64::from(available) {
        return Err(ApiError::Conflict(format!("product {} has only {available} left", id.0)));
    }
    let sql = "UPDATE products SET stock = min(stock - ?, ?) WHERE id = ?";
    db.execute(sql, (units, u32::MAX, id))?;
    Ok(())
}

fn find(db: &Connection, id: ProductId) -> ApiResult<Product> {
    Product::one(db, "SELECT * FROM products WHERE id = ?", [id])
}

fn find_stock(db: &Connection, id: ProductId) -> ApiResult<Stock> {
    Stock::one(db, "SELECT stock FROM products WHERE id = ?", [id])
}

impl Record for Product {
    const NAME: &'static str = "product";

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        let details = Details {
            name: row.get("name")?,
            category: row.get("category")?,
            price_cents: row.get("price_cents")?,
            weight_grams: row.get("weight_grams")?,
        };
        Ok(Self { id: row.get("id")?, details })
    }
}

impl Record for Stock {
    const NAME: &'static str = Product::NAME;

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self { available: row.get("stock")? })
    }
}
