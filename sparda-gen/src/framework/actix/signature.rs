//! The extractors and responses of actix-web.
