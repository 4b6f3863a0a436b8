//! Finds the primary that has the app's keys: the server in the URL, or the one that a Cluster or
//! Sentinels point to. Each server says for itself which kind it is.
//!
//! The keys share one hash tag, so even in a Cluster a single primary has them all. That leaves
//! no use for the `redis` crate's Cluster client, which sends a command again after a lost reply.

use std::{
    collections::HashMap,
    io, iter,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use parking_lot::Mutex;
use redis::{
    ConnectionAddr, FromRedisValue, RedisConnectionInfo, RedisError, RedisResult, Value, cmd,
};
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use super::{
    LISTENING, PULSE,
    servers::{Connection, PATIENCE, Servers},
};
use crate::base::{settings::SetupError, tools::Tools};

pub(super) struct Locator {
    pub(super) servers: Servers,
    /// Any key of the app's.
    key: String,
    /// The name under which Sentinels know the primary.
    master: Option<String>,
    /// The arguments of `AUTH` for a server that is asked the way.
    credentials: Vec<String>,
    /// A Cluster's nodes as last seen, since those in the URL may be the ones that fail.
    nodes: Mutex<Vec<ConnectionAddr>>,
    /// The given servers take turns, so that one with an outdated view is not always believed.
    turn: AtomicUsize,
}

pub(super) struct Primary {
    pub(super) address: ConnectionAddr,
    pub(super) main: Connection,
    /// For reading the stream, which blocks a connection.
    pub(super) listener: Connection,
    /// Under Sentinels, a task that ends when they name another primary.
    watch: Option<AbortOnDropHandle<()>>,
}

impl Primary {
    /// Outside a Cluster, a primary that has been replaced may go on taking writes.
    pub(super) fn is_replaced(&self) -> bool {
        self.watch.as_ref().is_some_and(AbortOnDropHandle::is_finished)
    }
}

impl Locator {
    pub(super) fn new(url: &str, key: String, tools: &Tools) -> Result<Self, SetupError> {
        let servers = Servers::new(url, tools)?;
        let login = &servers.login;
        let credentials = match tools.variable("SPARDA_SENTINEL_PASSWORD") {
            Some(password) => [tools.variable("SPARDA_SENTINEL_USER"), Some(password)],
            None => [login.username().map(str::to_owned), login.password().map(str::to_owned)],
        };
        Ok(Self {
            servers,
            key,
            master: tools.variable("SPARDA_SENTINEL_MASTER"),
            credentials: credentials.into_iter().flatten().collect(),
            nodes: Mutex::default(),
            turn: AtomicUsize::new(0),
        })
    }

    /// Asks one server after another, until one leads to a primary that answers.
    pub(super) async fn find(self: &Arc<Self>) -> Result<Primary, String> {
        let mut guides = self.servers.given.clone();
        guides.rotate_left(self.turn.fetch_add(1, Relaxed) % self.servers.given.len());
        for node in self.nodes.lock().iter() {
            if !guides.contains(node) {
                guides.push(node.clone());
            }
        }
        let mut problems = Vec::new();
        for guide in &guides {
            match self.follow(guide).await {
                Ok(primary) => return Ok(primary),
                Err(error) => problems.push(format!("{guide}: {error}")),
            }
        }
        Err(problems.join("; "))
    }

    async fn follow(self: &Arc<Self>, guide: &ConnectionAddr) -> RedisResult<Primary> {
        let mut connection = self.greet(guide).await?;
        match mode(&mut connection).await?.as_deref() {
            Some("sentinel") => {
                let address = self.ask_sentinel(&mut connection).await?;
                let mut primary = self.open_named(address.clone()).await?;
                let watching = self.clone().until_replaced(address, guide.clone());
                primary.watch = Some(AbortOnDropHandle::new(tokio::spawn(watching)));
                return Ok(primary);
            }
            Some("cluster") => self.remember_nodes(guide, &mut connection).await,
            // Replicas that chose different ones would share nothing.
            Some(_) if self.servers.given.iter().any(|given| given != guide) => {
                return Err(problem("it is one of several, but not a Sentinel or in a Cluster"));
            }
            _ => {}
        }
        let primary = self.open(guide.clone()).await?;
        // A node that does not have a key says which does. Both connections ask, since a managed
        // Cluster has one name for all its nodes, and each may have reached another.
        for connection in [&primary.main, &primary.listener] {
            let question = cmd("EXISTS").arg(&self.key).take();
            if let Err(error) = question.exec_async(&mut connection.commands.clone()).await {
                return self.open_named(redirection(&error, guide).ok_or(error)?).await;
            }
        }
        Ok(primary)
    }

    async fn open(&self, address: ConnectionAddr) -> RedisResult<Primary> {
        let login = &self.servers.login;
        let (main, listener) = tokio::try_join!(
            self.servers.dial(&address, login, PATIENCE),
            self.servers.dial(&address, login, LISTENING + PATIENCE),
        )?;
        Ok(Primary { address, main, listener, watch: None })
    }

    /// Opens a server that another has named.
    async fn open_named(&self, address: ConnectionAddr) -> RedisResult<Primary> {
        let opened = self.open(address.clone()).await;
        opened.map_err(|error| problem(format!("it points to {address}: {error}")))
    }

    /// Connects to a server of any kind. A Sentinel has no databases, and often no password where
    /// its primary has one, so a refused `AUTH` is left for later commands to find out.
    async fn greet(&self, guide: &ConnectionAddr) -> RedisResult<Connection> {
        let nobody = RedisConnectionInfo::default();
        let mut connection = self.servers.dial(guide, &nobody, PATIENCE).await?;
        if !self.credentials.is_empty() {
            let login = cmd("AUTH").arg(&self.credentials).take();
            connection.commands.send_packed_command(&login).await?;
        }
        Ok(connection)
    }

    async fn remember_nodes(&self, node: &ConnectionAddr, connection: &mut Connection) {
        let slots = cmd("CLUSTER").arg("SLOTS").query_async(&mut connection.commands).await;
        if let Ok(slots) = slots {
            *self.nodes.lock() = nodes_in(slots, node);
        }
    }

    async fn ask_sentinel(&self, connection: &mut Connection) -> RedisResult<ConnectionAddr> {
        let name = match &self.master {
            Some(name) => name.clone(),
            None => only_master(connection).await?,
        };
        let question = cmd("SENTINEL").arg("GET-MASTER-ADDR-BY-NAME").arg(&name).take();
        match question.query_async(&mut connection.commands).await? {
            Some((host, port)) => Ok(ConnectionAddr::Tcp(host, port)),
            None => Err(problem(format!("the Sentinel knows no master named `{name}`"))),
        }
    }

    /// Keeps asking the Sentinel that named `primary`, and the others once that one is gone. While
    /// none answers, the primary stays in use.
    async fn until_replaced(self: Arc<Self>, primary: ConnectionAddr, first: ConnectionAddr) {
        for sentinel in iter::once(&first).chain(self.servers.given.iter().cycle()) {
            if let Ok(mut connection) = self.greet(sentinel).await {
                while let Ok(named) = self.ask_sentinel(&mut connection).await {
                    if named != primary {
                        return;
                    }
                    sleep(PULSE).await;
                }
            }
            sleep(PULSE).await;
        }
    }
}

/// `None` from a server that refuses to say, as an old one or a proxy may.
async fn mode(connection: &mut Connection) -> RedisResult<Option<String>> {
    let hello = connection.commands.send_packed_command(cmd("HELLO").arg(2)).await?;
    let mut fields = HashMap::<String, Value>::from_redis_value(hello).unwrap_or_default();
    Ok(fields.remove("mode").and_then(|mode| String::from_redis_value(mode).ok()))
}

async fn only_master(sentinel: &mut Connection) -> RedisResult<String> {
    let masters: Vec<HashMap<String, String>> =
        cmd("SENTINEL").arg("MASTERS").query_async(&mut sentinel.commands).await?;
    let names: Vec<_> = masters.iter().filter_map(|master| master.get("name")).collect();
    match names[..] {
        [name] => Ok(name.clone()),
        _ => Err(problem(format!("set SPARDA_SENTINEL_MASTER to one of {names:?}"))),
    }
}

/// Each range of slots is its two ends, and then its nodes, which begin with a host and a port.
fn nodes_in(slots: Vec<Vec<Value>>, teller: &ConnectionAddr) -> Vec<ConnectionAddr> {
    let mut nodes = Vec::new();
    for node in slots.iter().flatten() {
        if let Some([host, Value::Int(port), ..]) = node.as_sequence()
            && let Ok(port) = u16::try_from(*port)
        {
            let host = String::from_redis_value_ref(host).unwrap_or_default();
            nodes.push(announced(&host, port, teller));
        }
    }
    nodes
}

fn redirection(error: &RedisError, teller: &ConnectionAddr) -> Option<ConnectionAddr> {
    let (address, _slot) = error.redirect_node()?;
    let (host, port) = address.rsplit_once(':')?;
    Some(announced(host, port.parse().ok()?, teller))
}

/// A node that is announced without a host is on that of the node that tells of it.
fn announced(host: &str, port: u16, teller: &ConnectionAddr) -> ConnectionAddr {
    match teller {
        ConnectionAddr::Tcp(own, _) if host.is_empty() => ConnectionAddr::Tcp(own.clone(), port),
        _ => ConnectionAddr::Tcp(host.to_owned(), port),
    }
}

fn problem(message: impl Into<String>) -> RedisError {
    io::Error::other(message.into()).into()
}
