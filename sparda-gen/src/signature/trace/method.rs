//! Calls of methods, on the parts of a request or with them.

use proc_macro2::Span;
use syn::Expr;

use super::{Part, Source, Tracer, Value, success};
use crate::{resolve::Ty, signature::header, text::is_one_of};

/// Methods that give their receiver's value, or fail where it is missing.
const UNWRAPPERS: &str = "unwrap expect";

/// Methods whose result has the receiver's type, apart from the `Option` or `Result` around it.
const TYPE_KEEPERS: &str = "unwrap expect unwrap_or unwrap_or_else unwrap_or_default ok ok_or \
    ok_or_else map_err inspect_err context with_context wrap_err";

/// Methods whose result is `None`, an error or false wherever their receiver is.
const ABSENCE_KEEPERS: &str = "ok ok_or ok_or_else map_err inspect inspect_err context \
    with_context wrap_err map and_then filter as_ref as_deref cloned copied is_some is_ok \
    is_some_and is_ok_and or_error or_forward";

/// Methods whose result holds the same part as their receiver.
const CONVERSIONS: &str = "clone cloned copied to_owned into into_inner into_owned as_ref as_mut \
    as_deref as_str as_bytes borrow deref to_string iter into_iter";

/// Methods that ask about a value without giving any of it.
const QUESTIONS: &str = "len is_empty is_some is_none is_ok is_err is_complete";

/// Methods that gather or convert a body, and leave it whole.
const BODY_KEEPERS: &str = "collect to_bytes to_bytes_limited aggregate to_vec as_slice freeze \
    reader open into_string into_bytes into_data_stream next try_next take trim chunk";

/// The frameworks' methods on a request that read no argument.
const REQUEST_METHODS: &str = "method path version app_data app_config peer_addr connection_info \
    conn_data match_info match_pattern match_name url_for url_for_static rocket route remote \
    client_ip real_ip host limits param routed_segment \
    routed_segments into_response error_response";

/// A method call, with its receiver and arguments walked.
pub(super) struct Call<'a, 'p> {
    pub(super) syntax: &'p syn::ExprMethodCall,
    pub(super) name: String,
    pub(super) receiver: Part<'p>,
    pub(super) arguments: Vec<Value<'p>>,
    /// The types in its turbofish.
    pub(super) given: Vec<Ty>,
    pub(super) expected: Option<&'a Ty>,
}

impl<'p> Call<'_, 'p> {
    pub(super) fn is(&self, names: &str) -> bool {
        is_one_of(&self.name, names)
    }

    pub(super) fn first(&self) -> Part<'p> {
        self.arguments.first().map(|it| it.part.clone()).unwrap_or_default()
    }

    pub(super) fn span(&self) -> Span {
        self.syntax.method.span()
    }
}

