//! What is kept of the replies to a plan's steps: for its later steps, and for its answer.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use http::HeaderMap;

use crate::{
    base::{
        json::{Json, JsonText},
        text::mask,
    },
    call::Step,
    exchange::{
        answer::Answer,
        arguments::reference::Reference,
        backend::Reply,
        held::{Hold, Uri},
        shape::{fit::Abridged, redact},
    },
    writes::target::{self, record},
};

/// The bytes that the replies of one plan share.
pub(in crate::writes) const KEPT_OF_REPLIES: usize = 1 << 20;

/// Beyond this, replies are only offered as a resource.
const LONGEST_SHOWN: usize = 1024;
const LONGEST_ID: usize = 64;

pub(super) struct Replies {
    /// The references of all the steps, by the step that they refer to.
    wanted: HashMap<usize, Vec<Reference>>,
    values: HashMap<(usize, String), Json<'static>>,
    /// The references whose value is the id of what their step created.
    new_ids: HashSet<Reference>,
    /// How many more bytes the values may take.
    room: usize,
    /// Each step's data. There is none to keep for a single write, whose answer is its reply.
    kept: Vec<String>,
    share: Option<usize>,
    is_cut: bool,
    headers: HeaderMap,
}

impl Replies {
    pub(super) fn new(steps: &[Step]) -> Self {
        let mut wanted = HashMap::<_, Vec<_>>::new();
        for reference in steps.iter().flat_map(|step| &step.references) {
            wanted.entry(reference.step).or_default().push(reference.clone());
        }
        Self {
            wanted,
            values: HashMap::new(),
            new_ids: HashSet::new(),
            room: KEPT_OF_REPLIES,
            kept: Vec::new(),
            share: (steps.len() > 1).then(|| KEPT_OF_REPLIES / steps.len()),
            is_cut: false,
            headers: HeaderMap::new(),
        }
    }

    /// Takes the reply of the next step, and returns the id of what that step created.
    pub(super) fn keep(&mut self, step: &Step, reply: Option<&Arc<Reply>>) -> Option<JsonText> {
        let share = self.share?;
        let data = reply.and_then(|reply| reply.json()).map_or("null", |data| data);
        let is_masked = reply.is_some_and(|reply| reply.headers.contains_key(redact::EXPLANATION));
        if let Some(reply) = reply {
            redact::pass_on(reply, &mut self.headers);
        }
        let kept = Abridged::to(share, data);
        self.is_cut |= kept.is_cut;
        self.kept.push(kept.json.to_string());

        for reference in self.wanted.remove(&self.kept.len()).unwrap_or_default() {
            if is_new_id_in(data, step, &reference) {
                self.new_ids.insert(reference.clone());
            }
            let key = (reference.step, reference.pointer.clone());
            if !self.values.contains_key(&key)
                && let Some(value) = reference.value_in(data)
                && let Some(text) = value.as_scalar()
                // The mask must not be written in place of what it hides.
                && !(is_masked && text.contains(mask::HIDDEN))
                && let Some(left) = self.room.checked_sub(text.len())
            {
                self.room = left;
                self.values.insert(key, value);
            }
        }
        if target::alters(step) {
            return None;
        }
        let id = record::new_id(data, &step.tool, "id").filter(|id| id.len() <= LONGEST_ID)?;
        Some(JsonText::assembled(id.to_owned()))
    }

    pub(super) fn value_of(&self, reference: &Reference) -> Option<Json<'static>> {
        self.values.get(&(reference.step, reference.pointer.clone())).cloned()
    }

    pub(super) fn is_new_id(&self, reference: &Reference) -> bool {
        self.new_ids.contains(reference)
    }

    /// Where each step `is_proved`, the replies would mostly repeat the proof and what was sent.
    pub(super) fn add_to(self, mut answer: Answer, is_proved: bool) -> Answer {
        if self.kept.iter().all(|data| data == "null") {
            return answer;
        }
        let list = JsonText::assembled(format!("[{}]", self.kept.join(",")));
        if !is_proved && list.len() <= LONGEST_SHOWN {
            return answer.with("replies", list);
        }
        let reply = Arc::new(Reply::of(list, self.headers));
        let uri = Uri::of(&reply);
        answer.holds.push(Hold { uri: uri.clone(), reply, series: None });
        answer
            .with("repliesUri", uri.as_str())
            .with_some("repliesAbridged", self.is_cut.then_some(true))
    }
}

fn is_new_id_in(reply: &str, step: &Step, reference: &Reference) -> bool {
    // One in a body aims at nothing, and a step may have hundreds.
    if reference.is_in_body() {
        return false;
    }
    let Some(value) = reference.value_in(reply) else { return false };
    let id = record::new_id(reply, &step.tool, &reference.place).and_then(record::as_text);
    id.as_deref() == value.as_scalar()
}
