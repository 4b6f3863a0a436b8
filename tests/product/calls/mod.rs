//! Calls are faithful and safe.
