//! Ranks tools for a query.
//!
//! A tool's score is how close its meaning is to the query's, plus a smaller share for the very
//! terms that they have in common, by BM25.

use std::{collections::HashMap, sync::Arc};

use serde_json::Value;
use sparda_core::manifest::Effect;

use super::{
    finders::Finders,
    meaning::{Direction, ORDINARY_LENGTH, Vector},
    profile::{self, Profile},
    terms,
};
use crate::{
    base::text,
    call::catalog::{Snapshot, Tool},
    discovery::NAME,
};

/// Characters past these are ignored, which bounds the work of one search.
const LONGEST_QUERY: usize = 512;

/// What the verbs of a tool's method are worth, beside the parts of its [`Profile`].
const VERBS: f32 = 0.4;
/// The most that shared terms add to the score of an English query.
const SHARED_TERMS: f32 = 0.3;
/// BM25 is scaled to the best tool's, plus this, so that one common word is not taken for much.
const WEAK_EVIDENCE: f32 = 0.3;
// BM25's usual parameters.
const K1: f32 = 0.8;
const B: f32 = 0.5;

/// What a write loses when the query is one word and no verb. Longer queries share it out.
const UNASKED_WRITE: f32 = 0.3;
/// How close to a write's verbs a query must be to ask for one.
const ASKS_TO_WRITE: f32 = 0.2;

/// A tool that scores this for one step of a query gets nearly the whole query's best score.
const CLEAR_STEP: f32 = 0.6;
const AS_A_STEP: f32 = 0.99;

/// Some tool is faintly related to any text. Below this score, the best is no match.
const CONVINCING: f32 = 0.15;

#[derive(Default)]
pub(super) struct Index {
    /// By name.
    tools: Vec<Arc<Tool>>,
    meanings: Vec<Direction>,
    /// The tools that write, and the meanings of the verbs that ask for one.
    writes: Vec<usize>,
    write_verbs: Vec<Direction>,
    /// SPARDA's own tools, each with the terms of its name.
    own: Vec<(usize, Vec<String>)>,
    /// For each term, the tools that have it and what it is worth there.
    postings: HashMap<String, Vec<(usize, f32)>>,
    finders: Finders,
}

#[derive(Clone, Copy)]
pub(super) struct Match<'a> {
    pub(super) tool: &'a Tool,
    /// About 1 for a query in the tool's own words.
    pub(super) score: f32,
    at: usize,
}

impl Index {
    pub(super) fn new(snapshot: &Snapshot) -> Self {
        let mut index = Self::default();
        let mut profiles = Vec::new();
        let mut sizes = Vec::new();
        for (at, tool) in snapshot.all().filter(|tool| tool.name != NAME).enumerate() {
            let arguments = tool.input_schema.to_value();
            let reply = tool.output_schema.as_ref().map_or(Value::Null, |it| it.to_value());
            let profile = Profile::new(tool, &arguments, &reply);
            let mut worths = HashMap::<&String, f32>::new();
            for (terms, worth) in &profile.parts {
                for term in terms {
                    *worths.entry(term).or_default() += worth;
                }
            }
            sizes.push(worths.len() as f32);
            for (term, worth) in worths {
                index.postings.entry(term.clone()).or_default().push((at, worth));
            }
            index.finders.add(tool, &profile.subject, &arguments, &reply);
            if tool.backend().is_none() && tool.namespace == NAME {
                index.own.push((at, profile.subject.clone()));
            }
            if tool.effect == Effect::Write {
                index.writes.push(at);
            }
            index.tools.push(tool.clone());
            profiles.push(profile);
        }
        index.meanings = index.meanings_of(&profiles);
        index.write_verbs = profile::WRITING.map(|verbs| sum(verbs).direction()).into();
        index.weigh_postings(&sizes);
        index
    }

    fn meanings_of(&self, profiles: &[Profile]) -> Vec<Direction> {
        // Tools share most of their terms, so each is decoded only once.
        let known = self.postings.iter().filter_map(|(term, postings)| {
            // A term that most of the app's tools have says little about one of them.
            let rarity = (1.0 + self.tools.len() as f32 / postings.len() as f32).ln().sqrt();
            Some((term, (Box::new(Vector::of(term)?), rarity)))
        });
        let vectors: HashMap<_, _> = known.collect();
        let mut verbs = HashMap::new();
        let mut meanings = Vec::new();
        for (tool, profile) in self.tools.iter().zip(profiles) {
            let mut meaning = Vector::ZERO;
            let own_verbs = verbs.entry(profile::verbs(tool)).or_insert_with_key(|it| sum(it));
            meaning.add_with_length(own_verbs, VERBS);
            for (terms, worth) in profile.parts.iter().filter(|(terms, _)| !terms.is_empty()) {
                let mut part = Vector::ZERO;
                for (vector, rarity) in terms.iter().filter_map(|term| vectors.get(term)) {
                    part.add(vector, *rarity);
                }
                meaning.add_with_length(&part, *worth);
            }
            meanings.push(meaning.direction());
        }
        meanings
    }

