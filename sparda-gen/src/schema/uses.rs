//! Finds what a function does with its deserializer or serializer.

use syn::{Expr, Pat, visit::Visit};

/// The calls that `coder` is given to, unless there are none or it is also used in another way.
pub(super) fn find<'a>(coder: &'a syn::Ident, body: &'a syn::Block) -> Option<Vec<Use<'a>>> {
    let mut uses = Uses { coder, expected: None, found: Vec::new(), others: 0 };
    uses.visit_block(body);
    (uses.others == 0 && !uses.found.is_empty()).then_some(uses.found)
}

/// A call that is given the deserializer or serializer.
pub(super) struct Use<'a> {
    pub(super) call: &'a Expr,
    pub(super) expected: Option<Expected<'a>>,
}

/// What the code around a call says of its value's type.
pub(super) enum Expected<'a> {
    /// `let x: T = call?`
    Annotated(&'a syn::Type),
    /// `call.map(Some)` or `Some(call?)`
    InSome,
    /// `call.map(Self)` or `Self(call?)`
    InNewtype,
    /// `call?.unwrap_or_default()`
    OrDefault,
}

struct Uses<'a> {
    coder: &'a syn::Ident,
    /// Applies to the next expression that is visited.
    expected: Option<Expected<'a>>,
    found: Vec<Use<'a>>,
    /// How many uses were not calls.
    others: usize,
}

impl<'a> Uses<'a> {
    fn is_coder(&self, expr: &Expr) -> bool {
        matches!(expr, Expr::Path(it) if it.path.is_ident(self.coder))
    }

    fn expect(&mut self, expected: Option<Expected<'a>>, expr: &'a Expr) {
        self.expected = expected;
        self.visit_expr(expr);
    }
}

fn wrapper<'a>(constructor: &Expr) -> Option<Expected<'a>> {
    match constructor {
        Expr::Path(it) if it.path.is_ident("Some") => Some(Expected::InSome),
        Expr::Path(it) if it.path.is_ident("Self") => Some(Expected::InNewtype),
        _ => None,
    }
}

impl<'a> Visit<'a> for Uses<'a> {
    fn visit_item(&mut self, _: &'a syn::Item) {}

    fn visit_local(&mut self, local: &'a syn::Local) {
        match (&local.pat, &local.init) {
            (Pat::Type(pat), Some(init)) => {
                self.expect(Some(Expected::Annotated(&pat.ty)), &init.expr);
            }
            _ => syn::visit::visit_local(self, local),
        }
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        let expected = self.expected.take();
        match expr {
            Expr::Try(it) => self.expect(expected, &it.expr),
            // JSON is human-readable.
            Expr::If(it) if matches!(&*it.cond, Expr::MethodCall(it) if it.method == "is_human_readable") =>
            {
                self.visit_block(&it.then_branch);
            }
            Expr::MethodCall(it) if it.method == "is_human_readable" => {}
            Expr::Call(it) if it.args.iter().any(|it| self.is_coder(it)) => {
                self.found.push(Use { call: expr, expected });
            }
            Expr::MethodCall(it)
                if it.args.iter().chain([&*it.receiver]).any(|it| self.is_coder(it)) =>
            {
                self.found.push(Use { call: expr, expected });
            }
            Expr::Call(it) if it.args.len() == 1 => self.expect(wrapper(&it.func), &it.args[0]),
            Expr::MethodCall(it) => {
                let expected = match it.method.to_string().as_str() {
                    "map_err" => expected,
                    "map" => it.args.first().and_then(wrapper),
                    "unwrap_or_default" => Some(Expected::OrDefault),
                    _ => None,
                };
                self.expect(expected, &it.receiver);
                it.args.iter().for_each(|argument| self.visit_expr(argument));
            }
            _ if self.is_coder(expr) => self.others += 1,
            _ => syn::visit::visit_expr(self, expr),
        }
    }
}
