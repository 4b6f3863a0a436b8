//! What a handler takes and returns.
