//! The `sparda` tool, and the guide for agents.

mod browse;
mod generate;
mod generated;
mod guide;
pub(crate) mod large;
mod run;
mod search;

use axum::Router;
use serde_json::{Value, json};
use sparda::Tools;
use sparda_core::config::{Config, Surface};
use sparda_support::{Client, Scratch};

/// A mounted app, and a client that is signed in to the shop as staff.
struct Server {
    client: Client,
    _scratch: Scratch,
}

impl Server {
    fn new(router: Router, tools: Tools) -> Self {
        let scratch = Scratch::default();
        let tools = scratch.prepare(tools).__configure(|it| it.limits.calls_per_second = 100_000);
        let client = Client::in_process(sparda::axum::mount(router, tools));
        Self { client: client.with_header("authorization", "Bearer demo-staff"), _scratch: scratch }
    }

    /// The shop, on the compact surface.
    fn shop() -> Self {
        Self::shop_with(|_| {})
    }

    fn shop_with(edit: impl FnOnce(&mut Config)) -> Self {
        let compact = shop::tools().__configure(|config| config.surface = Surface::Compact);
        Self::new(shop_router(), compact.__configure(edit))
    }

    async fn ask(&self, action: &str, command: &str) -> Value {
        self.ask_with(action, command, Value::Null).await
    }

    async fn ask_with(&self, action: &str, command: &str, args: Value) -> Value {
        let arguments = json!({ "action": action, "command": command, "args": args });
        self.client.call("sparda", arguments).await
    }

    /// The names of the tools that `search` finds.
    async fn search(&self, words: &str) -> Vec<String> {
        let answer = self.ask("search", words).await;
        let name = |line| text(line).split('(').next().unwrap().to_owned();
        items(&answer["matches"]).iter().map(name).collect()
    }
}

fn shop_router() -> Router {
    shop::router(shop::Shop::new(shop::Db::in_memory().unwrap()))
}

/// An app with no routes, which has these files and this `sparda.json`.
fn app_with_files(config: Value, files: &'static [(&'static str, &'static str)]) -> Server {
    let tools = Tools::__new(large::manifest(0), &config.to_string(), files);
    Server::new(Router::new(), tools.__with_templates())
}

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("not a string: {value}"))
}

#[track_caller]
fn items(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("not a list: {value}"))
}

fn names(things: &[Value]) -> Vec<&str> {
    things.iter().map(|thing| text(&thing["name"])).collect()
}

#[track_caller]
fn assert_refused(answer: &Value, status: u16, words: &str) {
    assert_eq!(answer["status"], status, "{answer}");
    assert!(text(&answer["error"]).contains(words), "no {words:?} in {answer}");
}
