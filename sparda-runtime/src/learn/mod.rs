//! What the runtime learns from the calls that pass through it.
