//! Turns the routes of an existing web app into MCP tools.
//!
//! Put [`#[sparda::tool]`](tool) on the handlers that agents may call, and mount what [`tools!`]
//! gives you:
//!
//! ```rust,ignore
//! /// Fetch one order.
//! #[sparda::tool]
//! async fn get_order(Path(id): Path<u64>) -> Json<Order> {
//!     Json(Order { id, status: "open" })
//! }
//!
//! #[tokio::main]
//! async fn main() -> std::io::Result<()> {
//!     let listener = tokio::net::TcpListener::bind("127.0.0.1:3000").await?;
//!     let app = Router::new().route("/orders/{id}", get(get_order));
//!     let app = sparda::axum::mount(app, sparda::tools!()); // the same app, plus /mcp
//!     axum::serve(listener, app).await
//! }
//! ```
//!
//! Then run `cargo sparda init`, which the `cargo-sparda` package provides. It reads the app's source
//! and writes `src/sparda_tools.rs` and `sparda.json`. After you edit a route, the build fails until
//! you run `cargo sparda gen`.
//!
//! Each tool call goes through the app's own middleware, with the caller's credentials. Writes start
//! disabled, and one that you enable in `sparda.json` waits for a person to approve it.
//!
//! # Cargo features
//!
//! | Feature | Adds |
//! |---|---|
//! | `axum` (default), `actix`, `rocket` | The module that mounts the tools in that framework |
//! | `oauth` | OAuth access tokens, in place of the agent key |
//! | `redis` | State shared between replicas |
//! | `redis-tls`, `rocket-tls` | The same as `redis` and `rocket`, for a `rediss://` URL and for Rocket's own TLS |
//! | `llm` | Diagnoses of failures by a language model |
//! | `upstreams` | External MCP servers, behind the same checks |
//! | `metrics` | Counters and histograms, through the `metrics` facade |

/// The types that `src/sparda_tools.rs` is written in. Only generated code names them.
#[doc(hidden)]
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
