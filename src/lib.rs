//! Turns the routes of an existing web app into MCP tools.
//!
//! Put [`#[sparda::tool]`](tool) on a handler, run `cargo sparda gen`, and mount what
//! [`tools!`] gives you. The README walks through it.

pub use sparda_core::manifest;
pub use sparda_macros::{tool, tools};
#[cfg(feature = "actix")]
pub use sparda_runtime::framework::actix;
#[cfg(feature = "axum")]
pub use sparda_runtime::framework::axum;
#[cfg(feature = "rocket")]
pub use sparda_runtime::framework::rocket;
pub use sparda_runtime::{Handle, Tools};

/// Lets `tools!()` refuse a `sparda.json` that needs a cargo feature which is off.
#[doc(hidden)]
pub mod __features {
    pub const OAUTH: bool = cfg!(feature = "oauth");
    pub const UPSTREAMS: bool = cfg!(feature = "upstreams");
}
