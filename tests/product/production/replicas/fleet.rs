//! A Redis server, and replicas of one app that share it and their data.

use std::{
    fs,
    net::TcpListener,
    process::{Child, Command, Stdio},
    time::Duration,
};

use lab::{Lab, Note};
use serde_json::{Value, json};
use sparda::Tools;
use sparda_support::{Client, Scratch, eventually};

use crate::writes::enable_writes;

pub(super) const PASSWORD: &str = "redis-password-for-tests";

/// `REDIS_SERVER` names another program to run, such as `valkey-server`.
pub(super) struct Redis {
    pub(super) port: u16,
    folder: Scratch,
    password: Option<&'static str>,
    is_sentinel: bool,
    child: Option<Child>,
}

impl Redis {
    pub(super) async fn start() -> Self {
        Self::with("").await
    }

    /// `settings` are lines of `redis.conf`.
    pub(super) async fn with(settings: &str) -> Self {
        let usual = format!("save ''\nmasterauth {PASSWORD}\nrepl-diskless-sync-delay 0");
        Self::launch(&format!("{usual}\n{settings}"), Some(PASSWORD), false).await
    }

    pub(super) async fn sentinel(settings: &str, password: Option<&'static str>) -> Self {
        Self::launch(settings, password, true).await
    }

    async fn launch(settings: &str, password: Option<&'static str>, is_sentinel: bool) -> Self {
        let port = free_port();
        let folder = Scratch::default();
        let login = password.map(|password| format!("requirepass {password}")).unwrap_or_default();
        let settings = format!("bind 127.0.0.1\nport {port}\n{login}\n{settings}\n");
        fs::write(folder.path().join("redis.conf"), settings).unwrap();
        let mut redis = Self { port, folder, password, is_sentinel, child: None };
        redis.restart().await;
        redis
    }

    /// Kills it, and starts it from its last `SAVE`, if any.
    pub(super) async fn restart(&mut self) {
        self.kill();
        let program = std::env::var("REDIS_SERVER").unwrap_or("redis-server".to_owned());
        let child = Command::new(program)
            .arg("redis.conf")
            .args(self.is_sentinel.then_some("--sentinel"))
            .current_dir(self.folder.path())
            .stdout(Stdio::null())
            .spawn();
        self.child = Some(child.expect("redis-server is on PATH"));
        self.until("PING", "PONG").await;
    }

    pub(super) fn kill(&mut self) {
        if let Some(mut child) = self.child.take() {
            child.kill().unwrap();
            child.wait().unwrap();
        }
    }

    pub(super) async fn command(&self, words: &str) -> String {
        self.run(words.split(' ')).await
    }

    /// Sends a command that must succeed.
    pub(super) async fn order(&self, words: &str) {
        assert_eq!(self.command(words).await, "OK", "{words}");
    }

    /// Sends a command until its answer contains `expected`.
    pub(super) async fn until(&self, words: &str, expected: &str) {
        let says_so = async || {
            let is_so = self.command(words).await.contains(expected);
            if !is_so {
                // Each try starts a process.
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
            is_so
        };
        eventually(&format!("{words} gives {expected}"), says_so).await;
    }

    pub(super) async fn run(&self, arguments: impl IntoIterator<Item = &str>) -> String {
        let mut cli = tokio::process::Command::new("redis-cli");
        cli.envs(self.password.map(|password| ("REDISCLI_AUTH", password)));
        cli.args(["-h", "127.0.0.1", "-p", &self.port.to_string()]);
        let output = cli.args(arguments).output().await.expect("redis-cli is on PATH");
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    /// Makes `tools` a replica's.
    pub(super) fn join(&self, tools: Tools, scratch: &Scratch) -> Tools {
        let url = format!("redis://:{PASSWORD}@127.0.0.1:{}", self.port);
        let tools = scratch.prepare(tools).var("SPARDA_REDIS_URL", url);
        tools.__configure(|config| config.limits.calls_per_second = 1_000_000)
    }
}

pub(super) fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

impl Drop for Redis {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Replicas of `lab`, with its writes enabled and note 1 saying "old".
pub(super) struct Fleet {
    pub(super) redis: Redis,
    pub(super) lab: Lab,
    pub(super) scratch: Scratch,
}

impl Fleet {
    pub(super) async fn start() -> Self {
        let lab = Lab::default();
        lab.notes.lock().unwrap().insert(1, Note { text: "old".into(), ..Note::default() });
        Self { redis: Redis::start().await, lab, scratch: Scratch::default() }
    }

    pub(super) async fn replicas<const N: usize>(&self, adjust: fn(Tools) -> Tools) -> [Client; N] {
        let clients = std::array::from_fn(|_| self.mount(adjust));
        for client in &clients {
            joined(client).await;
        }
        clients
    }

    /// A replica that has not yet had a request.
    pub(super) fn mount(&self, adjust: impl FnOnce(Tools) -> Tools) -> Client {
        let join = |tools| adjust(self.redis.join(enable_writes(tools), &self.scratch));
        behind_a_proxy(Client::in_process(self.lab.mount(join)))
    }

    pub(super) fn writes(&self) -> usize {
        self.lab.count("writing")
    }
}

pub(super) fn behind_a_proxy(client: Client) -> Client {
    client.with_header("x-forwarded-for", "192.0.2.7")
}

pub(super) async fn stats(client: &Client) -> Value {
    client.operator().get("/mcp/stats").await.json().await
}

/// Waits until a replica has Redis, through a request that needs it.
pub(super) async fn joined(client: &Client) {
    let has_redis = async || client.operator().get("/mcp/pending").await.status() == 200;
    eventually("the replica has Redis", has_redis).await;
}

pub(super) async fn read(client: &Client) -> Value {
    client.call("get_note", json!({ "id": 1 })).await
}

pub(super) async fn until_recycled(client: &Client) {
    eventually("it recycles", async || read(client).await["servedByFlywheel"] == true).await;
}

pub(super) fn note(text: &str) -> Value {
    json!({ "body": { "text": text } })
}

/// Previews the creation of a note, which nothing but the token guards against a second run.
pub(super) async fn preview(client: &Client) -> Value {
    let answer = client.call("create_note", note("new")).await;
    assert!(answer["confirm"].is_string(), "{answer}");
    json!({ "token": answer["confirm"] })
}

pub(super) async fn confirm(client: &Client, token: &Value) -> Value {
    client.call("sparda_confirm", token.clone()).await
}
