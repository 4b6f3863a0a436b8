//! Replicas, OAuth, key rotation, the dashboard and telemetry.

mod dashboard;
mod oauth;
mod replicas;
mod rotation;
mod telemetry;
