//! Takes out of a reply what must not leave the app: the fields in a tool's `redact`, and the
//! secrets in a read that nobody chose.
//!
//! What can be cut out or masked is. A reply in which it cannot be found for sure, such as a table
//! with its column names apart from its rows, is withheld whole.

mod database;
mod edit;
mod rules;

use std::borrow::Cow;

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{
    HeaderMap, HeaderValue,
    header::{CONTENT_TYPE, LINK, LOCATION},
};
use rmcp::model::{ContentBlock, ResourceContents};

use self::rules::Rules;
use crate::{
    base::{
        json::{self, JsonText},
        text::{mask, secrets},
    },
    exchange::{
        backend::{Content, Failure, Reply},
        held,
    },
};

/// How files begin whose text is compressed, and so cannot be searched: ZIP, gzip, PDF, zstd, xz,
/// bzip2 and 7z.
const COMPRESSED: [&[u8]; 7] =
    [b"PK\x03\x04", b"\x1f\x8b", b"%PDF", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh", b"7z\xbc\xaf"];

/// In a file that is not all text, shorter stretches of it come about by chance.
const SHORTEST_TEXT: usize = 20;

const FIELDS_REMOVED: &str = "Redacted fields were removed, so this is not a whole copy.";

const HOW_TO_CHOOSE: &str = "A person can choose this tool to get its replies whole: \
    `\"expose\": true` in its entry in sparda.json, or `#[sparda::tool]` on its handler.";

/// An edited reply carries its explanation in this header, through the flywheel and on to the result.
pub(crate) const EXPLANATION: http::HeaderName = http::HeaderName::from_static("sparda-masked");

/// How a reply was edited.
#[derive(Clone, Copy, Default)]
struct Masked {
    /// A field is gone, with no `***` in its place.
    removed: bool,
    redacted: bool,
    secrets: bool,
}

/// Why a whole reply must not leave.
#[derive(Clone, Copy)]
enum Withheld {
    Redacted,
    Secrets,
    Database,
}

/// What must not leave in one tool's replies.
pub(crate) struct Secrecy<'a> {
    pub(crate) fields: &'a [Cow<'static, str>],
    /// Whether to hide whatever looks like a secret too.
    pub(crate) masks_secrets: bool,
}

pub(crate) fn applies(secrecy: &Secrecy<'_>) -> bool {
    !secrecy.fields.is_empty() || secrecy.masks_secrets
}

pub(crate) fn redact(mut reply: Reply, secrecy: &Secrecy<'_>) -> Result<Reply, Failure> {
    let rules = Rules::new(secrecy.fields, secrecy.masks_secrets);
    match apply(&mut reply, &rules) {
        Ok(()) => Ok(reply),
        Err(withheld) => {
            Err(Failure::Unreadable { status: reply.status, reason: withheld.reason() })
        }
    }
}

fn apply(reply: &mut Reply, rules: &Rules) -> Result<(), Withheld> {
    let mut masked = Masked::default();
    match &reply.content {
        Content::Empty => {}
        Content::Binary { media_type, bytes } => check_file(media_type, bytes, rules)?,
        Content::Json(text) => {
            if rules.masks_secrets && text.strip_prefix('"').is_some_and(database::is_dump) {
                return Err(Withheld::Database);
            }
            let media_type = reply.headers.get(CONTENT_TYPE).map(HeaderValue::as_bytes);
            let is_stream = media_type.is_some_and(|name| name.starts_with(b"text/event-stream"));
            let edited = edit::edit(text, rules, is_stream)?;
            masked = edited.masked;
            if let Some(text) = edited.text {
                // With nothing left of a success, a refusal says more than `***` does.
                if reply.is_success() && text.trim_matches('"') == mask::HIDDEN {
                    return Err(if masked.redacted {
                        Withheld::Redacted
                    } else {
                        Withheld::Secrets
                    });
                }
                reply.content = Content::Json(JsonText::assembled(text));
            }
        }
    }
    for block in &reply.attachments {
        check_attachment(block, rules)?;
    }
    mask_addresses(&mut reply.headers, rules, &mut masked);
    if let Some(explanation) = masked.explanation().and_then(|text| text.parse().ok()) {
        reply.headers.insert(EXPLANATION, explanation);
    }
    Ok(())
}

fn check_attachment(block: &ContentBlock, rules: &Rules) -> Result<(), Withheld> {
    if let ContentBlock::Resource(embedded) = block
        && let ResourceContents::BlobResourceContents { blob, mime_type, .. } = &embedded.resource
    {
        let bytes = BASE64_STANDARD.decode(blob).map_err(|_| Withheld::Redacted)?;
        return check_file(mime_type.as_deref().unwrap_or_default(), &bytes, rules);
    }
    let is_media = matches!(block, ContentBlock::Image(_) | ContentBlock::Audio(_));
    if !is_media && rules.mentions_field(json::to_string(block).as_bytes()) {
        return Err(Withheld::Redacted);
    }
    Ok(())
}

