//! The backend of a tool that belongs to an external server. Nothing of the caller is sent to it.

use std::{sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use http::Method;
use rmcp::{
    ServiceError,
    model::{CallToolRequestParams, CallToolResponse},
    transport::streamable_http_client::StreamableHttpError,
};
use serde_json::{Number, Value};
use tokio::time::timeout_at;

use super::{State, Upstream, result};
use crate::{
    answer::Answer,
    backend::{Backend, Exchange, Failure, Reply, Request},
    json::{Json, MAX_DEPTH},
    text,
};

/// How long past its deadline a write is awaited. A server that never answers must not keep its
/// calls in flight for ever.
const LATE_REPLY: Duration = Duration::from_secs(10 * 60);

pub(super) struct Remote {
    pub(super) upstream: Arc<Upstream>,
    /// The server's own name for it.
    pub(super) tool: String,
    pub(super) timeout: Duration,
}

impl Backend for Remote {
    fn prepare(&self, arguments: &Json<'_>) -> Result<Request, Answer> {
        let Value::Object(_) = to_value(arguments)? else {
            return Err(Answer::error(400, "The arguments must be an object."));
        };
        Ok(Request {
            method: Method::from_bytes(b"CALL").expect("a word is a valid method"),
            target: format!("{}/{}", self.upstream.namespace, self.tool),
            headers: Vec::new(),
            content_type: None,
            body: arguments.to_string().into(),
        })
    }

    fn send<'a>(
        &'a self,
        request: &'a Request,
        exchange: Exchange<'a>,
    ) -> BoxFuture<'a, Result<Reply, Failure>> {
        Box::pin(async move {
            let Upstream { state, room, .. } = &*self.upstream;
            let peer = match &*state.borrow() {
                State::Up { peer, .. } if !peer.is_transport_closed() => peer.clone(),
                State::Down(cause) => return Err(self.unreachable(&format!("is down: {cause}"))),
                _ => return Err(self.unreachable("is restarting")),
            };
            let busy = "has its whole share of the calls in flight (limits.callsInFlight)";
            let _room = room.try_acquire().map_err(|_| self.unreachable(busy))?;

            let body = String::from_utf8_lossy(&request.body);
            let arguments = Json::parse(&body, MAX_DEPTH).ok().and_then(|it| to_value(&it).ok());
            let Some(Value::Object(arguments)) = arguments else {
                return Err(self.unreachable("cannot be sent these arguments"));
            };
            let params = CallToolRequestParams::new(self.tool.clone()).with_arguments(arguments);
            let answered = timeout_at(exchange.deadline + LATE_REPLY, peer.call_tool_once(params));
            match answered.await.map_err(|_| Failure::TimedOut(self.timeout))? {
                Ok(CallToolResponse::Complete(result)) => {
                    result::reply(self.upstream.secrets.hide_in_result(result)?, exchange)
                }
                Ok(_) => {
                    Ok(result::error(501, "The server wants input, which SPARDA cannot give."))
                }
                Err(ServiceError::McpError(error)) => {
                    let message = self.upstream.describe(&error.message);
                    Ok(result::error(result::status_of(error.code), &message))
                }
                Err(error) => Err(self.failure(&error)),
            }
        })
    }
}

impl Remote {
    fn unreachable(&self, state: &str) -> Failure {
        let namespace = &self.upstream.namespace;
        Failure::Unreachable(format!(
            "The external server `{namespace}` {state}. Nothing was sent."
        ))
    }

    fn failure(&self, error: &ServiceError) -> Failure {
        self.upstream.relist.notify_one();
        if let ServiceError::TransportSend(transport) = error
            && let Some(StreamableHttpError::<reqwest::Error>::Client(error)) =
                transport.error.downcast_ref()
            && error.is_connect()
        {
            return self.unreachable("cannot be reached");
        }
        Failure::Interrupted(self.upstream.describe(error))
    }
}

/// rmcp sends a `Value`, so a number that one cannot hold is refused rather than rounded.
fn to_value(json: &Json<'_>) -> Result<Value, Answer> {
    Ok(match json {
        Json::Null => Value::Null,
        Json::Bool(value) => Value::Bool(*value),
        Json::String(text) => Value::from(&**text),
        Json::Number(text) => Value::Number(exact(text).ok_or_else(|| {
            let number = text::excerpt(text, 48);
            Answer::error(
                400,
                format_args!("{number} has more digits than this server can be sent."),
            )
        })?),
        Json::Array(items) => items.iter().map(to_value).collect::<Result<_, _>>()?,
        Json::Object(members) => {
            let members = members.iter().map(|(key, value)| Ok((&**key, to_value(value)?)));
            members.collect::<Result<_, Answer>>()?
        }
    })
}

fn exact(number: &str) -> Option<Number> {
    if let Some(integer) = number.parse().ok().and_then(Number::from_i128) {
        return Some(integer);
    }
    let digits = |text: &str| {
        let mantissa = text.split(['e', 'E']).next().unwrap_or(text);
        mantissa.replace(['-', '.'], "").trim_matches('0').to_owned()
    };
    let float = Number::from_f64(number.parse().ok()?)?;
    (digits(&float.to_string()) == digits(number)).then_some(float)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_sent_whole_or_refused() {
        for kept in ["9007199254740993", "18446744073709551615", "-0.5", "0.30000000000000004"] {
            assert_eq!(exact(kept).unwrap().to_string(), kept);
        }
        assert_eq!(exact("1.50E3").unwrap().as_f64(), Some(1500.0));
        for refused in ["18446744073709551617", "0.12345678901234567890123", "1e400", "1e-400"] {
            assert_eq!(exact(refused), None, "{refused}");
        }
    }
}
