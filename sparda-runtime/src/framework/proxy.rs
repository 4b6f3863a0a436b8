//! The runtime outside the app, which it reaches over HTTP.

use std::{convert::Infallible, error::Error, future, net::SocketAddr, sync::Arc};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{HeaderName, Request, Response, StatusCode, header::HOST};
use http_body::Body;
use http_body_util::{
    BodyExt,
    combinators::{BoxBody, UnsyncBoxBody},
};
use percent_encoding::percent_decode_str;
use reqwest::Url;
use sparda_core::{config::Config, manifest::Manifest};

use crate::{
    assemble,
    base::{caller::Connection, http_client, tools::Tools},
    exchange::backend::{
        Failure,
        route::{App, AppResponse, Template},
    },
    mcp::{Endpoint, Handle},
};

type BoxError = Box<dyn Error + Send + Sync>;

const FORWARDED_FOR: HeaderName = HeaderName::from_static("x-forwarded-for");

/// MCP for an app that does not contain SPARDA, to be served by any HTTP server.
#[derive(Clone)]
pub struct Proxy {
    endpoint: Arc<Endpoint>,
}

/// Tools that were derived from an app's source just now. `files` holds the pages and templates
/// that `config` names, by path.
pub fn tools(
    manifest: Manifest,
    config: Config,
    files: &'static [(&'static str, &'static str)],
) -> Tools {
    let mut tools = Tools::__new(manifest, "", files).__with_templates();
    tools.config = Ok(config);
    tools
}

impl Proxy {
    /// Serves `tools` by calling the app at `app`, which may have a path that all routes are
    /// under. With no app, only the external servers can be called. An error says why it cannot work.
    pub async fn start(tools: &Tools, app: Option<Url>) -> Result<Self, String> {
        let app = app.map(|url| {
            let client = http_client::builder(&url).build();
            client.map(|client| (url, client))
        });
        let app = app.transpose().map_err(|error| http_client::cause(&error))?;
        let endpoint = assemble::endpoint(tools, Box::new(OverHttp(app)));
        endpoint.start().await.map_err(|cause| format!("SPARDA cannot start: {cause}"))?;
        Ok(Self { endpoint })
    }

    /// The path that MCP is served at.
    pub fn path(&self) -> &str {
        self.endpoint.path()
    }

    /// Answers a request from `peer`. Only MCP is served: nothing else is passed on to the app.
    pub async fn serve<B>(
        &self,
        request: Request<B>,
        peer: SocketAddr,
    ) -> Response<BoxBody<Bytes, Infallible>>
    where
        B: Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
    {
        self.serve_erased(request.map(|body| body.map_err(Into::into).boxed_unsync()), peer).await
    }

    /// It is neither generic nor `async`, or the caller's crate would compile the runtime again.
    fn serve_erased(
        &self,
        request: Request<UnsyncBoxBody<Bytes, BoxError>>,
        peer: SocketAddr,
    ) -> BoxFuture<'_, Response<BoxBody<Bytes, Infallible>>> {
        if !self.endpoint.claims(request.uri().path()) {
            let mut response = Response::default();
            *response.status_mut() = StatusCode::NOT_FOUND;
            return Box::pin(future::ready(response));
        }
        let connection = Connection { peer: Some(peer), extensions: None, hides_disconnect: false };
        Box::pin(self.endpoint.serve(request, connection))
    }

    /// A handle for shutting down gracefully.
    pub fn handle(&self) -> Handle {
        self.endpoint.handle()
    }
}

struct OverHttp(Option<(Url, reqwest::Client)>);

impl App for OverHttp {
    fn in_process(&self) -> bool {
        false
    }

    fn send<'a>(
        &'a self,
        request: Request<Bytes>,
        _: &'a Arc<Template>,
        connection: &'a Connection,
    ) -> BoxFuture<'a, Result<AppResponse, Failure>> {
        Box::pin(async move {
            let (base, client) = self.0.as_ref().ok_or(Failure::NoRoute)?;
            let (mut head, body) = request.into_parts();
            // The caller addressed the proxy, and the app must be addressed by its own name.
            head.headers.remove(HOST);
            if let Some(peer) = connection.peer {
                let earlier = head.headers.get_all(FORWARDED_FOR).into_iter();
                let mut hops: Vec<_> = earlier.filter_map(|hop| hop.to_str().ok()).collect();
                let peer = peer.ip().to_canonical().to_string();
                hops.push(&peer);
                let hops = hops.join(", ").parse().ok();
                head.headers.extend(hops.map(|hops| (FORWARDED_FOR, hops)));
            }
            let sending = client.request(head.method, address(base, &head.uri)?);
            match sending.headers(head.headers).body(body).send().await {
                Ok(response) => {
                    Ok(Response::from(response).map(|body| body.map_err(Into::into).boxed_unsync()))
                }
                Err(error) if error.is_connect() => Err(Failure::Unreachable(format!(
                    "The app at {} cannot be reached: {}. Nothing was sent.",
                    base.origin().ascii_serialization(),
                    http_client::cause(&error)
                ))),
                Err(error) => Err(Failure::Interrupted(http_client::cause(&error))),
            }
        })
    }
}

/// `Url` resolves dot segments and backslashes, so a path that it would rewrite is not sent.
fn address(base: &Url, target: &http::Uri) -> Result<Url, Failure> {
    let path = [base.path().trim_end_matches('/'), target.path()].concat();
    let mut url = base.clone();
    url.set_path(&path);
    url.set_query(target.query());
    let is_kept = percent_decode_str(url.path()).eq(percent_decode_str(&path));
    if is_kept { Ok(url) } else { Err(Failure::WrongRoute(url.path().to_owned())) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_sent_as_it_is_or_not_at_all() {
        let base = "http://127.0.0.1:1/api/".parse().unwrap();
        let sent = |target: &str| address(&base, &target.parse().unwrap()).ok().map(String::from);
        assert_eq!(sent("/a/x%2Fy?q=%26").unwrap(), "http://127.0.0.1:1/api/a/x%2Fy?q=%26");
        for rewritten in ["/a/../b", "/a/%2e%2E/b", "/a/./b", "/a\\b"] {
            assert_eq!(sent(rewritten), None, "{rewritten}");
        }
    }
}
