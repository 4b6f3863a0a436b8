//! Large calls neither stall the app nor hold more than `bytesInFlight`.

use std::{sync::mpsc, time::Duration};

use axum::{Json, Router, extract::Path, response::IntoResponse, routing::get};
use futures_util::future::join_all;
use serde_json::{Value, json};
use sparda::{
    Tools,
    manifest::{Argument, Body, Effect, Manifest, Method, Place, Route, Tool},
};
use sparda_core::config::Policy;
use sparda_support::{AGENT_KEY, Client, Response, Scratch};
use tokio::{runtime, task};

use crate::calls::framing::through_rmcp;
use crate::harness::{App, Process, assert_refused};
use crate::writes::under;

/// Asserts that a call makes no headway while the blocking pool is taken, though small calls do. So
/// its work is not done on the runtime's one async thread.
fn assert_offloaded(router: Router, call: impl AsyncFnOnce(Client) -> Value, status: u16) {
    let runtime =
        runtime::Builder::new_current_thread().enable_all().max_blocking_threads(1).build();
    runtime.unwrap().block_on(async {
        let router = router.route("/users/{name}", get(async || Json("small")));
        let app = App::around(router, |tools| tools);
        let small_call = async || app.client.call("user", json!({ "name": "a" })).await;
        small_call().await;

        let (free_pool, freed) = mpsc::channel::<()>();
        task::spawn_blocking(move || freed.recv());
        let mut large_call = Box::pin(call(app.client.clone()));
        for _ in 0..50 {
            tokio::select! {
                biased;
                answer = &mut large_call => panic!("it ran on the async thread: {:.200}", answer.to_string()),
                answer = small_call() => assert_eq!(answer["data"], "small"),
            }
            task::yield_now().await;
        }
        drop(free_pool);
        assert_eq!(large_call.await["status"], status);
    });
}

fn staff() -> Value {
    json!(vec![json!({ "name": "A", "salary": 7 }); 5000])
}

#[test]
fn a_large_reply_is_redacted_off_the_async_threads() {
    let router = Router::new().route("/staff/{kind}", get(async || Json(staff())));
    assert_offloaded(router, async |it| it.call("staff", json!({ "kind": "a" })).await, 200);
}

#[test]
fn a_compressed_reply_of_any_size_is_unpacked_off_the_async_threads() {
    let router = Router::new().route(
        "/reply/{kind}",
        get(async || {
            let lab = lab::Lab::default().router();
            Client::in_process(lab).get("/reply/gzip").await.0.into_response()
        }),
    );
    assert_offloaded(router, async |it| it.call("reply", json!({ "kind": "gzip" })).await, 200);
}

#[test]
fn large_arguments_are_checked_off_the_async_threads() {
    let arguments = json!({ "body": staff() });
    assert_offloaded(Router::new(), async |it| it.call("list", arguments.clone()).await, 400);
    let by_rmcp = async |it| through_rmcp(&it).call("list", arguments).await;
    assert_offloaded(Router::new(), by_rmcp, 400);
}

#[test]
fn an_attachment_is_framed_off_the_async_threads() {
    // It is large only once it is in base64, so no earlier stage leaves the thread.
    let image = [&b"\x89PNG\r\n\x1a\n"[..], &[0; 60_000]].concat();
    let headers = [("content-type", "image/png")];
    let router = Router::new().route("/reply/{kind}", get(async move || (headers, image)));
    let fetch = async |client: Client| client.call("reply", json!({ "kind": "image" })).await;
    assert_offloaded(router.clone(), fetch, 200);
    assert_offloaded(router.clone(), async |it| fetch(through_rmcp(&it)).await, 200);
    assert_offloaded(router, async |it| fetch(through_rmcp(&it.session().await)).await, 200);
}

/// An app whose `reply` is an image of 1 MB, with room for a few of those.
fn gallery() -> App {
    let image = [&b"\x89PNG\r\n\x1a\n"[..], &[0; 1 << 20]].concat();
    let headers = [("content-type", "image/png")];
    let router = Router::new().route("/reply/{kind}", get(async move || (headers, image)));
    App::around(router, |tools| {
        tools.var("SPARDA_FLYWHEEL", "off").__configure(|c| c.limits.bytes_in_flight = 9 << 20)
    })
}

