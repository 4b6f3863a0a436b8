//! Who a call is made for.

use std::{
    fmt,
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use http::{Extensions, HeaderMap, header::HOST, uri::Authority};

use crate::crypto::Digest;

/// Whoever proved their right to use `/mcp`. Rate limits are theirs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Principal {
    /// Anyone, under `"auth": "none"`.
    Anonymous,
    /// The holder of the agent key.
    Key,
}

impl fmt::Display for Principal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Anonymous => "anonymous",
            Self::Key => "key",
        })
    }
}

/// A principal together with the credentials that it forwards to the app. Tokens, events, cached
/// answers and sessions belong to one of these.
pub(crate) type CallerId = Digest;

/// One request's caller, and what the app would have seen had they called it directly.
#[derive(Clone)]
pub(crate) struct Caller {
    pub(crate) id: CallerId,
    pub(crate) principal: Principal,
    /// Credentials, host, proxy and trace headers. Never a key of SPARDA's.
    pub(crate) headers: HeaderMap,
    pub(crate) connection: Connection,
}

impl Caller {
    /// Takes `traceparent`, `tracestate` and `baggage` from a request's `_meta`, where MCP puts them.
    pub(crate) fn continue_trace(&mut self, values: [Option<&str>; 3]) {
        for (name, value) in ["traceparent", "tracestate", "baggage"].into_iter().zip(values) {
            if let Some(value) = value.and_then(|value| value.parse().ok()) {
                self.headers.insert(name, value);
            }
        }
    }

    /// Whether the caller addressed this machine from itself, with no sign of a proxy between.
    pub(crate) fn is_local(&self) -> bool {
        let is_proxys = |name: &str| {
            matches!(name, "forwarded" | "via" | "x-real-ip") || name.starts_with("x-forwarded-")
        };
        let host = self.headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
        let name =
            host.rsplit_once(':').filter(|_| !host.ends_with(']')).map_or(host, |(name, _)| name);
        is_loopback(name)
            && !self.headers.keys().any(|name| is_proxys(name.as_str()))
            && self.connection.peer.is_none_or(|peer| peer.ip().to_canonical().is_loopback())
    }

    /// The host name that the caller addressed, which in some apps selects the tenant.
    pub(crate) fn site(&self) -> String {
        let host = self.headers.get("x-forwarded-host").or_else(|| self.headers.get(HOST));
        let Some(host) = host.map(|host| host.as_bytes()) else { return String::new() };
        match Authority::try_from(host) {
            Ok(authority) => authority.host().to_ascii_lowercase(),
            Err(_) => String::from_utf8_lossy(host).into_owned(),
        }
    }
}

/// What a framework knows about the connection that a request came on.
#[derive(Clone, Default)]
pub(crate) struct Connection {
    pub(crate) peer: Option<SocketAddr>,
    /// The framework's own record of it, to be handed back with each call to the app.
    pub(crate) extensions: Option<Arc<Extensions>>,
}

/// Whether a host name or address, with no port, is this machine's own.
pub(crate) fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}
