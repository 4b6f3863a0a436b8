//! The app's keys move to another server: in a Cluster, and under Sentinels.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use lab::Lab;
use serde_json::{Value, json};
use sparda_core::config::Policy;
use sparda_support::{Client, Scratch, eventually};

use super::{
    fleet::{
        PASSWORD, Redis, behind_a_proxy, confirm, free_port, joined, note, stats, until_recycled,
    },
    services::{Tls, catch_up, cluster, endpoint, standby_in, watching},
};
use crate::{harness::assert_refused, writes::enable_writes};

/// Replicas of `lab` for which a token suffices. Each has an audit log of its own, so that they
/// know of one another's writes through Redis alone.
#[derive(Default)]
struct App {
    lab: Lab,
    folders: Vec<Scratch>,
}

impl App {
    fn replica(&mut self, url: &str, variables: &[(&str, &str)]) -> Client {
        self.lab.notes.lock().unwrap().entry(1).or_default();
        let folder = Scratch::default();
        let mounted = self.lab.mount(|tools| {
            let mut tools = folder.prepare(enable_writes(tools)).var("SPARDA_REDIS_URL", url);
            for (name, value) in variables {
                tools = tools.var(*name, *value);
            }
            tools.__configure(|config| {
                config.policies.writes = Policy::Confirm;
                config.limits.calls_per_second = 1_000_000;
            })
        });
        self.folders.push(folder);
        behind_a_proxy(Client::in_process(mounted))
    }

    /// Every write in these tests creates a note with a text of its own.
    fn assert_nothing_ran_twice(&self) {
        let notes = self.lab.notes.lock().unwrap();
        let mut texts = BTreeSet::new();
        for note in notes.values() {
            assert!(texts.insert(&note.text), "`{}` was written twice", note.text);
        }
    }
}

fn url_of(port: u16) -> String {
    format!("redis://:{PASSWORD}@127.0.0.1:{port}")
}

async fn preview(client: &Client, arguments: Value) -> Value {
    let answer = settled(client, "create_note", &arguments).await;
    assert!(answer["confirm"].is_string(), "{answer}");
    json!({ "token": answer["confirm"] })
}

/// Calls as an agent does, again and again while it is told to.
async fn settled(client: &Client, tool: &str, arguments: &Value) -> Value {
    let mut answer = Value::Null;
    eventually("the replica has Redis", async || {
        answer = client.call(tool, arguments.clone()).await;
        answer["status"] != 503
    })
    .await;
    answer
}

async fn warns(client: &Client, words: &str) {
    eventually(words, async || stats(client).await["warnings"].to_string().contains(words)).await;
}

/// A token passes from one replica to the other, and so does the news of it.
async fn assert_joined(a: &Client, b: &Client, text: &str) {
    let events = async |since: &Value| {
        b.operator().get(&format!("/mcp/events?since={since}")).await.json().await
    };
    let token = preview(a, note(text)).await;
    let before = events(&json!(0)).await["seq"].take();
    assert_eq!(settled(b, "sparda_confirm", &token).await["status"], 201);
    assert_eq!(confirm(a, &token).await["state"], "already_ran");

    a.call("get_note", json!({ "id": 1 })).await;
    let heard = async || events(&before).await["seq"] != before;
    eventually("news arrives", heard).await;
    until_recycled(b).await;
}

/// Kills `primary` while tokens are being confirmed, of which `standby` has only seen that they may
/// run. Its promotion is left to the Cluster or the Sentinels.
async fn kill_amid_confirmations(
    app: &App,
    [a, b]: &[Client; 2],
    primary: &mut Redis,
    standby: &Redis,
) {
    tokio::join!(joined(a), joined(b));
    let replicated = preview(a, note("replicated")).await;
    assert_eq!(confirm(a, &replicated).await["status"], 201);
    let plan =
        preview(a, json!({ "_each": [note("step 1"), note("step 2"), note("step 3")] })).await;
    let mut tokens = Vec::new();
    for number in 0..24 {
        tokens.push(preview(b, note(&format!("note {number}"))).await);
    }
    catch_up(standby, primary).await;
    standby.order("CONFIG SET masterauth held-back").await;
    standby.command("CLIENT KILL TYPE master").await;

    // A create is two entries of the journal, so this is the second step's handler.
    app.lab.take_journal();
    app.lab.hold_at.send_replace(Some(3));
    let race = async {
        eventually("the second step runs", async || app.lab.count("writing") == 2).await;
        let (before, during) = tokens.split_at(8);
        for token in before {
            assert_eq!(confirm(a, token).await["status"], 201);
        }
        let racing = during.iter().flat_map(|token| [confirm(a, token), confirm(b, token)]);
        let kill = async {
            let mut journal = app.lab.journal.subscribe();
            while app.lab.count("writing") == 2 + before.len() {
                journal.changed().await.unwrap();
            }
            primary.kill();
            app.lab.hold_at.send_replace(None);
        };
        tokio::join!(join_all(racing), kill);
    };
    let (told, ()) = tokio::join!(confirm(a, &plan), race);
    let steps = json!({ "succeeded": "1-2", "notStarted": "3" });
    assert_eq!(told["steps"], steps, "{told}");
    assert!(!told.to_string().contains("wrote nothing"), "{told}");

    standby.until("ROLE", "master").await;
    let writes = app.lab.count("writing");
    for token in tokens.iter().chain([&plan]) {
        for replica in [b, a] {
            settled(replica, "sparda_confirm", token).await;
        }
    }
    app.assert_nothing_ran_twice();
    assert_eq!(app.lab.count("writing"), writes);

    // What each replica can know: from the standby, from the plan's own replica, or from its log.
    assert_eq!(confirm(b, &replicated).await["state"], "already_ran");
    eventually("the plan's end is known", async || confirm(b, &plan).await["steps"] == steps).await;
    assert_eq!(confirm(a, &tokens[0]).await["state"], "already_ran");
    assert_refused(&confirm(b, &tokens[0]).await, 404, "may have run");
    assert_joined(a, b, "afterwards").await;
}

