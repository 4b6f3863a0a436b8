//! SPARDA as rmcp sees it.

use std::{borrow::Cow, sync::Arc};

use futures_util::FutureExt;
use http::request::Parts;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Extensions,
        Implementation, InitializeRequestParams, InitializeResult, ListToolsResult,
        PaginatedRequestParams, ProtocolVersion, ReadResourceRequestParams, ReadResourceResponse,
        ServerCapabilities, ServerConfig, SubscriptionFilter,
    },
    service::{NotificationContext, RequestContext, SubscriptionContext},
};
use tokio_util::sync::CancellationToken;

use super::{
    elicit::{self, Retry},
    logs, resources, sampling,
    sessions::{Session, Sessions},
};
use crate::{
    base::{
        caller::Caller,
        events::{Events, Feed, Viewer},
        json::{Json, JsonText, MAX_DEPTH, raw},
        refusal::Refusal,
        room::{Lease, Room},
        settings::Settings,
        task,
    },
    call::{Call, Outcome, Pipeline, Question, catalog::Tool},
    discovery,
    exchange::{answer::Answer, held::Held},
    learn::antibodies::Antibodies,
};

pub(crate) const SESSION_VERSIONS: [ProtocolVersion; 3] =
    [ProtocolVersion::V_2025_03_26, ProtocolVersion::V_2025_06_18, ProtocolVersion::V_2025_11_25];

pub(crate) struct Server {
    pub(crate) settings: Arc<Settings>,
    pub(crate) pipeline: Pipeline,
    pub(crate) sessions: Arc<Sessions>,
    pub(crate) room: Room,
    pub(crate) held: Arc<Held>,
    pub(crate) events: Arc<Events>,
    /// A client may lend its model to them.
    pub(crate) antibodies: Arc<Antibodies>,
    /// Ends streams and questions.
    pub(crate) shutdown: CancellationToken,
}

/// What the endpoint learned about a request before handing it to rmcp.
pub(crate) struct Arrival {
    pub(crate) caller: Caller,
    pub(crate) session: Option<Arc<Session>>,
    pub(crate) arguments: Option<JsonText>,
    /// The room that rmcp's reading of the request takes.
    pub(crate) _bytes: Option<Lease>,
    /// Tells a subscription's handler that its stream has ended.
    pub(crate) ended: CancellationToken,
    /// What suspended the call, if `direct` has begun it.
    pub(crate) question: Option<Question>,
}

impl Arrival {
    pub(crate) fn new(caller: Caller, session: Option<Arc<Session>>) -> Self {
        Self {
            caller,
            session,
            arguments: None,
            _bytes: None,
            ended: CancellationToken::new(),
            question: None,
        }
    }
}

impl Server {
    /// Takes a call as far as it goes without a person.
    async fn begin(
        &self,
        caller: &Caller,
        tool: &Arc<Tool>,
        arrival: &Arrival,
        retry: Option<Retry<'_>>,
        can_ask: bool,
    ) -> Outcome {
        if let Some(question) = &arrival.question {
            return Outcome::NeedsPerson(question.clone());
        }
        // A person who has just been asked is not asked again.
        let call = self.pipeline.call_as(caller, can_ask && retry.is_none());
        if let Some(Retry { state: Some(state), verdict }) = retry {
            return call.resume(tool, state, verdict).await;
        }
        // rmcp has a task of its own for the call, on an async worker.
        let tool = tool.clone();
        let arguments = arrival.arguments.clone();
        let size = arguments.as_deref().map_or(0, str::len);
        let calling = call.offloaded(size, |call| {
            Box::pin(async move { call_with_text(call, &tool, arguments.as_deref()).await })
        });
        calling.await
    }

    async fn respond(
        &self,
        request: &CallToolRequestParams,
        tool: &Arc<Tool>,
        arrival: &Arrival,
        context: &RequestContext<RoleServer>,
    ) -> CallToolResponse {
        let meta = &context.meta;
        let mut caller = arrival.caller.clone();
        caller.continue_trace([meta.get_traceparent(), meta.get_tracestate(), meta.get_baggage()]);
        let arguments = arrival.arguments.as_deref().unwrap_or("{}");
        let can_ask = elicit::can_ask(&context.client_capabilities().unwrap_or_default());
        let seq = self.events.last_seq();
        let retry = elicit::retry(request, arguments);
        let mut outcome = self.begin(&caller, tool, arrival, retry, can_ask).await;

        // Without a session, logs go only to a request that set a level, ahead of its result.
        if let (None, Some(level)) = (&arrival.session, meta.log_level()) {
            let (events, _) = self.events.since(seq, Viewer::of(&caller));
            logs::send(&context.peer, events, level).await;
        }
        loop {
            match (outcome, &arrival.session) {
                (Outcome::Done(mut answer), session) => {
                    if session.as_deref().is_some_and(is_oldest) {
                        answer.remove_links();
                    }
                    return result(answer).into();
                }
                (Outcome::NeedsPerson(question), None) => {
                    return elicit::input_required(question, &request.name, arguments).into();
                }
                (Outcome::NeedsPerson(Question { message, state }), Some(_)) => {
                    let roaming = self.sessions.roaming.as_deref();
                    let verdict = elicit::ask(&context.peer, message, roaming).await;
                    outcome =
                        self.pipeline.call_as(&caller, false).resume(tool, &state, verdict).await;
                }
            }
        }
    }

