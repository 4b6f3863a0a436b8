//! The event log, the statistics, and who may see them.

use futures_util::StreamExt;

use super::*;

#[tokio::test(start_paused = true)]
async fn an_agent_sees_its_own_and_the_operator_everything() {
    let (live, dial) = Dial::app();
    let app = App::live(&live);
    let (ann, bob, operator) = (app.user("ann"), app.user("bob"), app.agent.operator());
    dial.delay(20);
    job(&ann).await;
    dial.answer(409, json!({ "message": "locked by\n\u{1b}[2J Bearer abcdefgh12345" }));
    job(&ann).await;
    dial.fail(404);
    job(&bob).await;

    let mut own = events(&ann).await;
    assert!(own[0].as_object_mut().unwrap().remove("ts").unwrap().is_u64());
    let message = r"locked by \u001b[2J Bearer ***";
    let expected =
        json!({ "seq": 1, "source": "invoke", "tool": JOB, "status": 409, "message": message });
    assert_eq!(own, [expected]);
    let figures =
        json!({ "calls": 2, "errors": 1, "servedFromMemory": 0, "avgMs": 20.0, "maxMs": 20.0 });
    assert_eq!(stats(&ann).await["stats"], json!({ JOB: figures }));
    assert_eq!(stats(&ann).await["timeline"], Value::Null);

    let later = operator.get("/mcp/events?since=1").await.json().await;
    assert_eq!((&later["seq"], &later["events"][0]["status"]), (&json!(2), &json!(404)));
    assert!(later["events"][0]["caller"].is_string());
    assert_eq!(stats(&operator).await["stats"][JOB]["calls"], 3);

    assert_eq!(ann.get("/mcp/events?since=x").await.status(), 400);
    for path in ["/mcp/stats", "/mcp/events"] {
        assert_eq!(ann.without_header("x-sparda-key").get(path).await.status(), 401);
    }
}

#[tokio::test(start_paused = true)]
async fn the_timeline_holds_the_last_ten_minutes() {
    let app = App::live(&Dial::app().0);
    let calls = async || {
        let timeline = stats(&app.agent.operator()).await["timeline"].as_array().unwrap().clone();
        assert_eq!(timeline.len(), 60);
        let calls = timeline.iter().map(|interval| interval["calls"].as_u64().unwrap());
        calls.filter(|calls| *calls > 0).collect::<Vec<_>>()
    };
    job_times(&app.agent, 5).await;
    wait(30_000).await;
    job_times(&app.agent, 2).await;
    assert_eq!(calls().await, [5, 2]);
    wait(570_000).await;
    job(&app.agent).await;
    assert_eq!(calls().await, [2, 1]);
}

#[tokio::test(start_paused = true)]
async fn a_call_is_slow_when_over_both_200_ms_and_ten_times_the_usual() {
    for (usual, then, is_slow) in
        [(5, 190, false), (40, 390, false), (5, 210, true), (40, 410, true)]
    {
        let (live, dial) = Dial::app();
        let app = App::live(&live);
        for (id, delay) in [usual, usual, usual, usual, then, then].into_iter().enumerate() {
            dial.delay(delay);
            app.agent.call(JOB, json!({ "id": id })).await;
        }
        let seen = events(&app.agent).await;
        assert_eq!(seen.len(), if is_slow { 2 } else { 0 }, "{usual} then {then}");
        assert!(seen.iter().all(|event| event["source"] == "immune"));
    }
}

#[tokio::test(start_paused = true)]
async fn the_reads_that_prove_a_delete_are_no_errors() {
    let app = App::live(&Live::new(async |request| match request.method.as_str() {
        "DELETE" => StatusCode::NO_CONTENT,
        _ => StatusCode::NOT_FOUND,
    }));
    assert_eq!(app.agent.call("delete_jobs_by_id", json!({ "id": 1 })).await["status"], 204);
    assert!(events(&app.agent).await.iter().all(|event| event["source"] == "confirm"));
    assert_eq!(stats(&app.agent).await["stats"][JOB], Value::Null);
}

#[tokio::test(start_paused = true)]
async fn a_session_is_sent_its_callers_events_from_the_level_that_it_set() {
    let (live, dial) = Dial::app();
    let app = App::live(&live);
    let (asked, silent) = (app.user("ann").session().await, app.user("ann").session().await);
    asked.rpc("logging/setLevel", json!({ "level": "error" })).await;
    let streams = [asked.get("/mcp").await, silent.get("/mcp").await];
    for (user, status) in [("bob", 502), ("ann", 404), ("ann", 500)] {
        dial.fail(status);
        job(&app.user(user)).await;
    }
    let [heard, overheard] = streams.map(|stream| stream.messages().collect::<Vec<_>>());
    let heard = heard.await;
    assert_eq!(heard.len(), 1, "{heard:?}");
    assert_eq!(heard[0]["method"], "notifications/message");
    assert_eq!(heard[0]["params"]["data"]["status"], 500);
    assert!(overheard.await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn without_a_session_only_a_request_that_sets_a_level_is_sent_logs() {
    let (live, dial) = Dial::app();
    let app = App::live(&live);
    dial.fail(500);
    let meta = json!({ "io.modelcontextprotocol/logLevel": "warning" });
    let (client, call) = app
        .agent
        .request("tools/call", json!({ "name": JOB, "arguments": { "id": 1 }, "_meta": meta }));
    let heard: Vec<_> = client.post(call).await.messages().collect().await;
    assert_eq!(heard[0]["params"]["level"], "error");
    assert_eq!(heard[1]["result"]["isError"], true);

    let plain = app.agent.start_call(JOB, json!({ "id": 1 })).await;
    assert_eq!(plain.header("content-type"), Some("application/json"));
}
