//! Puts a write to the client's user: by a request of the server's in a 2025 session, and by an
//! `input_required` result and a retry in 2026-07-28.

use futures_util::future::OptionFuture;
use rmcp::{
    Peer, RoleServer,
    model::{
        CallToolRequestParams, ClientCapabilities, ClientResult, ElicitRequest,
        ElicitRequestParams, ElicitResult, ElicitationAction, InputRequest, InputRequiredResult,
        ServerRequest,
    },
    service::PeerRequestOptions,
};
use serde::Deserialize;
use serde_json::json;

use super::sessions::Roaming;
use crate::{
    base::{crypto::Digest, json::diff, task},
    call::{Question, Verdict},
    writes::approval::PATIENCE,
};

const QUESTION: &str = "approval";

pub(crate) fn can_ask(client: &ClientCapabilities) -> bool {
    // A capability that names no mode means forms.
    client.elicitation.as_ref().is_some_and(|modes| modes.form.is_some() || modes.url.is_none())
}

/// A retry's answer to the question that suspended its call.
pub(super) struct Retry<'a> {
    /// `None` if the question was about another call than this one.
    pub(super) state: Option<&'a str>,
    pub(super) verdict: Verdict,
}

/// `None` unless the request is a retry. `arguments` is the text of its own.
pub(super) fn retry<'a>(request: &'a CallToolRequestParams, arguments: &str) -> Option<Retry<'a>> {
    let response = request.input_responses.as_ref()?.get(QUESTION)?;
    let state =
        request.request_state.as_ref()?.strip_prefix(&name_of_call(&request.name, arguments));
    let verdict = ElicitResult::deserialize(response).map_or(Verdict::Dismiss, |it| verdict(&it));
    Some(Retry { state, verdict })
}

/// The state is only a handle to what the server stored, so there is nothing in it to seal.
pub(super) fn input_required(
    question: Question,
    tool: &str,
    arguments: &str,
) -> InputRequiredResult {
    let requests = [(QUESTION.to_owned(), InputRequest::Elicitation(form(question.message)))];
    let state = name_of_call(tool, arguments) + &question.state;
    InputRequiredResult::new(Some(requests.into()), Some(state))
}

fn name_of_call(tool: &str, arguments: &str) -> String {
    Digest::of([tool.as_bytes(), diff::canonical(arguments).as_bytes()]).to_string()
}

/// Asks within a session. A question that is lost or ignored counts as dismissed.
pub(super) async fn ask(
    peer: &Peer<RoleServer>,
    message: String,
    roaming: Option<&dyn Roaming>,
) -> Verdict {
    let lost = roaming.map(Roaming::answer_lost);
    let request = ServerRequest::ElicitRequest(form(message));
    let asking = peer.send_request_with_option(request, PeerRequestOptions::no_options());
    let Ok(mut asked) = asking.await else { return Verdict::Dismiss };
    tokio::select! {
        biased;
        answer = &mut asked.rx => return match answer {
            Ok(Ok(ClientResult::ElicitResult(result))) => verdict(&result),
            _ => Verdict::Dismiss,
        },
        Some(()) = OptionFuture::from(lost) => {}
        () = tokio::time::sleep(PATIENCE) => {}
    }
    // This closes the dialog. The call does not wait for a client that has stopped reading.
    task::spawn(tokio::time::timeout(PATIENCE, asked.cancel(None)));
    Verdict::Dismiss
}

/// The form has a field because some clients accept an empty form without showing it.
fn form(message: String) -> ElicitRequest {
    let approve = json!({ "type": "boolean", "title": "Approve this write" });
    let schema =
        json!({ "type": "object", "properties": { "approve": approve }, "required": ["approve"] });
    let requested_schema = serde_json::from_value(schema).expect("the schema is a valid form");
    ElicitRequest::new(ElicitRequestParams::FormElicitationParams {
        meta: None,
        message,
        requested_schema,
    })
}

fn verdict(result: &ElicitResult) -> Verdict {
    let approve = result.content.as_ref().and_then(|content| content["approve"].as_bool());
    match (&result.action, approve) {
        (ElicitationAction::Accept, Some(true)) => Verdict::Approve,
        (ElicitationAction::Accept | ElicitationAction::Decline, Some(false)) => Verdict::Decline,
        (ElicitationAction::Decline, _) => Verdict::ClientDecline,
        _ => Verdict::Dismiss,
    }
}
