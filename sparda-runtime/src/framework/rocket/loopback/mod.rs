//! Tool calls, sent to the app's own port.
//!
//! A running Rocket cannot be called in process, and its local client needs a second instance, with
//! separate state. So each call is a real request. A nonce, good for one use, lets the fairing find
//! the call's ticket: who it is for, and where it may go.
//!
//! Connections are kept, and the app may close one just as a call sets out on it. The ticket leaves
//! no doubt: if it can still be withdrawn, no handler has run, and none will.

use std::{
    collections::HashMap,
    error::Error,
    future::ready,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::{Arc, OnceLock},
};

use bytes::Bytes;
use futures_util::{FutureExt, future::BoxFuture};
use http::{HeaderValue, Request};
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use rocket::{Orbit, Rocket, Shutdown};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
    sync::mpsc,
};

use super::{own_route::Routes, tls::Tls};
use crate::{
    base::{caller::Connection, crypto},
    exchange::backend::{
        Failure,
        route::{App, AppResponse, Template},
    },
};

pub(super) const NONCE: &str = "x-sparda-call";

const MOST_KEPT: usize = 64;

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
    /// Some may still be carrying a reply.
    kept: Mutex<Vec<Sender>>,
}

type Sender = SendRequest<Full<Bytes>>;

struct Listener {
    address: SocketAddr,
    /// `Err` says why its TLS cannot be spoken.
    tls: Result<Option<Tls>, String>,
    /// Whether every request fairing sees the caller's address.
    shows_peer: bool,
    shutdown: Shutdown,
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

    pub(super) fn open(&self, rocket: &Rocket<Orbit>, shows_peer: bool) {
        let (config, shutdown) = (rocket.config(), rocket.shutdown());
        let address = SocketAddr::new(reachable(config.address), config.port);
        let tls = config.tls_enabled().then(|| Tls::new(config)).transpose().map_err(|problem| {
            format!("SPARDA calls a Rocket app on its own port. This one uses TLS, and {problem}.")
        });
        if let Err(problem) = &tls {
            rocket::error!("{}", problem);
        } else if !shows_peer {
            rocket::warn!("{}", NOT_FIRST);
        }
        let _ = self.listener.set(Listener { address, tls, shows_peer, shutdown });
    }

    pub(super) fn redeem(&self, nonce: &str) -> Option<Ticket> {
        self.tickets.lock().remove(nonce)
    }
}

/// Where to reach a listener that is bound to `ip`.
fn reachable(ip: IpAddr) -> IpAddr {
    match ip {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        ip => ip,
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
        request: Request<Bytes>,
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
            let tls = listener.tls.as_ref().map_err(|problem| unreachable(problem))?;
            if !listener.shows_peer && !peer.ip().to_canonical().is_loopback() {
                return Err(unreachable(NOT_FIRST));
            }
            let stand_ins = routes.choose(&request, route)?;

            if let Some(kept) = self.take_kept() {
                let sender = ready(Ok(kept));
                let sent = self.attempt(listener, sender, request.clone(), peer, &stand_ins).await;
                if !matches!(sent, Err(Failure::Unreachable(_))) {
                    return sent;
                }
            }
            // Boxed, so that a call on a kept connection does not carry the room for a handshake.
            let sender = Box::pin(connect(listener.address, tls.as_ref()));
            self.attempt(listener, sender, request, peer, &stand_ins).await
        })
    }
}

impl Loopback {
    /// Sends the request once. After [`Failure::Unreachable`], it can be sent again.
    async fn attempt(
        &self,
        listener: &Listener,
        sender: impl Future<Output = Result<Sender, BoxError>>,
        mut request: Request<Bytes>,
        peer: SocketAddr,
        stand_ins: &[isize],
    ) -> Result<AppResponse, Failure> {
        let (outcome, mut reported) = mpsc::channel(1);
        let issued = Issued { loopback: self, nonce: crypto::random_hex::<16>() };
        let nonce = HeaderValue::from_str(&issued.nonce).expect("hexadecimal is a valid value");
        request.headers_mut().insert(NONCE, nonce);
        let ticket = Ticket { peer, stand_ins: stand_ins.to_vec(), outcome };
        self.tickets.lock().insert(issued.nonce.clone(), ticket);

        // A Rocket that is stopping leaves new connections waiting, and its stop waits for writes.
        let too_late = listener.shutdown.clone().map(|()| self.redeem(&issued.nonce));
        let exchanging = async {
            let mut sender = sender.await?;
            let response = sender.send_request(request.map(Full::new)).await?;
            Ok::<_, BoxError>((sender, response))
        };
        let exchanged = tokio::select! {
            biased;
            Some(_) = too_late => return Err(unreachable("The app is stopping.")),
            exchanged = exchanging => exchanged,
        };
        if self.redeem(&issued.nonce).is_some() {
            let cause = exchanged.map_or_else(|e| e.to_string(), |it| it.1.status().to_string());
            return Err(unreachable(&format!("The app did not take the request: {cause}.")));
        }
        // Rocket closes connections when its grace period ends, but lets handlers run on.
        match (exchanged, reported.recv().await) {
            (_, Some(Err(failure))) => Err(failure),
            (Ok((sender, response)), _) => {
                self.keep(sender);
                Ok(response.map(|body| body.map_err(Into::into).boxed_unsync()))
            }
            (Err(error), Some(Ok(status))) => {
                Err(Failure::Unreadable { status, reason: format!("was lost: {error}.") })
            }
            (Err(error), None) => Err(Failure::Interrupted(error.to_string())),
        }
    }

    fn keep(&self, sender: Sender) {
        let mut kept = self.kept.lock();
        if kept.len() < MOST_KEPT {
            kept.push(sender);
        }
    }

    fn take_kept(&self) -> Option<Sender> {
        let mut kept = self.kept.lock();
        kept.retain(|sender| !sender.is_closed());
        let latest = kept.iter().rposition(Sender::is_ready)?;
        Some(kept.swap_remove(latest))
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

type BoxError = Box<dyn Error + Send + Sync>;

async fn connect(address: SocketAddr, tls: Option<&Tls>) -> Result<Sender, BoxError> {
    let stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    match tls {
        Some(tls) => handshake(tls.secure(stream).await?).await,
        None => handshake(stream).await,
    }
}

async fn handshake<S>(stream: S) -> Result<Sender, BoxError>
where
    S: AsyncRead + AsyncWrite + Send + Unpin + 'static,
{
    let (sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    Ok(sender)
}

#[cfg(test)]
mod tests;
