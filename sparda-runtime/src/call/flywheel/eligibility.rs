//! What may be recycled, and for whom.

use std::{net::IpAddr, time::Duration};

use http::header::{AGE, CACHE_CONTROL, CONTENT_TYPE, EXPIRES, PRAGMA, SET_COOKIE, VARY};
use jiff::fmt::rfc2822::DateTimeParser;

use crate::{
    base::{
        caller::{Caller, CallerId},
        clock,
    },
    exchange::backend::{Reply, Request},
};

/// Why a write could reach the app's data without this process noticing.
pub(super) fn unseen_writes(in_process: bool, caller: Option<&Caller>) -> Option<&'static str> {
    if !in_process {
        return Some(
            "The app runs in another process, so its other writes cannot be seen. \
             Only reads with `recycle_ms` or `max-age` are recycled, or all with SPARDA_FLYWHEEL=on.",
        );
    }
    (!caller?.is_local()).then_some(
        "The caller is not known to be on this machine, so the app may have replicas whose writes \
         cannot be seen. Only reads with `recycle_ms` or `max-age` are recycled, or all with \
         SPARDA_REDIS_URL or SPARDA_FLYWHEEL=on.",
    )
}

/// Everything that the app could base its answer on.
pub(super) fn key(caller: &Caller, tool: u64, request: &Request) -> Vec<u8> {
    let mut key = Vec::with_capacity(112 + request.target.len() + request.body.len());
    key.extend_from_slice(&caller.id.0);
    key.extend_from_slice(&caller.fingerprint.0);
    key.extend_from_slice(&tool.to_le_bytes());
    let mut add = |part: &[u8]| {
        key.extend_from_slice(&part.len().to_le_bytes());
        key.extend_from_slice(part);
    };
    match caller.connection.peer.map(|peer| peer.ip()) {
        Some(IpAddr::V4(address)) => add(&address.octets()),
        Some(IpAddr::V6(address)) => add(&address.octets()),
        None => add(&[]),
    }
    add(request.target.as_bytes());
    add(&request.body);
    for (name, value) in &request.headers {
        add(name.as_ref());
        add(value.as_bytes());
    }
    key
}

pub(super) fn is_key_of(key: &[u8], caller: CallerId) -> bool {
    key.starts_with(&caller.0)
}

/// What a reply's headers say about reusing it.
pub(super) struct Freshness {
    /// How long until it expires.
    pub(super) left: Duration,
    /// Whether the app says outright that it is good for that long.
    pub(super) has_max_age: bool,
}

/// `None` if the reply must not be kept.
pub(super) fn freshness(reply: &Reply) -> Option<Freshness> {
    let headers = &reply.headers;
    let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let is_stream = text(CONTENT_TYPE).is_some_and(|name| name.starts_with("text/event-stream"));
    // Attachments are neither compared nor weighed.
    let has_attachments = !reply.attachments.is_empty();
    if reply.status != 200 || is_stream || has_attachments || headers.contains_key(SET_COOKIE) {
        return None;
    }
    let mut max_age = None;
    for value in [CACHE_CONTROL, PRAGMA, VARY].iter().flat_map(|name| headers.get_all(name)) {
        for directive in value.to_str().ok()?.to_ascii_lowercase().split(',').map(str::trim) {
            match directive.split_once('=').unwrap_or((directive, "")) {
                ("no-store" | "no-cache" | "*", _) => return None,
                ("max-age", seconds) => {
                    let seconds: u64 = seconds.trim_matches('"').parse().ok()?;
                    max_age = Some(max_age.map_or(seconds, |other| seconds.min(other)));
                }
                _ => {}
            }
        }
    }
    let left = match (max_age, text(EXPIRES)) {
        (Some(seconds), _) => {
            let age = text(AGE).and_then(|age| age.parse().ok()).unwrap_or(0);
            Duration::from_secs(seconds.saturating_sub(age))
        }
        (None, Some(date)) => {
            let expires = DateTimeParser::new().parse_timestamp(date).ok()?.as_millisecond();
            Duration::from_millis(u64::try_from(expires).ok()?.saturating_sub(clock::unix_ms()))
        }
        (None, None) => Duration::MAX,
    };
    (!left.is_zero()).then_some(Freshness { left, has_max_age: max_age.is_some() })
}
