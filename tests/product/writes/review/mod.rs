//! What a person is shown before they approve, on the budget app.
//!
//! The `.txt` files beside this one are snapshots. `UPDATE_SNAPSHOTS=1` rewrites them.

mod plans;
mod risk;
mod text;
mod wrapped;

use std::{env, fs, path::Path};

use serde_json::{Value, json};
use sparda_core::{
    config::{Config, Policy},
    review::Review,
};
use sparda_support::{Client, Scratch};

const CREATE: &str = "post_months_by_month_id_items";
const EDIT: &str = "put_months_by_month_id_items_by_id";
const DELETE: &str = "delete_months_by_month_id_items_by_id";

struct Budget {
    /// Signed in as the household, and able to show forms.
    client: Client,
    _scratch: Scratch,
}

impl Budget {
    fn new() -> Self {
        Self::with(|_| {})
    }

    fn with(adjust: impl FnOnce(&mut Config)) -> Self {
        let scratch = Scratch::default();
        let tools = scratch.prepare(budget::tools()).__configure(adjust);
        let app = budget::router(budget::Db::in_memory().unwrap());
        let client = Client::in_process(sparda::axum::mount(app, tools))
            .with_header("authorization", "Bearer demo-household")
            .with_capabilities(json!({ "elicitation": {} }));
        Self { client, _scratch: scratch }
    }

    /// The first transaction of January 2025 with this description.
    async fn item(&self, description: &str) -> Value {
        let month = self.client.call("get_months_by_id", json!({ "id": 1 })).await;
        let mut items = month["data"]["items"].as_array().unwrap().iter();
        items.find(|item| item["description"] == description).unwrap().clone()
    }
}

/// Previews a write and confirms it, which gives the form or the answer that there is none.
async fn ask(client: &Client, tool: &str, arguments: Value) -> Value {
    let preview = client.call(tool, arguments).await;
    assert_eq!(preview["state"], "awaiting_confirmation", "{preview}");
    client.call_result("sparda_confirm", json!({ "token": preview["confirm"] })).await
}

async fn form(client: &Client, tool: &str, arguments: Value) -> String {
    let asked = ask(client, tool, arguments).await;
    let message = asked["inputRequests"]["approval"]["params"]["message"].as_str();
    message.unwrap_or_else(|| panic!("{asked}")).to_owned()
}

async fn pending(client: &Client) -> Vec<Value> {
    let mut listing = client.operator().get("/mcp/pending").await.json().await;
    serde_json::from_value(listing["pending"].take()).unwrap()
}

/// The review of the one plan that waits, as the operator gets it.
async fn review(client: &Client) -> Review {
    let [plan] = pending(client).await.try_into().unwrap();
    serde_json::from_value(plan["review"].clone()).unwrap()
}

#[track_caller]
fn assert_snapshot(name: &str, text: &str) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/product/writes/review");
    let path = folder.join(name).with_extension("txt");
    let text = format!("{}\n", text.trim_end());
    if env::var_os("UPDATE_SNAPSHOTS").is_some() {
        fs::write(&path, &text).unwrap();
    }
    let saved = fs::read_to_string(path).unwrap();
    assert!(saved.lines().eq(text.lines()), "{name}.txt differs from:\n{text}");
}

#[tokio::test]
async fn an_edit_shows_the_record_and_only_what_changes() {
    let app = Budget::new();
    let taxi = app.item("Taxi ride").await;
    let body = json!({ "category_id": 3, "description": "Taxi ride" });
    let shown =
        form(&app.client, EDIT, json!({ "month_id": 1, "id": taxi["id"], "body": body })).await;
    assert_snapshot("edit", &shown);
    assert_eq!(review(&app.client).await.form(), Some(shown), "the operator sees the same");
}

#[tokio::test]
async fn a_delete_shows_what_would_be_lost() {
    let app = Budget::new();
    let rent = app.item("Rent").await;
    let shown = form(&app.client, DELETE, json!({ "month_id": 1, "id": rent["id"] })).await;
    assert_snapshot("delete", &shown);
    let shown = form(&app.client, "delete_months_by_id", json!({ "id": 3 })).await;
    assert_snapshot("delete_parent", &shown);
}

#[tokio::test]
async fn a_wipe_shows_the_apps_warning_and_only_the_operator_can_approve_it() {
    let app = Budget::new();
    let empty = json!({ "body": { "categories": [], "months": [], "items": [] } });
    let token = app.client.call("post_import", empty).await["confirm"].take();
    let confirm = json!({ "token": token });
    let waiting = app.client.call("sparda_confirm", confirm.clone()).await;
    assert_eq!(waiting["state"], "awaiting_approval");
    assert_snapshot("wipe", &review(&app.client).await.form().unwrap());

    app.client.decide(true).await;
    assert_eq!(app.client.call("sparda_confirm", confirm).await["status"], 204);
    assert_eq!(app.client.call("get_months", json!({})).await["data"], json!([]));
}

#[tokio::test]
async fn require_operator_offers_no_form_in_a_session_either() {
    let app = Budget::with(|config| config.policies.writes = Policy::RequireOperator);
    let session = app.client.session().await;
    let asked = ask(&session, "post_categories", json!({ "body": { "label": "Pets" } })).await;
    assert_eq!(asked["structuredContent"]["state"], "awaiting_approval");
}

#[tokio::test]
async fn callers_are_told_apart_with_a_name_or_without() {
    for whoami in [Some("get_me"), None] {
        let app = Budget::with(|config| config.whoami = whoami.map(str::to_owned));
        let mut lines = Vec::new();
        for token in ["Bearer demo-household", "Bearer demo-bookkeeper"] {
            let client = app.client.with_header("authorization", token);
            let shown =
                form(&client, "post_categories", json!({ "body": { "label": "Pets" } })).await;
            lines.push(shown.lines().find(|line| line.starts_with("For ")).unwrap().to_owned());
        }
        assert_ne!(lines[0], lines[1]);
        assert_eq!(lines[1].contains("Bookkeeper, books@example.com"), whoami.is_some());
    }
}

#[tokio::test]
async fn the_listing_says_which_previews_wait_for_a_person() {
    let app = Budget::new();
    app.client.call("post_categories", json!({ "body": { "label": "Abandoned" } })).await;
    ask(&app.client, "post_categories", json!({ "body": { "label": "Wanted" } })).await;
    let plans = pending(&app.client).await;
    assert_eq!(plans.len(), 2);
    for plan in plans {
        assert_eq!(plan["isAsked"], plan["review"].to_string().contains("Wanted"));
    }
}
