//! Replicas, OAuth, key rotation, the dashboard, telemetry and external servers.

mod dashboard;
mod oauth;
mod replicas;
mod rotation;
mod telemetry;
mod upstreams;
