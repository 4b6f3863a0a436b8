//! Keeps rmcp's routine lines out of the app's log.
//!
//! rmcp logs at `INFO` whenever its message loop starts or ends, which is once for each session and
//! for each request that has none. It has no setting for that, and the app's filter is not ours to
//! change. So the loop runs with a thread-local subscriber that passes on only warnings and errors.
//!
//! The loop is a task that rmcp spawns, which we cannot wrap. But rmcp runs it inside a span that it
//! makes just before, and a span tells the subscriber that made it whenever it is entered or left.
//! That is when [`Quiet`] steps in and out. Handlers, and so the app's code, run outside of it.

use std::{
    cell::{Cell, RefCell},
    sync::LazyLock,
};

use futures_util::future::BoxFuture;
use tracing::{
    Dispatch, Event, Instrument, Level, Metadata, Subscriber,
    dispatcher::{self, DefaultGuard},
    level_filters::LevelFilter,
    span::{Attributes, Id, Record},
    subscriber::Interest,
};
use tracing_core::span::Current;

static QUIET: LazyLock<Dispatch> = LazyLock::new(|| Dispatch::new(Quiet));

thread_local! {
    /// The subscribers that have been set aside on this thread. The first is the app's.
    static SET_ASIDE: RefCell<Vec<(Dispatch, DefaultGuard)>> = const { RefCell::new(Vec::new()) };
    /// The span of a loop that rmcp is about to spawn.
    static STARTING: Cell<Option<&'static Metadata<'static>>> = const { Cell::new(None) };
}

/// Runs a part of rmcp, and any message loop that it starts, without its `INFO` lines.
pub(super) async fn quietly<T>(work: BoxFuture<'_, T>) -> T {
    // An app that hides the lines itself, or asks for more than them, is left alone.
    let is_noisy = tracing::event_enabled!(target: "rmcp::service", Level::INFO)
        && !tracing::event_enabled!(target: "rmcp::service", Level::DEBUG);
    if !is_noisy {
        return work.await;
    }
    let span = dispatcher::with_default(
        &QUIET,
        || tracing::info_span!(target: "rmcp::service", "quietly"),
    );
    STARTING.set(None);
    work.instrument(span).await
}

struct Quiet;

impl Subscriber for Quiet {
    fn register_callsite(&self, metadata: &'static Metadata<'static>) -> Interest {
        if metadata.target().starts_with("rmcp") {
            Interest::sometimes()
        } else {
            Interest::never()
        }
    }

    /// The app's own level stays the most verbose.
    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(LevelFilter::OFF)
    }

    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_span() || *metadata.level() <= Level::WARN
    }

    fn event(&self, event: &Event<'_>) {
        let app = SET_ASIDE.with_borrow(|all| all.first().map(|(app, _)| app.clone()));
        if let Some(app) = app
            && app.enabled(event.metadata())
        {
            app.event(event);
        }
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        STARTING.set(Some(span.metadata()));
        Id::from_u64(1)
    }

    /// rmcp asks once for the span to run the loop in. It asks again for each handler, and gets none.
    fn current_span(&self) -> Current {
        STARTING.take().map_or_else(Current::none, |span| Current::new(Id::from_u64(1), span))
    }

    // A task can be dropped, and its span entered, while its thread's storage is being destroyed.
    fn enter(&self, _: &Id) {
        let _ = SET_ASIDE.try_with(|all| {
            let previous = dispatcher::get_default(Dispatch::clone);
            all.borrow_mut().push((previous, dispatcher::set_default(&QUIET)));
        });
    }

    fn exit(&self, _: &Id) {
        let _ = SET_ASIDE.try_with(|all| all.borrow_mut().pop());
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}
}
