//! Who is asking, and which of their headers the app gets to see.

use http::{
    HeaderMap, HeaderName, HeaderValue,
    header::{AUTHORIZATION, COOKIE, FORWARDED, HOST, VIA, WWW_AUTHENTICATE},
    request::Parts,
};
use sparda_core::config::Auth;

use super::{Response, keys::Keys, refuse};
use crate::{
    Tools,
    caller::{Caller, Connection, Principal},
    crypto::Digest,
    settings::{Settings, SetupError},
    state::Role,
};

const KEY: HeaderName = HeaderName::from_static("x-sparda-key");

pub(super) struct Access {
    auth: Auth,
    agent: Keys,
    operator: Keys,
    /// The headers that say who the caller is to the app.
    credentials: Vec<HeaderName>,
}

impl Access {
    pub(super) fn new(tools: &Tools, settings: &Settings) -> Result<Self, SetupError> {
        let load = |role| Keys::load(role, tools, settings.state_dir.as_deref());
        let (agent, operator) = (load(Role::Agent)?, load(Role::Operator)?);
        let auth = settings.config.auth;
        let problem = match auth {
            Auth::Oauth => Some("\"auth\": \"oauth\" needs the cargo feature `oauth`"),
            Auth::Key if agent.is_empty() => {
                Some("there is no agent key: set SPARDA_KEY, or run `cargo sparda init`")
            }
            _ if agent.overlaps(&operator) => Some(
                "the agent key is also the operator key, so an agent could approve its own writes",
            ),
            _ => None,
        };
        problem.map_or(Ok(()), |problem| Err(SetupError(problem.to_owned())))?;

        let mut credentials = vec![AUTHORIZATION, COOKIE];
        for name in &settings.config.forward_headers {
            let parsed = name.parse().ok().filter(|name: &HeaderName| may_be_forwarded(name));
            let parsed = parsed
                .ok_or_else(|| SetupError(format!("forwardHeaders cannot include {name:?}")))?;
            if !credentials.contains(&parsed) {
                credentials.push(parsed);
            }
        }
        Ok(Self { auth, agent, operator, credentials })
    }

    pub(super) async fn agent(
        &self,
        head: &Parts,
        connection: Connection,
    ) -> Result<Caller, Box<Response>> {
        if self.is_operator(head) {
            return Err(unauthorized(
                "That is the operator key. Tools are called with the agent key.",
            ));
        }
        let principal = match presented_key(&head.headers) {
            _ if self.auth == Auth::None => Principal::Anonymous,
            Some(key) if self.agent.accepts(key) => Principal::Key,
            _ => {
                return Err(unauthorized(
                    "Send the agent key (SPARDA_KEY, or the file .sparda/key) in the x-sparda-key header.",
                ));
            }
        };
        Ok(self.caller(principal, head, connection))
    }

    pub(super) fn is_operator(&self, head: &Parts) -> bool {
        presented_key(&head.headers).is_some_and(|key| self.operator.accepts(key))
    }

    fn caller(&self, principal: Principal, head: &Parts, connection: Connection) -> Caller {
        let mut headers = HeaderMap::with_capacity(6);
        for (name, value) in &head.headers {
            let is_ours = |key| self.agent.accepts(key) || self.operator.accepts(key);
            let passes = self.credentials.contains(name) || describes_the_way_here(name);
            if passes && !(name == AUTHORIZATION && bearer(value).is_some_and(is_ours)) {
                headers.append(name, value.clone());
            }
        }
        // HTTP/2 carries the host in the URI.
        if let Some(host) = head.uri.authority().and_then(|host| host.as_str().parse().ok()) {
            headers.entry(HOST).or_insert(host);
        }
        let who = principal.to_string();
        let mut identity = vec![who.as_bytes()];
        for name in &self.credentials {
            identity
                .extend(headers.get_all(name).iter().flat_map(|v| [name.as_ref(), v.as_bytes()]));
        }
        let id = Digest::of(identity);
        Caller { id, principal, headers, connection }
    }
}

fn presented_key(headers: &HeaderMap) -> Option<&[u8]> {
    headers.get(KEY).map(HeaderValue::as_bytes).or_else(|| bearer(headers.get(AUTHORIZATION)?))
}

fn bearer(authorization: &HeaderValue) -> Option<&[u8]> {
    let (scheme, token) = authorization.as_bytes().split_at_checked("Bearer ".len())?;
    scheme.eq_ignore_ascii_case(b"Bearer ").then(|| token.trim_ascii())
}

/// Host, proxies and trace: forwarded, but no part of who the caller is.
fn describes_the_way_here(name: &HeaderName) -> bool {
    [HOST, FORWARDED, VIA].contains(name)
        || name.as_str().starts_with("x-forwarded-")
        || matches!(name.as_str(), "x-real-ip" | "traceparent" | "tracestate" | "baggage")
}

/// SPARDA's own key stays here, and the headers that frame a message describe the MCP request only.
fn may_be_forwarded(name: &HeaderName) -> bool {
    let frames = matches!(name.as_str(), "connection" | "transfer-encoding" | "upgrade" | "te");
    name != KEY && !frames && !name.as_str().starts_with("content-")
}

pub(super) fn unauthorized(message: &str) -> Box<Response> {
    let mut response = refuse(401, message);
    response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    Box::new(response)
}
