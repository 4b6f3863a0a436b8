//! Ranks tools for a query.
//!
//! A word counts by how rare it is, as in BM25, and by where a tool has it. That alone cannot tell
//! apart the routes of one resource, which share their nouns, so the score is then scaled by how
//! well the tool's kind fits the request's verb, and by how much of its name the request covers.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use serde_json::Value;
use sparda_core::{manifest::Effect, suggest};

use super::{
    query::{Query, Term},
    vocabulary::{self, Intent},
};
use crate::{
    catalog::{Snapshot, Tool},
    discovery::NAME,
    text::{self, words},
};

// What a word is worth in each part of a tool.
const IN_NAME: f32 = 1.0;
const IN_SUMMARY: f32 = 0.7;
const IN_DETAILS: f32 = 0.35;

// What a word is worth when it only stands for the one that was asked for.
const AS_SYNONYM: f32 = 0.8;
const AS_RESPELLING: f32 = 0.6;

// Verbs are shared among resources, and count again through the intent.
const AS_VERB: f32 = 0.7;
const AS_GENERIC_VERB: f32 = 0.3;

/// The score, as a share of the best, below which a match is not worth its tokens.
const CUTOFF: f32 = 0.2;

pub(super) struct Index {
    entries: Vec<Entry>,
    /// For each stem, the entries that have it and what it is worth there.
    postings: BTreeMap<String, Vec<(usize, f32)>>,
}

struct Entry {
    tool: Arc<Tool>,
    /// The stems of its name and path, less the generic verbs.
    subject: Vec<String>,
    intent: Intent,
    /// Whether its path ends in a parameter.
    is_item: bool,
}

/// How one entry has fared so far.
#[derive(Clone, Copy, Default)]
struct Tally {
    score: f32,
    /// A bit for each stem of the subject that the query has.
    covered: u32,
    /// Whether the query has the subject's last stem in the plural.
    plural: bool,
}

impl Index {
    pub(super) fn new(snapshot: &Snapshot) -> Self {
        let mut index = Self { entries: Vec::new(), postings: BTreeMap::new() };
        for tool in snapshot.all().filter(|tool| tool.name != NAME) {
            let entry = Entry::new(tool);
            let mut details = text::excerpt(&tool.description, 2000);
            // Not `Tool::schema`, which would keep every schema in memory.
            let schema = serde_json::from_str(&tool.input_schema).unwrap_or_default();
            argument_words(&schema, &mut details);
            let mut worth = HashMap::new();
            worth.extend(stems(&details).map(|stem| (stem, IN_DETAILS)));
            let summary = text::excerpt(&tool.summary(), 200);
            worth.extend(stems(&summary).map(|stem| (stem, IN_SUMMARY)));
            worth.extend(entry.subject.iter().map(|stem| (stem.clone(), IN_NAME)));
            for (stem, worth) in worth {
                index.postings.entry(stem).or_default().push((index.entries.len(), worth));
            }
            index.entries.push(entry);
        }
        index
    }

    /// The tools that match, disabled ones too, the best first and by name among equals.
    pub(super) fn rank(&self, query: &Query) -> Vec<&Tool> {
        let mut tallies = vec![Tally::default(); self.entries.len()];
        for term in &query.terms {
            // A term counts once for each tool, in its best reading.
            let mut best = vec![0.0_f32; self.entries.len()];
            let readings = self.readings(term);
            let known = readings.iter().filter_map(|(stem, _)| self.postings.get(*stem));
            // A rare synonym of a common word is no better evidence than the word.
            let commonest = known.map(Vec::len).max().unwrap_or(1);
            let rarity = (1.0 + self.entries.len() as f32 / commonest as f32).ln();
            for (stem, likeness) in readings {
                for &(at, worth) in self.postings.get(stem).into_iter().flatten() {
                    best[at] = best[at].max(likeness * rarity * worth);
                    let subject = &self.entries[at].subject;
                    if let Some(place) = subject.iter().position(|own| own == stem) {
                        tallies[at].covered |= 1 << place;
                        tallies[at].plural |= term.is_plural && place + 1 == subject.len();
                    }
                }
            }
            tallies.iter_mut().zip(best).for_each(|(tally, score)| tally.score += score);
        }
        let scored = self.entries.iter().zip(tallies).map(|(entry, tally)| {
            (tally.score * entry.fit(query, tally), entry.tool.name == query.text, &*entry.tool)
        });
        let mut scored: Vec<_> =
            scored.filter(|(score, named, _)| *score > 0.0 || *named).collect();
        let least = CUTOFF * scored.iter().map(|(score, ..)| *score).fold(0.0, f32::max);
        scored.retain(|(score, named, _)| *score >= least || *named);
        scored.sort_by(|a, b| b.1.cmp(&a.1).then(b.0.total_cmp(&a.0)));
        scored.into_iter().map(|(.., tool)| tool).collect()
    }

