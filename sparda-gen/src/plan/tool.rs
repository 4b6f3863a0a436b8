//! Makes an exposed endpoint into a tool. `sparda.json` overrides the attribute, and the attribute
//! overrides what the source implies.

use std::collections::BTreeSet;

use serde_json::Value;
use sparda_core::{
    config::ToolConfig,
    manifest::{self, Effect},
    suggest,
    syntax::ToolOptions,
};

use super::{
    Conditional, Planner,
    annotation::{docs, function_of},
    caution,
    conditions::Predicate,
    endpoints::Endpoint,
    fields::Fields,
    handler_name, leak, names,
};
use crate::{diagnostic::Diagnostic, emit, routes::Route, signature::Signature};

/// A planned tool, with the schemas that workflows are suggested from.
pub(super) struct Tool<'e> {
    pub planned: Conditional<manifest::Tool>,
    pub signature: &'e Signature,
}

impl<'p> Planner<'p> {
    /// One tool, or one for each handler that `cfg` chooses between.
    pub(super) fn tools<'e>(&mut self, endpoint: &'e Endpoint<'p>) -> Vec<Tool<'e>> {
        let mut tools = Vec::new();
        let mut earlier = Vec::<Predicate>::new();
        for (index, signature) in &endpoint.exposed {
            let route = &endpoint.routes[*index];
            self.sources.add_tool(self.program, route, signature);
            self.used_types.extend(signature.overrides.iter().cloned());
            self.diagnostics.extend(signature.diagnostics.iter().cloned());
            let own = self.predicate(route);
            let others = earlier.iter().cloned().map(Predicate::negated);
            let predicate = Predicate::all([own.clone()].into_iter().chain(others));
            if tools.is_empty() || predicate != Predicate::Always(false) {
                let value = self.tool(endpoint, route, signature);
                let planned = Conditional { cfg: predicate.into_cfg(), value };
                tools.push(Tool { planned, signature });
                if value.route.handlers.len() != 1 {
                    self.warn_of_rivals(endpoint, route);
                }
                earlier.push(own);
            }
        }
        tools
    }

    fn tool(
        &mut self,
        endpoint: &Endpoint,
        route: &Route,
        signature: &Signature,
    ) -> manifest::Tool {
        let entry = endpoint.entry.map(|(_, entry)| entry.clone()).unwrap_or_default();
        let options = self.options(route);
        let docs = function_of(route).and_then(|def| docs(self.program[def].attributes()));
        let description = entry.description.clone().or(options.description).or(docs);
        let description = description.unwrap_or_else(|| endpoint.label());
        let partial = if signature.partial { "[partial schema] " } else { "" };

        // The request does not say which handler is to answer, so the strictest options hold.
        let rivals: Vec<_> = rivals(endpoint, route).map(|rival| self.options(rival)).collect();
        let writes = rivals.iter().any(|rival| rival.effect == Some(Effect::Write));
        let stated = stated_effect(&entry).or(writes.then_some(Effect::Write)).or(options.effect);
        let effect = stated.unwrap_or(route.method.effect());
        self.check_redacted(endpoint, route, signature);
        let redact = rivals.into_iter().flat_map(|rival| rival.redact);
        let redact: BTreeSet<_> = redact.chain(entry.redact).collect();

        let is_redacted =
            |secret: &&String| redact.iter().any(|it| last_word(it) == last_word(secret));
        let secret = signature.secrets.iter().find(|secret| !is_redacted(secret));
        let is_chosen = self.is_annotated(route) || entry.expose == Some(true);
        let is_open_by_default = effect == Effect::Read && entry.enabled.is_none();
        if let Some(secret) = secret.filter(|_| is_chosen && is_open_by_default) {
            self.warn_of_secret(endpoint, route, secret);
        }
        let handler = function_of(route).map(|def| self.program[def].name.as_str());
        let caution = caution::reason(route, handler, secret);

        let json = |schema: &Value| leak(emit::readable_json(schema));
        manifest::Tool {
            name: leak(endpoint.name.clone().unwrap_or_default()),
            namespace: leak(names::namespace(&route.path)),
            description: leak(format!("{partial}{description}")),
            route: manifest::Route {
                path: leak(&route.path),
                handlers: endpoint.handlers(self.program).leak(),
                ..endpoint.route()
            },
            effect,
            caution: caution.filter(|_| effect == Effect::Read && !is_chosen).map(leak),
            arguments: signature.arguments.clone().leak(),
            input_schema: json(&signature.input_schema),
            output_schema: signature.output_schema.as_ref().map(json),
            redact: redact.into_iter().map(leak).collect::<Vec<_>>().leak(),
            pinned: entry.pinned.unwrap_or(options.pinned),
            timeout_ms: entry.timeout_ms.or(options.timeout_ms),
        }
    }

