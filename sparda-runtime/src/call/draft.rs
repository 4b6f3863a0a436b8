//! Writes that are valid and have not been sent. Every write is a step of a draft, which the gate
//! then takes as one plan.

use std::{borrow::Cow, sync::Arc};

use super::{Call, Called, Purpose, catalog::Tool, is_write};
use crate::{
    base::{
        crypto::Digest,
        json::{self, Json, JsonText, raw},
        refusal::Refusal,
        room::Lease,
    },
    exchange::{
        arguments::reference::{self, Reference},
        backend::{Request, route},
    },
};

const MOST_REFERENCES: usize = 500;

pub(crate) struct Draft {
    pub(crate) steps: Vec<Step>,
    /// The call that made it did not name each of its tools, so no policy lets it run unseen.
    pub(crate) must_be_previewed: bool,
    /// If the agent needs no preview, a digest of the caller and of the script that made it.
    pub(crate) script: Option<Digest>,
    /// Its share of the bytes in flight.
    pub(crate) bytes: Lease,
}

/// One write.
#[derive(Clone)]
pub(crate) struct Step {
    pub(crate) tool: Arc<Tool>,
    /// As text, since a tree can take twenty times the room, and a write may wait for long.
    pub(crate) arguments: JsonText,
    /// Only to be shown while there are `references`, since it has placeholders for them.
    pub(crate) request: Request,
    pub(crate) references: Vec<Reference>,
}

impl Draft {
    pub(crate) fn len(&self) -> usize {
        self.steps.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// The bytes of all its arguments.
    pub(crate) fn size(&self) -> usize {
        self.steps.iter().map(|step| step.arguments.len()).sum()
    }
}

impl Call<'_> {
    /// An empty draft, which will be previewed under any policy.
    pub(crate) fn draft(self) -> Draft {
        let bytes = self.stages().room.bytes.overdraw(0);
        Draft { steps: Vec::new(), must_be_previewed: true, script: None, bytes }
    }

    /// Adds a write if it is valid, and returns its number, from 1. Nothing is sent.
    pub(crate) async fn add_step(
        self,
        draft: &mut Draft,
        tool: &Arc<Tool>,
        mut arguments: Json<'_>,
        purpose: Purpose,
    ) -> Result<usize, Refusal> {
        let limits = self.stages().room.limits;
        tool.check_enabled()?;
        if !is_write(tool) {
            return Err(not_a_write(tool));
        }
        if draft.len() >= limits.plan_steps {
            let most = limits.plan_steps;
            let message = format_args!("A plan has at most {most} steps (limits.planSteps).");
            return Err(Refusal::new(400, message));
        }
        if purpose == Purpose::Asked {
            tool.schema().keep_digits(&mut arguments)?;
        }
        let _files = self.fill_in_files(tool, &mut arguments).await?;
        let step = self.step(tool, arguments)?;

        if let Some(ahead) = step.references.iter().find(|it| it.step > draft.len()) {
            let Reference { place, step, .. } = ahead;
            let message = format_args!("`{place}` refers to step {step}, which is not before it.");
            return Err(Refusal::new(400, message));
        }
        // The first step is no larger than the call that brought it, which has been counted.
        if !draft.is_empty() {
            if draft.size() + step.arguments.len() > limits.request_bytes {
                let most = limits.request_bytes;
                let message =
                    format_args!("A plan has at most {most} bytes (limits.requestBytes).");
                return Err(Refusal::new(413, message));
            }
            draft.bytes.grow(Step::room_for(&step.arguments))?;
        }
        self.caller.may_write()?;
        draft.steps.push(step);
        Ok(draft.len())
    }

    /// The step for these arguments, if they are valid. It has no effects.
    pub(crate) fn step(self, tool: &Arc<Tool>, mut arguments: Json<'_>) -> Result<Step, Refusal> {
        self.validate(tool, &mut arguments)?;
        let text = arguments.to_text();
        let mut references = Vec::new();
        if Reference::may_be_in(&text) {
            references = put_placeholders(&mut arguments)?;
        }
        let backend = tool.backend().ok_or_else(|| not_a_write(tool))?;
        let request = backend.prepare(&arguments)?;
        Ok(Step { tool: tool.clone(), arguments: text, request, references })
    }