    /// The stems that a term may mean, and how likely each is.
    fn readings<'a>(&'a self, term: &'a Term) -> Vec<(&'a str, f32)> {
        let own = if term.is_generic {
            AS_GENERIC_VERB
        } else if term.is_verb {
            AS_VERB
        } else {
            1.0
        };
        let mut readings = vec![(term.stem.as_str(), own)];
        readings.extend(term.synonyms.iter().map(|stem| (*stem, own * AS_SYNONYM)));
        if readings.len() == 1 && !term.is_generic && !self.postings.contains_key(&term.stem) {
            readings.extend(self.respelling(&term.stem).map(|stem| (stem, AS_RESPELLING)));
        }
        readings
    }

    /// The known stem that an unknown one is a slip or a short form of.
    fn respelling(&self, stem: &str) -> Option<&str> {
        let start: String = stem.chars().take(2).collect();
        let alike = self.postings.range(start.clone()..).map(|(known, _)| known.as_str());
        let alike = alike.take_while(|known| known.starts_with(&start)).filter(|known| {
            let shared = stem.chars().filter(|c| known.contains(*c)).count();
            let is_slip = known.len().abs_diff(stem.len()) <= 1 && shared + 1 >= stem.len();
            known.starts_with(stem) || (is_slip && stem.len() >= 5)
        });
        suggest::nearest(stem, alike).filter(|_| stem.len() >= 3)
    }
}

impl Entry {
    fn new(tool: &Arc<Tool>) -> Self {
        let path = tool.route().map(|route| route.template.to_string()).unwrap_or_default();
        let method = tool.route().map(|route| route.method.to_string().to_lowercase());
        let name = tool.name.strip_prefix(method.as_deref().unwrap_or_default());
        // In `get_orders_by_id_notes`, the parameter is no part of the subject.
        let mut name = name.filter(|rest| rest.starts_with('_')).unwrap_or(&tool.name).to_owned();
        for parameter in path.split(['{', '}']).skip(1).step_by(2) {
            name = name.replacen(&format!("_by_{}", words(parameter).join("_")), "", 1);
        }
        let mut subject = Vec::new();
        for stem in stems(&tool.namespace).chain(stems(&name)).take(u32::BITS as usize) {
            if !subject.contains(&stem) && !vocabulary::is_generic(&stem) {
                subject.push(stem);
            }
        }
        let verb = stems(&name)
            .filter(|stem| vocabulary::is_generic(stem))
            .find_map(|stem| vocabulary::intent(&stem).filter(|intent| *intent != Intent::Read));
        let is_collection = words(&path).last().is_some_and(|word| word.ends_with('s'));
        let intent = match (tool.effect, method.as_deref()) {
            (Effect::Read, _) => Intent::Read,
            (_, Some("delete")) => Intent::Delete,
            (_, Some("put" | "patch")) => Intent::Update,
            _ => verb.unwrap_or(if is_collection { Intent::Create } else { Intent::Act }),
        };
        Self { tool: tool.clone(), subject, intent, is_item: path.ends_with('}') }
    }

    /// What the score of the words is multiplied by.
    fn fit(&self, query: &Query, tally: Tally) -> f32 {
        let coverage = tally.covered.count_ones() as f32 / self.subject.len().max(1) as f32;
        let kind = match (query.intent, self.intent) {
            (Some(wanted), own) if wanted == own => 1.0,
            (Some(Intent::Read), _) | (Some(_), Intent::Read) => 0.45,
            (Some(Intent::Act), Intent::Delete) => 0.75,
            (Some(Intent::Act), _) | (Some(_), Intent::Act) => 0.85,
            (Some(_), _) => 0.6,
            (None, Intent::Read | Intent::Act) => 1.0,
            (None, Intent::Create | Intent::Update) => 0.9,
            (None, Intent::Delete) => 0.8,
        };
        let wants_item = query.is_specific && !tally.plural;
        let number =
            if self.intent == Intent::Read && self.is_item != wants_item { 0.75 } else { 1.0 };
        (0.6 + 0.4 * coverage) * kind * number
    }
}

fn stems(text: &str) -> impl Iterator<Item = String> + use<> {
    let words = words(text).into_iter().filter(|word| !vocabulary::is_filler(word));
    words.map(|word| vocabulary::stem(&word))
}

/// Appends the names and the allowed values of a schema's arguments, at any depth.
fn argument_words(schema: &Value, out: &mut String) {
    let names = schema["properties"].as_object().into_iter().flat_map(|all| all.keys());
    let values = schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str);
    out.extend(names.map(String::as_str).chain(values).flat_map(|word| [" ", word]));
    let members = schema.as_object().into_iter().flat_map(|members| members.values());
    for child in members.chain(schema.as_array().into_iter().flatten()) {
        argument_words(child, out);
    }
}
