//! Spans and metrics. Each test listens on its own thread, where its whole runtime runs.

use std::sync::{Arc, Mutex};

use futures_util::StreamExt;
use serde_json::{Value, json};
use sparda_core::config::Policy;
use sparda_support::Client;
use tempfile::NamedTempFile;
use tracing::Level;
use tracing_subscriber::fmt::format::FmtSpan;

use crate::{harness::App, writes::enable_writes};

const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const PARENT: &str = "00f067aa0ba902b7";

fn allow(tools: sparda::Tools) -> sparda::Tools {
    enable_writes(tools).__configure(|config| config.policies.writes = Policy::Allow)
}

/// Logs to a file for as long as the second value is kept.
fn logging(level: Level, spans: FmtSpan) -> (NamedTempFile, impl Sized) {
    let log = NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_max_level(level).with_span_events(spans);
    let subscriber = subscriber.with_writer(log.reopen().unwrap()).finish();
    // With one dispatcher, `tracing` would let other tests' threads decide that nobody listens.
    let second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::default());
    (log, (tracing::subscriber::set_default(subscriber), second))
}

#[tokio::test]
async fn ordinary_use_puts_nothing_in_the_log() {
    let (log, _listening) = logging(Level::INFO, FmtSpan::NONE);
    let app = App::with(enable_writes);
    let stateless = app.client.with_capabilities(json!({ "elicitation": {} }));
    let session = stateless.session().await;
    let filter = json!({ "notifications": { "toolsListChanged": true } });
    let (listener, listen) = stateless.request("subscriptions/listen", filter);
    let streams = [listener.post(listen).await, session.get("/mcp").await];
    assert!(streams.iter().all(|stream| stream.status() == 200));
    assert!(stateless.rpc("server/discover", json!({})).await["result"].is_object());
    for client in [&session, &stateless] {
        client.tools().await;
        client.call("whoami", json!({})).await;
        assert_eq!(write_with_approval(client).await["status"], 201);
    }
    drop(streams);
    assert_eq!(session.send("DELETE", "/mcp", "").await.status(), 204);
    // With the clock paused, this returns only when every task has done what it can.
    tokio::time::pause();
    tokio::time::sleep(std::time::Duration::from_secs(30)).await;
    assert_eq!(std::fs::read_to_string(log.path()).unwrap(), "");
}

/// Answers the form as a client of either era would.
async fn write_with_approval(client: &Client) -> Value {
    let preview = client.call("create_note", json!({ "body": { "text": "new" } })).await;
    let arguments = json!({ "token": preview["confirm"] });
    let yes = json!({ "action": "accept", "content": { "approve": true } });
    let asking = client.start_call("sparda_confirm", &arguments).await;
    let mut outcome = if asking.header("content-type") == Some("application/json") {
        let state = asking.json().await["result"]["requestState"].take();
        let params = json!({
            "name": "sparda_confirm", "arguments": arguments,
            "requestState": state, "inputResponses": { "approval": yes },
        });
        client.rpc("tools/call", params).await
    } else {
        let mut messages = asking.messages();
        let id = messages.next().await.unwrap()["id"].take();
        client.post(json!({ "jsonrpc": "2.0", "id": id, "result": yes })).await;
        messages.next().await.unwrap()
    };
    outcome["result"]["structuredContent"].take()
}

#[tokio::test]
async fn the_apps_own_lines_and_rmcps_warnings_stay_in_the_log() {
    let (log, _listening) = logging(Level::INFO, FmtSpan::NONE);
    let whoami = axum::routing::get(async || tracing::info!("the handler ran"));
    let app = App::around(axum::Router::new().route("/whoami", whoami), |tools| tools);
    for client in [app.client.session().await, app.client.clone()] {
        // The unknown member takes the call through rmcp.
        client.rpc("tools/call", json!({ "name": "whoami", "unknown": 1 })).await;
    }
    app.client.with_header("host", "not a host").post("{}").await;

    let log = std::fs::read_to_string(log.path()).unwrap();
    let in_span = log.lines().filter(|it| it.contains("tools/call") && it.contains("handler ran"));
    assert_eq!(in_span.count(), 2, "{log}");
    assert!(log.contains("malformed Host"), "{log}");
}

