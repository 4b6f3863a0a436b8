//! Why a tool may do more than its route says.

use heck::ToSnakeCase;
use sparda_core::manifest::Effect;

use super::{Planner, annotation::function_of, endpoints::Endpoint};
use crate::routes::Route;

const ACTIONS: &str = "accept activate approve archive authorize ban callback cancel clear \
    confirm create deactivate decline delete deploy destroy disable drop enable execute flush follow \
    generate impersonate invalidate kill lock login logoff logout migrate pause publish purge reboot \
    redeem refresh regenerate register reindex reject reload remove renew resend reset restart \
    restore resume retry revoke rotate send shutdown signin signout signup start stop subscribe \
    sync toggle trigger unban unblock unfollow unlink unlock unsubscribe update verify wipe";

/// Why any tool should start disabled, even one that was chosen. The runtime cannot see guards, and
/// actix-web has no hook between them and the handler.
pub(super) fn of_guards(endpoint: &Endpoint) -> Option<String> {
    let reason = "if its guard turns a call away, actix-web runs the next handler or fallback that \
                  matches. Make sure that there is none, or refuse in middleware instead";
    endpoint.routes.iter().any(|route| route.is_guarded).then(|| reason.to_owned())
}

impl Planner<'_> {
    /// Why a read should start disabled, given a `secret` that it returns.
    pub(super) fn caution(&self, route: &Route, secret: Option<&str>) -> Option<String> {
        if let Some(action) = self.action(route) {
            Some(format!("`{action}` suggests that it does more than read"))
        } else if let Some(secret) = secret {
            Some(format!("it returns `{secret}`, which looks like a secret"))
        } else {
            let reason = "its handler takes any method, so it may do more than read";
            route.any_method.then(|| reason.into())
        }
    }

    /// Whether a request may change data although its method is harmless.
    pub(super) fn acts(&self, endpoint: &Endpoint) -> bool {
        let by_entry = endpoint.entry.and_then(|(_, entry)| entry.effect());
        let acts = |route: &Route| match by_entry.or(self.options(route).effect) {
            Some(stated) => stated == Effect::Write,
            None => !self.is_chosen(endpoint, route) && self.action(route).is_some(),
        };
        endpoint.main().method.effect() == Effect::Read && endpoint.routes.iter().any(acts)
    }

    /// Whether someone exposed this very route, and so has thought about it.
    pub(super) fn is_chosen(&self, endpoint: &Endpoint, route: &Route) -> bool {
        self.is_annotated(route) || endpoint.entry.is_some_and(|(_, it)| it.expose == Some(true))
    }

    fn action(&self, route: &Route) -> Option<&'static str> {
        let handler = function_of(route).map(|def| self.program[def].name.as_str());
        let fixed = route.path.split('/').filter(|segment| !segment.contains('{'));
        fixed.chain(handler).find_map(action_in)
    }
}

fn action_in(name: &str) -> Option<&'static str> {
    let name = name.to_snake_case();
    let words: Vec<_> = name.split('_').collect();
    ACTIONS.split_whitespace().find(|action| {
        words.contains(action) || words.windows(2).any(|pair| pair.concat() == *action)
    })
}
