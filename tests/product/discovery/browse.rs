//! The surfaces, and `list`, `schema` and `docs`.

use serde_json::json;
use sparda_core::config::Surface;

use super::{Server, app_with_files, assert_refused, items, names, shop_router, text};

#[tokio::test]
async fn the_compact_surface_lists_sparda_pinned_tools_and_confirm() {
    let tools = Server::shop().client.tools().await;
    assert_eq!(names(&tools), ["post_products_search", "sparda", "sparda_confirm"]);
}

#[tokio::test]
async fn sparda_is_read_only_exactly_when_nothing_can_be_written() {
    for (writes, is_read_only) in [("on", false), ("off", true)] {
        let server = Server::new(shop_router(), shop::tools().var("SPARDA_WRITES", writes));
        let tools = server.client.tools().await;
        let sparda = tools.iter().find(|tool| tool["name"] == "sparda").unwrap();
        assert_eq!(sparda["annotations"]["readOnlyHint"], is_read_only);
        assert_eq!(sparda["annotations"]["destructiveHint"] == true, !is_read_only);
    }
}

#[tokio::test]
async fn list_reaches_what_the_flat_surface_lists_and_each_has_a_schema_and_docs() {
    let server = Server::shop();
    let mut reached = vec!["sparda".to_owned()];
    for namespace in items(&server.ask("list", "").await["namespaces"]) {
        let listing = server.ask("list", text(&namespace["name"])).await;
        assert_eq!(namespace["commands"], items(&listing["commands"]).len());
        for command in items(&listing["commands"]) {
            let name = text(&command["name"]);
            let schema =
                server.ask("schema", &format!("{}.{name}", text(&namespace["name"]))).await;
            assert_eq!(schema["input_schema"]["type"], "object", "{schema}");
            let docs = server.ask("docs", name).await;
            assert!(text(&docs["markdown"]).starts_with(&format!("# {name}\n")), "{docs}");
            // The app may refuse the example's values, but validation does not.
            let result = server.ask_with("run", name, schema["example"].clone()).await;
            assert_ne!(result["status"], 400, "{name}: {result}");
            reached.push(name.to_owned());
        }
    }
    reached.sort();
    let flat = Server::shop_with(|config| config.surface = Surface::Flat).client.tools().await;
    assert_eq!(reached, names(&flat));
}

#[tokio::test]
async fn schema_has_the_output_and_the_errors_of_that_kind_of_tool() {
    let server = Server::shop();
    let codes = |schema: &serde_json::Value| {
        items(&schema["errors"]).iter().map(|error| error["code"].clone()).collect::<Vec<_>>()
    };
    let read = server.ask("schema", "get_users_by_id").await;
    assert_eq!(read["output_schema"]["properties"]["email"]["type"], "string");
    assert_eq!(read["redacted"], json!(["phone"]));
    assert_eq!(codes(&read), [400, 404, 429, 503, 504]);
    assert_eq!(codes(&server.ask("schema", "post_orders").await), [400, 403, 409, 429, 503]);
}

#[tokio::test]
async fn a_wrong_name_or_action_gets_the_nearest_right_ones() {
    let server = Server::shop();
    assert_refused(&server.ask("serach", "x").await, 400, "Did you mean `search`?");
    assert_refused(&server.ask("list", "order").await, 404, "Nearest: orders");
    assert_refused(&server.ask("list", "zzz").await, 404, "Known: me, orders");
    assert_refused(&server.ask("generate", "handlr").await, 404, "Nearest: handler");
    for action in ["run", "schema", "docs"] {
        assert_refused(&server.ask(action, "get_order").await, 404, "Nearest: get_orders");
        assert_refused(&server.ask(action, "users.get_orders").await, 404, "namespace `orders`");
    }
    let invented = server.ask("run", "createOrder").await;
    assert!(text(&invented["matches"][0]).starts_with("post_orders("), "{invented}");
    for action in ["run", "schema", "search"] {
        assert_refused(&server.ask(action, " ").await, 400, "`command` is missing");
    }
}

#[tokio::test]
async fn nothing_that_is_sent_is_ignored() {
    let server = Server::shop();
    let beside = json!({ "action": "run", "command": "get_orders", "limit": 1 });
    assert_refused(&server.client.call("sparda", beside).await, 400, "inside `args`");
    let inside = server.ask_with("list", "", json!({ "namespace": "orders" })).await;
    assert_refused(&inside, 400, "`args.namespace` is unknown");
}

#[tokio::test]
async fn no_action_reaches_a_disabled_tool() {
    let server = Server::shop();
    for action in ["run", "schema", "docs"] {
        assert_refused(&server.ask(action, "delete_products_by_id").await, 403, "is disabled");
    }
    let test = json!({ "tool": "delete_products_by_id", "router": "app" });
    assert_refused(&server.ask_with("generate", "test", test).await, 403, "is disabled");
}

#[tokio::test]
async fn docs_serves_the_apps_pages_however_they_were_saved() {
    let config = json!({ "version": 1, "docs": { "returns": "docs/returns.md" } });
    let server = app_with_files(config, &[("docs/returns.md", "\u{feff}# Returns\r\n\r\nEasy.")]);
    assert_eq!(server.ask("docs", "").await["pages"], json!(["guide", "returns"]));
    assert_eq!(server.ask("docs", "returns").await["markdown"], "# Returns\n\nEasy.");
    assert_eq!(server.ask("docs", "retruns").await["pages"], json!(["guide", "returns"]));
}
