//! Turns `--arg` options into a tool's arguments.
//!
//! A plain value is sent as a string. The runtime knows the schema, and converts it where a string
//! will not do, so `zip=01234` stays text and `id=7` becomes a number.

use std::{collections::BTreeMap, str::FromStr};

use serde_json::{Value, value::RawValue};

#[derive(Clone)]
pub(super) struct Argument {
    path: Vec<String>,
    json: String,
}

impl FromStr for Argument {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE, or NAME:=JSON")?;
        let (name, json) = match name.strip_suffix(':') {
            Some(name) => {
                let json: &RawValue = serde_json::from_str(value).map_err(|e| e.to_string())?;
                (name, json.get().to_owned())
            }
            None => (name, Value::from(value).to_string()),
        };
        let path: Vec<_> = name.split('.').map(str::to_owned).collect();
        if path.iter().any(String::is_empty) || path.len() > 64 {
            return Err("expected a name such as `id` or `body.note`".to_owned());
        }
        Ok(Self { path, json })
    }
}

pub(super) fn to_json(arguments: &[Argument]) -> Result<String, String> {
    object(&arguments.iter().collect::<Vec<_>>(), 0)
}

/// The object that `arguments` describe, below the `depth` names that they all start with.
fn object(arguments: &[&Argument], depth: usize) -> Result<String, String> {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for argument in arguments {
        by_name.entry(argument.path[depth].as_str()).or_default().push(*argument);
    }
    let members = by_name.into_iter().map(|(name, group)| {
        let ends_here = group.iter().filter(|argument| argument.path.len() == depth + 1);
        let values: Vec<_> = ends_here.map(|argument| argument.json.as_str()).collect();
        let value = match values[..] {
            [] => object(&group, depth + 1)?,
            _ if values.len() < group.len() => {
                return Err(format!("`{name}` is given both whole and in parts"));
            }
            [only] => only.to_owned(),
            _ => format!("[{}]", values.join(",")),
        };
        Ok(format!("{}:{value}", Value::from(name)))
    });
    Ok(format!("{{{}}}", members.collect::<Result<Vec<_>, _>>()?.join(",")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_nest_repeat_and_take_json() {
        let json =
            |all: &[&str]| to_json(&all.iter().map(|it| it.parse().unwrap()).collect::<Vec<_>>());
        assert_eq!(
            json(&["id=007", "b.t=x=\"", "b.t=y", "b.n:=null", "b.big:=1e400"]).unwrap(),
            r#"{"b":{"big":1e400,"n":null,"t":["x=\"","y"]},"id":"007"}"#
        );
        assert!(json(&["b=1", "b.c=2"]).unwrap_err().contains("`b` is given both"));
        for wrong in ["id", "=1", "a..b=1", "a:={"] {
            assert!(wrong.parse::<Argument>().is_err(), "{wrong}");
        }
    }
}
