//! Replicas that share their state through Redis.
