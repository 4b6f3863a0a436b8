//! A tool's arguments and reply on one line, which is enough to call it or write a script from.

use serde_json::Value;
use sparda_core::{
    manifest::{Effect, Method},
    schema,
};

use super::browse;
use crate::call::catalog::Tool;

/// The most characters for the shape of a read's reply.
const READ_REPLY: usize = 320;
/// Of a write's reply, a script can use only a field such as the new record's id.
const WRITE_REPLY: usize = 120;

/// Such as `(id: int) → {id, name: string}`.
pub(super) fn of(tool: &Tool) -> String {
    let arguments = schema::signature(tool.schema().exact());
    let line = match reply(tool) {
        Some(reply) => format!("({arguments}) → {reply}"),
        None => format!("({arguments})"),
    };
    // Inside a JSON string, each double quote would cost a backslash too.
    if line.contains(['\'', '\\']) { line } else { line.replace('"', "'") }
}

fn reply(tool: &Tool) -> Option<String> {
    let may_create = tool.route().is_none_or(|route| route.method == Method::Post);
    match tool.effect {
        Effect::Read => schema::reply_signature(&browse::output_schema(tool)?, READ_REPLY),
        Effect::Write if may_create => schema::reply_signature(&news(tool)?, WRITE_REPLY),
        Effect::Write => None,
    }
}

/// The schema of a write's reply, without the fields that its caller must have sent.
fn news(tool: &Tool) -> Option<Value> {
    let arguments = schema::inlined(tool.schema().exact());
    let mut reply = schema::inlined(&browse::output_schema(tool)?);
    let Some(sent) = arguments["properties"]["body"]["required"].as_array() else {
        return Some(reply);
    };
    if let Some(Value::Array(required)) = reply.get_mut("required") {
        required.retain(|name| !sent.contains(name));
    }
    if let Some(Value::Object(properties)) = reply.get_mut("properties") {
        properties.retain(|name, _| !sent.iter().any(|sent| sent == name));
        if properties.is_empty() {
            return None;
        }
    }
    Some(reply)
}
