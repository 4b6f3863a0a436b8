//! The adapters. Each gives the endpoint its requests, and the pipeline a way into the app; nothing
//! else in the runtime names a framework.

#[cfg(feature = "axum")]
pub mod axum;
