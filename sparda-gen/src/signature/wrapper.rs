//! Extractors whose source is at hand, which take what the extractors inside them do.

use sparda_core::{manifest::Pairs, secret};
use syn::{Expr, Item};

use super::{Extractor, Request, calls::Calls};
use crate::{
    load::DefId,
    resolve::{Namespace, Res, Scope, Ty},
    schema::{Attributes, Field, Object, Shape, is_one_of, split_last},
};

/// Functions that run the extractor whose type they belong to.
const CONSTRUCTORS: &str =
    "from_request from_request_parts from_data try_from_uri from_query from_bytes extract";

/// Methods of a request that run the extractor which they are given as a type argument.
const METHODS: &str = "extract extract_with_state extract_parts extract_parts_with_state";

impl Request<'_> {
    /// Takes what an extractor declared in the app or in a dependency does.
    pub(super) fn extract_own(&mut self, def: DefId, ty: &Ty, required: bool) {
        let program = self.reader.program;
        let attributes = Attributes::new(program[def].attributes());
        self.reader.sources.insert(def);
        if attributes.derives("TypedPath") {
            return self.apply_to(Extractor::Path, ty, required);
        }
        if attributes.derives("FromRequest FromRequestParts") {
            return self.extract_derived(def, ty, &attributes, required);
        }
        let mut traits = self.vocabulary.extractor_traits.iter();
        let method = traits.find_map(|&(name, method, consumes)| {
            Some((self.reader.method(ty, name, method)?, consumes))
        });
        match method {
            Some(((method, scope), consumes)) => {
                self.reader.sources.insert(method);
                let additions = self.parts.additions;
                let calls = Calls::of(program[method].function());
                for (extractor, inner) in self.delegates(ty, method, &calls, scope) {
                    if consumes || self.is_held(ty, &inner) {
                        self.apply_to(extractor, &inner, required);
                    } else {
                        self.consult(extractor, &inner, &calls);
                    }
                }
                if consumes && self.parts.additions == additions && self.may_have_body() {
                    self.unreadable(ty, required);
                }
            }
            // With no `impl` block in sight, only a type around another is likely to take arguments.
            None if ty.arguments().is_empty() => {}
            None => self.unreadable(ty, required),
        }
    }

    /// Takes what an extractor only looks at. One for auth may look for its token in the query.
    fn consult(&mut self, extractor: Extractor, inner: &Ty, calls: &Calls<'_>) {
        let (known, outer_map) = (self.parts.query.len(), self.parts.query_map.take());
        self.apply_to(extractor, inner, false);
        let map = std::mem::replace(&mut self.parts.query_map, outer_map);
        match map {
            // The keys that the code looks up say more than the map's type.
            Some((Shape::Object(Object { entries: Some(entries), .. }), encoding))
                if !calls.keys.is_empty() =>
            {
                for key in &calls.keys {
                    self.take_query_parameter(
                        Field::new(key.clone(), entries.1.clone(), false),
                        encoding,
                    );
                }
            }
            Some(map) if !calls.reads_headers => _ = self.parts.query_map.get_or_insert(map),
            _ => {}
        }
        let (tokens, others): (Vec<_>, Vec<_>) =
            self.parts.query.drain(known..).partition(|(field, _)| secret::is_likely(&field.name));
        self.parts.query.extend(others);
        self.parts.additions -= tokens.len();
    }

    fn extract_derived(&mut self, def: DefId, ty: &Ty, attributes: &Attributes, required: bool) {
        let program = self.reader.program;
        let scope = program.scope_of(def, ty.arguments());
        let via = |attributes: &Attributes, inner: &Ty| {
            let path = attributes.list("from_request").path("via")?;
            Some(with_argument(program.path_ty(&scope, &path), inner))
        };
        // A generic wrapper has `via` applied to its parameter, and any other type to itself.
        if let Some(extractor) = via(attributes, ty.arguments().first().unwrap_or(ty)) {
            return self.extract(&extractor, required);
        }
        let Item::Struct(item) = &program[def].item else { return };
        for field in &item.fields {
            let (ty, attributes) =
                (self.reader.resolve(&scope, &field.ty), Attributes::new(&field.attrs));
            let is_fallible =
                matches!(&ty, Ty::External(it, _) if is_one_of(it.name(), "Option Result"));
            let inner = ty.arguments().first().filter(|_| is_fallible).unwrap_or(&ty);
            match via(&attributes, inner) {
                Some(extractor) => self.extract(&extractor, required && !is_fallible),
                None => self.extract(&ty, required),
            }
        }
    }

    /// Whether a wrapper hands `inner`, or what `inner` extracts, on to the handler.
    fn is_held(&mut self, wrapper: &Ty, inner: &Ty) -> bool {
        let payload = self.payload(wrapper);
        *inner == payload
            || inner.arguments().first().is_some_and(|it| *it == payload || it == wrapper)
    }

    /// The type that a wrapper is most likely to decode: its parameter, its only field, or itself.
    fn payload(&mut self, wrapper: &Ty) -> Ty {
        let field = |request: &mut Self| request.reader.field_ty(wrapper, &0.into());
        wrapper
            .arguments()
            .first()
            .cloned()
            .or_else(|| field(self))
            .unwrap_or_else(|| wrapper.clone())
    }

    /// The extractors and decoders that a method calls, each with the type that it is applied to.
    fn delegates(
        &mut self,
        wrapper: &Ty,
        method: DefId,
        calls: &Calls<'_>,
        mut scope: Scope,
    ) -> Vec<(Extractor, Ty)> {
        let program = self.reader.program;
        let Some(function) = program[method].function() else { return Vec::new() };
        scope.module = program.block_scope(scope.module, &function.block);

        let (mut decoders, mut extractors) = (Vec::new(), Vec::new());
        for &(call, annotation) in &calls.found {
            let annotated = annotation.map(|ty| program.ty(&scope, ty));
            if let Some((decoder, given)) = self.decoder(&scope, call, calls.reads_query) {
                let ty = given.or(annotated).filter(is_complete);
                decoders.push((decoder, ty.unwrap_or_else(|| self.payload(wrapper))));
            } else if let Some(ty) = self.extractor_called(&scope, call, annotated) {
                let is_bare = matches!(ty, Ty::External(..))
                    && !ty.arguments().first().is_some_and(is_complete);
                let ty = if is_bare { with_argument(ty, &self.payload(wrapper)) } else { ty };
                if ty != *wrapper {
                    extractors.push((Extractor::Wrapper, ty));
                }
            }
        }
        // Decoders come first: the bytes that they are given say less than they do.
        decoders.retain(|(_, ty)| self.is_held(wrapper, ty) || ty == wrapper);
        // Code that also reads headers is likely to be looking for credentials.
        if calls.reads_query && !calls.reads_headers && decoders.is_empty() && extractors.is_empty()
        {
            self.take_raw_query();
        }
        [decoders, extractors].concat()
    }

    /// The extractor that a call runs.
    fn extractor_called(
        &mut self,
        scope: &Scope,
        call: &Expr,
        annotated: Option<Ty>,
    ) -> Option<Ty> {
        let named = match call {
            Expr::Call(syn::ExprCall { func, .. }) => {
                let Expr::Path(function) = &**func else { return None };
                let name = function.path.segments.last()?.ident.to_string();
                is_one_of(&name, CONSTRUCTORS).then_some(())?;
                let owner = match &function.qself {
                    Some(qself) => (*qself.ty).clone(),
                    None => {
                        split_last(&function.path).map(|(owner, _)| syn::parse_quote!(#owner))?
                    }
                };
                Some(self.reader.resolve(scope, &owner))
            }
            Expr::MethodCall(call) if is_one_of(&call.method.to_string(), METHODS) => {
                let arguments = call.turbofish.as_ref();
                arguments
                    .and_then(|it| self.reader.program.type_arguments(scope, it).into_iter().next())
            }
            _ => return None,
        };
        let is_trait = |ty: &Ty| matches!(ty, Ty::External(it, _) if it.name().starts_with("From"));
        match (named.filter(|ty| !is_trait(ty)), annotated) {
            (Some(Ty::External(named, none)), Some(Ty::External(annotated, arguments)))
                if none.is_empty() && named.name() == annotated.name() =>
            {
                Some(Ty::External(named, arguments))
            }
            // `extract` and `from_bytes` are common names, so an unresolved owner proves nothing.
            (named, annotated) => named.or(annotated).filter(is_complete),
        }
    }

    /// The encoding that a call such as `serde_json::from_slice::<T>` decodes, and its `T`.
    fn decoder(
        &self,
        scope: &Scope,
        call: &Expr,
        from_query: bool,
    ) -> Option<(Extractor, Option<Ty>)> {
        let program = self.reader.program;
        let Expr::Call(syn::ExprCall { func, .. }) = call else { return None };
        let Expr::Path(syn::ExprPath { path, .. }) = &**func else { return None };
        let Res::External(function) = program.resolve(scope.module, path, Namespace::Value)? else {
            return None;
        };
        let pairs = |encoding| {
            if from_query { Extractor::Query(encoding) } else { Extractor::Form(encoding) }
        };
        let decoder = match function.krate() {
            _ if !is_one_of(function.name(), "from_slice from_str from_bytes from_reader new") => {
                return None;
            }
            "serde_json" if function.name() != "new" && self.may_have_body() => Extractor::Json,
            "serde_urlencoded" => pairs(Pairs::Flat),
            "serde_html_form" => pairs(Pairs::Repeated),
            "serde_qs" => pairs(Pairs::Brackets),
            _ => return None,
        };
        let given = match &path.segments.last()?.arguments {
            syn::PathArguments::AngleBracketed(it) => program.type_arguments(scope, it).pop(),
            _ => None,
        };
        Some((decoder, given))
    }
}

fn is_complete(ty: &Ty) -> bool {
    !matches!(ty, Ty::Unknown(_))
}

/// A generic extractor applied to `argument`.
fn with_argument(extractor: Ty, argument: &Ty) -> Ty {
    match extractor {
        Ty::External(path, _) => Ty::External(path, vec![argument.clone()]),
        Ty::Def(def, _) => Ty::Def(def, vec![argument.clone()]),
        other => other,
    }
}