#[tokio::test]
async fn a_call_is_a_span_in_the_callers_trace() {
    let (log, _listening) = logging(Level::DEBUG, FmtSpan::CLOSE);
    let hooked = Arc::new(Mutex::new(Vec::new()));
    let parents = hooked.clone();
    let app = App::with(|tools| {
        allow(tools).on_span(move |_, headers| {
            parents.lock().unwrap().push(headers["traceparent"].to_str().unwrap().to_owned());
        })
    });

    let traceparent = format!("00-{TRACE}-{PARENT}-01");
    let meta = json!({ "traceparent": traceparent });
    let params = json!({ "name": "get_note", "arguments": { "id": 1 }, "_meta": meta });
    app.client.rpc("tools/call", params).await;
    let by_header = app.client.with_header("traceparent", &traceparent);
    by_header.call("create_note", json!({ "body": { "text": "private words" } })).await;
    let garbled = app.client.with_header("traceparent", "00-nonsense-1-01");
    garbled.call("get_note", json!({ "id": 1 })).await;

    let log = std::fs::read_to_string(log.path()).unwrap();
    let in_trace = |words: &[&str]| {
        let ids = format!(r#"trace_id="{TRACE}" parent_id="{PARENT}""#);
        log.lines().any(|line| line.contains(&ids) && words.iter().all(|w| line.contains(w)))
    };
    assert!(in_trace(&["tools/call get_note", "status=404}", "close"]), "{log}");
    // A write runs in a task of its own, and is still inside its call's span.
    assert!(in_trace(&["tools/call create_note", "It succeeded with 201."]), "{log}");
    assert!(!log.contains("nonsense") && !log.contains("private words"), "{log}");
    assert_eq!(*hooked.lock().unwrap(), [&traceparent, &traceparent, "00-nonsense-1-01"]);
}

mod recorded {
    use std::collections::BTreeMap;

    use metrics::{
        Counter, CounterFn, Gauge, Histogram, HistogramFn, Key, KeyName, Metadata, SharedString,
        Unit,
    };

    use super::*;

    /// How often each series has been added to, by its name and its labels' values.
    #[derive(Clone, Default)]
    struct Recorder(Arc<Mutex<BTreeMap<String, u64>>>);

    struct Series(Recorder, String);

    impl Recorder {
        fn series(&self, key: &Key) -> Arc<Series> {
            let labels: String = key.labels().flat_map(|label| [" ", label.value()]).collect();
            Arc::new(Series(self.clone(), format!("{}{labels}", key.name())))
        }
    }

    impl metrics::Recorder for Recorder {
        fn describe_counter(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
        fn describe_gauge(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
        fn describe_histogram(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

        fn register_counter(&self, key: &Key, _: &Metadata<'_>) -> Counter {
            Counter::from_arc(self.series(key))
        }

        fn register_gauge(&self, _: &Key, _: &Metadata<'_>) -> Gauge {
            Gauge::noop()
        }

        fn register_histogram(&self, key: &Key, _: &Metadata<'_>) -> Histogram {
            Histogram::from_arc(self.series(key))
        }
    }

    impl CounterFn for Series {
        fn increment(&self, value: u64) {
            *self.0.0.lock().unwrap().entry(self.1.clone()).or_default() += value;
        }

        fn absolute(&self, _: u64) {}
    }

    impl HistogramFn for Series {
        fn record(&self, _: f64) {
            self.increment(1);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_confirmation_that_asks_a_person_counts_once() {
        for in_session in [false, true] {
            let recorder = Recorder::default();
            let _recording = metrics::set_default_local_recorder(&recorder);
            let app = App::with(|tools| {
                enable_writes(tools).__configure(|config| config.limits.calls_per_second = 3)
            });
            let mut client = app.client.with_capabilities(json!({ "elicitation": {} }));
            if in_session {
                client = client.session().await;
            }
            // The preview and the confirmation leave room for exactly one more call.
            assert_eq!(write_with_approval(&client).await["status"], 201);
            assert_eq!(client.call("whoami", json!({})).await["status"], 200);
            assert_eq!(client.call("whoami", json!({})).await["status"], 429);

            let mut series = recorder.0.lock().unwrap().clone();
            series.retain(|name, _| name.starts_with("sparda_calls_total sparda_confirm"));
            assert_eq!(series, [("sparda_calls_total sparda_confirm 201".to_owned(), 1)].into());
        }
    }

    #[tokio::test(start_paused = true)]
    async fn calls_and_writes_are_counted_and_timed() {
        let recorder = Recorder::default();
        let _recording = metrics::set_default_local_recorder(&recorder);
        let app = App::with(|tools| allow(tools).var("SPARDA_FLYWHEEL", "on"));
        app.client.call("purge", json!({})).await;
        app.client.call("get_note", json!({ "id": "one" })).await;
        app.lab.notes.lock().unwrap().insert(1, lab::Note::default());
        for _ in 0..4 {
            app.client.call("get_note", json!({ "id": 1 })).await;
        }
        let expected = [
            ("sparda_backend_duration_seconds get_note", 3),
            ("sparda_backend_duration_seconds purge", 1),
            ("sparda_call_duration_seconds get_note", 5),
            ("sparda_call_duration_seconds purge", 1),
            ("sparda_calls_total get_note 200", 4),
            ("sparda_calls_total get_note 400", 1),
            ("sparda_calls_total purge 200", 1),
            ("sparda_recycled_total get_note", 1),
            ("sparda_writes_total purge finished", 1),
            ("sparda_writes_total purge requested", 1),
            ("sparda_writes_total purge started", 1),
        ];
        let expected = expected.map(|(series, count)| (series.to_owned(), count));
        assert_eq!(*recorder.0.lock().unwrap(), BTreeMap::from(expected));
    }
}
