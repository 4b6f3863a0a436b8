//! What route finding yields.

use sparda_core::manifest::Method;

use crate::{
    diagnostic::{Diagnostic, Location},
    framework::{Framework, routing::Declared},
    load::{Cfg, CrateId, DefId},
    resolve::Scope,
};

/// The routes of one app. It borrows syntax from the [`Program`](crate::load::Program).
#[derive(Default)]
pub(crate) struct App<'p> {
    /// The routes, ordered by path and method. Several may share both, under different conditions,
    /// ranks or formats; the one that the framework tries first comes first.
    pub routes: Vec<Route<'p>>,
    /// The places that may add routes and could not be followed: warnings, each with a location
    /// and, as its help, the override to use.
    pub unresolved: Vec<Diagnostic>,
    /// The prefixes that some of those places are under, such as that of another crate's service.
    pub unread_prefixes: Vec<(String, Location)>,
    /// Other warnings: a prefix known only at run time, routes that were left out.
    pub warnings: Vec<Diagnostic>,
    /// Where the app is handed to SPARDA, once it is.
    pub mount: Option<Mount>,
    /// The calls of `sparda::tools!()`, each with its crate.
    pub tools_calls: Vec<(CrateId, Location)>,
    /// The functions and constants that the routes were derived from.
    pub sources: Vec<Source>,
}

/// One method and path that the app serves.
#[derive(Clone)]
pub(crate) struct Route<'p> {
    /// The method. A route for any method is listed as GET, POST, PUT, PATCH and DELETE.
    pub method: Method,
    /// Whether the app takes any method here.
    pub any_method: bool,
    /// The path, spelled as [`sparda_core::path`] describes.
    pub path: String,
    /// The byte offset in `path` of a prefix that is known only at run time.
    pub base_at: Option<usize>,
    /// Whether a guard on it, or on a scope around it, may turn a request away for more than its
    /// method, so that another handler gets the request.
    pub is_guarded: bool,
    /// What answers it.
    pub handler: Handler<'p>,
    /// When it exists.
    pub condition: Condition,
    /// Where it is declared.
    pub location: Location,
    /// The framework that serves it.
    pub framework: Framework,
    /// What the handler's route attribute says besides method and path.
    pub declared: Declared,
    /// The middleware around it.
    pub layers: Vec<Written<'p>>,
    /// The function that describes it to aide.
    pub transform: Option<Written<'p>>,
}

/// An argument that the router was given, as it is written.
#[derive(Clone)]
pub(crate) struct Written<'p> {
    /// The argument.
    pub expr: &'p syn::Expr,
    /// The function that it is in.
    pub def: DefId,
    /// The scope there.
    pub scope: Scope,
}

/// What answers a route.
#[derive(Clone)]
pub(crate) enum Handler<'p> {
    /// A function or method.
    Function {
        /// The function.
        def: DefId,
        /// The scope of its signature, with `Self` and the type arguments that the route gives it.
        scope: Scope,
    },
    /// A closure.
    Closure {
        /// The closure.
        closure: &'p syn::ExprClosure,
        /// The scope that it is written in.
        scope: Scope,
    },
    /// Something whose signature cannot be read, as it is written.
    Opaque(String),
}

/// What must hold for a route to exist. All of it must.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Condition {
    /// When compiling.
    pub cfg: Vec<Cfg>,
    /// When running: the tests as they are written, such as `config.admin`.
    pub runtime: Vec<String>,
}

impl Condition {
    /// The condition in words, unless the route always exists.
    pub(crate) fn describe(&self) -> Option<String> {
        let cfg = self.cfg.iter().map(|cfg| format!("cfg({})", cfg.predicate));
        let parts: Vec<_> = cfg.chain(self.runtime.iter().cloned()).collect();
        (!parts.is_empty()).then(|| parts.join(" && "))
    }
}

/// The call that hands the app to SPARDA.
#[derive(Clone, Debug)]
pub(crate) struct Mount {
    /// The framework that it is for.
    pub framework: Framework,
    /// The function that makes the call.
    pub function: DefId,
    /// Layers wrapped around its result, which tool calls do not pass through.
    pub outer_layers: Vec<Location>,
}

/// A function, constant or other item that routes were derived from.
#[derive(Clone, Debug)]
pub(crate) struct Source {
    /// The item.
    pub def: DefId,
    /// Which parts of it matter.
    pub extent: Extent,
}

/// How much of an item bears on routing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Extent {
    /// Routers pass through it, and its other statements do not matter.
    Routing,
    /// A path is made in it, it is a constant that routing code reads, or it is a macro that routes
    /// are written with. All of it matters.
    Whole,
}
