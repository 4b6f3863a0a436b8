//! The write gate.
