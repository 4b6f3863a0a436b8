//! How axum builds routers.
