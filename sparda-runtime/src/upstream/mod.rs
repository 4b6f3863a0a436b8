//! External MCP servers, each a namespace behind the same pipeline.

use std::sync::Arc;

use crate::{
    Tools,
    pipeline::Pipeline,
    settings::{Settings, SetupError},
};

pub(crate) struct Upstreams;

impl Upstreams {
    pub(crate) fn new(_: &Tools, _: &Settings) -> Result<Self, SetupError> {
        Ok(Self)
    }

    pub(crate) async fn start(&self, _: &Arc<Pipeline>) {}
}
