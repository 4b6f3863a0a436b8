//! The paths under `/mcp` that are not MCP. Most are for people and their tools.

use std::{fmt::Display, sync::Arc};

use bytes::Bytes;
use http::{Method, request::Parts};
use http_body::Body;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sparda_core::state::Role;

use super::{Handled, Response, access::Access, body, dashboard, private_json, refuse};
use crate::{
    base::{
        caller::{Caller, Connection},
        events::{Feed, Viewer},
        room::Room,
    },
    call::catalog::Catalog,
    overview::Overview,
    writes::{Writes, approval, listing},
};

#[derive(Clone)]
pub(crate) struct Operator {
    pub(crate) app: &'static str,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) overview: Arc<Overview>,
    pub(crate) feed: Arc<dyn Feed>,
    pub(crate) writes: Arc<Writes>,
    pub(crate) room: Room,
}

impl Operator {
    /// Serves `page`, the path below the endpoint's own.
    pub(super) async fn serve<B>(
        &self,
        access: &Access,
        page: &str,
        role: Option<Role>,
        head: &Parts,
        body: B,
        connection: Connection,
    ) -> Handled
    where
        B: Body<Data = Bytes, Error: Display>,
    {
        match (&head.method, page.split_once('/').unwrap_or((page, ""))) {
            (&Method::GET, ("ui", "")) => Ok(dashboard::page()),
            (&Method::GET, ("ui", part)) => {
                access.operator(role)?;
                let part = part.to_owned();
                let since = since(head)?;
                let operator = self.clone();
                self.apart(async move { operator.dashboard(&part, since).await }).await
            }
            (&Method::GET, (page @ ("stats" | "events"), "")) => {
                // An agent is shown what is its own, and the operator everything.
                let agent = match role {
                    Some(Role::Operator) => None,
                    _ => Some(access.agent(role, head, connection).await?),
                };
                if page == "stats" { self.stats(agent) } else { self.events(agent, head) }
            }
            (&Method::GET, ("pending", "")) => {
                access.operator(role)?;
                self.pending().await
            }
            (&Method::POST, ("pending", id)) => {
                access.operator(role)?;
                let (text, _lease) = body::read(body, &self.room).await?;
                self.decide(id.to_owned(), &text).await
            }
            _ => Ok(refuse(404, "SPARDA serves no such path.")),
        }
    }

    fn stats(&self, agent: Option<Caller>) -> Handled {
        Ok(private_json(&match agent {
            Some(agent) => self.overview.stats_for(&self.catalog, &agent),
            None => self.overview.all_stats(&self.catalog),
        }))
    }

    fn events(&self, agent: Option<Caller>, head: &Parts) -> Handled {
        let viewer = agent.as_ref().map_or(Viewer::Operator, Viewer::of);
        let (events, seq) = self.feed.since(since(head)?, viewer);
        Ok(private_json(&json!({ "events": events, "seq": seq })))
    }

    async fn pending(&self) -> Handled {
        #[derive(Serialize)]
        struct Listing {
            pending: Vec<listing::Waiting>,
        }

        let writes = self.writes.clone();
        let listing =
            async move { Ok(private_json(&Listing { pending: listing::waiting(&writes).await? })) };
        self.apart(listing).await
    }

    async fn decide(&self, id: String, text: &str) -> Handled {
        #[derive(Deserialize)]
        struct Decision {
            approve: bool,
        }

        let Decision { approve } =
            serde_json::from_str(text).map_err(|error| refuse(400, error))?;
        let writes = self.writes.clone();
        let deciding = async move { approval::decide_as_operator(&writes, &id, approve).await };
        self.apart(deciding).await?;
        Ok(private_json(&json!({ "ok": true })))
    }

    /// Does `work` off the async workers, since the size of a write is not known until it is read.
    async fn apart<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> T {
        self.room.offload.drive(usize::MAX, work).await
    }
}

fn since(head: &Parts) -> Result<u64, Box<Response>> {
    let mut query = head.uri.query().unwrap_or_default().split('&');
    let since = query.find_map(|pair| pair.strip_prefix("since=")).map_or(Ok(0), str::parse);
    since.map_err(|_| Box::new(refuse(400, "`since`: expected an event's `seq`.")))
}
