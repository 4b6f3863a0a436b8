//! Suggests which read's result holds which tool's path argument.
//!
//! Arguments are indexed by what would identify their source, so the work is linear in the tools.

use std::collections::{BTreeMap, BTreeSet};

use heck::ToSnakeCase;
use sparda_core::manifest::{self, Effect, Place, Workflow};

use super::{
    Conditional,
    fields::{Field, Fields, newtype},
    leak,
    tool::Tool,
};

const MAX_FIELDS: usize = 64;
const MAX_PER_FIELD: usize = 3;
const MAX_PER_TOOL: usize = 6;

/// What a field and an argument can have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Link<'a> {
    /// The field of this name in the items of the collection at this path.
    Item(&'a str, String),
    /// A Rust newtype.
    Type(&'a str),
    /// A name that says whose it is, such as `order_id`.
    Name(String),
}

struct Taker<'a> {
    tool: &'a Conditional<manifest::Tool>,
    argument: &'static str,
    /// The tool's path as far as this argument.
    prefix: &'a str,
}

pub(super) fn suggest(tools: &[Tool]) -> Vec<Conditional<Workflow>> {
    let takers = index(tools);
    let mut workflows = Vec::new();
    for Tool { planned: from, signature } in tools {
        let Some(root) = signature.output_schema.as_ref() else { continue };
        if from.value.effect != Effect::Read {
            continue;
        }
        let fields = Fields::of(root).all;
        let is_sent = |field: &&Field| !from.value.redact.iter().any(|it| field.is_hidden_by(it));
        let fields = fields.iter().take(MAX_FIELDS).filter(is_sent);
        let pairs = fields.flat_map(|field| {
            let name = field.name.to_snake_case();
            let is_in_item = field.path.matches("[]").count() == 1
                && field.path.ends_with(&format!("[].{}", field.name));
            let collection = from.value.route.path.trim_end_matches('/');
            let links = [
                is_in_item.then(|| Link::Item(collection, name.clone())),
                newtype(root, field.schema).map(Link::Type),
                Some(Link::Name(name.clone())),
                holder(field).map(|holder| Link::Name(format!("{}_{name}", singular(holder)))),
            ];
            let found = links.into_iter().flatten().find_map(|link| takers.get(&link));
            found.into_iter().flatten().map(move |taker| (field, taker))
        });
        // Whoever called this tool already has the arguments of its own path.
        let mut seen = BTreeSet::new();
        let useful = pairs.filter(|(_, taker)| {
            !from.value.route.path.starts_with(taker.prefix)
                && seen.insert((taker.tool.value.name, taker.argument))
        });
        workflows.extend(useful.take(MAX_PER_TOOL).map(|(field, taker)| Conditional {
            cfg: match (&from.cfg, &taker.tool.cfg) {
                (Some(from), Some(to)) if from != to => Some(format!("all({from}, {to})")),
                (from, to) => from.clone().or(to.clone()),
            },
            value: Workflow {
                from: from.value.name,
                field: leak(&field.path),
                to: taker.tool.value.name,
                argument: taker.argument,
            },
        }));
    }
    workflows
}

fn index<'a>(tools: &'a [Tool]) -> BTreeMap<Link<'a>, Vec<Taker<'a>>> {
    let mut takers = BTreeMap::<_, Vec<_>>::new();
    for Tool { planned: tool, signature } in tools {
        let (path, root) = (tool.value.route.path, &signature.input_schema);
        for argument in tool.value.arguments {
            let Place::Path(parameter) = argument.place else { continue };
            let segment = format!("/{{{parameter}}}");
            let Some((collection, _)) = path.split_once(&segment) else { continue };
            let prefix = &path[..collection.len() + segment.len()];
            let noun = singular(collection.rsplit('/').next().unwrap_or_default());
            let name = parameter.to_snake_case();
            let bare = name.strip_prefix(&format!("{noun}_")).unwrap_or(&name).to_owned();
            let links = [
                Some(Link::Item(collection, bare.clone())),
                newtype(root, &root["properties"][argument.name]).map(Link::Type),
                Some(Link::Name(format!("{noun}_{bare}"))),
                bare.ends_with("_id").then_some(Link::Name(bare)),
            ];
            for link in links.into_iter().flatten() {
                takers.entry(link).or_default().push(Taker {
                    tool,
                    argument: argument.name,
                    prefix,
                });
            }
        }
    }
    for takers in takers.values_mut() {
        takers.sort_by_key(|it| {
            (it.tool.value.effect == Effect::Write, it.tool.value.route.path.len())
        });
        takers.truncate(MAX_PER_FIELD);
    }
    takers
}

/// What the reply calls the object that has this field: `tasks` for `tasks[].id`.
fn holder<'f>(field: &'f Field) -> Option<&'f str> {
    let above = field.path.strip_suffix(field.name)?.strip_suffix('.')?;
    above.trim_end_matches("[]").rsplit('.').next()
}

fn singular(noun: &str) -> String {
    let noun = noun.to_snake_case();
    let endings = [("ies", "y"), ("sses", "ss"), ("xes", "x"), ("ches", "ch"), ("s", "")];
    let singular = endings
        .iter()
        .find_map(|(plural, one)| Some(format!("{}{one}", noun.strip_suffix(plural)?)));
    singular.unwrap_or(noun)
}
