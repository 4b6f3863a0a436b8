//! Tool calls, sent to the app's own port.
//!
//! A running Rocket cannot be called in process, and its local client needs a second instance, with
//! separate state. So each call is a real request. A nonce, good for one use, lets the fairing find
//! the call's ticket: who it is for, and where it may go.

use std::{
    collections::HashMap,
    error::Error,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::{Arc, OnceLock},
};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{HeaderValue, Request};
use http_body_util::{BodyExt, Full};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::{net::TcpStream, sync::mpsc};

use super::own_route::Routes;
use crate::{
    backend::{
        Failure,
        route::{App, AppResponse, Template},
    },
    caller::Connection,
    crypto,
};

pub(super) const NONCE: &str = "x-sparda-call";

const USES_TLS: &str = "SPARDA calls a Rocket app on its own port, in plain HTTP, and this one uses \
                        TLS. End TLS at a proxy in front of the app.";
const NOT_LISTENING: &str = "SPARDA calls a Rocket app on its own port, and this one is not \
                             listening. Launch it, rather than use Rocket's local client.";
const NOT_FIRST: &str = "SPARDA serves only loopback callers here, because an earlier request \
                         fairing would take any caller for a local one. Attach SPARDA first.";

#[derive(Default)]
pub(super) struct Loopback {
    routes: OnceLock<Routes>,
    listener: OnceLock<Listener>,
    /// By nonce. There is at most one for each call in flight.
    tickets: Mutex<HashMap<String, Ticket>>,
}

struct Listener {
    address: SocketAddr,
    uses_tls: bool,
    /// Whether every request fairing sees the caller's address.
    shows_peer: bool,
}

/// What the app's side needs to know of a tool call.
pub(super) struct Ticket {
    pub(super) peer: SocketAddr,
    /// The stand-ins that may take it, by rank and in order.
    pub(super) stand_ins: Vec<isize>,
    outcome: mpsc::Sender<Result<u16, Failure>>,
}

impl Ticket {
    /// Tells the caller how the call ended. The first report stands.
    pub(super) fn report(&self, outcome: Result<u16, Failure>) {
        let _ = self.outcome.try_send(outcome);
    }

    /// Waits until the pipeline gives up on the call, which it does only for reads.
    pub(super) async fn abandoned(&self) {
        self.outcome.closed().await;
    }
}

impl Loopback {
    pub(super) fn learn(&self, routes: Routes) {
        let _ = self.routes.set(routes);
    }

    pub(super) fn open(&self, config: &rocket::Config, shows_peer: bool) {
        let address = SocketAddr::new(config.address, config.port);
        let uses_tls = config.tls_enabled();
        if uses_tls {
            rocket::error!("{}", USES_TLS);
        } else if !shows_peer {
            rocket::warn!("{}", NOT_FIRST);
        }
        let _ = self.listener.set(Listener { address, uses_tls, shows_peer });
    }

    pub(super) fn redeem(&self, nonce: &str) -> Option<Ticket> {
        self.tickets.lock().remove(nonce)
    }
}

impl Listener {
    /// Where to connect on behalf of `peer`, or why not to.
    fn address_for(&self, peer: SocketAddr) -> Result<SocketAddr, &'static str> {
        if self.uses_tls {
            return Err(USES_TLS);
        }
        if !self.shows_peer && !peer.ip().to_canonical().is_loopback() {
            return Err(NOT_FIRST);
        }
        let ip = match self.address.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            ip => ip,
        };
        Ok(SocketAddr::new(ip, self.address.port()))
    }
}

impl App for Arc<Loopback> {
    fn framework(&self) -> Option<&'static str> {
        Some("rocket")
    }

    fn in_process(&self) -> bool {
        true
    }

    fn send<'a>(
        &'a self,
        mut request: Request<Bytes>,
        route: &'a Arc<Template>,
        connection: &'a Connection,
    ) -> BoxFuture<'a, Result<AppResponse, Failure>> {
        Box::pin(async move {
            // With no peer there was no socket, and the configured port may be another program's.
            let (Some(routes), Some(listener), Some(peer)) =
                (self.routes.get(), self.listener.get(), connection.peer)
            else {
                return Err(unreachable(NOT_LISTENING));
            };
            let address = listener.address_for(peer).map_err(unreachable)?;
            let stand_ins = routes.choose(&request, route)?;

            let (outcome, mut reported) = mpsc::channel(1);
            let issued = Issued { loopback: self, nonce: crypto::random_hex::<16>() };
            let nonce = HeaderValue::from_str(&issued.nonce).expect("hexadecimal is a valid value");
            request.headers_mut().insert(NONCE, nonce);
            self.tickets.lock().insert(issued.nonce.clone(), Ticket { peer, stand_ins, outcome });

            let exchanged = exchange(address, request).await;
            if self.redeem(&issued.nonce).is_some() {
                let cause = exchanged.map_or_else(|e| e.to_string(), |it| it.status().to_string());
                return Err(unreachable(&format!("The app did not take the request: {cause}.")));
            }
            // Rocket closes connections when its grace period ends, but lets handlers run on.
            match (exchanged, reported.recv().await) {
                (_, Some(Err(failure))) => Err(failure),
                (Ok(response), _) => Ok(response),
                (Err(error), Some(Ok(status))) => {
                    Err(Failure::Unreadable { status, reason: format!("was lost: {error}.") })
                }
                (Err(error), None) => Err(Failure::Interrupted(error.to_string())),
            }
        })
    }
}

fn unreachable(reason: &str) -> Failure {
    Failure::Unreachable(format!("{reason} Nothing was called."))
}

/// Withdraws a ticket whose call is given up.
struct Issued<'a> {
    loopback: &'a Loopback,
    nonce: String,
}

impl Drop for Issued<'_> {
    fn drop(&mut self) {
        self.loopback.redeem(&self.nonce);
    }
}

/// Connections are not reused: one that the app had just closed would leave a write in doubt.
async fn exchange(
    address: SocketAddr,
    request: Request<Bytes>,
) -> Result<AppResponse, Box<dyn Error + Send + Sync>> {
    let stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    let response = sender.send_request(request.map(Full::new)).await?;
    Ok(response.map(|body| body.map_err(Into::into).boxed_unsync()))
}

#[cfg(test)]
mod tests {
    use super::{Listener, USES_TLS};

    fn address_for(bound: &str, uses_tls: bool) -> Result<String, &'static str> {
        let listener = Listener { address: bound.parse().unwrap(), uses_tls, shows_peer: true };
        listener.address_for("127.0.0.1:1".parse().unwrap()).map(|address| address.to_string())
    }

    #[test]
    fn an_unspecified_address_is_called_on_loopback_and_tls_is_refused() {
        assert_eq!(address_for("0.0.0.0:80", false).unwrap(), "127.0.0.1:80");
        assert_eq!(address_for("[::]:80", false).unwrap(), "[::1]:80");
        assert_eq!(address_for("127.0.0.2:80", false).unwrap(), "127.0.0.2:80");
        assert_eq!(address_for("127.0.0.1:80", true), Err(USES_TLS));
    }
}
