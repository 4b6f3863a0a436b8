//! `#[sparda::tool]`. It runs for every tool on every build, so it never parses the function.

use proc_macro::{Delimiter, TokenStream, TokenTree};
use proc_macro2::Span;
use sparda_core::syntax::ToolOptions;
use syn::Error;

pub(crate) fn validate(options: TokenStream, item: TokenStream) -> syn::Result<()> {
    if !options.is_empty() {
        syn::parse::<ToolOptions>(options)?;
    }
    for token in item {
        match token {
            TokenTree::Group(group) if group.delimiter() == Delimiter::Bracket => {
                check_not_repeated(group.stream())?;
            }
            // A `macro_rules` macro passed on a whole item or its visibility.
            TokenTree::Group(group) if group.delimiter() == Delimiter::None => return Ok(()),
            TokenTree::Ident(word) => match word.to_string().as_str() {
                "fn" => return Ok(()),
                "pub" | "async" | "const" | "unsafe" | "extern" | "default" => {}
                _ => break,
            },
            _ => {}
        }
    }
    Err(Error::new(Span::call_site(), "`#[sparda::tool]` goes on a handler function"))
}

fn check_not_repeated(attribute: TokenStream) -> syn::Result<()> {
    let mut tokens = attribute.into_iter();
    let is =
        |token: &TokenTree, word| matches!(token, TokenTree::Ident(i) if i.to_string() == word);
    if tokens.next().is_some_and(|first| is(&first, "sparda"))
        && let Some(name) = tokens.nth(2).filter(|name| is(name, "tool"))
    {
        let message = "this handler is already a tool; put all options in one attribute";
        return Err(Error::new(name.span().into(), message));
    }
    Ok(())
}
