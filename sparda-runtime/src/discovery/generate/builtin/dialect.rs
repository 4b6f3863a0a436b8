//! What the built-in templates need to know of each framework.

use super::structs::FROM_FORM;
use crate::{
    base::refusal::Refusal,
    discovery::{generate::rust, invalid},
};

pub(super) struct Dialect {
    pub(super) name: &'static str,

    // Its templates.
    pub(super) handler: &'static str,
    pub(super) resource: &'static str,
    pub(super) test: &'static str,

    // A handler's parameters, with `{}` in place of the type.
    pub(super) state: &'static str,
    /// With none, each parameter of the path is one of the handler's, and no struct's field.
    pub(super) params: Option<&'static str>,
    pub(super) query: &'static str,
    pub(super) body: &'static str,

    /// The types that a handler replies with.
    pub(super) json: &'static str,
    pub(super) empty_reply: &'static str,
    /// A line that names the framework's own copy of serde, for an app that may not depend on it.
    pub(super) serde: &'static str,
    pub(super) query_derive: &'static str,
    /// What stands around the name of a parameter, and of one that takes the rest of the path.
    param: [&'static str; 2],
    rest: [&'static str; 2],
    rest_type: &'static str,
}

pub(super) static DIALECTS: [Dialect; 3] = [AXUM, ACTIX, ROCKET];

const AXUM: Dialect = Dialect {
    name: "axum",
    handler: include_str!("templates/axum/handler.rs.in"),
    resource: include_str!("templates/axum/resource.rs.in"),
    test: include_str!("templates/axum/test.rs.in"),
    state: "State(state): State<{}>",
    params: Some("Path(params): Path<{}>"),
    query: "Query(query): Query<{}>",
    body: "Json(body): Json<{}>",
    json: "Json",
    empty_reply: "StatusCode",
    serde: "",
    query_derive: "Deserialize",
    param: ["{", "}"],
    rest: ["{*", "}"],
    rest_type: "String",
};

const ACTIX: Dialect = Dialect {
    name: "actix",
    handler: include_str!("templates/actix/handler.rs.in"),
    resource: include_str!("templates/actix/resource.rs.in"),
    test: include_str!("templates/actix/test.rs.in"),
    state: "state: web::Data<{}>",
    params: Some("params: web::Path<{}>"),
    query: "query: web::Query<{}>",
    body: "body: web::Json<{}>",
    json: "web::Json",
    empty_reply: "HttpResponse",
    rest: ["{", ":.*}"],
    ..AXUM
};

const ROCKET: Dialect = Dialect {
    name: "rocket",
    handler: include_str!("templates/rocket/handler.rs.in"),
    resource: include_str!("templates/rocket/resource.rs.in"),
    test: include_str!("templates/rocket/test.rs.in"),
    state: "state: &State<{}>",
    params: None,
    query: "query: {}",
    body: "body: Json<{}>",
    json: "Json",
    empty_reply: "Status",
    serde: "#[serde(crate = \"rocket::serde\")]\n",
    query_derive: FROM_FORM,
    param: ["<", ">"],
    rest: ["<", "..>"],
    rest_type: "std::path::PathBuf",
};

/// A path's parameter, and the type that it has unless another is given.
type Param<'a> = (&'a str, &'static str);

impl Dialect {
    /// Respells a path such as `/orders/{id}`, and lists its parameters.
    pub(super) fn path<'a>(&self, path: &'a str) -> Result<(String, Vec<Param<'a>>), Refusal> {
        let wrong = || invalid("`path`: expected a path like /orders/{id}/notes.");
        let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.' | '~');
        let (mut spelled, mut params) = (String::new(), Vec::new());
        let mut segments = path.strip_prefix('/').ok_or_else(wrong)?.split('/').peekable();
        while let Some(segment) = segments.next() {
            spelled.push('/');
            let Some(name) = segment.strip_prefix('{').and_then(|it| it.strip_suffix('}')) else {
                spelled.push_str(
                    Some(segment).filter(|it| it.chars().all(is_plain)).ok_or_else(wrong)?,
                );
                continue;
            };
            let (name, [open, close], usual) = match name.strip_prefix('*') {
                Some(name) if segments.peek().is_none() => (name, self.rest, self.rest_type),
                _ => (name, self.param, "String"),
            };
            spelled.extend([open, &self.param_name(name)?, close]);
            params.push((name, usual));
        }
        Ok((spelled, params))
    }

    fn param_name(&self, name: &str) -> Result<String, Refusal> {
        let ident = rust::snake(name).map_err(invalid)?;
        match ident.trim_start_matches("r#") {
            _ if self.params.is_some() => Ok(name.to_owned()),
            taken @ ("state" | "query" | "body") => Err(invalid(format_args!(
                "`path`: the handler needs the name `{taken}`. Give the parameter another."
            ))),
            word => Ok(word.to_owned()),
        }
    }
}
