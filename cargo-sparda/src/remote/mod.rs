//! A running SPARDA, in an app or in a proxy, as the command line reaches it over HTTP.

mod address;
pub(crate) mod message;
pub(crate) mod proxies;
pub(crate) mod scripts;
mod trouble;

use std::{
    path::{Path, PathBuf},
    string::FromUtf8Error,
    time::Duration,
};

use futures_util::{StreamExt, stream::BoxStream};
use http::{
    HeaderMap, HeaderValue, Method, StatusCode,
    header::{ACCEPT, CONTENT_TYPE},
};
use reqwest::{Client, RequestBuilder, Response, Url};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sparda_core::state::Role;
use sparda_gen::{diagnostic::Diagnostic, project::Failure};
use sparda_runtime::http_client::{self, cause};
use sse_stream::SseStream;

use self::message::Message;
pub(crate) use self::{
    address::{Address, endpoint, web_address},
    trouble::Trouble,
};
use crate::home;

/// How long to wait for anything but a tool, which has a deadline of its own.
const PATIENCE: Duration = Duration::from_secs(15);

pub(crate) struct Remote {
    pub(crate) url: Url,
    state: PathBuf,
    client: Client,
}

/// What a response's body holds, as it arrives. It ends early if the connection breaks.
pub(crate) type Events = BoxStream<'static, Event>;

pub(crate) struct Event {
    /// Where a stream that is opened again can go on from.
    pub(crate) id: Option<String>,
    pub(crate) message: Option<Message>,
}

impl Remote {
    pub(crate) fn new(url: Url, state: &Path) -> Result<Self, Failure> {
        let client = http_client::builder(&url).build();
        let client = client.map_err(|error| Diagnostic::error(cause(&error)))?;
        Ok(Self { url, state: state.to_owned(), client })
    }

    /// The role's key and the app's own credentials, as the files have them now.
    pub(crate) fn credentials(&self, role: Role) -> Result<HeaderMap, Trouble> {
        let mut headers = home::app_headers(&self.state).map_err(Trouble::Credentials)?;
        let source = home::key_source(role);
        let unusable = |error: &dyn ToString| {
            Trouble::Credentials(format!("{source} cannot be used: {}.", error.to_string()))
        };
        let list = home::keys(&self.state, role).map_err(|e| unusable(&e))?;
        if let Some(key) = list.keys.first() {
            headers.insert("x-sparda-key", key.parse().map_err(|e| unusable(&e))?);
        } else if let Some(fault) = list.fault(&source) {
            return Err(Trouble::Credentials(format!("There is no key, as {fault}.")));
        }
        Ok(headers)
    }

    pub(crate) fn request(&self, method: Method, headers: HeaderMap) -> RequestBuilder {
        let request = self.client.request(method, self.url.clone()).headers(headers);
        request.header(ACCEPT, "application/json, text/event-stream")
    }

    /// Posts one message, once.
    pub(crate) async fn post(
        &self,
        message: &Message,
        headers: HeaderMap,
    ) -> Result<(HeaderMap, Events), Trouble> {
        self.events(self.posting(message, headers), Some(message)).await
    }

    pub(crate) fn posting(&self, message: &Message, mut headers: HeaderMap) -> RequestBuilder {
        headers.extend(message.routing_headers());
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let mut request = self.request(Method::POST, headers).body(message.text.clone());
        if !matches!(message.method(), "tools/call" | "subscriptions/listen") {
            request = request.timeout(PATIENCE);
        }
        request
    }

    /// Sends `request`. An error status is trouble, unless its body is the answer to `sent`.
    pub(crate) async fn events(
        &self,
        request: RequestBuilder,
        sent: Option<&Message>,
    ) -> Result<(HeaderMap, Events), Trouble> {
        let response = self.send(request).await?;
        let status = response.status();
        let headers = response.headers().clone();
        let media_type = headers.get(CONTENT_TYPE).map(HeaderValue::as_bytes).unwrap_or_default();
        if status.is_success() && media_type.starts_with(b"text/event-stream") {
            let events = SseStream::new(http::Response::from(response).into_body());
            let events = events.take_while(|event| std::future::ready(event.is_ok()));
            let events = events.filter_map(async |event| {
                let event = event.ok()?;
                Some(Event {
                    id: event.id,
                    message: event.data.and_then(|data| Message::parse(data).ok()),
                })
            });
            return Ok((headers, events.boxed()));
        }
        let body = self.text_of(response).await?;
        let refusal = (!status.is_success()).then(|| self.refusal(status, &body));
        let message = Message::parse(body).ok();
        let is_answer = message.as_ref().zip(sent).is_some_and(|(got, sent)| got.answers(sent));
        if let Some(refusal) = refusal
            && !is_answer
        {
            return Err(refusal);
        }
        Ok((headers, futures_util::stream::iter([Event { id: None, message }]).boxed()))
    }

