//! Reads `sparda.json`, with errors that name the line and the fix.

use std::{collections::BTreeSet, ops::Range};

use jsonc_parser::{ParseOptions, ast, common::Ranged, errors::ParseError};

use super::{Config, VERSION, rules};
use crate::{order, suggest};

/// JSON as editors let people write it: with comments and trailing commas.
pub const DIALECT: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

impl Config {
    /// Parses the text of `sparda.json`, or returns its first problem.
    pub fn parse(text: &str) -> Result<Self, ConfigError> {
        Self::parse_reporting_all(text).map_err(|mut errors| errors.swap_remove(0))
    }

    /// Parses the text of `sparda.json`, or returns its problems, at least one, in their order.
    pub fn parse_reporting_all(text: &str) -> Result<Self, Vec<ConfigError>> {
        let root = parse_tree(text).map_err(|error| vec![error])?;
        check_version(text, &root).map_err(|error| vec![error])?;
        let mut errors = Vec::new();
        check_keys_are_unique(text, &root, &mut errors);
        if !errors.is_empty() {
            return Err(errors);
        }
        let config = jsonc_parser::parse_to_serde_value(text, &DIALECT)
            .map_err(|error| vec![ConfigError::from_parser(text, &error)])?;
        errors.extend(rules::violations(&config).into_iter().map(|violation| {
            ConfigError::new(text, span_of(&root, &violation.keys), violation.message)
        }));
        order::sort_by_key(&mut errors, |error| error.span.start);
        if errors.is_empty() { Ok(config) } else { Err(errors) }
    }
}

/// The bytes in `text` of the key that `keys` lead to, or of the last of them that exists.
pub fn span_of_key(text: &str, keys: &[&str]) -> Range<usize> {
    parse_tree(text).map_or(0..0, |root| span_of(&root, keys))
}

/// What is wrong with `sparda.json`, and where.
#[derive(Debug, thiserror::Error)]
#[error("sparda.json:{line}:{column}: {message}")]
pub struct ConfigError {
    /// The problem, and the fix where one is known.
    pub message: String,
    /// The offending bytes of the text.
    pub span: Range<usize>,
    line: usize,
    column: usize,
}

impl ConfigError {
    fn new(text: &str, span: Range<usize>, message: impl Into<String>) -> Self {
        let before = text.get(..span.start).unwrap_or(text).trim_start_matches('\u{feff}');
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        Self { message: message.into(), line, column, span }
    }

    fn from_parser(text: &str, error: &ParseError) -> Self {
        let message = error.kind().to_string();
        let message = with_suggestion(&message).unwrap_or(message);
        Self::new(text, error.range().start..error.range().end, message)
    }
}

/// Serde names an unknown key or value first and the known ones after it, all in backticks.
fn with_suggestion(message: &str) -> Option<String> {
    let message = message.replacen("unknown field", "unknown key", 1);
    let message = message.replacen("unknown variant", "unknown value", 1);
    let (problem, expected) = message.strip_prefix("unknown")?.rsplit_once(", expected ")?;
    let known = expected.split('`').skip(1).step_by(2);
    Some(match suggest::nearest(problem.split('`').nth(1)?, known) {
        Some(nearest) => format!("unknown{problem}; did you mean `{nearest}`?"),
        None => message,
    })
}

fn parse_tree(text: &str) -> Result<ast::Value<'_>, ConfigError> {
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &DIALECT)
        .map_err(|error| ConfigError::from_parser(text, &error))?;
    parsed.value.filter(|root| root.as_object().is_some()).ok_or_else(|| {
        ConfigError::new(text, 0..0, format!("expected an object: {{ \"version\": {VERSION} }}"))
    })
}

/// Comes before the other checks, since a newer format's keys would be reported as typos.
fn check_version(text: &str, root: &ast::Value) -> Result<(), ConfigError> {
    let number = root.as_object().and_then(|root| root.get_number("version"));
    let message = match number.and_then(|number| number.value.parse::<u32>().ok()) {
        Some(VERSION) => return Ok(()),
        Some(newer) if newer > VERSION => format!(
            "version {newer} is newer than this SPARDA, which reads version {VERSION}; \
             update `sparda` and `cargo-sparda`"
        ),
        _ => format!("expected `\"version\": {VERSION}`"),
    };
    Err(ConfigError::new(text, span_of(root, &["version"]), message))
}

fn check_keys_are_unique(text: &str, value: &ast::Value, errors: &mut Vec<ConfigError>) {
    let Some(object) = value.as_object() else { return };
    let mut seen = BTreeSet::new();
    for ast::ObjectProp { name, value, .. } in &object.properties {
        if !seen.insert(name.as_str()) {
            let message = format!("`{}` is given twice; keep one", name.as_str());
            errors.push(ConfigError::new(text, name.start()..name.end(), message));
        }
        check_keys_are_unique(text, value, errors);
    }
}

fn span_of(root: &ast::Value, keys: &[&str]) -> Range<usize> {
    let (mut value, mut span) = (root, root.start()..root.start() + 1);
    for key in keys {
        let Some(property) = value.as_object().and_then(|object| object.get(key)) else { break };
        (value, span) = (&property.value, property.name.start()..property.name.end());
    }
    span
}
