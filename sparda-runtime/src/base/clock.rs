//! Time. The runtime measures with tokio's clock, so a test drives it with `tokio::time::advance`.

use std::{
    future::poll_fn,
    pin::Pin,
    sync::mpsc,
    task::Poll,
    time::{Duration, Instant, SystemTime},
};

use futures_util::FutureExt;
use tokio::time::{error::Elapsed, timeout_at};

use super::task;

/// Like [`timeout_at`], but work that is done at once costs no timer, and no look at the clock.
pub(crate) async fn by<F: Future>(
    deadline: impl FnOnce() -> tokio::time::Instant,
    mut work: Pin<&mut F>,
) -> Result<F::Output, Elapsed> {
    match poll_fn(|cx| Poll::Ready(work.as_mut().poll(cx))).await {
        Poll::Ready(output) => Ok(output),
        Poll::Pending => timeout_at(deadline(), work).await,
    }
}

/// For work on a thread that tokio does not know. A test's paused clock would jump to the next timer
/// meanwhile, unless a blocking task is running. So one runs until the result is dropped.
pub(crate) fn hold_if_paused(at_most: Duration) -> Option<impl Send> {
    let before = tokio::time::Instant::now();
    if before.elapsed() > Duration::ZERO {
        return None;
    }
    let (hold, released) = mpsc::channel::<()>();
    // Its first poll starts the task.
    task::blocking(move || released.recv_timeout(at_most)).now_or_never();
    Some(hold)
}

/// Milliseconds since the Unix epoch, for moments that are stored or shared between replicas.
pub(crate) fn unix_ms() -> u64 {
    let advanced = tokio::time::Instant::now().into_std().saturating_duration_since(Instant::now());
    millis(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() + advanced)
}

pub(crate) fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}
