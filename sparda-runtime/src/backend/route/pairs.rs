//! Query strings and forms, spelled as the route's own extractor decodes them.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sparda_core::manifest::Pairs;

use super::Unsendable;
use crate::json::Json;

/// Everything but the characters that mean nothing in any part of a URL.
pub(super) const RESERVED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Appends the pairs for `value` under `key`.
pub(super) fn write(
    out: &mut String,
    key: &str,
    value: &Json<'_>,
    style: Pairs,
) -> Result<(), Unsendable> {
    write_encoded(out, &encode(key), value, style)
}

/// Appends the pairs for each member of an object.
pub(super) fn write_members(
    out: &mut String,
    value: &Json,
    style: Pairs,
) -> Result<(), Unsendable> {
    match value {
        Json::Object(members) => members.iter().try_for_each(|(k, v)| write(out, k, v, style)),
        Json::Null => Ok(()),
        _ => Err("must be an object"),
    }
}

fn write_encoded(
    out: &mut String,
    key: &str,
    value: &Json,
    style: Pairs,
) -> Result<(), Unsendable> {
    if let Some(scalar) = value.as_scalar() {
        out.extend([if out.is_empty() { "" } else { "&" }, key, "="]);
        out.extend(utf8_percent_encode(scalar, RESERVED));
        return Ok(());
    }
    match (value, style) {
        // Pairs have no null; leaving the key out is what an `Option` reads as `None`.
        (Json::Null, _) => Ok(()),
        (Json::Array(items), _) if items.contains(&Json::Null) => {
            Err("cannot hold null in a list, as a query or form has no way to say it")
        }
        (Json::Array(items), Pairs::Repeated | Pairs::Dotted)
            if items.iter().all(|item| item.as_scalar().is_some()) =>
        {
            items.iter().try_for_each(|item| write_encoded(out, key, item, style))
        }
        (Json::Array(items), Pairs::Brackets | Pairs::Dotted) => {
            let mut indexed = items.iter().enumerate();
            indexed
                .try_for_each(|(at, item)| write_encoded(out, &format!("{key}[{at}]"), item, style))
        }
        (Json::Object(members), Pairs::Brackets | Pairs::Dotted) => {
            members.iter().try_for_each(|(name, member)| {
                let key = match style {
                    Pairs::Dotted if name.contains(['.', '[', ']', ':']) => {
                        return Err("has a key with `.`, `:` or a bracket, which the app misreads");
                    }
                    _ if name.is_empty() => return Err("has an empty key, which the app misreads"),
                    // Bare digits would be read as an index, and lose their leading zero.
                    Pairs::Brackets if name.starts_with('0') && name != "0" => {
                        format!("{key}[%30{}]", encode(&name[1..]))
                    }
                    Pairs::Dotted => format!("{key}.{}", encode(name)),
                    _ => format!("{key}[{}]", encode(name)),
                };
                write_encoded(out, &key, member, style)
            })
        }
        (_, Pairs::Flat) => {
            Err("cannot hold a list or an object: the route reads only plain values")
        }
        _ => Err("cannot be nested: the route reads only plain values and lists of them"),
    }
}

fn encode(text: &str) -> std::borrow::Cow<'_, str> {
    utf8_percent_encode(text, RESERVED).into()
}
