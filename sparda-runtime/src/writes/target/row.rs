//! Finds one record inside a larger reply, by the ids in a write's path.
//!
//! A month's `items` and its `budgets` may each have a row 5, and a person who is shown the wrong
//! one approves the wrong thing. So a list is searched only if it has the name that the path gives
//! it, and a row counts only if no other has its id.

use std::{borrow::Cow, collections::HashMap};

use sparda_core::path::{self, Part};

use super::record::WRAPPERS;
use crate::base::{
    json::raw::{self, Kind},
    text::words,
};

/// What apps call the list in a page of results, or add to a list's name, besides [`WRAPPERS`].
const WORDS_FOR_A_LIST: [&str; 4] = ["entrie", "item", "list", "row"];
/// How many objects may be wrapped around a list.
const DEEPEST: usize = 3;

/// One `/items/{id}` of a path.
#[derive(Clone)]
pub(super) struct Key {
    pub(super) list: String,
    pub(super) id: String,
    param: String,
    /// The read is of this very list, so its reply need not name it.
    is_read_itself: bool,
}

/// A member's name, or `None` for an element of a list.
pub(super) type Descent = Vec<Option<String>>;

pub(super) struct Row<'a> {
    pub(super) json: &'a str,
    /// The way to it from the top of the reply.
    pub(super) at: Descent,
}

/// The keys in `template` below its first `depth` segments. `values` are those of all its
/// parameters. There are none unless each parameter there is a whole segment.
pub(super) fn keys(template: &str, depth: usize, values: &[String]) -> Vec<Key> {
    let segments: Vec<_> = template.split('/').collect();
    let above = path::params(&segments[..depth.min(segments.len())].join("/")).count();
    let mut ids = values.iter().skip(above);
    let mut keys = Vec::new();
    for (index, segment) in segments.iter().enumerate().skip(depth) {
        match path::parts(segment).collect::<Vec<_>>()[..] {
            [] | [Part::Literal(_)] => {}
            [Part::Param(param)] => keys.extend(ids.next().map(|id| Key {
                list: segments[index - 1].to_owned(),
                id: id.clone(),
                param: param.to_owned(),
                is_read_itself: index == depth,
            })),
            _ => return Vec::new(),
        }
    }
    keys
}

/// Searches one reply. Each list is indexed once, however many rows are wanted from it.
pub(super) struct Finder<'a> {
    reply: &'a str,
    /// By the address of the value that holds the list, the list's name and the parameter's.
    indexes: HashMap<(usize, String, String), Index<'a>>,
}

#[derive(Default)]
struct Index<'a> {
    at: Descent,
    /// `None` where several rows have the id.
    rows: HashMap<Cow<'a, str>, Option<&'a str>>,
}

impl<'a> Finder<'a> {
    pub(super) fn new(reply: &'a str) -> Self {
        Self { reply, indexes: HashMap::new() }
    }

    pub(super) fn find(&mut self, keys: &[Key]) -> Option<Row<'a>> {
        let mut row = Row { json: self.reply, at: Vec::new() };
        for key in keys {
            let name = (row.json.as_ptr().addr(), key.list.clone(), key.param.clone());
            let index = self.indexes.entry(name).or_insert_with(|| Index::of(row.json, key));
            row.json = (*index.rows.get(key.id.as_str())?)?;
            row.at.extend(index.at.iter().cloned().chain([None]));
        }
        Some(row)
    }
}

impl<'a> Index<'a> {
    fn of(holder: &'a str, key: &Key) -> Self {
        let Some(list) = list_in(holder, key) else { return Self::default() };
        let mut rows = HashMap::new();
        let field = raw::items(list.json).next().and_then(|row| id_field(row, &key.param));
        for row in raw::items(list.json) {
            let id = match &field {
                Some(field) => raw::field(row, field),
                // A list of tags, say, where each is its own id.
                None => Some(row),
            };
            if let Some(id) = id {
                let id = raw::string(id).unwrap_or(id.into());
                rows.entry(id).and_modify(|twin| *twin = None).or_insert(Some(row));
            }
        }
        Self { at: list.at, rows }
    }
}