#[tokio::test]
async fn a_clusters_primary_is_killed_amid_confirmations() {
    let nodes = cluster(None).await;
    let standby = standby_in(&nodes).await;
    let [mut primary, other, _third] = nodes;
    let mut app = App::default();
    // One replica is given only the node that dies, and the other only one that has no keys.
    let replicas = [primary.port, other.port].map(|port| app.replica(&url_of(port), &[]));
    kill_amid_confirmations(&app, &replicas, &mut primary.redis, &standby).await;

    warns(&app.replica(&format!("{}/3", url_of(other.port)), &[]), "cluster mode").await;
}

#[tokio::test]
async fn a_primary_under_sentinels_is_killed_amid_confirmations() {
    let mut primary = Redis::start().await;
    let standby = Redis::with(&format!("replicaof 127.0.0.1 {}", primary.port)).await;
    standby.until("INFO replication", "link_status:up").await;
    let settings = watching("main", primary.port, 2);
    let sentinels = join_all([(); 3].map(|()| Redis::sentinel(&settings, None))).await;
    for sentinel in &sentinels {
        sentinel.until("INFO sentinel", "slaves=1,sentinels=3").await;
    }

    // The Sentinels have no password, and the first in the list is gone.
    let mut url = url_of(free_port());
    for sentinel in &sentinels {
        url += &format!(",127.0.0.1:{}", sentinel.port);
    }
    let mut app = App::default();
    let replicas = [(); 2].map(|()| app.replica(&format!("{url}/2"), &[]));
    kill_amid_confirmations(&app, &replicas, &mut primary, &standby).await;
    assert!(standby.command("INFO keyspace").await.contains("db2:"));

    drop(sentinels);
    assert_joined(&replicas[1], &replicas[0], "with no Sentinel left").await;
}

#[tokio::test]
async fn replicas_follow_their_keys_to_another_node_over_tls() {
    let scratch = Scratch::default();
    let (tls, authority) = Tls::new(&scratch);
    let [from, to, third] = &cluster(Some(&tls)).await;
    let mut app = App::default();
    let url = format!("rediss://:{PASSWORD}@127.0.0.1:{}", third.port);
    let [a, b] = &[(); 2].map(|()| app.replica(&url, &[("SPARDA_REDIS_CA", &authority)]));
    let token = preview(a, note("before")).await;
    assert_eq!(settled(a, "sparda_confirm", &token).await["status"], 201);

    let slot = from.redis.command("CLUSTER KEYSLOT lab").await;
    to.redis.order(&format!("CLUSTER SETSLOT {slot} IMPORTING {}", from.id().await)).await;
    from.redis.order(&format!("CLUSTER SETSLOT {slot} MIGRATING {}", to.id().await)).await;
    for key in from.redis.command(&format!("CLUSTER GETKEYSINSLOT {slot} 100")).await.lines() {
        let migrate = format!("MIGRATE 127.0.0.1 {} {key} 0 5000 AUTH {PASSWORD}", to.port);
        from.redis.command(&migrate).await;
        assert_ne!(confirm(b, &token).await["status"], 404);
    }
    for node in [to, from, third] {
        node.redis.order(&format!("CLUSTER SETSLOT {slot} NODE {}", to.id().await)).await;
    }

    assert_eq!(settled(b, "sparda_confirm", &token).await["state"], "already_ran");
    assert_joined(a, b, "afterwards").await;
    app.assert_nothing_ran_twice();
}

