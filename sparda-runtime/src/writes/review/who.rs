//! For whom a plan would run.

use sparda_core::{manifest::Effect, review::Caller};

use super::fields::Record;
use crate::{
    base::{json::Json, settings::Settings},
    call::{Call, Purpose},
};

/// No description of a person is longer, and a longer reply is not worth parsing.
const LONGEST_REPLY: usize = 64 << 10;

/// The caller as the app knows them, or else as their access token names them. The app is asked
/// only if a person will read the answer.
pub(in crate::writes) async fn caller(
    call: Call<'_>,
    settings: &Settings,
    needs_person: bool,
) -> Caller {
    let from_app = match &settings.config.whoami {
        Some(whoami) if needs_person => ask(call, whoami).await,
        _ => None,
    };
    Caller {
        app: settings.app.to_owned(),
        site: call.caller.site(),
        principal: call.caller.principal.to_string(),
        credentials: format!("{:.8}", call.caller.id.to_string()),
        name: from_app.or_else(|| call.caller.name.as_deref().map(str::to_owned)),
    }
}

async fn ask(call: Call<'_>, whoami: &str) -> Option<String> {
    let tool = call.catalog().find(whoami)?;
    if tool.effect != Effect::Read || tool.check_enabled().is_err() {
        return None;
    }
    let mut arguments = Json::EMPTY_OBJECT;
    let ran = call.run_boxed(&tool, &mut arguments, Purpose::Guard).await.ok()?;
    let reply = ran.into_read().ok()?.sent.clone().ok()?;
    if !reply.is_success() || reply.content.len() > LONGEST_REPLY {
        return None;
    }
    Record::parse(reply.json()?, &tool, Some(&tool))?.person()
}
