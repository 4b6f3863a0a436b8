//! The structs in generated code.

use super::dialect::Dialect;
use crate::{
    base::refusal::Refusal,
    discovery::{generate::rust, invalid},
};

/// Rocket's derive for a query, which has attributes of its own in place of serde's.
pub(super) const FROM_FORM: &str = "FromForm";

pub(super) struct Field {
    pub(super) ident: String,
    pub(super) rust_type: String,
    /// The name in requests and replies, where Rust spells it otherwise.
    wire_name: Option<String>,
}

/// A struct's fields in the order given, from their names and types.
pub(super) fn fields<'a>(
    pairs: impl Iterator<Item = (&'a str, &'a str)>,
) -> Result<Vec<Field>, Refusal> {
    let mut fields: Vec<Field> = Vec::new();
    for (name, rust_type) in pairs {
        let ident = rust::snake(name).map_err(invalid)?;
        if fields.iter().any(|field| field.ident == ident) {
            return Err(invalid(format_args!("Two fields would both be called `{ident}`.")));
        }
        let wire_name = (ident.trim_start_matches("r#") != name).then(|| rust::literal(name));
        let rust_type = rust::rust_type(rust_type).map_err(invalid)?;
        fields.push(Field { ident, rust_type, wire_name });
    }
    Ok(fields)
}

/// A whole struct, and a blank line.
pub(super) fn definition(dialect: &Dialect, name: &str, derive: &str, fields: &[Field]) -> String {
    let serde = if derive == FROM_FORM { "" } else { dialect.serde };
    format!("#[derive({derive})]\n{serde}struct {name} {{\n{}}}\n\n", lines(derive, fields))
}

/// What stands between the braces of a struct that has this derive.
pub(super) fn lines(derive: &str, fields: &[Field]) -> String {
    let rename = if derive == FROM_FORM { "field(name" } else { "serde(rename" };
    let mut lines = String::new();
    for Field { ident, rust_type, wire_name } in fields {
        if let Some(wire_name) = wire_name {
            lines += &format!("    #[{rename} = {wire_name})]\n");
        }
        lines += &format!("    {ident}: {rust_type},\n");
    }
    lines
}
