//! Repeated reads come from memory, and never mislead.

use axum::http::request::Parts;
use tokio::time::Instant;

use super::*;

#[tokio::test(start_paused = true)]
async fn the_fourth_identical_read_comes_from_memory() {
    let (live, _) = Dial::app();
    let app = App::live(&live);
    assert!(!is_recycled(&job_times(&app.agent, 3).await));
    wait(400).await;
    let expected = json!({
        "ok": true, "status": 200, "data": { "state": "running" },
        "servedByFlywheel": true, "ageMs": 400,
    });
    assert_eq!(job(&app.agent).await, expected);
    assert_eq!(live.requests(), 3);

    assert!(!is_recycled(&app.agent.call(JOB, json!({ "id": 1, "_fresh": true })).await));
    assert!(!is_recycled(&app.agent.call(JOB, json!({ "id": 2 })).await));
    assert!(!is_recycled(&job(&app.user("another")).await));
    assert!(!is_recycled(&job(&app.agent.with_header("host", "127.0.0.1")).await));
    assert!(is_recycled(&job(&app.agent.with_header("traceparent", "00-1-2-01")).await));
}

#[tokio::test(start_paused = true)]
async fn three_reads_must_fall_within_thirty_seconds() {
    let (live, _) = Dial::app();
    let app = App::live(&live);
    for _ in 0..5 {
        wait(16_000).await;
        assert!(!is_recycled(&job(&app.agent).await));
    }
}

#[tokio::test(start_paused = true)]
async fn any_write_has_the_answer_fetched_afresh_once() {
    let (live, dial) = Dial::app();
    let app = App::live(&live);
    job_times(&app.agent, 3).await;
    app.agent.send("POST", "/jobs/9", "").await;
    assert!(!is_recycled(&job(&app.agent).await));
    assert!(is_recycled(&job(&app.agent).await));

    dial.answer(200, json!({ "state": "done" }));
    app.user("another").call("post_jobs_by_id", json!({ "id": 9 })).await;
    assert_eq!(job(&app.agent).await["data"]["state"], "done");
    assert_eq!(stats(&app.agent).await["purity"][JOB]["class"], "pure");
}

#[tokio::test(start_paused = true)]
async fn a_job_that_ends_in_the_background_is_seen_within_a_second() {
    const POLL: u64 = 100;
    for ends_after in [300, 900, 2500, 7000, 19_000, 45_000, 200_000] {
        let (live, dial) = Dial::app();
        let app = App::live(&live);
        let mut recycled = 0;
        for _ in 0..ends_after / POLL {
            recycled += u64::from(is_recycled(&job(&app.agent).await));
            wait(POLL).await;
        }
        dial.answer(200, json!({ "state": "done" }));
        let ended = Instant::now();
        while job(&app.agent).await["data"]["state"] != "done" {
            wait(POLL).await;
        }
        let bound = Duration::from_secs(1);
        assert!(ended.elapsed() <= bound, "{:?} late after {ends_after} ms", ended.elapsed());
        assert!(recycled + 3 >= ends_after / POLL * 9 / 10, "only {recycled} polls were recycled");
    }
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_changed_by_itself_is_volatile_for_ten_minutes() {
    let (live, dial) = Dial::app();
    let app = App::live(&live);
    dial.answer(200, json!({ "id": 1, "state": "running" }));
    job(&app.agent).await;
    dial.answer(200, json!({ "id": 1, "state": "done" }));
    job(&app.agent).await;
    let seen = context(&app.agent).await;
    assert_eq!(seen["runtime"]["purity"][JOB]["class"], "volatile");
    assert_eq!(seen["behavior"][JOB], json!({ "stable": ["id"], "changing": ["state"] }));
    assert_eq!(context(&app.user("another")).await.get("behavior"), None);

    wait(599_000).await;
    assert!(!is_recycled(&job_times(&app.agent, 6).await));
    wait(1000).await;
    assert!(is_recycled(&job_times(&app.agent, 2).await));
}

#[tokio::test(start_paused = true)]
async fn the_apps_caching_headers_are_respected() {
    let with = |name: &'static str, value: &'static str| {
        App::live(&Live::new(move |_| async move { ([(name, value)], "{}") }))
    };
    for (name, value) in [
        ("cache-control", "private, No-Store"),
        ("cache-control", "no-cache"),
        ("cache-control", "max-age=0"),
        ("pragma", "no-cache"),
        ("vary", "*"),
        ("expires", "Thu, 01 Jan 2015 00:00:00 GMT"),
        ("set-cookie", "seen=1"),
        ("content-type", "text/event-stream"),
    ] {
        assert!(!is_recycled(&job_times(&with(name, value).agent, 5).await), "{name}: {value}");
    }
    assert!(is_recycled(
        &job_times(&with("expires", "Fri, 01 Jan 2100 00:00:00 GMT").agent, 4).await
    ));

    let app = with("cache-control", "max-age=2");
    let mut oldest = 0;
    for _ in 0..100 {
        oldest = oldest.max(job(&app.agent).await["ageMs"].as_u64().unwrap_or(0));
        wait(500).await;
    }
    assert_eq!(oldest, 1500);
}

#[tokio::test(start_paused = true)]
async fn a_refusal_ends_the_recycling_of_that_answer() {
    let (live, dial) = Dial::app();
    let app = App::live(&live);
    job_times(&app.agent, 3).await;
    dial.fail(403);
    app.agent.call(JOB, json!({ "id": 1, "_fresh": true })).await;
    assert_eq!(job(&app.agent).await["status"], 403);
}

#[tokio::test(start_paused = true)]
async fn a_401_from_any_tool_drops_all_of_that_callers_answers() {
    for (tool, arguments) in [(JOB, json!({ "id": 2 })), ("get_jobs", json!({}))] {
        let (live, dial) = Dial::app();
        let app = App::live_with(&live, |tools| tools.var("SPARDA_FLYWHEEL", "on"));
        let revoked = app.user("revoked");
        job_times(&revoked, 3).await;
        job_times(&app.agent, 3).await;
        dial.fail(401);
        revoked.call(tool, arguments).await;
        assert_eq!(job(&revoked).await["status"], 401);
        assert!(is_recycled(&job(&app.agent).await));
    }
}

#[tokio::test]
async fn a_caller_is_local_only_if_its_address_is_known_to_be() {
    let state = Scratch::default();
    let mounted = sparda::axum::mount(live::router(Dial::app().0), state.prepare(live::tools()));
    let elsewhere = Extension(ConnectInfo(SocketAddr::from(([192, 0, 2, 1], 1))));
    let listen = async || tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let is_active = async |client| stats(&client).await["recycling"]["flywheel"]["active"] == true;
    assert!(!is_active(Client::in_process(mounted.clone())).await);
    assert!(!is_active(Client::in_process(elsewhere.layer(mounted.clone()))).await);

    let listener = listen().await;
    let client = Client::http(listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, mounted.clone().into_make_service()).into_future());
    assert!(!is_active(client).await);

    let listener = listen().await;
    let client = Client::http(listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, mounted).into_future());
    assert!(is_active(client).await);
}