    fn options(&self, route: &Route) -> ToolOptions {
        self.annotation(route).map(|annotation| annotation.options.clone()).unwrap_or_default()
    }

    /// A misspelt name would let the field out.
    fn check_redacted(&mut self, endpoint: &Endpoint, route: &Route, signature: &Signature) {
        let Some(schema) = &signature.output_schema else { return };
        let mut names: Vec<_> =
            self.options(route).redact.into_iter().map(|name| (name, None)).collect();
        // With several handlers, the entry may name a field of another's reply.
        if let Some((key, entry)) = endpoint.entry.filter(|_| endpoint.routes.len() == 1) {
            names.extend(entry.redact.iter().map(|name| (name.clone(), Some(key))));
        }
        if names.is_empty() {
            return;
        }
        let fields = Fields::of(schema);
        for (name, key) in names {
            let known = fields.all.iter().map(|field| match name.contains('.') {
                true => field.path.replace("[]", "").trim_start_matches('.').to_owned(),
                false => field.name.to_owned(),
            });
            let known: Vec<_> = known.collect();
            if known.contains(&name) {
                continue;
            }
            let nearest = suggest::nearest(&name, known.iter().map(String::as_str));
            let report = match (fields.is_complete, nearest) {
                (true, _) => Diagnostic::error,
                (false, Some(_)) => Diagnostic::warning,
                (false, None) => continue,
            };
            let help = match nearest {
                Some(nearest) => format!("did you mean `{nearest}`?"),
                None => {
                    "name the field as it is spelled in JSON, or remove it from `redact`".into()
                }
            };
            let message = format!("`{}` returns no field `{name}` to redact", endpoint.label());
            let location = match key {
                Some(key) => self.config.location(&["tools", key, "redact"]),
                None => self.where_exposed(route),
            };
            self.report(report(message).at(location).help(help));
        }
    }

    fn warn_of_secret(&mut self, endpoint: &Endpoint, route: &Route, secret: &str) {
        let message =
            format!("`{}` returns `{secret}`, which looks like a secret", endpoint.label());
        let help = format!(
            "agents get it now. To hide it, add `redact = [\"{}\"]`; to end this warning alone, \
             set `\"enabled\": true` in sparda.json",
            last_word(secret)
        );
        let location = self.where_exposed(route);
        self.report(Diagnostic::warning(message).at(location).help(help));
    }

    fn warn_of_rivals(&mut self, endpoint: &Endpoint, route: &Route) {
        let name = handler_name(self.program, &route.handler);
        let other =
            rivals(endpoint, route).find(|it| handler_name(self.program, &it.handler) != name);
        if let Some(other) = other {
            let warning =
                Diagnostic::warning(format!("`{}` has several handlers", endpoint.label()))
                    .at(route.location.clone())
                    .label(format!("the tool is described from `{name}`"))
                    .related(other.location.clone(), "the app may answer a call with this one");
            self.remarks.insert(warning);
        }
    }
}

/// The routes of the endpoint that can be in the same build as `route`, which is among them.
fn rivals<'e, 'p>(
    endpoint: &'e Endpoint<'p>,
    route: &Route,
) -> impl Iterator<Item = &'e Route<'p>> {
    let excluded: Vec<_> = route.condition.cfg.iter().map(|cfg| cfg.negated()).collect();
    let routes = endpoint.routes.iter();
    routes.filter(move |other| !other.condition.cfg.iter().any(|cfg| excluded.contains(cfg)))
}

fn stated_effect(entry: &ToolConfig) -> Option<Effect> {
    match (entry.read, entry.write) {
        (Some(false), _) | (_, Some(true)) => Some(Effect::Write),
        (Some(true), _) => Some(Effect::Read),
        (None, _) => None,
    }
}

fn last_word(field: &str) -> &str {
    field.rsplit('.').next().unwrap_or(field)
}
