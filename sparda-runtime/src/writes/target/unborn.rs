//! A target that a reference names cannot be shown to a person, nor checked for changes. That is
//! harmless only if the plan itself creates it.

use http::Method;

use super::{alters, record};
use crate::{
    base::refusal::Refusal,
    call::Step,
    exchange::{arguments::reference::Reference, backend::route},
};

/// Refuses a plan in which a reference could aim an edit or a deletion at a record that exists.
pub(in crate::writes) fn check_plan(steps: &[Step]) -> Result<(), Refusal> {
    for index in 0..steps.len() {
        check_step(steps, index, |id| {
            record::may_be_new_id(&id.pointer, &steps[id.step - 1].tool, &id.place)
        })?;
    }
    Ok(())
}

/// The same for one step. Only a reply shows for certain which of its fields `is_new_id`, so each
/// step is checked again before it is sent.
pub(in crate::writes) fn check_step(
    steps: &[Step],
    index: usize,
    is_new_id: impl Fn(&Reference) -> bool,
) -> Result<(), Refusal> {
    let step = &steps[index];
    let aiming: Vec<_> = step.references.iter().filter(|it| !it.is_in_body()).collect();
    if !alters(step) || aiming.is_empty() {
        return Ok(());
    }
    if aiming.iter().any(|id| is_new_id(id) && is_in_created(step, &steps[id.step - 1], id)) {
        return Ok(());
    }
    let message = format_args!(
        "In step {}, `{}` would choose a record that nobody has seen. A reference can only aim an \
         edit or a deletion at what an earlier step creates, by its id. Make the change in a plan \
         of its own.",
        index + 1,
        aiming[0].place,
    );
    Err(Refusal::new(400, message))
}

/// Whether the path of `step` leads to the record that `source` adds to a collection, or into it.
fn is_in_created(step: &Step, source: &Step, id: &Reference) -> bool {
    let collection = source.request.path().trim_end_matches('/');
    let record = format!("{collection}/{}", route::encode(&id.placeholder()));
    source.request.method == Method::POST && is_within(step.request.path(), &record)
}

fn is_within(path: &str, record: &str) -> bool {
    path.strip_prefix(record).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_ends_with_its_segment() {
        assert!(is_within("/files/ID", "/files/ID"));
        assert!(is_within("/files/ID/tags/1", "/files/ID"));
        assert!(!is_within("/files/ID-2", "/files/ID"));
    }
}
