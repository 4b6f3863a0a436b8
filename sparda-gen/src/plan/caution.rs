//! Why a GET that nobody chose to expose may not be harmless.

use heck::ToSnakeCase;

use crate::routes::Route;

const ACTIONS: &str = "accept activate approve archive authorize ban callback cancel clear \
    confirm create deactivate decline delete deploy destroy disable drop enable execute flush follow \
    generate impersonate invalidate kill lock login logoff logout migrate pause publish purge reboot \
    redeem refresh regenerate register reindex reject reload remove renew resend reset restart \
    restore resume retry revoke rotate send shutdown signin signout signup start stop subscribe \
    sync toggle trigger unban unblock unfollow unlink unlock unsubscribe update verify wipe";

pub(super) fn reason(
    route: &Route,
    handler: Option<&str>,
    secret: Option<&String>,
) -> Option<String> {
    let fixed = route.path.split('/').filter(|segment| !segment.contains('{'));
    if let Some(action) = fixed.chain(handler).find_map(action_in) {
        Some(format!("`{action}` suggests that it does more than read"))
    } else if let Some(secret) = secret {
        Some(format!("it returns `{secret}`, which looks like a secret"))
    } else {
        route.any_method.then(|| "its handler takes any method, so it may do more than read".into())
    }
}

fn action_in(name: &str) -> Option<&'static str> {
    let name = name.to_snake_case();
    let words: Vec<_> = name.split('_').collect();
    ACTIONS.split_whitespace().find(|action| {
        words.contains(action) || words.windows(2).any(|pair| pair.concat() == *action)
    })
}
