//! `_each`: one call for a list of argument objects. A read's results come as one list, and writes
//! become the steps of one plan.

use std::{collections::HashSet, mem, slice, sync::Arc};

use http::HeaderMap;
use sparda_core::manifest::Effect;

use super::{Call, Called, Fetched, Purpose, Stages, catalog::Tool};
use crate::{
    base::{
        json::{Json, JsonText, raw},
        refusal::Refusal,
    },
    exchange::{
        answer::Answer,
        arguments::reference::is_reference,
        backend::Reply,
        shape::{Shaper, View, redact},
    },
};

const EACH: &str = "_each";
/// In an item of a write, it names another write to run as that step.
const TOOL: &str = "_tool";
/// These page through the list. What else shapes a read applies to each of its results.
const PAGING: [&str; 2] = ["_offset", "_from"];

pub(super) fn is_asked_for(tool: &Tool, arguments: &Json<'_>) -> bool {
    tool.backend().is_some() && arguments.get(EACH).is_some()
}

struct Each {
    tool: Arc<Tool>,
    shared: Json<'static>,
    items: Vec<Json<'static>>,
}

impl Call<'_> {
    pub(super) async fn each(self, tool: &Arc<Tool>, arguments: Json<'_>) -> Called {
        tool.check_enabled()?;
        let limits = self.stages().room.limits;
        let mut shared = arguments.into_owned();
        let items = take_items(&mut shared, limits.nesting)?;
        if items.len() > limits.plan_steps {
            let most = limits.plan_steps;
            let message = format_args!("`{EACH}` has at most {most} items (limits.planSteps).");
            return Err(Refusal::new(400, message));
        }
        let each = Each { tool: tool.clone(), shared, items };
        // However short the call, it may stand for hundreds.
        self.offloaded(usize::MAX, |call| match each.tool.effect {
            Effect::Read => Box::pin(call.read_each(each)),
            Effect::Write => Box::pin(call.write_each(each)),
        })
        .await
    }

    async fn write_each(self, each: Each) -> Called {
        let mut draft = self.draft();
        draft.must_be_previewed = each.items.iter().any(|item| item.get(TOOL).is_some());
        for mut item in each.items {
            let number = draft.len() + 1;
            let tool = match item.remove(TOOL) {
                Some(name) => self.tool_named(&name).map_err(|it| in_step(number, it))?,
                None => {
                    item = merged(&each.shared, item);
                    each.tool.clone()
                }
            };
            let added = self.add_step(&mut draft, &tool, item, Purpose::Asked).await;
            added.map_err(|refusal| in_step(number, refusal))?;
        }
        self.submit(draft).await
    }

    fn tool_named(self, name: &Json<'_>) -> Result<Arc<Tool>, Refusal> {
        let name = name.as_str().unwrap_or_default();
        self.catalog().find(name).ok_or_else(|| Refusal::new(404, self.catalog().unknown(name)))
    }

    async fn read_each(self, mut each: Each) -> Called {
        let Stages { shaper, room, .. } = self.stages();
        let view = take_paging(&mut each.shared)?;
        let series = Json::Array([slice::from_ref(&each.shared), &each.items].concat());
        if view.continues()
            && let Some(page) = self.later_page(&each.tool, &series, &view).await?
        {
            return Ok(page.into_answer(shaper).await.into());
        }

        // A result must fit a page whole, or what it says of its own next page would be wrong.
        let half = shaper.divided(2);
        let mut bytes = room.bytes.take(0)?;
        let mut list = String::from("[");
        let mut holds = Vec::new();
        let mut headers = HeaderMap::new();
        let mut failed = 0;
        for (index, item) in each.items.into_iter().enumerate() {
            if index > 0 {
                self.wait_for_turn().await?;
            }
            let arguments = merged(&each.shared, item);
            let read = self.read_one(&each.tool, arguments, &half, &mut headers).await;
            if read.is_err() {
                self.count_refusal(&each.tool);
            }
            let mut answer = read.unwrap_or_else(Answer::from);
            let held: usize = answer.holds.iter().map(|hold| hold.reply.size()).sum();
            bytes.grow_for_reply(answer.size_hint() + held)?;
            failed += usize::from(answer.is_error());
            raw::separate(&mut list);
            answer.write_json(&mut list);
            holds.append(&mut answer.holds);
        }

        let reply = Arc::new(Reply::of(JsonText::assembled(list + "]"), headers));
        let answer = Fetched::kept(reply, view.clone(), bytes).into_answer(shaper).await;
        let mut answer = self.begin_series(&each.tool, &series, &view, answer);
        answer.holds.append(&mut holds);
        Ok(answer.with_some("failed", (failed > 0).then_some(failed)).into())
    }

    async fn read_one(
        self,
        tool: &Arc<Tool>,
        mut arguments: Json<'_>,
        shaper: &Shaper,
        inherited: &mut HeaderMap,
    ) -> Result<Answer, Refusal> {
        let fetched = self.run_boxed(tool, &mut arguments, Purpose::Asked).await?.into_read()?;
        if let Ok(reply) = &fetched.sent {
            redact::pass_on(reply, inherited);
        }
        let view = fetched.view.clone();
        let answer = fetched.into_answer(shaper).await;
        Ok(self.begin_series(tool, &arguments, &view, answer))
    }
}

fn take_items(
    arguments: &mut Json<'static>,
    nesting: usize,
) -> Result<Vec<Json<'static>>, Refusal> {
    let list = match arguments.remove(EACH) {
        // Models often send a list that no schema describes as a string.
        Some(Json::String(text)) => Json::parse(&text, nesting).ok().map(Json::into_owned),
        other => other,
    };
    match list {
        Some(Json::Array(items)) if !items.is_empty() && items.iter().all(is_object) => Ok(items),
        _ => {
            let example = r#"[{"id": 1}, {"id": 2}]"#;
            let message = format_args!("`{EACH}`: expected a list of arguments, like {example}.");
            Err(Refusal::new(400, message))
        }
    }
}

fn take_paging(arguments: &mut Json<'static>) -> Result<View, Refusal> {
    let taken = PAGING.into_iter().filter_map(|name| Some((name.into(), arguments.remove(name)?)));
    View::take_from(&mut Json::Object(taken.collect()))
}

/// An item's arguments with the shared ones. Where both give an object, such as `body`, it has the
/// members of both.
fn merged(shared: &Json<'static>, mut item: Json<'static>) -> Json<'static> {
    if let Json::Object(arguments) = &mut item {
        for (name, own) in arguments {
            if let Some(common) = shared.get(name) {
                add_missing(own, common);
            }
        }
    }
    add_missing(&mut item, shared);
    item
}

fn add_missing(own: &mut Json<'static>, common: &Json<'static>) {
    if is_reference(own) || is_reference(common) {
        return;
    }
    let Json::Object(members) = own else { return };
    let given = mem::take(members);
    let names: HashSet<_> = given.iter().map(|(name, _)| name).collect();
    members.extend(common.members().iter().filter(|(name, _)| !names.contains(name)).cloned());
    members.extend(given);
}

fn is_object(value: &Json<'_>) -> bool {
    matches!(value, Json::Object(_))
}

fn in_step(number: usize, refusal: Refusal) -> Refusal {
    let message = format!("Step {number}: {} Nothing was written.", refusal.message);
    Refusal { message, ..refusal }.with("step", number)
}
