//! Puts a bounded load on a server on loopback, and measures the server's side of it.

mod client;
mod process;
mod unread;

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use anyhow::Result;
use futures_util::future::{LocalBoxFuture, try_join_all};

pub(crate) use self::{
    client::{AUTHORIZATION, Client, Era, META, result_of, text_of},
    process::{Meter, Process, free_port},
    unread::Unread,
};

const ROUNDS: usize = 7;
const ROUND: Duration = Duration::from_millis(250);

/// One unit of work, given a number that no other unit gets.
pub(crate) type Work = Box<dyn for<'c> Fn(&'c mut Client, u64) -> LocalBoxFuture<'c, Result<()>>>;

pub(crate) struct Case<'a> {
    pub(crate) label: String,
    /// The first is the one that is called; the others' time counts too.
    pub(crate) processes: Vec<&'a Process>,
    pub(crate) era: Era,
    pub(crate) connections: usize,
    pub(crate) work: Work,
}

#[derive(Clone, Copy)]
pub(crate) struct Sample {
    pub(crate) cpu: Duration,
    pub(crate) p50: Duration,
    pub(crate) megabytes: u64,
}

/// Runs the cases in turn, round after round, so that a change in the machine's mood touches all
/// alike. Each gets the round with its median cost, after one round to warm up.
pub(crate) async fn measure(cases: &[Case<'_>]) -> Result<Vec<Sample>> {
    let mut rounds = vec![Vec::new(); cases.len()];
    for _ in 0..=ROUNDS {
        for (case, samples) in cases.iter().zip(&mut rounds) {
            samples.push(case.run(ROUND).await.map_err(|error| error.context(case.label.clone()))?);
        }
    }
    let median = |mut samples: Vec<Sample>| {
        *samples[1..].select_nth_unstable_by_key(ROUNDS / 2, |s| s.cpu).1
    };
    Ok(rounds.into_iter().map(median).collect())
}

fn next_number() -> u64 {
    thread_local!(static NEXT: Cell<u64> = const { Cell::new(1) });
    NEXT.replace(NEXT.get() + 1)
}

impl Case<'_> {
    pub(crate) async fn run(&self, duration: Duration) -> Result<Sample> {
        let connecting = (0..self.connections).map(|_| self.processes[0].connect(self.era));
        let mut clients = try_join_all(connecting).await?;
        let cpu = || self.processes.iter().map(|process| process.cpu()).sum::<Result<Duration>>();
        let (before, end) = (cpu()?, Instant::now() + duration);
        let working = clients.iter_mut().map(async |client| {
            let mut latencies = Vec::new();
            while latencies.is_empty() || Instant::now() < end {
                let started = Instant::now();
                (self.work)(client, next_number()).await?;
                latencies.push(started.elapsed());
            }
            anyhow::Ok(latencies)
        });
        let mut latencies = try_join_all(working).await?.concat();
        let spent = cpu()? - before;
        try_join_all(clients.into_iter().map(Client::close)).await?;
        latencies.sort_unstable();
        Ok(Sample {
            cpu: spent / u32::try_from(latencies.len())?,
            p50: latencies[latencies.len() / 2],
            megabytes: self.processes[0].peak_megabytes()?,
        })
    }

    /// The instructions for one unit of work, on one connection to a server that counts them.
    pub(crate) async fn instructions(&self, units: u64) -> Result<u64> {
        let server = self.processes[0];
        let mut client = server.connect(self.era).await?;
        let mut counted = 0;
        // The first round warms up.
        for _ in 0..2 {
            for _ in 0..units {
                (self.work)(&mut client, next_number()).await?;
            }
            counted = server.take_instructions()?;
        }
        client.close().await?;
        Ok(counted / units)
    }
}
