//! What the app's `tracing` subscriber and `metrics` recorder are told of calls.
//!
//! Names follow OpenTelemetry's conventions for MCP where it has them. No span or label holds an
//! argument, a result, a token or a credential.

use std::time::Duration;

use http::HeaderMap;
use tracing::{Span, field::Empty};

use super::catalog::Tool;
use crate::base::{caller::Caller, tools::SpanHook};

/// One call, from its admission to its answer.
pub(crate) struct Measured<'a> {
    pub(crate) span: Span,
    #[cfg_attr(not(feature = "metrics"), expect(dead_code))]
    tool: &'a Tool,
    #[cfg(feature = "metrics")]
    started: tokio::time::Instant,
    /// `None` if the call is cancelled.
    status: Option<u16>,
    /// A suspended call is counted when it is resumed and ends.
    is_suspended: bool,
}

impl<'a> Measured<'a> {
    pub(crate) fn begin(caller: &Caller, tool: &'a Tool, on_span: Option<&SpanHook>) -> Self {
        // Its parent is the caller's span, not whatever rmcp or the server happens to be in.
        let span = tracing::info_span!(
            target: "sparda",
            parent: None,
            "tools/call",
            otel.name = %format_args!("tools/call {}", tool.name),
            otel.kind = "server",
            gen_ai.tool.name = &*tool.name,
            principal = %caller.principal,
            caller = %caller.id,
            trace_id = Empty,
            parent_id = Empty,
            status = Empty,
            otel.status_code = Empty,
        );
        if !span.is_disabled() {
            if let Some((trace, parent)) = trace_parent(&caller.headers) {
                span.record("trace_id", trace).record("parent_id", parent);
            }
            if let Some(hook) = on_span {
                hook(&span, &caller.headers);
            }
        }
        Self {
            span,
            tool,
            #[cfg(feature = "metrics")]
            started: tokio::time::Instant::now(),
            status: None,
            is_suspended: false,
        }
    }

    pub(crate) fn end(mut self, status: u16) {
        self.status = Some(status);
    }

    pub(crate) fn suspend(mut self) {
        self.is_suspended = true;
    }
}

impl Drop for Measured<'_> {
    fn drop(&mut self) {
        if self.is_suspended {
            return;
        }
        if !self.span.is_disabled() {
            self.span.record("status", self.status);
            if self.status >= Some(500) {
                self.span.record("otel.status_code", "error");
            }
        }
        #[cfg(feature = "metrics")]
        {
            let (tool, status) = (&self.tool.name, self.status.map(status_label));
            let status = status.unwrap_or("cancelled".into());
            metrics::counter!("sparda_calls_total", "tool" => tool.clone(), "status" => status)
                .increment(1);
            metrics::histogram!("sparda_call_duration_seconds", "tool" => tool.clone())
                .record(self.started.elapsed());
        }
    }
}

/// The trace and parent ids of a well-formed W3C `traceparent`.
fn trace_parent(headers: &HeaderMap) -> Option<(&str, &str)> {
    let mut parts = headers.get("traceparent")?.to_str().ok()?.split('-').skip(1);
    let mut id = |digits: usize| {
        let is_hex = |id: &str| id.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'));
        parts.next().filter(|id| id.len() == digits && is_hex(id) && id.bytes().any(|b| b != b'0'))
    };
    Some((id(32)?, id(16)?))
}

#[cfg(feature = "metrics")]
fn status_label(status: u16) -> metrics::SharedString {
    if status == 200 { "200".into() } else { status.to_string().into() }
}

/// Adds one to a counter. Without the feature, it only marks the labels as used.
macro_rules! count {
    ($name:literal $(, $label:literal => $value:expr)*) => {
        #[cfg(feature = "metrics")]
        metrics::counter!($name $(, $label => $value.clone())*).increment(1);
        $(let _ = &$value;)*
    };
}

/// A backend has answered a request, or failed to.
#[cfg_attr(not(feature = "metrics"), expect(unused_variables))]
pub(crate) fn exchanged(tool: &Tool, took: Duration) {
    #[cfg(feature = "metrics")]
    metrics::histogram!("sparda_backend_duration_seconds", "tool" => tool.name.clone())
        .record(took);
}

pub(crate) fn recycled(tool: &Tool) {
    count!("sparda_recycled_total", "tool" => tool.name);
}

pub(crate) fn quarantined(tool: &Tool) {
    count!("sparda_quarantines_total", "tool" => tool.name);
}

/// A write has taken a step that the audit log calls `event`.
pub(crate) fn write_moved(tool: &str, event: &'static str) {
    let (tool, event) = (tool.to_owned(), std::borrow::Cow::Borrowed(event));
    count!("sparda_writes_total", "tool" => tool, "event" => event);
}

#[cfg(feature = "redis")]
pub(crate) fn store_failed() {
    count!("sparda_store_errors_total");
}