    /// Makes a request of the command line's own, in the revision that needs no session. The result
    /// is an object.
    pub(crate) async fn ask(&self, request: &Message) -> Result<Value, Trouble> {
        let (_, events) = self.post(request, self.credentials(Role::Agent)?).await?;
        let mut answer = self.answer_to(request, events).await?.value();
        match answer["error"]["message"].as_str() {
            Some(reason) => {
                Err(Trouble::Refused { status: StatusCode::BAD_REQUEST, reason: reason.into() })
            }
            None if answer["result"].is_object() => Ok(answer["result"].take()),
            None => Err(self.unanswered()),
        }
    }

    pub(crate) async fn answer_to(
        &self,
        request: &Message,
        mut events: Events,
    ) -> Result<Message, Trouble> {
        while let Some(Event { message, .. }) = events.next().await {
            if let Some(answer) = message.filter(|message| message.answers(request)) {
                return Ok(answer);
            }
        }
        Err(self.unanswered())
    }

    /// What `tools/list` lists.
    pub(crate) async fn tools(&self) -> Result<Value, Trouble> {
        Ok(self.ask(&Message::stateless("tools/list", json!({}))).await?["tools"].take())
    }

    /// Reads one of the operator's pages, or posts `body` to it.
    pub(crate) async fn operate<T: DeserializeOwned>(
        &self,
        page: &[&str],
        body: Option<Value>,
    ) -> Result<T, Trouble> {
        let mut url = self.url.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(page);
        }
        let request = match body {
            Some(body) => self
                .client
                .post(url)
                .header(CONTENT_TYPE, "application/json")
                .body(body.to_string()),
            None => self.client.get(url),
        };
        let request = request.headers(self.credentials(Role::Operator)?).timeout(PATIENCE);
        let response = self.send(request).await?;
        let status = response.status();
        let body = self.text_of(response).await?;
        if !status.is_success() {
            return Err(self.refusal(status, &body));
        }
        serde_json::from_str(&body).map_err(|_| self.unanswered())
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, Trouble> {
        request.send().await.map_err(|error| match cause(&error) {
            cause if error.is_connect() => {
                Trouble::Unsent(format!("The app is not running at {}: {cause}.", self.url))
            }
            cause => self.lost(&cause),
        })
    }

    async fn text_of(&self, response: Response) -> Result<String, Trouble> {
        let bytes = response.bytes().await.map_err(|error| self.lost(&cause(&error)))?;
        let garbled = |error: FromUtf8Error| String::from_utf8_lossy(error.as_bytes()).into_owned();
        Ok(String::from_utf8(bytes.into()).unwrap_or_else(garbled))
    }

    fn refusal(&self, status: StatusCode, body: &str) -> Trouble {
        let body: Value = serde_json::from_str(body).unwrap_or_default();
        let own_words = body["error"]["message"].as_str().or(body["error"].as_str());
        let reason = match own_words {
            Some(words) => format!("{} answered {}: {words}", self.url, status.as_u16()),
            None => format!("{} answered {status}.", self.url),
        };
        // A gateway's error does not say whether the request got through.
        let is_sparda_busy = status == StatusCode::SERVICE_UNAVAILABLE && body["jsonrpc"] == "2.0";
        if status.is_server_error() && !is_sparda_busy {
            Trouble::Lost(reason)
        } else if body["error"]["data"]["status"] == 401 {
            // A refused key is sent as 400, since MCP keeps 401 for OAuth.
            Trouble::Refused { status: StatusCode::UNAUTHORIZED, reason }
        } else {
            Trouble::Refused { status, reason }
        }
    }

    pub(crate) fn unanswered(&self) -> Trouble {
        self.lost("its reply ended without one")
    }

    fn lost(&self, cause: &str) -> Trouble {
        Trouble::Lost(format!("No answer came from {}: {cause}.", self.url))
    }
}
