//! A value that a step of a plan takes from an earlier step's reply:
//! `{"$step": 1, "$field": "/id"}`.

use crate::base::{
    json::{
        Json, diff,
        raw::{self, Kind},
    },
    refusal::Refusal,
    text::excerpt,
};

const STEP: &str = "$step";
const FIELD: &str = "$field";
const LONGEST_FIELD: usize = 128;
/// A few bytes of reference, used many times, must not stand for a request of any size.
const LONGEST_VALUE: usize = 4096;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Reference {
    /// Where it stands among the arguments, such as `body.category_id`.
    pub(crate) place: String,
    /// From 1.
    pub(crate) step: usize,
    /// A JSON pointer into that step's reply.
    pub(crate) pointer: String,
}

pub(crate) fn is_reference(value: &Json<'_>) -> bool {
    value.members().len() == 2 && value.get(STEP).is_some() && value.get(FIELD).is_some()
}

/// Puts what `value_of` gives in place of each reference in `arguments`.
pub(crate) fn replace_all(
    arguments: &mut Json<'_>,
    mut value_of: impl FnMut(Reference) -> Result<Json<'static>, Refusal>,
) -> Result<(), Refusal> {
    replace(arguments, "", &mut value_of)
}

fn replace(
    value: &mut Json<'_>,
    place: &str,
    value_of: &mut impl FnMut(Reference) -> Result<Json<'static>, Refusal>,
) -> Result<(), Refusal> {
    if is_reference(value) {
        *value = value_of(Reference::read(value, place)?)?;
        return Ok(());
    }
    match value {
        Json::Object(members) => {
            for (name, member) in members.iter_mut().filter(|(_, it)| has_parts(it)) {
                replace(member, &diff::join(place, &excerpt(name, 64)), value_of)?;
            }
        }
        Json::Array(items) => {
            for (index, item) in items.iter_mut().enumerate().filter(|(_, it)| has_parts(it)) {
                replace(item, &format!("{place}[{index}]"), value_of)?;
            }
        }
        _ => {}
    }
    Ok(())
}

fn has_parts(value: &Json<'_>) -> bool {
    matches!(value, Json::Object(_) | Json::Array(_))
}

impl Reference {
    /// Whether arguments with this text can hold a reference, which is quicker than looking.
    pub(crate) fn may_be_in(arguments: &str) -> bool {
        arguments.contains(STEP)
    }

    fn read(value: &Json<'_>, place: &str) -> Result<Self, Refusal> {
        let step = value.get(STEP).and_then(Json::as_scalar).and_then(|step| step.parse().ok());
        match (step, value.get(FIELD).and_then(Json::as_str)) {
            (Some(step @ 1..), Some(pointer)) if is_pointer(pointer) => {
                Ok(Self { place: place.to_owned(), step, pointer: pointer.to_owned() })
            }
            _ => {
                let example = format!(r#"{{"{STEP}": 1, "{FIELD}": "/id"}}"#);
                Err(Refusal::new(
                    400,
                    format_args!("`{place}`: expected a reference like {example}."),
                ))
            }
        }
    }

    /// The field as a person would write it, such as `owner.id`.
    pub(crate) fn field(&self) -> String {
        match self.pointer.strip_prefix('/') {
            Some(path) => path.replace('/', "."),
            None => "reply".to_owned(),
        }
    }

    /// What stands for it in a request that is shown.
    pub(crate) fn placeholder(&self) -> String {
        format!("{{step {}: {}}}", self.step, self.field())
    }

    pub(crate) fn is_in_body(&self) -> bool {
        self.place.split(['.', '[']).next() == Some("body")
    }

    /// Its value in a `reply`. Only a short string, a number or a boolean counts: an object or a list could
    /// bring in anything, and the person who approved the step has not seen it.
    pub(crate) fn value_in(&self, reply: &str) -> Option<Json<'static>> {
        let mut value = reply;
        for token in self.pointer.split('/').skip(1) {
            value = match raw::kind(value) {
                Kind::Array => raw::items(value).nth(token.parse().ok()?)?,
                _ => raw::field(value, &token.replace("~1", "/").replace("~0", "~"))?,
            };
        }
        let value = Json::from_valid(value, 0).ok()?;
        (value.as_scalar()?.len() <= LONGEST_VALUE).then(|| value.into_owned())
    }
}

fn is_pointer(text: &str) -> bool {
    text.len() <= LONGEST_FIELD && (text.is_empty() || text.starts_with('/'))
}
