//! Which read finds the id that a tool needs, as `get_orders` does for `get_orders_by_id`.

use std::collections::HashMap;

use serde_json::Value;
use sparda_core::{manifest::Effect, schema};

use super::terms;
use crate::call::catalog::Tool;

/// The words of a name like `search_movies` that are not about what it finds.
const FINDING: [&str; 7] = ["search", "find", "list", "get", "all", "lookup", "queri"];

/// A kind of thing that has ids, as the terms of its name.
type Noun = Vec<String>;

#[derive(Default)]
pub(super) struct Finders {
    /// For each tool, the ids that it needs: the body's, and then the path's in order.
    needs: Vec<Vec<Need>>,
    /// The enabled reads that give each noun's ids. A search of everything has the empty noun.
    offers: HashMap<Noun, Vec<(usize, Evidence)>>,
    /// The enabled reads, by path.
    paths: HashMap<String, usize>,
}

struct Need {
    noun: Noun,
    /// The path before the id.
    collection: Option<String>,
}

/// Why a read seems to give a noun's ids, the surest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    /// Its name is the noun, perhaps with a verb like "search".
    Name,
    /// Its reply has a list of that name.
    Reply,
    /// Its path ends in the noun.
    Path,
}

impl Finders {
    /// Tools are numbered in the order in which they are added.
    pub(super) fn add(&mut self, tool: &Tool, subject: &Noun, arguments: &Value, reply: &Value) {
        let at = self.needs.len();
        let path = tool.route().map_or("", |route| route.template.as_str()).trim_end_matches('/');
        self.needs.push(needs(path, &schema::inlined(arguments)));
        if tool.effect != Effect::Read || tool.disabled.is_some() || tool.backend().is_none() {
            return;
        }
        let mut offers = Vec::new();
        let mut lists = lists(&schema::inlined(reply));
        if !path.ends_with('}') {
            self.paths.entry(shape(path)).or_insert(at);
            let mut noun = subject.clone();
            noun.retain(|term| !FINDING.contains(&term.as_str()));
            offers.push((noun, Evidence::Name));
            offers.extend(path.rsplit_once('/').map(|(_, last)| (terms::of(last), Evidence::Path)));
            // A collection's only list is its own rows, whatever it calls them.
            if lists.len() == 1 {
                lists.clear();
            }
        }
        offers.extend(lists.into_iter().map(|noun| (noun, Evidence::Reply)));
        for (noun, evidence) in offers {
            if !noun.is_empty() || subject == &["search"] {
                self.offers.entry(noun).or_default().push((at, evidence));
            }
        }
    }

    /// The reads that find the ids which a tool needs, starting with that of its path's last.
    pub(super) fn of(&self, tool: usize) -> impl Iterator<Item = usize> {
        self.needs[tool].iter().rev().filter_map(move |need| self.finder(tool, need))
    }

    fn finder(&self, tool: usize, need: &Need) -> Option<usize> {
        if let Some(collection) = need.collection.as_ref().and_then(|path| self.paths.get(path)) {
            return Some(*collection);
        }
        let takes = |tool: usize, noun: &Noun| self.needs[tool].iter().any(|it| it.noun == *noun);
        let offers = self.offers.get(&need.noun).or_else(|| self.offers.get(&Noun::new()))?;
        let usable = offers.iter().filter(|(read, _)| *read != tool && !takes(*read, &need.noun));
        // The best read needs no id that the agent would not have to find anyway.
        let best = usable.min_by_key(|(read, evidence)| {
            let needs = &self.needs[*read];
            (needs.iter().filter(|it| !takes(tool, &it.noun)).count(), needs.len(), *evidence)
        });
        best.map(|(read, _)| *read)
    }
}

fn needs(path: &str, arguments: &Value) -> Vec<Need> {
    let mut needs = Vec::new();
    for object in [&arguments["properties"]["body"], arguments] {
        for name in object["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
            if let Some(noun) = owner(name).filter(|_| !path.contains(&format!("{{{name}}}"))) {
                needs.push(Need { noun, collection: None });
            }
        }
    }
    for (start, _) in path.match_indices("/{") {
        let collection = &path[..start];
        let parameter = path[start + 2..].split('}').next().unwrap_or_default();
        let segment = collection.rsplit('/').next().filter(|segment| !segment.ends_with('}'));
        let noun = owner(parameter).or_else(|| segment.map(terms::of));
        if let Some(noun) = noun.filter(|noun| !noun.is_empty()) {
            needs.push(Need { noun, collection: Some(shape(collection)) });
        }
    }
    needs
}

/// The noun of a name like `order_id`.
fn owner(name: &str) -> Option<Noun> {
    let mut noun = terms::of(name);
    noun.remove(noun.iter().position(|term| term == "id")?);
    (!noun.is_empty()).then_some(noun)
}

/// A path without the names of its parameters, on which routes need not agree.
fn shape(path: &str) -> String {
    path.split(['{', '}']).step_by(2).collect()
}

/// The names of a reply's lists of things with ids.
fn lists(reply: &Value) -> Vec<Noun> {
    let fields = reply["properties"].as_object().into_iter().flatten();
    let lists = fields.filter(|(_, field)| field["items"]["properties"].get("id").is_some());
    lists.map(|(name, _)| terms::of(name)).collect()
}
