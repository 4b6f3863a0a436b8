//! SPARDA's attribute and its compile-time check. Use them through the `sparda` crate.

mod tool;
mod tools;

use proc_macro::TokenStream;

/// Makes a handler's route a tool. The handler itself is left as it is, and its doc comment
/// becomes the tool's description.
///
/// | Option | Meaning |
/// |---|---|
/// | `name = "find_orders"` | The name that agents see |
/// | `description = "…"` | The description, in place of the doc comment |
/// | `read` | It changes nothing, whatever its method |
/// | `write` | It has effects, whatever its method |
/// | `route = "GET /orders/{id}"` | Its route, where `cargo sparda gen` cannot follow the router |
/// | `redact = ["token", "owner.email"]` | Response fields that never leave the app |
/// | `pinned` | The compact surface lists it |
/// | `timeout_ms = 5000` | Its own deadline |
#[proc_macro_attribute]
pub fn tool(options: TokenStream, mut item: TokenStream) -> TokenStream {
    // The item stays even after a mistake, so that its callers report nothing more.
    if let Err(error) = tool::validate(options, item.clone()) {
        item.extend(TokenStream::from(error.into_compile_error()));
    }
    item
}

/// The tools that `cargo sparda gen` generated for this package, with its `sparda.json`.
///
/// The build fails, naming the item, when something that they were derived from has changed.
#[proc_macro]
pub fn tools(input: TokenStream) -> TokenStream {
    tools::expand(input.into()).into()
}
