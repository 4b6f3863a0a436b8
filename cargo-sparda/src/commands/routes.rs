//! `cargo sparda routes`.

use clap::Args;
use serde_json::json;
use sparda_gen::project::{self, Failure, Listed, Plan, Selection};

use super::Format;
use crate::terminal;

#[derive(Args)]
pub(crate) struct Routes {
    /// How to print them
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

impl Routes {
    pub(crate) fn run(self, selection: &Selection) -> Result<(), Failure> {
        let (plan, routes) = project::list_routes(selection)?;
        terminal::print(&match self.output {
            Format::Text => as_text(&routes),
            Format::Json => as_json(&plan, &routes),
        })?;
        let (errors, warnings): (Vec<_>, Vec<_>) =
            plan.diagnostics.into_iter().partition(|diagnostic| diagnostic.is_error());
        terminal::report(&warnings);
        let exposed = routes.iter().filter(|route| route.tool.is_some()).count();
        let (found, unresolved) = (routes.len(), plan.unresolved.len());
        terminal::status(
            "Routes",
            &format!("{found} found, {exposed} exposed, {unresolved} not followed"),
        );
        if errors.is_empty() { Ok(()) } else { Err(Failure(errors)) }
    }
}

fn as_text(routes: &[Listed]) -> String {
    let rows = routes.iter().map(|route| {
        let unread: Vec<_> = route.unread.iter().map(String::as_str).collect();
        let notes = [
            route.partial.then(|| format!("partial schema: {}", unread.join(", "))),
            route.unexposable.map(|reason| format!("cannot be a tool: {reason}")),
            route.condition.as_ref().map(|condition| format!("if {condition}")),
        ];
        let notes = notes.into_iter().flatten().collect::<Vec<_>>().join("; ");
        [route.method, &route.path, route.tool.unwrap_or("-"), &route.handler, &notes]
            .map(str::to_owned)
    });
    let heading = ["METHOD", "PATH", "TOOL", "HANDLER", ""].map(str::to_owned);
    terminal::table(&[heading].into_iter().chain(rows).collect::<Vec<_>>())
}

fn as_json(plan: &Plan, routes: &[Listed]) -> String {
    let unresolved = plan.unresolved.iter().map(|place| {
        json!({ "location": place.location.as_ref().map(ToString::to_string), "reason": place.message })
    });
    format!("{:#}", json!({ "routes": routes, "unresolved": unresolved.collect::<Vec<_>>() }))
}
