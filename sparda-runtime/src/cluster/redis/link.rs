//! The connection to Redis. No command is sent twice, and none waits for a connection.

use std::{fmt::Display, sync::Arc};

use parking_lot::Mutex;
use redis::{FromRedisValue, ScriptInvocation};
use tokio::sync::watch;

use super::{
    Connectivity,
    locate::{Locator, Primary},
};
use crate::{base::store::StoreError, call::telemetry};

pub(super) struct Link {
    locator: Arc<Locator>,
    primary: Mutex<Option<Arc<Primary>>>,
    pub(super) connectivity: watch::Sender<Connectivity>,
}

impl Link {
    pub(super) fn new(locator: Locator) -> Self {
        Self {
            locator: Arc::new(locator),
            primary: Mutex::default(),
            connectivity: watch::Sender::default(),
        }
    }

    /// Finds the primary anew. It is not in use until [`Link::recover`].
    pub(super) async fn connect(&self) -> Result<Arc<Primary>, StoreError> {
        self.locator.find().await.map(Arc::new).map_err(|problem| self.report(problem))
    }

    pub(super) fn recover(&self, primary: Arc<Primary>) {
        let mut current = self.primary.lock();
        tracing::info!(primary = %primary.address, "connected to Redis");
        *current = Some(primary);
        self.connectivity.send_replace(Connectivity::Up);
    }

    pub(super) fn primary(&self) -> Result<Arc<Primary>, StoreError> {
        self.primary.lock().clone().ok_or_else(unavailable)
    }

    pub(super) async fn run<T: FromRedisValue>(
        &self,
        script: &ScriptInvocation<'_>,
    ) -> Result<T, StoreError> {
        let primary = self.primary()?;
        let answer = script.invoke_async(&mut primary.main.commands.clone()).await;
        answer.map_err(|error| self.fail(&primary, error))
    }

    /// Gives up a primary at any error, since it may no longer be the one.
    pub(super) fn fail(&self, failed: &Arc<Primary>, error: impl Display) -> StoreError {
        let mut current = self.primary.lock();
        // A command may time out on the old primary when its successor is already in use.
        if current.as_ref().is_some_and(|current| !Arc::ptr_eq(current, failed)) {
            return unavailable();
        }
        *current = None;
        self.report(format!("{}: {error}", failed.address))
    }

    fn report(&self, mut problem: String) -> StoreError {
        telemetry::store_failed();
        // A server that does not know a command repeats its arguments.
        if let Some(password) = self.locator.servers.login.password()
            && !password.is_empty()
        {
            problem = problem.replace(password, "***");
        }
        self.connectivity.send_if_modified(|connectivity| {
            let is_news = !matches!(connectivity, Connectivity::Down(_));
            if is_news {
                tracing::error!(
                    problem,
                    "Redis is unavailable: writes are refused until it is back"
                );
            }
            *connectivity = Connectivity::Down(problem);
            is_news
        });
        unavailable()
    }
}

/// The cause is for the log and the operator, not for agents.
fn unavailable() -> StoreError {
    let advice = "Redis does not answer. This call wrote nothing, but an earlier confirmation of the \
                  same token may have: send the same call again shortly";
    StoreError::Unavailable(advice.to_owned())
}
