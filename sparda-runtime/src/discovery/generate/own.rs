//! The app's own templates, which tera renders.
//!
//! tera is over a megabyte of code. The only way to it is [`Tools::__with_templates`], so the
//! linker leaves it out of an app that never calls that.

use std::io::{self, Write};

use tera::{Context, ErrorKind, Kwargs, State, Tera, Value};

use super::rust::{self, Filtered};
use crate::base::tools::{TemplateEngine, Texts, Tools};

const NOT_A_WORD: &str = "The template prints a value as it is, which only a word or a \
    number can be. To print other text, a template uses the `literal` or `doc` filter.";

type Filter = fn(&str) -> Filtered;

const FILTERS: [(&str, Filter); 6] = [
    ("snake", rust::snake),
    ("pascal", rust::pascal),
    ("path", rust::path),
    ("type", rust::rust_type),
    ("literal", |text| Ok(rust::literal(text))),
    ("doc", |text| Ok(rust::doc(text))),
];

impl Tools {
    /// What `tools!()` calls if the config names any templates.
    #[doc(hidden)]
    pub fn __with_templates(mut self) -> Self {
        self.parse_templates = Some(parse);
        self
    }
}

fn parse(templates: &Texts) -> Result<Box<dyn TemplateEngine>, String> {
    let mut tera = Tera::new();
    // Every name ends in the empty suffix.
    tera.autoescape_on([""]);
    tera.set_escape_fn(only_a_word);
    for (name, filter) in FILTERS {
        tera.register_filter(name, move |text: &str, _: Kwargs, _: &State| {
            filter(text).map(|code| Value::safe_string(&code)).map_err(tera::Error::message)
        });
    }
    tera.add_raw_templates(templates).map_err(|error| error.to_string())?;
    Ok(Box::new(tera))
}

/// No one escaping suits code, strings and comments alike, so what needs any is refused.
fn only_a_word(value: &str, out: &mut dyn Write) -> io::Result<()> {
    if value.chars().all(rust::is_word_character) || value.parse::<f64>().is_ok() {
        out.write_all(value.as_bytes())
    } else {
        Err(io::ErrorKind::InvalidInput.into())
    }
}

impl TemplateEngine for Tera {
    fn variables(&self, template: &str) -> Vec<&str> {
        self.get_template_variables(template).into_iter().flatten().collect()
    }

    fn fill(&self, template: &str, values: &serde_json::Value) -> Result<String, String> {
        let context = Context::from_serialize(values).map_err(cause)?;
        self.render(template, &context).map_err(cause)
    }
}

fn cause(error: tera::Error) -> String {
    match error.kind() {
        ErrorKind::RenderingError(report) => report.message().to_owned(),
        // The output is a string, so only the escaping can have failed.
        ErrorKind::Io(_) => NOT_A_WORD.to_owned(),
        _ => error.to_string(),
    }
}
