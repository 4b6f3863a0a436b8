//! Picks out the statements of a function that bear on its routes.
//!
//! A statement does if it speaks a router's vocabulary, calls a function that builds one, or uses
//! a variable that holds one, as `app = admin::wire(app)` does. So does one that defines a value
//! which is handed to a routing call, such as a prefix.

use std::collections::BTreeSet;

use super::Fingerprinter;
use crate::{
    manifest::Method,
    syntax::{
        outline::{MAX_DEPTH, split_attributes, statements},
        tokens::{Kind, Token, inside, siblings, split_commas, text_at},
    },
};

impl<'a> Fingerprinter<'_, 'a> {
    pub(super) fn routing(&mut self, signature: &[Token<'a>], body: &[Token<'a>]) {
        let watch = Watch::new(&self.names.routers, signature, body);
        for statement in statements(body).into_iter().filter(|statement| watch.keeps(statement)) {
            self.statement(statement, &watch, 0);
        }
    }

    fn statement(&mut self, tokens: &[Token<'a>], watch: &Watch, depth: usize) {
        if depth > MAX_DEPTH || watch.defines_input(tokens) && !watch.is_routing(tokens) {
            return self.code(tokens);
        }
        // Imports have a fingerprint of their own, which lets rustfmt sort them.
        let mut at = if text_at(tokens, 0) == "use" { tokens.len() } else { 0 };
        while at < tokens.len() {
            if tokens[at].text != "{" {
                self.code_token(tokens, at);
                at += 1;
                continue;
            }
            let before = |steps| text_at(tokens, at.wrapping_sub(steps));
            let is_future = before(1) == "async" || (before(2), before(1)) == ("async", "move");
            // The future of a closure that serves as a handler is that handler's body.
            if !is_future || watch.is_routing(inside(tokens, at)) {
                self.block(inside(tokens, at), watch, depth + 1);
            }
            at += tokens[at].width;
        }
    }

    /// rustfmt puts braces around a lone expression as lines need, so those do not count.
    fn block(&mut self, tokens: &[Token<'a>], watch: &Watch, depth: usize) {
        let mut parts = match_arms(tokens).unwrap_or_else(|| statements(tokens));
        if !matches!(parts[..], [only] if is_expression(only)) {
            parts.retain(|part| watch.keeps(part) || is_expression(part) && gives_a_path(part));
        }
        for part in &parts {
            self.statement(part, watch, depth);
        }
        if parts.len() > 1 {
            self.digest.add(&parts.len().to_string());
        }
    }
}

/// The names that make a statement of one function count.
struct Watch<'w> {
    functions: &'w BTreeSet<&'w str>,
    /// Variables that may hold a router.
    routers: BTreeSet<&'w str>,
    /// Variables that routing calls take a path or a handler from.
    inputs: BTreeSet<&'w str>,
}

impl<'w> Watch<'w> {
    fn new(functions: &'w BTreeSet<&str>, signature: &[Token<'w>], body: &[Token<'w>]) -> Self {
        let mut watch = Self { functions, routers: BTreeSet::new(), inputs: BTreeSet::new() };
        let parameters = siblings(signature).filter(|&at| signature[at].text == "(");
        for parameter in parameters.flat_map(|at| split_commas(inside(signature, at))) {
            if watch.is_routing(parameter) {
                watch.routers.extend(bound_names(parameter));
            }
        }
        let mut bindings = Vec::new();
        for (at, token) in body.iter().enumerate() {
            if token.text == "let" {
                let rest = &body[at + 1..];
                let ends =
                    |&at: &usize| rest[at].text == ";" || matches!(rest[at].kind, Kind::Close);
                let binding = &rest[..siblings(rest).find(ends).unwrap_or(rest.len())];
                if watch.is_routing(binding) {
                    watch.routers.extend(bound_names(binding));
                } else {
                    bindings.push(binding);
                }
            } else if is_routing_call(token.text) && text_at(body, at + 1) == "(" {
                for (index, argument) in split_commas(inside(body, at + 1)).iter().enumerate() {
                    if argument.len() == 1 || index == 0 && takes_a_path(token.text) {
                        watch.inputs.extend(used_names(argument));
                    }
                }
            }
        }
        for binding in bindings.into_iter().rev() {
            if bound_names(binding).any(|name| watch.inputs.contains(name)) {
                watch.inputs.extend(used_names(binding));
            }
        }
        watch
    }

    fn keeps(&self, statement: &[Token]) -> bool {
        self.is_routing(statement) || self.defines_input(statement)
    }

