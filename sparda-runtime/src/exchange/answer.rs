//! What a call answers: `{ok, status, data}`, and whatever else its stages added.

use rmcp::model::{ContentBlock, ResourceContents};
use serde::Serialize;

use super::{held::Hold, shape::fit::Abridged};
use crate::base::{
    json::{self, Fields, JsonText, portable},
    refusal::Refusal,
};

#[derive(Clone, Debug)]
pub(crate) struct Answer {
    standing: Standing,
    fields: Fields,
    pub(crate) data: Option<JsonText>,
    /// Images, audio and other bytes, which MCP carries beside the text.
    pub(crate) attachments: Vec<ContentBlock>,
    /// The replies that it gives a URI for.
    pub(crate) holds: Vec<Hold>,
}

#[derive(Clone, Copy, Debug)]
enum Standing {
    Status(u16),
    Ok,
    Undecided,
}

impl From<Refusal> for Answer {
    fn from(Refusal { status, message, details }: Refusal) -> Self {
        let fields = Fields::default().with("error", message).followed_by(details);
        Self { fields, ..Self::new(status) }
    }
}

impl Answer {
    fn start(standing: Standing) -> Self {
        Self {
            standing,
            fields: Fields::default(),
            data: None,
            attachments: Vec::new(),
            holds: Vec::new(),
        }
    }

    /// An answer with an HTTP status, the app's or SPARDA's own.
    pub(crate) fn new(status: u16) -> Self {
        Self::start(Standing::Status(status))
    }

    /// A meta-tool's success, where a status would only cost tokens.
    pub(crate) fn ok() -> Self {
        Self::start(Standing::Ok)
    }

    /// Neither a success nor an error, yet.
    pub(crate) fn undecided(state: &str) -> Self {
        Self::start(Standing::Undecided).with("state", state)
    }

    pub(crate) fn with(mut self, key: &'static str, value: impl Serialize) -> Self {
        self.fields = self.fields.with(key, value);
        self
    }

    /// Adds the field only if there is a value for it.
    pub(crate) fn with_some(mut self, key: &'static str, value: Option<impl Serialize>) -> Self {
        self.fields = self.fields.with_some(key, value);
        self
    }

    pub(crate) fn with_data(mut self, data: JsonText) -> Self {
        self.data = Some(data);
        self
    }

    /// Sets the data to what was kept of an earlier reply.
    pub(crate) fn recalling(mut self, data: Option<Abridged>) -> Self {
        let is_cut = data.as_ref().is_some_and(|data| data.is_cut);
        self.data = data.map(|data| data.json);
        self.with_some("abridged", is_cut.then_some(true))
    }

    pub(crate) fn status(&self) -> u16 {
        match self.standing {
            Standing::Status(status) => status,
            Standing::Ok => 200,
            Standing::Undecided => 202,
        }
    }

    pub(crate) fn is_error(&self) -> bool {
        self.status() >= 400
    }

    /// Whether it may also go as `structuredContent`, which some clients show in place of the
    /// content. Claude Code then rounds its numbers, and Codex drops the media beside it.
    /// Gemini's API fails a whole request for a `$ref` key in a structured result.
    pub(crate) fn may_be_structured(&self) -> bool {
        self.attachments.iter().all(is_link)
            && self.fields.iter().all(|(_, json)| portable::is_portable(json))
            && self.data.as_ref().is_none_or(JsonText::is_portable)
    }

    /// For a client whose revision has no links. The URI of a held file is in the text too.
    pub(crate) fn remove_links(&mut self) {
        self.attachments.retain(|block| !is_link(block));
    }

    /// The whole envelope.
    pub(crate) fn to_json(&self) -> String {
        let mut json = String::with_capacity(self.size_hint());
        self.write_json(&mut json);
        json
    }

    pub(crate) fn size_hint(&self) -> usize {
        let fields: usize = self.fields.iter().map(|(key, json)| key.len() + json.len() + 4).sum();
        fields + self.data.as_ref().map_or(0, |data| data.len()) + 40
    }

    /// The size of the files and media that it carries.
    pub(crate) fn attached_bytes(&self) -> usize {
        self.attachments.iter().map(size_of_content).sum()
    }

    pub(crate) fn write_json(&self, out: &mut String) {
        out.extend(self.text().parts());
    }

    pub(crate) fn text(&self) -> Text<'_> {
        let data = self.data.as_ref();
        let standing = match self.standing {
            Standing::Status(200) => SUCCESS,
            Standing::Status(status) => &format!(r#"{{"ok":{},"status":{status}"#, status < 400),
            Standing::Ok => r#"{"ok":true"#,
            Standing::Undecided => r#"{"ok":false,"status":202"#,
        };
        if standing == SUCCESS && self.fields.is_empty() {
            return Text { head: None, data };
        }
        let mut head = String::with_capacity(128);
        head.push_str(standing);
        self.fields.write(&mut head);
        Text { head: Some(head), data }
    }
}

const SUCCESS: &str = r#"{"ok":true,"status":200"#;
const SUCCESS_ESCAPED: &[u8] = br#"{\"ok\":true,\"status\":200"#;

/// An answer's envelope, ready to be written in either of the forms that a result has.
pub(crate) struct Text<'a> {
    /// The envelope up to its data: an object that is still open. `None` stands for [`SUCCESS`].
    head: Option<String>,
    data: Option<&'a JsonText>,
}

impl Text<'_> {
    pub(crate) fn parts(&self) -> [&str; 4] {
        let head = self.head.as_deref().unwrap_or(SUCCESS);
        match self.data {
            Some(data) => [head, r#","data":"#, data, "}"],
            None => [head, "", "", "}"],
        }
    }

    /// Writes it as it stands inside a JSON string, which is how it travels as text content.
    pub(crate) fn push_escaped(&self, out: &mut Vec<u8>) {
        match &self.head {
            Some(head) => json::push_escaped(out, head),
            None => out.extend(SUCCESS_ESCAPED),
        }
        if let Some(data) = self.data {
            out.extend(br#",\"data\":"#);
            data.push_escaped(out);
        }
        out.push(b'}');
    }
}

fn is_link(block: &ContentBlock) -> bool {
    matches!(block, ContentBlock::ResourceLink(_))
}

fn size_of_content(block: &ContentBlock) -> usize {
    match block {
        ContentBlock::Image(image) => image.data.len(),
        ContentBlock::Audio(audio) => audio.data.len(),
        ContentBlock::Resource(embedded) => match &embedded.resource {
            ResourceContents::TextResourceContents { text, .. } => text.len(),
            ResourceContents::BlobResourceContents { blob, .. } => blob.len(),
            _ => 0,
        },
        _ => 0,
    }
}
