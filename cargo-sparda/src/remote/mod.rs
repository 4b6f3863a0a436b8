//! A running SPARDA, in an app or in a proxy, as the command line reaches it over HTTP.

pub(crate) mod message;
pub(crate) mod proxies;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use clap::Args;
use futures_util::{StreamExt, stream::BoxStream};
use http::{
    HeaderMap, HeaderName, HeaderValue, Method, StatusCode,
    header::{ACCEPT, CONTENT_TYPE},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sparda_gen::{diagnostic::Diagnostic, project::Failure};
use sparda_runtime::{
    http_client::{
        self, cause,
        reqwest::{Client, RequestBuilder, Response, Url},
    },
    state::Role,
    text::inert,
};
use sse_stream::SseStream;

use self::message::Message;
use crate::home::{self, Home};

/// The app's own credentials, one `Name: value` on each line.
pub(crate) const HEADERS_FILE: &str = "headers";

/// How long to wait for anything but a tool, which has a deadline of its own.
pub(crate) const PATIENCE: Duration = Duration::from_secs(15);

/// The option of every command that needs the app running.
#[derive(Args)]
pub(crate) struct Address {
    /// Where the app serves MCP [default: SPARDA_URL, or `url` in sparda.json]
    #[arg(long, value_parser = web_address)]
    url: Option<Url>,
}

impl Address {
    /// The app that the option, the environment or `sparda.json` names, if any does.
    pub(crate) fn app(&self, home: &Home) -> Result<Option<Remote>, Failure> {
        let named = match self.url.as_ref().map(Url::to_string).or(home::variable("SPARDA_URL")) {
            Some(url) => Some(url),
            None => home.config()?.and_then(|config| config.url),
        };
        let invalid = |reason| Diagnostic::error(format!("the app's URL is not valid: {reason}"));
        named.map(|url| Remote::new(web_address(&url).map_err(invalid)?, &home.state)).transpose()
    }

    /// Whether this run was told which app it is about.
    pub(crate) fn is_given(&self) -> bool {
        self.url.is_some() || home::variable("SPARDA_URL").is_some()
    }

    /// The app, then the proxies that are running in its workspace. There is at least one.
    pub(crate) fn all(&self, home: &Home) -> Result<Vec<Remote>, Failure> {
        let mut all = Vec::from_iter(self.app(home)?);
        if !self.is_given() {
            for url in proxies::running(&home.state) {
                if all.iter().all(|known| known.url != url) {
                    all.push(Remote::new(url, &home.state)?);
                }
            }
        }
        if all.is_empty() { Err(no_address(home)) } else { Ok(all) }
    }
}

pub(crate) fn no_address(home: &Home) -> Failure {
    let error = Diagnostic::error("the app's address is not known")
        .help("pass `--url`, set SPARDA_URL, or run `cargo sparda init --url URL`");
    Failure(home.doubts.iter().cloned().chain([error]).collect())
}

pub(crate) fn web_address(text: &str) -> Result<Url, String> {
    match Url::parse(text) {
        Ok(url) if url.password().is_some() || !url.username().is_empty() => {
            Err(format!("credentials go in .sparda/{HEADERS_FILE}, not in the URL"))
        }
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err("expected an `http://` or `https://` URL".to_owned()),
    }
}

pub(crate) struct Remote {
    pub(crate) url: Url,
    state: PathBuf,
    client: Client,
}

/// Why a request has no answer.
#[derive(Clone, Debug)]
pub(crate) enum Trouble {
    /// Nothing was sent.
    Unsent(String),
    /// It was turned away before anything was done.
    Refused { status: StatusCode, reason: String },
    /// It was sent, and may have been acted on.
    Lost(String),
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
        // A call on a kept connection to an app that has just stopped would have an unknown outcome,
        // where a new connection is plainly refused. Only TLS costs enough to be worth that.
        let kept = if url.scheme() == "https" { usize::MAX } else { 0 };
        let client = http_client::builder(&url).pool_max_idle_per_host(kept).build();
        let client = client.map_err(|error| Diagnostic::error(cause(&error)))?;
        Ok(Self { url, state: state.to_owned(), client })
    }

    /// The role's key and the app's own credentials, as the files have them now.
    pub(crate) fn credentials(&self, role: Role) -> Result<HeaderMap, Trouble> {
        let mut headers = app_headers(&self.state).map_err(Trouble::Unsent)?;
        let unusable = |error: &dyn ToString| {
            Trouble::Unsent(format!(
                ".sparda/{} cannot be used: {}.",
                role.file(),
                error.to_string()
            ))
        };
        if let Some(key) = home::keys(&self.state, role).map_err(|e| unusable(&e))?.first() {
            headers.insert("x-sparda-key", key.parse().map_err(|e| unusable(&e))?);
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
        let (status, headers) = (response.status(), response.headers().clone());
        let media_type = headers.get(CONTENT_TYPE).map(HeaderValue::as_bytes).unwrap_or_default();
        if status.is_success() && media_type.starts_with(b"text/event-stream") {
            let events = SseStream::new(http::Response::from(response).into_body());
            let events = events.take_while(|event| std::future::ready(event.is_ok()));
            let events = events.filter_map(async |event| {
                let event = event.ok()?;
                Some(Event { id: event.id, message: event.data.and_then(Message::parse_quietly) })
            });
            return Ok((headers, events.boxed()));
        }
        let body = response.text().await.map_err(|error| self.lost(&cause(&error)))?;
        let message = Message::parse_quietly(body.clone());
        let is_answer = message.as_ref().zip(sent).is_some_and(|(got, sent)| got.answers(sent));
        if !status.is_success() && !is_answer {
            return Err(self.refusal(status, &body));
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
        let body = response.text().await.map_err(|error| self.lost(&cause(&error)))?;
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

impl Trouble {
    pub(crate) fn reason(&self) -> &str {
        let (Self::Unsent(reason) | Self::Refused { reason, .. } | Self::Lost(reason)) = self;
        reason
    }

    /// Whether no SPARDA is there at all.
    pub(crate) fn is_absence(&self) -> bool {
        matches!(self, Self::Unsent(_) | Self::Refused { status: StatusCode::NOT_FOUND, .. })
    }
}

impl From<Trouble> for Failure {
    fn from(trouble: Trouble) -> Self {
        Diagnostic::error(inert(trouble.reason()))
            .help("`cargo sparda doctor` looks for the cause")
            .into()
    }
}

/// Reads [`HEADERS_FILE`]. An error never repeats a line, which holds a secret.
pub(crate) fn app_headers(state: &Path) -> Result<HeaderMap, String> {
    let text = home::read(&state.join(HEADERS_FILE))
        .map_err(|error| format!(".sparda/{HEADERS_FILE} cannot be read: {error}."))?;
    let mut headers = HeaderMap::new();
    for (number, line) in (1..).zip(text.iter().flat_map(|text| text.lines()).map(str::trim)) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let header = line.split_once(':').and_then(|(name, value)| {
            Some((name.trim().parse::<HeaderName>().ok()?, value.trim().parse().ok()?))
        });
        let (name, value) = header.ok_or_else(|| {
            format!("Line {number} of .sparda/{HEADERS_FILE} is not `Name: value`.")
        })?;
        headers.append(name, value);
    }
    Ok(headers)
}
