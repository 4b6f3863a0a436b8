//! The responses that a handler's `#[utoipa::path]` declares.
//!
//! Nothing checks them against the code, so their bodies count only where the code shows nothing.

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::{
    Attribute, Expr, Meta, Token, Type,
    parse::{ParseStream, Parser},
};

use super::head::Status;
use crate::load::cfg;

/// A response with a status of success.
struct Success {
    status: u16,
    json: Option<Type>,
    description: Option<Expr>,
}

/// The type of each JSON body that is declared with a status of success.
pub(super) fn bodies(attributes: &[Attribute]) -> Vec<(u16, Type)> {
    successes(attributes).into_iter().filter_map(|it| Some((it.status, it.json?))).collect()
}

/// The description of the first successful response.
pub(crate) fn success_description(attributes: &[Attribute]) -> Option<Expr> {
    successes(attributes).into_iter().next()?.description
}

fn successes(attributes: &[Attribute]) -> Vec<Success> {
    let mut found = Vec::new();
    for meta in cfg::metas(attributes) {
        let Meta::List(list) = meta else { continue };
        if list.path.segments.last().is_none_or(|segment| segment.ident != "path") {
            continue;
        }
        for token in after_word(list.tokens, "responses").unwrap_or_default() {
            if let TokenTree::Group(response) = token {
                found.extend(success.parse2(response.stream()).ok().flatten());
            }
        }
    }
    found
}

/// What is inside `word(..)`.
fn after_word(tokens: TokenStream, word: &str) -> Option<TokenStream> {
    let mut tokens = tokens.into_iter();
    tokens.find(|token| matches!(token, TokenTree::Ident(it) if it == word))?;
    match tokens.next()? {
        TokenTree::Group(group) => Some(group.stream()),
        _ => None,
    }
}

/// Reads `status = 200, description = "..", body = T`.
fn success(input: ParseStream) -> syn::Result<Option<Success>> {
    let mut status = Status::Unknown;
    let mut body = None;
    let mut description = None;
    let mut is_json = true;
    while !input.is_empty() {
        let TokenTree::Ident(key) = input.parse()? else { continue };
        if input.parse::<Option<Token![=]>>()?.is_none() {
            continue;
        }
        if key == "status" {
            status = Status::written(&input.parse::<Expr>()?);
        } else if key == "body" {
            body = Some(body_type(input)?);
        } else if key == "description" {
            description = Some(input.parse()?);
        } else if key == "content_type" {
            is_json = input.parse::<TokenTree>()?.to_string().to_lowercase().contains("json");
        }
    }
    let Status::Success(status) = status else { return Ok(None) };
    Ok(Some(Success { status, json: body.filter(|_| is_json), description }))
}

/// Reads `T` or `inline(T)`.
fn body_type(input: ParseStream) -> syn::Result<Type> {
    if input.peek(syn::Ident) && input.peek2(syn::token::Paren) {
        let tokens: [TokenTree; 2] = [input.parse()?, input.parse()?];
        return syn::parse2(after_word(quote!(#(#tokens)*), "inline").unwrap_or_default());
    }
    input.parse()
}
