//! Who is asking.

use std::sync::Arc;

use http::{
    HeaderMap, HeaderName, HeaderValue,
    header::{AUTHORIZATION, WWW_AUTHENTICATE},
    request::Parts,
};
use rmcp::{ErrorData, model::JsonRpcError};
use serde_json::json;
use sparda_core::{config::Auth, state::Role};

use super::{Response, forwarding::Forwarding, keys::Keys, oauth::ResourceServer, refuse, respond};
use crate::base::{
    caller::{Caller, Connection, Principal},
    settings::{Settings, SetupError},
    tools::Tools,
};

pub(super) const KEY: HeaderName = HeaderName::from_static("x-sparda-key");

pub(crate) struct Access {
    auth: Auth,
    keys: Arc<Keys>,
    pub(super) oauth: Option<ResourceServer>,
    /// An OAuth token was issued for this endpoint, so it goes to no other process.
    withholds_authorization: bool,
    forwarding: Forwarding,
}

impl Access {
    pub(crate) fn new(
        tools: &Tools,
        settings: &Settings,
        in_process: bool,
    ) -> Result<Self, SetupError> {
        let (auth, keys) =
            (settings.config.auth, Keys::load(tools, settings.state_dir.as_deref())?);
        if auth == Auth::Key && !keys.has(Role::Agent) {
            let problem = "there is no agent key: set SPARDA_KEY, or run `cargo sparda init`";
            return Err(SetupError(problem.to_owned()));
        }
        let oauth = settings.config.oauth.as_ref().filter(|_| auth == Auth::Oauth);
        let oauth = oauth.map(|config| ResourceServer::new(config, tools)).transpose()?;
        let withholds_authorization = oauth.is_some() && !in_process;
        let forwarding = Forwarding::new(&settings.config)?;
        Ok(Self { auth, keys, oauth, withholds_authorization, forwarding })
    }

    /// Whose key a request carries. An OAuth token is no key, and must not cause the files to be read.
    pub(crate) async fn role(&self, head: &Parts, is_mcp: bool) -> Option<Role> {
        let key = presented_key(&head.headers)?;
        if self.auth == Auth::Key || !is_mcp {
            self.keys.current_role_of(key).await
        } else {
            self.keys.role_of(key)
        }
    }

    /// As [`Access::agent`], for a request that speaks MCP.
    ///
    /// In MCP, a 401 tells a client to begin OAuth. With no metadata to follow, it guesses at paths
    /// of the app, posts to its `/register`, and reports how that went. Claude Code also hides the
    /// message of a 403. So a refused key gets 400, whose message is shown.
    pub(crate) async fn mcp_client(
        &self,
        role: Option<Role>,
        head: &Parts,
        connection: Connection,
    ) -> Result<Caller, Box<Response>> {
        if let Some(problem) = self.problem_with_key(role, &head.headers) {
            let error = ErrorData::invalid_request(problem, Some(json!({ "status": 401 })));
            let body = crate::base::json::to_string(&JsonRpcError::new(None, error));
            return Err(Box::new(respond(400, "application/json", body)));
        }
        self.agent(role, head, connection).await
    }

    pub(crate) async fn agent(
        &self,
        role: Option<Role>,
        head: &Parts,
        connection: Connection,
    ) -> Result<Caller, Box<Response>> {
        if let Some(problem) = self.problem_with_key(role, &head.headers) {
            return Err(unauthorized(problem));
        }
        let identity = match &self.oauth {
            Some(oauth) => oauth.identify(&head.headers).await?,
            None if self.auth == Auth::None => Principal::Anonymous.into(),
            None => Principal::Key.into(),
        };
        Ok(self.forwarding.caller(identity, head, connection, |value| self.stays_here(value)))
    }

    fn stays_here(&self, authorization: &HeaderValue) -> bool {
        self.withholds_authorization
            || bearer(authorization).is_some_and(|key| self.keys.role_of(key).is_some())
    }

    fn problem_with_key(&self, role: Option<Role>, headers: &HeaderMap) -> Option<&'static str> {
        match role {
            Some(Role::Agent) => None,
            Some(Role::Operator) => Some("That is the operator key, which cannot call tools."),
            None if self.auth != Auth::Key => None,
            None if headers.contains_key(KEY) => Some(
                "The x-sparda-key header does not hold the agent key (SPARDA_KEY, or the file .sparda/key).",
            ),
            None => Some(
                "Send the agent key (SPARDA_KEY, or the file .sparda/key) in the x-sparda-key header.",
            ),
        }
    }

    pub(crate) fn operator(&self, role: Option<Role>) -> Result<(), Box<Response>> {
        let problem = match role {
            Some(Role::Operator) => return Ok(()),
            _ if self.keys.has(Role::Operator) => "This needs the operator key",
            _ => "This needs the operator key, and the app has been given none",
        };
        Err(unauthorized(&format!("{problem} (SPARDA_OPERATOR_KEY, or .sparda/operator-key).")))
    }
}

fn presented_key(headers: &HeaderMap) -> Option<&[u8]> {
    headers.get(KEY).map(HeaderValue::as_bytes).or_else(|| bearer(headers.get(AUTHORIZATION)?))
}

pub(crate) fn bearer(authorization: &HeaderValue) -> Option<&[u8]> {
    let (scheme, token) = authorization.as_bytes().split_at_checked("Bearer ".len())?;
    scheme.eq_ignore_ascii_case(b"Bearer ").then(|| token.trim_ascii())
}

fn unauthorized(message: &str) -> Box<Response> {
    let mut response = refuse(401, message);
    response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    Box::new(response)
}
