//! Which of a request's headers the app gets to see, and which caller they make it.
//!
//! A client sends the same ones with every call. So they are written out as lines, and what follows
//! from those lines is worked out once and then looked up.

use std::sync::Arc;

use http::{
    HeaderMap, HeaderName, HeaderValue,
    header::{AUTHORIZATION, COOKIE, HOST},
    request::Parts,
};
use quick_cache::{Weighter, sync::Cache};
use sparda_core::{config::Config, order};

use super::{access::KEY, cookies::BalancerCookies};
use crate::base::{
    caller::{self, Caller, CallerId, Connection, DEFAULT_HEADERS, Identity, Principal},
    crypto::Digest,
    settings::SetupError,
};

/// Room for a few thousand callers.
const MOST_BYTES: u64 = 4 << 20;

pub(super) struct Forwarding {
    /// The headers that say who the caller is to the app.
    credentials: Vec<HeaderName>,
    balancer_cookies: BalancerCookies,
    known: Cache<Presented, Known, Bytes>,
}

/// A principal, and its headers as lines of `name:value`, without those of a trace.
type Presented = (Principal, Vec<u8>);

type Header = (HeaderName, HeaderValue);

#[derive(Clone)]
struct Known {
    id: CallerId,
    fingerprint: Digest,
    headers: Arc<HeaderMap>,
}

impl Forwarding {
    pub(super) fn new(config: &Config) -> Result<Self, SetupError> {
        let mut credentials = vec![AUTHORIZATION, COOKIE];
        for name in &config.forward_headers {
            let Some(parsed) = name.parse().ok().filter(may_be_forwarded) else {
                return Err(SetupError(format!("forwardHeaders cannot include {name:?}")));
            };
            if !credentials.contains(&parsed) {
                credentials.push(parsed);
            }
        }
        Ok(Self {
            credentials,
            balancer_cookies: BalancerCookies::new(&config.balancer_cookies),
            known: Cache::with_weighter(1024, MOST_BYTES, Bytes),
        })
    }

    /// `stays_here` says whether an `Authorization` header is for SPARDA alone.
    pub(super) fn caller(
        &self,
        Identity { principal, name, read_only }: Identity,
        head: &Parts,
        connection: Connection,
        stays_here: impl Fn(&HeaderValue) -> bool,
    ) -> Caller {
        let mut lines = Vec::with_capacity(256);
        let mut trace = Vec::new();
        for (name, value) in &head.headers {
            match name.as_str() {
                "authorization" if stays_here(value) => {}
                "cookie" => {
                    if let Some(cookies) = self.balancer_cookies.remove_from(value) {
                        push_line(&mut lines, name, cookies.as_bytes());
                    }
                }
                text if describes_the_way_here(text) || self.credentials.contains(name) => {
                    push_line(&mut lines, name, value.as_bytes());
                }
                "traceparent" | "tracestate" | "baggage" => trace.push((name, value)),
                _ => {}
            }
        }
        // HTTP/2 carries the host in the URI.
        if let Some(host) = head.uri.authority()
            && !head.headers.contains_key(HOST)
        {
            push_line(&mut lines, &HOST, host.as_str().as_bytes());
        }

        let presented = (principal.clone(), lines);
        let Known { id, fingerprint, mut headers } = match self.known.get(&presented) {
            Some(known) => known,
            None => self.get_to_know(presented),
        };
        for (name, value) in trace {
            Arc::make_mut(&mut headers).append(name, value.clone());
        }
        Caller { id, fingerprint, principal, name, read_only, headers, connection }
    }

    /// It is given only what it will be looked up by, so it cannot hand one caller's headers to another.
    fn get_to_know(&self, presented: Presented) -> Known {
        let (principal, lines) = &presented;
        let mut parsed: Vec<_> =
            lines.split(|byte| *byte == b'\n').filter_map(parse_line).collect();
        // actix-web gives a request's headers in no fixed order.
        order::sort_by(&mut parsed, |(one, _), (other, _)| one.as_str().cmp(other.as_str()));
        let fingerprint =
            Digest::of(parsed.iter().flat_map(|(name, value)| [name.as_ref(), value.as_bytes()]));
        let mut headers = HeaderMap::from_iter(parsed.clone());
        let id = self.id(principal, &headers, &parsed);
        for (name, value) in &DEFAULT_HEADERS {
            headers.entry(name).or_insert_with(|| value.clone());
        }
        let known = Known { id, fingerprint, headers: Arc::new(headers) };
        self.known.insert(presented, known.clone());
        known
    }

