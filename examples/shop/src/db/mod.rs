//! The SQLite database.

use std::{path::Path, sync::Arc};

use parking_lot::Mutex;
use rusqlite::{Connection, Params, Row, TransactionBehavior};

use crate::error::{ApiError, ApiResult};

/// A handle on the database. Clones share one connection.
#[derive(Clone)]
pub struct Db(Arc<Mutex<Connection>>);

impl Db {
    /// A new database with the demo data, which lasts as long as its handles.
    pub fn in_memory() -> rusqlite::Result<Self> {
        Self::prepare(Connection::open_in_memory()?)
    }

    /// The database at `path`, created with the demo data if it is new. Several processes may
    /// share it.
    pub fn open(path: impl AsRef<Path>) -> rusqlite::Result<Self> {
        Self::prepare(Connection::open(path)?)
    }

    fn prepare(mut connection: Connection) -> rusqlite::Result<Self> {
        connection.pragma_update(None, "foreign_keys", true)?;
        // A transaction that began as a read cannot wait for another process's write.
        connection.set_transaction_behavior(TransactionBehavior::Immediate);
        let setup = connection.transaction()?;
        if setup.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? == 0 {
            setup.execute_batch(include_str!("schema.sql"))?;
            setup.execute_batch(include_str!("seed.sql"))?;
        }
        setup.commit()?;
        Ok(Self(Arc::new(Mutex::new(connection))))
    }

    /// Runs `work` in a transaction, off the async threads. An error rolls it back.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> ApiResult<T> + Send + 'static,
    ) -> ApiResult<T> {
        let connection = Arc::clone(&self.0);
        let task = tokio::task::spawn_blocking(move || {
            let mut connection = connection.lock();
            let transaction = connection.transaction()?;
            let value = work(&transaction)?;
            transaction.commit()?;
            Ok(value)
        });
        task.await.map_err(ApiError::internal)?
    }
}

/// A type that a query's rows are read into.
pub(crate) trait Record: Sized {
    /// What a 404 calls it.
    const NAME: &'static str;

    fn from_row(row: &Row) -> rusqlite::Result<Self>;

    fn all(db: &Connection, sql: &str, params: impl Params) -> ApiResult<Vec<Self>> {
        Ok(db.prepare_cached(sql)?.query_map(params, Self::from_row)?.collect::<Result<_, _>>()?)
    }

    fn one(db: &Connection, sql: &str, params: impl Params) -> ApiResult<Self> {
        Self::all(db, sql, params)?.pop().ok_or(ApiError::NotFound(Self::NAME))
    }
}

/// Lets an id be stored as its number, or an enum as a word for each variant.
macro_rules! sql_column {
    ($id:ident) => {
        impl rusqlite::ToSql for $id {
            fn to_sql(&self, slot: rusqlite::types::Assign) -> rusqlite::Result<()> {
                self.0.to_sql(slot)
            }
        }

        impl rusqlite::types::FromSql for $id {
            fn column_result(
                value: rusqlite::types::ValueRef<'_>,
            ) -> rusqlite::types::FromSqlResult<Self> {
                rusqlite::types::FromSql::column_result(value).map(Self)
            }
        }
    };
    ($name:ident { $($variant:ident => $word:literal),+ }) => {
        impl rusqlite::ToSql for $name {
            fn to_sql(&self, slot: rusqlite::types::Assign) -> rusqlite::Result<()> {
                match self { $(Self::$variant => $word.to_sql(slot)),+ }
            }
        }

        impl rusqlite::types::FromSql for $name {
            fn column_result(
                value: rusqlite::types::ValueRef<'_>,
            ) -> rusqlite::types::FromSqlResult<Self> {
                match value.as_str()? {
                    $($word => Ok(Self::$variant),)+
                    _ => Err(rusqlite::types::FromSqlError::InvalidType),
                }
            }
        }
    };
}
pub(crate) use sql_column;
