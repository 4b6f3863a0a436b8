//! What every layer above builds on. Nothing here knows of tools or of MCP.

pub(crate) mod buffer;
pub(crate) mod caller;
pub(crate) mod clock;
pub(crate) mod crypto;
pub(crate) mod events;
#[cfg(feature = "http-client")]
pub mod http_client;
pub(crate) mod json;
pub(crate) mod listeners;
pub(crate) mod offload;
pub(crate) mod refusal;
pub(crate) mod room;
pub(crate) mod settings;

pub(crate) mod store;
pub(crate) mod task;
pub(crate) mod text;
pub(crate) mod tools;
