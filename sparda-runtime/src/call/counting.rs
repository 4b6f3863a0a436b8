//! Counts the calls that never reach a backend. Those that do are counted as they are sent.

use super::{Call, catalog::Tool, health::counts::Served};

impl Call<'_> {
    pub(crate) fn count_refusal(self, tool: &Tool) {
        self.stages().dispatcher.health.count_unsent(tool, self.caller.id, Served::Refused);
    }

    pub(crate) fn count_preview(self, tool: &Tool) {
        self.stages().dispatcher.health.count_unsent(tool, self.caller.id, Served::Previewed);
    }
}
