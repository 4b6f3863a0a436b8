//! What a handler answers with.
//!
//! The [`Typer`] gives the handler's value, `response` turns that into statuses and bodies, and
//! a [`Shaper`] gives each JSON body its shape. Whatever cannot be told stays open.

mod errors;
mod head;
mod response;
mod stated;
mod utoipa;

#[cfg(test)]
mod tests;

use syn::ReturnType;

pub(crate) use self::{errors::errors, utoipa::success_description};
use self::{
    head::{ANY_MEDIA, Status},
    response::{Body, Response},
};
use crate::{
    framework::replies::{self, Maker},
    resolve::Ty,
    routes::Handler,
    schema::{Gap, Mode, Parts, Reader, Shape, Shaper, is_any},
    typer::{Typer, Value},
};

const JSON: &str = "application/json";

/// The ways in which a handler succeeds.
pub(crate) struct Replies {
    pub(crate) all: Vec<Reply>,
    /// Whether more than the handler's signature went into them.
    pub(crate) is_inferred: bool,
}

/// One way in which a handler answers.
#[derive(Clone, Debug)]
pub(crate) struct Reply<S = Shape> {
    /// `None` where it is known only at run time.
    pub(crate) status: Option<u16>,
    /// The media type of its body, where that is known.
    pub(crate) media: Option<String>,
    pub(crate) content: Content<S>,
}

/// What is in a reply's body.
#[derive(Clone, Debug)]
pub(crate) enum Content<S> {
    Empty,
    Json(S),
    Text,
    Bytes,
    Unknown,
}

/// Reads the replies of a handler.
pub(crate) fn read<'p>(reader: &mut Reader<'p>, handler: &Handler<'p>) -> Replies {
    let program = reader.program;
    let mut typer = Typer::new(program);
    let entered = match handler {
        Handler::Function { def, scope } => {
            let output = program[*def].function().map(|function| &function.sig.output);
            typer.enter_function(*def, scope).zip(output).map(|it| (it, scope))
        }
        Handler::Closure { closure, scope } => {
            Some(((typer.enter_closure(closure, scope), &closure.output), scope))
        }
        Handler::Opaque(_) => None,
    };
    let Some(((frame, output), scope)) = entered else {
        let unknown = Reply { status: None, media: None, content: Content::Unknown };
        return Replies { all: vec![unknown], is_inferred: false };
    };
    if let ReturnType::Type(_, written) = output {
        // This notes the aliases on the way among the sources.
        let ty = reader.resolve(scope, written);
        if ty == Ty::Unknown(Ty::TOO_LARGE.into()) {
            let reply = Reply::json(None, reader.read(Mode::Serialize, &ty));
            return Replies { all: vec![reply], is_inferred: false };
        }
    }
    let watched = reader.sources.clone();

    let declared = typer.declared_result(frame);
    let value = typer.returned(frame);
    let responses = response::successes(program, &mut typer, frame, &value);
    let mut replies = Replies {
        all: shaped(&mut Shaper::new(&mut typer, reader), responses),
        is_inferred: !is_spelled_out(&typer, &declared),
    };
    if let Handler::Function { def, scope } = handler
        && replies.shows_nothing()
    {
        let mut declared = Vec::new();
        for (status, ty) in utoipa::bodies(program[*def].attributes()) {
            let shape = reader.read(Mode::Serialize, &program.ty(scope, &ty));
            declared.push(Reply::json(Some(status), shape));
        }
        if !declared.is_empty() {
            replies = Replies { all: declared, is_inferred: true };
        }
    }
    // To edit a type that is declared inside a function is to edit its body.
    reader
        .sources
        .retain(|&def| watched.contains(&def) || !program[program[def].module].is_block());
    replies
}

/// Whether a return type names its JSON, whatever it leaves open of a status or headers.
fn is_spelled_out<'p>(typer: &Typer<'p>, declared: &Value<'p>) -> bool {
    match declared {
        Value::In(_, inner) | Value::Result(inner, _) => is_spelled_out(typer, inner),
        Value::Tuple(parts) if parts.iter().any(is_json_wrapper) => {
            parts.iter().filter(|part| is_json_wrapper(part)).all(|part| !typer.is_open(part))
        }
        _ => !typer.is_open(declared),
    }
}

