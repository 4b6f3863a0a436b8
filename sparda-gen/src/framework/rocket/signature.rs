//! The extractors and responses of Rocket.
