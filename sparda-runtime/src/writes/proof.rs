//! Looks at a write's target before and after, only ever through an enabled read tool.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use http::{Method, Uri, header::LOCATION};
use serde::{Deserialize, Serialize, ser::SerializeStruct};
use sparda_core::manifest::{self, Argument, Effect, Place};

use super::Write;
use crate::{
    answer::Answer,
    backend::{Content, Reply, Request, route::RouteBackend},
    caller::Caller,
    catalog::Tool,
    crypto::Digest,
    json::{Json, JsonText, diff, raw},
    pipeline::Pipeline,
    shape::fit::Abridged,
};

/// A larger target is compared by digest, so that it does not fill the table of pending writes.
const LARGEST_BASELINE: usize = 256 << 10;

/// A read tool, with the arguments that make it show what a write is about.
pub(super) struct Reader {
    tool: Arc<Tool>,
    arguments: Json<'static>,
    request: Request,
    /// It shows the write's own target, not the collection or the owner that it is part of.
    exact: bool,
}

/// A target at one moment.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Baseline {
    status: u16,
    data: Option<JsonText>,
    /// The fields that were seen to change by themselves.
    #[serde(skip)]
    restless: BTreeSet<String>,
}

impl Write {
    pub(super) fn alters_its_target(&self) -> bool {
        matches!(self.request.method, Method::PUT | Method::PATCH | Method::DELETE)
    }
}

impl Reader {
    /// The read at the write's own path, or else at the nearest path above it.
    pub(super) fn nearest(pipeline: &Pipeline, write: &Write) -> Option<Self> {
        let route = write.tool.route()?;
        let values = route.template.capture(write.request.path())?;
        let own = route.template.as_str();
        let mut paths = std::iter::successors(Some(own), |path| Some(path.rsplit_once('/')?.0));
        paths.find_map(|path| {
            let at_path =
                |read: &RouteBackend| read.template.has_shape_of(path).then(|| values.clone());
            let reader = Self::find(pipeline, (path == own).then_some(write), at_path)?;
            let keeps_every_id = sparda_core::path::params(path).count() == values.len();
            let exact = (path == own && write.alters_its_target())
                || (keeps_every_id && !values.is_empty());
            Some(Self { exact, ..reader })
        })
    }

    /// The read of what a write has just created, by its `Location` or by the id in its reply.
    fn of_created(pipeline: &Pipeline, write: &Write, reply: &Reply) -> Option<Self> {
        let location = reply.headers.get(LOCATION).and_then(|v| Uri::try_from(v.as_bytes()).ok());
        let located =
            location.and_then(|uri| Self::find(pipeline, None, |r| r.template.capture(uri.path())));
        located.or_else(|| {
            let route = write.tool.route().filter(|_| write.request.method == Method::POST)?;
            let item = format!("{}/{{id}}", route.template.as_str().trim_end_matches('/'));
            Self::find(pipeline, None, |read| {
                let name =
                    read.template.params().last().filter(|_| read.template.has_shape_of(&item))?;
                let data = reply.json()?;
                let id = raw::field(data, name).or_else(|| raw::field(data, "id"))?;
                let mut values = route.template.capture(write.request.path())?;
                values.push(Json::from_valid(id, 0).ok()?.as_scalar()?.to_owned());
                Some(values)
            })
        })
    }

    /// The first enabled read for which `path_values` gives all that it needs. A query or a header
    /// can name a target too (`DELETE /item?id=7`), so those of a `sibling` write are passed on.
    fn find(
        pipeline: &Pipeline,
        sibling: Option<&Write>,
        path_values: impl Fn(&RouteBackend) -> Option<Vec<String>>,
    ) -> Option<Self> {
        pipeline.catalog.snapshot().enabled().find_map(|tool| {
            let is_get = |route: &&RouteBackend| route.method == manifest::Method::Get;
            let route = tool.route().filter(is_get).filter(|_| tool.effect == Effect::Read)?;
            let named =
                route.template.params().zip(path_values(route)?).filter_map(|(param, value)| {
                    Some((route.path_argument(param)?.into(), Json::String(value.into())))
                });
            let shared = route.arguments.iter().filter_map(|Argument { name, place }| {
                let is_plain = matches!(place, Place::Query(..) | Place::Header(_));
                Some(((*name).into(), sibling.filter(|_| is_plain)?.arguments.get(name)?.clone()))
            });
            let mut arguments = Json::Object(named.chain(shared).collect());
            pipeline.validate(tool, &mut arguments).ok()?;
            let request = tool.backend()?.prepare(&arguments).ok()?;
            Some(Self { tool: tool.clone(), arguments, request, exact: true })
        })
    }

    pub(super) fn is_exact(&self) -> bool {
        self.exact
    }

    /// Whether a change in what this shows must stop `write`.
    pub(super) fn guards(&self, write: &Write) -> bool {
        self.exact && write.alters_its_target()
    }

    pub(super) fn path(&self) -> &str {
        self.request.path()
    }

