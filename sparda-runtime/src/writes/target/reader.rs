//! An enabled read tool, with the arguments that make it show what a write is about.

use std::sync::Arc;

use serde::{Serialize, ser::SerializeStruct};
use sparda_core::manifest::{Argument, Place};

use crate::{
    base::json::{Json, raw},
    call::{Call, Step, catalog::Tool},
    exchange::backend::{Request, route::RouteBackend},
};

#[derive(Clone)]
pub(in crate::writes) struct Reader {
    pub(super) tool: Arc<Tool>,
    pub(super) arguments: Json<'static>,
    request: Request,
}

impl Reader {
    /// The first of `reads` for which `path_values` gives all that it needs. A query or a header
    /// can name a target too (`DELETE /item?id=7`), so those of a `sibling` write are passed on.
    pub(super) fn find<'t>(
        call: Call<'_>,
        reads: impl IntoIterator<Item = &'t Arc<Tool>>,
        sibling: Option<&Step>,
        path_values: impl Fn(&RouteBackend) -> Option<Vec<String>>,
    ) -> Option<Self> {
        reads.into_iter().find_map(|tool| {
            let route = tool.route()?;
            let mut arguments = arguments(route, path_values(route)?, sibling)?;
            let request = call.prepare(tool, &mut arguments).ok()?;
            Some(Self { tool: tool.clone(), arguments, request })
        })
    }

    pub(in crate::writes) fn name(&self) -> &str {
        &self.tool.name
    }

    pub(super) fn path(&self) -> &str {
        self.request.path()
    }
}

fn arguments(
    route: &RouteBackend,
    path_values: Vec<String>,
    sibling: Option<&Step>,
) -> Option<Json<'static>> {
    let mut members = Vec::new();
    for (param, value) in route.template.params().zip(path_values) {
        if let Some(name) = route.path_argument(param) {
            members.push((name.into(), Json::String(value.into())));
        }
    }
    for Argument { name, place } in route.arguments {
        if matches!(place, Place::Query(..) | Place::Header(_))
            && let Some(value) = sibling.and_then(|step| raw::field(&step.arguments, name))
        {
            members.push(((*name).into(), Json::from_valid(value, usize::MAX).ok()?.into_owned()));
        }
    }
    Some(Json::Object(members))
}

impl Serialize for Reader {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut reader = serializer.serialize_struct("Reader", 2)?;
        reader.serialize_field("tool", &self.tool.name)?;
        reader.serialize_field("arguments", &self.arguments.to_text())?;
        reader.end()
    }
}
