//! Random concurrent reads and writes from several callers, checked against a model.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use axum::http::request::Parts;
use futures_util::future::join_all;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::*;

const USERS: [&str; 3] = ["annika", "bertil", "cecile"];
const JOBS: usize = 2;

/// Each job is a counter that only grows.
#[derive(Default)]
struct Counters([AtomicU64; JOBS]);

/// It pauses on both sides of touching a counter, so that reads and writes overlap in every way.
fn counting_app(seed: u64) -> Live {
    let (counters, rng) = (Arc::new(Counters::default()), Mutex::new(StdRng::seed_from_u64(seed)));
    Live::new(move |request: Parts| {
        let counters = counters.clone();
        let mut rng = rng.lock().unwrap();
        let pauses =
            [(); 2].map(|()| if rng.random_ratio(1, 8) { rng.random_range(1..120) } else { 0 });
        async move {
            let user = request.headers["authorization"].to_str().unwrap().replace("Bearer ", "");
            let id: usize = request.uri.path().rsplit('/').next().unwrap().parse().unwrap();
            let Some(counter) = counters.0.get(id) else {
                return (
                    StatusCode::CONFLICT,
                    axum::Json(json!({ "error": format!("not for {user}") })),
                );
            };
            wait(pauses[0]).await;
            let step = u64::from(request.method == "POST");
            let count = counter.fetch_add(step, SeqCst) + step;
            wait(pauses[1]).await;
            (StatusCode::OK, axum::Json(json!({ "id": id, "user": user, "count": count })))
        }
    })
}

/// Takes random steps as `user`. `ended` is the model: the highest count of a write that has ended.
async fn act(client: Client, user: &str, mut rng: StdRng, ended: &Counters) -> usize {
    let mut recycled = 0;
    for _ in 0..150 {
        let id = rng.random_range(0..JOBS);
        let at_least = ended.0[id].load(SeqCst);
        let note =
            |written: &Value| ended.0[id].fetch_max(written["count"].as_u64().unwrap(), SeqCst);
        let mut seen = Value::Null;
        match rng.random_range(0..100) {
            0 => _ = note(&client.send("POST", &format!("/jobs/{id}"), "").await.json().await),
            1 => _ = note(&client.call("post_jobs_by_id", json!({ "id": id })).await["data"]),
            2..6 => seen = client.call(JOB, json!({ "id": JOBS })).await,
            6..8 => {
                seen = json!([context(&client).await, events(&client).await, stats(&client).await]);
            }
            _ => {
                seen = client.call(JOB, json!({ "id": id })).await;
                assert_eq!((&seen["data"]["id"], text(&seen["data"]["user"])), (&json!(id), user));
                assert!(
                    seen["data"]["count"].as_u64().unwrap() >= at_least,
                    "{seen} after {at_least}"
                );
                recycled += usize::from(is_recycled(&seen));
            }
        }
        let seen = seen.to_string();
        assert!(
            USERS.iter().all(|other| *other == user || !seen.contains(other)),
            "{user}: {seen}"
        );
        wait(rng.random_range(0..30)).await;
    }
    recycled
}

async fn run(seed: u64) {
    let app = App::live(&counting_app(seed));
    let ended = Arc::new(Counters::default());
    let mut rng = StdRng::seed_from_u64(seed);
    let mut actors = Vec::new();
    for user in USERS {
        for client in [app.user(user), app.user(user).session().await] {
            let (rng, ended) = (StdRng::from_rng(&mut rng), ended.clone());
            actors.push(tokio::spawn(async move { act(client, user, rng, &ended).await }));
        }
    }
    let outcomes = join_all(actors).await.into_iter();
    let recycled: usize =
        outcomes.map(|actor| actor.unwrap_or_else(|_| panic!("seed {seed}"))).sum();
    assert!(recycled >= 50, "seed {seed} recycled only {recycled} reads, so it shows little");
    let purity = stats(&app.agent).await["purity"][JOB].clone();
    assert_eq!(purity["class"], "pure", "seed {seed}: only writes changed it");
}

#[tokio::test(start_paused = true)]
async fn no_read_is_older_than_an_ended_write_and_nothing_crosses_callers() {
    for seed in 0..8 {
        run(seed).await;
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn the_same_holds_across_threads() {
    run(8).await;
}
