//! Turns the routes of an existing web app into MCP tools.
//!
//! Put [`#[sparda::tool]`](tool) on a handler, run `cargo sparda gen`, and mount what
//! [`tools!`] gives you. The README walks through it.

pub use sparda_core::manifest;
pub use sparda_macros::{tool, tools};
pub use sparda_runtime::framework::*;
pub use sparda_runtime::{Handle, Tools};

/// Lets `tools!()` refuse a `sparda.json` that needs a cargo feature which is off.
#[doc(hidden)]
pub mod __features {
    pub const OAUTH: bool = cfg!(feature = "oauth");
    pub const UPSTREAMS: bool = cfg!(feature = "upstreams");
}
