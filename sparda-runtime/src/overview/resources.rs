//! The kinds of record that an app has, and how they relate.

use std::collections::{BTreeMap, BTreeSet};

use sparda_core::manifest::Workflow;

use crate::call::catalog::{Catalog, Tool};

/// Each path segment that an id follows, with facts like `in orders` or `product_id → products`.
pub(super) fn relations(catalog: &Catalog, workflows: &[Workflow]) -> BTreeMap<String, String> {
    let snapshot = catalog.snapshot();
    let mut facts = BTreeMap::<&str, BTreeSet<String>>::new();
    for path in snapshot.enabled().filter_map(|tool| path_of(tool)) {
        let mut parent = None;
        for (resource, _) in identified(path) {
            facts.entry(resource).or_default().extend(parent.map(|parent| format!("in {parent}")));
            parent = Some(resource);
        }
    }
    // The generator has matched the fields of replies to the routes that take them, by type too.
    for workflow in workflows {
        if let Some((source, field, target)) = reference(catalog, workflow)
            && let Some(known) = facts.get_mut(source.as_str())
        {
            known.insert(format!("{field} → {target}"));
        }
    }
    let related = facts.into_iter().filter(|(_, facts)| !facts.is_empty());
    related.map(|(name, facts)| (name.to_owned(), Vec::from_iter(facts).join(", "))).collect()
}

/// The resource that has a field, the field, and the other resource whose id it holds.
fn reference(catalog: &Catalog, workflow: &Workflow) -> Option<(String, &'static str, String)> {
    let from = catalog.find(workflow.from).filter(|tool| tool.disabled.is_none())?;
    let to = catalog.find(workflow.to).filter(|tool| tool.disabled.is_none())?;
    let (target, _) = identified(path_of(&to)?).find(|(_, id)| *id == workflow.argument)?;

    // In `lines[].product_id` the field is a line's. Otherwise it is of what the path ends in.
    let mut steps = workflow.field.rsplit('.');
    let field = steps.next()?;
    let list = steps.next().map(|step| step.trim_end_matches("[]")).filter(|it| !it.is_empty());
    let last_segment = path_of(&from)?.rsplit('/').find(|segment| !segment.starts_with('{'));
    let source = list.or(last_segment)?;
    (source != target && field != "id").then(|| (source.to_owned(), field, target.to_owned()))
}

fn path_of(tool: &Tool) -> Option<&str> {
    Some(tool.route()?.template.as_str())
}

/// The fixed segments of a path that a parameter follows, each with that parameter's name.
fn identified(path: &str) -> impl Iterator<Item = (&str, &str)> {
    let pairs = path.split('/').zip(path.split('/').skip(1));
    pairs.filter_map(|(segment, next)| {
        let parameter = next.strip_prefix('{')?.strip_suffix('}')?;
        (!segment.is_empty() && !segment.starts_with('{')).then_some((segment, parameter))
    })
}