/// A file cannot be edited, so it leaves whole or not at all.
fn check_file(media_type: &str, bytes: &[u8], rules: &Rules) -> Result<(), Withheld> {
    if rules.masks_secrets && database::is_file(bytes) {
        return Err(Withheld::Database);
    }
    if ["image/", "audio/", "video/"].iter().any(|kind| media_type.starts_with(kind)) {
        return Ok(());
    }
    let is_compressed = COMPRESSED.iter().any(|start| bytes.starts_with(start));
    if rules.has_fields() && (is_compressed || rules.mentions_field(bytes)) {
        return Err(Withheld::Redacted);
    }
    if rules.masks_secrets && !is_compressed && has_secrets(bytes, rules) {
        return Err(Withheld::Secrets);
    }
    Ok(())
}

fn has_secrets(file: &[u8], rules: &Rules) -> bool {
    let (text, _, has_other_bytes) = encoding_rs::UTF_8.decode(file);
    let shortest = if has_other_bytes { SHORTEST_TEXT } else { 0 };
    let mut stretches = text.split(char::REPLACEMENT_CHARACTER).filter(|it| it.len() >= shortest);
    rules.has_secret_column(&text) || stretches.any(|it| secrets::find(it).next().is_some())
}

/// The query of an address in a header can repeat a field, or carry a token.
fn mask_addresses(headers: &mut HeaderMap, rules: &Rules, masked: &mut Masked) {
    for (name, value) in headers {
        if name != LOCATION && name != LINK {
            continue;
        }
        let address = String::from_utf8_lossy(value.as_bytes());
        // There may be several links, and a fragment can hold pairs too.
        let mut pairs = address.split(['?', '&', '#']).skip(1);
        let shown = if pairs.any(|pair| sets_field(pair, rules)) {
            masked.redacted = true;
            mask::HIDDEN.to_owned()
        } else if rules.masks_secrets {
            let shown = if name == LINK { masked_links(&address) } else { mask::text(&address) };
            masked.secrets |= shown != address;
            shown
        } else {
            continue;
        };
        *value = shown.parse().unwrap_or(HeaderValue::from_static(mask::HIDDEN));
    }
}

/// Most links lead to other pages. Each address ends at its `>`.
fn masked_links(links: &str) -> String {
    let mut parts = Vec::new();
    for part in links.split('>') {
        let mut shown = part.to_owned();
        let found: Vec<_> = secrets::find_beside_cursors(part).collect();
        for secret in found.into_iter().rev() {
            shown.replace_range(secret, mask::HIDDEN);
        }
        parts.push(shown);
    }
    parts.join(">")
}

fn sets_field(pair: &str, rules: &Rules) -> bool {
    pair.split_once('=').is_some_and(|(name, _)| rules.mentions_field(name.as_bytes()))
}

/// What a result tells the agent, if anything in its reply was masked. A field that was removed is
/// worth a word only in a download, which may be kept as a backup.
pub(super) fn explanation(reply: &Reply) -> Option<&str> {
    let explanation = reply.headers.get(EXPLANATION)?.to_str().ok()?;
    (explanation != FIELDS_REMOVED || held::is_download(&reply.headers)).then_some(explanation)
}

/// Marks the `headers` of a reply that is made from `part` as edited, if `part` was.
pub(crate) fn pass_on(part: &Reply, headers: &mut HeaderMap) {
    if let Some(explanation) = part.headers.get(EXPLANATION) {
        headers.insert(EXPLANATION, explanation.clone());
    }
}

impl Masked {
    fn explanation(self) -> Option<String> {
        let what = match (self.redacted, self.secrets) {
            (false, false) => return self.removed.then(|| FIELDS_REMOVED.to_owned()),
            (true, false) => "may hold a redacted field",
            (false, true) => "looks like a secret",
            (true, true) => "may hold a redacted field or looks like a secret",
        };
        let meaning = format!("`***` stands for what {what}. Never write it back.");
        Some(if self.secrets { format!("{meaning} {HOW_TO_CHOOSE}") } else { meaning })
    }
}

impl Withheld {
    fn reason(self) -> String {
        match self {
            Self::Redacted => {
                "was withheld: it may hold a redacted field, in a form that cannot be edited."
                    .into()
            }
            Self::Secrets => format!("was withheld: it may hold secrets. {HOW_TO_CHOOSE}"),
            Self::Database => format!("was withheld: it is a copy of a database. {HOW_TO_CHOOSE}"),
        }
    }
}
