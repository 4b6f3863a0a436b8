//! The backend of a tool that is one of the app's routes.

mod body;
mod pairs;
mod template;

use std::{
    fmt,
    sync::{Arc, OnceLock},
};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{
    HeaderMap, HeaderName, HeaderValue,
    header::{CONTENT_LENGTH, CONTENT_TYPE},
};
use http_body_util::combinators::UnsyncBoxBody;
use sparda_core::manifest::{Argument, Manifest, Method, Place, Route};

pub(crate) use self::{pairs::encode, template::Template};
use super::{Backend, Exchange, Failure, Reply, Request};
use crate::base::{
    caller::{Caller, Connection, DEFAULT_HEADERS},
    json::{Json, JsonText},
    refusal::Refusal,
};

pub(crate) type AppResponse =
    http::Response<UnsyncBoxBody<Bytes, Box<dyn std::error::Error + Send + Sync>>>;

/// The app, in process or over HTTP. Each framework implements this once.
pub(crate) trait App: Send + Sync {
    /// Whether requests reach the router as they were built, and [`App::send`] checks its choice.
    fn in_process(&self) -> bool;

    /// The name of its framework, where that is known, which chooses the templates of `generate`.
    fn framework(&self) -> Option<&'static str> {
        None
    }

    /// Sends a request through all of the app's middleware to `route`. In process, no other
    /// route's handler may run.
    fn send<'a>(
        &'a self,
        request: http::Request<Bytes>,
        route: &'a Arc<Template>,
        connection: &'a Connection,
    ) -> BoxFuture<'a, Result<AppResponse, Failure>>;
}

/// An app with all its scanned routes, exposed or not.
pub(crate) struct Site {
    app: Box<dyn App>,
    manifest: Manifest,
    base_path: String,
    /// No route says where a prefix goes, so one that is given goes before them all.
    base_is_global: bool,
    templates: OnceLock<Vec<(Method, Template)>>,
}

impl Site {
    pub(crate) fn new(app: Box<dyn App>, manifest: Manifest, base_path: String) -> Self {
        let base_is_global = routes(&manifest).all(|route| route.base_at.is_none());
        Self { app, manifest, base_path, base_is_global, templates: OnceLock::new() }
    }

    pub(crate) fn in_process(&self) -> bool {
        self.app.in_process()
    }

    pub(crate) fn framework(&self) -> Option<&'static str> {
        self.app.framework()
    }

    pub(crate) fn template(&self, route: &Route) -> Template {
        let at = route.base_at.or(self.base_is_global.then_some(0));
        let path = match at.and_then(|at| route.path.split_at_checked(at)) {
            // Frameworks serve a nested `/` at the bare prefix.
            Some((before, "/")) if !self.base_path.is_empty() => [before, &self.base_path].concat(),
            Some((before, after)) => [before, &self.base_path, after].concat(),
            None => route.path.to_owned(),
        };
        Template::new(path)
    }

    pub(crate) fn routes(&self) -> impl Iterator<Item = &Route> {
        routes(&self.manifest)
    }

    pub(crate) fn templates(&self) -> &[(Method, Template)] {
        let parse = |route: &Route| (route.method, self.template(route));
        self.templates.get_or_init(|| self.routes().map(parse).collect())
    }
}

fn routes(manifest: &Manifest) -> impl Iterator<Item = &Route> {
    manifest.tools.iter().map(|tool| &tool.route).chain(manifest.other_routes)
}

pub(crate) struct RouteBackend {
    site: Arc<Site>,
    pub(crate) method: Method,
    pub(crate) template: Arc<Template>,
    pub(crate) arguments: &'static [Argument],
    /// The header that the route demands, and its value.
    demands: Option<(&'static str, &'static str)>,
    /// The site's routes that could take a request meant for this one, by index.
    rivals: OnceLock<Vec<usize>>,
}

impl RouteBackend {
    pub(crate) fn new(site: Arc<Site>, route: &Route, arguments: &'static [Argument]) -> Self {
        let template = Arc::new(site.template(route));
        Self {
            site,
            method: route.method,
            template,
            arguments,
            demands: route.demands,
            rivals: OnceLock::new(),
        }
    }

    /// The argument that fills the path parameter `param`.
    pub(crate) fn path_argument(&self, param: &str) -> Option<&'static str> {
        let fills = |argument: &&Argument| matches!(argument.place, Place::Path(p) if p == param);
        self.arguments.iter().find(fills).map(|argument| argument.name)
    }

    /// The body as a person is shown it.
    pub(crate) fn shown_body(&self, arguments: &Json<'_>) -> Option<JsonText> {
        self.arguments.iter().find_map(|Argument { name, place }| match *place {
            Place::Body(kind) => Some(body::shown(kind, arguments.get(name)?)),
            _ => None,
        })
    }

    fn path(&self, arguments: &Json<'_>) -> Result<String, Refusal> {
        let value = |param: &str| arguments.get(self.path_argument(param)?)?.as_scalar();
        let path =
            self.template.fill(value, self.site.in_process()).map_err(|(param, reason)| {
                invalid(self.path_argument(param).unwrap_or(param), reason)
            })?;
        let templates = self.site.templates();
        let rivals = self.rivals.get_or_init(|| {
            let serves = |method| method == self.method || self.method == Method::Head;
            let is_rival = |(method, other): &(_, Template)| {
                serves(*method) && other.could_outrank(&self.template)
            };
            (0..templates.len()).filter(|index| is_rival(&templates[*index])).collect()
        });
        match rivals.iter().find(|index| templates[**index].1.capture(&path).is_some()) {
            Some(_) => Err(Failure::WrongRoute(path).into()),
            None => Ok(path),
        }
    }
}

