//! Follows the undecoded parts of a request through the code that is given them.
//!
//! A parameter of type `Query<Paging>` says what it takes. One of type `HeaderMap`, `Parts` or
//! `Bytes` says nothing, so the function's body is walked with each such value labelled by the
//! [`Part`] of the request that it holds. Calls are followed only where they are given such a
//! value, which leaves most of an app unread.
//!
//! The walk takes every branch once. A read counts as required only where the code plainly fails
//! without it, so that a mistake here makes a tool take more, and never less.

mod branch;
mod call;
mod expr;
mod inference;
mod macros;
mod method;
mod own_method;
mod refusal;
mod value;

use proc_macro2::Span;
use syn::{FnArg, ReturnType};

pub(super) use self::value::Part;
use self::value::Value;
use super::{Extractor, Vocabulary};
use crate::{
    load::DefId,
    resolve::{Scope, Ty, impls::unify},
    schema::Reader,
    text::is_one_of,
};

/// The most functions and closures that one trace enters.
const MAX_CALLS: usize = 2000;

/// The most of them that may lie within each other.
const MAX_DEPTH: usize = 24;

/// The most tokens that the macros in one trace may expand to.
const MAX_TOKENS: usize = 100_000;

/// What some code reads from a request.
#[derive(Default)]
pub(super) struct Findings<'p> {
    pub(super) reads: Vec<Read>,
    /// The texts that headers are compared with, each after the header's name.
    pub(super) comparisons: Vec<(String, String)>,
    /// What the code returns.
    pub(super) result: Part<'p>,
    /// Whether it takes the text of the query out of the request.
    pub(super) takes_query: bool,
    /// Whether it takes the body out of the request.
    pub(super) takes_body: bool,
    /// Whether it may use query parameters besides those in `reads`.
    pub(super) loses_query: bool,
    /// Whether it gives the URI, and so the query, to code that is out of sight.
    pub(super) loses_uri: bool,
    /// Whether it may use members of an untyped JSON body besides those in `reads`.
    pub(super) loses_json: bool,
    /// Whether it uses the body's bytes other than by decoding them.
    pub(super) loses_body: bool,
    /// Whether it gives the whole request to code that is out of sight.
    pub(super) loses_request: bool,
    /// Whether it parses the body in a way that no schema describes, such as line by line.
    pub(super) parses_body: bool,
    /// Whether it looks at the request's extensions, where middleware leaves what it has read.
    pub(super) uses_extensions: bool,
}

/// One thing that is read.
#[derive(Clone)]
pub(super) struct Read {
    pub(super) source: Source,
    /// Whether the code fails without it.
    pub(super) required: bool,
    /// Whether it fails without it for at least some requests.
    pub(super) is_insisted_on: bool,
    pub(super) span: Span,
}

/// Where a [`Read`] gets its value.
#[derive(Clone)]
pub(super) enum Source {
    /// A header, with its name in lower case if that is a constant.
    Header(Option<String>),
    /// A parameter of the query.
    Key(String),
    /// A decoder of the query or the body, with the type that it gives if that is written.
    Decoder(Extractor, Option<Ty>),
    /// A member of a JSON body that was taken without a type.
    Member(String),
    /// A conversion of such a body, with the type that it gives if that is written.
    Conversion(Option<Ty>),
    /// An extractor that is run by hand.
    Extractor(Ty),
}

/// Walks the code of one handler, extractor or middleware.
pub(super) struct Tracer<'t, 'p> {
    reader: &'t mut Reader<'p>,
    vocabulary: &'static Vocabulary,
    found: Findings<'p>,
    frame: Frame<'p>,
    /// The functions that are being walked, outermost first.
    callers: Vec<DefId>,
    depth: usize,
    calls_left: usize,
    tokens_left: usize,
}

/// Where the walk stands in one function.
struct Frame<'p> {
    scope: Scope,
    /// The variables in scope, the latest last.
    locals: Vec<(String, Value<'p>)>,
    exit: Exit<'p>,
}

/// What is known of the result of a function, a closure or an `async` block.
#[derive(Default)]
struct Exit<'p> {
    ty: Option<Ty>,
    /// What `return` and `?` have added so far.
    value: Value<'p>,
    /// Whether the code in hand runs for some requests only.
    is_in_branch: bool,
    /// Whether some requests have already left with success.
    has_returned: bool,
}

impl<'t, 'p> Tracer<'t, 'p> {
    pub(super) fn new(
        reader: &'t mut Reader<'p>,
        vocabulary: &'static Vocabulary,
        scope: Scope,
    ) -> Self {
        Self {
            reader,
            vocabulary,
            found: Findings::default(),
            frame: Frame { scope, locals: Vec::new(), exit: Exit::default() },
            callers: Vec::new(),
            depth: 0,
            calls_left: MAX_CALLS,
            tokens_left: MAX_TOKENS,
        }
    }

