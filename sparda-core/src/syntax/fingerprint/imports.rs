//! The `use` and `mod` lines that decide what the watched names mean.

use std::collections::BTreeSet;

use super::{Digest, Fingerprinter, Keep};
use crate::syntax::{
    outline::MAX_DEPTH,
    tokens::{Kind, Token, inside, split_commas},
};

impl Fingerprinter<'_, '_> {
    /// The fingerprint of the imports that the items so far rely on and of the re-exports of
    /// watched names, if there are any. Their order and grouping do not count.
    pub(in crate::syntax) fn imports(mut self) -> Option<u32> {
        let mut lines = BTreeSet::new();
        for item in self.items {
            if !matches!((item.keyword, item.body), ("use", _) | ("mod", None)) {
                continue;
            }
            let in_handler = |parent: usize| {
                self.items[parent].keyword == "fn" && !self.routers.contains(&parent)
            };
            if item.parent.is_some_and(in_handler) {
                continue;
            }
            self.digest = Digest::new();
            let keep = if item.keyword == "mod" { Keep::All } else { Keep::Conditions };
            let attributes: Vec<_> =
                item.attributes.iter().filter(|t| !matches!(t.kind, Kind::Doc)).copied().collect();
            self.attributes(&attributes, keep);
            let mut leaves = Vec::new();
            flatten(&item.tokens[1..], Vec::new(), 0, &mut leaves);
            for leaf in leaves {
                if self.matters(&leaf, item.is_public || item.keyword == "mod") {
                    lines.insert((leaf, self.digest.finish()));
                }
            }
        }
        let mut digest = Digest::new();
        for (leaf, attributes) in &lines {
            digest.add(&format!("{} {attributes}", leaf.join(" ")));
        }
        (!lines.is_empty()).then(|| digest.finish())
    }

    fn matters(&self, leaf: &[&str], is_exported: bool) -> bool {
        let watched = |name| is_exported && self.names.all.contains(name);
        match leaf {
            [.., module, "*"] => !self.mentioned.is_empty() || watched(module),
            [.., name, "as", alias] => self.mentioned.contains(alias) || watched(name),
            [.., name] => self.mentioned.contains(name) || watched(name),
            [] => false,
        }
    }
}

/// Turns `a::{self, b as c}` into `a` and `a b as c`.
fn flatten<'a>(
    tree: &[Token<'a>],
    mut path: Vec<&'a str>,
    depth: usize,
    leaves: &mut Vec<Vec<&'a str>>,
) {
    for (at, token) in tree.iter().enumerate() {
        match token.text {
            "{" if depth < MAX_DEPTH => {
                for branch in split_commas(inside(tree, at)) {
                    flatten(branch, path.clone(), depth + 1, leaves);
                }
                return;
            }
            "::" | ";" | "self" => {}
            word => path.push(word),
        }
    }
    leaves.push(path);
}