/// As `sparda.json` spells a route: `GET /orders/{id}`.
impl fmt::Display for RouteBackend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.template)
    }
}

impl Backend for RouteBackend {
    fn prepare(&self, arguments: &Json<'_>) -> Result<Request, Refusal> {
        let mut request = Request {
            method: self.method.as_str().parse().expect("every `Method` is an HTTP method"),
            target: self.path(arguments)?,
            headers: Vec::new(),
            content_type: None,
            body: Bytes::new(),
        };
        let mut query = String::new();
        for Argument { name, place } in self.arguments {
            let Some(value) = arguments.get(name) else { continue };
            let placed = match *place {
                Place::Path(_) => Ok(()),
                Place::Query(key, style) => pairs::write(&mut query, key, value, style),
                Place::QueryMap(style) => pairs::write_members(&mut query, value, style),
                Place::Header(key) => header(key, value).map(|new| request.headers.extend(new)),
                Place::Body(kind) => body::encode(kind, value).map(|(content_type, bytes)| {
                    (request.content_type, request.body) = (Some(content_type), bytes);
                }),
            };
            placed.map_err(|reason| invalid(name, reason))?;
        }
        if let Some((name, value)) = self.demands
            && !request.headers.iter().any(|(given, _)| given == name)
        {
            request.headers.push((HeaderName::from_static(name), HeaderValue::from_static(value)));
        }
        if let Some(position) = request.headers.iter().position(|(name, _)| name == CONTENT_TYPE) {
            request.content_type = Some(request.headers.remove(position).1);
        }
        if !query.is_empty() {
            request.target.extend(["?", &query]);
        }
        // `http::Uri` holds no more.
        if request.target.len() >= usize::from(u16::MAX) {
            return Err(Refusal::new(414, "The path and query are longer than 64 KB."));
        }
        Ok(request)
    }

    fn send<'a>(
        &'a self,
        request: &'a Request,
        exchange: Exchange<'a>,
    ) -> BoxFuture<'a, Result<Reply, Failure>> {
        Box::pin(async move {
            let caller = exchange.caller;
            let sending =
                self.site.app.send(outgoing(request, caller)?, &self.template, &caller.connection);
            Reply::read(sending.await?, exchange).await
        })
    }

    fn route(&self) -> Option<&RouteBackend> {
        Some(self)
    }
}

fn outgoing(request: &Request, caller: &Caller) -> Result<http::Request<Bytes>, Failure> {
    let mut outgoing = http::Request::new(request.body.clone());
    *outgoing.method_mut() = request.method.clone();
    *outgoing.uri_mut() = request.target.parse().map_err(|_| Failure::NoRoute)?;
    let headers = outgoing.headers_mut();
    *headers = HeaderMap::clone(&caller.headers);
    // Who the caller is comes first: no argument replaces a forwarded header.
    for (name, value) in &request.headers {
        if headers.get(name).is_none_or(|given| is_default(name, given)) {
            headers.insert(name, value.clone());
        }
    }
    if let Some(content_type) = &request.content_type {
        headers.insert(CONTENT_TYPE, content_type.clone());
        headers.insert(CONTENT_LENGTH, request.body.len().into());
    }
    Ok(outgoing)
}

fn is_default(name: &HeaderName, value: &HeaderValue) -> bool {
    DEFAULT_HEADERS.iter().any(|default| default.0 == name && default.1 == value)
}

/// Why a value cannot be put where it goes. It completes the sentence "`name` …".
type Unsendable = &'static str;

fn invalid(argument: &str, reason: Unsendable) -> Refusal {
    Refusal::new(400, format_args!("`{argument}` {reason}."))
}

fn header(name: &str, value: &Json<'_>) -> Result<Option<(HeaderName, HeaderValue)>, Unsendable> {
    const PLAIN: Unsendable = "is a header, so it must be plain ASCII with no space around it";
    if *value == Json::Null {
        return Ok(None);
    }
    let text = value.as_scalar().filter(|text| text.is_ascii() && text.trim() == *text);
    let value = HeaderValue::from_str(text.ok_or(PLAIN)?).map_err(|_| PLAIN)?;
    Ok(Some((name.parse().map_err(|_| "names no valid header")?, value)))
}
