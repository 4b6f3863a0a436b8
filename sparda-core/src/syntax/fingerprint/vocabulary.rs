//! The words that routers are written with, in any of the frameworks.

use crate::syntax::tokens::Token;

pub(super) fn is_method(name: &str) -> bool {
    matches!(name, "get" | "head" | "post" | "put" | "patch" | "delete" | "options" | "any")
}

pub(super) fn takes_a_path(call: &str) -> bool {
    matches!(call, "route" | "nest" | "scope" | "resource" | "mount" | "prefix")
        || matches!(call, "route_service" | "route_with_tsr" | "nest_service" | "nest_api_service")
        || call.starts_with("api_route")
}

pub(super) fn is_routing_call(call: &str) -> bool {
    takes_a_path(call)
        || matches!(call, "merge" | "service" | "configure" | "routes" | "add_route" | "tools")
        || call.starts_with("typed_")
}

pub(super) fn is_router_type(name: &str) -> bool {
    name.ends_with("Router")
        || matches!(name, "App" | "AppRoutes" | "Route" | "Routes" | "Scope" | "ServiceConfig")
        || matches!(name, "Resource" | "Rocket" | "rocket")
}

pub(super) fn is_route_attribute(name: &str) -> bool {
    matches!(name, "route" | "routes" | "path") || is_method(name)
}

/// Whether this option of a route attribute says where the route is, and is not documentation.
pub(super) fn is_route_option(option: &[Token]) -> bool {
    option.len() == 1 || matches!(option[0].text, "path" | "uri" | "method" | "rank" | "format")
}
