//! A 2025 session's own model, lent for diagnosing its caller's failures.

#![expect(deprecated, reason = "MCP has deprecated sampling, but clients still offer it")]

use std::sync::Arc;

use futures_util::future::BoxFuture;
use rmcp::{
    Peer, RoleServer,
    model::{
        ClientResult, CreateMessageRequest, CreateMessageRequestParams, SamplingMessage,
        SamplingMessageContentBlock, ServerRequest,
    },
    service::PeerRequestOptions,
};
use tokio_util::sync::CancellationToken;

use super::sessions::Session;
use crate::{
    base::task,
    learn::antibodies::{Antibodies, Model, Prompt},
};

/// If the client offers sampling, makes its model available for as long as the session lasts.
pub(super) fn lend(
    antibodies: Arc<Antibodies>,
    session: Arc<Session>,
    shutdown: CancellationToken,
) {
    let Some(peer) = session.peer.get() else { return };
    if peer.peer_info().is_none_or(|info| info.capabilities.sampling.is_none()) {
        return;
    }
    let model = Arc::new(Sampler(peer.clone()));
    let lending = async move {
        antibodies.borrow(session.owner, model, session.closed.cancelled()).await;
    };
    task::spawn(shutdown.run_until_cancelled_owned(lending));
}

struct Sampler(Peer<RoleServer>);

impl Model for Sampler {
    fn ask(&self, prompt: Prompt) -> BoxFuture<'_, Result<String, String>> {
        let question = vec![SamplingMessage::user_text(prompt.question)];
        let mut params = CreateMessageRequestParams::new(question, Prompt::MAX_TOKENS);
        params.system_prompt = Some(Prompt::INSTRUCTIONS.to_owned());
        let request = ServerRequest::CreateMessageRequest(CreateMessageRequest::new(params));
        Box::pin(async move {
            // With a timeout of its own, rmcp withdraws a request that the client ignores.
            let options = PeerRequestOptions::with_timeout(Prompt::PATIENCE);
            let asking = async {
                self.0.send_request_with_option(request, options).await?.await_response().await
            };
            let ClientResult::CreateMessageResult(result) =
                asking.await.map_err(|e| e.to_string())?
            else {
                return Err("the client's reply is not a message".to_owned());
            };
            let text = |block| match block {
                SamplingMessageContentBlock::Text(block) => Some(block.text),
                _ => None,
            };
            Ok(result.message.content.into_vec().into_iter().filter_map(text).collect())
        })
    }
}