    /// Tells a session's client of changes, for as long as the session lasts.
    fn keep_informed(&self, session: Arc<Session>) {
        let mut tools = self.pipeline.catalog().changes();
        let informing = async move {
            let peer = session.peer.get()?;
            while session.closed.run_until_cancelled(tools.changed()).await?.is_ok() {
                peer.notify_tool_list_changed().await.ok()?;
            }
            Some(())
        };
        task::spawn(self.shutdown.clone().run_until_cancelled_owned(informing));
    }
}

#[expect(deprecated, reason = "MCP has deprecated logging, but clients still use it")]
impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_logging()
            .enable_resources()
            .enable_tools()
            .enable_tool_list_changed();
        let server = Implementation::new(self.settings.app, env!("CARGO_PKG_VERSION"));
        let instructions =
            discovery::instructions(&self.settings, &self.pipeline.catalog().snapshot());
        ServerConfig::new(capabilities.build())
            .with_server_info(server)
            .with_instructions(instructions)
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        SESSION_VERSIONS.into_iter().chain([ProtocolVersion::V_2026_07_28]).collect()
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<InitializeResult, ErrorData> {
        let result = self.negotiate_initialize(&request)?;
        context.peer.set_peer_info(request);
        if let Some(session) = &arrival(&context.extensions)?.session
            && session.peer.set(context.peer.clone()).is_ok()
        {
            self.keep_informed(session.clone());
            sampling::lend(self.antibodies.clone(), session.clone(), self.shutdown.clone());
        }
        Ok(result)
    }

    /// By default, rmcp would say so in the app's log.
    async fn on_initialized(&self, _: NotificationContext<RoleServer>) {}

    async fn set_level(
        &self,
        request: rmcp::model::SetLevelRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        let arrival = arrival(&context.extensions)?;
        let session = (arrival.session.as_ref())
            .ok_or_else(|| ErrorData::invalid_request("A log level needs a session.", None))?;
        if !arrival.caller.is_indistinct() {
            self.sessions.set_level(session, request.level).await;
        }
        Ok(())
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        if request.is_some_and(|request| request.cursor.is_some()) {
            return Err(ErrorData::invalid_params("The list has one page, and no cursor.", None));
        }
        Ok(ListToolsResult::with_all_items(self.pipeline.catalog().snapshot().listing().to_vec()))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let caller = &arrival(&context.extensions)?.caller;
        let counted = self.pipeline.call_as(caller, false).count().await;
        counted.map_err(|refusal| ErrorData::internal_error(refusal.message, None))?;
        Ok(resources::read(&self.held, caller.id, &request.uri, &self.room).boxed().await?.into())
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let catalog = self.pipeline.catalog();
        let Some(tool) = catalog.find(&request.name) else {
            return Err(ErrorData::invalid_params(catalog.unknown(&request.name), None));
        };
        let answering = self.respond(&request, &tool, arrival(&context.extensions)?, &context);
        let cancelled = || ErrorData::internal_error("The call was cancelled.", None);
        context.ct.run_until_cancelled(answering.boxed()).await.ok_or_else(cancelled)
    }

    fn accepted_subscription_filter(
        &self,
        requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        Some(requested.supported_by(&self.get_info().capabilities))
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let ended = &arrival(&context.request_context().extensions)?.ended;
        let mut tools = self.pipeline.catalog().changes();
        // A client that listens again after its stream was ended may have missed a change between.
        if tools.borrow().is_recent() {
            tools.mark_changed();
        }
        loop {
            tokio::select! {
                () = context.cancelled() => return Ok(()),
                () = ended.cancelled() => return Ok(()),
                // This fails if the client did not ask to hear of tools, which is no fault.
                Ok(()) = tools.changed() => drop(context.sink().notify_tool_list_changed().await),
            }
        }
    }
}

/// Calls a tool with the text of its arguments, whose syntax has been checked.
pub(crate) async fn call_with_text(
    call: Call<'_>,
    tool: &Arc<Tool>,
    arguments: Option<&str>,
) -> Outcome {
    match arguments.map_or(Ok(Json::EMPTY_OBJECT), |text| Json::from_valid(text, MAX_DEPTH)) {
        Ok(arguments) => call.serve(tool, arguments).await,
        Err(error) => {
            let message = format_args!("The arguments cannot be read: {error}.");
            Outcome::Done(Refusal::new(400, message).into())
        }
    }
}

/// Whether a session speaks 2025-03-26, which has batches and no resource links.
pub(crate) fn is_oldest(session: &Session) -> bool {
    let client = session.peer.get().and_then(|peer| peer.peer_info());
    client.is_some_and(|client| client.protocol_version == ProtocolVersion::V_2025_03_26)
}

fn arrival(extensions: &Extensions) -> Result<&Arc<Arrival>, ErrorData> {
    let arrival = extensions.get::<Parts>().and_then(|head| head.extensions.get());
    arrival.ok_or_else(|| ErrorData::internal_error("The request has no caller.", None))
}

pub(crate) fn result(answer: Answer) -> CallToolResult {
    let text = answer.to_json();
    let mut result = CallToolResult::success(Vec::new());
    result.is_error = Some(answer.is_error());
    // rmcp takes only a `Value`. Where that would round a number, the exact text stands alone.
    if answer.may_be_structured() && !raw::has_long_number(&text) {
        result.structured_content = serde_json::from_str(&text).ok();
    }
    result.content = [ContentBlock::text(text)].into_iter().chain(answer.attachments).collect();
    result
}
