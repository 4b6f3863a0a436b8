//! Spans and metrics. Each test listens on its own thread, where its whole runtime runs.

use std::sync::{Arc, Mutex};

use serde_json::json;
use sparda_core::config::Policy;
use tempfile::NamedTempFile;
use tracing_subscriber::fmt::format::FmtSpan;

use crate::{harness::App, writes::enable_writes};

const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const PARENT: &str = "00f067aa0ba902b7";

fn allow(tools: sparda::Tools) -> sparda::Tools {
    enable_writes(tools).__configure(|config| config.policies.writes = Policy::Allow)
}

/// Logs to a file, as an app does by default, for as long as the second value is kept.
fn logging() -> (NamedTempFile, impl Sized) {
    let log = NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_span_events(FmtSpan::CLOSE);
    let subscriber = subscriber.with_writer(log.reopen().unwrap()).finish();
    // With one dispatcher, `tracing` would let other tests' threads decide that nobody listens.
    let second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::default());
    (log, (tracing::subscriber::set_default(subscriber), second))
}

#[tokio::test]
async fn listings_and_calls_put_nothing_of_rmcps_in_the_log() {
    let (log, _listening) = logging();
    let lines = || std::fs::read_to_string(log.path()).unwrap().matches(" rmcp::").count();
    let app = App::new();
    let session = app.client.session().await;
    session.rpc("ping", json!({})).await;
    let from_connecting = lines();
    for client in [&session, &app.client] {
        client.tools().await;
        client.call("whoami", json!({})).await;
    }
    assert_eq!((from_connecting, lines()), (2, 2));
}

#[tokio::test]
async fn a_call_is_a_span_in_the_callers_trace() {
    let (log, _listening) = logging();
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
    assert!(in_trace(&["tools/call create_note", "Ran once."]), "{log}");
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
