//! A web page as the text that a reader sees, which takes a fraction of the tokens of its source.

use http::header::CONTENT_TYPE;

use crate::{
    base::json::{JsonText, raw},
    exchange::backend::Reply,
};

/// The converter gives each cell a line and drops empty ones, which would shift a table's columns.
const CELLS: [(&str, &str); 5] =
    [("<td", " | <span"), ("<th>", " | "), ("<th ", " | <span "), ("</td>", ""), ("</th>", "")];

/// Ends any tag that was left open. Without it, each one would be followed to the page's end.
const LAST_COMMENT: &str = r#"<!-- >">'> -->"#;

/// `None` unless the reply is HTML.
pub(super) fn readable(reply: &Reply) -> Option<JsonText> {
    let data = reply.json().filter(|data| raw::kind(data) == raw::Kind::String)?;
    let media_type = reply.headers.get(CONTENT_TYPE)?.as_bytes().get(..9)?;
    if !media_type.eq_ignore_ascii_case(b"text/html") {
        return None;
    }
    let mut page = raw::string(data)?.into_owned() + LAST_COMMENT;
    for (tag, replacement) in CELLS {
        page = page.replace(tag, replacement);
    }
    Some(JsonText::of(nanohtml2text::html2text(&page).replace("\r\n", "\n").trim()))
}