    /// Traces a function whose parameters, `self` among them, hold `parts`.
    pub(super) fn function(mut self, def: DefId, parts: Vec<Part<'p>>) -> Findings<'p> {
        let scope = self.frame.scope.clone();
        let arguments = parts.into_iter().map(Value::from).collect();
        let result = self.enter(def, scope, arguments, None);
        self.finish(result)
    }

    /// Traces a closure whose parameters hold `parts`.
    pub(super) fn closure(
        mut self,
        closure: &'p syn::ExprClosure,
        parts: Vec<Part<'p>>,
    ) -> Findings<'p> {
        let result = self.enter_closure(closure, parts.into_iter().map(Value::from).collect());
        self.finish(result)
    }

    fn finish(mut self, result: Value<'p>) -> Findings<'p> {
        for &position in &result.needs {
            self.found.reads[position].required = true;
        }
        // A position among these reads means nothing to the code that gets the result.
        if !matches!(result.part, Part::Untyped(_)) {
            self.found.result = result.part;
        }
        self.found
    }

    fn enter(
        &mut self,
        def: DefId,
        mut scope: Scope,
        arguments: Vec<Value<'p>>,
        expected: Option<&Ty>,
    ) -> Value<'p> {
        let program = self.reader.program;
        let Some(function) = program[def].function() else { return self.lose_all(&arguments) };
        if self.callers.contains(&def) {
            return Value::default();
        }
        if !self.descend() {
            return self.lose_all(&arguments);
        }
        let mut output = None;
        if let ReturnType::Type(_, written) = &function.sig.output {
            if let Some(expected) = expected {
                let declared = program.ty(&scope, written);
                unify(success(&declared), success(expected), &mut scope.generics);
            }
            output = Some(program.ty(&scope, written));
        }
        let exit = Exit { ty: output.clone(), ..Exit::default() };
        let caller = std::mem::replace(&mut self.frame, Frame { scope, locals: Vec::new(), exit });
        for (parameter, argument) in function.sig.inputs.iter().zip(arguments) {
            // What the caller passes may be missing without this function failing for it.
            let argument = Value::from(argument.part);
            match parameter {
                FnArg::Receiver(_) => self.frame.locals.push(("self".to_owned(), argument)),
                FnArg::Typed(it) => self.bind(&it.pat, argument),
            }
        }
        self.callers.push(def);
        let last = self.block(&function.block, output.as_ref());
        self.callers.pop();
        self.depth -= 1;
        std::mem::replace(&mut self.frame, caller).exit.result(last)
    }

    fn enter_closure(
        &mut self,
        closure: &'p syn::ExprClosure,
        arguments: Vec<Value<'p>>,
    ) -> Value<'p> {
        if !self.descend() {
            return self.lose_all(&arguments);
        }
        let locals = self.frame.locals.len();
        let mut arguments = arguments.into_iter();
        for parameter in &closure.inputs {
            self.bind(parameter, arguments.next().unwrap_or_default());
        }
        let outer = std::mem::take(&mut self.frame.exit);
        let last = self.expr(&closure.body, None);
        self.frame.locals.truncate(locals);
        self.depth -= 1;
        std::mem::replace(&mut self.frame.exit, outer).result(last)
    }

    /// Counts one more call, unless a limit is reached.
    fn descend(&mut self) -> bool {
        if self.calls_left == 0 || self.depth == MAX_DEPTH {
            return false;
        }
        self.calls_left -= 1;
        self.depth += 1;
        true
    }

    /// Notes a read, and gives the value that is missing without it.
    fn read(&mut self, source: Source, part: Part<'p>, span: Span) -> Value<'p> {
        self.found.reads.push(Read { source, required: false, is_insisted_on: false, span });
        Value { part, needs: vec![self.found.reads.len() - 1] }
    }

    /// Notes that values go where they cannot be followed.
    fn lose_all(&mut self, values: &[Value<'p>]) -> Value<'p> {
        for value in values {
            self.lose(&value.part);
        }
        Value::default()
    }

    fn lose(&mut self, part: &Part<'p>) {
        match part {
            Part::Request => self.found.loses_request = true,
            Part::Query | Part::Pairs | Part::Pair | Part::Key => self.found.loses_query = true,
            Part::Uri => self.found.loses_uri = true,
            Part::Json => self.found.loses_json = true,
            Part::Body | Part::Fragment => self.found.loses_body = true,
            // A context that holds the request is handed around far more often than it is read.
            Part::Record(record) => {
                for (_, part) in &record.fields {
                    if !matches!(part, Part::Request | Part::Uri) {
                        self.lose(part);
                    }
                }
            }
            _ => {}
        }
    }
}

impl<'p> Exit<'p> {
    fn is_always_reached(&self) -> bool {
        !self.is_in_branch && !self.has_returned
    }

    /// The whole result, given the value of the last expression.
    fn result(mut self, last: Value<'p>) -> Value<'p> {
        if !self.has_returned {
            self.value.needs.extend(last.needs);
        }
        Value { part: last.part.or(self.value.part), needs: self.value.needs }
    }
}

/// The type inside any `Result` and `Option`.
fn success(ty: &Ty) -> &Ty {
    match (ty, ty.arguments().first()) {
        (Ty::External(path, _), Some(inner))
            if is_one_of(path.name(), "Result Option Outcome Ready") =>
        {
            success(inner)
        }
        _ => ty,
    }
}
