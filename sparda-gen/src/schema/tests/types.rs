//! Types that are both compiled with the real serde and read as source.

#![allow(dead_code, clippy::enum_variant_names)]

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet, HashMap, VecDeque},
    net::{IpAddr, Ipv4Addr, SocketAddr},
    num::{NonZero, NonZeroI8, NonZeroU16},
    ops::Range,
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_with::{
    DefaultOnNull, DeserializeFromStr, DisplayFromStr, DurationSeconds, OneOrMany, PickFirst,
    SerializeDisplay, base64::Base64, hex::Hex, serde_as, skip_serializing_none,
};
use validator::Validate;

#[derive(Serialize, Deserialize)]
pub(super) struct Integers(u8, i8, u16, i16, u32, i32, u64, i64, usize);

#[derive(Serialize, Deserialize)]
pub(super) struct Scalars {
    flag: bool,
    ratio: f64,
    letter: char,
    text: Cow<'static, str>,
    path: PathBuf,
    nothing: (),
    r#type: Arc<str>,
    count: NonZeroU16,
    step: NonZeroI8,
    size: NonZero<u8>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Containers {
    list: VecDeque<Option<u8>>,
    set: BTreeSet<String>,
    fixed: [bool; 2],
    pair: (String, Box<i8>),
    map: HashMap<String, Vec<u8>>,
    by_color: BTreeMap<Color, bool>,
    by_number: BTreeMap<i64, Id>,
    outcome: Result<u8, String>,
    span: Range<u8>,
    extra: serde_json::Value,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Foreign {
    id: uuid::Uuid,
    at: chrono::DateTime<chrono::Utc>,
    day: chrono::NaiveDate,
    local: chrono::NaiveDateTime,
    #[serde(with = "chrono::serde::ts_seconds_option", default)]
    seen: Option<chrono::DateTime<chrono::Utc>>,
    address: IpAddr,
    v4: Ipv4Addr,
    socket: SocketAddr,
    wait: Duration,
}

#[derive(Serialize, Deserialize, Default)]
pub(super) struct Id(u32);

#[derive(Serialize, Deserialize)]
pub(super) struct Unit;

#[derive(Serialize, Deserialize, Default)]
pub(super) struct Point {
    x: i8,
    y: Option<i8>,
}

#[derive(Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "SCREAMING-KEBAB-CASE")]
pub(super) enum Color {
    DarkRed,
    #[serde(rename = "green", alias = "verde")]
    Green,
    #[serde(skip)]
    Hidden,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Renamed {
    first_name: String,
    #[serde(rename = "surname", alias = "family", alias = "last")]
    last_name: String,
    #[serde(alias = "nick")]
    nick_name: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all(serialize = "UPPERCASE", deserialize = "kebab-case"))]
pub(super) struct Lopsided {
    #[serde(rename(serialize = "out", deserialize = "in"))]
    one_way: u8,
    two_words: u8,
    #[serde(skip_serializing)]
    password: String,
    #[serde(skip_deserializing)]
    computed: u8,
    #[serde(skip)]
    cache: Id,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    tags: Vec<String>,
}

const PAGE: u8 = 4 * 5;

fn page() -> u8 {
    PAGE
}

#[derive(Serialize, Deserialize)]
pub(super) struct Defaults {
    #[serde(default = "page")]
    size: u8,
    #[serde(default)]
    point: Point,
    all: AllDefault,
}

#[derive(Serialize, Deserialize, Default)]
#[serde(default)]
pub(super) struct AllDefault {
    a: u8,
    b: String,
}

#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Transparent {
    inner: Option<u8>,
    #[serde(skip)]
    marker: (),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Opaque(Option<u8>);

#[derive(Serialize, Deserialize)]
pub(super) struct Absences {
    transparent: Transparent,
    newtype: Opaque,
    boxed: Box<Option<u8>>,
    skipped: Skipping,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Skipping(u8, #[serde(skip)] bool, String);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", rename_all_fields = "camelCase")]
pub(super) enum External {
    NoData,
    #[serde(alias = "single")]
    OneValue(u8),
    TwoValues(u8, String),
    WithFields {
        some_field: bool,
    },
    #[serde(rename_all = "UPPERCASE")]
    Loud {
        some_field: Option<u8>,
    },
    Empty {},
    NoValues(),
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type")]
pub(super) enum Internal {
    #[serde(alias = "none")]
    Nothing,
    Wrapped(Point),
    Fields {
        radius: f64,
    },
    Map(BTreeMap<String, bool>),
    Nested(Adjacent),
    Marker(Unit),
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "t", content = "c")]
pub(super) enum Adjacent {
    Nothing,
    One(String),
    Maybe(Option<u8>),
    Two(u8, bool),
    Fields { a: u8 },
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Untagged {
    Nothing,
    Number(u8),
    Names(Vec<String>),
    Fields { a: bool },
}

#[derive(Serialize, Deserialize)]
pub(super) enum PartlyUntagged {
    Auto,
    Exact(u8),
    #[serde(untagged)]
    Flag(bool),
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind")]
pub(super) enum WithOther {
    Known {
        a: u8,
    },
    #[serde(other)]
    Other,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "object", rename = "user")]
pub(super) struct TaggedStruct {
    id: Id,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Flattened {
    id: u8,
    #[serde(flatten)]
    point: Point,
    #[serde(flatten)]
    action: Adjacent,
}

#[derive(Serialize, Deserialize)]
pub(super) struct FlattenedMap {
    id: u8,
    #[serde(flatten)]
    rest: BTreeMap<String, bool>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct FlattenedChoices {
    #[serde(flatten)]
    point: Option<Point>,
    #[serde(flatten)]
    color: Color,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Page<T, M = Id> {
    items: Vec<T>,
    meta: M,
}

pub(super) type Pages<T> = Page<Page<T, bool>>;
pub(super) type Generic = (Pages<Color>, Page<Point>);

#[derive(Serialize, Deserialize)]
pub(super) struct Tree {
    children: Vec<Self>,
    link: Option<Box<Link>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Link {
    weight: u8,
    #[serde(flatten)]
    to: Tree,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Formula {
    Not(Box<Formula>),
    And(Box<Formula>, Box<Formula>),
    Is(bool),
}

#[derive(Serialize, Deserialize, Clone)]
#[serde(try_from = "u8", into = "String")]
pub(super) struct Converted {
    level: u8,
}

impl From<u8> for Converted {
    fn from(level: u8) -> Self {
        Self { level }
    }
}

impl From<Converted> for String {
    fn from(it: Converted) -> Self {
        it.level.to_string()
    }
}

#[cfg_attr(any(unix, not(unix)), derive(Serialize, Deserialize), serde(rename_all = "PascalCase"))]
pub(super) struct Conditional {
    #[cfg_attr(not(doc), serde(default))]
    some_field: u8,
    #[cfg(doc)]
    absent: u8,
}

#[derive(serde_repr::Serialize_repr, serde_repr::Deserialize_repr)]
#[repr(i8)]
pub(super) enum Priority {
    Low = -1,
    Normal,
    High = 7,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Range<u8>")]
struct RangeDef {
    #[serde(rename = "from")]
    start: u8,
    #[serde(rename = "to")]
    end: u8,
}

fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(d: D) -> Result<Option<T>, D::Error> {
    Deserialize::deserialize(d).map(Some)
}

fn or_default<'de, T, D>(deserializer: D) -> Result<T, D::Error>
where
    T: Deserialize<'de> + Default,
    D: Deserializer<'de>,
{
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

mod commas {
    use serde::{Deserialize, Deserializer, Serializer};

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(d: D) -> Result<Vec<String>, D::Error> {
        let text: String = Deserialize::deserialize(d)?;
        Ok(text.split(',').map(str::to_owned).collect())
    }

    pub(super) fn serialize<S: Serializer>(list: &[String], s: S) -> Result<S::Ok, S::Error> {
        s.serialize_str(&list.join(","))
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Functions {
    #[serde(with = "RangeDef")]
    span: Range<u8>,
    #[serde(default, deserialize_with = "present")]
    note: Option<Option<String>>,
    #[serde(deserialize_with = "or_default")]
    count: u8,
    #[serde(with = "commas")]
    tags: Vec<String>,
    #[serde(default, with = "serde_with::rust::double_option")]
    limit: Option<Option<u8>>,
    #[serde(with = "either::serde_untagged")]
    either: either::Either<bool, Vec<u8>>,
}

#[serde_as]
#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
pub(super) struct Adapted {
    #[serde_as(as = "DisplayFromStr")]
    big: u64,
    #[serde_as(as = "Option<DurationSeconds>")]
    wait: Option<Duration>,
    #[serde_as(as = "Vec<(_, DisplayFromStr)>")]
    pairs: Vec<(u8, bool)>,
    #[serde_as(as = "BTreeMap<_, _>")]
    entries: Vec<(String, u8)>,
    #[serde_as(as = "OneOrMany<_>")]
    names: Vec<String>,
    #[serde_as(as = "PickFirst<(_, DisplayFromStr)>")]
    amount: i32,
    #[serde_as(as = "DefaultOnNull")]
    count: u8,
    #[serde_as(as = "Base64")]
    blob: Vec<u8>,
    #[serde_as(as = "Hex")]
    digest: Vec<u8>,
    note: Option<String>,
}

#[derive(DeserializeFromStr, SerializeDisplay)]
pub(super) struct Word(String);

impl std::str::FromStr for Word {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(Self(text.to_owned()))
    }
}

impl std::fmt::Display for Word {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

pub(super) struct ByHelper(Point);

impl<'de> Deserialize<'de> for ByHelper {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Helper {
            x: i8,
        }
        let Helper { x } = Helper::deserialize(deserializer)?;
        Ok(Self(Point { x, y: None }))
    }
}

impl Serialize for ByHelper {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

pub(super) struct ByVisitor(String);

impl<'de> Deserialize<'de> for ByVisitor {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl de::Visitor<'_> for Visitor {
            type Value = ByVisitor;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("a name or a number")
            }

            fn visit_u64<E>(self, number: u64) -> Result<ByVisitor, E> {
                Ok(ByVisitor(number.to_string()))
            }

            fn visit_str<E>(self, name: &str) -> Result<ByVisitor, E> {
                Ok(ByVisitor(name.to_owned()))
            }
        }
        deserializer.deserialize_any(Visitor)
    }
}

impl Serialize for ByVisitor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

const MOST_TAGS: u64 = 2;

#[derive(Serialize, Deserialize, Validate)]
pub(super) struct Bounded {
    #[validate(length(min = 2, max = 3))]
    name: String,
    #[validate(range(min = -1, max = 127))]
    age: Option<i16>,
    #[validate(range(exclusive_min = 0.0, max = 1.5))]
    ratio: f64,
    #[validate(length(min = 1, max = MOST_TAGS, message = "one or two"))]
    tags: Vec<bool>,
}
