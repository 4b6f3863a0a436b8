//! Redis as it is run in production: a Cluster, and a primary that Sentinels watch.

use sparda_support::{Scratch, eventually};
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
};

use super::fleet::{PASSWORD, Redis, free_port};

/// How many milliseconds of silence make a server dead to the others.
const SILENCE: u32 = 1000;

/// The lines of `redis.conf` that put `tls_port` in use, also between servers.
pub(super) struct Tls(String);

impl Tls {
    /// Also returns the path of the certificate, which is for 127.0.0.1 alone.
    pub(super) fn new(scratch: &Scratch) -> (Self, String) {
        let [certificate, key] = scratch.certificate().map(|path| path.display().to_string());
        let settings = format!(
            "tls-cert-file {certificate}\ntls-key-file {key}\ntls-ca-cert-file {certificate}\n\
             tls-auth-clients no\ntls-cluster yes\ntls-replication yes\n"
        );
        (Self(settings), certificate)
    }

    pub(super) fn settings(&self, port: u16) -> String {
        format!("{}tls-port {port}\n", self.0)
    }
}

pub(super) struct Node {
    pub(super) redis: Redis,
    /// Where clients and other nodes reach it.
    pub(super) port: u16,
    bus: u16,
}

impl Node {
    /// Under TLS it announces itself by a name that its certificate does not have.
    pub(super) async fn start(tls: Option<&Tls>) -> Self {
        let bus = free_port();
        let mut settings = format!(
            "cluster-enabled yes\ncluster-port {bus}\ncluster-node-timeout {SILENCE}\n\
             cluster-replica-validity-factor 0\n"
        );
        let mut tls_port = None;
        if let Some(tls) = tls {
            settings += &tls.settings(*tls_port.insert(free_port()));
            settings += "cluster-announce-hostname localhost\n";
            settings += "cluster-preferred-endpoint-type hostname\n";
        }
        let redis = Redis::with(&settings).await;
        Self { port: tls_port.unwrap_or(redis.port), redis, bus }
    }

    pub(super) async fn id(&self) -> String {
        self.redis.command("CLUSTER MYID").await
    }

    /// Returns once each knows the other.
    pub(super) async fn meet(&self, other: &Self) {
        self.redis.order(&format!("CLUSTER MEET 127.0.0.1 {} {}", other.port, other.bus)).await;
        self.redis.until("CLUSTER NODES", &other.id().await).await;
        other.redis.until("CLUSTER NODES", &self.id().await).await;
    }
}

/// Three primaries, of which the first has the keys of `lab`.
pub(super) async fn cluster(tls: Option<&Tls>) -> [Node; 3] {
    let mut nodes = [Node::start(tls).await, Node::start(tls).await, Node::start(tls).await];
    for (index, node) in nodes.iter().enumerate() {
        let slots = ["0 5461", "5462 10923", "10924 16383"][index];
        node.redis.order(&format!("CLUSTER SET-CONFIG-EPOCH {}", index + 1)).await;
        node.redis.order(&format!("CLUSTER ADDSLOTSRANGE {slots}")).await;
    }
    let [a, b, c] = &nodes;
    tokio::join!(a.meet(b), b.meet(c), c.meet(a));
    for node in &nodes {
        node.redis.until("CLUSTER INFO", "cluster_state:ok").await;
    }
    let slot: usize = nodes[0].redis.command("CLUSTER KEYSLOT lab").await.parse().unwrap();
    nodes.rotate_left(slot / 5462);
    nodes
}

/// Adds a replica of the first node, and returns once every node would vote for it.
pub(super) async fn standby_in(cluster: &[Node; 3]) -> Redis {
    let standby = Node::start(None).await;
    let [a, b, c] = cluster;
    tokio::join!(standby.meet(a), standby.meet(b), standby.meet(c));
    let primary = a.id().await;
    standby.redis.order(&format!("CLUSTER REPLICATE {primary}")).await;
    standby.redis.until("INFO replication", "link_status:up").await;
    for node in cluster {
        node.redis.until(&format!("CLUSTER REPLICAS {primary}"), "slave").await;
    }
    standby.redis
}

/// One port that leads to each of `ports` in turn, as a managed Cluster's one name does.
pub(super) async fn endpoint(ports: [u16; 3]) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let own = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        for port in ports.into_iter().cycle() {
            let (mut client, _) = listener.accept().await.unwrap();
            let mut node = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
            tokio::spawn(async move { copy_bidirectional(&mut client, &mut node).await });
        }
    });
    own
}

/// The lines of `sentinel.conf` that watch the primary at `port`.
pub(super) fn watching(name: &str, port: u16, quorum: u8) -> String {
    format!(
        "sentinel monitor {name} 127.0.0.1 {port} {quorum}\nsentinel auth-pass {name} {PASSWORD}\n\
         sentinel down-after-milliseconds {name} {SILENCE}\nsentinel failover-timeout {name} 3000\n"
    )
}

/// Waits until `standby` has all that `primary` has now.
pub(super) async fn catch_up(standby: &Redis, primary: &Redis) {
    let written = offset(primary).await;
    eventually("the standby has caught up", async || offset(standby).await >= written).await;
}

async fn offset(redis: &Redis) -> u64 {
    let info = redis.command("INFO replication").await;
    info.lines().find_map(|line| line.strip_prefix("master_repl_offset:")?.parse().ok()).unwrap()
}
