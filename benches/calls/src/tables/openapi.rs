//! `cargo sparda openapi`, on a small app and a large one.

use std::{
    fmt::Write,
    fs,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::{outside::cargo_sparda, time};

const RUNS: usize = 7;

pub(crate) fn openapi() -> Result<()> {
    println!("\n### `cargo sparda openapi`\n\n| Routes | Elapsed |\n|--:|--:|");
    for routes in [10, 1000] {
        let app = tempfile::tempdir()?;
        write_app(app.path(), routes)?;
        let mut times = (0..RUNS).map(|_| run(app.path(), routes)).collect::<Result<Vec<_>>>()?;
        times.sort_unstable();
        println!("| {} | {} |", super::grouped(routes as u64), time(times[RUNS / 2]));
    }
    Ok(())
}

fn run(app: &Path, routes: usize) -> Result<Duration> {
    let started = Instant::now();
    let output = cargo_sparda(&["openapi", "--offline"]).current_dir(app).output()?;
    let elapsed = started.elapsed();
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let document: Value = serde_json::from_slice(&output.stdout)?;
    let found = document["paths"].as_object().map_or(0, |paths| paths.len());
    ensure!(found == routes, "the document has {found} of {routes} routes");
    Ok(elapsed)
}

/// Each route takes and returns a type of its own.
fn write_app(folder: &Path, routes: usize) -> Result<()> {
    let manifest = r#"
        [package]
        name = "things"
        edition = "2024"

        [dependencies]
        axum = "0.8"
        serde = { version = "1", features = ["derive"] }
    "#;
    let mut source = "use axum::{Json, Router, extract::Path, routing::put};\n".to_owned();
    let mut router = "pub fn router() -> Router {\nlet mut app = Router::new();\n".to_owned();
    for n in 0..routes {
        writeln!(
            source,
            "#[derive(serde::Serialize, serde::Deserialize)]
            struct Thing{n} {{ id: u64, name: String, tags: Vec<String>, note: Option<String> }}

            /// Replace a thing of kind {n}.
            async fn put_{n}(_: Path<u64>, thing: Json<Thing{n}>) -> Json<Thing{n}> {{ thing }}"
        )?;
        writeln!(router, r#"app = app.route("/things{n}/{{id}}", put(put_{n}));"#)?;
    }
    fs::write(folder.join("Cargo.toml"), manifest)?;
    fs::create_dir(folder.join("src"))?;
    Ok(fs::write(folder.join("src/lib.rs"), format!("{source}{router}app\n}}\n"))?)
}
