//! Replicas, OAuth, key rotation, the dashboard and telemetry.

mod dashboard;
#[cfg(feature = "oauth")]
mod oauth;
mod replicas;
mod rotation;
mod telemetry;
