//! How actix-web builds routers.
