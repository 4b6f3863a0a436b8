//! The value that `sparda::tools!()` expands to.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use http::HeaderMap;
use sparda_core::{
    config::{Config, ConfigError},
    manifest::Manifest,
};
use tracing::Span;

/// Makes a call's span a child of the trace that the headers name.
pub(crate) type SpanHook = Arc<dyn Fn(&Span, &HeaderMap) + Send + Sync>;

/// The contents of the app's files, by the names that `sparda.json` gives them.
pub(crate) type Texts = BTreeMap<String, String>;

/// The app's own templates, parsed.
pub(crate) trait TemplateEngine: Send + Sync {
    /// The variables that a template mentions.
    fn variables(&self, template: &str) -> Vec<&str>;

    fn fill(&self, template: &str, values: &serde_json::Value) -> Result<String, String>;
}

type ParseTemplates = fn(&Texts) -> Result<Box<dyn TemplateEngine>, String>;

/// An app's generated tools and its `sparda.json`, ready to be mounted.
///
/// `sparda::tools!()` makes one. Most apps mount it as it is; these methods supply what is known
/// only at run time.
///
/// ```
/// # fn adjust(tools: sparda_runtime::Tools, key_from_vault: String) -> sparda_runtime::Tools {
/// tools.base_path("/v2").var("SPARDA_KEY", key_from_vault)
/// # }
/// ```
#[must_use = "tools do nothing until they are mounted"]
pub struct Tools {
    pub(crate) manifest: Manifest,
    pub(crate) config: Result<Config, ConfigError>,
    pub(crate) files: &'static [(&'static str, &'static str)],
    pub(crate) on_span: Option<SpanHook>,
    pub(crate) parse_templates: Option<ParseTemplates>,
    variables: HashMap<String, String>,
}

impl Tools {
    /// What `tools!()` calls. `files` holds the pages and templates that the config names.
    #[doc(hidden)]
    pub fn __new(
        manifest: Manifest,
        config: &str,
        files: &'static [(&'static str, &'static str)],
    ) -> Self {
        Self {
            manifest,
            config: Config::parse(config),
            files,
            on_span: None,
            parse_templates: None,
            variables: HashMap::new(),
        }
    }

    /// Lets SPARDA's own tests try many configurations on one compiled app.
    #[cfg(feature = "testing")]
    #[doc(hidden)]
    pub fn __configure(mut self, edit: impl FnOnce(&mut Config)) -> Self {
        if let Ok(config) = &mut self.config {
            edit(config);
        }
        self
    }

    /// Supplies the prefix of routes that are nested under a path known only at run time.
    pub fn base_path(self, prefix: impl Into<String>) -> Self {
        self.var("SPARDA_BASE_PATH", prefix)
    }

    /// Sets one of SPARDA's environment variables for this mount alone: a key that comes from a
    /// secret store, or a setting in a test.
    pub fn var(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    /// Calls `hook` with each tool call's span, before it is entered, and the headers that the app
    /// will be sent. They hold the caller's `traceparent`, whether it came as a header or in
    /// `_meta`, so this is the place for `tracing-opentelemetry`'s `set_parent`.
    pub fn on_span(mut self, hook: impl Fn(&Span, &HeaderMap) + Send + Sync + 'static) -> Self {
        self.on_span = Some(Arc::new(hook));
        self
    }

    /// A variable's value. An empty one counts as unset, as deployment templates leave them so.
    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        let value = self.variables.get(name).cloned().or_else(|| std::env::var(name).ok())?;
        Some(value.trim().to_owned()).filter(|value| !value.is_empty())
    }
}
