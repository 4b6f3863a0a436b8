//! What can go wrong between the command line and the app.

use http::StatusCode;
use sparda_gen::{diagnostic::Diagnostic, project::Failure};
use sparda_runtime::text::inert;

/// Why a request has no answer.
#[derive(Clone, Debug)]
pub(crate) enum Trouble {
    /// Nothing was sent.
    Unsent(String),
    /// It was turned away before anything was done.
    Refused { status: StatusCode, reason: String },
    /// It was sent, and may have been acted on.
    Lost(String),
}

impl Trouble {
    pub(crate) fn reason(&self) -> &str {
        let (Self::Unsent(reason) | Self::Refused { reason, .. } | Self::Lost(reason)) = self;
        reason
    }

    /// Whether no SPARDA is there at all.
    pub(crate) fn is_absence(&self) -> bool {
        matches!(self, Self::Unsent(_) | Self::Refused { status: StatusCode::NOT_FOUND, .. })
    }
}

impl From<Trouble> for Failure {
    fn from(trouble: Trouble) -> Self {
        Diagnostic::error(inert(trouble.reason()))
            .help("`cargo sparda doctor` looks for the cause")
            .into()
    }
}