#[tokio::test(start_paused = true)]
async fn in_the_shop_three_quick_reads_are_followed_by_one_from_memory() {
    let app = App::shop(&new_shop());
    for from_memory in [false, false, false, true] {
        let answer = app.agent.call("get_orders_by_id", json!({ "id": 30001 })).await;
        assert_eq!((&answer["status"], is_recycled(&answer)), (&json!(200), from_memory));
    }
    assert_eq!(context(&app.agent).await["recycling"]["flywheel"]["servedFromMemory"], 1);
}

#[tokio::test(start_paused = true)]
async fn it_recycles_only_where_writes_are_seen_and_says_why_not() {
    let (live, _) = Dial::app();
    for (mode, (name, value), why_not) in [
        ("auto", ("host", "[::1]:3000"), None),
        ("auto", ("host", "[::1]"), None),
        ("auto", ("host", "shop.example"), Some("SPARDA_REDIS_URL")),
        ("auto", ("x-forwarded-for", "192.0.2.1"), Some("SPARDA_REDIS_URL")),
        ("on", ("host", "shop.example"), None),
        ("off", ("host", "localhost"), Some("SPARDA_FLYWHEEL")),
    ] {
        let app = App::live_with(&live, |tools| tools.var("SPARDA_FLYWHEEL", mode));
        let agent = app.agent.with_header(name, value);
        assert_eq!(is_recycled(&job_times(&agent, 4).await), why_not.is_none(), "{mode} {value}");
        let flywheel = &context(&agent).await["recycling"]["flywheel"];
        assert_eq!(flywheel["active"], why_not.is_none());
        assert!(why_not.is_none_or(|word| text(&flywheel["reason"]).contains(word)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_that_hangs_stops_recycling_for_ten_minutes_and_again_when_it_ends() {
    let live = Live::new(|request: Parts| wait(if request.method == "POST" { 601_000 } else { 0 }));
    let app = App::live(&live);
    let reading = async {
        wait(599_000).await;
        assert!(!is_recycled(&job_times(&app.agent, 4).await));
        wait(1500).await;
        assert!(is_recycled(&job_times(&app.agent, 4).await));
        wait(600).await;
    };
    tokio::join!(biased; app.agent.send("POST", "/jobs/9", ""), reading);
    assert!(!is_recycled(&job(&app.agent).await));
    assert!(is_recycled(&job(&app.agent).await));
}
