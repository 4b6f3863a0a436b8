//! Everything that is particular to one web framework.

pub(crate) mod actix;
pub(crate) mod axum;
pub(crate) mod rocket;

/// A web framework whose routes the scanner reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Framework {
    /// axum, with axum-extra, utoipa-axum, aide and loco.
    Axum,
    /// actix-web.
    Actix,
    /// Rocket, with okapi.
    Rocket,
}
