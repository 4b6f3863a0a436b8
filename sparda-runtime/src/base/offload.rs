//! Keeps work that grows with its input off the app's async workers.
//!
//! A pass over megabytes would stall every request that shares its thread, so it goes to tokio's
//! blocking pool. That pool and the cores are the app's, so only a few jobs run at once, and the
//! rest wait their turn without a thread. What waits is counted in `bytesInFlight`, which bounds
//! the queue.

use std::{
    any::Any,
    panic::resume_unwind,
    sync::Arc,
    task::{Context, Poll, Wake, Waker},
    thread::available_parallelism,
};

use futures_util::future::BoxFuture;
use tokio::sync::{Notify, Semaphore};
use tracing::{Dispatch, Span, dispatcher};

use super::task;

/// Up to this many bytes, the work costs little more than a change of thread would.
pub(crate) const SMALL: usize = 64 << 10;

const MOST_THREADS: usize = 4;

type Job<T> = Box<dyn FnOnce() -> T + Send>;
type Anything = Box<dyn Any + Send>;

tokio::task_local! {
    static HAS_TURN: ();
}

/// The threads that one runtime may borrow: half of the cores, and at most [`MOST_THREADS`].
#[derive(Clone)]
pub(crate) struct Offload(Arc<Semaphore>);

impl Offload {
    pub(crate) fn new() -> Self {
        let cores = available_parallelism().map_or(1, usize::from);
        Self(Arc::new(Semaphore::new((cores / 2).clamp(1, MOST_THREADS))))
    }

    /// Does `work`, whose cost follows `size` bytes of input: here if that is small, and otherwise
    /// on another thread. It must only compute, since a job that waits holds up all the others.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        size: usize,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> T {
        if size <= SMALL || has_turn() {
            return work();
        }
        self.elsewhere(Box::new(work)).await
    }

    /// Like [`Offload::run`], for work that also awaits. It holds a thread only while it is polled.
    pub(crate) async fn drive<F>(&self, size: usize, work: F) -> F::Output
    where
        F: Future<Output: Send> + Send + 'static,
    {
        self.drive_erased(size, Box::pin(work)).await
    }

    async fn drive_erased<T: Send + 'static>(
        &self,
        size: usize,
        mut work: BoxFuture<'static, T>,
    ) -> T {
        if size <= SMALL || has_turn() {
            return work.await;
        }
        let alarm = Arc::new(Alarm(Notify::new()));
        loop {
            let waker = Waker::from(alarm.clone());
            let polling = self.elsewhere(Box::new(move || {
                let poll = work.as_mut().poll(&mut Context::from_waker(&waker));
                (poll, work)
            }));
            match polling.await {
                (Poll::Ready(output), _) => return output,
                (Poll::Pending, unfinished) => work = unfinished,
            }
            alarm.0.notified().await;
        }
    }

    async fn elsewhere<T: Send + 'static>(&self, work: Job<T>) -> T {
        let output = self.erased(Box::new(|| Box::new(work()))).await;
        *output.downcast().expect("it is what `work` returned")
    }

    /// All work shares one copy of this code, and a small call does not carry the room for it.
    #[inline(never)]
    fn erased(&self, work: Job<Anything>) -> BoxFuture<'_, Anything> {
        Box::pin(self.in_turn(work))
    }

    async fn in_turn(&self, work: Job<Anything>) -> Anything {
        let turn = self.0.clone().acquire_owned().await;
        let subscriber = dispatcher::get_default(Dispatch::clone);
        let span = Span::current();
        let job = task::blocking(move || {
            // The job keeps its turn even if its caller has left.
            let _turn = turn;
            dispatcher::with_default(&subscriber, || {
                span.in_scope(|| HAS_TURN.sync_scope((), work))
            })
        });
        match job.await.map_err(|error| error.try_into_panic()) {
            Ok(output) => output,
            Err(Ok(panic)) => resume_unwind(panic),
            // The runtime is shutting down, and will drop this task too.
            Err(Err(_)) => std::future::pending().await,
        }
    }
}

/// Work under `drive` has a turn already. Were it to queue for another, that turn would be given
/// to a future that cannot be polled without one.
fn has_turn() -> bool {
    HAS_TURN.try_with(|()| ()).is_ok()
}

struct Alarm(Notify);

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use std::{sync::mpsc, thread};

    use futures_util::FutureExt;
    use tokio::sync::oneshot;

    use super::*;

    fn one_thread() -> Offload {
        Offload(Arc::new(Semaphore::new(1)))
    }

    #[tokio::test]
    async fn only_large_work_changes_thread() {
        let offload = one_thread();
        let here = thread::current().id();
        assert_eq!(offload.run(SMALL, || thread::current().id()).await, here);
        assert_ne!(offload.run(SMALL + 1, || thread::current().id()).await, here);
        assert_ne!(offload.drive(SMALL + 1, async { thread::current().id() }).await, here);
    }

    #[tokio::test]
    async fn a_job_keeps_its_turn_after_its_caller_has_left() {
        let offload = one_thread();
        let (finish, finished) = mpsc::channel::<()>();
        let mut job = Box::pin(offload.run(usize::MAX, move || finished.recv()));
        assert!(job.as_mut().now_or_never().is_none());
        drop(job);
        assert_eq!(offload.0.available_permits(), 0);
        drop(finish);
        offload.run(usize::MAX, || ()).await;
    }

    #[tokio::test]
    async fn driven_work_may_have_large_work_of_its_own() {
        let offload = one_thread();
        let inner = offload.clone();
        let work = async move { inner.run(usize::MAX, || 7).await };
        assert_eq!(offload.drive(usize::MAX, work).await, 7);
    }

    #[tokio::test]
    async fn work_that_waits_gives_up_its_turn() {
        let offload = one_thread();
        let (sender, receiver) = oneshot::channel();
        let waiting = offload.drive(usize::MAX, receiver);
        let sending = offload.run(usize::MAX, move || sender.send(7));
        assert_eq!(tokio::join!(waiting, sending), (Ok(7), Ok(())));
    }
}