fn list_in<'a>(holder: &'a str, key: &Key) -> Option<Row<'a>> {
    if raw::kind(holder) == Kind::Array {
        return key.is_read_itself.then(|| Row { json: holder, at: Vec::new() });
    }
    let mut lists = Vec::new();
    collect_lists(holder, &[], &mut lists);
    let wanted = gist(&key.list);
    // A record that has an id is no page of results.
    let may_be_unnamed = key.is_read_itself && raw::field(holder, "id").is_none();
    let mut ranked = Vec::new();
    for list in lists {
        let name = gist(list.at.last()?.as_deref()?);
        let rank = match name.strip_prefix(&wanted) {
            Some("") => 0,
            Some(rest) if may_name_any_list(rest) => 1,
            _ if may_be_unnamed && may_name_any_list(&name) => 2,
            _ => continue,
        };
        ranked.push(((rank, list.at.len()), list));
    }
    let best = ranked.iter().map(|(rank, _)| *rank).min()?;
    ranked.retain(|(rank, _)| *rank == best);
    if ranked.len() == 1 { ranked.pop().map(|(_, list)| list) } else { None }
}

fn may_name_any_list(word: &str) -> bool {
    WRAPPERS.contains(&word) || WORDS_FOR_A_LIST.contains(&word)
}

fn collect_lists<'a>(object: &'a str, at: &[Option<String>], lists: &mut Vec<Row<'a>>) {
    if raw::kind(object) != Kind::Object || at.len() == DEEPEST {
        return;
    }
    for member in raw::members(object) {
        let at = [at, &[Some(member.name().into_owned())]].concat();
        match raw::kind(member.value) {
            Kind::Array => lists.push(Row { json: member.value, at }),
            _ => collect_lists(member.value, &at, lists),
        }
    }
}

/// The member of a `row` that a path's `param` stands for: its namesake, or else `id`.
fn id_field(row: &str, param: &str) -> Option<String> {
    if raw::kind(row) != Kind::Object {
        return None;
    }
    let wanted = gist(param);
    let mut names = raw::members(row).map(|member| member.name().into_owned());
    let namesake = names.find(|name| gist(name) == wanted);
    namesake.or_else(|| wanted.ends_with("id").then(|| "id".to_owned()))
}

/// A name without its case, separators and plural.
fn gist(name: &str) -> String {
    words(name).iter().map(|word| word.trim_end_matches('s')).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What the read at the first `depth` segments of `template` shows of the record 5.
    fn find<'a>(template: &str, depth: usize, reply: &'a str) -> Option<&'a str> {
        let values = vec!["5".to_owned(); path::params(template).count()];
        Finder::new(reply).find(&keys(template, depth + 1, &values)).map(|row| row.json)
    }

    #[test]
    fn a_row_is_taken_from_the_list_that_the_path_names() {
        let month = r#"{"id":5,"budgets":[{"id":5,"b":1}],"items":[{"id":4},{"id":5}],
            "incomeEntries":[{"id":"5"}],"tags":["4","5"]}"#;
        let found = |list| find(&format!("/months/{{month}}/{list}/{{id}}"), 2, month);
        assert_eq!(found("items"), Some(r#"{"id":5}"#));
        assert_eq!(found("budgets"), Some(r#"{"id":5,"b":1}"#));
        assert_eq!(found("income"), Some(r#"{"id":"5"}"#));
        assert_eq!(found("tags"), Some(r#""5""#));
        assert_eq!(found("notes"), None);
    }

    #[test]
    fn a_list_may_be_the_reply_or_a_page_in_it() {
        for reply in [r#"[{"id":5}]"#, r#"{"data":[{"id":5}]}"#, r#"{"a":{"users":[{"id":5}]}}"#] {
            assert_eq!(find("/users/{user_id}", 1, reply), Some(r#"{"id":5}"#), "{reply}");
        }
        let nested = r#"[{"id":5,"keys":[{"id":1,"keyId":5}]}]"#;
        assert_eq!(find("/users/{id}/keys/{key_id}", 1, nested), Some(r#"{"id":1,"keyId":5}"#));
    }

    #[test]
    fn nothing_is_guessed() {
        let replies = [
            r#"[{"id":5,"a":1},{"id":5,"a":2}]"#,
            r#"{"data":[],"included":[{"id":5}]}"#,
            r#"{"deleted_users":[{"id":5}]}"#,
            r#"{"a":{"users":[{"id":5}]},"b":{"users":[{"id":5}]}}"#,
            r#"[{"owner_id":5}]"#,
        ];
        for reply in replies {
            assert_eq!(find("/users/{id}", 1, reply), None, "{reply}");
        }
        assert_eq!(find("/users/{name}", 1, r#"[{"id":5}]"#), None);
    }
}