    fn is_routing(&self, tokens: &[Token]) -> bool {
        tokens.iter().enumerate().any(|(at, &Token { kind, text, .. })| {
            if !matches!(kind, Kind::Word) {
                return false;
            }
            let (before, after) = (text_at(tokens, at.wrapping_sub(1)), text_at(tokens, at + 1));
            let is_call =
                matches!(after, "(" | "!") || after == "::" && text_at(tokens, at + 2) == "<";
            if is_call {
                is_routing_call(text) || self.builds_a_router(text, before == ".")
            } else if matches!(before, "." | "::") || after == "::" {
                is_router_type(text)
            } else {
                is_router_type(text) || self.routers.contains(text)
            }
        })
    }

    /// Names that anything may have, such as `new`, say nothing about what is called.
    fn builds_a_router(&self, function: &str, is_method: bool) -> bool {
        self.functions.contains(function)
            && !matches!(function, "new" | "default" | "from")
            && (!is_method || function.contains("rout") || function.contains("app"))
    }

    fn defines_input(&self, statement: &[Token]) -> bool {
        match split_attributes(statement).1 {
            [Token { text: "let", .. }, binding @ ..] => {
                bound_names(binding).any(|name| self.inputs.contains(name))
            }
            [variable, Token { text: "=" | "+", .. }, ..] => self.inputs.contains(variable.text),
            [variable, _, method, ..] if method.text.starts_with("push") => {
                self.inputs.contains(variable.text)
            }
            _ => false,
        }
    }
}

/// The variables in the pattern that starts a binding or a parameter.
fn bound_names<'a>(binding: &[Token<'a>]) -> impl Iterator<Item = &'a str> {
    let end = siblings(binding).find(|&at| matches!(binding[at].text, ":" | "="));
    let pattern = &binding[..end.unwrap_or(binding.len())];
    let words = pattern.iter().filter(|token| matches!(token.kind, Kind::Word)).map(|t| t.text);
    words.filter(|word| !word.starts_with(char::is_uppercase) && !matches!(*word, "mut" | "_"))
}

/// The words of an expression, with those that a format string captures.
fn used_names<'a>(expression: &[Token<'a>]) -> Vec<&'a str> {
    let formats = expression.iter().any(|token| token.text == "!");
    let mut names = Vec::new();
    for (at, token) in expression.iter().enumerate() {
        match token.kind {
            Kind::Word if text_at(expression, at.wrapping_sub(1)) != "." => names.push(token.text),
            Kind::Literal if formats => names.extend(token.text.split(['{', '}']).skip(1)),
            _ => {}
        }
    }
    names
}

/// The arms of a `match`, if that is what these tokens are.
fn match_arms<'t, 'a>(tokens: &'t [Token<'a>]) -> Option<Vec<&'t [Token<'a>]>> {
    let (mut starts, mut boundary, mut arrow) = (Vec::new(), 0, None);
    for at in siblings(tokens) {
        match tokens[at].text {
            "=>" => {
                starts.push(boundary + usize::from(tokens[boundary].text == "|"));
                arrow = Some(at);
            }
            "," => boundary = at + 1,
            "{" if arrow.map(|arrow| arrow + 1) == Some(at) => boundary = at + tokens[at].width,
            _ => {}
        }
    }
    arrow?;
    starts.push(tokens.len());
    Some(starts.windows(2).map(|arm| &tokens[arm[0]..arm[1]]).collect())
}

/// rustfmt adds a semicolon after a jump when it wraps one in braces.
fn is_expression(statement: &[Token]) -> bool {
    text_at(statement, statement.len().wrapping_sub(1)) != ";"
        || matches!(statement[0].text, "return" | "break" | "continue")
}

fn gives_a_path(expression: &[Token]) -> bool {
    let last = expression.iter().rfind(|token| !matches!(token.text, "," | "}"));
    last.is_some_and(|token| {
        matches!(token.kind, Kind::Literal)
            || token.text.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
    })
}

fn takes_a_path(call: &str) -> bool {
    matches!(call, "route" | "nest" | "scope" | "resource" | "mount" | "prefix")
        || matches!(call, "route_service" | "route_with_tsr" | "nest_service" | "nest_api_service")
        || call.starts_with("api_route")
}

fn is_routing_call(call: &str) -> bool {
    takes_a_path(call)
        || matches!(call, "merge" | "service" | "configure" | "routes" | "add_route" | "tools")
        || call.starts_with("typed_")
}

fn is_router_type(name: &str) -> bool {
    name.ends_with("Router")
        || matches!(name, "App" | "AppRoutes" | "Route" | "Routes" | "Scope" | "ServiceConfig")
        || matches!(name, "Resource" | "Rocket" | "rocket")
}

pub(super) fn is_route_attribute(name: &str) -> bool {
    matches!(name, "route" | "routes" | "path") || name.parse::<Method>().is_ok()
}

/// Whether this option of a route attribute says where the route is, and is not documentation.
pub(super) fn is_route_option(option: &[Token]) -> bool {
    option.len() == 1 || matches!(option[0].text, "path" | "uri" | "method" | "rank" | "format")
}
