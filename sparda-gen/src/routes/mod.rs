//! Finds an app's routes by evaluating the code that builds its router.

mod model;

pub use self::model::{App, Condition, Declared, Handler, Mount, QueryPart, Route, Source};
use crate::load::{PackageId, Program};

/// Finds the routes of the app in `package`, or in the whole workspace.
pub fn find(_program: &Program, _package: Option<PackageId>) -> App<'_> {
    App::default()
}