    fn id(&self, principal: &Principal, headers: &HeaderMap, sorted: &[Header]) -> CallerId {
        let mut parts = Vec::from(principal.parts().map(str::as_bytes));
        for name in &self.credentials {
            // The subject stands for an OAuth token, so a session outlives a refresh or a step up.
            if name == AUTHORIZATION && matches!(principal, Principal::Subject(_)) {
                continue;
            }
            for value in headers.get_all(name) {
                parts.extend([name.as_ref(), value.as_bytes()]);
            }
        }
        // The host can select a tenant, and a proxy that signs users in names them in a header.
        let site = caller::site(headers);
        parts.push(site.as_bytes());
        for (name, value) in sorted.iter().filter(|(name, _)| may_name_a_user(name)) {
            parts.extend([name.as_ref(), value.as_bytes()]);
        }
        Digest::of(parts)
    }
}

/// No header's name holds a colon, and no value a line break.
fn push_line(lines: &mut Vec<u8>, name: &HeaderName, value: &[u8]) {
    lines.extend_from_slice(name.as_ref());
    lines.push(b':');
    lines.extend_from_slice(value);
    lines.push(b'\n');
}

fn parse_line(line: &[u8]) -> Option<Header> {
    let colon = memchr::memchr(b':', line)?;
    let name = HeaderName::from_bytes(&line[..colon]).ok()?;
    Some((name, HeaderValue::from_bytes(&line[colon + 1..]).ok()?))
}

fn may_name_a_user(name: &HeaderName) -> bool {
    let what = name.as_str().strip_prefix("x-forwarded-");
    what.is_some_and(|what| !matches!(what, "for" | "host" | "port" | "proto" | "server"))
}

fn describes_the_way_here(name: &str) -> bool {
    matches!(name, "host" | "forwarded" | "via" | "x-real-ip") || name.starts_with("x-forwarded-")
}

/// SPARDA's own key stays here, and the headers that frame a message describe the MCP request only.
fn may_be_forwarded(name: &HeaderName) -> bool {
    let frames = matches!(name.as_str(), "connection" | "transfer-encoding" | "upgrade" | "te");
    name != KEY && !frames && !name.as_str().starts_with("content-")
}

#[derive(Clone)]
struct Bytes;

impl Weighter<Presented, Known> for Bytes {
    fn weight(&self, (_, lines): &Presented, known: &Known) -> u64 {
        (lines.capacity() + lines.len() + known.headers.len() * 256) as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn caller(forwarding: &Forwarding, headers: &[(&str, &str)]) -> Caller {
        let mut request = http::Request::builder();
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        let (head, ()) = request.body(()).unwrap().into_parts();
        let connection = Connection { peer: None, extensions: None, hides_disconnect: false };
        forwarding.caller(Principal::Key.into(), &head, connection, |_| false)
    }

    #[test]
    fn a_caller_is_known_by_their_headers_in_any_order_and_keeps_no_trace() {
        let forwarding = Forwarding::new(&Config::default()).unwrap();
        let host = ("host", "shop.example");
        let first = caller(&forwarding, &[host, ("cookie", "id=1"), ("baggage", "a=1")]);
        let again = caller(&forwarding, &[host, ("cookie", "id=1")]);
        let reordered = caller(&forwarding, &[("cookie", "id=1"), host]);
        let other = caller(&forwarding, &[host, ("cookie", "id=2")]);

        assert_eq!(first.headers["baggage"], "a=1");
        assert!(!again.headers.contains_key("baggage"));
        assert_eq!((first.id, first.fingerprint), (reordered.id, reordered.fingerprint));
        assert_ne!(first.id, other.id);
        assert_ne!(first.fingerprint, other.fingerprint);
        assert_eq!(other.headers["cookie"], "id=2");
    }
}
