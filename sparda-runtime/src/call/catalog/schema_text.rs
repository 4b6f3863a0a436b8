//! The text of a tool's schema.

use std::{borrow::Cow, ops::Deref, sync::OnceLock};

use serde_json::Value;
use sparda_core::manifest::{self, SharedType};

/// A whole JSON Schema.
///
/// A generated schema only refers to the types that it shares with others. They are added at first
/// use, so that thousands of tools cost nothing at startup.
pub(crate) struct SchemaText {
    own: Cow<'static, str>,
    shared: &'static [SharedType],
    whole: OnceLock<String>,
    parsed: OnceLock<Box<Value>>,
}

impl SchemaText {
    pub(super) fn generated(own: &'static str, shared: &'static [SharedType]) -> Self {
        Self { shared, ..own.into() }
    }

    /// Nothing is kept, so this is for work that reads every tool's schema once.
    pub(crate) fn to_value(&self) -> Value {
        manifest::whole_schema(&self.own, self.shared)
    }

    /// It is kept, so this is for work that comes back to one schema many times.
    pub(crate) fn parsed(&self) -> &Value {
        self.parsed.get_or_init(|| serde_json::from_str(self).unwrap_or_default())
    }
}

impl<T: Into<Cow<'static, str>>> From<T> for SchemaText {
    fn from(whole: T) -> Self {
        Self { own: whole.into(), shared: &[], whole: OnceLock::new(), parsed: OnceLock::new() }
    }
}

impl Deref for SchemaText {
    type Target = str;

    fn deref(&self) -> &str {
        if self.shared.is_empty() {
            return &self.own;
        }
        self.whole.get_or_init(|| manifest::whole_schema(&self.own, self.shared).to_string())
    }
}
