//! What a handler's return type says of the reply's body.

use syn::{Expr, Item, ReturnType, visit::Visit};

use super::{Responder, Vocabulary};
use crate::{
    load::DefId,
    resolve::{Scope, Ty},
    schema::{Attributes, Mode, Reader, Shape},
};

/// The shape of a successful reply's body, where the return type shows it.
pub(super) fn read(
    reader: &mut Reader<'_>,
    vocabulary: &Vocabulary,
    scope: &Scope,
    output: &ReturnType,
) -> Option<Shape> {
    let ReturnType::Type(_, written) = output else { return None };
    let ty = reader.resolve(scope, awaited(written).unwrap_or(written));
    Reply { reader, vocabulary, fuel: 32 }.body(&ty)
}

/// The `T` of `impl Future<Output = T>`.
fn awaited(ty: &syn::Type) -> Option<&syn::Type> {
    let syn::Type::ImplTrait(ty) = ty else { return None };
    let syn::TypeParamBound::Trait(bound) = ty.bounds.first()? else { return None };
    match &bound.path.segments.last()?.arguments {
        syn::PathArguments::AngleBracketed(it) => match it.args.first()? {
            syn::GenericArgument::AssocType(it) if it.ident == "Output" => Some(&it.ty),
            _ => None,
        },
        _ => None,
    }
}

struct Reply<'a, 'p> {
    reader: &'a mut Reader<'p>,
    vocabulary: &'a Vocabulary,
    /// How many more types are followed, since they may wrap each other without end.
    fuel: usize,
}

impl Reply<'_, '_> {
    fn body(&mut self, ty: &Ty) -> Option<Shape> {
        self.fuel = self.fuel.checked_sub(1)?;
        match ty {
            Ty::External(path, arguments) => match self.vocabulary.responder(path) {
                Some(Responder::Wrapper) => self.body(arguments.first()?),
                Some(Responder::Either) => arguments
                    .iter()
                    .map(|it| self.body(it))
                    .collect::<Option<_>>()
                    .map(Shape::union),
                Some(Responder::Json) => {
                    Some(self.reader.read(Mode::Serialize, arguments.first()?))
                }
                Some(Responder::Value) => Some(Shape::any()),
                Some(Responder::Text) => Some(Shape::of("string")),
                // Only a wrapper can tell more, which makes its crate worth reading.
                None if !arguments.is_empty() => self.body(&self.reader.open(ty)?),
                None => None,
            },
            // The other elements are the status and headers.
            Ty::Tuple(elements) => elements.iter().rev().find_map(|it| self.body(it)),
            Ty::Def(def, _) => self.own(*def, ty),
            Ty::Unknown(text) if &**text == Ty::TOO_LARGE => {
                Some(self.reader.read(Mode::Serialize, ty))
            }
            Ty::Array(..) | Ty::Unknown(_) => None,
        }
    }

    /// The body of one of the app's own replies, if it is always the same JSON.
    fn own(&mut self, def: DefId, ty: &Ty) -> Option<Shape> {
        let program = self.reader.program;
        let Item::Struct(item) = &program[def].item else { return None };
        let (name, method) = self.vocabulary.responder_trait;
        if Attributes::new(&item.attrs).derives(name) {
            let first = self.reader.field_ty(ty, &item.fields.members().next()?)?;
            return self.body(&first);
        }
        let (method, scope) = self.reader.method(ty, name, method)?;
        let mut bodies = JsonBodies::default();
        bodies.visit_block(&program[method].function()?.block);
        let [value] = bodies.found[..] else { return None };
        let value = self.value(ty, &scope, value).filter(|_| !bodies.branches)?;
        self.reader.sources.extend([def, method]);
        Some(self.reader.read(Mode::Serialize, &value))
    }

    /// The type of `self`, of a field of it, or of a struct that is built on the spot.
    fn value(&mut self, own: &Ty, scope: &Scope, expr: &Expr) -> Option<Ty> {
        match expr {
            Expr::Reference(it) => self.value(own, scope, &it.expr),
            Expr::Path(it) if it.path.is_ident("self") => Some(own.clone()),
            Expr::Field(it) => {
                let owner = self.value(own, scope, &it.base)?;
                self.reader.field_ty(&owner, &it.member)
            }
            Expr::Struct(literal) => {
                let program = self.reader.program;
                let Ty::Def(def, _) = program.path_ty(scope, &literal.path) else { return None };
                // Each type parameter is the type of the value given for a field that has it.
                let parameters = program[def].generics()?.type_params().map(|parameter| {
                    let parameter = Ty::Unknown(parameter.ident.to_string().into());
                    let given = literal.fields.iter().find(|it| {
                        let declared = self.reader.field_ty(&Ty::Def(def, Vec::new()), &it.member);
                        declared.as_ref() == Some(&parameter)
                    });
                    given.and_then(|it| self.value(own, scope, &it.expr)).unwrap_or(parameter)
                });
                Some(Ty::Def(def, parameters.collect()))
            }
            _ => None,
        }
    }
}

/// The values that a function makes JSON bodies of: `Json(value)` and `.json(value)`.
#[derive(Default)]
pub(super) struct JsonBodies<'a> {
    pub(super) found: Vec<&'a Expr>,
    /// Whether it may also end in another way.
    branches: bool,
}

impl<'a> Visit<'a> for JsonBodies<'a> {
    fn visit_expr(&mut self, expr: &'a Expr) {
        let is_json = |path: &syn::Path| path.segments.last().is_some_and(|it| it.ident == "Json");
        match expr {
            Expr::Call(it) if matches!(&*it.func, Expr::Path(it) if is_json(&it.path)) => {
                self.found.extend(it.args.first());
            }
            Expr::MethodCall(it) if it.method == "json" => self.found.extend(it.args.first()),
            Expr::If(syn::ExprIf { else_branch: Some(_), .. })
            | Expr::Match(_)
            | Expr::Return(_) => {
                self.branches = true;
            }
            _ => {}
        }
        syn::visit::visit_expr(self, expr);
    }
}
