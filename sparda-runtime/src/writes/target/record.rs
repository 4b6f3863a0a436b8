//! Where a reply has its record, and that record its id.
//!
//! Many apps wrap a record, as in `{"data": {…}}`, or name it: `{"task": {…}, "comments": […]}`.

use sparda_core::path;

use crate::{
    base::{
        json::{Json, raw},
        text::stems,
    },
    call::catalog::Tool,
};

/// The names under which apps wrap a record of any kind.
pub(in crate::writes) const WRAPPERS: [&str; 3] = ["data", "record", "result"];

/// As many as in `{"data": {"task": {…}}}`.
pub(in crate::writes) const MOST_WRAPPERS: usize = 2;

/// Whether a reply of `tool` may wrap its record in a member of this name. For `/users/5/tasks/7`,
/// `task` does and `user` does not.
pub(in crate::writes) fn is_wrapper(name: &str, tool: &Tool) -> bool {
    if WRAPPERS.contains(&name) {
        return true;
    }
    let Some(route) = tool.route() else { return false };
    let mut segments = route.template.as_str().rsplit('/');
    let noun = segments.find(|it| !it.is_empty() && path::params(it).next().is_none());
    noun.is_some_and(|noun| stems(noun).eq(stems(name)))
}

/// The id of the record that a `reply` of `tool` says was created, as JSON. `param` is what a path
/// calls it.
pub(in crate::writes) fn new_id<'a>(reply: &'a str, tool: &Tool, param: &str) -> Option<&'a str> {
    id_within(reply, tool, param, MOST_WRAPPERS)
}

/// A record that has an id of its own wraps nothing, and any id deeper down is another record's,
/// such as the owner's.
fn id_within<'a>(record: &'a str, tool: &Tool, param: &str, wrappers: usize) -> Option<&'a str> {
    let mut own = [param, "id"].into_iter().filter_map(|name| raw::field(record, name));
    if let Some(id) = own.find(|id| as_text(id).is_some()) {
        return Some(id);
    }
    if wrappers == 0 || raw::kind(record) != raw::Kind::Object {
        return None;
    }
    let mut wrapped = raw::members(record).filter(|member| is_wrapper(&member.name(), tool));
    wrapped.find_map(|member| id_within(member.value, tool, param, wrappers - 1))
}

/// Whether [`new_id`] looks at this JSON pointer.
pub(super) fn may_be_new_id(pointer: &str, tool: &Tool, param: &str) -> bool {
    let names: Vec<_> = pointer.split('/').skip(1).collect();
    let Some((field, wrappers)) = names.split_last() else { return false };
    [param, "id"].contains(field)
        && wrappers.len() <= MOST_WRAPPERS
        && wrappers.iter().all(|name| is_wrapper(name, tool))
}

/// An id as it stands in a path.
pub(in crate::writes) fn as_text(id: &str) -> Option<String> {
    Json::from_valid(id, 0).ok()?.as_scalar().map(str::to_owned)
}
