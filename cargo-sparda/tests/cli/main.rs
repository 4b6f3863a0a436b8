//! Runs `cargo-sparda`, and cargo itself, in temporary projects.

mod attribute;
mod build;
mod freshness;
mod generate;
mod init;
mod project;
mod routes;
