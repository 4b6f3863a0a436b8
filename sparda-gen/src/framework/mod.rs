//! Everything that is particular to one web framework.

pub(crate) mod actix;
pub(crate) mod axum;
pub(crate) mod rocket;

use crate::routes::vocabulary::Vocabulary;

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

/// How each framework builds routers.
pub(crate) static VOCABULARIES: [&Vocabulary; 3] =
    [&axum::routing::VOCABULARY, &actix::routing::VOCABULARY, &rocket::routing::VOCABULARY];
