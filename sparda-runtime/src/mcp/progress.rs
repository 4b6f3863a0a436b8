//! Tells a client that its call is still being worked on, if the call carries a progress token.
//!
//! A handler does not say how far it has come, so progress is the seconds waited. Some clients send
//! a token with every call, so nothing here changes the response to a quick one.

use std::{sync::LazyLock, time::Duration};

use bytes::Bytes;
use futures_util::{StreamExt, future::BoxFuture, stream};
use http_body::Frame;
use http_body_util::BodyStream;
use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, timeout_at};

use super::{
    Handled, body,
    heartbeat::{self, Frames},
};
use crate::base::json::raw;

const INTERVAL: Duration = Duration::from_secs(1);

/// A quick test that rules out most messages.
pub(super) fn may_be_wanted(message: &str) -> bool {
    static KEY: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(r#""progressToken""#));
    KEY.find(message.as_bytes()).is_some()
}

/// Answers as `answering` does, with progress for `message` ahead of a result that is slow to come.
pub(super) async fn report(mut answering: BoxFuture<'static, Handled>, message: &str) -> Handled {
    let started = Instant::now();
    match timeout_at(started + INTERVAL, &mut answering).await {
        // A response may begin at once and then wait, as it does for a person's approval.
        Ok(Ok(response)) if body::is_event_stream(&response) => {
            let Some(token) = token(message) else { return Ok(response) };
            let (head, body) = response.into_parts();
            let frames = with_progress(BodyStream::new(body), token, started);
            Ok(heartbeat::with_body(http::Response::from_parts(head, ()), frames))
        }
        Ok(handled) => handled,
        Err(_) => {
            let Some(token) = token(message) else { return answering.await };
            let result = stream::once(async {
                heartbeat::as_events(answering.await.unwrap_or_else(|refusal| *refusal)).await
            });
            let frames = result.flat_map(|response| BodyStream::new(response.into_body()));
            Ok(heartbeat::event_stream(with_progress(frames, token, started)))
        }
    }
}

/// Each of `frames` is a whole event, so others can go between them.
fn with_progress(frames: impl Frames, token: String, started: Instant) -> impl Frames {
    stream::unfold(
        (frames.boxed(), token, started + INTERVAL),
        move |(mut frames, token, due)| async move {
            match timeout_at(due, frames.next()).await {
                Ok(frame) => Some((frame?, (frames, token, due))),
                Err(_) => {
                    let progress = Frame::data(notification(&token, started.elapsed().as_secs()));
                    Some((Ok(progress), (frames, token, Instant::now() + INTERVAL)))
                }
            }
        },
    )
}

fn notification(token: &str, seconds: u64) -> Bytes {
    let params = format!(
        r#"{{"progressToken":{token},"progress":{seconds},"message":"Waiting for {seconds} s"}}"#
    );
    let message =
        format!(r#"{{"jsonrpc":"2.0","method":"notifications/progress","params":{params}}}"#);
    body::event(message.as_bytes())
}

/// The progress token of a `tools/call`, as it was written.
fn token(message: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Message<'a> {
        method: String,
        #[serde(borrow)]
        params: &'a RawValue,
    }
    let Message { method, params } = serde_json::from_str(message).ok()?;
    let token = raw::field(raw::field(params.get(), "_meta")?, "progressToken")?;
    let is_token = token.parse::<i64>().is_ok() || raw::string(token).is_some();
    (method == "tools/call" && is_token).then(|| token.to_owned())
}
