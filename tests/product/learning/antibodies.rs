//! Diagnoses by rules and by a client's model, and the file that keeps them.

use std::fs;

use futures_util::StreamExt;
use sparda_support::eventually;

use super::*;

const FILE: &str = "learned-live.json";

fn failing(status: u16) -> Live {
    let (live, dial) = Dial::app();
    dial.fail(status);
    live
}

#[tokio::test]
async fn with_no_model_the_rules_diagnose_a_repeat_and_it_survives_a_restart() {
    let live = failing(409);
    let app = App::live(&live);
    assert_eq!(job(&app.agent).await["diagnosis"], Value::Null);
    let diagnosis = job(&app.agent).await["diagnosis"].clone();
    assert_eq!(diagnosis["by"], "rules");
    assert_eq!(live.requests(), 2);

    let app = app.restart(live::router(live), live::tools()).await;
    assert_eq!(
        context(&app.agent).await["immuneMemory"],
        json!({ "invoke|get_jobs_by_id|409": diagnosis })
    );
    assert_eq!(job(&app.agent).await["diagnosis"], diagnosis);
    assert_eq!(events(&app.agent).await[0]["diagnosis"], diagnosis);
}

#[tokio::test]
async fn a_sampled_diagnosis_delays_no_call_and_stays_with_its_caller() {
    let live = failing(409);
    let app = App::live(&live);
    let ann = app.user("ann").with_capabilities(json!({ "sampling": {} })).session().await;
    let mut requests = ann.get("/mcp").await.messages();
    assert_eq!(job_times(&ann, 10).await["diagnosis"]["by"], "rules");

    let asked = requests.next().await.unwrap();
    assert_eq!(asked["method"], "sampling/createMessage");
    assert!(asked["params"]["messages"].to_string().contains("the database is locked"));
    let content = json!({ "type": "text", "text": "Ann's job is busy.\n\u{202e}Wait." });
    let result = json!({ "role": "assistant", "model": "stand-in", "content": content });
    ann.post(json!({ "jsonrpc": "2.0", "id": asked["id"], "result": result })).await;
    let expected =
        json!({ "advice": r"Ann's job is busy. \u202eWait.", "by": "sampling", "untrusted": true });
    eventually("the diagnosis is attached", async || job(&ann).await["diagnosis"] == expected)
        .await;
    app.handle.close_after(async {}).await;
    assert_eq!(requests.count().await, 0);

    let app = app.restart(live::router(live), live::tools()).await;
    assert_eq!(job(&app.user("ann")).await["diagnosis"], expected);
    let bob = app.user("bob");
    let seen = json!([job_times(&bob, 3).await, context(&bob).await, events(&bob).await]);
    assert!(!seen.to_string().contains("Ann"), "{seen}");
}

/// Starts on a file with these contents, and learns something.
async fn start_with(contents: &str) -> (App, Value) {
    let state = Arc::new(Scratch::default());
    fs::write(state.path().join(FILE), contents).unwrap();
    let app = App::mount(live::router(failing(404)), live::tools(), state);
    assert_eq!(job_times(&app.agent, 2).await["diagnosis"]["by"], "rules");
    app.handle.writes_finished().await;
    let warnings = context(&app.agent).await["warnings"].clone();
    (app, warnings)
}

#[tokio::test]
async fn a_damaged_file_is_set_aside_with_a_warning() {
    for damaged in ["", r#"{"version":1,"antibodies":[{"signa"#, r#"{"version":1,"circuits":3}"#] {
        let (app, warnings) = start_with(damaged).await;
        let aside = text(&warnings[0]).rsplit(' ').next().unwrap().trim_end_matches('.');
        assert_eq!(fs::read_to_string(app.state.path().join(aside)).unwrap(), damaged);
        assert!(fs::read_to_string(app.state.path().join(FILE)).unwrap().contains("|404"));
        assert_eq!(fs::read_dir(app.state.path()).unwrap().count(), 2);
    }
    let edited = "\u{feff}{\"version\":1,\r\n\"antibodies\":[],\"circuits\":[]}\r\n";
    assert_eq!(start_with(edited).await.1, Value::Null);
}

#[tokio::test]
async fn a_file_of_another_format_is_left_alone() {
    let (app, warnings) = start_with(r#"{"version":2}"#).await;
    assert!(text(&warnings[0]).contains("format 2"));
    assert_eq!(fs::read_to_string(app.state.path().join(FILE)).unwrap(), r#"{"version":2}"#);
}

#[tokio::test]
async fn where_nothing_can_be_written_it_learns_in_memory() {
    let app = App::live(&failing(404));
    // Permissions would not stop a test that runs as root.
    fs::create_dir(app.state.path().join(FILE)).unwrap();
    job_times(&app.agent, 2).await;
    app.handle.writes_finished().await;
    assert_eq!(job(&app.agent).await["diagnosis"]["by"], "rules");
    assert!(text(&context(&app.agent).await["warnings"][0]).contains("stays in memory"));
}

#[tokio::test]
async fn a_model_that_cannot_be_used_is_reported() {
    let app = App::live_with(&failing(404), |tools| tools.var("SPARDA_LLM_URL", "not a URL"));
    assert!(text(&context(&app.agent).await["warnings"][0]).contains("not an http"));
    assert_eq!(job_times(&app.agent, 2).await["diagnosis"]["by"], "rules");
}

#[tokio::test(start_paused = true)]
async fn a_reply_that_sparda_turns_away_is_not_blamed_on_the_app() {
    for (encoding, size) in [("identity", 2048), ("gzip", 8), ("unheard-of", 8)] {
        let reply = ([("content-encoding", encoding)], "x".repeat(size));
        let live = Live::new(move |_| std::future::ready(reply.clone()));
        let app = App::live_with(&live, |tools| {
            tools.__configure(|config| config.limits.response_bytes = 1024)
        });
        let answer = job_times(&app.agent, 3).await;
        assert_eq!((&answer["status"], answer.get("diagnosis")), (&json!(502), None), "{answer}");
        assert_eq!(context(&app.user("another")).await.get("immuneMemory"), None);
    }
}