#[tokio::test]
async fn with_two_primaries_a_token_runs_on_one_and_the_sentinels_choice_is_followed() {
    let scratch = Scratch::default();
    let (tls, authority) = Tls::new(&scratch);
    let [old_port, new_port, unused, sentinel_port] = [(); 4].map(|()| free_port());
    let old = Redis::with(&tls.settings(old_port)).await;
    let new =
        Redis::with(&format!("{}replicaof 127.0.0.1 {old_port}", tls.settings(new_port))).await;
    new.until("INFO replication", "link_status:up").await;
    // So the Sentinel cannot make it step down.
    old.order("ACL SETUSER default -slaveof -replicaof").await;
    let settings = [
        tls.settings(sentinel_port),
        watching("main", old_port, 1),
        watching("other", unused, 2),
        "user finder on >secret +hello +sentinel|masters +sentinel|get-master-addr-by-name".into(),
    ];
    let sentinel = Redis::sentinel(&settings.concat(), Some("another-password")).await;

    let mut app = App::default();
    let url = |port: u16| format!("rediss://:{PASSWORD}@127.0.0.1:{port}");
    let variables = [
        ("SPARDA_REDIS_CA", &*authority),
        ("SPARDA_SENTINEL_USER", "finder"),
        ("SPARDA_SENTINEL_PASSWORD", "secret"),
        ("SPARDA_SENTINEL_MASTER", "main"),
    ];
    warns(&app.replica(&url(sentinel_port), &variables[..1]), "WRONGPASS").await;
    warns(&app.replica(&url(sentinel_port), &variables[..3]), "set SPARDA_SENTINEL_MASTER").await;
    let follower = &app.replica(&url(sentinel_port), &variables);
    let [on_old, on_new] =
        &[old_port, new_port].map(|port| app.replica(&url(port), &variables[..1]));
    let token = preview(follower, note("once")).await;
    catch_up(&new, &old).await;

    sentinel.until("SENTINEL FAILOVER main", "OK").await;
    let has_followed = async || {
        confirm(follower, &json!({ "token": "-" })).await["status"] == 404
            && stats(on_new).await["replicas"] == 2
            && stats(on_old).await["replicas"] == 1
    };
    eventually("it has left the old primary", has_followed).await;
    assert_refused(&confirm(follower, &token).await, 404, "unknown");
    assert_eq!(confirm(on_old, &token).await["status"], 201);
    assert_joined(on_new, follower, "afterwards").await;
    app.assert_nothing_ran_twice();
}

#[tokio::test]
async fn a_cluster_is_joined_through_any_address_that_leads_to_it() {
    let nodes = cluster(None).await;
    let standby = standby_in(&nodes).await;
    let [primary, other, third] = nodes.each_ref().map(|node| node.port);
    let mut app = App::default();
    let first = &app.replica(&url_of(primary), &[]);
    let urls = [
        url_of(standby.port),
        format!("{},127.0.0.1:{other}", url_of(free_port())),
        url_of(endpoint([primary, primary, other]).await),
        url_of(endpoint([primary, other, third]).await),
    ];
    for url in &urls {
        assert_joined(first, &app.replica(url, &[]), url).await;
    }
    warns(&app.replica(&format!("redis://:wrong@127.0.0.1:{other}"), &[]), "WRONGPASS").await;
}

#[tokio::test]
async fn a_sentinel_that_missed_a_failover_is_passed_over() {
    let primary = Redis::start().await;
    let demoted = Redis::with(&format!("replicaof 127.0.0.1 {}", free_port())).await;
    let outdated = Redis::sentinel(&watching("main", demoted.port, 2), None).await;
    let informed = Redis::sentinel(&watching("main", primary.port, 2), None).await;
    let mut app = App::default();
    let url = format!("{},127.0.0.1:{}", url_of(outdated.port), informed.port);
    let [a, b] = &[url_of(primary.port), url].map(|url| app.replica(&url, &[]));
    assert_joined(a, b, "passed over").await;

    warns(&app.replica(&url_of(demoted.port), &[]), "read only replica").await;
}

#[tokio::test]
async fn a_user_needs_only_the_rights_that_the_manual_names() {
    let redis = Redis::start().await;
    redis.order("ACL SETUSER app on >secret ~sparda:* +@all -@dangerous").await;
    let url = format!("redis://app:secret@127.0.0.1:{}", redis.port);
    let mut app = App::default();
    let [a, b] = &[(); 2].map(|()| app.replica(&url, &[]));
    warns(a, "needs `INFO`").await;

    redis.order("ACL SETUSER app +info").await;
    assert_joined(a, b, "allowed").await;
}

#[tokio::test]
async fn servers_that_know_nothing_of_each_other_are_refused() {
    let [one, other] = [Redis::start().await, Redis::start().await];
    let url = format!("{},127.0.0.1:{}", url_of(one.port), other.port);
    warns(&App::default().replica(&url, &[]), "not a Sentinel or in a Cluster").await;
}

#[tokio::test]
async fn deployments_in_different_namespaces_share_nothing() {
    let redis = Redis::start().await;
    let mut app = App::default();
    let production = &app.replica(&url_of(redis.port), &[]);
    let staging = &app.replica(&url_of(redis.port), &[("SPARDA_REDIS_NAMESPACE", "staging")]);
    let token = preview(staging, note("staged")).await;
    assert_refused(&settled(production, "sparda_confirm", &token).await, 404, "unknown");
    assert_eq!(confirm(staging, &token).await["status"], 201);
}
