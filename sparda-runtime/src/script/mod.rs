//! Scripts: an agent's JavaScript, which calls tools as the same caller and returns one value.
//!
//! The code runs in a `sparda-script` process, never in the app. That process is trusted no more
//! than the agent is: each call that it asks for takes the pipeline, and a write only becomes a step
//! of a plan.

mod calls;
mod frames;
mod process;
mod program;
mod report;

use std::{path::PathBuf, sync::Arc, time::Duration};

use tokio::time::{Instant, timeout};

use self::{calls::Calls, process::Process, report::Report};
use crate::{
    base::{
        refusal::Refusal,
        room::{Gauge, Room},
        settings::SetupError,
        text,
        tools::Tools,
    },
    call::{Call, Called, health::Health},
};

pub(crate) struct Scripts {
    program: PathBuf,
    room: Room,
    running: Arc<Gauge>,
    health: Arc<Health>,
}

impl Scripts {
    /// `None` if scripts are turned off, or the program is not installed.
    pub(crate) fn find(
        tools: &Tools,
        room: &Room,
        health: &Arc<Health>,
    ) -> Result<Option<Self>, SetupError> {
        let Some(program) = program::locate(tools)? else { return Ok(None) };
        let running = Gauge::new(room.limits.scripts_in_flight, "scripts", "scriptsInFlight");
        Ok(Some(Self { program, room: room.clone(), running, health: health.clone() }))
    }

    /// Dropping the future kills the process.
    pub(crate) async fn run(&self, call: Call<'_>, source: &str) -> Called {
        let started = Instant::now();
        let called = self.evaluate(call, source).await;
        let took = started.elapsed();
        let (status, words) = match &called {
            Ok(_) => (200, format!("It ran for {} ms.", took.as_millis())),
            Err(refusal) => (refusal.status, text::for_log(&refusal.message, 200)),
        };
        self.health.note_script(call.caller.id, took, status, words);
        called
    }

    async fn evaluate(&self, call: Call<'_>, source: &str) -> Called {
        if source.trim().is_empty() {
            let example = "return await tools.NAME({id: 7})";
            let message =
                format_args!("`command` is missing: expected JavaScript, like `{example}`.");
            return Err(Refusal::new(400, message));
        }
        let slot = self.running.take(1)?;
        let mut process = Process::start(&self.program, source, &self.room, slot)?;
        let mut calls = Calls::new(call, &self.room);
        let limit = self.room.limits.script_ms;
        let served = timeout(Duration::from_millis(limit), calls.serve(&mut process)).await;
        process.stop().await;
        let ending = served.map_err(|_| exceeded(format_args!("{limit} ms"), "scriptMs"))??;

        let report = Report { call, source, room: &self.room };
        report.answer(ending, calls).await
    }
}

/// `amount` is what the limit `key` allows.
fn exceeded(amount: impl std::fmt::Display, key: &str) -> Refusal {
    let message = format_args!(
        "The script was stopped: it took more than {amount} (limits.{key}). Nothing was written."
    );
    Refusal::new(400, message)
}
