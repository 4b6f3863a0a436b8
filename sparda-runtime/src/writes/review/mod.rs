//! Makes the review that a person sees before they approve a plan.
//!
//! It is made once, at the preview, from the same reads that guard the plan. So what a person
//! approves is a change from the values that they were shown.

mod fields;
mod risk;
mod who;
mod wording;

use std::collections::BTreeMap;

use sparda_core::review::{self, Action, Caller, Reference, Request, Review};

pub(super) use self::who::caller;
use self::{
    fields::Record,
    risk::{Evidence, Scale},
    wording::Wording,
};
use crate::call::catalog::Tool;

/// One write of a plan, with what was found out about it.
pub(super) struct Step<'a> {
    pub(super) tool: &'a Tool,
    pub(super) request: Request,
    pub(super) references: Vec<Reference>,
    pub(super) target: Target<'a>,
    /// The read that showed the target, unless that is only a row of its reply.
    pub(super) read: Option<&'a Tool>,
    /// An earlier step changes the same record, which will then not be as it was read.
    pub(super) is_repeat: bool,
    /// A sentence about what it would lose of the record's hidden parts.
    pub(super) loss: Option<String>,
}

/// What a step would act on. Records are JSON as it was read, and so are redacted.
#[derive(Clone, Copy)]
pub(super) enum Target<'a> {
    /// The record that it changes or deletes.
    Record(&'a str),
    /// The record that it happens in.
    Parent(&'a str),
    /// It was looked for, and does not exist.
    Missing,
    /// It could not be read, for this reason.
    Unseen(&'a str),
    /// It has none yet.
    None,
}

pub(super) fn of(caller: Caller, steps: Vec<Step<'_>>) -> Review {
    let mut wordings = BTreeMap::new();
    let mut scale = Scale::default();
    let mut reviewed = Vec::new();
    for step in steps {
        let tool = step.tool;
        let wording = wordings.entry(&*tool.name).or_insert_with(|| Wording::of(tool));
        reviewed.push(step.review(wording, &mut scale));
    }
    let mut tools = BTreeMap::new();
    for (name, wording) in wordings {
        if !wording.about.is_empty() {
            tools.insert(name.to_owned(), wording.about);
        }
    }
    let (risk, reasons) = scale.verdict();
    Review { caller, risk, reasons, tools, steps: reviewed }
}

/// Whether a tool's docs say that what a request leaves out stays as it is.
pub(super) fn is_partial(tool: &Tool) -> bool {
    Wording::of(tool).is_partial
}

impl Step<'_> {
    fn review(self, wording: &Wording, scale: &mut Scale) -> review::Step {
        let action = self.action(wording);
        let record = match self.target {
            Target::Record(json) | Target::Parent(json) => {
                Record::parse(json, self.tool, self.read)
            }
            _ => None,
        };
        let name = record.as_ref().and_then(Record::name);
        let own_record = if let Target::Record(_) = self.target { record } else { None };

        let old = if self.is_repeat { None } else { own_record.as_ref() };
        let mut changes = fields::set_by(&self, old);
        let mut notes = Vec::new();
        let mut left_out = Vec::new();
        match (&own_record, action) {
            (Some(record), Action::Delete) => {
                changes.extend(record.contents());
                notes.extend(record.lists());
            }
            (Some(record), Action::Edit) if self.request.method == "PUT" && !wording.is_partial => {
                left_out = record.left_out_of(&self);
            }
            _ => {}
        }
        if !left_out.is_empty() {
            let fields = left_out.join(", ");
            notes.push(format!("The app may keep or clear what is left out: {fields}."));
        }
        notes.extend(self.loss.clone());
        if self.is_repeat {
            notes.push("An earlier step writes to the same record.".to_owned());
        }
        match self.target {
            Target::Missing if action != Action::Create => {
                notes.push("Its target does not exist.".to_owned());
            }
            Target::Unseen(reason) => notes.push(risk::unguarded(reason)),
            Target::Record(_) if action == Action::Edit && changes.is_empty() => {
                notes.push("No field that it sends has a new value.".to_owned());
            }
            _ => {}
        }

        let may_clear_fields = !left_out.is_empty() || self.loss.is_some();
        let evidence =
            Evidence { step: &self, action, wording, changes: &changes, may_clear_fields };
        review::Step {
            risk: scale.weigh(&evidence),
            tool: self.tool.name.to_string(),
            action,
            record: name,
            changes,
            references: self.references,
            notes,
            request: self.request,
        }
    }

    fn action(&self, wording: &Wording) -> Action {
        match (self.request.method.as_str(), self.target) {
            ("DELETE", _) => Action::Delete,
            ("PUT", Target::Missing) => Action::Create,
            ("PUT" | "PATCH", _) => Action::Edit,
            _ => wording.action,
        }
    }
}
