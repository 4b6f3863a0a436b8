//! `search`: the few tools that best fit some words, each on a line that is enough to call it from.

mod finders;
mod found;
mod index;
mod meaning;
mod profile;
mod terms;

use std::sync::Arc;

use tokio::sync::Mutex;

use self::{found::Found, index::Index};
use super::invalid;
use crate::{
    base::{json::Fields, refusal::Refusal},
    call::catalog::{Catalog, Snapshot},
};

/// The index of the tools as they last were. It is built at the first search after a change.
#[derive(Default)]
pub(super) struct Search(Mutex<Option<(Arc<Snapshot>, Arc<Index>)>>);

impl Search {
    pub(super) async fn answer(&self, catalog: &Catalog, words: &str) -> Result<Fields, Refusal> {
        if words.is_empty() {
            return Err(invalid(r#"`command` is missing: expected words, like "refund order"."#));
        }
        let found = self.find(catalog, words).await?;
        let note = if found.best_is_disabled {
            Some("The best match is disabled: see sparda_list_disabled_tools.")
        } else {
            found.matches.is_empty().then_some("Nothing matches. Try other words, or action list.")
        };
        Ok(Fields::default()
            .with("matches", found.matches)
            .with_some("first", found.first)
            .with_some("also", Some(found.also).filter(|also| !also.is_empty()))
            .with_some("note", note))
    }

    pub(super) async fn find(&self, catalog: &Catalog, words: &str) -> Result<Found, Refusal> {
        let index = self.index(catalog).await?;
        Ok(Found::new(&index, words))
    }

    async fn index(&self, catalog: &Catalog) -> Result<Arc<Index>, Refusal> {
        let mut last = self.0.lock().await;
        let snapshot = catalog.snapshot();
        if let Some((_, index)) = last.as_ref().filter(|(of, _)| Arc::ptr_eq(of, &snapshot)) {
            return Ok(index.clone());
        }
        // Reading thousands of schemas would stall the app's other requests on this thread.
        let building = tokio::task::spawn_blocking(|| {
            let index = Arc::new(Index::new(&snapshot));
            (snapshot, index)
        });
        let built = building.await.map_err(|error| Refusal::new(500, error))?;
        Ok(last.insert(built).1.clone())
    }
}