async fn ask_for_image(client: &Client) -> Response {
    client.start_call("reply", r#"{"kind":"image"}"#).await
}

async fn is_image(response: Response) -> bool {
    let text = response.text().await;
    let message: Value = serde_json::from_str(&text).unwrap();
    let is_image = message["result"]["content"][1]["type"] == "image";
    assert!(is_image || text.contains("limits.bytesInFlight"), "{text:.300}");
    is_image
}

async fn assert_unread_results_count(client: &Client) {
    let mut unread = Vec::new();
    for _ in 0..10 {
        unread.push(ask_for_image(client).await);
    }
    let served = join_all(unread.into_iter().map(is_image)).await;
    assert_eq!(served, [true, true, true, true, true, false, false, false, false, false]);
    assert!(is_image(ask_for_image(client).await).await, "what has been read counts no longer");
}

#[tokio::test]
async fn a_result_counts_until_it_has_been_read() {
    let app = gallery();
    assert_unread_results_count(&app.client).await;
}

#[tokio::test]
async fn so_does_one_that_rmcp_has_framed() {
    let app = gallery();
    assert_unread_results_count(&through_rmcp(&app.client)).await;
}

#[tokio::test(start_paused = true)]
async fn a_client_that_stops_reading_loses_its_result_and_the_room() {
    let app = gallery();
    let mut unread = Vec::new();
    for _ in 0..5 {
        unread.push(ask_for_image(&app.client).await);
    }
    assert!(!is_image(ask_for_image(&app.client).await).await);
    tokio::time::sleep(Duration::from_secs(31)).await;
    assert!(is_image(ask_for_image(&app.client).await).await);
    assert_eq!(unread.remove(0).text().await, "");
}

#[tokio::test]
async fn held_replies_count_too_and_give_way_to_calls() {
    let lines = async |Path(name): Path<String>| Json(vec![name.repeat(1000); 1000]);
    let router = Router::new().route("/users/{name}", get(lines));
    let app = App::around(router, |tools| {
        tools.var("SPARDA_FLYWHEEL", "off").__configure(|c| c.limits.bytes_in_flight = 8 << 20)
    });
    for name in 'a'..='l' {
        assert_eq!(app.client.call("user", json!({ "name": name })).await["status"], 200);
    }
    let second_page = |name| app.client.call("user", json!({ "name": name, "_offset": 20 }));
    assert_refused(&second_page("a").await, 410, "no longer held");
    assert_eq!(second_page("l").await["status"], 200);
}

#[tokio::test(start_paused = true)]
async fn waiting_writes_count_until_they_expire_and_leave_half_of_the_room() {
    let router = Router::new().route("/users/{name}", get(async || Json("x".repeat(1_200_000))));
    let app = App::around(router, |tools| {
        let tools = under(Policy::Confirm)(tools).var("SPARDA_FLYWHEEL", "off");
        tools.__configure(|c| c.limits.bytes_in_flight = 4 << 20)
    });
    let large_read = || app.client.call("user", json!({ "name": "a" }));
    assert_eq!(large_read().await["status"], 200);

    let note = json!({ "body": { "text": "x".repeat(40_000) } });
    let refused = loop {
        let answer = app.client.call("create_note", note.clone()).await;
        if answer["status"] != 202 {
            break answer;
        }
    };
    assert_refused(&refused, 429, "limits.pendingWrites");
    assert_refused(&large_read().await, 503, "limits.bytesInFlight");

    tokio::time::sleep(Duration::from_secs(20 * 60)).await;
    assert_eq!(large_read().await["status"], 200);
}

#[tokio::test]
async fn a_want_of_room_is_not_held_against_the_tool() {
    let app = App::with(|tools| tools.__configure(|c| c.limits.bytes_in_flight = 50_000));
    for _ in 0..10 {
        let answer = app.client.call("rows", json!({ "count": 2000 })).await;
        assert_refused(&answer, 503, "limits.bytesInFlight");
        assert!(answer["retryInMs"].is_u64() && answer["diagnosis"].is_null(), "{answer}");
    }
    assert_eq!(app.client.call("rows", json!({ "count": 1 })).await["status"], 200);
}

/// The lab's `list` route as its only tool, and a write.
fn list_as_a_write(policy: &str) -> Tools {
    const LIST: &[Tool] = &[Tool {
        name: "list",
        route: Route::new(Method::Post, "/json/list"),
        effect: Effect::Write,
        arguments: &[Argument { name: "body", place: Place::Body(Body::Json) }],
        input_schema: r#"{"type":"object","properties":{"body":{"type":"array"}}}"#,
        ..Tool::DEFAULT
    }];
    let entry = json!({ "route": "POST /json/list", "enabled": true, "policy": policy });
    let config = json!({ "version": 1, "tools": { "list": entry } }).to_string();
    Tools::__new(Manifest { tools: LIST, ..Manifest::EMPTY }, config.leak(), &[])
}

/// Sends 1 MB of numbers to a write. `bytesInFlight` counts that as about 25 MB.
async fn assert_numbers_take_what_they_count(
    policy: &str,
    send: impl AsyncFnOnce(&Client, String),
) {
    Process::serve_if_child(|_| {
        list_as_a_write(policy).var("SPARDA_KEY", AGENT_KEY).var("SPARDA_AUDIT", "stdout")
    })
    .await;
    let scratch = Scratch::default();
    let process = Process::start(&scratch, None).await;
    process.client.call("list", json!({ "body": [0] })).await;
    let before = process.peak_megabytes();
    send(&process.client, format!(r#"{{"body":[{}0]}}"#, "0,".repeat(500_000))).await;
    let growth = process.peak_megabytes().zip(before).map(|(after, before)| after - before);
    assert!(growth.is_none_or(|megabytes| megabytes < 50), "{growth:?} MB");
}

async fn answer(client: &Client, tool: &str, arguments: String) -> Value {
    client.call_result(tool, arguments).await["structuredContent"].take()
}

#[tokio::test]
async fn a_write_of_numbers_is_previewed_in_bounded_memory() {
    assert_numbers_take_what_they_count("confirm", async |client, numbers| {
        assert_eq!(answer(client, "list", numbers).await["status"], 202);
    })
    .await;
}

#[tokio::test]
async fn so_is_one_that_comes_through_rmcp() {
    assert_numbers_take_what_they_count("confirm", async |client, numbers| {
        assert_eq!(answer(&through_rmcp(client), "list", numbers).await["status"], 202);
    })
    .await;
}

#[tokio::test]
async fn so_is_one_that_needs_no_confirmation() {
    assert_numbers_take_what_they_count("allow", async |client, numbers| {
        assert_eq!(answer(client, "list", numbers).await["status"], 200);
    })
    .await;
}

#[tokio::test]
async fn a_large_write_is_confirmed_whole() {
    let scratch = Scratch::default();
    let app = App::with(|_| scratch.prepare(list_as_a_write("confirm")));
    let preview = app.client.call("list", json!({ "body": vec![7; 40_000] })).await;
    let done = app.client.call("sparda_confirm", json!({ "token": preview["confirm"] })).await;
    assert_eq!(done["truncated"]["total"], 40_000, "{}", done["error"]);
}
