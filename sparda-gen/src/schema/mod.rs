//! JSON Schemas for Rust types.
