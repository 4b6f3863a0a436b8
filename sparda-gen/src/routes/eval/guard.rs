//! The conditions under which a value, or a route, exists.

use std::rc::Rc;

use quote::ToTokens;

use crate::{load::Cfg, routes::Condition};

/// Tests that must all pass. The empty guard always holds.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Guard(Vec<Test>);

#[derive(Clone, PartialEq)]
enum Test {
    Cfg(Cfg),
    /// An expression, and whether it must be true.
    Runtime(Rc<str>, bool),
}

impl Guard {
    /// Further tests add nothing that a reader could use, and cost time at every step.
    const MAX_TESTS: usize = 32;

    pub(crate) fn cfg(conditions: Vec<Cfg>) -> Self {
        Self(conditions.into_iter().map(Test::Cfg).collect())
    }

    pub(crate) fn runtime(test: &impl ToTokens) -> Self {
        Self::words(&written(test))
    }

    pub(crate) fn words(test: &str) -> Self {
        Self(vec![Test::Runtime(test.into(), true)])
    }

    pub(crate) fn is_always(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn and(&self, other: &Self) -> Self {
        let room = Self::MAX_TESTS.saturating_sub(self.0.len());
        let new = other.0.iter().filter(|test| !self.0.contains(test)).take(room);
        Self(self.0.iter().chain(new).cloned().collect())
    }

    pub(crate) fn negated(&self) -> Self {
        match (self.0.as_slice(), self.as_cfg()) {
            (_, Some(cfg)) => Self::cfg(vec![cfg.negated()]),
            ([Test::Runtime(test, holds)], _) => Self(vec![Test::Runtime(test.clone(), !holds)]),
            _ => Self::words(&self.condition().describe().unwrap_or_default()).negated(),
        }
    }

    /// A guard that holds whenever either does.
    pub(crate) fn or(&self, other: &Self) -> Self {
        let (shared, mine): (Vec<_>, _) =
            self.0.iter().cloned().partition(|test| other.0.contains(test));
        let theirs = Self(other.0.iter().filter(|test| !shared.contains(test)).cloned().collect());
        let (shared, mine) = (Self(shared), Self(mine));
        match (mine.as_cfg(), theirs.as_cfg()) {
            (Some(a), Some(b)) if a.krate == b.krate && a != b.negated() => {
                let predicate = format!("any({}, {})", a.predicate, b.predicate).into();
                shared.and(&Self::cfg(vec![Cfg { predicate, ..a }]))
            }
            _ => shared,
        }
    }

    /// Whether it asks for a `cfg` predicate and its opposite. Run-time tests that read alike may
    /// be about different variables, so they prove nothing.
    pub(crate) fn is_impossible(&self) -> bool {
        self.0.iter().any(
            |test| matches!(test, Test::Cfg(cfg) if self.0.contains(&Test::Cfg(cfg.negated()))),
        )
    }

    pub(crate) fn condition(&self) -> Condition {
        let mut condition = Condition::default();
        for test in &self.0 {
            match test {
                Test::Cfg(cfg) => condition.cfg.push(cfg.clone()),
                Test::Runtime(test, true) => condition.runtime.push(test.to_string()),
                Test::Runtime(test, false) => condition.runtime.push(format!("!({test})")),
            }
        }
        condition
    }

    /// The guard as one predicate, if it is made of predicates of one crate.
    fn as_cfg(&self) -> Option<Cfg> {
        let Condition { cfg, runtime } = self.condition();
        let first = cfg
            .first()
            .filter(|first| runtime.is_empty() && cfg.iter().all(|it| it.krate == first.krate))?;
        let predicates: Vec<_> = cfg.iter().map(|it| &*it.predicate).collect();
        let predicate = if cfg.len() == 1 {
            first.predicate.clone()
        } else {
            format!("all({})", predicates.join(", ")).into()
        };
        Some(Cfg { predicate, krate: first.krate })
    }
}

/// Syntax as short text that does not depend on how it was formatted.
pub(crate) fn written(syntax: &impl ToTokens) -> String {
    const MAX_CHARS: usize = 80;
    const TIGHT: &[(&str, &str)] = &[
        (" :: < ", "::<"),
        (" > ::", ">::"),
        (" . ", "."),
        (" :: ", "::"),
        (" (", "("),
        (" ,", ","),
        (",)", ")"),
        (" !(", "!("),
        ("! ", "!"),
        (" ![", "!["),
        (" ?", "?"),
        ("(& ", "(&"),
        ("= & ", "= &"),
    ];
    let text = TIGHT
        .iter()
        .fold(syntax.to_token_stream().to_string(), |text, (from, to)| text.replace(from, to));
    match text.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}
