//! A plan on one screen: its steps in groups, with the riskiest and the rarest first.
//!
//! An old and a new value are parted by the words "from" and "to". An arrow between two values in
//! a right-to-left script would be drawn with the values swapped.

use std::{cmp::Reverse, collections::BTreeMap};

use serde::de::IgnoredAny;

use super::{
    Action, Caller, Review, Step,
    page::{Page, count, cut, listed, quoted},
    steps,
    tally::{Tally, which},
};
use crate::order;

const LONGEST_VALUE: usize = 120;
const LONGEST_NAME: usize = 60;

/// How many of a group's fields are shown with their values, and how many more by name alone.
const MOST_FIELDS: usize = 12;
const MOST_FIELD_NAMES: usize = 30;

const MOST_VALUES: usize = 3;
const MOST_DELETED_NAMES: usize = 10;

/// Steps of one tool and one kind, each with its number in the plan.
type Group<'a> = Vec<(usize, &'a Step)>;

pub(super) fn headline(review: &Review) -> String {
    let mut actions = BTreeMap::new();
    for step in &review.steps {
        *actions.entry(step.action).or_default() += 1;
    }
    let counts: Vec<_> =
        actions.into_iter().map(|(action, number)| count(number, noun(action))).collect();
    let app = crate::text::inert(&review.caller.app);
    format!("An agent asks for {} in {app}: {} risk.", listed(&counts), review.risk)
}

pub(super) fn of(review: &Review) -> String {
    let mut page = Page::default();
    page.heading(&format!("For {}", caller(&review.caller)));
    page.heading(&format!("Risk: {}. {}", review.risk, review.reasons.join(" ")));
    for group in groups(review) {
        page.gap();
        describe(&mut page, review, &group);
    }
    page.finish()
}

/// Whether the summary of this step alone leaves out nothing that its request does not show.
pub(super) fn shows_every_old_value(step: &Step) -> bool {
    let mut old_values = step.changes.iter().filter_map(|change| change.old.as_deref()).peekable();
    old_values.peek().is_none()
        || step.changes.len() <= MOST_FIELDS && old_values.all(|old| value(old) == old)
}

fn caller(caller: &Caller) -> String {
    let principal = cut(&caller.principal, LONGEST_NAME);
    let site = cut(&caller.site, LONGEST_NAME);
    match &caller.name {
        Some(known) => format!("{} ({principal}) at {site}", value(&quoted(known))),
        None => format!("caller {} ({principal}) at {site}", caller.credentials),
    }
}

fn groups(review: &Review) -> Vec<Group<'_>> {
    let mut groups = BTreeMap::<_, Group>::new();
    for (number, step) in (1..).zip(&review.steps) {
        groups.entry((&step.tool, step.action)).or_default().push((number, step));
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    order::sort_by_key(&mut groups, |group| {
        let risk = group.iter().map(|(_, step)| step.risk).max();
        (Reverse(risk), group.len(), group[0].0)
    });
    groups
}

fn describe(page: &mut Page, review: &Review, group: &Group) {
    let (number, first) = group[0];
    match (group.len(), review.steps.len()) {
        (1, 1) => page.heading(&steps::title(first, name)),
        (1, _) => page.heading(&format!("Step {number}: {}", steps::title(first, name))),
        (many, _) => {
            page.heading(&format!("{} with {}", count(many, noun(first.action)), first.tool));
        }
    }
    if let Some(words) = review.tools.get(&first.tool) {
        page.row(&format!("The app says: {words}"));
    }
    if group.len() > 1 || first.record.is_none() {
        places(page, group);
    }
    if group.len() == 1 {
        steps::contents(page, &first.changes[..first.changes.len().min(MOST_FIELDS)], value);
    }
    references(page, group);
    fields(page, group);
    notes(page, review, group);
}

/// Which records the steps are about, or the paths of those that have no name.
fn places(page: &mut Page, group: &Group) {
    let mut records = Tally::default();
    let mut paths = Tally::default();
    for (number, step) in group {
        match &step.record {
            Some(record) => records.add(record, *number),
            None => paths.add(&step.request.path, *number),
        }
    }
    let (label, most) = match group[0].1.action {
        Action::Delete => ("Records", MOST_DELETED_NAMES),
        Action::Edit | Action::Run => ("Records", MOST_VALUES),
        Action::Create => ("In", MOST_VALUES),
    };
    if records.values() > 0 {
        page.row(&format!("{label}: {}", records.describe(most, name)));
    }
    if paths.values() > 0 {
        page.row(&format!("At {}", paths.describe(most, value)));
    }
}

