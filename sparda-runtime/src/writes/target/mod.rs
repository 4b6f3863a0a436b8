//! What a write is about, as an enabled read tool shows it. Nothing else may look at it.
//!
//! `reader` finds that tool, `row` finds a record inside its reply, `survey` makes the reads, and
//! `stale` compares what they show with what the preview saw. `hidden` notes what redaction took out
//! of a target, and `overwrite` finds a write that would lose it.

mod baseline;
mod hidden;
mod normal;
pub(super) mod overwrite;
mod reader;
pub(super) mod record;
mod restless;
mod row;
pub(super) mod stale;
mod survey;
pub(super) mod unborn;

use http::{Method, Uri, header::LOCATION};
use sparda_core::path;

use self::row::{Finder, Key};
pub(super) use self::{
    baseline::Baseline,
    reader::Reader,
    survey::{Sight, Survey, Unseen},
};
use crate::{
    call::{Call, Step, catalog::Tool},
    exchange::backend::{Reply, route::RouteBackend},
};

#[derive(Clone)]
pub(super) struct Target {
    pub(super) reader: Reader,
    /// The way to one record inside the reader's reply. Empty for the reply as a whole.
    keys: Vec<Key>,
    /// False if it is only the collection that the write adds to, or something else above it.
    is_exact: bool,
    /// How many segments of the write's path the reader's has.
    depth: usize,
}

/// Whether a write changes or deletes what its path names, rather than adding to it or acting on it.
pub(super) fn alters(step: &Step) -> bool {
    matches!(step.request.method, Method::PUT | Method::PATCH | Method::DELETE)
}

impl Target {
    /// What the read at the write's own path shows, or else the nearest read above it. There is
    /// none while an earlier step's reply is needed to tell.
    pub(super) fn of(call: Call<'_>, step: &Step) -> Option<Self> {
        if !step.references.iter().all(|reference| reference.is_in_body()) {
            return None;
        }
        let route = step.tool.route()?;
        let values = route.template.capture(step.request.path())?;
        let own = route.template.as_str();
        let mut paths = std::iter::successors(Some(own), |path| Some(path.rsplit_once('/')?.0));
        let tools = call.catalog().snapshot();
        paths.find_map(|path| {
            let sibling = (path == own).then_some(step);
            let reader =
                Reader::find(call, tools.gets_at(path), sibling, |_| Some(values.clone()))?;
            let depth = path.split('/').count();
            let keys = row::keys(own, depth, &values);
            let has_every_id = path::params(path).count() + keys.len() == values.len();
            let is_exact = (path == own && alters(step)) || (has_every_id && !values.is_empty());
            Some(Self { reader, keys, is_exact, depth })
        })
    }

    /// What a write has just created, by the `Location` or the id in its reply. `nearest` is the
    /// write's own target.
    pub(super) fn created(
        call: Call<'_>,
        step: &Step,
        reply: &Reply,
        nearest: Option<&Self>,
    ) -> Option<Self> {
        if !reply.is_success() || alters(step) {
            return None;
        }
        let route = step.tool.route()?;
        let reader = located(call, reply).or_else(|| by_id(call, step, route, reply));
        if let Some(reader) = reader {
            let is_new = nearest.is_none_or(|nearest| nearest.reader.path() != reader.path());
            return is_new.then_some(Self { reader, keys: Vec::new(), is_exact: true, depth: 0 });
        }
        let nearest = nearest?;
        let mut values = route.template.capture(step.request.path())?;
        values.push(new_id(reply, step, "id")?);
        let keys = row::keys(&item_path(route), nearest.depth, &values);
        (keys.len() > nearest.keys.len()).then(|| Self { keys, is_exact: true, ..nearest.clone() })
    }

    /// `self`, if it is the very thing that the write is about.
    pub(super) fn exact(&self) -> Option<&Self> {
        self.is_exact.then_some(self)
    }

    /// Whether it is one record inside a larger reply.
    pub(super) fn is_row(&self) -> bool {
        !self.keys.is_empty()
    }

    /// The read whose whole reply it is, and which may have wrapped it.
    pub(super) fn whole_of(&self) -> Option<&Tool> {
        if self.is_row() { None } else { Some(&self.reader.tool) }
    }

    /// This row as it was in an earlier state of the `whole` reply that it is in.
    pub(super) fn row_in(&self, whole: &Baseline) -> Baseline {
        match Finder::new(whole.json()).find(&self.keys) {
            Some(row) => Baseline::of(row, &self.reader.tool, usize::MAX),
            None => Baseline::ABSENT,
        }
    }

    /// Names it among all the app's records. One record answers to many host names, and an id such
    /// as a UUID to either case, so the name has neither.
    pub(super) fn name(&self) -> String {
        let mut name = self.reader.path().to_owned();
        for key in &self.keys {
            name.extend(["/", &key.list, "/", &key.id]);
        }
        name.to_ascii_lowercase()
    }
}

fn located(call: Call<'_>, reply: &Reply) -> Option<Reader> {
    let location = Uri::try_from(reply.headers.get(LOCATION)?.as_bytes()).ok()?;
    let tools = call.catalog().snapshot();
    Reader::find(call, tools.gets(), None, |read| read.template.capture(location.path()))
}

fn by_id(call: Call<'_>, step: &Step, route: &RouteBackend, reply: &Reply) -> Option<Reader> {
    if step.request.method != Method::POST {
        return None;
    }
    let tools = call.catalog().snapshot();
    Reader::find(call, tools.gets_at(&item_path(route)), None, |read| {
        let param = read.template.params().last()?;
        let mut values = route.template.capture(step.request.path())?;
        values.push(new_id(reply, step, param)?);
        Some(values)
    })
}

/// The path that one member of the collection at `route` would have.
fn item_path(route: &RouteBackend) -> String {
    format!("{}/{{id}}", route.template.as_str().trim_end_matches('/'))
}

fn new_id(reply: &Reply, step: &Step, param: &str) -> Option<String> {
    record::as_text(record::new_id(reply.json()?, &step.tool, param)?)
}
