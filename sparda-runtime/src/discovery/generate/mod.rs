//! `generate`: Rust from a template. It returns text and writes nothing.

mod builtin;
mod own;
mod rust;

use serde_json::{Map, Value, json};
use sparda_core::schema;

use self::builtin::BUILTINS;
use super::{browse::Command, invalid, unknown};
use crate::{
    base::{
        json::{Fields, Json},
        refusal::Refusal,
        settings::SetupError,
        text,
        tools::{TemplateEngine, Texts, Tools},
    },
    call::catalog::Catalog,
    exchange::arguments::Schema,
};

/// The most JSON in a template's arguments.
const LARGEST_ARGUMENTS: usize = 32 << 10;

pub(super) struct Templates {
    /// The app's own, which take the place of built-in ones of the same name.
    own: Texts,
    own_engine: Option<Box<dyn TemplateEngine>>,
    host: Host,
}

/// What templates need to know of the app.
pub(super) struct Host {
    pub(super) framework: Option<&'static str>,
    /// The path of MCP.
    pub(super) endpoint: String,
    pub(super) nesting: usize,
}

impl Templates {
    /// The app's templates are parsed now, so that a mistake is found by whoever made it.
    pub(super) fn new(tools: &Tools, own: Texts, host: Host) -> Result<Self, SetupError> {
        let own_engine = tools.parse_templates.map(|parse| parse(&own)).transpose();
        let own_engine = own_engine.map_err(|error| {
            SetupError(format!("a template in sparda.json is invalid: {error}"))
        })?;
        Ok(Self { own, own_engine, host })
    }

    pub(super) fn answer(
        &self,
        catalog: &Catalog,
        name: &str,
        mut args: Json<'_>,
    ) -> Result<Fields, Refusal> {
        if name.is_empty() {
            return Ok(Fields::default().with("templates", self.listing()));
        }
        if args.to_text().len() > LARGEST_ARGUMENTS {
            let limit = text::size(LARGEST_ARGUMENTS);
            return Err(invalid(format_args!("A template's `args` can be at most {limit}.")));
        }
        let schema = self.schema(name).ok_or_else(|| unknown("template", name, self.names()))?;
        Schema::new(schema).validate(&mut args, self.host.nesting)?;
        let code = match (self.own_engine(name), builtin::find(name)) {
            (Some(engine), _) => {
                let values = serde_json::from_str(&args.to_text()).map_err(invalid)?;
                engine.fill(name, &values).map_err(|cause| invalid(text::excerpt(&cause, 400)))?
            }
            (None, Some(builtin)) => builtin.code(&self.host, catalog, &args)?,
            (None, None) => return Err(unknown("template", name, self.names())),
        };
        Ok(Fields::default().with("code", code))
    }

    fn names(&self) -> impl Iterator<Item = &str> + Clone {
        let builtins = BUILTINS.iter().map(|builtin| builtin.name);
        let builtins = builtins.filter(|name| !self.own.contains_key(*name));
        builtins.chain(self.own.keys().map(String::as_str))
    }

    fn listing(&self) -> Vec<Command<'_>> {
        let command = |name| {
            let about = match self.own.get(name) {
                Some(source) => opening_comment(source).unwrap_or_default(),
                None => builtin::find(name)?.help.to_owned(),
            };
            let help = format!("({}) {about}", schema::signature(&self.schema(name)?));
            Some(Command { name, help: help.trim_end().to_owned() })
        };
        self.names().filter_map(command).collect()
    }

    /// An app's template takes the variables that it mentions. Only rendering shows which it needs.
    fn schema(&self, name: &str) -> Option<Value> {
        let Some(engine) = self.own_engine(name) else {
            return builtin::find(name).map(|builtin| (builtin.schema)());
        };
        let variables = engine.variables(name).into_iter();
        let properties: Map<_, _> = variables.map(|name| (name.to_owned(), json!({}))).collect();
        Some(json!({ "type": "object", "properties": properties, "additionalProperties": false }))
    }

    fn own_engine(&self, name: &str) -> Option<&dyn TemplateEngine> {
        if self.own.contains_key(name) { self.own_engine.as_deref() } else { None }
    }
}

/// A template's help is the comment that it starts with.
fn opening_comment(source: &str) -> Option<String> {
    let (comment, _) = source.trim_start().strip_prefix("{#")?.split_once("#}")?;
    Some(comment.trim_matches('-').split_whitespace().collect::<Vec<_>>().join(" "))
}
