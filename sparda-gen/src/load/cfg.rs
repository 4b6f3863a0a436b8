//! Conditional compilation. Every branch is kept, with its predicate, except those for tests.

use std::rc::Rc;

use quote::ToTokens;
use syn::{Attribute, Meta, Token, punctuated::Punctuated};

use super::CrateId;

/// A predicate that must hold for some code to be compiled.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Cfg {
    /// What goes inside `cfg(..)`, such as `not(feature = "admin")`.
    pub predicate: Rc<str>,
    /// The crate that it is written in, whose features it speaks of.
    pub krate: CrateId,
}

impl Cfg {
    /// The predicate that holds when this one does not.
    pub(crate) fn negated(&self) -> Self {
        let inner = self.predicate.strip_prefix("not(").and_then(|rest| rest.strip_suffix(')'));
        let predicate = inner.map_or_else(|| format!("not({})", self.predicate).into(), Rc::from);
        Self { predicate, krate: self.krate }
    }
}

/// The predicates among `attributes`, or `None` for code that is only compiled for tests or docs.
pub(crate) fn conditions(attributes: &[Attribute], krate: CrateId) -> Option<Vec<Cfg>> {
    let mut conditions = Vec::new();
    for attribute in attributes {
        let name = &attribute.path().segments.last()?.ident;
        if name == "test" || name == "bench" {
            return None;
        }
        if attribute.path().is_ident("cfg") {
            // syn does not take the predicates `true` and `false` for a `Meta`.
            if attribute.parse_args::<syn::LitBool>().is_ok_and(|it| !it.value) {
                return None;
            }
            match attribute.parse_args().map_or(Verdict::Always(true), |meta| judge(&meta)) {
                Verdict::Always(true) => {}
                Verdict::Always(false) => return None,
                Verdict::When(predicate) => {
                    conditions.push(Cfg { predicate: predicate.into(), krate });
                }
            }
        }
    }
    Some(conditions)
}

/// The contents of `attributes`, with each `cfg_attr` that can apply outside tests opened up.
pub(crate) fn metas(attributes: &[Attribute]) -> Vec<Meta> {
    fn open(meta: Meta, into: &mut Vec<Meta>) {
        if !meta.path().is_ident("cfg_attr") {
            return into.push(meta);
        }
        let mut parts = operands(&meta).into_iter();
        if parts.next().is_some_and(|predicate| judge(&predicate) != Verdict::Always(false)) {
            parts.for_each(|part| open(part, into));
        }
    }
    let mut metas = Vec::new();
    attributes.iter().for_each(|attribute| open(attribute.meta.clone(), &mut metas));
    metas
}

/// What is left of a predicate in a build that is not for tests or docs.
#[derive(PartialEq)]
pub(crate) enum Verdict {
    Always(bool),
    When(String),
}

pub(crate) fn judge(predicate: &Meta) -> Verdict {
    let name = predicate.path().to_token_stream().to_string();
    match (predicate, name.as_str()) {
        (Meta::Path(_), "test" | "doc" | "doctest") => Verdict::Always(false),
        (Meta::NameValue(pair), _) => {
            Verdict::When(format!("{name} = {}", pair.value.to_token_stream()))
        }
        (Meta::List(_), "not") => match operands(predicate).first().map(judge) {
            Some(Verdict::When(inner)) => Verdict::When(format!("not({inner})")),
            inner => Verdict::Always(inner != Some(Verdict::Always(true))),
        },
        (Meta::List(_), "all" | "any") => {
            let decisive = name == "any";
            let mut open = Vec::new();
            for operand in operands(predicate) {
                match judge(&operand) {
                    Verdict::Always(value) if value == decisive => return Verdict::Always(value),
                    Verdict::Always(_) => {}
                    Verdict::When(text) => open.push(text),
                }
            }
            match open.len() {
                0 => Verdict::Always(!decisive),
                1 => Verdict::When(open.remove(0)),
                _ => Verdict::When(format!("{name}({})", open.join(", "))),
            }
        }
        _ => Verdict::When(predicate.to_token_stream().to_string()),
    }
}

fn operands(meta: &Meta) -> Punctuated<Meta, Token![,]> {
    meta.require_list()
        .and_then(|list| list.parse_args_with(Punctuated::parse_terminated))
        .unwrap_or_default()
}
