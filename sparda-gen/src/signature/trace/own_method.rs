//! Which of the app's own methods a call means.

use sparda_core::manifest::Pairs;
use syn::{Expr, FnArg};

use super::{Part, Tracer, Value, inference::has_untyped, method::Call, success};
use crate::{
    load::{CrateId, DefId},
    resolve::{Scope, Ty},
    signature::Extractor,
    typer::{self, Typer},
};

/// Methods that are given the request only to answer it, or to pass it to the next service.
const RESPONDERS: &str = "respond_to into_response run call";

/// The most methods of one name that are all followed, where the receiver's type is not known.
const MAX_NAMESAKES: usize = 6;

impl<'p> Tracer<'_, 'p> {
    /// A method that is not the framework's, which may be the app's own.
    pub(super) fn on_other(&mut self, call: &Call<'_, 'p>) -> Value<'p> {
        self.run_closures(&call.arguments, &Part::None);
        // Any code within the `scope` of a task-local variable may use its value.
        if let ("scope", Part::Header(name)) = (call.name.as_str(), call.first()) {
            self.insist_on_header(&name);
        }
        let mut arguments = vec![Value::from(call.receiver.clone())];
        for argument in &call.arguments {
            let is_closure = matches!(argument.part, Part::Closure(_));
            arguments.push(if is_closure { Value::default() } else { argument.clone() });
        }
        if has_untyped(&arguments)
            && let Some((def, scope)) = self.method_of_known_type(call)
        {
            self.infer_arguments(def, &scope, &arguments);
        }
        if !arguments.iter().any(|it| it.part.is_of_request()) {
            return Value::default();
        }
        if let Some((def, scope)) = self.method_of_known_type(call) {
            return self.enter(def, scope, arguments, call.expected);
        }
        match (call.first(), call.name.as_str()) {
            (Part::Body, "extend" | "extend_from_slice" | "push_str" | "put" | "put_slice") => {
                self.assign(&call.syntax.receiver, Part::Body);
                return Value::default();
            }
            // The method of a `serde_qs::Config`.
            (Part::Query, "deserialize_str" | "deserialize_bytes") => {
                let ty = call.given.last().or(call.expected.map(success));
                return self.decode(Extractor::Query(Pairs::Brackets), ty, call.span());
            }
            _ => {}
        }
        let namesakes = self.namesakes(call, &arguments);
        if namesakes.is_empty() || namesakes.len() > MAX_NAMESAKES {
            let only_answers = call.is(RESPONDERS) && matches!(call.first(), Part::Request);
            // Libraries add methods to the request, such as `get_session`, and name them well.
            let is_library_method = matches!(call.receiver, Part::Request)
                && !call.name.contains("query")
                && !call.name.contains("param");
            return if only_answers || is_library_method {
                Value::default()
            } else {
                self.lose_all(&arguments)
            };
        }
        self.enter_namesakes(&namesakes, call, &arguments)
    }

    fn method_of_known_type(&self, call: &Call<'_, 'p>) -> Option<(DefId, Scope)> {
        let program = self.reader.program;
        let ty = match (&call.receiver, &*call.syntax.receiver) {
            (Part::Record(record), _) => record.ty.clone()?,
            (Part::Decoded(ty), _) => ty.clone(),
            (_, Expr::Path(it)) if it.path.is_ident("self") => self.frame.scope.self_ty.clone()?,
            (Part::None, receiver) => self.declared_type(receiver)?,
            _ => return None,
        };
        let (def, scope) = program.associated(&ty, &call.name)?;
        Some((def, program.bind(scope, def, &call.given)))
    }

    /// The struct or enum that an expression of the function in hand is, as far as the typer sees.
    fn declared_type(&self, expr: &'p Expr) -> Option<Ty> {
        let program = self.reader.program;
        let &def = self.callers.last()?;
        let scope = Scope { module: program[def].module, ..self.frame.scope.clone() };
        let mut typer = Typer::new(program);
        let frame = typer.enter_function(def, &scope)?;
        match program.dispensably(|| typer.value(frame, expr)) {
            typer::Value::Declared(declared) => Some(Ty::Def(declared.def, Vec::new())),
            _ => None,
        }
    }

    fn enter_namesakes(
        &mut self,
        namesakes: &[DefId],
        call: &Call<'_, 'p>,
        arguments: &[Value<'p>],
    ) -> Value<'p> {
        // Bytes and text fit too many parameters for a name alone to prove which method is meant.
        let is_proven = arguments.iter().any(|it| matches!(it.part, Part::Request | Part::Headers));
        if !is_proven {
            self.lose_all(arguments);
        }
        let mut result = Value::default();
        for &def in namesakes {
            let scope = self.reader.program.scope_of(def, &call.given);
            let value = self.enter(def, scope, arguments.to_vec(), call.expected);
            result.part = result.part.or(value.part);
            if is_proven && namesakes.len() == 1 {
                result.needs = value.needs;
            }
        }
        result
    }

    /// The methods in the workspace that have the call's name and could take its arguments.
    fn namesakes(&self, call: &Call<'_, 'p>, arguments: &[Value<'p>]) -> Vec<DefId> {
        let program = self.reader.program;
        let crates = self.crates_in_reach().into_iter();
        let mut found: Vec<_> =
            crates.flat_map(|it| program.members_named(it, &call.name)).collect();
        found.retain(|&def| {
            program[def].function().is_some_and(|it| it.sig.receiver().is_some())
                && self.could_take(def, arguments)
        });
        found
    }

    fn crates_in_reach(&self) -> Vec<CrateId> {
        let program = self.reader.program;
        let own = program[self.frame.scope.module].krate;
        let package = program[own].package;
        let mut crates = vec![own];
        crates.extend(program.library(package).filter(|&library| library != own));
        for dependency in &program[package].dependencies {
            if !dependency.dev && dependency.package != "sparda" {
                crates.extend(program.member_library(dependency));
            }
        }
        crates
    }

    pub(super) fn could_take(&self, def: DefId, arguments: &[Value<'p>]) -> bool {
        let program = self.reader.program;
        let Some(function) = program[def].function() else { return false };
        if function.sig.inputs.len() != arguments.len() {
            return false;
        }
        let scope = program.scope_of(def, &[]);
        function.sig.inputs.iter().zip(arguments).all(|(parameter, argument)| {
            let ty = match parameter {
                FnArg::Receiver(_) => scope.self_ty.clone(),
                FnArg::Typed(it) => Some(program.ty(&scope, &it.ty)),
            };
            ty.is_none_or(|ty| could_hold(success(&ty), &argument.part))
        })
    }
}

fn could_hold(ty: &Ty, part: &Part<'_>) -> bool {
    match (ty, part) {
        (Ty::Unknown(_), _) => true,
        (_, Part::Request | Part::Headers | Part::Uri) => Part::of_type(ty).is_same_kind(part),
        (_, Part::Json) => Part::decoded_json(ty).is_same_kind(part),
        (Ty::Def(..), Part::Record(record)) => record.ty.as_ref().is_none_or(|own| own == ty),
        (Ty::Def(..), _) => !part.is_of_request(),
        _ => true,
    }
}
