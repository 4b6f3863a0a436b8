//! Calls of functions and closures.

use std::rc::Rc;

use syn::{Expr, FnArg, ReturnType};

use super::{
    Call, Evaluator, Frame, Guard, Router, Unknown, Value, Want, Weight,
    expr::member_name,
    flow::Exit,
    guard::written,
    lazy::{Work, peeled, typed},
    value::{Record, numbered},
};
use crate::{
    framework::VOCABULARIES,
    load::DefId,
    resolve::{External, Res, Scope, Ty, words},
    routes::{
        Role,
        vocabulary::{Builder, Shape},
    },
};

impl<'p> Evaluator<'p> {
    pub(super) fn call(&mut self, it: &'p syn::ExprCall) -> Value<'p> {
        let arguments = self.arguments(&it.args);
        let (path, span) = match &*it.func {
            Expr::Path(it) => (words(&it.path), it.path.segments.last().map(|it| it.ident.span())),
            _ => (Vec::new(), None),
        };
        let path: Vec<_> = path.iter().map(String::as_str).collect();
        let name = path.last().map_or_else(|| written(&it.func), ToString::to_string);
        let call = self.call_at(
            name.trim_matches(['(', ')']),
            span.unwrap_or(it.paren_token.span.join()),
            arguments,
        );
        if let Some(value) = self.standard_function(&path, &call) {
            return value;
        }
        let function = self.expr(&it.func);
        if !self.interest.has_function(&path)
            && function.weight() == Weight::Plain
            && !self.takes_routes(&call)
        {
            let places = call.arguments.clone();
            let call = self.put_off(call);
            for (index, place) in places.iter().enumerate() {
                // An empty list or registry that the function may fill with routes.
                if let (Value::Place(place), Value::List(_) | Value::Record(_)) =
                    (place, &call.arguments[index])
                {
                    self.write(place, Work::Fill(function.clone(), call.clone(), index).later());
                }
            }
            return Work::Call(function, call).later();
        }
        self.invoke(function, &call)
    }

    pub(super) fn takes_routes(&mut self, call: &Call<'p>) -> bool {
        call.arguments.iter().any(|argument| self.weight(argument) > Weight::Plain)
    }

    /// Prepares a call to be made later: it gets what its places hold now, and they are forgotten.
    pub(super) fn put_off(&mut self, mut call: Call<'p>) -> Call<'p> {
        for argument in &mut call.arguments {
            if let Value::Place(place) = argument.clone() {
                *argument = self.read(argument.clone());
                let left = self.forget(argument.clone());
                self.write(&place, left);
            }
        }
        call
    }

    pub(super) fn invoke(&mut self, function: Value<'p>, call: &Call<'p>) -> Value<'p> {
        let value = self.deeper(|this| match this.force(function, None) {
            Value::Function(def, scope) => this.enter(def, scope, call),
            Value::Closure(closure) => this.within(closure.frame.clone(), |this| {
                for (index, pattern) in closure.syntax.inputs.iter().enumerate() {
                    this.bind(pattern, call.argument(index));
                }
                this.region(Exit::Function, |this| this.expr(&closure.syntax.body))
            }),
            Value::Either(it) => {
                let side = |function: &Value<'p>| {
                    let function = function.clone();
                    move |this: &mut Self| this.invoke(function, call)
                };
                this.branch(&it.guard, side(&it.then), side(&it.otherwise))
            }
            Value::Record(it) if it.fields.is_empty() => {
                Value::record(it.ty.clone(), it.variant, numbered(call.arguments.clone()))
            }
            Value::External(path) => this.external(&path, call),
            Value::Absent | Value::Failed => Value::Failed,
            // A macro's list of handlers that is called with settings.
            list @ Value::List(_) => list,
            other
                if &*call.name == "default"
                    && let Some(value) = this.derived_default(&other) =>
            {
                value
            }
            other => {
                let result = this.unseen_function(&other, call);
                typed(result, other.ty())
            }
        });
        if self.weight(&value) == Weight::Routes {
            self.depend(call.def, Role::Routing);
        }
        value
    }

