//! The plain data that SPARDA's generator, macros and runtime share.
//!
//! Apps depend on the `sparda` crate, and not on this one.

pub mod config;
pub mod manifest;
pub mod options;
pub mod order;
pub mod path;
pub mod request_id;
pub mod review;
pub mod schema;
pub mod script;
pub mod secret;
#[cfg(feature = "state")]
pub mod state;
pub mod suggest;
#[cfg(feature = "syntax")]
pub mod syntax;
pub mod text;
