//! The servers that `SPARDA_REDIS_URL` names, and how a connection to one is opened.

use std::{io, sync::Arc, time::Duration};

use redis::{
    AsyncConnectionConfig, Client, ConnectionAddr, ConnectionInfo, IntoConnectionInfo,
    RedisConnectionInfo, RedisResult, aio::MultiplexedConnection,
};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::tls::Tls;
use crate::base::{settings::SetupError, tools::Tools};

/// How long Redis may take over a command before it is given up for lost.
pub(super) const PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct Servers {
    /// At least one.
    pub(super) given: Vec<ConnectionAddr>,
    /// The user, the password and the database.
    pub(super) login: RedisConnectionInfo,
    tls: Option<Tls>,
}

#[derive(Clone)]
pub(super) struct Connection {
    pub(super) commands: MultiplexedConnection,
    /// Under TLS, the task that has the socket. Left to itself, it would wait for a stalled server.
    _driver: Option<Arc<AbortOnDropHandle<()>>>,
}

impl Servers {
    /// Its errors never quote `url`, which may hold a password.
    pub(super) fn new(url: &str, tools: &Tools) -> Result<Self, SetupError> {
        let (scheme, rest) = url.split_once("://").ok_or_else(unreadable)?;
        let is_tls = matches!(scheme, "rediss" | "valkeys");
        let hosts = each_host(if is_tls { "redis" } else { scheme }, rest);
        let hosts = hosts.map_err(|_| unreadable())?;
        let tls = match hosts[0].addr() {
            ConnectionAddr::Tcp(name, _) if is_tls => Some(Tls::new(name, tools)?),
            _ => None,
        };
        Ok(Self {
            given: hosts.iter().map(|host| host.addr().clone()).collect(),
            login: hosts[0].redis_settings().clone(),
            tls,
        })
    }

    /// Opens a new connection, for commands that take up to `longest`.
    pub(super) async fn dial(
        &self,
        address: &ConnectionAddr,
        login: &RedisConnectionInfo,
        longest: Duration,
    ) -> RedisResult<Connection> {
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(PATIENCE))
            .set_response_timeout(Some(longest));
        let (Some(tls), ConnectionAddr::Tcp(host, port)) = (&self.tls, address) else {
            let server = address.clone().into_connection_info()?.set_redis_settings(login.clone());
            let client = Client::open(server)?;
            let commands = client.get_multiplexed_async_connection_with_config(&config).await?;
            return Ok(Connection { commands, _driver: None });
        };
        let dialling = async {
            let stream = tls.connect(host, *port).await?;
            MultiplexedConnection::new_with_config(login, stream, config).await
        };
        let (commands, driver) = timeout(PATIENCE, dialling).await.map_err(io::Error::from)??;
        let driver = AbortOnDropHandle::new(tokio::spawn(driver));
        Ok(Connection { commands, _driver: Some(Arc::new(driver)) })
    }
}

/// Reads a URL whose hosts are separated by commas, as one URL for each.
fn each_host(scheme: &str, rest: &str) -> RedisResult<Vec<ConnectionInfo>> {
    let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let (login, hosts) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
    hosts
        .split(',')
        .map(|host| format!("{scheme}://{login}{}{path}", host.trim()).parse())
        .collect()
}

fn unreadable() -> SetupError {
    let expected = "redis[s]://[[user]:password@]host[:port][,host[:port]...][/database]";
    SetupError(format!("SPARDA_REDIS_URL cannot be read: expected {expected}"))
}
