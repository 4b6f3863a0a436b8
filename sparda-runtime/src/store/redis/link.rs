//! The connection to Redis. No command is sent twice, and none waits for a connection.

use std::time::Duration;

use parking_lot::Mutex;
use redis::{
    AsyncConnectionConfig, Client, FromRedisValue, RedisError, RedisResult, ScriptInvocation,
    aio::MultiplexedConnection,
};
use tokio::sync::watch;

use crate::{
    settings::SetupError,
    store::{Health, StoreError},
    telemetry,
};

/// How long Redis may take over a command before it is given up for lost.
pub(super) const PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct Link {
    client: Client,
    connection: Mutex<Option<MultiplexedConnection>>,
    pub(super) health: watch::Sender<Health>,
}

impl Link {
    /// Its errors never quote `url`, which may hold a password.
    pub(super) fn new(url: &str) -> Result<Self, SetupError> {
        let client = Client::open(url).map_err(|_| {
            let expected = "expected redis://[[user]:password@]host[:port][/database]";
            SetupError(match url.split_once("://") {
                Some(("rediss" | "valkeys", _)) => format!(
                    "SPARDA_REDIS_URL asks for TLS, which this build of the `redis` crate lacks. \
                     Reach Redis through a local TLS tunnel: {expected}"
                ),
                _ => format!("SPARDA_REDIS_URL cannot be read: {expected}"),
            })
        })?;
        Ok(Self { client, connection: Mutex::default(), health: watch::Sender::default() })
    }

    /// Opens a new connection, for commands that take up to `longest`.
    pub(super) async fn dial(&self, longest: Duration) -> RedisResult<MultiplexedConnection> {
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(PATIENCE))
            .set_response_timeout(Some(longest));
        self.client.get_multiplexed_async_connection_with_config(&config).await
    }

    /// Connects if there is no connection. It is not in use until [`Link::recover`].
    pub(super) async fn connect(&self) -> Result<MultiplexedConnection, StoreError> {
        match self.connection() {
            Ok(connection) => Ok(connection),
            Err(_) => self.dial(PATIENCE).await.map_err(|error| self.fail(&error)),
        }
    }

    pub(super) fn recover(&self, connection: MultiplexedConnection) {
        let mut current = self.connection.lock();
        if current.is_none() {
            *current = Some(connection);
            tracing::info!("connected to Redis");
            self.health.send_replace(Health::Up);
        }
    }

    pub(super) fn connection(&self) -> Result<MultiplexedConnection, StoreError> {
        self.connection.lock().clone().ok_or_else(unavailable)
    }

    pub(super) async fn run<T: FromRedisValue>(
        &self,
        script: &ScriptInvocation<'_>,
    ) -> Result<T, StoreError> {
        script.invoke_async(&mut self.connection()?).await.map_err(|error| self.fail(&error))
    }

    /// Drops the connection at any error: after a failover, only a new one finds the new primary.
    pub(super) fn fail(&self, error: &RedisError) -> StoreError {
        telemetry::store_failed();
        // A server that does not know a command repeats its arguments.
        let problem = match self.client.get_connection_info().redis_settings().password() {
            Some(password) if !password.is_empty() => error.to_string().replace(password, "***"),
            _ => error.to_string(),
        };
        let mut connection = self.connection.lock();
        *connection = None;
        self.health.send_if_modified(|health| {
            let is_news = !matches!(health, Health::Down(_));
            if is_news {
                tracing::error!(
                    problem,
                    "Redis is unavailable: writes are refused until it is back"
                );
            }
            *health = Health::Down(problem);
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
