//! The checks that ask the running app.

use std::collections::BTreeMap;

use http::StatusCode;
use serde::{Deserialize, de::IgnoredAny};
use sparda_core::{config::Policy, manifest::Effect};
use sparda_gen::{diagnostic::Diagnostic, project::Generation};

use super::{Finding, Report, fault, sign_in, unless};
use crate::remote::{Remote, Trouble, message::Message, scripts};

/// What `doctor` reads of `/mcp/stats`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stats {
    writes_on: bool,
    quarantine: BTreeMap<String, Quarantine>,
    #[serde(default)]
    warnings: Vec<String>,
    #[serde(default)]
    upstreams: BTreeMap<String, Upstream>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Quarantine {
    reason: String,
    retry_in_ms: u64,
}

#[derive(Deserialize)]
struct Upstream {
    error: Option<String>,
}

/// `generation` is what the app should be serving, if that is known. `reads` may be called.
pub(super) async fn examine(
    servers: &[Remote],
    generation: Option<&Generation>,
    reads: &[&str],
    report: &mut Report,
) {
    let mut answers = Vec::new();
    for server in servers {
        answers.push((server, reach(server).await));
    }
    // Where a proxy answers, the app need serve no MCP itself.
    if answers.iter().any(|(_, answer)| answer.is_ok()) && generation.is_none() {
        answers.retain(|(_, answer)| !answer.as_ref().is_err_and(Trouble::is_absence));
    }
    for (index, (server, answer)) in answers.into_iter().enumerate() {
        let stats = match answer {
            Ok(stats) => stats,
            Err(trouble) => {
                report.add("reachability", Err(unreachable(&trouble).into()));
                continue;
            }
        };
        report.add("reachability", Ok(format!("{} accepts both keys", server.url)));
        if let Some(generation) = generation.filter(|_| index == 0) {
            report.add("build", build(server, generation, stats.writes_on).await);
        }
        if index == 0 && !reads.is_empty() {
            report.add("sign-in", sign_in::examine(server, reads).await);
        }
        let cure = "the app's log has more; mend the cause and restart the app";
        let warnings = stats.warnings.iter().map(|warning| fault(warning, cure));
        report.add("runtime", unless(warnings.collect(), "no warnings"));
        report.add("scripts", run_script(server).await);
        report.add("quarantine", quarantine(&stats));
        if !stats.upstreams.is_empty() {
            report.add("upstreams", upstreams(&stats));
        }
    }
}

async fn reach(server: &Remote) -> Result<Stats, Trouble> {
    server.tools().await?;
    // The statistics are for agents too, so only this page names a missing operator key.
    server.operate::<IgnoredAny>(&["ui", "board"], None).await?;
    server.operate(&["stats"], None).await
}

fn unreachable(trouble: &Trouble) -> Diagnostic {
    let cure = match trouble {
        Trouble::Unsent(_) => "start the app, or correct `url` in sparda.json",
        Trouble::Refused { status: StatusCode::UNAUTHORIZED, .. } => {
            "start the app in this workspace, or set SPARDA_KEY and SPARDA_OPERATOR_KEY to the \
             keys that the app has; under OAuth, put `Authorization: Bearer …` in .sparda/headers"
        }
        Trouble::Refused { status: StatusCode::SERVICE_UNAVAILABLE, .. } => {
            "mend what the app reports, and restart it"
        }
        _ => "check that the app serves what `mount` returned, and that `url` ends in its MCP path",
    };
    fault(trouble.reason(), cure)
}

/// A conditional tool may be left out of a build, so only the others say which build is running.
async fn build(server: &Remote, generation: &Generation, writes_on: bool) -> Finding {
    let Generation { plan, config, .. } = generation;
    let mut namespaces = BTreeMap::<_, Vec<_>>::new();
    for tool in plan.tools.iter().filter(|it| it.cfg.is_none()).map(|it| &it.value) {
        let may_run =
            tool.effect == Effect::Read || writes_on && config.policy(tool) != Policy::Block;
        let is_expected = config.enables(tool) && may_run;
        namespaces.entry(tool.namespace).or_default().push((tool.name, is_expected));
    }
    for (namespace, tools) in namespaces {
        let listed =
            server.ask(&Message::discover("list", namespace)).await?["structuredContent"].take();
        let is_whole =
            listed["ok"] == true && listed["truncated"].is_null() || listed["status"] == 404;
        for (name, is_expected) in tools {
            let is_served =
                listed["commands"].as_array().into_iter().flatten().any(|it| it["name"] == name);
            let difference = match (is_expected, is_served) {
                (true, false) if is_whole => format!("has no tool `{name}`"),
                (false, true) => format!("serves `{name}`, which is disabled here"),
                _ => continue,
            };
            let what = format!("the running app {difference}, so it is another build");
            return Err(fault(what, "rebuild and restart the app").into());
        }
    }
    Ok("the running app serves the tools that are enabled here".to_owned())
}

/// An app may do without scripts, so only one that offers them and fails has a fault.
async fn run_script(server: &Remote) -> Finding {
    let result = server.ask(&Message::discover("script", "return 1")).await?;
    let answer = &result["structuredContent"];
    if answer["ok"] == true {
        return Ok("a script ran".to_owned());
    }
    if scripts::are_not_offered(answer) {
        return Ok(format!("not offered. To offer them, {}", scripts::CURE));
    }
    let error = answer["error"].as_str().unwrap_or("it had no result");
    let cure = "install cargo-sparda from the release that the app depends on";
    Err(fault(format!("a script failed: {error}"), cure).into())
}

fn quarantine(stats: &Stats) -> Finding {
    let faults = stats.quarantine.iter().map(|(tool, Quarantine { reason, retry_in_ms })| {
        let seconds = retry_in_ms.div_ceil(1000);
        let cure = format!("mend the route; in {seconds} s, a call that succeeds will release it");
        fault(format!("{tool} is quarantined: {reason}"), cure)
    });
    unless(faults.collect(), "no tool is quarantined")
}

fn upstreams(stats: &Stats) -> Finding {
    let faults = stats.upstreams.iter().filter_map(|(name, upstream)| {
        let what = format!("the external server `{name}` is down: {}", upstream.error.as_ref()?);
        Some(fault(what, "start it, or correct its entry in `upstreams` and the variables named"))
    });
    unless(faults.collect(), format!("{} connected", stats.upstreams.len()))
}
