//! `sparda_get_context` and `sparda_info`: the live picture, small enough to read at every start.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use futures_util::future::BoxFuture;
use serde::Serialize;
use serde_json::{Value, json};
use sparda_core::{manifest::Effect, order, text::introduction};

use super::{
    Overview,
    report::{self, Report},
    resources,
};
use crate::{
    base::{
        events::{Feed, Viewer},
        json::Json,
        settings::Settings,
        text,
    },
    call::{
        Builtin, Call, Called,
        catalog::{Catalog, Target, Tool},
        flywheel::Purity,
    },
    exchange::answer::Answer,
};

/// In estimated tokens, with room left for the keys around the parts.
const BUDGET: usize = 1800;
const TOOLS_BUDGET: usize = 650;
const RECENT_EVENTS: usize = 20;

pub(crate) fn tools(overview: &Arc<Overview>) -> Vec<Tool> {
    let tool = |name, description, answer| {
        let target = Target::Builtin(Box::new(Picture { overview: overview.clone(), answer }));
        Tool::new(name, description, r#"{"type":"object","properties":{}}"#, target)
    };
    let about_context = "Call this first: what the app is, how its resources relate, what is \
                         failing, and known fixes.";
    vec![
        tool("sparda_get_context", about_context, context),
        tool(
            "sparda_info",
            "Count the tools, your calls and errors, and what has been learned.",
            info,
        ),
    ]
}

struct Picture {
    overview: Arc<Overview>,
    answer: fn(&Overview, Call<'_>) -> Answer,
}

impl Builtin for Picture {
    fn call<'a>(&'a self, call: Call<'a>, _: Json<'a>) -> BoxFuture<'a, Called> {
        Box::pin(std::future::ready(Ok((self.answer)(&self.overview, call).into())))
    }
}

fn info(overview: &Overview, call: Call<'_>) -> Answer {
    let report = Report::for_caller(overview, call.catalog(), call.caller);
    let catalog = call.catalog().snapshot();
    let count = |wanted: fn(&Tool) -> bool| {
        catalog.all().filter(|tool| tool.backend().is_some() && wanted(tool)).count()
    };
    let tools = json!({
        "reads": count(|tool| tool.disabled.is_none() && tool.effect == Effect::Read),
        "writes": count(|tool| tool.disabled.is_none() && tool.effect == Effect::Write),
        "disabled": count(|tool| tool.disabled.is_some()),
        "circuits": overview.learning.circuits.offered().len(),
    });
    Answer::ok()
        .with("app", overview.settings.app)
        .with("tools", tools)
        .with("calls", report.stats.values().map(|figures| figures.calls).sum::<u64>())
        .with("errors", report.stats.values().map(|figures| figures.errors).sum::<u64>())
        .with("servedFromMemory", &report.recycling["flywheel"]["servedFromMemory"])
        .with("quarantined", report.quarantine.len())
        .with("antibodies", report.antibodies.len())
}

fn context(overview: &Overview, call: Call<'_>) -> Answer {
    let learning = &overview.learning;
    let report = Report::for_caller(overview, call.catalog(), call.caller);
    let calls = |tool: &str| report.stats.get(tool).map_or(0, |figures| figures.calls);

    let mut stats = Vec::from_iter(&report.stats);
    order::sort_by_key(&mut stats, |(_, figures)| Reverse(figures.calls));
    let mut purity = Vec::from_iter(&report.purity);
    purity.retain(|(tool, of)| {
        calls(tool) > 0 || matches!(of.class, Purity::Pure | Purity::Volatile)
    });
    order::sort_by_key(&mut purity, |(tool, _)| Reverse(calls(tool)));
    let behavior = report::usages(&overview.health.vitals, Some(call.caller))
        .filter_map(|u| Some((u.tool.name.clone(), u.behavior.lock().snapshot()?)));
    let mut behavior = Vec::from_iter(behavior);
    order::sort_by_key(&mut behavior, |(tool, _)| Reverse(calls(tool)));
    let antibodies =
        report.antibodies.iter().map(|antibody| (&antibody.signature, &antibody.diagnosis));
    // The immune memory has each diagnosis once.
    let events = overview.events.since(0, Viewer::of(call.caller)).0;
    let events = events.into_iter().rev().take(RECENT_EVENTS).map(|event| event.with(None));

    let circuits = learning.circuits.offered();
    let circuits =
        circuits.iter().map(|it| format!("{} runs {}", it.name(), it.chain().join(" -> ")));

    let mut parts = [
        tool_list(call.catalog()),
        Part::map(
            "resources",
            2,
            resources::relations(call.catalog(), overview.settings.workflows),
        ),
        Part::list("circuits", 2, circuits),
        Part::map("stats", 1, stats),
        Part::map("purity", 1, purity),
        Part::map("quarantine", 4, &report.quarantine),
        Part::list("recentEvents", 6, events),
        Part::map("immuneMemory", 2, antibodies),
        Part::map("behavior", 1, behavior),
    ];
    let warnings = Some(learning.warnings()).filter(|warnings| !warnings.is_empty());
    let app = about(&overview.settings);
    let recycling = (!report.stats.is_empty()).then_some(&report.recycling);
    Part::fit(&mut parts, BUDGET.saturating_sub(tokens(&json!([app, warnings, recycling]))));
    let omitted =
        parts.iter().filter(|part| part.omitted > 0).map(|part| (part.name, part.omitted));
    let omitted: BTreeMap<_, _> = omitted.collect();

    let [tools, resources, circuits, stats, purity, quarantine, mut events, antibodies, behavior] =
        parts;
    events.items.reverse();
    let runtime = [stats, purity, quarantine].into_iter();
    let runtime: BTreeMap<_, _> = runtime.filter_map(|it| Some((it.name, it.value()?))).collect();
    Answer::ok()
        .with("app", app)
        .with("tools", tools.value().unwrap_or(json!([])))
        .with_some("resources", resources.value())
        .with_some("circuits", circuits.value())
        .with_some("runtime", Some(runtime).filter(|runtime| !runtime.is_empty()))
        .with_some("recentEvents", events.value())
        .with_some("immuneMemory", antibodies.value())
        .with_some("recycling", recycling)
        .with_some("behavior", behavior.value())
        .with_some("omitted", Some(omitted).filter(|omitted| !omitted.is_empty()))
        .with_some("warnings", warnings)
}

