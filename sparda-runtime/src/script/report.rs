//! The answer to a script: its value, its plan, or an error that is enough for one more try.

use sparda_core::schema;

use super::{
    calls::Calls,
    frames::{Ending, Failure, Miss, Place, Received},
};
use crate::{
    base::{crypto::Digest, json::JsonText, refusal::Refusal, room::Room, text::excerpt},
    call::{Call, Called, Outcome},
    exchange::{
        answer::Answer,
        shape::{self, fit::Abridged},
    },
};

/// The most characters of one part of an error. The script chooses what is in them.
const LONGEST_PART: usize = 800;
/// How many characters of the script are quoted before the place of an error, and after it.
const CONTEXT: usize = 30;

pub(super) struct Report<'a> {
    pub(super) call: Call<'a>,
    pub(super) source: &'a str,
    pub(super) room: &'a Room,
}

impl Report<'_> {
    pub(super) async fn answer(&self, ending: Received<Ending>, mut calls: Calls<'_>) -> Called {
        let Ending { value, failure, mut misses } = ending.content;
        misses.retain(|miss| !self.may_be_absent(miss));
        // One without a fallback comes first.
        let miss = misses.iter().min_by_key(|miss| miss.has_fallback);

        if let Some((refusal, place)) = calls.refused {
            return Err(blame(self.locate(refusal, place), miss));
        }
        if let Some(failure) = failure {
            return Err(blame(self.explain(failure), miss));
        }
        if let Some(miss) = miss.filter(|miss| !miss.has_fallback) {
            let message =
                format_args!("{} If it may be absent, put `?? null` after it.", absence(miss));
            let refusal = self.locate(Refusal::new(400, message), miss.place);
            return Err(refusal.with("shape", shape_of(miss)));
        }
        if value.is_none() && calls.draft.is_empty() {
            let message = "The script returned nothing, and made no write. End it with `return` and \
                           the value that you want: nothing else is shown, not even console.log.";
            return Err(Refusal::new(400, message));
        }

        let mut answer = Answer::ok();
        if !calls.draft.is_empty() {
            // A value or a warning is for the agent to read before a person is asked.
            if value.is_none() && miss.is_none() {
                let caller = &self.call.caller.id.0[..];
                calls.draft.script = Some(Digest::of([caller, self.source.as_bytes()]));
            }
            match self.call.submit(calls.draft).await? {
                Outcome::Done(preview) => answer = preview,
                question @ Outcome::NeedsPerson(_) => return Ok(question),
            }
        }
        if let Some(miss) = miss {
            answer = answer.with("warning", absence(miss)).with("shape", shape_of(miss));
        }
        if let Some(value) = value {
            answer = self.with_value(answer, value).await;
        }
        Ok(answer.into())
    }

    /// Whether the tool says that it leaves this field out at times.
    fn may_be_absent(&self, miss: &Miss) -> bool {
        let Some(tool) = self.call.catalog().resolve(&miss.tool) else { return false };
        let output = tool.output_schema.as_ref();
        output.is_some_and(|output| schema::has_optional(output.parsed(), &miss.field))
    }

    fn explain(&self, Failure { message, place, status, data, shapes }: Failure) -> Refusal {
        let status = status.filter(|status| (400..600).contains(status)).unwrap_or(400);
        let mut refusal = self.locate(Refusal::new(status, excerpt(&message, LONGEST_PART)), place);
        if let Some(data) = data {
            refusal = refusal.with("data", Abridged::to(LONGEST_PART, &data).json);
        }
        if !shapes.is_empty() {
            refusal = refusal.with("shape", excerpt(&shapes.join("; "), LONGEST_PART));
        }
        refusal
    }

    /// Models write long lines, so the line's number alone would say little.
    fn locate(&self, refusal: Refusal, place: Option<Place>) -> Refusal {
        let Some((line, column)) = place else { return refusal };
        // An unclosed bracket is found only past the end.
        let Some((text, line)) = self.source.lines().zip(1..=line).last() else { return refusal };
        let column = column.min(text.chars().count());
        let near = text.chars().skip(column.saturating_sub(CONTEXT)).take(2 * CONTEXT);
        refusal.with("line", line).with("near", near.collect::<String>().trim())
    }

    /// There is no next page, since a script is not run again.
    async fn with_value(&self, answer: Answer, value: JsonText) -> Answer {
        let size = value.len();
        let budget = self.room.limits.result_bytes;
        let hint = "The value is too long (limits.resultBytes). Return less, or a slice of it.";
        let fitting = move || shape::with_first_page(answer, value, hint, budget);
        self.room.offload.run(size, fitting).await
    }
}

/// A field that is not there is the likeliest cause of whatever went wrong after it was read.
fn blame(mut refusal: Refusal, miss: Option<&Miss>) -> Refusal {
    let Some(miss) = miss else { return refusal };
    refusal.message = format!("{} {}", refusal.message, absence(miss));
    refusal.with("shape", shape_of(miss))
}

fn absence(miss: &Miss) -> String {
    let field = excerpt(&miss.field, 64);
    format!("The script read `{field}` where no reply of {} has it.", excerpt(&miss.tool, 128))
}

fn shape_of(miss: &Miss) -> String {
    excerpt(&miss.shape, LONGEST_PART)
}
