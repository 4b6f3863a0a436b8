//! Stops a write that would lose what the agent was not shown of its target.
//!
//! An agent that reads a record, edits it and sends it back has a mask in place of some text, and
//! lacks the redacted fields. A person can be warned of that. Where none is asked, it is refused.

use std::collections::BTreeSet;

use http::Method;
use sparda_core::{manifest::Place, schema::Layout};

use super::{Sight, hidden::Hidden, record};
use crate::{
    base::{
        json::{
            self,
            raw::{self, Kind},
        },
        refusal::Refusal,
        text::{excerpt, mask},
    },
    call::Step,
    writes::{plan::Plan, review},
};

pub(in crate::writes) struct Loss {
    pub(in crate::writes) fact: String,
    /// How the agent can avoid it.
    advice: &'static str,
}

/// `sights` are what was seen of each step's target.
pub(in crate::writes) fn check(plan: &Plan, sights: &[Option<Sight>]) -> Result<(), Refusal> {
    if plan.policy.needs_person() {
        return Ok(());
    }
    for (index, (step, sight)) in plan.steps.iter().zip(sights).enumerate() {
        if let Some(Loss { fact, advice }) = loss(step, sight.as_ref()) {
            let message = format_args!("{fact} {advice} Nothing was written.");
            let number = (plan.len() > 1).then_some(index + 1);
            return Err(Refusal::new(400, message).with_some("step", number));
        }
    }
    Ok(())
}

/// What `step` would lose of its target.
pub(in crate::writes) fn loss(step: &Step, sight: Option<&Sight>) -> Option<Loss> {
    let Hidden { removed, masked, .. } = sight?.as_ref().ok()?.hidden.as_ref()?;
    if !matches!(step.request.method, Method::PUT | Method::PATCH) {
        return None;
    }
    let mut arguments = step.tool.route()?.arguments.iter();
    let argument = arguments.find(|argument| matches!(argument.place, Place::Body(_)))?;
    let body = raw::field(&step.arguments, argument.name)?;

    if let Some(name) = masked_name(body, "", masked) {
        let name = quoted(name);
        return Some(Loss {
            fact: format!("The body has `***` in {name}, which would replace the hidden text."),
            advice: "Leave that field out, or give all of its new value.",
        });
    }
    if removed.is_empty() {
        return None;
    }
    let layout = Layout::of(step.tool.schema().exact()).member(argument.name);
    let replaces = step.request.method == Method::PUT && !review::is_partial(&step.tool);
    for field in removed {
        let mut names: Vec<_> = field.split('.').collect();
        // A reply may wrap the record, where a request does not.
        while names.len() > 1
            && record::is_wrapper(names[0], &step.tool)
            && raw::field(body, names[0]).is_none()
        {
            names.remove(0);
        }
        if drops(body, &layout, &names, replaces) {
            let field = quoted(field);
            return Some(Loss {
                fact: format!("The body leaves out {field}, whose hidden value may be erased."),
                advice: "Use a write that changes only some fields, or ask the user what to send.",
            });
        }
    }
    None
}

/// Which of the `masked` names has a mask in `value`, whose own is `name`.
fn masked_name<'m>(value: &str, name: &str, masked: &'m BTreeSet<String>) -> Option<&'m String> {
    if masked.is_empty() || !value.contains(mask::HIDDEN) {
        return None;
    }
    match raw::kind(value) {
        Kind::Object => {
            raw::members(value).find_map(|it| masked_name(it.value, &it.name(), masked))
        }
        Kind::Array => raw::items(value).find_map(|item| masked_name(item, name, masked)),
        Kind::String | Kind::Scalar => masked.get(name.rsplit('.').next()?),
    }
}

/// Whether `value` could have the field at `names`, and replaces what holds it without having it.
fn drops(value: &str, layout: &Layout<'_>, names: &[&str], replaces: bool) -> bool {
    match (raw::kind(value), names) {
        // Even a partial write replaces a list whole.
        (Kind::Array, _) => {
            let layout = layout.items();
            raw::items(value).any(|item| drops(item, &layout, names, true))
        }
        (Kind::Object, [name]) => {
            replaces && layout.may_have(name) && raw::field(value, name).is_none()
        }
        (Kind::Object, [name, rest @ ..]) => raw::field(value, name)
            .is_some_and(|member| drops(member, &layout.member(name), rest, replaces)),
        _ => false,
    }
}

fn quoted(field: &str) -> String {
    json::quote(&excerpt(field, 128))
}