    /// Evaluates a function that nothing is known to call.
    pub(super) fn enter_from_outside(&mut self, def: DefId) {
        let Some(function) = self.program[def].function() else { return };
        let scope = self.frame.scope.clone();
        let mut call =
            self.call_at(&self.program[def].name, function.sig.ident.span(), Default::default());
        call.callers = Default::default();
        for input in self.parameters(&function.sig) {
            let ty = match input {
                FnArg::Receiver(_) => scope.self_ty.clone(),
                FnArg::Typed(it) => Some(self.program.ty(&scope, &it.ty)),
            };
            let unknown = typed(
                Value::Unknown(Unknown { from_caller: true, ..Unknown::default() }),
                ty.as_ref(),
            );
            let builder = ty.as_ref().and_then(builder_of);
            self.found.passes_routes |= builder.is_some();
            call.arguments.push(match builder {
                Some(builder) if builder.shape == Shape::InPlace => {
                    self.allocate(Router::new(builder).into())
                }
                Some(builder) if let Some(router) = self.made_by_hooks(def, builder, &call) => {
                    router.into()
                }
                Some(builder) => self
                    .hole(builder, &unknown, "a router that this function is given", call.span)
                    .into(),
                None => unknown,
            });
        }
        let mut result = self.enter(def, scope.clone(), &call);
        if let ReturnType::Type(_, ty) = &function.sig.output
            && let Some(builder) = builder_of(&self.program.ty(&scope, ty))
        {
            result = self.force(result, Some(builder));
        }
        self.found.passes_routes |= self.weight(&result) > Weight::Plain;
        // A factory, such as the closure that a hosting platform asks for.
        if let Value::Closure(closure) = &result
            && closure.active
            && let Some(builder) = self.vocabularies().find_map(|it| (it.builder)("ServiceConfig"))
        {
            let config = self.allocate(Router::new(builder).into());
            self.invoke(result, &call.with(vec![config]));
        }
    }