/// The enabled tools, in as much detail as fits: described, named, or counted by namespace.
fn tool_list(catalog: &Catalog) -> Part {
    let catalog = catalog.snapshot();
    let tools: Vec<_> = catalog.enabled().filter(|tool| tool.backend().is_some()).collect();
    let described = |tool: &&Arc<Tool>| {
        let summary = tool.summary();
        json!({ "name": tool.name, "description": text::excerpt(summary.split(". ").next().unwrap_or_default(), 80) })
    };
    let named = |tool: &&Arc<Tool>| json!({ "name": tool.name });
    for show in [described, named] {
        let part = Part::list("tools", usize::MAX, tools.iter().map(show));
        if part.omitted == 0 && part.tokens() <= TOOLS_BUDGET {
            return part;
        }
    }
    let mut namespaces = BTreeMap::<&str, usize>::new();
    for tool in &tools {
        *namespaces.entry(&tool.namespace).or_default() += 1;
    }
    let counted =
        namespaces.iter().map(|(name, tools)| json!({ "namespace": name, "tools": tools }));
    Part::list("tools", 4, counted)
}

/// The app's name, and what it says of itself.
fn about(settings: &Settings) -> String {
    match settings.config.description.as_deref().unwrap_or(settings.description).trim() {
        "" => settings.app.to_owned(),
        description => format!("{}: {}", settings.app, introduction(description)),
    }
}

/// A list or map in the context, which loses its last items when the whole is over budget.
struct Part {
    name: &'static str,
    /// Its claim to the budget, against the other parts'.
    weight: usize,
    is_map: bool,
    /// Each with its key, if any, and its tokens.
    items: Vec<(String, Value, usize)>,
    omitted: usize,
}

impl Part {
    fn map<K: ToString, V: Serialize>(
        name: &'static str,
        weight: usize,
        entries: impl IntoIterator<Item = (K, V)>,
    ) -> Self {
        const MOST: usize = 64;
        let mut entries = entries.into_iter();
        let items = entries.by_ref().take(MOST).map(|(key, value)| {
            let (key, value) = (key.to_string(), json!(value));
            let cost = tokens(&value) + if key.is_empty() { 0 } else { tokens(&json!(key)) };
            (key, value, cost)
        });
        Self { name, weight, is_map: true, items: items.collect(), omitted: entries.count() }
    }

    fn list(name: &'static str, weight: usize, items: impl IntoIterator<Item: Serialize>) -> Self {
        Self { is_map: false, ..Self::map(name, weight, items.into_iter().map(|item| ("", item))) }
    }

    fn fit(parts: &mut [Self], budget: usize) {
        while parts.iter().map(Self::tokens).sum::<usize>() > budget {
            let shrinkable = parts.iter_mut().filter(|part| !part.items.is_empty());
            let Some(greediest) = shrinkable.max_by_key(|part| part.tokens() / part.weight) else {
                return;
            };
            greediest.items.pop();
            greediest.omitted += 1;
        }
    }

    fn tokens(&self) -> usize {
        self.items.iter().map(|(.., tokens)| tokens).sum()
    }

    /// An empty part is left out.
    fn value(self) -> Option<Value> {
        if self.items.is_empty() {
            return None;
        }
        let entries = self.items.into_iter().map(|(key, value, _)| (key, value));
        Some(if self.is_map {
            entries.collect()
        } else {
            entries.map(|(_, value)| value).collect()
        })
    }
}

/// A high estimate of the tokens in a value's JSON, from its runs of letters, digits and marks.
fn tokens(value: &Value) -> usize {
    let bytes_per_token = |byte: &u8| match byte {
        b'a'..=b'z' => 5,
        b' ' => usize::MAX,
        b'0'..=b'9' => 2,
        _ if byte.is_ascii_punctuation() => 3,
        _ => 1,
    };
    let text = value.to_string();
    let runs = text.as_bytes().chunk_by(|a, b| bytes_per_token(a) == bytes_per_token(b));
    // One space joins the word after it.
    runs.map(|run| {
        if run[0] == b' ' { run.len() - 1 } else { run.len().div_ceil(bytes_per_token(&run[0])) }
    })
    .sum()
}
