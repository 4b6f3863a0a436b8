//! Scripts, run by the real `sparda-script`.

mod at_once;
#[cfg(target_os = "linux")]
mod confinement;
mod limits;
mod mistakes;
mod reads;
mod writes;

use serde_json::{Value, json};
use sparda_core::config::Config;
use sparda_support::{Client, Scratch, with_scripts};

use crate::harness::App;

fn lab() -> App {
    App::with(with_scripts)
}

fn lab_with(change: impl FnOnce(&mut Config)) -> App {
    App::with(|tools| with_scripts(tools).__configure(change))
}

/// The budget example, with its 24 months of transactions.
struct Budget {
    client: Client,
    _scratch: Scratch,
}

impl Budget {
    fn new() -> Self {
        let scratch = Scratch::default();
        let tools = with_scripts(scratch.prepare(budget::tools()));
        let app = sparda::axum::mount(budget::router(budget::Db::in_memory().unwrap()), tools);
        let client = Client::in_process(app).with_header("authorization", "Bearer demo-household");
        Self { client, _scratch: scratch }
    }

    /// Every transaction, from the app's own route.
    async fn items(&self) -> Vec<Value> {
        let mut items = Vec::new();
        for month in self.client.get("/api/months").await.json().await.as_array().unwrap() {
            let month = self.client.get(&format!("/api/months/{}", month["id"])).await.json().await;
            items.extend(month["items"].as_array().unwrap().iter().cloned());
        }
        items
    }
}

/// Leaves every transaction in `items`, on two lines.
const ALL_ITEMS: &str = "\
const months = await tools.get_months();
const items = (await Promise.all(months.map(m => tools.get_months_by_id({id: m.id})))).flatMap(m => m.items);
";

fn arguments(source: &str) -> Value {
    json!({ "action": "script", "command": source })
}

/// What a script that must succeed returns.
async fn value(client: &Client, source: &str) -> Value {
    let mut answer = client.script(source).await;
    assert_eq!(answer["ok"], true, "{source}: {answer}");
    answer["data"].take()
}
