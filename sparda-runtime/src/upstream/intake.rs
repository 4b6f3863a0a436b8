//! Keeps an external server's results away from rmcp.
//!
//! rmcp parses each message into trees, on an async worker. That rounds long numbers, and a list of
//! short ones takes sixty times the room of its text. So the transports pass each message through
//! here first. A tool's result is set aside as text, and rmcp gets an empty one with a ticket, which
//! the call redeems.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use rmcp::model::{CallToolResult, ServerJsonRpcMessage, ServerResult};
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::base::{
    crypto,
    json::{self, Scanner, raw},
    offload::Offload,
    room::{Full, Gauge, Lease},
};

/// The limits of a message that rmcp has to parse, such as a listing.
pub(super) const LARGEST_PARSED: usize = 8 << 20;
const MOST_TOKENS_PARSED: usize = 500_000;

/// A result that is still there after this long belongs to a call that has been given up.
const UNCLAIMED: Duration = Duration::from_secs(15);

const TICKET: &str = "sparda/ticket";

/// What one server's transports need to take in its messages.
#[derive(Clone)]
pub(super) struct Intake {
    pub(super) shelf: Shelf,
    pub(super) bytes_in_flight: Arc<Gauge>,
    pub(super) offload: Offload,
    /// `limits.responseBytes`.
    pub(super) largest: usize,
}

/// The results that have been set aside, by ticket.
#[derive(Clone, Default)]
pub(super) struct Shelf(Arc<Mutex<HashMap<String, Shelved>>>);

type Shelved = (Instant, Result<ResultText, Dropped>);

/// A tool's result, as valid JSON.
pub(super) struct ResultText {
    pub(super) text: String,
    pub(super) lease: Option<Lease>,
}

/// Why a result was not kept.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum Dropped {
    #[error("the reply is larger than limits.responseBytes")]
    TooLarge,
    #[error(transparent)]
    NoRoom(#[from] Full),
}

/// What rmcp is to read.
pub(super) enum Screened {
    /// It is empty if rmcp is to read nothing.
    Text(String),
    Ticket {
        id: String,
        ticket: String,
    },
}

impl Screened {
    pub(super) fn into_text(self) -> String {
        match self {
            Self::Text(text) => text,
            Self::Ticket { id, ticket } => {
                format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{}}}"#, stand_in(&ticket))
            }
        }
    }

    /// A ticket is spared rmcp's trial of every kind of result, which costs as much as the request.
    pub(super) fn parse(&self) -> serde_json::Result<ServerJsonRpcMessage> {
        match self {
            Self::Text(text) => serde_json::from_str(text),
            Self::Ticket { id, ticket } => {
                let result = ServerResult::CallToolResult(serde_json::from_str(&stand_in(ticket))?);
                Ok(ServerJsonRpcMessage::response(result, serde_json::from_str(id)?))
            }
        }
    }
}

fn stand_in(ticket: &str) -> String {
    format!(r#"{{"content":[],"_meta":{{"{TICKET}":"{ticket}"}}}}"#)
}

impl Intake {
    /// Returns what rmcp is to read in place of `message`.
    /// `lease` is the message's share of the bytes in flight.
    pub(super) async fn screen(&self, message: String, lease: Result<Lease, Full>) -> Screened {
        match self.offload.run(message.len(), move || sort(message)).await {
            Sorted::ForRmcp(message) => Screened::Text(message),
            Sorted::ToolResult { id, text } => {
                let kept = lease.map(|lease| ResultText { text, lease: Some(lease) });
                self.shelf.set_aside(&id, kept.map_err(Dropped::NoRoom))
            }
        }
    }
}

impl Shelf {
    /// Returns a response to the request with this `id`, which carries the ticket.
    pub(super) fn set_aside(&self, id: &str, result: Result<ResultText, Dropped>) -> Screened {
        let ticket = crypto::random_hex::<16>();
        self.0.lock().insert(ticket.clone(), (Instant::now(), result));
        Screened::Ticket { id: id.to_owned(), ticket }
    }

    /// Frees what nobody comes for.
    pub(super) async fn keep_tidy(self) {
        loop {
            sleep(UNCLAIMED / 3).await;
            self.0.lock().retain(|_, (since, _)| since.elapsed() < UNCLAIMED);
        }
    }

    /// The text of the result that rmcp has delivered, or of the one that it stands for. `None` if
    /// that is no longer here.
    pub(super) fn redeem(&self, result: &CallToolResult) -> Option<Result<ResultText, Dropped>> {
        match result.meta.as_ref().and_then(|meta| meta.get(TICKET)?.as_str()) {
            Some(ticket) => self.0.lock().remove(ticket).map(|(_, result)| result),
            None => Some(Ok(ResultText { text: json::to_string(result), lease: None })),
        }
    }
}

enum Sorted {
    ToolResult { id: String, text: String },
    ForRmcp(String),
}

#[derive(Default)]
struct Envelope<'a> {
    id: Option<&'a str>,
    method: Option<&'a str>,
    result: Option<&'a str>,
}

impl<'a> Envelope<'a> {
    fn read(message: &'a str) -> Option<Self> {
        let mut envelope = Self::default();
        let mut scanner = Scanner::new(message);
        scanner.object(|key, scanner| {
            let value = Some(scanner.value()?).filter(|value| *value != "null");
            let slot = match &*raw::string(&format!("\"{key}\""))? {
                "id" => &mut envelope.id,
                "method" => &mut envelope.method,
                "result" => &mut envelope.result,
                _ => return Some(()),
            };
            std::mem::replace(slot, value).is_none().then_some(())
        })?;
        scanner.is_done().then_some(envelope)
    }
}

fn sort(mut message: String) -> Sorted {
    let Some(envelope) = Envelope::read(&message) else {
        // Its start may say what went wrong.
        message.truncate(message.floor_char_boundary(4096));
        return Sorted::ForRmcp(message);
    };
    let id = envelope.id.map(str::to_owned);
    if let (Some(id), Some(result)) = (&id, envelope.result)
        && is_tool_result(result)
    {
        // In place, since a copy would need the room twice.
        let start = result.as_ptr().addr() - message.as_ptr().addr();
        message.truncate(start + result.len());
        message.drain(..start);
        return Sorted::ToolResult { id: id.clone(), text: message };
    }
    if message.len() <= LARGEST_PARSED && raw::outline(&message).tokens <= MOST_TOKENS_PARSED {
        return Sorted::ForRmcp(message);
    }
    Sorted::ForRmcp(match (id, envelope.method) {
        (Some(id), None) => {
            let error = json!({ "code": -32603, "message": "Its answer is too large to read." });
            format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#)
        }
        _ => String::new(),
    })
}

fn is_tool_result(result: &str) -> bool {
    raw::kind(result) == raw::Kind::Object
        && raw::members(result).any(|it| matches!(&*it.name(), "content" | "structuredContent"))
}
