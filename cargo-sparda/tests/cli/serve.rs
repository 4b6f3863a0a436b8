use std::{
    fs::File,
    net::TcpStream,
    path::Path,
    process::Command,
    sync::atomic::{AtomicU32, Ordering::SeqCst},
    thread,
    time::Duration,
};

use axum::{body::Body, response::Response};
use futures_util::{StreamExt, stream};
use rmcp::{
    ClientHandler, RoleClient, ServiceExt, model::CallToolRequestParams,
    service::NotificationContext, transport::TokioChildProcess,
};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::{
    project::Project,
    running::{Running, StandIn, Wire, free_port, reply},
};

#[tokio::test]
async fn a_client_keeps_working_while_the_app_is_rebuilt_with_a_new_route() {
    struct Client(mpsc::UnboundedSender<()>);
    impl ClientHandler for Client {
        async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
            self.0.send(()).unwrap();
        }
    }
    let (project, address) = (Project::store(), format!("127.0.0.1:{}", free_port()));
    project.edit("store/src/main.rs", "127.0.0.1:3000", &address);
    project.sparda(&format!("init --url http://{address}/mcp")).succeeds();
    let app = build_and_start(&project, &address);

    let (changed, mut changes) = mpsc::unbounded_channel();
    let bridge = TokioChildProcess::new(tokio::process::Command::from(project.command("serve")));
    let client = Client(changed).serve(bridge.unwrap()).await.unwrap();
    let call = async |tool: &'static str| {
        let result = client.call_tool(CallToolRequestParams::new(tool)).await.unwrap();
        result.structured_content.unwrap()
    };
    let lists_stock =
        async || client.list_all_tools().await.unwrap().iter().any(|it| it.name == "get_stock");
    assert!(!lists_stock().await);
    assert_eq!(call("get_orders").await["data"], json!([]));

    drop(app);
    let meanwhile = call("get_orders").await;
    assert_eq!(meanwhile["status"], 503);
    assert!(meanwhile["error"].as_str().unwrap().starts_with("The app is not running"));

    let handler = "#[sparda::tool]\nasync fn stock() -> axum::Json<u32> { axum::Json(12) }\n";
    project.edit("store/src/lib.rs", "pub fn router", &format!("{handler}pub fn router"));
    project.edit("store/src/lib.rs", ".with_state", ".route(\"/stock\", get(stock)).with_state");
    project.sparda("gen").succeeds();
    assert!(changes.is_empty());
    let app = build_and_start(&project, &address);

    tokio::time::timeout(Duration::from_secs(60), changes.recv()).await.expect("list_changed");
    assert!(lists_stock().await);
    assert_eq!(call("get_stock").await["data"], 12);
    project.sparda("doctor").succeeds();

    // No other test runs an app that has only SPARDA's default features.
    drop(app);
    for (variable, feature) in [("SPARDA_LLM_URL", "`llm`"), ("SPARDA_REDIS_URL", "`redis`")] {
        let _app = start(&project, &address, &[(variable, "http://127.0.0.1:1")]);
        let report = project.sparda("doctor").stdout;
        assert!(report.contains(variable) && report.contains(feature), "{report}");
    }
    // Nor one with no `tracing` subscriber.
    let _app = start(&project, &address, &[("SPARDA_FLYWHEEL", "maybe")]);
    project.sparda("tools").fails_with(&["SPARDA_FLYWHEEL"]);
    assert!(project.read("stderr").starts_with("SPARDA cannot serve /mcp: SPARDA_FLYWHEEL is"));
}

fn build_and_start(project: &Project, address: &str) -> Running {
    project.cargo("build").succeeds();
    start(project, address, &[])
}

fn start(project: &Project, address: &str, variables: &[(&str, &str)]) -> Running {
    let built = Path::new(env!("CARGO_TARGET_TMPDIR")).join("projects/debug/store");
    let mut command = Command::new(built);
    command.current_dir(project.path("")).envs(variables.iter().copied());
    command.stderr(File::create(project.path("stderr")).unwrap());
    let mut app = Running(command.spawn().unwrap());
    while TcpStream::connect(address).is_err() {
        assert!(app.0.try_wait().unwrap().is_none(), "the app exited");
        thread::sleep(Duration::from_millis(20));
    }
    app
}

