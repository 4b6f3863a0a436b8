//! The template `resource`.

use super::{dialect::Dialect, fill, pairs, string, structs};
use crate::{
    base::{json::Json, refusal::Refusal, text::words},
    call::catalog::Catalog,
    discovery::{
        generate::{Host, rust},
        invalid,
    },
};

const TABLE: &str = include_str!("templates/table.rs.in");

pub(super) fn write(
    _: &Host,
    _: &Catalog,
    dialect: &Dialect,
    args: &Json<'_>,
) -> Result<String, Refusal> {
    const IN_USE: &str = "BTreeMap Clone Deserialize HttpResponse Json Mutex MutexGuard Option Path \
        PoisonError Result Router S Send Serialize Status StatusCode String Sync Vec";
    let name = string(args, "name");
    let type_name = rust::pascal(name).map_err(invalid)?;
    if IN_USE.split(' ').any(|used| used == type_name) {
        return Err(invalid(format_args!(
            "`name`: the module needs another `{type_name}`. Add a word."
        )));
    }
    if pairs(args, "fields").any(|(name, _)| words(name) == ["id"]) {
        return Err(invalid("`fields`: leave out `id`, which every resource has."));
    }
    let plural = args.get("plural").and_then(Json::as_str).map_or_else(|| plural(name), Into::into);
    rust::snake(&plural).map_err(invalid)?;
    let path = format!("/{}", words(&plural).join("-"));
    let (item, _) = dialect.path(&format!("{path}/{{id}}"))?;
    let fields = structs::lines("Deserialize", &structs::fields(pairs(args, "fields"))?);
    let table = fill(TABLE, &[("Name", &type_name), ("serde", dialect.serde), ("fields", &fields)]);
    let pieces: [(_, &str); _] = [
        ("Name", &type_name),
        ("noun", &words(name).join(" ")),
        ("nouns", &words(&plural).join(" ")),
        ("path", &rust::literal(&path)),
        ("item", &rust::literal(&item)),
        ("table", table.trim_end()),
    ];
    Ok(fill(dialect.resource, &pieces))
}

/// The regular English plural. The `plural` argument is for the others.
fn plural(noun: &str) -> String {
    match noun.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o', 'u'])) {
        Some(stem) => format!("{stem}ies"),
        None if ["s", "x", "ch", "sh"].iter().any(|end| noun.ends_with(end)) => format!("{noun}es"),
        None => format!("{noun}s"),
    }
}
