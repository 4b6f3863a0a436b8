//! How long a stream that only listens stays open.
//!
//! A graceful shutdown waits for every open response, and a server cannot be asked whether one has
//! begun. So these streams end by themselves, unless the app has promised to say when it stops.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use futures_util::{StreamExt, stream};
use http_body::{Body, Frame};
use http_body_util::{BodyExt, BodyStream, StreamBody};
use rmcp::model::{RequestId, SubscriptionsListenResult};
use serde_json::json;
use tokio::{
    sync::{Semaphore, mpsc},
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{Response, body};
use crate::base::task;

const A_WHILE: Duration = Duration::from_secs(15);

/// The `subscriptions/listen` requests of revision 2026-07-28, which clients do not repeat.
#[derive(Default)]
pub(super) struct Subscriptions {
    /// Places for those that last until the shutdown. Set once there is sure to be one.
    places: OnceLock<Arc<Semaphore>>,
}

impl Subscriptions {
    pub(super) fn keep_until_shutdown(&self, most: usize) {
        self.places.get_or_init(|| Arc::new(Semaphore::new(most.min(Semaphore::MAX_PERMITS))));
    }

    /// Ends the stream in due time, with the result that tells its client that nothing broke.
    pub(super) fn hold(
        &self,
        response: Response,
        id: RequestId,
        ended: CancellationToken,
    ) -> Response {
        if !body::is_event_stream(&response) {
            return response;
        }
        let place = self.places.get().and_then(|places| places.clone().try_acquire_owned().ok());
        let timer = sleep(A_WHILE);
        let ending = async move {
            match place {
                Some(_place) => std::future::pending().await,
                None => timer.await,
            }
        };
        let result = SubscriptionsListenResult::complete(id.clone());
        let last = json!({ "jsonrpc": "2.0", "id": id, "result": result });
        let last = stream::iter([Ok(Frame::data(body::event(last.to_string().as_bytes())))]);
        let (head, events) = response.into_parts();
        let (sender, mut receiver) = mpsc::channel(1);
        task::spawn(relay(events, sender, ended));
        let events = stream::poll_fn(move |context| receiver.poll_recv(context));
        let frames = events.take_until(ending).chain(last);
        Response::from_parts(head, BodyExt::boxed(StreamBody::new(frames)))
    }
}

/// Passes on `events` until nobody reads them, and then takes the handler's result. Left with
/// nowhere to send that, rmcp would log an error for each client that leaves.
async fn relay<B: Body + Unpin>(
    mut events: B,
    client: mpsc::Sender<Result<Frame<B::Data>, B::Error>>,
    ended: CancellationToken,
) {
    let passing = async {
        while let Some(frame) = events.frame().await {
            let _ = client.send(frame).await;
        }
    };
    tokio::select! {
        () = passing => return,
        () = client.closed() => ended.cancel(),
    }
    let _ = timeout(A_WHILE, async { while events.frame().await.is_some() {} }).await;
}

/// For a session's stream. Its client opens it again, and so shows that its credentials still hold.
pub(super) fn end_after_a_while(response: Response) -> Response {
    let timer = sleep(A_WHILE);
    response.map(|body| BodyExt::boxed(StreamBody::new(BodyStream::new(body).take_until(timer))))
}
