//! Replicas, OAuth, the dashboard and telemetry.
