//! Puts a previewed write to the person at the terminal, as a client with forms would.

use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use sparda_core::{config::Policy, text::inert};

use super::answer::{Answer, indented};
use crate::{
    remote::{
        Remote, Trouble,
        message::{CAPABILITIES_KEY, Message},
    },
    terminal,
};

/// What came of the write, or its `preview` again if the person leaves it undecided.
pub(super) async fn confirm(server: &Remote, preview: Answer) -> Result<Answer, Trouble> {
    // Where no form will follow, the confirmation itself runs the write.
    if !needs_person(&preview) && !agrees_to(&preview) {
        return Ok(preview);
    }
    let mut params = json!({
        "name": "sparda_confirm",
        "arguments": { "token": preview.value["confirm"] },
        "_meta": { CAPABILITIES_KEY: { "elicitation": { "form": {} } } },
    });
    let result = server.ask(&Message::stateless("tools/call", params.clone())).await?;
    let Some((key, form)) = result["inputRequests"].as_object().and_then(|it| it.iter().next())
    else {
        return Ok(Answer::of(&result));
    };
    let Some(approve) = terminal::ask(&format!("{}\nApprove? [y/n]", review_in(form))) else {
        return Ok(preview);
    };
    params["inputResponses"][key] =
        json!({ "action": "accept", "content": { "approve": approve } });
    params["requestState"] = result["requestState"].clone();
    let result = server.ask(&Message::stateless("tools/call", params)).await?;
    Ok(Answer::of(&result))
}

fn needs_person(preview: &Answer) -> bool {
    let policy = Policy::deserialize(&preview.value["spardingProof"]["decision"]);
    policy.is_ok_and(Policy::needs_person)
}

fn agrees_to(preview: &Answer) -> bool {
    #[derive(Deserialize)]
    struct Previewed<'a> {
        #[serde(borrow)]
        preview: &'a RawValue,
    }
    let Ok(Previewed { preview: request }) = serde_json::from_str(&preview.text) else {
        return false;
    };
    terminal::ask(&format!("{}\nRun this write? [y/N]", indented(request.get()))) == Some(true)
}

/// A form's message without its Markdown fence, and with its headline last, where nothing can have
/// scrolled it away from the question.
fn review_in(form: &Value) -> String {
    let message = form["params"]["message"].as_str().unwrap_or_default();
    let mut lines: Vec<_> = message.lines().filter(|line| *line != "```").map(inert).collect();
    if !lines.is_empty() {
        lines.rotate_left(1);
    }
    lines.join("\n")
}