/// A bridge to a server that gives each `initialize` a new session, and each call to `on_call`.
fn bridged(on_call: fn(&Value, &str) -> Response) -> (Project, StandIn, Wire) {
    let sessions = AtomicU32::new(0);
    let server = StandIn::new(move |head, body| {
        let message: Value = serde_json::from_str(body).unwrap_or_default();
        match message["method"].as_str() {
            Some("initialize") => {
                let result = json!({ "protocolVersion": "2025-11-25" });
                let mut response =
                    reply(200, json!({ "jsonrpc": "2.0", "id": 0, "result": result }).to_string());
                response
                    .headers_mut()
                    .insert("mcp-session-id", sessions.fetch_add(1, SeqCst).into());
                response
            }
            Some("tools/call") => on_call(&message, body),
            Some("tools/list") => reply(200, r#"{"jsonrpc":"2.0","id":"sparda","result":{}}"#),
            None if head.method == "GET" && head.headers.contains_key("last-event-id") => {
                events("")
            }
            None if head.method == "GET" => events(
                "id: 7\ndata: {\"jsonrpc\":\"2.0\",\"method\":\"notifications/message\"}\n\n",
            ),
            _ => reply(202, ""),
        }
    });
    let project =
        Project::new("//- .sparda/key\nthe-key-of-the-bridge\n//- sparda.json\n{\"version\":1}");
    let mut wire = Wire::to(&mut project.command(&format!("serve --url {}/mcp", server.origin)));
    wire.initialize();
    (project, server, wire)
}

fn events(body: impl Into<Body>) -> Response {
    Response::builder().header("content-type", "text/event-stream").body(body.into()).unwrap()
}

#[test]
fn a_listening_stream_is_reopened_where_it_ended() {
    let (_project, server, mut wire) = bridged(|_, _| unreachable!());
    wire.send(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#);
    while server.seen.lock().iter().filter(|(head, _)| head.method == "GET").count() < 4 {
        thread::sleep(Duration::from_millis(20));
    }
    assert_eq!(wire.close(), [r#"{"jsonrpc":"2.0","method":"notifications/message"}"#]);
}

#[test]
fn messages_pass_as_they_were_written() {
    let (_project, server, mut wire) = bridged(|_, body| {
        reply(200, format!("{{\"jsonrpc\":\"2.0\",\n\"id\":1,\r\n\"result\":{body}}}\n"))
    });
    let arguments = r#"{"z":123456789012345678901234567890,"a":0.10000000000000000001}"#;
    wire.start_call(1, "echo", arguments);

    let [answer] = &wire.close()[..] else { panic!("not one line") };
    assert!(answer.contains(arguments), "{answer}");
    let seen = server.seen.lock();
    assert!(seen.iter().all(|(head, _)| head.headers["x-sparda-key"] == "the-key-of-the-bridge"));
    assert_eq!(seen.last().unwrap().0.method, "DELETE");
}

#[test]
fn a_batch_of_the_revision_that_has_them_gets_a_list_of_answers() {
    let (_project, _server, mut wire) = bridged(|call, _| {
        reply(200, json!({ "jsonrpc": "2.0", "id": call["id"], "result": {} }).to_string())
    });
    let params = json!({ "protocolVersion": "2025-03-26" });
    wire.send(
        json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params }).to_string(),
    );
    wire.message();
    let batch = json!([
        { "jsonrpc": "2.0", "id": 1, "method": "ping" },
        { "jsonrpc": "2.0", "method": "notifications/roots/list_changed" },
        { "jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": { "name": "echo" } },
    ]);
    wire.send(batch.to_string());
    let answer = |id| json!({ "jsonrpc": "2.0", "id": id, "result": {} });
    assert_eq!(wire.message(), json!([answer(1), answer(2)]));
}

#[test]
fn a_line_that_is_no_message_gets_an_error_and_the_next_is_served() {
    let (_project, _server, mut wire) = bridged(|_, _| unreachable!());
    let lines: [(&[u8], i32); 4] =
        [(b"{", -32700), (b"\xff", -32700), (br#"["2.0",1,"ping",{}]"#, -32600), (b"{}", -32600)];
    for (line, code) in lines {
        wire.send(line);
        assert_eq!(wire.message()["error"]["code"], code);
    }
    wire.send("");
    wire.send(r#"{"jsonrpc":"2.0","id":"a","method":"ping"}"#);
    assert_eq!(wire.message(), json!({ "jsonrpc": "2.0", "id": "a", "result": {} }));
}

#[test]
fn a_call_that_may_have_arrived_is_not_sent_again() {
    let (_project, server, mut wire) = bridged(|call, _| match call["params"]["name"].as_str() {
        Some("gateway") => reply(504, "<html>Gateway Timeout</html>"),
        Some("not_protocol") => reply(200, "<html>Welcome</html>"),
        _ => panic!("the connection breaks"),
    });
    for tool in ["broken", "gateway", "not_protocol"] {
        assert_eq!(wire.call(tool, "{}")["state"], "outcome_unknown");
        assert_eq!(server.seen.lock().iter().filter(|(_, body)| body.contains(tool)).count(), 1);
    }
}

#[cfg(unix)]
#[test]
fn a_frozen_app_is_told_from_a_slow_one() {
    use std::{io, net::TcpListener};

    use crate::running::listening_proxy;

    let (_slow_project, _slow_app, mut to_slow) =
        bridged(|_, _| events(Body::from_stream(stream::pending::<io::Result<String>>())));
    to_slow.start_call(1, "slow", "{}");

    let project = Project::store();
    let bridge = |url: &str| Wire::to(&mut project.command(&format!("serve --url {url}")));
    let (app, url) = listening_proxy(&project, &format!("http://127.0.0.1:{}", free_port()));
    let mut in_session = bridge(&url);
    in_session.initialize();
    let pid = app.0.id().to_string();
    assert!(Command::new("sh").args(["-c", "kill -STOP $0", &pid]).status().unwrap().success());
    in_session.start_call(1, "sparda_get_context", "{}");
    in_session.start_call(2, "sparda_get_context", "{}");
    let deaf = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut to_deaf = bridge(&format!("http://{}/mcp", deaf.local_addr().unwrap()));
    to_deaf.start_call(1, "any", "{}");

    for mut message in [in_session.message(), in_session.message(), to_deaf.message()] {
        let answer = message["result"]["structuredContent"].take();
        assert_eq!(answer["state"], "outcome_unknown");
        assert!(answer["error"].as_str().unwrap().contains("frozen"), "{answer}");
    }
    // The slow call began first, and has not been given up.
    to_slow.send(r#"{"jsonrpc":"2.0","id":"a","method":"ping"}"#);
    assert_eq!(to_slow.message()["id"], "a");
}

#[test]
fn an_answer_reaches_only_the_session_that_asked() {
    let (project, server, mut wire) = bridged(|_, _| {
        let question = "data: {\"jsonrpc\":\"2.0\",\"id\":0,\"method\":\"elicitation/create\"}\n\n";
        let open = stream::iter([Ok::<_, std::io::Error>(question)]).chain(stream::pending());
        events(Body::from_stream(open))
    });
    wire.start_call(1, "first", "{}");
    let first = wire.message()["id"].take();
    project.write(".sparda/headers", "Authorization: Bearer someone-else");
    wire.start_call(2, "second", "{}");
    assert_ne!(wire.message()["id"], first);

    wire.send(
        json!({ "jsonrpc": "2.0", "id": first, "result": { "action": "accept" } }).to_string(),
    );
    let (head, body) = loop {
        if let Some(found) = server.seen.lock().iter().find(|(_, body)| body.contains("accept")) {
            break found.clone();
        }
        thread::sleep(Duration::from_millis(10));
    };
    assert_eq!(head.headers["mcp-session-id"], "0");
    assert!(!head.headers.contains_key("authorization"));
    assert_eq!(serde_json::from_str::<Value>(&body).unwrap()["id"], 0);
}

#[test]
fn a_client_that_connects_while_the_app_is_down_is_told_what_it_is() {
    let project = Project::initialized_store();
    let first_line = || {
        let serve = format!("serve --package store --url {}", free_port());
        let mut wire = Wire::to(&mut project.command(&serve));
        wire.send(r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{}}"#);
        let instructions = wire.message()["result"]["instructions"].take();
        instructions.as_str().unwrap().lines().next().unwrap().to_owned()
    };
    assert_eq!(first_line(), "store.");
    project.edit("store/Cargo.toml", "[package]", "[package]\ndescription = \"Sells\\n  tea.\"");
    assert_eq!(first_line(), "Sells tea.");
    project.edit("store/sparda.json", r#""version""#, r#""description": "Orders", "version""#);
    assert_eq!(first_line(), "Orders.");
}

/// Node.js gives its children a socket, most other clients a pipe, and a script perhaps a file.
#[cfg(unix)]
#[test]
fn every_kind_of_input_is_read_to_its_end() {
    use std::{
        io::{Write, pipe},
        os::{fd::OwnedFd, unix::net::UnixStream},
    };

    let project = Project::initialized_store();
    let ping = |id: u32| format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"ping"}}"#);
    // The second is longer than a pipe holds, and the last has no end.
    let lines = format!("{}\n\n{}{}\r\n{}", ping(1), " ".repeat(1 << 20), ping(2), ping(3));
    let answered = |input: OwnedFd| {
        let mut serve = project.command(&format!("serve --package store --url {}", free_port()));
        let output = String::from_utf8(serve.stdin(input).output().unwrap().stdout).unwrap();
        let id = |line| serde_json::from_str::<Value>(line).unwrap()["id"].take();
        output.lines().map(id).collect::<Vec<_>>()
    };
    let (socket, other_end) = UnixStream::pair().unwrap();
    let (reader, writer) = pipe().unwrap();
    let pairs: [(OwnedFd, OwnedFd); 2] =
        [(socket.into(), other_end.into()), (reader.into(), writer.into())];
    for (input, feed) in pairs {
        let lines = lines.clone();
        thread::spawn(move || File::from(feed).write_all(lines.as_bytes()));
        assert_eq!(answered(input), [1, 2, 3]);
    }
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(lines.as_bytes()).unwrap();
    assert_eq!(answered(file.reopen().unwrap().into()), [1, 2, 3]);
}

#[test]
fn it_needs_an_address() {
    let project = Project::store();
    project.sparda("serve").fails_with(&["address is not known", "`--url`"]);
    project.sparda("serve --url localhost:3000").fails_with(&["`http://`"]);
}
