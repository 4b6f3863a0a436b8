//! Runs `cargo-sparda`, and cargo itself, in temporary projects.

mod freshness;
mod generate;
mod init;
mod project;
mod routes;
