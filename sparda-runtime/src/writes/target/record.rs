//! Where a reply has its record, and that record its id.

use crate::base::json::{Json, raw};

/// The names under which apps wrap what they answer with, as in `{"data": {…}}`.
pub(in crate::writes) const WRAPPERS: [&str; 3] = ["data", "record", "result"];

/// The id of the record that a `reply` says was created, as JSON. `param` is what a path calls it.
pub(in crate::writes) fn new_id<'a>(reply: &'a str, param: &str) -> Option<&'a str> {
    places_of_id(param).into_iter().find_map(|(wrapper, name)| {
        let record = match wrapper {
            Some(wrapper) => raw::field(reply, wrapper)?,
            None => reply,
        };
        raw::field(record, name).filter(|id| as_text(id).is_some())
    })
}

/// Whether [`new_id`] looks at this JSON pointer.
pub(super) fn may_be_new_id(pointer: &str, param: &str) -> bool {
    places_of_id(param).into_iter().any(|(wrapper, name)| match wrapper {
        Some(wrapper) => pointer == format!("/{wrapper}/{name}"),
        None => pointer == format!("/{name}"),
    })
}

/// An id as it stands in a path.
pub(in crate::writes) fn as_text(id: &str) -> Option<String> {
    Json::from_valid(id, 0).ok()?.as_scalar().map(str::to_owned)
}

/// Each wrapper and field, the best first. A reply that has an id of its own wraps nothing, and any
/// id deeper down is another record's, such as the owner's.
fn places_of_id(param: &str) -> Vec<(Option<&'static str>, &str)> {
    let mut places = vec![(None, param), (None, "id")];
    for wrapper in WRAPPERS {
        places.extend([(Some(wrapper), param), (Some(wrapper), "id")]);
    }
    places
}
