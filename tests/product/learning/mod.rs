//! What the runtime learns.
