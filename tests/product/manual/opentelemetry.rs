//! The manual's way to join a call to its caller's trace, with OpenTelemetry itself.

use opentelemetry::{propagation::TextMapPropagator, trace::TracerProvider};
use opentelemetry_http::HeaderExtractor;
use opentelemetry_sdk::{
    propagation::TraceContextPropagator,
    trace::{InMemorySpanExporter, SdkTracerProvider},
};
use serde_json::json;
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::layer::SubscriberExt;

use crate::harness::App;

#[tokio::test]
async fn a_call_is_exported_as_a_child_of_its_callers_span() {
    let exporter = InMemorySpanExporter::default();
    let provider = SdkTracerProvider::builder().with_simple_exporter(exporter.clone()).build();
    let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer("app"));
    // With one dispatcher, `tracing` would let other tests' threads decide that nobody listens.
    let _second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::default());
    let _listening = tracing::subscriber::set_default(tracing_subscriber::registry().with(layer));
    let app = App::with(|tools| {
        tools.on_span(|span, headers| {
            let caller = TraceContextPropagator::new().extract(&HeaderExtractor(headers));
            let _ = span.set_parent(caller);
        })
    });

    let (trace, parent) = ("4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7");
    let client = app.client.with_header("traceparent", &format!("00-{trace}-{parent}-01"));
    client.call("get_note", json!({ "id": 1 })).await;

    let spans = exporter.get_finished_spans().unwrap();
    let call = spans.iter().find(|span| span.name == "tools/call get_note").unwrap();
    assert_eq!(call.span_context.trace_id().to_string(), trace);
    assert_eq!(call.parent_span_id.to_string(), parent);
}
