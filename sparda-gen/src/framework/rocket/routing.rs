//! How Rocket builds routers.