impl<'p> Tracer<'_, 'p> {
    pub(super) fn method_call(
        &mut self,
        syntax: &'p syn::ExprMethodCall,
        expected: Option<&Ty>,
    ) -> Value<'p> {
        let name = syntax.method.to_string();
        let keeps_type = is_one_of(&name, TYPE_KEEPERS);
        let mut receiver = self.expr(&syntax.receiver, if keeps_type { expected } else { None });
        if is_one_of(&name, UNWRAPPERS) {
            receiver = self.demand(receiver);
        }
        let arguments = self.arguments(&syntax.args, receiver.part.is_of_request());
        let given = match &syntax.turbofish {
            Some(types) => self.reader.program.type_arguments(&self.frame.scope, types),
            None => Vec::new(),
        };
        let call = Call { syntax, name, receiver: receiver.part, arguments, given, expected };
        let mut result = self.dispatch(&call);
        if call.is(ABSENCE_KEEPERS) {
            result.needs.extend(receiver.needs);
        }
        result
    }

    fn dispatch(&mut self, call: &Call<'_, 'p>) -> Value<'p> {
        if matches!(call.receiver, Part::Headers) && call.is("iter into_iter") {
            return Part::HeaderEntries.into();
        }
        if let Some(result) = self.conversion(call).or_else(|| self.combinator(call)) {
            return result;
        }
        let known = match &call.receiver {
            Part::Request => self.on_request(call),
            Part::Headers => self.on_headers(call),
            Part::HeaderEntries | Part::HeaderEntry | Part::HeaderName => {
                Some(self.on_listed_header(call))
            }
            Part::Header(_) => Some(self.on_header(call)),
            Part::Json => self.on_json(call),
            Part::Uri | Part::Query | Part::Pairs | Part::Pair | Part::Key => self.on_query(call),
            Part::Body | Part::Fragment => self.on_body(call),
            _ => None,
        };
        known.unwrap_or_else(|| self.on_other(call))
    }

    /// `part.into()`, where it runs one of the app's own `From` or `TryFrom`.
    fn conversion(&mut self, call: &Call<'_, 'p>) -> Option<Value<'p>> {
        // These give another type, which says nothing of the one that was decoded.
        if call.is("into iter into_iter")
            && matches!(call.receiver, Part::Decoded(_) | Part::Untyped(_))
        {
            return Some(Value::default());
        }
        if !call.is("into try_into") || !call.receiver.is_of_request() {
            return None;
        }
        let arguments = vec![Value::from(call.receiver.clone())];
        let name = call.name.replace("into", "from");
        let (def, scope) = self.associated_taking(success(call.expected?), &name, &arguments)?;
        Some(self.enter(def, scope, arguments, call.expected))
    }

    /// The methods of `Option`, `Result`, iterators and strings, which mean the same for any part.
    fn combinator(&mut self, call: &Call<'_, 'p>) -> Option<Value<'p>> {
        let element = call.receiver.element();
        if call.is("map and_then filter_map flat_map find_map map_or map_or_else") {
            let mut result = match call.syntax.args.last() {
                Some(Expr::Path(function)) if !self.is_variable(function) => {
                    self.call_path(function, vec![element.into()], None)
                }
                _ => self.run_closures(&call.arguments, &element),
            };
            if call.name != "and_then" {
                result.needs.clear();
            }
            if matches!(call.receiver, Part::Pairs) && holds_key(&result.part) {
                result.part = Part::Pairs;
            }
            if matches!(call.receiver, Part::HeaderEntries) && holds_key(&result.part) {
                result.part = Part::HeaderEntries;
            }
            return Some(result);
        }
        if call.is("filter inspect find any all for_each fold is_some_and is_ok_and is_none_or") {
            self.run_closures(&call.arguments, &element);
            return Some(match call.name.as_str() {
                "filter" | "inspect" => call.receiver.clone().into(),
                "find" => element.into(),
                _ => Value::default(),
            });
        }
        if call.is(TYPE_KEEPERS) || call.is(CONVERSIONS) || call.is("or or_else transpose flatten")
        {
            self.run_closures(&call.arguments, &Part::None);
            return Some(call.receiver.clone().into());
        }
        call.is(QUESTIONS).then(Value::default)
    }

    fn on_request(&mut self, call: &Call<'_, 'p>) -> Option<Value<'p>> {
        let part = match call.name.as_str() {
            "head" | "request" | "with_limited_body" => Part::Request,
            "headers" | "headers_mut" => Part::Headers,
            "uri" | "full_url" => Part::Uri,
            "query_string" => self.take_query(Part::Query),
            "query_fields" => self.take_query(Part::Pairs),
            "body" | "body_mut" | "into_body" | "into_limited_body" | "take_payload" => {
                self.found.takes_body = true;
                Part::Body
            }
            "into_parts" | "parts" | "parts_mut" => Part::tuple(None, [Part::Request, Part::Body]),
            "extensions" | "extensions_mut" | "local_cache" | "local_cache_async" => {
                self.run_closures(&call.arguments, &Part::None);
                self.found.uses_extensions = true;
                Part::None
            }
            "content_type" | "mime_type" => Part::Header("content-type".into()),
            "cookie" | "cookies" => return Some(self.header(Some("cookie"), call.span())),
            "get_header" => return Some(self.header_of_type(call)),
            "query_value" => return Some(self.look_up(&Part::Pairs, &call.first(), call.span())),
            "guard"
            | "extract"
            | "extract_with_state"
            | "extract_parts"
            | "extract_parts_with_state" => {
                let named = call.given.first().cloned();
                let value = self.run_extractor(named, call.expected, call.span());
                return Some(value.unwrap_or_else(|| self.lose_all(&[Part::Request.into()])));
            }
            _ if call.is(REQUEST_METHODS) => {
                self.run_closures(&call.arguments, &Part::None);
                Part::None
            }
            _ => return None,
        };
        Some(part.into())
    }

    fn take_query(&mut self, part: Part<'p>) -> Part<'p> {
        self.found.takes_query = true;
        part
    }

    fn on_headers(&mut self, call: &Call<'_, 'p>) -> Option<Value<'p>> {
        if call.is("get get_one get_all contains contains_key remove") {
            return Some(self.look_up(&Part::Headers, &call.first(), call.span()));
        }
        if call.is("typed_get typed_try_get") {
            return Some(self.header_of_type(call));
        }
        if call.name == "keys" {
            return Some(Part::HeaderName.into());
        }
        call.is("insert append values").then(Value::default)
    }

    /// A method on what iterating over the headers gives.
    fn on_listed_header(&mut self, call: &Call<'_, 'p>) -> Value<'p> {
        match (&call.receiver, call.name.as_str()) {
            (Part::HeaderEntries, "collect") => return Part::Headers.into(),
            (Part::HeaderEntry, "name") => return Part::HeaderName.into(),
            (Part::HeaderName, "to_lowercase" | "to_ascii_lowercase") => {
                return Part::HeaderName.into();
            }
            (Part::HeaderName, "eq" | "ne" | "eq_ignore_ascii_case") => {
                self.compare(&Part::HeaderName, &call.first(), call.span());
            }
            // A whole family of headers, such as `x-meta-*`.
            (Part::HeaderName, "starts_with" | "strip_prefix") => {
                self.header(None, call.span());
            }
            _ => {}
        }
        Value::default()
    }

    fn on_json(&mut self, call: &Call<'_, 'p>) -> Option<Value<'p>> {
        if call.is("get get_mut remove contains_key") {
            return Some(self.look_up(&Part::Json, &call.first(), call.span()));
        }
        call.is("as_object as_object_mut").then(|| Part::Json.into())
    }

    fn on_header(&mut self, call: &Call<'_, 'p>) -> Value<'p> {
        if call.is("eq ne eq_ignore_ascii_case starts_with contains") {
            self.compare(&call.receiver, &call.first(), call.span());
            return Value::default();
        }
        // This is how most code looks for a scheme such as `Bearer`.
        if call.name == "strip_prefix"
            && matches!(&call.receiver, Part::Header(it) if &**it == "authorization")
        {
            self.compare(&call.receiver, &call.first(), call.span());
        }
        call.receiver.clone().into()
    }

    fn on_query(&mut self, call: &Call<'_, 'p>) -> Option<Value<'p>> {
        let part = match (&call.receiver, call.name.as_str()) {
            (Part::Uri, "query") => self.take_query(Part::Query),
            (Part::Uri, "query_pairs") => self.take_query(Part::Pairs),
            (Part::Uri, "path_and_query" | "parse") => Part::Uri,
            (Part::Uri, _) => Part::None,
            (Part::Query, "split" | "segments" | "raw_segments") => Part::Pairs,
            (Part::Query, "replace" | "trim") => Part::Query,
            (Part::Pairs, "get" | "remove" | "contains_key" | "has") => {
                return Some(self.look_up(&Part::Pairs, &call.first(), call.span()));
            }
            (Part::Pairs, "collect" | "into_pairs" | "to_pairs") => Part::Pairs,
            (Part::Pairs, "next" | "last") | (Part::Pair, "split_once") => Part::Pair,
            (Part::Query | Part::Pair, "starts_with" | "strip_prefix" | "contains") => {
                let Part::Text(texts) = call.first() else { return None };
                let (key, _) = texts.first()?.split_once('=')?;
                self.look_up(&Part::Pairs, &Part::text(key.to_owned()), call.span());
                Part::None
            }
            (Part::Key, "eq" | "ne" | "eq_ignore_ascii_case") => {
                self.compare(&Part::Key, &call.first(), call.span());
                Part::None
            }
            (Part::Key, "to_lowercase" | "to_ascii_lowercase" | "trim") => Part::Key,
            _ => return None,
        };
        Some(part.into())
    }

    fn on_body(&mut self, call: &Call<'_, 'p>) -> Option<Value<'p>> {
        if call.is("read_to_end read_to_string") {
            self.assign(call.syntax.args.first()?, call.receiver.clone());
            return Some(Value::default());
        }
        if call.is("extend extend_from_slice push_str put") {
            return Some(Value::default());
        }
        if call.is("lines split split_once splitn chunks slice strip_prefix") {
            self.found.loses_body = true;
            return Some(Part::Fragment.into());
        }
        if call.name == "parse" {
            self.found.parses_body = true;
            return Some(Value::default());
        }
        call.is(BODY_KEEPERS).then(|| call.receiver.clone().into())
    }

    /// Notes that `key` is looked up among the headers, in the query or in a JSON body.
    pub(super) fn look_up(&mut self, table: &Part<'p>, key: &Part<'p>, span: Span) -> Value<'p> {
        let Part::Text(names) = key else {
            if let Part::Headers = table {
                return self.header(None, span);
            }
            self.lose(table);
            return Value::default();
        };
        let mut value = Value::default();
        for name in names.iter() {
            value = match table {
                Part::Headers => self.header(Some(name), span),
                Part::Json => self.read(Source::Member(name.clone()), Part::None, span),
                _ => self.read(Source::Key(name.clone()), Part::None, span),
            };
        }
        // Of several names, any one may do.
        if names.len() > 1 {
            value.needs.clear();
        }
        value
    }

    fn header(&mut self, name: Option<&str>, span: Span) -> Value<'p> {
        let name = name.map(str::to_ascii_lowercase);
        let part = name.as_deref().map_or(Part::None, |name| Part::Header(name.into()));
        self.read(Source::Header(name), part, span)
    }

    fn header_of_type(&mut self, call: &Call<'_, 'p>) -> Value<'p> {
        match call.given.first().or(call.expected.map(success)) {
            Some(ty) => self.typed_header(ty, call.span()),
            None => self.header(None, call.span()),
        }
    }

    pub(super) fn typed_header(&mut self, ty: &Ty, span: Span) -> Value<'p> {
        let name = header::name(self.reader, ty);
        self.header(name.as_deref(), span)
    }
}

/// Whether mapping the query's pairs, or the headers, to this leaves their keys in place.
fn holds_key(part: &Part<'_>) -> bool {
    match part {
        Part::Record(record) => {
            matches!(record.fields.first(), Some((_, Part::Key | Part::HeaderName)))
        }
        part => matches!(part, Part::Pair | Part::HeaderEntry),
    }
}
