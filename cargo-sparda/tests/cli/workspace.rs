//! Apps that are spread over several packages.

use crate::project::Project;

const APP: &str = r#"
//- Cargo.toml
[workspace]
members = ["app", "web"]
exclude = ["extra"]
resolver = "3"
//- app/Cargo.toml
[package]
name = "app"
edition = "2024"
[features]
full = ["web/admin"]
[dependencies]
web = { path = "../web", default-features = false }
acme-extra-routes = { path = "../extra" }
//- app/src/main.rs
use web::axum::{self, Router, routing::get};
fn main() {
    let app = Router::new().route("/own", get(|| async {}));
    axum::serve(listener, app.merge(web::routes()).merge(extra::routes()));
}
//- web/Cargo.toml
[package]
name = "web"
edition = "2024"
[features]
default = ["admin", "status"]
admin = []
status = []
[dependencies]
axum = "0.8"
//- web/src/lib.rs
pub use axum;
use axum::{Router, routing::get};
pub fn routes() -> Router {
    let router = Router::new();
    #[cfg(feature = "admin")]
    let router = router.route("/admin", get(|| async {}));
    #[cfg(feature = "status")]
    let router = router.route("/status", get(|| async {}));
    router
}
//- extra/Cargo.toml
[package]
name = "acme-extra-routes"
edition = "2024"
[lib]
name = "extra"
[dependencies]
axum = "0.8"
//- extra/src/lib.rs
pub fn routes() -> axum::Router {
    axum::Router::new().route("/extra", axum::routing::get(|| async {}))
}
"#;

#[test]
fn a_reexported_framework_and_a_library_with_its_own_name() {
    let listing = Project::new(APP).sparda("routes").succeeds();
    let paths: Vec<_> = listing.lines().filter_map(|it| it.split_whitespace().nth(1)).collect();
    assert_eq!(paths, ["PATH", "/admin", "/extra", "/own", "/status"]);
}

#[test]
fn default_features_count_only_where_they_are_on() {
    let project = Project::new(APP);
    let conditions = || {
        project.sparda("init --all -p app").succeeds();
        let generated = project.read("app/src/sparda_tools.rs");
        [r#"#[cfg(feature = "full")]"#, "#[cfg(false)]"].map(|it| generated.contains(it))
    };
    assert_eq!(conditions(), [true, true]);
    project.edit("app/Cargo.toml", ", default-features = false", "");
    assert_eq!(conditions(), [false, false]);
}

#[test]
fn finding_nothing_is_said() {
    let output = Project::store().sparda("routes -p model");
    assert!(
        output.stderr.contains("found no axum, actix-web or Rocket routes"),
        "{}",
        output.stderr
    );
}

#[test]
fn files_as_windows_saves_them_give_the_same_routes_and_tools() {
    let results = |save: fn(&str) -> String| {
        let project = Project::new(APP);
        project.edit(
            "app/src/main.rs",
            "fn main() {\n",
            "/** Says\n * hello. */\n#[doc = \"Twice\nover.\"]\nasync fn hello() {}\nfn main() {\n",
        );
        project.edit(
            "app/src/main.rs",
            r#"Router::new().route("/own", get(|| async {}))"#,
            "if name() == \"a\nb\" { Router::new().route(\"/\\\n  é\", get(hello)) } else { Router::new() }",
        );
        for file in ["Cargo.toml", "app/Cargo.toml", "app/src/main.rs", "web/src/lib.rs"] {
            std::fs::write(project.path(file), save(&project.read(file))).unwrap();
        }
        let listing = project.sparda("routes -o json").succeeds();
        project.sparda("init --all -p app").succeeds();
        (listing, project.read("app/src/sparda_tools.rs"))
    };
    let clean = results(str::to_owned);
    assert!(clean.0.contains("\"/é\""), "{}", clean.0);
    assert_eq!(results(|text| format!("\u{feff}{}", text.replace('\n', "\r\n"))), clean);
}

#[test]
fn a_module_outside_the_workspace_has_a_location_that_is_the_same_everywhere() {
    let project = Project::new(
        r#"
//- app/Cargo.toml
[package]
name = "app"
edition = "2024"
[dependencies]
axum = "0.8"
[workspace]
//- app/src/main.rs
#[path = "../../common/api.rs"]
mod api;
//- common/api.rs
fn routes() -> axum::Router {
    axum::Router::new().route("/a", axum::routing::get(|| async {}))
}
"#,
    );
    let listing = project.sparda("routes -o json --manifest-path app/Cargo.toml").succeeds();
    assert!(listing.contains(r#""location": "../common/api.rs:2:25""#), "{listing}");
}
