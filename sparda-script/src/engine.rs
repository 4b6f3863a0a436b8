//! Runs the script in QuickJS. What a script sees of SPARDA is written in JavaScript, in `js/`.

use std::{convert::Infallible, io};

use rquickjs::{
    CaughtError, Context, Ctx, Function, Module, Object, Runtime, Value, context::EvalOptions,
};
use sparda_core::script::{Kind, SIDE_BY_SIDE, Start};

use crate::{outline::Outline, pipes::Pipes};

/// Each imports only those before it.
const MODULES: [(&str, &str); 6] = [
    ("mistakes.js", include_str!("js/mistakes.js")),
    ("replies.js", include_str!("js/replies.js")),
    ("stand-ins.js", include_str!("js/stand-ins.js")),
    ("json.js", include_str!("js/json.js")),
    ("source.js", include_str!("js/source.js")),
    ("calls.js", include_str!("js/calls.js")),
];
const MAIN: &str = include_str!("js/main.js");

/// Returns only if something other than the script went wrong.
pub(crate) fn run(start: &Start, pipes: Pipes) -> io::Result<()> {
    let runtime = Runtime::new().map_err(io::Error::other)?;
    // Most scripts end before they have made enough garbage to be worth looking for.
    runtime.set_gc_threshold(start.memory_bytes / 8);
    let context = Context::full(&runtime).map_err(io::Error::other)?;
    runtime.set_memory_limit(start.memory_bytes);
    runtime.set_host_promise_rejection_tracker(Some(Box::new(track_rejection)));
    context.with(|ctx| {
        let Err(error) = take_turns(&ctx, start, &pipes);
        match CaughtError::from_error(&ctx, error) {
            CaughtError::Error(rquickjs::Error::Io(error)) => Err(error),
            CaughtError::Exception(error) if !is_out_of_memory(error.message()) => {
                Err(io::Error::other(error.to_string()))
            }
            // With no memory left to make an error of, the engine throws null.
            _ => pipes.finish(Kind::OutOfMemory, ""),
        }
    })
}

fn is_out_of_memory(message: Option<String>) -> bool {
    message.is_none_or(|message| message.contains("out of memory"))
}

/// The script's own errors are reported from JavaScript, and do not come out here.
fn take_turns<'js>(ctx: &Ctx<'js>, start: &Start, pipes: &Pipes) -> rquickjs::Result<Infallible> {
    ctx.globals().set("host", host(ctx, start, pipes)?)?;
    for (name, text) in MODULES {
        Module::declare(ctx.clone(), name, text)?;
    }
    let (main, loading) = Module::declare(ctx.clone(), "main.js", MAIN)?.eval()?;
    loading.finish::<()>()?;
    ctx.globals().remove("host")?;

    let end_turn: Function<'js> = main.get("endTurn")?;
    let deliver: Function<'js> = main.get("deliver")?;
    // The tracker is the runtime's, and reaches JavaScript through here.
    let _ = ctx.store_userdata(main.get::<_, Function<'js>>("trackRejection")?);
    main.get::<_, Function<'js>>("start")?.call::<_, ()>((start.source.as_str(),))?;
    loop {
        ctx.drain_jobs().map_err(|_| rquickjs::Error::Allocation)?;
        end_turn.call::<_, ()>(())?;
        pipes.send(Kind::Wait, "")?;
        let text = pipes.receive(Kind::Reply)?;
        let outline = Outline::of(&text);
        deliver.call::<_, ()>((text, outline.has_long_number, outline.depth))?;
    }
}

/// `js/host.d.ts` describes it.
fn host<'js>(ctx: &Ctx<'js>, start: &Start, pipes: &Pipes) -> rquickjs::Result<Object<'js>> {
    let host = Object::new(ctx.clone())?;
    host.set("sideBySide", SIDE_BY_SIDE)?;
    host.set("mostCalls", start.calls)?;
    host.set("compile", Function::new(ctx.clone(), compile)?)?;

    let out = pipes.clone();
    let call = move |json: String| -> rquickjs::Result<()> { Ok(out.send(Kind::Call, &json)?) };
    host.set("call", Function::new(ctx.clone(), call)?)?;

    let out = pipes.clone();
    let end = move |json: String| -> () { out.finish(Kind::End, &json) };
    host.set("end", Function::new(ctx.clone(), end)?)?;

    let out = pipes.clone();
    let out_of_memory = move || -> () { out.finish(Kind::OutOfMemory, "") };
    host.set("outOfMemory", Function::new(ctx.clone(), out_of_memory)?)?;

    let out = pipes.clone();
    let too_many_calls = move || -> () { out.finish(Kind::TooManyCalls, "") };
    host.set("tooManyCalls", Function::new(ctx.clone(), too_many_calls)?)?;
    Ok(host)
}

fn compile(ctx: Ctx<'_>, source: String) -> rquickjs::Result<Value<'_>> {
    let mut options = EvalOptions::default();
    options.filename = Some("script".to_owned());
    ctx.eval_with_options(source, options)
}

fn track_rejection<'js>(ctx: Ctx<'js>, promise: Value<'js>, reason: Value<'js>, is_handled: bool) {
    if let Some(track) = ctx.userdata::<Function<'js>>() {
        let _ = track.call::<_, ()>((promise, reason, is_handled));
    }
}
