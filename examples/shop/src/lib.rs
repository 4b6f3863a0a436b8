//! A coffee wholesaler's API: a catalogue, customers' orders, shipping quotes and sales reports.
//!
//! It is an ordinary axum app. SPARDA adds `#[sparda::tool]` to the handlers that agents may use,
//! and one call to `mount` in `main.rs`.

mod api;
mod auth;
pub mod carrier;
mod db;
mod error;

use std::time::Duration;

use axum::{Router, routing::get};

use crate::carrier::Carrier;
pub use crate::db::Db;

/// What every handler shares.
#[derive(Clone)]
pub struct Shop {
    /// The shop's data.
    pub db: Db,
    /// Who delivers the orders.
    pub carrier: Carrier,
    /// How long a report waits in the queue before it is computed.
    pub report_delay: Duration,
}

impl Shop {
    /// A shop that keeps its data in `db` and ships with the sandbox carrier.
    pub fn new(db: Db) -> Self {
        Self { db, carrier: Carrier::default(), report_delay: Duration::from_secs(2) }
    }
}

/// The whole app, with its middleware and state.
pub fn router(shop: Shop) -> Router {
    Router::new()
        .route("/health", get(|| async { "ok" }))
        .nest(api::PREFIX, api::routes(&shop))
        .with_state(shop)
}

/// The tools that `cargo sparda gen` derived from [`router`].
pub fn tools() -> sparda::Tools {
    sparda::tools!()
}
