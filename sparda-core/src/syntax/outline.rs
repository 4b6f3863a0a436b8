//! Finds a file's items among its tokens, and names them.

use super::tokens::{Kind, Token, inside, siblings, text_at};

/// Deeper nesting than any real code has, and shallow enough for the stack.
pub(super) const MAX_DEPTH: usize = 64;

/// An item at any depth.
pub(super) struct Item<'t, 'a> {
    /// `Order`, `admin::Api::list`, `impl FromRequest for Valid`. Items under different `cfg`s
    /// share one.
    pub name: String,
    /// `fn`, `struct`, `use` and so on, or `!` for a macro's call.
    pub keyword: &'a str,
    /// The outer attributes and doc comments.
    pub attributes: &'t [Token<'a>],
    pub is_public: bool,
    /// What follows the visibility.
    pub tokens: &'t [Token<'a>],
    /// Where the braces that end the item open in `tokens`.
    pub body: Option<usize>,
    /// The index of the module, `impl`, trait or function around it.
    pub parent: Option<usize>,
}

impl<'t, 'a> Item<'t, 'a> {
    /// The item without its body.
    pub(super) fn head(&self) -> &'t [Token<'a>] {
        &self.tokens[..self.body.unwrap_or(self.tokens.len())]
    }

    /// Whether any of it lies between these two offsets of the file.
    pub(super) fn overlaps(&self, start: usize, end: usize) -> bool {
        self.attributes.first().unwrap_or(&self.tokens[0]).offset < end
            && self.tokens[self.tokens.len() - 1].offset >= start
    }
}

/// Every item that is not for tests alone, each before those inside it.
pub(super) fn outline<'t, 'a>(tokens: &'t [Token<'a>]) -> Vec<Item<'t, 'a>> {
    let mut items = Vec::new();
    collect(tokens, None, "", 0, &mut items);
    items
}

fn collect<'t, 'a>(
    tokens: &'t [Token<'a>],
    parent: Option<usize>,
    prefix: &str,
    depth: usize,
    items: &mut Vec<Item<'t, 'a>>,
) {
    let in_function = parent.is_some_and(|parent| items[parent].keyword == "fn");
    for statement in statements(tokens) {
        let (attributes, rest) = split_attributes(statement);
        let is_public = text_at(rest, 0) == "pub";
        let tokens = match is_public {
            true if text_at(rest, 1) == "(" => &rest[1 + rest[1].width..],
            true => &rest[1..],
            false => rest,
        };
        let Some((keyword, own_name)) = classify(tokens) else { continue };
        if (in_function && keyword == "!") || is_for_tests(attributes) {
            continue;
        }
        let body = siblings(tokens).last().filter(|&at| tokens[at].text == "{");
        let name = format!("{prefix}{own_name}");
        items.push(Item { name, keyword, attributes, is_public, tokens, body, parent });
        if let Some(body) = body
            && matches!(keyword, "mod" | "impl" | "trait" | "fn")
            && depth < MAX_DEPTH
        {
            let scope = own_name.rsplit(' ').next().unwrap_or_default();
            let (parent, prefix) = (Some(items.len() - 1), format!("{prefix}{scope}::"));
            collect(inside(tokens, body), parent, &prefix, depth + 1, items);
        }
    }
}

/// Splits a file into items, or a block into statements.
pub(super) fn statements<'t, 'a>(tokens: &'t [Token<'a>]) -> Vec<&'t [Token<'a>]> {
    let (mut statements, mut start, mut at) = (Vec::new(), 0, 0);
    while at < tokens.len() {
        let token = &tokens[at];
        at += token.width;
        let ends = match token.text.as_bytes() {
            [b';'] => true,
            [b'{'] => tokens.get(at).is_some_and(|next| match next.kind {
                Kind::Word => !matches!(next.text, "else" | "in" | "as"),
                Kind::Doc => true,
                _ => matches!(next.text, "#" | "{"),
            }),
            [b'['] => text_at(tokens, start) == "#" && text_at(tokens, start + 1) == "!",
            _ => false,
        };
        if ends || at >= tokens.len() {
            statements.push(&tokens[start..at]);
            start = at;
        }
    }
    statements
}

/// Separates the leading attributes and doc comments from what they are on.
pub(super) fn split_attributes<'t, 'a>(
    tokens: &'t [Token<'a>],
) -> (&'t [Token<'a>], &'t [Token<'a>]) {
    let mut at = 0;
    loop {
        at += match &tokens[at..] {
            [Token { kind: Kind::Doc, .. }, ..] => 1,
            [Token { text: "#", .. }, Token { text: "[", width, .. }, ..] => 1 + width,
            _ => return tokens.split_at(at),
        };
    }
}

fn classify<'a>(tokens: &[Token<'a>]) -> Option<(&'a str, String)> {
    let mut at = 0;
    loop {
        let (word, next) = (text_at(tokens, at), text_at(tokens, at + 1));
        let name = match word {
            "async" | "unsafe" | "default" => None,
            "const" if matches!(next, "fn" | "async" | "unsafe" | "extern") => None,
            "extern" if next == "crate" => return Some(("use", String::new())),
            "extern" => {
                at += usize::from(next.starts_with('"'));
                None
            }
            "use" => Some(String::new()),
            "impl" => Some(impl_name(&tokens[at + 1..])),
            "macro_rules" => Some(format!("{}!", text_at(tokens, at + 2))),
            "fn" | "struct" | "enum" | "union" | "type" | "trait" | "mod" | "const" | "static" => {
                let is_raw = next == "r" && text_at(tokens, at + 2) == "#";
                Some(if is_raw { text_at(tokens, at + 3) } else { next }.to_owned())
            }
            _ if next == "::" => {
                at += 1;
                None
            }
            _ => return (next == "!" && word != "#").then(|| ("!", format!("{word}!(..)"))),
        };
        if let Some(name) = name {
            return Some((word, name));
        }
        at += 1;
    }
}

/// `impl Trait for Type`, without paths and generics.
fn impl_name(header: &[Token]) -> String {
    let (mut words, mut angles) = (vec!["impl"], 0);
    for at in siblings(header) {
        match header[at] {
            Token { text: "where" | "{", .. } => break,
            Token { text: "<", .. } => angles += 1,
            Token { text: ">", .. } => angles -= 1,
            Token { kind: Kind::Word, text, .. }
                if angles == 0 && text_at(header, at + 1) != "::" =>
            {
                words.push(text);
            }
            _ => {}
        }
    }
    words.join(" ")
}

fn is_for_tests(attributes: &[Token]) -> bool {
    attributes.windows(3).any(|window| {
        window[2].text == "test"
            && (window[0].text == "cfg" || matches!(window[1].text, "[" | "::"))
    })
}