    /// Asks the app, never the flywheel. An error says why the target could not be seen.
    pub(super) async fn read(
        &self,
        pipeline: &Pipeline,
        caller: &Caller,
    ) -> Result<Baseline, String> {
        let failed =
            |status: u16| format!("Reading it with {} gave status {status}.", self.tool.name);
        let mut pass =
            pipeline.clear(&self.tool, caller).map_err(|refusal| failed(refusal.status()))?;
        let sent = pipeline.exchange(&mut pass, &self.tool, &self.request, caller).await;
        let reply = sent.map_err(|failure| failed(failure.status()))?;
        // A bare string, so that a change in it is a change of the whole and is never excused.
        let digest = |bytes: &[u8]| JsonText::of(&format!("digest {}", Digest::of([bytes])));
        let data = match (reply.status, reply.content) {
            (404 | 410, _) | (200..300, Content::Empty) => None,
            (200..300, Content::Json(data)) if data.len() <= LARGEST_BASELINE => Some(data),
            (200..300, Content::Json(data)) => Some(digest(diff::canonical(&data).as_bytes())),
            (200..300, Content::Binary { bytes, .. }) => Some(digest(&bytes)),
            (status, _) => return Err(failed(status)),
        };
        Ok(Baseline { status: reply.status, data, restless: BTreeSet::new() })
    }

    /// The target as it stands, unless it differs from the preview in more than the fields that
    /// change by themselves, such as a view count or the time.
    pub(super) async fn unchanged_since(
        &self,
        previewed: &Baseline,
        pipeline: &Pipeline,
        caller: &Caller,
    ) -> Result<Baseline, Answer> {
        let read = async || {
            self.read(pipeline, caller).await.map_err(|reason| {
                let message =
                    format!("The target could not be checked. {reason} Nothing was written.");
                Answer::error(503, message)
            })
        };
        let mut quiet = pipeline.activity.quiet();
        let mut now = read().await?;
        // The second pause is long enough for a clock that counts seconds to show itself.
        let mut pauses = [Duration::from_millis(2), Duration::from_millis(1100)].into_iter();
        loop {
            let changed = previewed.changes(&now, &now.restless);
            if changed.is_empty() {
                return Ok(now);
            }
            let Some(pause) = pauses.next().filter(|_| previewed.exists() == now.exists()) else {
                let message = "The target has changed since the preview, so nothing was written. \
                               Read it again before calling the tool again.";
                return Err(Answer::error(409, message)
                    .with("state", "stale")
                    .with("changed", first_few(changed)));
            };
            tokio::time::sleep(pause).await;
            let quiet_before = std::mem::replace(&mut quiet, pipeline.activity.quiet());
            let mut next = read().await?;
            next.restless = now.restless.clone();
            // A field that moved while a write went through the app proves nothing.
            if pipeline.is_still(quiet_before).await {
                next.restless.extend(
                    now.changes(&next, &BTreeSet::new())
                        .into_iter()
                        .filter(|path| path != diff::WHOLE),
                );
            }
            now = next;
        }
    }
}

impl Serialize for Reader {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut reader = serializer.serialize_struct("Reader", 2)?;
        reader.serialize_field("tool", &self.tool.name)?;
        reader.serialize_field("arguments", &self.arguments.to_text())?;
        reader.end()
    }
}

impl Baseline {
    pub(super) fn exists(&self) -> bool {
        self.status < 300
    }

    /// The paths at which `other` differs. `$` stands for the whole.
    fn changes(&self, other: &Self, except: &BTreeSet<String>) -> Vec<String> {
        if self.exists() != other.exists() {
            return vec![diff::WHOLE.to_owned()];
        }
        let text = |baseline: &Self| baseline.data.clone().unwrap_or_else(|| JsonText::of(&()));
        let mut changed = diff::changed_paths(&text(self), &text(other));
        changed.retain(|path| !except.contains(path));
        changed
    }
}

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Proof {
    /// `before` and `after` are null where there was no such resource.
    Seen {
        before: Option<JsonText>,
        after: Option<JsonText>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        abridged: bool,
        changed: Vec<String>,
        read: Box<Reader>,
    },
    Unavailable {
        unavailable: String,
    },
}

/// Reads again what `write` has just changed or created.
pub(super) async fn gather(
    pipeline: &Pipeline,
    caller: &Caller,
    write: &Write,
    reply: &Reply,
    before: Option<Baseline>,
) -> Proof {
    let target = Reader::nearest(pipeline, write).filter(Reader::is_exact);
    let is_new =
        |created: &Reader| target.as_ref().is_none_or(|target| target.path() != created.path());
    let may_have_created = reply.is_success() && !write.alters_its_target();
    let created = may_have_created.then(|| Reader::of_created(pipeline, write, reply)).flatten();
    let absent = Baseline { status: 404, data: None, restless: BTreeSet::new() };
    let (read, before) = match (created.filter(is_new), target, before) {
        (Some(created), ..) => (created, absent),
        (None, Some(target), Some(before)) => (target, before),
        (None, Some(_), None) => return Proof::unavailable("The target could not be read before."),
        (None, None, _) => return Proof::unavailable("No enabled read tool shows the target."),
    };
    let after = match read.read(pipeline, caller).await {
        Ok(after) => after,
        Err(reason) => return Proof::unavailable(reason),
    };
    let budget = pipeline.settings.config.limits.result_bytes / 4;
    let changed = first_few(before.changes(&after, &before.restless));
    let [before, after] = [before, after].map(|it| it.data.map(|data| Abridged::to(budget, &data)));
    let abridged = before.iter().chain(&after).any(|data| data.is_cut);
    let [before, after] = [before, after].map(|data| data.map(|data| data.json));
    Proof::Seen { before, after, abridged, changed, read: Box::new(read) }
}

impl Proof {
    fn unavailable(reason: impl Into<String>) -> Self {
        Self::Unavailable { unavailable: reason.into() }
    }
}

fn first_few(mut paths: Vec<String>) -> Vec<String> {
    paths.truncate(32);
    paths
}
