//! Starts tokio's tasks, with their types erased.
//!
//! tokio's task machinery is generic, and each type of future or closure that it is given adds
//! 10 to 30 KB of it to the app. Through these functions, all share one copy.

use std::any::Any;

use futures_util::FutureExt;
use tokio::task::JoinError;

/// Runs `work` in the background, to its end.
pub(crate) fn spawn(work: impl Future + Send + 'static) {
    tokio::spawn(work.map(drop).boxed());
}

/// Does `work` on tokio's blocking pool. It goes on if the caller leaves.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, JoinError> {
    let erased: Box<dyn FnOnce() -> Box<dyn Any + Send> + Send> = Box::new(|| Box::new(work()));
    let output = tokio::task::spawn_blocking(erased).await?;
    Ok(*output.downcast().expect("it is what `work` returned"))
}
