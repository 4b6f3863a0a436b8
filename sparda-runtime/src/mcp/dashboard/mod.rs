//! The operator's dashboard: one page, which holds no data and asks for it with the operator key.

mod data;

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderName, HeaderValue, header::CONTENT_SECURITY_POLICY};
use sha2::{Digest, Sha256};

use super::{Response, respond};

pub(super) fn page() -> Response {
    PAGE.response()
}

/// Each imports only those above it. `shapes.d.ts` has the types of what the app sends them.
const MODULES: &str = concat!(
    include_str!("elements.js"),
    include_str!("words.js"),
    include_str!("lists.js"),
    include_str!("server.js"),
    include_str!("values.js"),
    include_str!("stories.js"),
    include_str!("telling.js"),
    include_str!("events.js"),
    include_str!("sync.js"),
    include_str!("summary.js"),
    include_str!("steps.js"),
    include_str!("review.js"),
    include_str!("writes.js"),
    include_str!("figures.js"),
    include_str!("tools.js"),
    include_str!("page.js"),
);

const STYLE: &str =
    concat!(include_str!("base.css"), include_str!("board.css"), include_str!("review.css"));

static PAGE: LazyLock<Page> = LazyLock::new(Page::assemble);

struct Page {
    html: String,
    policy: HeaderValue,
}

impl Page {
    fn assemble() -> Self {
        // A browser hashes both with Unix line ends, whichever the checkout has.
        let style = STYLE.replace("\r\n", "\n");
        let script = one_script();
        let [style_hash, script_hash] =
            [&style, &script].map(|text| BASE64_STANDARD.encode(Sha256::digest(text)));
        // With no trusted types, the browser refuses to turn any string into markup.
        let policy = format!(
            "default-src 'none'; script-src 'sha256-{script_hash}'; style-src 'sha256-{style_hash}'; \
             connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; \
             frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
        );
        let html = include_str!("page.html")
            .replacen("<!-- style -->", &format!("<style>{style}</style>"), 1)
            .replacen("<!-- script -->", &format!("<script type=\"module\">{script}</script>"), 1);
        Self { html, policy: policy.try_into().expect("the policy is plain ASCII") }
    }

    fn response(&'static self) -> Response {
        let mut response = respond(200, "text/html; charset=utf-8", self.html.as_str());
        let headers = response.headers_mut();
        headers.insert(CONTENT_SECURITY_POLICY, self.policy.clone());
        for (name, value) in [
            // The key is in the page's memory, which must not come back with the Back button.
            ("cache-control", "no-store"),
            ("cross-origin-opener-policy", "same-origin"),
            ("referrer-policy", "same-origin"),
            ("x-content-type-options", "nosniff"),
            ("x-frame-options", "DENY"),
        ] {
            headers.insert(HeaderName::from_static(name), HeaderValue::from_static(value));
        }
        response
    }
}

/// Joined, the modules share a scope and need no imports. Each import must fit on one line.
fn one_script() -> String {
    let lines: Vec<_> = MODULES.lines().filter(|line| !line.starts_with("import ")).collect();
    lines.join("\n")
}
