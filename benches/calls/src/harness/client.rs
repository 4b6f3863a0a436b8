//! A client that costs little enough to keep a server busy, and still checks every reply.

use std::net::Ipv4Addr;

use anyhow::{Context, Result, ensure};
use http_body_util::{BodyExt, Full};
use hyper::{
    HeaderMap, Request,
    body::Bytes,
    client::conn::http1::{self, SendRequest},
    header::HeaderValue,
};
use hyper_util::rt::TokioIo;
use serde_json::Value;

pub(super) const KEY: &str = "key-for-the-benchmark";

/// The caller's credentials at the app.
pub(crate) const AUTHORIZATION: &str = "Bearer 0123456789abcdef0123456789abcdef";

/// What each request of revision 2026-07-28 carries.
pub(crate) const META: &str = r#""_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}"#;

/// The same, from a client that can show its user a form.
const META_WITH_FORMS: &str = r#""_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{"elicitation":{"form":{}}}}"#;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Era {
    /// Revision 2026-07-28.
    Current,
    /// Revision 2025-11-25, in a session if the server opens one.
    Session,
}

pub(crate) struct Client {
    sender: SendRequest<Full<Bytes>>,
    headers: HeaderMap,
    era: Era,
    meta: &'static str,
    next_id: u64,
    /// Whether a reply on this connection has been parsed and compared whole.
    has_compared: bool,
}

impl Client {
    pub(crate) async fn connect(port: u16, era: Era) -> Result<Self> {
        let socket = tokio::net::TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
        socket.set_nodelay(true)?;
        let (sender, connection) = http1::handshake(TokioIo::new(socket)).await?;
        tokio::spawn(connection);
        let headers = [
            ("host", "localhost"),
            ("accept", "application/json, text/event-stream"),
            ("content-type", "application/json"),
            ("x-sparda-key", KEY),
            ("authorization", AUTHORIZATION),
            ("mcp-protocol-version", if era == Era::Current { "2026-07-28" } else { "2025-11-25" }),
        ];
        let headers = headers
            .map(|(name, value)| (name.parse().expect("a name"), HeaderValue::from_static(value)));
        let mut client = Self {
            sender,
            headers: headers.into_iter().collect(),
            era,
            meta: META,
            next_id: 0,
            has_compared: false,
        };
        if era == Era::Session {
            let hello = r#""protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}"#;
            client.request("initialize", None, hello).await?;
            client
                .send(
                    "POST",
                    "/mcp",
                    r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#.into(),
                )
                .await?;
        }
        Ok(client)
    }

    /// Acts for a user, who has these credentials at the app and can be shown forms.
    pub(crate) fn for_user(mut self, authorization: &'static str) -> Self {
        self.headers.insert("authorization", HeaderValue::from_static(authorization));
        self.meta = META_WITH_FORMS;
        self
    }

    pub(crate) fn use_key(&mut self, key: &'static str) {
        self.headers.insert("x-sparda-key", HeaderValue::from_static(key));
    }

    pub(super) async fn close(mut self) -> Result<()> {
        if self.headers.contains_key("mcp-session-id") {
            self.send("DELETE", "/mcp", String::new()).await?;
        }
        Ok(())
    }

    /// Calls a tool, and fails unless the reply has each of `marks` in it.
    pub(crate) async fn call(
        &mut self,
        tool: &str,
        arguments: &str,
        marks: &[&str],
    ) -> Result<Bytes> {
        let params = format!(r#""name":"{tool}","arguments":{arguments}"#);
        let reply = self.request("tools/call", Some(tool), &params).await?;
        has_marks(&reply, marks).map(|()| reply)
    }

    /// Calls a tool, and returns its structured content, having checked that the text says the same.
    pub(crate) async fn parsed(&mut self, tool: &str, arguments: &str) -> Result<Value> {
        let reply = self.call(tool, arguments, &[]).await?;
        let mut result = result_of(&reply)?;
        let text: Value = serde_json::from_str(text_of(&result)?)?;
        let structured = result["structuredContent"].take();
        // FastMCP wraps a list to make it an object.
        ensure!(text == structured || text == structured["result"], "the two contents differ");
        Ok(text)
    }

    /// Whether this is the connection's first reply, which is the one to compare in full.
    pub(crate) fn is_first(&mut self) -> bool {
        !std::mem::replace(&mut self.has_compared, true)
    }

    pub(crate) async fn get(&mut self, path: &str, marks: &[&str]) -> Result<()> {
        has_marks(&self.send("GET", path, String::new()).await?, marks)
    }

    pub(crate) async fn request(
        &mut self,
        method: &'static str,
        name: Option<&str>,
        params: &str,
    ) -> Result<Bytes> {
        self.next_id += 1;
        let mut meta = "";
        if self.era == Era::Current {
            self.headers.insert("mcp-method", HeaderValue::from_static(method));
            self.headers.remove("mcp-name");
            if let Some(name) = name {
                self.headers.insert("mcp-name", name.parse()?);
            }
            meta = self.meta;
        }
        let (id, comma) =
            (self.next_id, if meta.is_empty() || params.is_empty() { "" } else { "," });
        let body = format!(
            r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{{{params}{comma}{meta}}}}}"#
        );
        self.send("POST", "/mcp", body).await
    }

    pub(crate) async fn send(&mut self, method: &str, path: &str, body: String) -> Result<Bytes> {
        let mut request = Request::builder().method(method).uri(path).body(Full::from(body))?;
        *request.headers_mut() = self.headers.clone();
        self.sender.ready().await?;
        let (head, body) = self.sender.send_request(request).await?.into_parts();
        if let Some(session) = head.headers.get("mcp-session-id") {
            self.headers.insert("mcp-session-id", session.clone());
        }
        let body = body.collect().await?.to_bytes();
        ensure!(
            head.status.is_success(),
            "{}: {:.300}",
            head.status,
            String::from_utf8_lossy(&body)
        );
        Ok(body)
    }
}

/// The result in a reply, which may be a stream of events.
pub(crate) fn result_of(reply: &[u8]) -> Result<Value> {
    let reply = std::str::from_utf8(reply)?;
    let message = reply.lines().rev().find_map(|line| line.strip_prefix("data: ")).unwrap_or(reply);
    let result = serde_json::from_str::<Value>(message)?["result"].take();
    ensure!(result.is_object(), "no result in {reply:.300}");
    Ok(result)
}

pub(crate) fn text_of(result: &Value) -> Result<&str> {
    let text = result["content"][0]["text"].as_str();
    text.with_context(|| format!("no text in {:.300}", result.to_string()))
}

fn has_marks(reply: &[u8], marks: &[&str]) -> Result<()> {
    let missing = marks.iter().find(|mark| memchr::memmem::rfind(reply, mark.as_bytes()).is_none());
    ensure!(missing.is_none(), "no {missing:?} in {:.300}", String::from_utf8_lossy(reply));
    Ok(())
}
