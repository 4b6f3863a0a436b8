//! What SPARDA costs at build time, on a generated axum app with 200 tools.
//!
//! Run it with `cargo bench -p cargo-sparda --bench build_time`. The same app is written three
//! times: plain, with SPARDA and with utoipa. Rounds alternate between the apps, so that other
//! load on the machine falls on all alike.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/cli/project.rs"]
mod project;

use std::{collections::BTreeSet, time::Instant};

use crate::project::Project;

const MODULES: usize = 20;
const TOOLS_PER_MODULE: usize = 10;
const CHECK_ROUNDS: usize = 21;
const SCHEMA_ROUNDS: usize = 7;

fn main() {
    // `cargo test --all-targets` runs benchmarks too, without this flag.
    if !std::env::args().any(|argument| argument == "--bench") {
        return;
    }
    let sparda = app(Flavor::Sparda);
    sparda.sparda("init").succeeds();
    assert_eq!(sparda.json("sparda.json")["tools"].as_object().unwrap().len(), 200);
    let plain = app(Flavor::Plain);
    compile_time_check(&plain, &sparda);
    fresh_schema(&app(Flavor::Utoipa), &sparda);
    println!("crates that SPARDA adds: {}", crates(&sparda) - crates(&plain));
}

/// How many crates a build compiles.
fn crates(project: &Project) -> usize {
    let tree = project.cargo("tree --edges normal,build --prefix none").succeeds();
    tree.lines().map(|line| line.trim_end_matches(" (*)")).collect::<BTreeSet<_>>().len()
}

/// An incremental `cargo check` after an edit to one handler's body.
fn compile_time_check(plain: &Project, sparda: &Project) {
    let [plain, sparda] = rounds(CHECK_ROUNDS, [plain, sparda], |_, project, round| {
        project.edit(
            "src/m0.rs",
            &format!("limit > {}", 100 + round),
            &format!("limit > {}", 101 + round),
        );
        timed(|| project.cargo("check").succeeds()).0
    });
    let added = plain.iter().zip(&sparda).map(|(plain, sparda)| sparda - plain).collect();
    println!("cargo check after a body edit (median, fastest)");
    println!("  plain   {}\n  SPARDA  {}", summary(&plain), summary(&sparda));
    println!("  added   {:.0} ms, the median of the rounds' differences", median(added));
}

/// From an edit to one route's path to a schema that shows it.
fn fresh_schema(utoipa: &Project, sparda: &Project) {
    let [utoipa, sparda] = rounds(SCHEMA_ROUNDS, [utoipa, sparda], |index, project, round| {
        let [old, new] = [round, round + 1].map(|version| format!("/m0/t0/r{version}/"));
        project.write("src/m0.rs", &project.read("src/m0.rs").replace(&old, &new));
        let (milliseconds, schema) = timed(|| match index {
            0 => project.cargo("run --quiet").succeeds(),
            _ => project.sparda("gen").succeeds() + &project.read("src/sparda_tools.rs"),
        });
        assert!(schema.contains(&new));
        milliseconds
    });
    println!("from a route edit to a fresh schema (median, fastest)");
    println!(
        "  utoipa, cargo run  {}\n  cargo sparda gen   {}",
        summary(&utoipa),
        summary(&sparda)
    );
    println!("  ratio              {:.1}x", median(utoipa) / median(sparda));
}

/// The times of each project, after two rounds that fill the caches.
fn rounds(
    count: usize,
    projects: [&Project; 2],
    measure: impl Fn(usize, &Project, usize) -> f64,
) -> [Vec<f64>; 2] {
    let mut times = [Vec::new(), Vec::new()];
    for round in 0..count + 2 {
        for (index, project) in projects.into_iter().enumerate() {
            times[index].push(measure(index, project, round));
        }
    }
    times.map(|mut times| times.split_off(2))
}

