//! The template `test`.

use sparda_core::{config::Policy, manifest::Effect, schema};

use super::{dialect::Dialect, fill, pairs, string};
use crate::{
    base::{json::Json, refusal::Refusal},
    call::catalog::{Catalog, Tool},
    discovery::{
        generate::{Host, rust},
        invalid,
    },
};

const MESSAGE: &str = include_str!("templates/message.rs.in");

pub(super) fn write(
    host: &Host,
    catalog: &Catalog,
    dialect: &Dialect,
    args: &Json<'_>,
) -> Result<String, Refusal> {
    let name = string(args, "tool");
    let tool = catalog.resolve(name).ok_or_else(|| Refusal::new(404, catalog.unknown(name)))?;
    tool.check_enabled()?;
    let is_gated =
        tool.effect == Effect::Write && tool.policy != Policy::Allow && tool.backend().is_some();
    let expected = if is_gated {
        r#"result["state"], "awaiting_confirmation""#
    } else {
        r#"result["ok"], true"#
    };
    let message = message(&tool, args);
    let pieces: [(_, &str); _] = [
        ("function", &rust::snake(&format!("calls_{}", tool.name)).map_err(invalid)?),
        ("message", message.trim_end()),
        ("router", &rust::path(string(args, "router")).map_err(invalid)?),
        ("endpoint", &rust::literal(&host.endpoint)),
        ("expected", expected),
    ];
    Ok(fill(dialect.test, &pieces))
}

/// The statements that make the call's message and headers.
fn message(tool: &Tool, args: &Json<'_>) -> String {
    let arguments = match args.get("arguments") {
        Some(arguments) => arguments.to_string(),
        None => schema::example(tool.schema().exact()).to_string(),
    };
    let mut headers = String::new();
    for (name, value) in pairs(args, "headers") {
        headers += &format!("\n        ({}, {}),", rust::literal(name), rust::literal(value));
    }
    let pieces: [(_, &str); _] = [
        ("tool", &rust::literal(&tool.name)),
        ("arguments", &rust::literal(&arguments)),
        ("headers", &headers),
    ];
    fill(MESSAGE, &pieces)
}
