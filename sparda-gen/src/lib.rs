//! Reads a web app's source and generates its SPARDA tools.
//!
//! The stages, in order: [`load`] modules, [`resolve`] names, find [`routes`], read each handler's
//! [`signature`] and infer its [`schema`]s, [`plan`] the tools, and [`emit`] them into the
//! [`project`]. The app is never built or run.

pub mod diagnostic;
pub mod emit;
pub mod framework;
pub mod load;
pub mod plan;
pub mod project;
pub mod resolve;
pub mod routes;
pub mod schema;
pub mod signature;
