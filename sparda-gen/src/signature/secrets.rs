//! Fields of a reply that look like secrets, which keep a read from being enabled unasked.

use std::collections::{BTreeSet, HashMap};

use proc_macro2::{TokenStream, TokenTree};
use serde_json::Value;
use sparda_core::secret;
use syn::{Expr, Pat, ReturnType, visit::Visit};

use super::reply::JsonBodies;
use crate::{
    resolve::{Scope, Ty},
    routes::Handler,
    schema::{Mode, Reader, is_one_of},
};

/// Methods whose result has the fields of their receiver.
const SAME_FIELDS: &str = "clone context expect map_err ok_or ok_or_else unwrap unwrap_or_default";

/// The properties, at any depth, that may hold text and whose names suggest a secret.
pub(super) fn in_schema(schema: &Value) -> BTreeSet<String> {
    let (mut found, mut pending) = (BTreeSet::new(), vec![schema]);
    while let Some(value) = pending.pop() {
        for (name, property) in value["properties"].as_object().into_iter().flatten() {
            let kind = property["type"].get(0).unwrap_or(&property["type"]).as_str();
            // A struct called `token` or `session` is judged by its own fields.
            let may_be_text = !matches!(kind, Some("boolean" | "integer" | "number"))
                && property.get("properties").is_none();
            if may_be_text && secret::is_likely(name) {
                found.insert(name.clone());
            }
        }
        pending.extend(value.as_array().into_iter().flatten());
        pending.extend(value.as_object().into_iter().flat_map(|object| object.values()));
    }
    found
}

/// The same of what a handler's body plainly turns into JSON, for when its signature is silent.
///
/// This may miss some, and it proves nothing about the reply, so it gives no schema.
pub(super) fn in_body(reader: &mut Reader<'_>, handler: &Handler<'_>) -> BTreeSet<String> {
    let (mut bodies, mut locals) = (JsonBodies::default(), Locals::default());
    let scope = match handler {
        Handler::Function { def, scope } => {
            let Some(function) = reader.program[*def].function() else { return BTreeSet::new() };
            bodies.visit_block(&function.block);
            locals.visit_block(&function.block);
            Scope {
                module: reader.program.block_scope(scope.module, &function.block),
                ..scope.clone()
            }
        }
        Handler::Closure { closure, scope } => {
            bodies.visit_expr(&closure.body);
            locals.visit_expr(&closure.body);
            scope.clone()
        }
        Handler::Opaque(_) => return BTreeSet::new(),
    };
    let mut found = BTreeSet::new();
    let mut types = Vec::new();
    while let Some(value) = bodies.found.pop() {
        match value {
            Expr::Reference(syn::ExprReference { expr, .. })
            | Expr::Try(syn::ExprTry { expr, .. })
            | Expr::Await(syn::ExprAwait { base: expr, .. }) => bodies.found.push(expr),
            Expr::MethodCall(call) if is_one_of(&call.method.to_string(), SAME_FIELDS) => {
                bodies.found.push(&call.receiver);
            }
            Expr::Macro(it) => {
                found.extend(keys(it.mac.tokens.clone()).filter(|key| secret::is_likely(key)));
            }
            Expr::Struct(literal) => {
                types.push(reader.program.path_ty(&scope, &literal.path));
                bodies.found.extend(literal.fields.iter().map(|field| &field.expr));
            }
            Expr::Call(call) => types.extend(returned(reader, &scope, &call.func)),
            Expr::Path(it) => {
                let own = it.path.get_ident().and_then(|name| locals.0.remove(name));
                for (annotation, value) in own.into_iter().flatten() {
                    types.extend(annotation.map(|ty| reader.program.ty(&scope, ty)));
                    bodies.found.extend(value);
                }
            }
            _ => {}
        }
    }
    for ty in types {
        let shape = reader.read(Mode::Serialize, &ty);
        found.extend(in_schema(&reader.render(&shape, false).schema));
    }
    found
}

/// The type that calling a function gives, when it succeeds.
fn returned(reader: &Reader<'_>, scope: &Scope, function: &Expr) -> Option<Ty> {
    let Expr::Path(function) = function else { return None };
    let (def, scope) = reader.value_item(scope, &function.path)?;
    let ReturnType::Type(_, ty) = &reader.program[def].function()?.sig.output else { return None };
    match reader.program.ty(&scope, ty) {
        Ty::External(path, arguments) if path.name() == "Result" => arguments.into_iter().next(),
        ty => Some(ty),
    }
}

/// The strings that a colon follows, as in `json!({"key": value})`.
fn keys(tokens: TokenStream) -> impl Iterator<Item = String> {
    let (mut keys, mut tokens) = (Vec::new(), tokens.into_iter().peekable());
    while let Some(token) = tokens.next() {
        match (token, tokens.peek()) {
            (TokenTree::Group(group), _) => keys.extend(self::keys(group.stream())),
            (TokenTree::Literal(key), Some(TokenTree::Punct(it))) if it.as_char() == ':' => {
                if let syn::Lit::Str(key) = syn::Lit::new(key) {
                    keys.push(key.value());
                }
            }
            _ => {}
        }
    }
    keys.into_iter()
}

/// The type and the value that each `let` gives a name.
#[derive(Default)]
struct Locals<'a>(HashMap<&'a syn::Ident, Vec<Binding<'a>>>);

type Binding<'a> = (Option<&'a syn::Type>, Option<&'a Expr>);

impl<'a> Visit<'a> for Locals<'a> {
    fn visit_local(&mut self, local: &'a syn::Local) {
        let (pattern, annotation) = match &local.pat {
            Pat::Type(it) => (&*it.pat, Some(&*it.ty)),
            pattern => (pattern, None),
        };
        if let Pat::Ident(name) = pattern {
            let value = local.init.as_ref().map(|init| &*init.expr);
            self.0.entry(&name.ident).or_default().push((annotation, value));
        }
        syn::visit::visit_local(self, local);
    }
}
