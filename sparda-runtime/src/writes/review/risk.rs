//! How much harm a plan could do, from evidence that a person can check.
//!
//! An edit of a record that was read is at most `high`, and an import or a wipe is at least that.

use std::cmp::Reverse;

use sparda_core::{
    order, path,
    review::{Action, Change, Risk},
    secret,
};

use super::{
    Step, Target, fields,
    wording::{Wording, is_among},
};
use crate::base::text;

/// With this many steps at its highest level, a plan ranks a level higher.
const MANY_STEPS: usize = 50;

const MOST_REASONS: usize = 3;

/// Words in the name of a field that decides who may do what.
const ACCESS: &str = "admin owner permission permissions role roles scopes staff superuser";

/// What is known about one step.
pub(super) struct Evidence<'a> {
    pub(super) step: &'a Step<'a>,
    pub(super) action: Action,
    pub(super) wording: &'a Wording,
    pub(super) changes: &'a [Change],
    pub(super) may_clear_fields: bool,
}

/// Gathers the findings about a plan's steps.
#[derive(Default)]
pub(super) struct Scale {
    findings: Vec<(Risk, String)>,
    /// The level of each step whose tool has no `risk` option.
    judged: Vec<Risk>,
}

impl Scale {
    /// Takes one more step into account, and gives its own level.
    pub(super) fn weigh(&mut self, evidence: &Evidence<'_>) -> Risk {
        let tool = evidence.step.tool;
        if let Some(stated) = tool.risk {
            self.note(stated, format!("The app ranks {} so.", tool.name));
            return stated;
        }
        let mut level = Risk::Low;
        for (risk, reason) in evidence.findings() {
            level = level.max(risk);
            self.note(risk, reason);
        }
        self.judged.push(level);
        level
    }

    /// The plan's level, and the weightiest reasons for it.
    pub(super) fn verdict(mut self) -> (Risk, Vec<String>) {
        order::sort_by_key(&mut self.findings, |(risk, _)| Reverse(*risk));
        let highest = self.findings.first().map_or(Risk::Low, |(risk, _)| *risk);
        self.findings.retain(|(risk, _)| *risk >= highest.min(Risk::High));
        let reasons = self.findings.into_iter().map(|(_, reason)| reason);
        let mut reasons: Vec<_> = reasons.take(MOST_REASONS).collect();

        let steps = self.judged.iter().filter(|&&level| level == highest).count();
        match Risk::ALL.into_iter().find(|&level| level > highest) {
            Some(higher) if steps >= MANY_STEPS => {
                reasons.push(format!("It has {steps} such steps."));
                (higher, reasons)
            }
            _ => (highest, reasons),
        }
    }

    fn note(&mut self, risk: Risk, reason: String) {
        let finding = (risk, reason);
        if !self.findings.contains(&finding) {
            self.findings.push(finding);
        }
    }
}

impl Evidence<'_> {
    fn findings(&self) -> Vec<(Risk, String)> {
        let (risk, reason) = self.by_action();
        let mut findings = vec![(risk, reason.to_owned())];
        if let Target::Unseen(reason) = self.step.target {
            findings.push((risk, unguarded(reason)));
        }
        // The fields of such an edit are known, which says more than words do.
        let is_seen_edit =
            self.action == Action::Edit && matches!(self.step.target, Target::Record(_));
        if self.wording.loses_everything && !is_seen_edit {
            let risk = if self.names_a_record() { Risk::High } else { Risk::Critical };
            findings.push((risk, "Its docs say that it erases or replaces everything.".to_owned()));
        } else if let Some(verb) = &self.wording.grave_verb
            && !is_seen_edit
        {
            findings.push((Risk::High, format!("It is named \"{verb}\".")));
        }
        if let Some(warning) = &self.wording.warning {
            findings.push((Risk::High, format!("Its docs warn: \"{warning}\".")));
        }
        if self.changes.iter().any(fields::sends_back_a_mask) {
            findings.push((Risk::High, "It may overwrite hidden text with its mask.".to_owned()));
        }
        if self.changes.iter().any(grants_access) {
            findings.push((Risk::High, "It sets a credential or a permission.".to_owned()));
        }
        findings
    }

    fn by_action(&self) -> (Risk, &'static str) {
        let is_put = self.step.request.method == "PUT";
        match (self.action, self.step.target) {
            (Action::Delete, Target::Record(json))
                if json.starts_with('[') && !self.names_a_record() =>
            {
                (Risk::Critical, "It deletes a whole collection.")
            }
            (Action::Delete, _) => (Risk::High, "It deletes data."),
            (Action::Edit, Target::Record(json)) if json.starts_with('[') => {
                (Risk::High, "It replaces a whole list.")
            }
            (Action::Edit, Target::Record(_)) if self.changes.len() > 1 => {
                (Risk::Medium, "It changes several fields.")
            }
            (Action::Edit, Target::Record(_)) if self.may_clear_fields => {
                (Risk::Medium, "It changes one field, and leaves others out.")
            }
            (Action::Edit, Target::Record(_)) => (Risk::Low, "It changes one field."),
            (Action::Edit, _) if is_put && !self.names_a_record() => {
                (Risk::High, "It replaces data that could not be read.")
            }
            (Action::Edit, _) => (Risk::Medium, "It changes data."),
            (Action::Create, _) => (Risk::Medium, "It creates data."),
            (Action::Run, _) => (Risk::Medium, "It creates data or performs an action."),
        }
    }

    /// Whether its path picks out one record, beyond which it is unlikely to reach.
    fn names_a_record(&self) -> bool {
        let route = self.step.tool.route();
        route.is_some_and(|route| path::params(route.template.as_str()).next().is_some())
    }
}

/// Why a step's target is not guarded, as a person and an agent are told it.
pub(super) fn unguarded(reason: &str) -> String {
    format!("{reason} A change to it before confirmation would go unnoticed.")
}

fn grants_access(change: &Change) -> bool {
    let name = change.field.rsplit('.').next().unwrap_or_default();
    let is_about_access = text::words(name).iter().any(|word| is_among(word, ACCESS));
    change.new.is_some() && (is_about_access || secret::is_likely(name))
}