    /// The router that a framework hands to `hook`: what the other methods of its trait's `impl` make.
    fn made_by_hooks(
        &mut self,
        hook: DefId,
        builder: &'static Builder,
        call: &Call<'p>,
    ) -> Option<Router<'p>> {
        let (program, block) = (self.program, self.program[hook].owner?);
        let Res::External(declared) = program.implemented_trait(block)? else { return None };
        let scope = Rc::new(program.scope_of(block, &[]));
        let is_builder = |ty| builder_of(&program.ty(&scope, ty)).is_some();
        let makers = program[block].members.iter().filter(|&&member| {
            program[member].function().is_some_and(|it| {
                builder.vocabulary.crates.contains(&declared.krate())
                    && matches!(&it.sig.output, ReturnType::Type(_, ty) if is_builder(ty))
                    && !it
                        .sig
                        .inputs
                        .iter()
                        .any(|it| matches!(it, FnArg::Typed(it) if is_builder(&it.ty)))
            })
        });
        let made: Vec<_> =
            makers.map(|&def| self.enter(def, scope.clone(), &call.with(Vec::new()))).collect();
        (!made.is_empty()).then(|| self.routes(builder, Value::list_of(made), None, call))
    }

    /// Notes that a value came out of a function or constant.
    pub(super) fn returned(&mut self, value: Value<'p>, def: DefId) -> Value<'p> {
        match value {
            Value::Text(text) => Value::Text(text.passing(def)),
            _ => {
                if value.weight() == Weight::Routes {
                    self.depend(def, Role::Routing);
                }
                value
            }
        }
    }

    /// What a value that is wanted as a router turns out to be, once its dependency is read.
    pub(super) fn opened(&mut self, value: Value<'p>, want: Want) -> Value<'p> {
        let Value::Foreign(foreign) = &value else { return value };
        let (path, call) = &**foreign;
        // A constructor makes a service, such as a file server, which has no routes to read.
        if want.is_none() || path.owner().is_some() && !suggests_routes(path.name()) {
            return value;
        }
        self.result_of(path, call, want).unwrap_or(value)
    }

    /// A value of a dependency's type, in terms of that type's source.
    pub(super) fn opened_instance(&mut self, value: &Value<'p>) -> Option<Value<'p>> {
        let open = |ty: &Ty| match ty {
            Ty::External(path, arguments) => self.program.open_ty(path, arguments),
            _ => None,
        };
        match value {
            Value::Foreign(it) => self.result_of(&it.0, &it.1, None),
            Value::Record(it) if let Some(base) = it.field(Record::BASE) => {
                let Value::Record(base) = self.opened_instance(base)? else { return None };
                let own = it.fields.iter().filter(|(name, _)| &**name != Record::BASE);
                Some(Value::record(
                    base.ty.clone(),
                    base.variant,
                    own.chain(&base.fields).cloned().collect(),
                ))
            }
            Value::Record(it) => {
                Some(Value::record(Some(open(it.ty.as_ref()?)?), it.variant, it.fields.clone()))
            }
            _ => Some(typed(Value::derived([value]), Some(&open(value.ty()?)?))),
        }
    }

    fn result_of(&mut self, path: &External, call: &Call<'p>, want: Want) -> Option<Value<'p>> {
        let function = self.open_function(path, call)?;
        let result = self.invoke(function, call);
        Some(self.force(result, want))
    }

    /// The `from` of an `impl From<ty>` for a type that passes `is_target`.
    pub(super) fn conversion(
        &self,
        ty: &Ty,
        is_target: impl Fn(&Ty) -> bool,
    ) -> Option<(DefId, Scope)> {
        let (program, &Ty::Def(def, _)) = (self.program, ty) else { return None };
        program.impls_naming(program[program[def].module].krate, "From").into_iter().find_map(
            |block| {
                let (from, scope) = (program.member(block, "from")?, program.scope_of(block, &[]));
                let FnArg::Typed(input) = program[from].function()?.sig.inputs.first()? else {
                    return None;
                };
                let takes_it = matches!(program.ty(&scope, &input.ty), Ty::Def(it, _) if it == def);
                (takes_it && is_target(scope.self_ty.as_ref()?)).then_some((from, scope))
            },
        )
    }

    fn enter(&mut self, def: DefId, scope: Rc<Scope>, call: &Call<'p>) -> Value<'p> {
        let Some(function) = self.program[def].function() else { return Value::default() };
        if call.callers.count(def) > 0 {
            return Value::unknown_because("the function calls itself");
        }
        self.found.entered.insert(def);

        let scope = self.with_inferred(scope, &function.sig, call);
        let value = self.within(Frame::new(def, scope, &call.callers), |this| {
            for (index, input) in this.parameters(&function.sig).into_iter().enumerate() {
                let argument = call.argument(index);
                match input {
                    FnArg::Receiver(receiver) => {
                        let borrows =
                            matches!(receiver.kind, syn::ReceiverKind::Reference(_, _, Some(_)));
                        let argument = if borrows { argument } else { this.read(argument) };
                        this.declare(
                            "self".to_owned(),
                            borrows || receiver.mutability.is_some(),
                            argument,
                        );
                    }
                    FnArg::Typed(it) => {
                        let argument = this.declared_as(argument, Some(&it.ty));
                        this.bind(&it.pat, argument);
                    }
                }
            }
            let value = this.region(Exit::Function, |this| this.block(&function.block));
            match &function.sig.output {
                ReturnType::Type(_, ty) => this.declared_as(value, Some(ty)),
                ReturnType::Default => Value::default(),
            }
        });

        if self.takes_routes(call) {
            self.depend(call.def, Role::Routing);
        }
        self.returned(value, def)
    }

    /// Binds the type parameters that are the declared type of an argument whose type is known.
    fn with_inferred(
        &mut self,
        mut scope: Rc<Scope>,
        signature: &'p syn::Signature,
        call: &Call<'p>,
    ) -> Rc<Scope> {
        if signature.generics.type_params().next().is_none() {
            return scope;
        }
        for (input, argument) in signature.inputs.iter().zip(&call.arguments) {
            if let FnArg::Typed(it) = input
                && let Ty::Unknown(name) = peeled(&self.program.ty(&scope, &it.ty))
                && let Some(index) =
                    scope.generics.iter().rposition(|(parameter, _)| **parameter == **name)
                && let Some(ty) = self.force_constant(argument.clone()).ty()
            {
                Rc::make_mut(&mut scope).generics[index].1 = ty.clone();
            }
        }
        scope
    }

    /// A function's parameters, less the second of two that `cfg` chooses between.
    fn parameters(&self, signature: &'p syn::Signature) -> Vec<&'p FnArg> {
        let mut previous = Guard::default();
        let inputs = signature.inputs.iter().filter(|input| {
            let FnArg::Typed(it) = input else { return true };
            self.cfg(&it.attrs).is_some_and(|guard| {
                !std::mem::replace(&mut previous, guard.clone()).and(&guard).is_impossible()
            })
        });
        inputs.collect()
    }

    fn external(&mut self, path: &External, call: &Call<'p>) -> Value<'p> {
        if let Some((builder, op)) = VOCABULARIES.iter().find_map(|it| (it.function)(path)) {
            return self.apply(op, None, Router::new(builder), call);
        }
        if !self.takes_routes(call) {
            return Value::Foreign(Rc::new((path.clone(), call.clone())));
        }
        let takes_router = call
            .arguments
            .iter()
            .any(|it| matches!(self.read(it.clone()), Value::Router(it) if it.mount.is_none()));
        let is_server = matches!(path.name(), "serve" | "run");
        if let Some(function) = (takes_router && path.owner().is_none() && !is_server)
            .then(|| self.open_function(path, call))
            .flatten()
        {
            return self.invoke(function, call);
        }
        // `Router::merge(a, b)` is `a.merge(b)`.
        if let (Value::Router(_), true) =
            (call.argument(0), VOCABULARIES.iter().any(|it| it.crates.contains(&path.krate())))
        {
            let rest = Call {
                name: path.name().into(),
                arguments: call.arguments[1..].to_vec(),
                syntax: call.syntax.iter().skip(1).copied().collect(),
                ..call.clone()
            };
            return self.dispatch(call.argument(0), &rest, None);
        }
        self.unseen(path.krate() == "tower_http", call)
    }

    /// What `#[derive(Default)]` gives a struct's routers. Its other fields may well be settings.
    fn derived_default(&self, function: &Value<'p>) -> Option<Value<'p>> {
        let ty @ Ty::Def(def, arguments) = function.ty()? else { return None };
        let syn::Item::Struct(item) = &self.program[*def].item else { return None };
        let scope = self.program.scope_of(*def, arguments);
        let routers =
            item.fields.iter().zip(item.fields.members()).filter_map(|(field, member)| {
                Some((
                    member_name(&member),
                    Router::new(builder_of(&self.program.ty(&scope, &field.ty))?).into(),
                ))
            });
        Some(Value::record(Some(ty.clone()), None, routers.collect()))
    }

    /// A function value that could not be followed may add routes to a router that it is given.
    fn unseen_function(&mut self, function: &Value<'p>, call: &Call<'p>) -> Value<'p> {
        for argument in &call.arguments {
            if let Value::Router(router) = self.read(argument.clone()) {
                let hole = self.hole(
                    router.builder,
                    function,
                    &format!("what `{}` adds", call.name),
                    call.span,
                );
                let router = Value::from(Router::clone(&router).merged(Guard::default(), hole));
                let Value::Place(place) = argument else { return router };
                self.write(place, router);
                return argument.clone();
            }
        }
        match self.unseen(false, call) {
            unknown @ Value::Unknown(_) => Value::derived([&unknown, function]),
            other => other,
        }
    }

    /// A call whose body is out of sight. It is taken to call the closures that it is given, and to
    /// return any routes that it is given, wrapped.
    pub(super) fn unseen(&mut self, is_layer: bool, call: &Call<'p>) -> Value<'p> {
        let mut result = Value::derived(&call.arguments);
        for argument in &call.arguments {
            let value = match self.read(argument.clone()) {
                closure @ Value::Closure(_) if closure.weight() > Weight::Plain => self
                    .guarded(&Guard::words(&call.name), |this| {
                        this.invoke(closure, &call.with(Vec::new()))
                    }),
                other => other,
            };
            if let Value::Router(router) = &value {
                if is_layer {
                    self.wrapped(router, call);
                } else if matches!(&*call.name, "serve" | "run") {
                    self.listen(router, call);
                    continue;
                }
            }
            if value.weight() > result.weight() {
                result = value;
            }
        }
        result
    }
}

/// Whether a function's name says that it gives routes.
pub(super) fn suggests_routes(name: &str) -> bool {
    name.split('_').any(|word| matches!(word, "router" | "routers" | "routes" | "scope" | "app"))
}

/// The builder that a type is, behind any wrappers.
pub(super) fn builder_of(ty: &Ty) -> Option<&'static Builder> {
    let Ty::External(path, _) = peeled(ty) else { return None };
    VOCABULARIES
        .iter()
        .filter(|it| it.crates.contains(&path.krate()))
        .find_map(|it| (it.builder)(path.name()))
}