    /// Hands a draft to the gate, which previews it, or runs it if its policy allows.
    pub(crate) async fn submit(self, draft: Draft) -> Called {
        if draft.is_empty() {
            return Err(Refusal::new(400, "A plan needs at least one step."));
        }
        if let Some(observer) = &self.stages().observer {
            observer.saw_write(self.caller);
        }
        self.stages().gate.clone().write(self, draft).await
    }

    /// Takes one write as a plan of one step.
    pub(super) async fn write(
        self,
        tool: &Arc<Tool>,
        arguments: Json<'_>,
        purpose: Purpose,
    ) -> Called {
        let mut draft = Draft { must_be_previewed: false, ..self.draft() };
        self.add_step(&mut draft, tool, arguments, purpose).await?;
        self.submit(draft).await
    }

    /// The step as it is to be sent, with the values that its references stand for.
    pub(crate) fn resolve(
        self,
        step: &Step,
        value_of: impl Fn(&Reference) -> Option<Json<'static>>,
    ) -> Result<Step, Refusal> {
        if step.references.is_empty() {
            return Ok(step.clone());
        }
        let mut arguments = step.parsed();
        reference::replace_all(&mut arguments, |reference| {
            let value = value_of(&reference).ok_or_else(|| lacking(&reference))?;
            match value.as_scalar() {
                // In a path or a query, a number will also do where the app wants text.
                Some(text) if step.tool.route().is_some() && !reference.is_in_body() => {
                    Ok(Json::String(Cow::Owned(text.to_owned())))
                }
                _ => Ok(value),
            }
        })?;
        // Validation unpacks a string that holds an object, if that makes it fit.
        let containers = raw::outline(&arguments.to_json()).containers;
        let resolved = self.step(&step.tool, arguments)?;
        if raw::outline(&resolved.arguments).containers != containers {
            return Err(Refusal::new(400, "A reference cannot stand for an object or a list."));
        }
        Ok(resolved)
    }
}

fn not_a_write(tool: &Tool) -> Refusal {
    Refusal::new(400, format_args!("{} is not a write, so it cannot be in a plan.", tool.name))
}

fn lacking(reference: &Reference) -> Refusal {
    let Reference { place, step, pointer } = reference;
    let message = format_args!(
        "`{place}`: the reply of step {step} has no number, boolean or short string at {pointer:?}."
    );
    Refusal::new(400, message)
}

impl Step {
    pub(crate) fn parsed(&self) -> Json<'_> {
        Json::from_valid(&self.arguments, usize::MAX).expect("it was written from a tree")
    }

    /// The path and query, with any placeholders readable.
    pub(crate) fn shown_path(&self) -> String {
        let mut path = self.request.target.clone();
        for placeholder in self.references.iter().map(Reference::placeholder) {
            path = path.replace(&*route::encode(&placeholder), &placeholder);
        }
        path
    }

    /// The body, with any placeholders, and with large files summarized.
    pub(crate) fn shown_body(&self) -> Option<JsonText> {
        let mut arguments = self.parsed();
        if !self.references.is_empty() {
            put_placeholders(&mut arguments).expect("they were read when the step was made");
        }
        match self.tool.route() {
            Some(route) => route.shown_body(&arguments),
            None => Some(arguments.to_text()),
        }
    }

    /// About the bytes that it takes to show, store and send a step with these arguments.
    pub(crate) fn room_for(arguments: &str) -> usize {
        json::room_for_arguments(arguments.len(), &raw::outline(arguments))
    }
}

fn put_placeholders(arguments: &mut Json<'_>) -> Result<Vec<Reference>, Refusal> {
    let mut references = Vec::new();
    reference::replace_all(arguments, |reference| {
        if references.len() == MOST_REFERENCES {
            let message = format_args!("A step has at most {MOST_REFERENCES} references.");
            return Err(Refusal::new(413, message));
        }
        let placeholder = Json::String(reference.placeholder().into());
        references.push(reference);
        Ok(placeholder)
    })?;
    Ok(references)
}
