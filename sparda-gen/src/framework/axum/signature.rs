//! The extractors and responses of axum.
