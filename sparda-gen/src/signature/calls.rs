//! What the body of an app's own extractor does, as far as its calls show.

use quote::ToTokens;
use syn::{
    Expr, ExprLit, Item, ItemFn, Lit, Pat,
    visit::{self, Visit},
};

use crate::schema::is_one_of;

#[derive(Default)]
pub(super) struct Calls<'a> {
    /// Each call, with the type of the `let` that it is in.
    pub(super) found: Vec<(&'a Expr, Option<&'a syn::Type>)>,
    /// The strings that it looks up in anything but headers and cookies.
    pub(super) keys: Vec<String>,
    pub(super) reads_query: bool,
    pub(super) reads_headers: bool,
    annotation: Option<&'a syn::Type>,
}

impl<'a> Calls<'a> {
    pub(super) fn of(function: Option<&'a ItemFn>) -> Self {
        let mut calls = Self::default();
        function.inspect(|function| calls.visit_block(&function.block));
        calls
    }

    fn look_up(&mut self, table: &Expr, key: Option<&Expr>) {
        let Some(Expr::Lit(ExprLit { lit: Lit::Str(key), .. })) = key else { return };
        let table = table.to_token_stream().to_string().to_lowercase();
        if !["header", "cookie", "jar"].iter().any(|word| table.contains(word)) {
            self.keys.push(key.value());
        }
    }
}

impl<'a> Visit<'a> for Calls<'a> {
    fn visit_item(&mut self, _: &'a Item) {}

    fn visit_local(&mut self, local: &'a syn::Local) {
        let own = if let Pat::Type(pat) = &local.pat { Some(&*pat.ty) } else { None };
        let outer = std::mem::replace(&mut self.annotation, own);
        visit::visit_local(self, local);
        self.annotation = outer;
    }

    fn visit_ident(&mut self, name: &'a syn::Ident) {
        self.reads_headers |= name == "headers" || name == "cookie";
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        match expr {
            Expr::MethodCall(call) => {
                let method = call.method.to_string();
                self.reads_query |= is_one_of(&method, "query query_string");
                if is_one_of(&method, "get remove contains_key") {
                    self.look_up(&call.receiver, call.args.first());
                }
                self.found.push((expr, self.annotation));
            }
            Expr::Call(_) => self.found.push((expr, self.annotation)),
            Expr::Index(index) => self.look_up(&index.expr, Some(&index.index)),
            _ => {}
        }
        visit::visit_expr(self, expr);
    }
}
