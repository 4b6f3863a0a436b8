use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    thread,
};

use rocket::{Route, http::Method};

use super::{super::own_route::Exposed, *};

#[test]
fn an_unspecified_address_is_called_on_loopback() {
    for (bound, called) in [("0.0.0.0", "127.0.0.1"), ("::", "::1"), ("127.0.0.2", "127.0.0.2")] {
        assert_eq!(reachable(bound.parse().unwrap()).to_string(), called);
    }
}

/// What the app does with a request.
enum Turn {
    Answer,
    CloseBeforeHandler,
    CloseAfterHandler,
}

#[tokio::test]
async fn a_call_is_sent_again_only_if_no_handler_has_run() {
    use Turn::{Answer, CloseAfterHandler, CloseBeforeHandler};

    let socket = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = socket.local_addr().unwrap();
    let loopback = open_at(address).await;
    let app = loopback.clone();
    // Two connections. A third would be refused, and the call reported as never sent.
    let serving = thread::spawn(move || {
        serve(&app, &socket, [Answer, CloseBeforeHandler]);
        serve(&app, &socket, [Answer, CloseAfterHandler]);
    });

    let route = Arc::new(Template::new("/notes".to_owned()));
    let connection = Connection { peer: Some(address), extensions: None, hides_disconnect: true };
    let mut statuses = Vec::new();
    for _ in 0..3 {
        let request = Request::post("/notes").body(Bytes::new()).unwrap();
        let sent = loopback.send(request, &route, &connection).await;
        statuses.push(sent.map_or_else(|failure| failure.status(), |it| it.status().as_u16()));
        while loopback.kept.lock().iter().any(|kept| !kept.is_ready() && !kept.is_closed()) {
            tokio::task::yield_now().await;
        }
    }
    assert_eq!(statuses, [204, 204, 502]);
    serving.join().unwrap();
}

async fn open_at(address: SocketAddr) -> Arc<Loopback> {
    let config = rocket::Config { log_level: rocket::config::LogLevel::Off, ..Default::default() };
    let shutdown = rocket::custom(config).ignite().await.unwrap().shutdown();
    let loopback = Loopback::default();
    let route = Route::new(Method::Post, "/notes", rocket::route::dummy_handler);
    let path = Template::new("/notes".to_owned());
    let exposed = Exposed { method: Method::Post, path, handlers: &[] };
    loopback.learn(Routes::new([&route].into_iter(), &[exposed]));
    let _ = loopback.listener.set(Listener { address, tls: Ok(None), shows_peer: true, shutdown });
    Arc::new(loopback)
}

/// Serves one connection.
fn serve(app: &Loopback, socket: &TcpListener, turns: [Turn; 2]) {
    let (stream, _) = socket.accept().unwrap();
    let mut lines = BufReader::new(&stream).lines().map(Result::unwrap);
    for turn in turns {
        let head: Vec<_> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
        let nonce = head.iter().find_map(|line| line.strip_prefix("x-sparda-call: ")).unwrap();
        match turn {
            Turn::Answer => {
                app.redeem(nonce).unwrap().report(Ok(204));
                (&stream).write_all(b"HTTP/1.1 204 No Content\r\n\r\n").unwrap();
            }
            Turn::CloseBeforeHandler => {}
            Turn::CloseAfterHandler => drop(app.redeem(nonce).unwrap()),
        }
    }
}