fn timed(work: impl FnOnce() -> String) -> (f64, String) {
    let start = Instant::now();
    let output = work();
    (start.elapsed().as_secs_f64() * 1000.0, output)
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

fn summary(times: &[f64]) -> String {
    let fastest = times.iter().copied().fold(f64::INFINITY, f64::min);
    format!("{:.0} ms, {fastest:.0} ms", median(times.to_vec()))
}

#[derive(Clone, Copy, Debug)]
enum Flavor {
    Plain,
    Sparda,
    Utoipa,
}

fn app(flavor: Flavor) -> Project {
    let modules: String = (0..MODULES).map(|m| format!("mod m{m};\n")).collect();
    let merges: String = (0..MODULES).map(|m| format!(".merge(m{m}::router())")).collect();
    let (dependency, mount) = match flavor {
        Flavor::Plain => ("", String::new()),
        Flavor::Sparda => (
            "sparda = { path = '$SPARDA' }",
            "let app = sparda::axum::mount(app, sparda::tools!());".to_owned(),
        ),
        Flavor::Utoipa => {
            let paths = (0..MODULES)
                .flat_map(|m| (0..TOOLS_PER_MODULE).map(move |t| format!("m{m}::t{t},")));
            let print = format!(
                "#[derive(utoipa::OpenApi)] #[openapi(paths({}))] struct Api;
                println!(\"{{}}\", <Api as utoipa::OpenApi>::openapi().to_json().unwrap());
                if std::env::args().len() == 1 {{ return; }}",
                paths.collect::<String>()
            );
            ("utoipa = \"5\"", print)
        }
    };
    let project = Project::new(&format!(
        r#"//- Cargo.toml
[package]
name = "{name}"
edition = "2024"

[dependencies]
axum = "0.8"
serde = {{ version = "1", features = ["derive"] }}
tokio = {{ version = "1", features = ["macros", "net", "rt-multi-thread"] }}
{dependency}

[profile.dev]
debug = false
//- src/main.rs
{modules}
#[tokio::main]
async fn main() {{
    let app = axum::Router::new(){merges};
    {mount}
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    axum::serve(listener, app).await.unwrap();
}}
"#,
        name = format!("{flavor:?}-app").to_lowercase(),
    ));
    for m in 0..MODULES {
        project.write(&format!("src/m{m}.rs"), &module(flavor, m));
    }
    project
}

fn module(flavor: Flavor, m: usize) -> String {
    let path = |t| format!("/m{m}/t{t}/r0/{{id}}");
    let routes: String = (0..TOOLS_PER_MODULE)
        .map(|t| format!("\n        .route({:?}, put(t{t}))", path(t)))
        .collect();
    let handlers: String = (0..TOOLS_PER_MODULE).map(|t| handler(flavor, &path(t), m, t)).collect();
    format!(
        "use axum::{{Json, Router, extract::Path, http::StatusCode, routing::put}};
use serde::{{Deserialize, Serialize}};

pub fn router() -> Router {{
    Router::new(){routes}
}}
{handlers}"
    )
}

/// A handler with a request type and a reply type of its own.
fn handler(flavor: Flavor, path: &str, m: usize, t: usize) -> String {
    let (request, reply) = (format!("Request{m}x{t}"), format!("Reply{m}x{t}"));
    let (derive, attribute) = match flavor {
        Flavor::Plain => ("", String::new()),
        Flavor::Sparda => ("", "#[sparda::tool]".to_owned()),
        Flavor::Utoipa => (
            ", utoipa::ToSchema",
            format!(
                "#[utoipa::path(put, path = {path:?}, params((\"id\" = u64, Path)), \
                 request_body = {request}, responses((status = 200, body = {reply})))]"
            ),
        ),
    };
    format!(
        r#"
#[derive(Deserialize{derive})]
pub struct {request} {{
    /// What to call the record.
    name: String,
    /// How many tags to keep.
    limit: Option<usize>,
    tags: Vec<String>,
}}

#[derive(Serialize{derive})]
pub struct {reply} {{
    id: u64,
    name: String,
    tags: Vec<String>,
    truncated: bool,
}}

/// Replace one record, and return it as it was stored.
{attribute}
pub async fn t{t}(
    Path(id): Path<u64>,
    Json(request): Json<{request}>,
) -> Result<Json<{reply}>, StatusCode> {{
    let limit = request.limit.unwrap_or(10);
    if limit > 100 || request.name.trim().is_empty() {{
        return Err(StatusCode::UNPROCESSABLE_ENTITY);
    }}
    // Tags are compared without case.
    let mut tags: Vec<_> = request.tags.iter().map(|tag| tag.to_lowercase()).collect();
    let truncated = tags.len() > limit;
    tags.truncate(limit);
    Ok(Json({reply} {{ id, name: request.name, tags, truncated }}))
}}
"#
    )
}