    /// Turns each posting's worth into its BM25 score, given how many terms each tool has.
    fn weigh_postings(&mut self, sizes: &[f32]) {
        let tools = sizes.len() as f32;
        let mean_size = sizes.iter().sum::<f32>() / tools;
        for postings in self.postings.values_mut() {
            let rarity = ((tools + 1.0) / (postings.len() as f32 + 0.5)).ln() / (tools + 1.0).ln();
            for (at, worth) in postings {
                let damping = K1 * (1.0 - B + B * sizes[*at] / mean_size);
                *worth = rarity * *worth / (*worth + damping);
            }
        }
    }

    /// The tools with at least `share` of the best score, disabled ones too, by name.
    pub(super) fn matches(&self, query: &str, share: f32) -> Vec<Match<'_>> {
        let terms = query_terms(query);
        let (mut scores, convincing) = self.scores(&terms);
        for (at, name) in &self.own {
            let is_asked_for = terms.iter().any(|term| term == NAME)
                || terms.iter().all(|term| name.contains(term));
            if !is_asked_for {
                scores[*at] = 0.0;
            }
        }
        let mut best = scores.iter().copied().fold(0.0, f32::max);
        if let Ok(named) = self.tools.binary_search_by(|tool| (*tool.name).cmp(query)) {
            best = (best + f32::EPSILON).max(1.0);
            scores[named] = best;
        }
        if best <= convincing {
            return Vec::new();
        }
        for step in steps(query) {
            if let Some(at) = self.best_for_step(step) {
                scores[at] = scores[at].max(AS_A_STEP * best);
            }
        }
        let close = scores.into_iter().enumerate().filter(|(_, score)| *score >= share * best);
        close.map(|(at, score)| Match { tool: &self.tools[at], score, at }).collect()
    }

    fn best_for_step(&self, step: &str) -> Option<usize> {
        let (scores, _) = self.scores(&query_terms(step));
        let (at, score) = scores.into_iter().enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
        (score >= CLEAR_STEP && self.own.iter().all(|(own, _)| *own != at)).then_some(at)
    }

    /// Each tool's score, and the score that a match must pass.
    fn scores(&self, terms: &[String]) -> (Vec<f32>, f32) {
        let mut meaning = Vector::ZERO;
        let mut shared = vec![0.0; self.tools.len()];
        // The app's terms that have no vector: its jargon, or another language.
        let mut foreign = 0.0;
        for term in terms {
            let postings = self.postings.get(term);
            let mut weight = 1.0;
            if let Some(vector) = Vector::of(term) {
                meaning.add(&vector, 1.0);
                // This does the work of a list of stop words.
                weight = (vector.length() / ORDINARY_LENGTH).min(1.0).powi(2);
            } else if postings.is_some() {
                foreign += 1.0;
            }
            for (at, worth) in postings.into_iter().flatten() {
                shared[*at] += weight * worth;
            }
        }
        // What the vector cannot say of the query is left to the shared terms.
        let length = meaning.length();
        let understood = length / length.hypot(f32::sqrt(foreign)).max(f32::EPSILON);
        let most_shared = shared.iter().copied().fold(0.0, f32::max);
        let for_terms = (1.0 - understood).max(SHARED_TERMS) / (most_shared + WEAK_EVIDENCE);

        let meaning = meaning.direction();
        for (score, own) in shared.iter_mut().zip(&self.meanings) {
            *score = understood * meaning.closeness(own) + for_terms * *score;
        }
        // Whoever only names a thing, as in "month transactions", most likely wants to read it.
        if understood > 0.5
            && self.write_verbs.iter().all(|it| meaning.closeness(it) < ASKS_TO_WRITE)
        {
            for at in &self.writes {
                shared[*at] *= 1.0 - UNASKED_WRITE / terms.len() as f32;
            }
        }
        (shared, if foreign > 0.0 { 0.0 } else { CONVINCING })
    }

    /// The reads that find the ids which a match needs.
    pub(super) fn finders(&self, of: &Match<'_>) -> impl Iterator<Item = &Tool> {
        self.finders.of(of.at).map(|at| &*self.tools[at])
    }
}

/// The steps of a short list like "new month, record transaction", whose sum would blur them.
fn steps(query: &str) -> Vec<&str> {
    let steps: Vec<_> = query.split([',', ';']).flat_map(|it| it.split(" and ")).take(4).collect();
    let is_short = |step: &&str| (2..=4).contains(&step.split_whitespace().take(5).count());
    if (2..=3).contains(&steps.len()) && steps.iter().all(is_short) { steps } else { Vec::new() }
}

fn query_terms(query: &str) -> Vec<String> {
    let mut terms = terms::of(&text::excerpt(query, LONGEST_QUERY));
    // What a user calls "my", routes call `/me`.
    if terms.iter().any(|term| term == "my") && terms.iter().all(|term| term != "me") {
        terms.push("me".into());
    }
    terms
}

fn sum(text: &str) -> Vector {
    let mut sum = Vector::ZERO;
    for vector in terms::of(text).iter().filter_map(|term| Vector::of(term)) {
        sum.add(&vector, 1.0);
    }
    sum
}
