//! What the page asks for. Every string in it is made inert here, so the page only has to show it.

use serde_json::{Value, json};
use sparda_core::manifest::Effect;

use crate::{
    base::{events::Viewer, text},
    mcp::{Handled, operator::Operator, private_json, refuse},
    writes::listing,
};

impl Operator {
    /// Serves `part`, the path below the page's own.
    pub(in crate::mcp) async fn dashboard(&self, part: &str, since: u64) -> Handled {
        let mut data = match part.split_once('/') {
            None if part == "board" => self.board(since).await,
            Some(("reviews", id)) => json!(listing::review(&self.writes, id).await?),
            _ => return Ok(refuse(404, "SPARDA serves no such path.")),
        };
        make_inert(&mut data);
        Ok(private_json(&data))
    }

    /// All that the page shows, in one answer, so that it all comes from one process.
    async fn board(&self, since: u64) -> Value {
        let mut board = self.overview.all_stats(&self.catalog);
        // The store may be down while the rest still works, and is then worth seeing.
        match listing::rows(&self.writes).await {
            Ok(rows) => board["writes"] = json!(rows),
            Err(refusal) => board["writesProblem"] = refusal.message.into(),
        }
        // After the writes, so that one which has left their list has its last event here.
        let (events, seq) = self.feed.since(since, Viewer::Operator);
        board["events"] = json!(events);
        board["seq"] = seq.into();
        board["app"] = self.app.into();
        board["tools"] = self.tools();
        board
    }

    /// What the statistics leave out: the tools' routes, and those that are disabled.
    fn tools(&self) -> Value {
        let snapshot = self.catalog.snapshot();
        let tools = snapshot.all().filter(|tool| tool.backend().is_some()).map(|tool| {
            json!({
                "name": tool.name,
                "route": tool.route().map(ToString::to_string),
                "writes": tool.effect == Effect::Write,
                "disabled": tool.disabled,
            })
        });
        tools.collect()
    }
}

/// Keys are left alone: they are the names of tools and headers, which are plain ASCII.
fn make_inert(value: &mut Value) {
    match value {
        Value::String(string) => *string = text::inert(string),
        Value::Array(items) => items.iter_mut().for_each(make_inert),
        Value::Object(members) => members.values_mut().for_each(make_inert),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
