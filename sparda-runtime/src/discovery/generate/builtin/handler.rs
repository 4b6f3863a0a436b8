//! The template `handler`.

use super::{
    dialect::Dialect,
    fill, pairs, string,
    structs::{self, Field},
};
use crate::{
    base::{json::Json, refusal::Refusal},
    call::catalog::Catalog,
    discovery::{
        generate::{Host, rust},
        invalid,
    },
};

pub(super) fn write(
    _: &Host,
    _: &Catalog,
    dialect: &Dialect,
    args: &Json<'_>,
) -> Result<String, Refusal> {
    let name = rust::snake(string(args, "name")).map_err(invalid)?;
    if name == "routes" {
        return Err(invalid("`name`: the module has a `routes` of its own. Choose another name."));
    }
    let mut handler = Handler {
        dialect,
        type_prefix: rust::pascal(string(args, "name")).map_err(invalid)?,
        structs: String::new(),
        parameters: Vec::new(),
    };
    let (path, params) = dialect.path(string(args, "path"))?;
    let params = typed_params(&params, args)?;
    let query = structs::fields(pairs(args, "query"))?;
    let body = structs::fields(pairs(args, "body"))?;
    let reply = structs::fields(pairs(args, "reply"))?;

    let mut signature = "<S: Clone + Send + Sync + 'static>() -> Router<S>".to_owned();
    if !string(args, "state").is_empty() {
        let state = rust::rust_type(string(args, "state")).map_err(invalid)?;
        handler.take(dialect.state, &state);
        signature = format!("() -> Router<{state}>");
    }
    handler.take_params(&params);
    if let Some(query) = handler.define("Query", dialect.query_derive, &query) {
        handler.take(dialect.query, &query);
    }
    if let Some(body) = handler.define("Body", "Deserialize", &body) {
        handler.take(dialect.body, &body);
    }
    let reply = match handler.define("Reply", "Serialize", &reply) {
        Some(reply) => format!("{}<{reply}>", dialect.json),
        None => dialect.empty_reply.to_owned(),
    };

    let default_method = if args.get("body").is_some() { "POST" } else { "GET" };
    let method = args.get("method").and_then(Json::as_str).unwrap_or(default_method);
    let pieces: [(_, &str); _] = [
        ("name", &name),
        ("method", &method.to_lowercase()),
        ("path", &rust::literal(&path)),
        ("route", &rocket_route(&path, &query, &body)),
        ("signature", &signature),
        ("structs", &handler.structs),
        ("description", &rust::doc(string(args, "description"))),
        ("parameters", &handler.parameter_list()),
        ("reply", &reply),
    ];
    Ok(fill(dialect.handler, &pieces))
}

/// The parameters of the path, each with the type that `args` give it or its usual one.
fn typed_params(params: &[(&str, &str)], args: &Json<'_>) -> Result<Vec<Field>, Refusal> {
    for (name, _) in pairs(args, "params") {
        if params.iter().all(|(known, _)| *known != name) {
            return Err(invalid(format_args!("`params`: the path has no parameter {name:?}.")));
        }
    }
    structs::fields(params.iter().map(|&(name, usual)| {
        let given = args.get("params").and_then(|all| all.get(name)?.as_str());
        (name, given.unwrap_or(usual))
    }))
}

/// The arguments of Rocket's route attribute.
fn rocket_route(path: &str, query: &[Field], body: &[Field]) -> String {
    let query = if query.is_empty() { "" } else { "?<query..>" };
    let data = if body.is_empty() { "" } else { r#", data = "<body>""# };
    rust::literal(&format!("{path}{query}")) + data
}

/// A handler's structs and parameters, as they are gathered.
struct Handler<'a> {
    dialect: &'a Dialect,
    type_prefix: String,
    structs: String,
    parameters: Vec<String>,
}

impl Handler<'_> {
    /// Adds a struct and gives its name, unless it would have no fields.
    fn define(&mut self, part: &str, derive: &str, fields: &[Field]) -> Option<String> {
        if fields.is_empty() {
            return None;
        }
        let name = format!("{}{part}", self.type_prefix);
        self.structs += &structs::definition(self.dialect, &name, derive, fields);
        Some(name)
    }

    /// Adds one of the dialect's parameters.
    fn take(&mut self, parameter: &str, rust_type: &str) {
        self.parameters.push(parameter.replace("{}", rust_type));
    }

    fn take_params(&mut self, params: &[Field]) {
        let Some(parameter) = self.dialect.params else {
            for Field { ident, rust_type, .. } in params {
                self.parameters.push(format!("{ident}: {rust_type}"));
            }
            return;
        };
        if let Some(params) = self.define("Params", "Deserialize", params) {
            self.take(parameter, &params);
        }
    }

    fn parameter_list(&self) -> String {
        let lines = self.parameters.iter().map(|parameter| format!("\n    {parameter},"));
        lines.collect::<String>() + "\n"
    }
}
