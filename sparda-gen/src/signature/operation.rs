//! What an app has written about a route for its OpenAPI document.
//!
//! utoipa, okapi, apistos and paperclip have it in an attribute of the handler. aide has it in a
//! function that is given to the router beside the handler.

use proc_macro2::{TokenStream, TokenTree};
use syn::{
    Expr, Meta,
    visit::{self, Visit},
};

use crate::{
    load::cfg,
    reply,
    resolve::Scope,
    routes::{Handler, Route, Written},
    schema::Reader,
    text::is_one_of,
};

/// The last words of the attributes that describe an operation.
const ATTRIBUTES: &str = "path openapi api_operation api_v2_operation";

/// The prose of an OpenAPI operation. Its types are left aside, since the code outranks them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Operation {
    pub(crate) summary: Option<String>,
    pub(crate) description: Option<String>,
    pub(crate) tags: Vec<String>,
    /// The description of the first successful response.
    pub(crate) success: Option<String>,
    /// The descriptions of parameters, each after the parameter's name.
    pub(super) parameters: Vec<(String, String)>,
}

/// Reads what is written about a route.
pub(super) fn read(reader: &mut Reader<'_>, route: &Route<'_>) -> Operation {
    let mut operation = Operation::default();
    if let Handler::Function { def, scope } = &route.handler {
        let attributes = reader.program[*def].attributes();
        let success = reply::success_description(attributes);
        operation.success = success.and_then(|it| Texts { reader, scope }.of_expr(&it));
        for meta in cfg::metas(attributes) {
            if let Meta::List(list) = meta
                && let Some(name) = list.path.segments.last()
                && is_one_of(&name.ident.to_string(), ATTRIBUTES)
            {
                Texts { reader, scope }.read_attribute(list.tokens, &mut operation);
            }
        }
    }
    if let Some(transform) = &route.transform {
        read_transform(reader, transform, &mut operation);
    }
    operation
}

/// Reads aide's `|op| op.summary("..")`, or the function that stands in its place.
fn read_transform(reader: &mut Reader<'_>, transform: &Written<'_>, operation: &mut Operation) {
    let program = reader.program;
    let mut calls = MethodCalls::default();
    let mut scope = transform.scope.clone();
    match transform.expr {
        Expr::Closure(closure) => calls.visit_expr(&closure.body),
        Expr::Path(path) => {
            let Some((def, inner)) = reader.value_item(&scope, &path.path) else { return };
            let Some(function) = program[def].function() else { return };
            calls.visit_block(&function.block);
            scope = inner;
        }
        _ => return,
    }
    for call in calls.0 {
        let text = call.args.first().and_then(|it| Texts { reader, scope: &scope }.of_expr(it));
        operation.set(&call.method.to_string(), text);
    }
}

impl Operation {
    fn set(&mut self, key: &str, text: Option<String>) {
        match key {
            "summary" => self.summary = text,
            "description" => self.description = text,
            "tag" => self.tags.extend(text),
            _ => {}
        }
    }
}

/// Works out the strings in an attribute, which may be constants.
struct Texts<'r, 'p> {
    reader: &'r mut Reader<'p>,
    scope: &'r Scope,
}

impl Texts<'_, '_> {
    fn read_attribute(&mut self, tokens: TokenStream, operation: &mut Operation) {
        for entry in entries(tokens) {
            match &entry[..] {
                [TokenTree::Ident(key), .., TokenTree::Group(list)] if key == "tags" => {
                    let tags = entries(list.stream());
                    operation.tags.extend(tags.iter().filter_map(|tag| self.of_tokens(tag)));
                }
                [TokenTree::Ident(key), TokenTree::Group(list)] if key == "params" => {
                    for parameter in tuples(list.stream()) {
                        let name = parameter.first().and_then(|it| self.of_tokens(it.get(..1)?));
                        operation.parameters.extend(name.zip(self.description(&parameter)));
                    }
                }
                [TokenTree::Ident(key), TokenTree::Punct(_), value @ ..]
                    if is_one_of(&key.to_string(), "summary description tag") =>
                {
                    operation.set(&key.to_string(), self.of_tokens(value));
                }
                _ => {}
            }
        }
    }

    fn description(&mut self, entries: &[Vec<TokenTree>]) -> Option<String> {
        self.of_tokens(value(entries, "description")?)
    }

    fn of_tokens(&mut self, tokens: &[TokenTree]) -> Option<String> {
        self.of_expr(&syn::parse2(tokens.iter().cloned().collect()).ok()?)
    }

    fn of_expr(&mut self, expr: &Expr) -> Option<String> {
        let text = self.reader.constant(self.scope, expr)?;
        let text = text.as_str()?.trim();
        (!text.is_empty()).then(|| text.to_owned())
    }
}

/// What stands between commas. These attributes hold types, so they do not parse as expressions.
fn entries(tokens: TokenStream) -> Vec<Vec<TokenTree>> {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let entries = tokens.split(|it| matches!(it, TokenTree::Punct(it) if it.as_char() == ','));
    entries.map(<[_]>::to_vec).collect()
}

/// The entries within each `(..)` of a list.
fn tuples(tokens: TokenStream) -> Vec<Vec<Vec<TokenTree>>> {
    let tuples = tokens.into_iter().filter_map(|token| match token {
        TokenTree::Group(tuple) => Some(entries(tuple.stream())),
        _ => None,
    });
    tuples.collect()
}

/// What follows `key =`.
fn value<'e>(entries: &'e [Vec<TokenTree>], key: &str) -> Option<&'e [TokenTree]> {
    entries.iter().find_map(|entry| match &entry[..] {
        [TokenTree::Ident(name), TokenTree::Punct(_), value @ ..] if name == key => Some(value),
        _ => None,
    })
}

/// The method calls outside closures, which in aide describe a response or a parameter.
#[derive(Default)]
struct MethodCalls<'a>(Vec<&'a syn::ExprMethodCall>);

impl<'a> Visit<'a> for MethodCalls<'a> {
    fn visit_expr_closure(&mut self, _: &'a syn::ExprClosure) {}

    fn visit_expr_method_call(&mut self, call: &'a syn::ExprMethodCall) {
        visit::visit_expr_method_call(self, call);
        self.0.push(call);
    }
}