fn references(page: &mut Page, group: &Group) {
    let mut sources = Vec::new();
    for (number, step) in group {
        for reference in &step.references {
            sources.push((&reference.argument, steps::source(reference), *number));
        }
    }
    let mut arguments = BTreeMap::<_, Tally>::new();
    for (argument, source, number) in &sources {
        arguments.entry(argument).or_default().add(source, *number);
    }
    for (argument, sources) in arguments.iter().take(MOST_FIELDS) {
        let label = label(argument, sources, group);
        page.row(&format!("{label}: {}", sources.describe(MOST_VALUES, value)));
    }
    if arguments.len() > MOST_FIELDS {
        page.row(&format!("And {}", count(arguments.len() - MOST_FIELDS, "more reference")));
    }
}

#[derive(Default)]
struct Field<'a> {
    /// How many other fields the steps had set before this one.
    position: usize,
    old: Tally<'a>,
    new: Tally<'a>,
}

fn fields(page: &mut Page, group: &Group) {
    let mut fields = BTreeMap::<&str, Field>::new();
    for (number, step) in group {
        for change in &step.changes {
            let Some(new) = &change.new else { continue };
            let position = fields.len();
            let field =
                fields.entry(&change.field).or_insert(Field { position, ..Field::default() });
            field.new.add(new, *number);
            if let Some(old) = &change.old {
                field.old.add(old, *number);
            }
        }
    }
    let mut fields: Vec<_> = fields.into_iter().collect();
    fields.sort_by_cached_key(|(_, field)| (field.new.steps().len(), field.position));
    let (shown, others) = fields.split_at(fields.len().min(MOST_FIELDS));
    for (path, field) in shown {
        let label = label(path, &field.new, group);
        let new = field.new.describe(MOST_VALUES, value);
        match field.old.values() {
            0 => page.row(&format!("{label}: {new}")),
            1 => page.row(&format!("{label}: from {} to {new}", field.old.describe(1, value))),
            many => page.row(&format!("{label}: from {many} different values to {new}")),
        }
    }
    if !others.is_empty() {
        let mut names: Vec<_> =
            others.iter().take(MOST_FIELD_NAMES).map(|(path, _)| cut(path, LONGEST_NAME)).collect();
        if others.len() > MOST_FIELD_NAMES {
            names.push(count(others.len() - MOST_FIELD_NAMES, "more field"));
        }
        page.row(&format!("It also sets {}", listed(&names)));
    }
}

/// A field's name, with the steps that set it unless all of the group do.
fn label(field: &str, values: &Tally, group: &Group) -> String {
    let field = cut(field, LONGEST_NAME);
    let steps = values.steps();
    if steps.len() == group.len() { field } else { format!("{field} ({})", which(&steps)) }
}

fn notes(page: &mut Page, review: &Review, group: &Group) {
    let mut notes = BTreeMap::<&str, Vec<usize>>::new();
    for (number, step) in group {
        for note in &step.notes {
            notes.entry(note).or_default().push(*number);
        }
    }
    if review.steps.len() == 1 {
        notes.retain(|note, _| !review.reasons.iter().any(|reason| reason == note));
    }
    let mut notes: Vec<_> = notes.into_iter().collect();
    order::sort_by_key(&mut notes, |(_, steps)| (steps.len(), steps[0]));
    for (note, steps) in notes.iter().take(MOST_VALUES) {
        let note = cut(note, 2 * LONGEST_VALUE);
        if steps.len() == group.len() {
            page.row(&note);
        } else {
            page.row(&format!("{note} ({})", which(steps)));
        }
    }
    if notes.len() > MOST_VALUES {
        page.row(&format!("The steps have {}.", count(notes.len() - MOST_VALUES, "more note")));
    }
}

fn name(record: &str) -> String {
    cut(&quoted(record), LONGEST_NAME)
}

fn value(json: &str) -> String {
    let shown = cut(json, LONGEST_VALUE);
    match serde_json::from_str::<Vec<IgnoredAny>>(json) {
        Ok(list) if shown != json => format!("a list of {}: {shown}", list.len()),
        _ => shown,
    }
}

fn noun(action: Action) -> &'static str {
    match action {
        Action::Delete => "delete",
        Action::Run => "action",
        Action::Edit => "edit",
        Action::Create => "create",
    }
}
