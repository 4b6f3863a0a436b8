//! The two meta-tools of the write gate.

use futures_util::future::BoxFuture;
use serde_json::json;
use sparda_core::manifest::Effect;

use super::confirm;
use crate::{
    answer::{Answer, Answered},
    catalog::{Builtin, Listed, Target, Tool},
    json::{Json, JsonText},
    pipeline::Call,
    shape::{self, View},
};

pub(crate) fn tools() -> Vec<Tool> {
    let mut confirm = Tool::new(
        "sparda_confirm",
        "Run a previewed write, once.",
        r#"{"type":"object","properties":{"token":{"type":"string"}},"required":["token"],"additionalProperties":false}"#,
        Target::Builtin(Box::new(Confirm)),
    );
    (confirm.effect, confirm.idempotent, confirm.listed) =
        (Effect::Write, true, Listed::WithWrites);
    let list_disabled = Tool::new(
        "sparda_list_disabled_tools",
        "List the tools that exist but cannot be called, and how a person can enable each.",
        r#"{"type":"object","properties":{}}"#,
        Target::Builtin(Box::new(ListDisabled)),
    );
    vec![confirm, list_disabled]
}

struct Confirm;

impl Builtin for Confirm {
    fn call<'a>(&'a self, call: Call<'a>, arguments: Json<'a>) -> BoxFuture<'a, Answered> {
        Box::pin(async move {
            let token = arguments.get("token").and_then(Json::as_str).unwrap_or_default();
            confirm::confirm(call, token.trim()).await
        })
    }
}

struct ListDisabled;

impl Builtin for ListDisabled {
    fn call<'a>(&'a self, call: Call<'a>, mut arguments: Json<'a>) -> BoxFuture<'a, Answered> {
        Box::pin(async move {
            let view = View::take_from(&mut arguments)?;
            let snapshot = call.pipeline.catalog.snapshot();
            let disabled = snapshot.all().filter_map(|tool| {
                let route = tool.route().map(ToString::to_string);
                Some(
                    json!({ "name": tool.name, "route": route, "reason": tool.disabled.as_ref()? }),
                )
            });
            let data = JsonText::of(&disabled.collect::<Vec<_>>());
            let budget = call.pipeline.settings.config.limits.result_bytes;
            Ok(shape::with_data(Answer::new(200), &data, &view, true, budget))
        })
    }
}
