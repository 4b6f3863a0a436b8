//! Replicas that share their state through Redis. Each test starts a `redis-server` of its own.

#[cfg(feature = "redis")]
mod failover;
#[cfg(feature = "redis")]
mod fleet;
#[cfg(feature = "redis")]
mod frozen;
#[cfg(feature = "redis")]
mod held;
#[cfg(feature = "redis")]
mod learning;
#[cfg(feature = "redis")]
mod outages;
#[cfg(feature = "redis")]
mod plans;
#[cfg(feature = "redis")]
mod released;
#[cfg(feature = "redis")]
mod services;
#[cfg(feature = "redis")]
mod sessions;
#[cfg(feature = "redis")]
mod tls;
#[cfg(feature = "redis")]
mod writes;

use crate::harness::App;

#[tokio::test]
async fn a_url_that_cannot_be_used_is_explained_without_its_password() {
    for (url, words) in [
        ("rediss://:hunter2@127.0.0.1:1", "SPARDA_REDIS_CA cannot be read"),
        ("redis://:hunter2@127.0.0.1:port", "cannot be read"),
        ("redis://:hunter2@127.0.0.1:1,", "cannot be read"),
        ("hunter2", "cannot be read"),
    ] {
        let app = App::with(|tools| {
            tools.var("SPARDA_REDIS_URL", url).var("SPARDA_REDIS_CA", "no-such-file")
        });
        let response = app.client.post("{}").await;
        assert_eq!(response.status(), 503);
        let text = response.text().await;
        assert!(text.contains(words) && !text.contains("hunter2"), "{text}");
        assert_eq!(app.client.get("/notes/1").await.status(), 404);
    }
}