fn is_json_wrapper(value: &Value<'_>) -> bool {
    matches!(value, Value::Foreign(path, _) if replies::of_type(path) == Some(Maker::Json))
}

fn shaped<'p>(shaper: &mut Shaper<'_, 'p>, responses: Vec<Response<'p>>) -> Vec<Reply> {
    let mut replies = Vec::new();
    for Response { status, mut body, mut media } in responses {
        let status = match status {
            Status::Success(code) => Some(code),
            Status::Other(code) => code,
            Status::Unknown => None,
        };
        // Text under a media type that is not known may be anything, such as another server's JSON.
        if media.take_if(|media| media == ANY_MEDIA).is_some()
            && matches!(body, Body::Text | Body::Encoded(_))
        {
            body = Body::Unknown;
        }
        let is_json = media.as_ref().map(|media| media.ends_with("json"));
        let (content, usual_media) = match (body, is_json) {
            (Body::Empty, _) => (Content::Empty, None),
            (Body::Json(Value::Never), _) => continue,
            (Body::Json(value), _) | (Body::Encoded(value), Some(true)) => {
                (Content::Json(shaper.shape(&value)), Some(JSON))
            }
            (_, Some(true)) => (Content::Json(Shape::any()), Some(JSON)),
            (Body::Text | Body::Encoded(_), _) => (Content::Text, Some("text/plain")),
            (Body::Bytes, _) | (Body::Unknown, Some(false)) => (Content::Bytes, None),
            (Body::Unknown, None) => (Content::Unknown, None),
        };
        replies.push(Reply { status, media: media.or(usual_media.map(str::to_owned)), content });
    }
    replies
}

impl Reply {
    pub(crate) fn json(status: Option<u16>, shape: Shape) -> Self {
        Self { status, media: Some(JSON.to_owned()), content: Content::Json(shape) }
    }

    /// The same reply, with the schema of its JSON.
    pub(crate) fn rendered(&self, reader: &Reader<'_>) -> Reply<Parts> {
        let content = match &self.content {
            Content::Empty => Content::Empty,
            Content::Json(shape) => Content::Json(reader.render_parts(shape)),
            Content::Text => Content::Text,
            Content::Bytes => Content::Bytes,
            Content::Unknown => Content::Unknown,
        };
        Reply { status: self.status, media: self.media.clone(), content }
    }

    fn is_open(&self) -> bool {
        match &self.content {
            // One that is past a limit is kept, so that it is reported.
            Content::Json(Shape::Unknown(it)) => it.gap != Gap::TooLarge,
            Content::Json(shape) => is_any(shape),
            Content::Unknown => true,
            Content::Empty | Content::Text | Content::Bytes => false,
        }
    }
}

impl<S> Content<S> {
    pub(crate) fn json(&self) -> Option<&S> {
        if let Self::Json(json) = self { Some(json) } else { None }
    }
}

impl Replies {
    /// The shape of the data that a tool's call gives, unless nothing is known of it. A file is not
    /// data, and a reply with no body has none.
    pub(crate) fn data(&self) -> Option<Shape> {
        let mut shapes = Vec::new();
        for reply in self.all.iter().filter(|reply| !reply.is_open()) {
            match &reply.content {
                Content::Json(shape) => shapes.push(shape.clone()),
                Content::Text => shapes.push(Shape::of("string")),
                _ => {}
            }
        }
        if self.all.iter().any(Reply::is_open) {
            // Beside a reply that is not known, only JSON is worth listing.
            if self.shows_nothing() {
                return None;
            }
            shapes.push(Shape::any());
        }
        (!shapes.is_empty()).then(|| Shape::union(shapes))
    }

    /// Whether there may be JSON, and none of it is known.
    fn shows_nothing(&self) -> bool {
        let is_known =
            |reply: &Reply| matches!(reply.content, Content::Json(_)) && !reply.is_open();
        self.all.iter().any(Reply::is_open) && !self.all.iter().any(is_known)
    }
}
