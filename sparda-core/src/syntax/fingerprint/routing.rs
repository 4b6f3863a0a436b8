//! Picks out the statements of a function that bear on its routes.
//!
//! A statement does if it speaks a router's vocabulary, calls a function that builds one, or uses
//! a variable that holds one, as `app = admin::wire(app)` does. So does one that defines a value
//! which is handed to a routing call, such as a prefix.

use std::{collections::BTreeSet, ops::Range};

use super::{
    Fingerprinter,
    vocabulary::{is_method, is_router_type, is_routing_call, takes_a_path},
};
use crate::syntax::{
    outline::{MAX_DEPTH, split_attributes, statements},
    tokens::{Kind, Token, inside, siblings, split_commas, text_at},
};

impl<'a> Fingerprinter<'_, 'a> {
    pub(super) fn routing(&mut self, signature: &[Token<'a>], body: &[Token<'a>]) {
        let mut watch = Watch::new(&self.names.routers, signature, body);
        let mut statements = statements(body);
        let output = siblings(signature).find(|&at| signature[at].text == "->");
        let returns_a_router = output.is_some_and(|at| watch.is_routing(&signature[at..]));
        let result = statements.pop_if(|last| returns_a_router && is_expression(last));
        if let Some([variable, ..]) = result {
            watch.inputs.insert(variable.text);
        }
        statements.retain(|statement| watch.keeps(statement));
        for statement in statements.into_iter().chain(result) {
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
            if let Some(body) = async_closure_body(&tokens[at..])
                && !watch.is_routing(&tokens[at..][body.clone()])
            {
                self.code(&tokens[at..at + body.start]);
                at += body.end;
                continue;
            }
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
        let (mut bindings, mut passed) = (Vec::new(), BTreeSet::new());
        for (at, token) in body.iter().enumerate() {
            if matches!(token.text, "let" | "for") {
                let binding = binding(token.text, &body[at + 1..]);
                if watch.is_routing(binding) {
                    watch.routers.extend(bound_names(binding));
                }
                bindings.push((binding, token.text == "for"));
            } else if text_at(body, at + 1) == "(" {
                let arguments = inside(body, at + 1);
                if is_routing_call(token.text) {
                    watch.inputs.extend(routing_inputs(token.text, arguments));
                } else if functions.contains(token.text) {
                    passed.extend(used_names(arguments));
                }
            }
        }
        // From the last to the first, so that what an input is made from becomes one in turn.
        for (binding, is_loop) in bindings.into_iter().rev() {
            if is_path_literal(binding) {
                watch.inputs.extend(bound_names(binding).filter(|name| passed.contains(name)));
            }
            if bound_names(binding).any(|name| watch.inputs.contains(name))
                && (is_loop || !watch.is_routing(binding))
            {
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
                is_routing_call(text)
                    || self.builds_a_router(text, before == ".")
                    || before != "." && is_method(text)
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

/// Where the body is, if these tokens start with `async |..|`.
fn async_closure_body(tokens: &[Token]) -> Option<Range<usize>> {
    if tokens[0].text != "async" {
        return None;
    }
    let mut rest = siblings(tokens).skip(1).skip_while(|&at| tokens[at].text == "move");
    rest.next().filter(|&at| tokens[at].text == "|")?;
    let mut start = rest.find(|&at| tokens[at].text == "|")? + 1;
    if text_at(tokens, start) == "->" {
        start = rest.find(|&at| tokens[at].text == "{")?;
    }
    let end = rest.find(|&at| tokens[at].text == "," || matches!(tokens[at].kind, Kind::Close));
    Some(start..end.unwrap_or(tokens.len()))
}

/// The pattern and the value at the start of what follows `let` or `for`.
fn binding<'t, 'a>(keyword: &str, rest: &'t [Token<'a>]) -> &'t [Token<'a>] {
    let last = if keyword == "for" { "{" } else { ";" };
    let end =
        siblings(rest).find(|&at| rest[at].text == last || matches!(rest[at].kind, Kind::Close));
    &rest[..end.unwrap_or(rest.len())]
}

/// The names in a routing call's path, and the variables that are whole arguments. The rest is
/// mostly state on its way to other routers.
fn routing_inputs<'a>(call: &str, arguments: &[Token<'a>]) -> Vec<&'a str> {
    let arguments = split_commas(arguments).into_iter().enumerate();
    let inputs = arguments.filter(|(index, it)| it.len() == 1 || *index == 0 && takes_a_path(call));
    inputs.flat_map(|(_, argument)| used_names(argument)).collect()
}

fn is_path_literal(binding: &[Token]) -> bool {
    let mut value = binding.iter().map(|token| token.text).skip_while(|&text| text != "=");
    let first = value.find(|text| !matches!(*text, "=" | "&" | "format" | "!" | "(" | "["));
    first.is_some_and(|text| text.starts_with("\"/"))
}

/// The variables in the pattern that starts a binding or a parameter.
fn bound_names<'a>(binding: &[Token<'a>]) -> impl Iterator<Item = &'a str> {
    let end = siblings(binding).find(|&at| matches!(binding[at].text, ":" | "=" | "in"));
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
