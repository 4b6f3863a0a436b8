//! Chooses what a search shows, and fits it into about 200 tokens.

use std::ptr;

use sparda_core::manifest::Effect;

use super::index::{Index, Match};
use crate::{base::text, call::catalog::Tool, discovery::signature};

const MATCHES: usize = 3;
const ALSO: usize = 8;

/// The share of the best score below which a tool is not worth its tokens.
const WORTH_SHOWING: f32 = 0.5;
/// The share below which a runner-up is so seldom right that its signature can wait.
const WORTH_A_SIGNATURE: f32 = 0.7;
/// When a few keywords are a tool's own words, only its close rivals are shown.
const KEYWORDS: usize = 4;
const SURE: f32 = 0.85;
const BESIDE_A_SURE_MATCH: f32 = 0.75;
/// How far a score in `also` may be behind the best.
const MOST_BEHIND: f32 = 0.3;

/// The bytes that the lines with signatures share. The best match is never cut to fit.
const SIGNATURES_ROOM: usize = 600;
/// The bytes of the whole, which leave the names in `also` what the signatures have not used.
const ROOM: usize = 760;
const FEWEST_ALSO: usize = 3;

/// A signature this short costs less than asking for it would.
const SHORT: usize = 50;

#[derive(Default)]
pub(in crate::discovery) struct Found {
    pub(in crate::discovery) matches: Vec<String>,
    /// The read that finds an id which the best match needs. Only its name, if it is a match.
    pub(super) first: Option<String>,
    pub(super) also: Vec<String>,
    pub(super) best_is_disabled: bool,
}

impl Found {
    pub(super) fn new(index: &Index, query: &str) -> Self {
        let (mut ranked, best_is_disabled) = best_enabled(index.matches(query, WORTH_SHOWING));
        let Some(&best) = ranked.first() else {
            return Self { best_is_disabled, ..Self::default() };
        };
        if best.score >= SURE && query.split_whitespace().nth(KEYWORDS).is_none() {
            ranked.retain(|it| it.score >= BESIDE_A_SURE_MATCH * best.score);
        }
        let (matches, rest) = ranked.split_at(MATCHES.min(ranked.len()));
        let finder = index.finders(&best).next();

        // In the order of their claims to the room.
        let mut lines = vec![Line::new(best.tool, true)];
        lines.extend(finder.map(|tool| Line::new(tool, true)));
        for other in &matches[1..] {
            if !lines.iter().any(|line| ptr::eq(line.tool, other.tool)) {
                lines.push(Line::new(other.tool, other.score >= WORTH_A_SIGNATURE * best.score));
            }
        }
        let used = fit(&mut lines);
        let line = |tool| lines.iter().find(|line| ptr::eq(line.tool, tool)).map(Line::text);

        let next_best = rest.iter().filter(|it| it.score >= best.score - MOST_BEHIND);
        let mut others: Vec<_> = next_best.map(|it| it.tool).collect();
        // A job's other steps are worth more than the last of the next best.
        let finders = matches.iter().flat_map(|it| index.finders(it));
        let early = FEWEST_ALSO.min(others.len());
        others.splice(early..early, finders);
        others.retain(|tool| !lines.iter().any(|line| ptr::eq(line.tool, *tool)));

        let first = finder.and_then(|finder| {
            let is_match = matches.iter().any(|it| ptr::eq(it.tool, finder));
            if is_match { Some(finder.name.to_string()) } else { line(finder) }
        });
        Self {
            matches: matches.iter().filter_map(|it| line(it.tool)).collect(),
            first,
            also: names(&others, ROOM.saturating_sub(used)),
            best_is_disabled,
        }
    }
}

/// The best few that can be called, in order, and whether a disabled tool is better than them all.
fn best_enabled(mut all: Vec<Match<'_>>) -> (Vec<Match<'_>>, bool) {
    let order = |a: &Match<'_>, b: &Match<'_>| {
        b.score.total_cmp(&a.score).then_with(|| a.tool.name.cmp(&b.tool.name))
    };
    let best = all.iter().min_by(|a, b| order(a, b));
    let best_is_disabled = best.is_some_and(|it| it.tool.disabled.is_some());
    all.retain(|it| it.tool.disabled.is_none());
    if all.len() > MATCHES + ALSO {
        all.select_nth_unstable_by(MATCHES + ALSO, order);
        all.truncate(MATCHES + ALSO);
    }
    all.sort_by(order);
    (all, best_is_disabled)
}

/// From the last line up, signatures give way until the lines fit. Returns their bytes.
fn fit(lines: &mut [Line<'_>]) -> usize {
    let size = |lines: &[Line<'_>]| lines.iter().map(|line| line.text().len()).sum();
    for at in (1..lines.len()).rev() {
        if size(lines) > SIGNATURES_ROOM {
            lines[at].drop_reply();
        }
        if size(lines) > SIGNATURES_ROOM {
            lines[at].drop_signature();
        }
    }
    size(lines)
}

fn names(tools: &[&Tool], room: usize) -> Vec<String> {
    let mut names = Vec::new();
    let mut used = 0;
    for tool in tools {
        let name = tool.name.to_string();
        if names.contains(&name) {
            continue;
        }
        used += name.len() + r#""","#.len();
        if names.len() == ALSO || (used > room && names.len() >= FEWEST_ALSO) {
            break;
        }
        names.push(name);
    }
    names
}

struct Line<'a> {
    tool: &'a Tool,
    signature: String,
    /// The first sentence of its description.
    help: String,
}

impl<'a> Line<'a> {
    fn new(tool: &'a Tool, wants_signature: bool) -> Self {
        let summary = tool.summary();
        let sentence = summary.split_inclusive(". ").next().unwrap_or_default().trim_end();
        let help = text::excerpt(sentence, 100);
        let mut line = Self { tool, signature: signature::of(tool), help };
        if !wants_signature {
            line.drop_signature();
        }
        line
    }

    fn drop_reply(&mut self) {
        if let Some((arguments, _)) = self.signature.split_once(") → ")
            && self.signature.len() > SHORT
        {
            self.signature = format!("{arguments}) → …");
        }
    }

    fn drop_signature(&mut self) {
        if self.signature.len() > SHORT {
            self.signature = "(…)".into();
        }
    }

    fn text(&self) -> String {
        let mark = if self.tool.effect == Effect::Write { " write:" } else { "" };
        format!("{}{}{mark} {}", self.tool.name, self.signature, self.help)
    }
}
