//! A failing tool is quarantined, for no more callers and no longer than it must be.

use futures_util::future::join_all;

use super::*;

#[tokio::test(start_paused = true)]
async fn three_failures_in_a_row_quarantine_until_a_probe_succeeds() {
    let (live, dial) = Dial::app();
    let app = App::live(&live);
    for status in [500, 502, 404, 500, 503, 500] {
        dial.fail(status);
        assert_eq!(job(&app.agent).await["status"], status);
    }
    wait(15_000).await;
    let refused = job(&app.agent).await;
    assert_eq!((&refused["status"], &refused["retryInMs"]), (&json!(503), &json!(45_000)));
    assert!(text(&refused["reason"]).contains("500"));
    assert_eq!(live.requests(), 6);

    wait(45_000).await;
    assert_eq!(job(&app.agent).await["status"], 500);
    assert_eq!(job(&app.agent).await["retryInMs"], 60_000);
    wait(60_000).await;
    dial.answer(200, json!({}));
    assert_eq!(job_times(&app.agent, 2).await["status"], 200);
    assert_eq!(stats(&app.agent).await["quarantine"], json!({}));
}

#[tokio::test(start_paused = true)]
async fn timeouts_and_panics_count_and_so_does_a_write_that_never_ends() {
    let hanging = Live::new(|_| std::future::pending::<()>());
    let panicking = Live::new::<std::future::Ready<()>>(|_| panic!("as the test intends"));
    for (live, tool) in [(&hanging, JOB), (&panicking, JOB), (&hanging, "post_jobs_by_id")] {
        let app = App::live(live);
        for id in 1..=3 {
            app.agent.call(tool, json!({ "id": id })).await;
        }
        wait(1).await;
        assert_eq!(app.agent.call(tool, json!({ "id": 4 })).await["status"], 503, "{tool}");
    }
}

/// Has three callers succeed and then fail, which quarantines the tool for all.
async fn quarantine_for_all(app: &App, dial: &Dial) {
    let users = ["a", "b", "c"].map(|name| app.user(name));
    join_all(users.iter().map(job)).await;
    dial.fail(500);
    join_all(users.iter().map(|user| job_times(user, 3))).await;
}

#[tokio::test(start_paused = true)]
async fn of_fifty_calls_at_half_open_exactly_one_reaches_the_app() {
    for (for_all, probe_status) in [(false, 500), (false, 200), (true, 500), (true, 200)] {
        let (live, dial) = Dial::app();
        let app = App::live(&live);
        if for_all {
            quarantine_for_all(&app, &dial).await;
        } else {
            dial.fail(500);
            job_times(&app.agent, 3).await;
        }
        wait(60_000).await;
        dial.answer(probe_status, json!({}));
        dial.delay(100);
        let before = live.requests();
        let caller = |n: u32| if for_all { app.user(&n.to_string()) } else { app.agent.clone() };
        let answers = join_all((0..50).map(async |n| job(&caller(n)).await)).await;
        assert_eq!(live.requests() - before, 1);
        assert_eq!(answers.iter().filter(|answer| answer["status"] == 503).count(), 49);
        let next = if probe_status == 200 { 200 } else { 503 };
        assert_eq!(job(&caller(50)).await["status"], next);
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn there_is_one_probe_across_threads_too() {
    let (live, dial) = Dial::app();
    let app = App::live_with(&live, |tools| tools.var("SPARDA_QUARANTINE_MS", "1"));
    dial.fail(500);
    job_times(&app.agent, 3).await;
    wait(2).await;
    dial.delay(3_600_000);
    let mut calls = tokio::task::JoinSet::new();
    for agent in vec![app.agent.clone(); 50] {
        calls.spawn(async move { job(&agent).await });
    }
    for _ in 0..49 {
        assert_eq!(calls.join_next().await.unwrap().unwrap()["status"], 503);
    }
    sparda_support::eventually("the probe arrives", async || live.requests() == 4).await;
}

#[tokio::test(start_paused = true)]
async fn bad_arguments_quarantine_only_those_who_send_them() {
    let app = App::live(&Live::new(async |request| match request.uri.path() {
        "/jobs/1" => StatusCode::OK,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }));
    job(&app.user("once fine")).await;
    for name in ["once fine", "b", "c", "d", "e"] {
        for _ in 0..3 {
            app.user(name).call(JOB, json!({ "id": 13 })).await;
        }
        assert_eq!(stats(&app.user(name)).await["quarantine"][JOB]["scope"], "caller");
    }
    assert_eq!(job(&app.agent).await["status"], 200);
    assert_eq!(stats(&app.agent).await["quarantine"], json!({}));
    let callers = &stats(&app.agent.operator()).await["quarantine"][JOB]["callers"];
    assert_eq!(callers.as_array().unwrap().len(), 5);
}

#[tokio::test(start_paused = true)]
async fn three_callers_who_had_succeeded_quarantine_it_for_all() {
    let (live, dial) = Dial::app();
    let app = App::live(&live);
    quarantine_for_all(&app, &dial).await;
    assert_eq!(job(&app.agent).await["retryInMs"], 60_000);
    assert_eq!(stats(&app.agent).await["quarantine"][JOB]["scope"], "all");
    let seen = events(&app.agent).await;
    assert!(seen.len() == 1 && text(&seen[0]["message"]).starts_with("Quarantined"), "{seen:?}");
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_probe_leaves_room_for_another() {
    let (live, dial) = Dial::app();
    let app = App::live(&live);
    dial.fail(500);
    job_times(&app.agent, 3).await;
    wait(60_000).await;
    dial.answer(200, json!({}));
    dial.delay(100);
    tokio::time::timeout(Duration::from_millis(10), job(&app.agent)).await.unwrap_err();
    assert_eq!(job(&app.agent).await["status"], 200);
}

#[tokio::test(start_paused = true)]
async fn a_preview_does_not_use_up_the_probe() {
    let (live, dial) = Dial::app();
    let confirm =
        |config: &mut sparda_core::config::Config| config.policies.writes = Policy::Confirm;
    let app = App::live_with(&live, |tools| tools.__configure(confirm));
    let preview = async || app.agent.call("post_jobs_by_id", json!({ "id": 1 })).await;
    let write = async || {
        app.agent.call("sparda_confirm", json!({ "token": preview().await["confirm"] })).await
    };
    dial.fail(500);
    for _ in 0..3 {
        assert_eq!(write().await["status"], 500);
    }
    assert_eq!(preview().await["status"], 503);
    wait(60_000).await;
    dial.answer(200, json!({}));
    assert_eq!(preview().await["status"], 202);
    assert_eq!(write().await["status"], 200);
}
