//! The `allow` policy. A write runs at once, unless it repeats one whose answer never arrived.

use super::{
    Write,
    audit::{Event, Line},
    ledger::{Ledger, Outcome},
    run::{self, Origin},
};
use crate::{
    answer::{Answer, Answered},
    crypto::{self, Digest},
    json::diff,
    pipeline::Call,
};

pub(super) async fn run_unless_undelivered(call: Call<'_>, write: Write) -> Answered {
    let Call { pipeline, caller, .. } = call;
    let ledger = Ledger(&*pipeline.store);
    let (site, arguments) = (caller.site(), diff::canonical(&write.arguments.to_string()));
    let same_write =
        [&caller.id.0, site.as_bytes(), write.tool.name.as_bytes(), arguments.as_bytes()];
    let key = Digest::of(same_write).to_string();

    match ledger.outcome(&key).await?.map(|record| record.outcome) {
        Some(Outcome::Finished { status, data }) => {
            ledger.forget(&key).await?;
            let note = "You sent this write before, and its answer never reached you. This is that \
                        answer; the write was not run again. Send it once more to run it again.";
            let mut answer = Answer::new(status).with("state", "already_ran").with("note", note);
            answer.data = data;
            return Ok(answer);
        }
        Some(Outcome::Started) => {
            return Ok(run::outcome_unknown(pipeline, &write, "repeat this call later"));
        }
        _ => {}
    }
    let pass = pipeline.clear(&write.tool, caller)?;
    let id = crypto::random_hex::<16>();
    pipeline.writes.audit.append(Line::of(&id, Event::Requested, caller, &write)).await?;
    run::start(call, write, pass, Origin::Allowed { id, key }).await
}
