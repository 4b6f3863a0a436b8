//! The values of simple expressions: defaults, bounds and names.

use serde_json::Value;
use syn::{BinOp, Expr, Item, Lit, Stmt, UnOp};

use super::{Reader, is_one_of};
use crate::{
    load::DefId,
    resolve::{Namespace, Res, Scope},
};

/// Calls that give the value of their one argument or receiver, as far as JSON can tell.
const CONVERSIONS: &str = "Some from from_static into to_owned to_string uncased";

impl Reader<'_> {
    /// The value of a literal, of arithmetic on integers, or of a constant or function that is one.
    pub(crate) fn constant(&mut self, scope: &Scope, expr: &Expr) -> Option<Value> {
        self.evaluate(scope, expr, &mut 64)
    }

    /// The value of a constant, or of a function whose body is one expression.
    pub(crate) fn constant_item(&mut self, def: DefId, scope: &Scope) -> Option<Value> {
        self.evaluate_item(def, scope, &mut 64)
    }

    /// The function, constant or static that a path names, and the scope inside it.
    pub(crate) fn value_item(&self, scope: &Scope, path: &syn::Path) -> Option<(DefId, Scope)> {
        let program = self.program;
        if let Some(Res::Def(def)) = program.resolve(scope.module, path, Namespace::Value) {
            return Some((def, program.scope_of(def, &[])));
        }
        let (owner, name) = split_last(path)?;
        let (def, scope) = program.associated(&program.path_ty(scope, &owner), &name)?;
        Some((def, program.bind(scope, def, &[])))
    }

    fn evaluate(&mut self, scope: &Scope, expr: &Expr, fuel: &mut usize) -> Option<Value> {
        *fuel = fuel.checked_sub(1)?;
        let mut inner = |expr| self.evaluate(scope, expr, fuel);
        match expr {
            Expr::Lit(it) => match &it.lit {
                Lit::Str(text) => Some(text.value().into()),
                Lit::Int(number) => Some(number.base10_parse::<u64>().ok()?.into()),
                Lit::Float(number) => Some(number.base10_parse::<f64>().ok()?.into()),
                Lit::Bool(truth) => Some(truth.value.into()),
                _ => None,
            },
            Expr::Paren(it) => inner(&it.expr),
            Expr::Group(it) => inner(&it.expr),
            Expr::Reference(it) => inner(&it.expr),
            Expr::Cast(it) => inner(&it.expr).filter(Value::is_u64),
            Expr::Unary(syn::ExprUnary { op: UnOp::Neg(_), expr, .. }) => match inner(expr)? {
                number if number.is_f64() => Some((-number.as_f64()?).into()),
                number => Some(number.as_i64()?.checked_neg()?.into()),
            },
            Expr::Binary(it) => {
                let (left, right) = (inner(&it.left)?.as_i64()?, inner(&it.right)?.as_i64()?);
                let result = match it.op {
                    BinOp::Add(_) => left.checked_add(right),
                    BinOp::Sub(_) => left.checked_sub(right),
                    BinOp::Mul(_) => left.checked_mul(right),
                    _ => None,
                };
                result.map(Value::from)
            }
            Expr::MethodCall(call) if is_one_of(&call.method.to_string(), CONVERSIONS) => {
                inner(&call.receiver).filter(|it| it.is_string() || call.method == "into")
            }
            Expr::Call(call) => match (&*call.func, call.args.first()) {
                (function, None) => inner(function),
                (Expr::Path(function), Some(argument)) => {
                    let name = function.path.segments.last()?.ident.to_string();
                    inner(argument).filter(|_| is_one_of(&name, CONVERSIONS))
                }
                _ => None,
            },
            Expr::Path(it) => {
                let (def, scope) = self.value_item(scope, &it.path)?;
                self.evaluate_item(def, &scope, fuel)
            }
            _ => None,
        }
    }

    fn evaluate_item(&mut self, def: DefId, scope: &Scope, fuel: &mut usize) -> Option<Value> {
        let program = self.program;
        let value = match &program[def].item {
            Item::Const(it) => self.evaluate(scope, &it.expr, fuel),
            Item::Static(it) => self.evaluate(scope, &it.expr, fuel),
            Item::Fn(it) => {
                let (last, before) = it.block.stmts.split_last()?;
                let Stmt::Expr(result, None) = last else { return None };
                before.iter().all(|it| matches!(it, Stmt::Item(_))).then_some(())?;
                let module = program.block_scope(scope.module, &it.block);
                self.evaluate(&Scope { module, ..scope.clone() }, result, fuel)
            }
            _ => None,
        };
        // A value that depends on `cfg` is not the same in every build.
        let value = value.filter(|_| program[def].cfg == program[program[def].module].cfg)?;
        self.sources.insert(def);
        Some(value)
    }
}

/// A path of several words, as all but the last and the last.
pub(crate) fn split_last(path: &syn::Path) -> Option<(syn::Path, String)> {
    let (name, before) = (path.segments.last()?.ident.to_string(), path.segments.len() - 1);
    let segments = path.segments.iter().take(before).cloned().collect();
    (before > 0).then_some((syn::Path { leading_colon: path.leading_colon, segments }, name))
}
