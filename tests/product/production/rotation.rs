//! Keys that change in their files while the app runs.

use std::{fs, time::Duration};

use serde_json::json;
use sparda_support::Client;
use tokio::time::advance;

use crate::harness::App;

const A_WHILE: Duration = Duration::from_secs(2);

async fn start() -> App {
    let app = App::with(|tools| tools.var("SPARDA_KEY", "").var("SPARDA_OPERATOR_KEY", ""));
    save(&app, "key", "old\n");
    save(&app, "operator-key", "operator\n");
    assert_eq!(call(&app, "old").await, 200);
    app
}

fn save(app: &App, file: &str, text: impl AsRef<[u8]>) {
    fs::write(app.scratch.path().join(file), text).unwrap();
}

fn with(app: &App, key: &str) -> Client {
    app.client.with_header("x-sparda-key", key)
}

async fn call(app: &App, key: &str) -> u16 {
    with(app, key).start_call("whoami", "{}").await.status()
}

async fn list_pending(app: &App, key: &str) -> u16 {
    with(app, key).get("/mcp/pending").await.status()
}

#[tokio::test(start_paused = true)]
async fn a_new_key_works_at_once_and_a_removed_one_stops() {
    let app = start().await;
    let session = with(&app, "old").session().await;

    save(&app, "key", "\u{feff}new\r\nold\r\n");
    assert_eq!((call(&app, "new").await, call(&app, "old").await), (200, 200));

    save(&app, "key", "new\n");
    advance(A_WHILE).await;
    assert_eq!((call(&app, "old").await, call(&app, "new").await), (401, 200));
    let carried_on = session.with_header("x-sparda-key", "new").call("whoami", json!({})).await;
    assert_eq!(carried_on["ok"], true);

    save(&app, "operator-key", "successor");
    assert_eq!(list_pending(&app, "successor").await, 200);
    assert_eq!(list_pending(&app, "operator").await, 401);
}

#[tokio::test(start_paused = true)]
async fn a_known_key_does_not_read_the_file_each_time() {
    let app = start().await;
    fs::remove_file(app.scratch.path().join("key")).unwrap();
    assert_eq!(call(&app, "old").await, 200);
    advance(A_WHILE).await;
    assert_eq!(call(&app, "old").await, 401);
}

#[tokio::test(start_paused = true)]
async fn a_bad_edit_opens_nothing_and_can_be_undone() {
    let app = start().await;
    save(&app, "key", "old operator");
    advance(A_WHILE).await;
    assert_eq!((call(&app, "operator").await, list_pending(&app, "operator").await), (401, 401));
    assert_eq!(call(&app, "old").await, 200);

    for unusable in [&b""[..], b"\xff\xfeo\0l\0d\0"] {
        save(&app, "key", unusable);
        advance(A_WHILE).await;
        assert_eq!((call(&app, "old").await, call(&app, "").await), (401, 401));
    }

    save(&app, "key", "old");
    assert_eq!((call(&app, "old").await, list_pending(&app, "operator").await), (200, 200));
}
