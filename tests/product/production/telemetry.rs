//! Spans and metrics.
