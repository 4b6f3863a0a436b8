//! A JSON-RPC message that is kept as text, so that no number in it loses a digit.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use http::HeaderMap;
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

/// The revision that has no sessions.
pub(crate) const STATELESS: &str = "2026-07-28";

const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
pub(crate) const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";

/// An object's members, each as it was written.
type Members = BTreeMap<String, Box<RawValue>>;

#[derive(Clone)]
pub(crate) struct Message {
    /// On one line.
    pub(crate) text: String,
    /// `None` in a notification.
    pub(crate) id: Option<Value>,
    method: Option<String>,
    version: Option<String>,
    params: Members,
}

impl Message {
    pub(crate) fn parse(mut text: String) -> Result<Self, serde_json::Error> {
        #[derive(Deserialize)]
        struct Head {
            #[serde(rename = "jsonrpc")]
            _version: String,
            id: Option<Value>,
            method: Option<String>,
            params: Option<Members>,
        }
        let Head { id, method, params, .. } = serde_json::from_str(&text)?;
        // serde reads a struct from an array too.
        if !text.trim_start().starts_with('{') {
            return Err(serde::de::Error::custom("expected an object"));
        }
        // In valid JSON, a line break can only be space between values.
        if text.contains('\n') || text.contains('\r') {
            text = text.trim().replace(['\n', '\r'], " ");
        }
        let mut message =
            Self { text, id, method, version: None, params: params.unwrap_or_default() };
        message.version = message.param("_meta")[VERSION_KEY].as_str().map(str::to_owned);
        Ok(message)
    }

    /// A message of the command line's own. `members` is an object.
    pub(crate) fn of(mut members: Value) -> Self {
        members["jsonrpc"] = "2.0".into();
        Self::parse(members.to_string()).expect("an object with `jsonrpc` is a message")
    }

    /// A request in the revision that has no sessions. `params` is an object.
    pub(crate) fn stateless(method: &str, mut params: Value) -> Self {
        params["_meta"][VERSION_KEY] = STATELESS.into();
        if params["_meta"][CAPABILITIES_KEY].is_null() {
            params["_meta"][CAPABILITIES_KEY] = json!({});
        }
        Self::of(json!({ "id": "sparda", "method": method, "params": params }))
    }

    /// A call of the `sparda` tool.
    pub(crate) fn discover(action: &str, command: impl serde::Serialize) -> Self {
        let arguments = json!({ "action": action, "command": command });
        Self::stateless("tools/call", json!({ "name": "sparda", "arguments": arguments }))
    }

    /// Empty in a response.
    pub(crate) fn method(&self) -> &str {
        self.method.as_deref().unwrap_or_default()
    }

    pub(crate) fn is_request(&self) -> bool {
        self.method.is_some() && self.id.is_some()
    }

    pub(crate) fn answers(&self, request: &Self) -> bool {
        self.method.is_none() && self.id.is_some() && self.id == request.id
    }

    /// One member of `params`, or null.
    pub(crate) fn param(&self, name: &str) -> Value {
        let parse = |raw: &RawValue| serde_json::from_str(raw.get()).ok();
        self.params.get(name).map(AsRef::as_ref).and_then(parse).unwrap_or_default()
    }

    /// The whole message, for reading: its numbers may have been rounded.
    pub(crate) fn value(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_default()
    }

    /// The revision that a request names for itself, when it is not part of a session.
    pub(crate) fn version(&self) -> Option<&str> {
        self.version.as_deref()
    }

    /// The same message with one member of `params` replaced.
    pub(crate) fn with_param(&self, name: &str, value: Box<RawValue>) -> Self {
        let mut params = self.params.clone();
        params.insert(name.to_owned(), value);
        self.with_params(&params).expect("a message stays one with other parameters")
    }

    fn with_params(&self, params: &Members) -> Result<Self, serde_json::Error> {
        let mut members: Members = serde_json::from_str(&self.text)?;
        members.insert("params".to_owned(), serde_json::value::to_raw_value(params)?);
        Self::parse(serde_json::to_string(&members)?)
    }

    /// What a request outside a session must repeat in its HTTP headers.
    pub(crate) fn routing_headers(&self) -> HeaderMap {
        let Some(version) = self.version.clone() else { return HeaderMap::new() };
        let subject = if self.method().starts_with("resources/") { "uri" } else { "name" };
        let name = self.param(subject).as_str().map(|name| {
            if name.chars().all(|c| c.is_ascii_graphic()) && !name.starts_with("=?") {
                name.to_owned()
            } else {
                format!("=?base64?{}?=", BASE64_STANDARD.encode(name))
            }
        });
        let headers = [
            ("mcp-protocol-version", Some(version)),
            ("mcp-method", self.method.clone()),
            ("mcp-name", name),
        ];
        let valid = |(name, value): (&str, Option<String>)| {
            Some((name.parse().ok()?, value?.parse().ok()?))
        };
        headers.into_iter().filter_map(valid).collect()
    }
}
