//! Who a call is made for.

use std::{
    borrow::Cow,
    fmt,
    net::{IpAddr, SocketAddr},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use http::{
    Extensions, HeaderMap, HeaderName, HeaderValue,
    header::{ACCEPT, AUTHORIZATION, COOKIE, HOST, USER_AGENT},
};

use super::{crypto::Digest, refusal::Refusal, text};

static FORWARDED_HOST: HeaderName = HeaderName::from_static("x-forwarded-host");

/// What a request to the app carries where its caller has said nothing.
pub(crate) static DEFAULT_HEADERS: [(HeaderName, HeaderValue); 2] = [
    (ACCEPT, HeaderValue::from_static("application/json, */*;q=0.8")),
    (USER_AGENT, HeaderValue::from_static(concat!("sparda/", env!("CARGO_PKG_VERSION")))),
];

/// Whoever proved their right to use `/mcp`. Rate limits are theirs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Principal {
    /// Anyone, under `"auth": "none"`.
    Anonymous,
    /// The holder of the agent key.
    Key,
    /// The subject of an OAuth token.
    #[cfg_attr(not(feature = "oauth"), expect(dead_code))]
    Subject(Arc<str>),
}

impl Principal {
    /// Its kind, and its name within that kind.
    pub(crate) fn parts(&self) -> [&str; 2] {
        match self {
            Self::Anonymous => ["anonymous", ""],
            Self::Key => ["key", ""],
            Self::Subject(subject) => ["oauth", subject],
        }
    }
}

impl fmt::Display for Principal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.parts() {
            [kind, ""] => f.write_str(kind),
            [kind, name] => write!(f, "{kind}:{}", text::inert(name)),
        }
    }
}

/// What a key or an access token shows about a request.
pub(crate) struct Identity {
    pub(crate) principal: Principal,
    pub(crate) name: Option<Arc<str>>,
    pub(crate) read_only: Option<Arc<ReadOnly>>,
}

impl From<Principal> for Identity {
    fn from(principal: Principal) -> Self {
        Self { principal, name: None, read_only: None }
    }
}

/// A principal together with the credentials that it forwards to the app. Tokens, events, cached
/// answers and sessions belong to one of these.
pub(crate) type CallerId = Digest;

/// One request's caller, and what the app would have seen had they called it directly.
#[derive(Clone)]
pub(crate) struct Caller {
    pub(crate) id: CallerId,
    /// Stands for all of the headers but a trace's. The id leaves out some that the app could base an
    /// answer on: under OAuth it stands for a subject, whose tokens may have different rights.
    pub(crate) fingerprint: Digest,
    pub(crate) principal: Principal,
    /// What an access token calls its subject.
    pub(crate) name: Option<Arc<str>>,
    pub(crate) read_only: Option<Arc<ReadOnly>>,
    /// Credentials, host, proxy and trace headers, and the defaults. Never a key of SPARDA's.
    pub(crate) headers: Arc<HeaderMap>,
    pub(crate) connection: Connection,
}

impl Caller {
    /// Refuses a caller whose token lacks the scope for writes.
    pub(crate) fn may_write(&self) -> Result<(), Refusal> {
        let Some(ReadOnly { missing_scope, refused }) = self.read_only.as_deref() else {
            return Ok(());
        };
        refused.store(true, Relaxed);
        Err(Refusal::new(403, format_args!("Writes need the scope {missing_scope}.")))
    }

    /// A challenge for the write scope replaces the response, which must not have begun by then.
    pub(crate) fn may_be_streamed_to(&self) -> bool {
        self.read_only.is_none()
    }

    /// Takes `traceparent`, `tracestate` and `baggage` from a request's `_meta`, where MCP puts them.
    pub(crate) fn continue_trace(&mut self, values: [Option<&str>; 3]) {
        for (name, value) in ["traceparent", "tracestate", "baggage"].into_iter().zip(values) {
            if let Some(value) = value.and_then(|value| value.parse().ok()) {
                Arc::make_mut(&mut self.headers).insert(name, value);
            }
        }
    }

    /// Whether the caller addressed this machine from itself, with no sign of a proxy between.
    /// A request whose peer is not known could have come from anywhere.
    pub(crate) fn is_local(&self) -> bool {
        let is_proxys = |name: &str| {
            matches!(name, "forwarded" | "via" | "x-real-ip") || name.starts_with("x-forwarded-")
        };
        is_loopback(&site(&self.headers))
            && !self.headers.keys().any(|name| is_proxys(name.as_str()))
            && self.connection.peer.is_some_and(|peer| peer.ip().to_canonical().is_loopback())
    }

    /// Whether several users may share this id, because only the app's own connection info, such as
    /// a client certificate, tells them apart. They get nothing that they cannot name.
    pub(crate) fn is_indistinct(&self) -> bool {
        self.connection.is_opaque()
            && !self.headers.contains_key(AUTHORIZATION)
            && !self.headers.contains_key(COOKIE)
    }

    pub(crate) fn site(&self) -> String {
        site(&self.headers).into_owned()
    }
}

/// The host name that a request addressed, which in some apps selects the tenant.
pub(crate) fn site(headers: &HeaderMap) -> Cow<'_, str> {
    let host = headers.get(&FORWARDED_HOST).or_else(|| headers.get(HOST));
    match String::from_utf8_lossy(host.map_or(&[], HeaderValue::as_bytes)) {
        Cow::Borrowed(host) => match host.rsplit_once(':') {
            Some((name, port)) if port.parse::<u16>().is_ok() => name.into(),
            _ => host.into(),
        },
        garbled => garbled,
    }
}

/// Marks one request whose OAuth token lacks the scope for writes. Only the pipeline can tell that a
/// call leads to a write, and only the endpoint can answer with a challenge: this joins the two.
pub(crate) struct ReadOnly {
    missing_scope: Arc<str>,
    refused: AtomicBool,
}

impl ReadOnly {
    #[cfg(feature = "oauth")]
    pub(crate) fn new(missing_scope: &Arc<str>) -> Arc<Self> {
        Arc::new(Self { missing_scope: missing_scope.clone(), refused: AtomicBool::new(false) })
    }

    pub(crate) fn was_refused_a_write(&self) -> bool {
        self.refused.load(Relaxed)
    }
}

/// What a framework knows about the connection that a request came on.
#[derive(Clone)]
pub(crate) struct Connection {
    pub(crate) peer: Option<SocketAddr>,
    /// The framework's own record of it, to be handed back with each call to the app.
    pub(crate) extensions: Option<Arc<Extensions>>,
    /// Whether the server goes on waiting for a response after its client has left.
    pub(crate) hides_disconnect: bool,
}

impl Connection {
    /// Whether the app has its own type of connection info, which SPARDA cannot look into.
    pub(crate) fn is_opaque(&self) -> bool {
        self.peer.is_none() && self.extensions.is_some()
    }
}

/// Whether a host name or address, with no port, is this machine's own.
pub(crate) fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}
