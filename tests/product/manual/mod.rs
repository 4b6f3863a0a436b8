//! The manual is true: its examples compile or run, and its links lead somewhere.
//!
//! `.ci/install` runs the commands of the README and the tutorial, and
//! `tests/clients/manual.test.ts` the clients'.

mod answers;
mod code;
mod figures;
mod layers;
mod links;
mod opentelemetry;
mod reviews;

use std::{
    fs,
    path::{Path, PathBuf},
};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};
use walkdir::WalkDir;

/// A fenced block of the manual.
struct Example {
    page: PathBuf,
    text: String,
}

/// There is at least one.
fn examples(language: &str) -> Vec<Example> {
    let mut examples = Vec::new();
    for page in pages() {
        let markdown = markdown(&page);
        let mut events = parse(&markdown);
        while let Some(event) = events.next() {
            if let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) = event
                && info.split(',').next() == Some(language)
            {
                let mut text = String::new();
                while let Some(Event::Text(more)) = events.next() {
                    text += &more;
                }
                examples.push(Example { page: page.clone(), text });
            }
        }
    }
    assert!(!examples.is_empty(), "the manual has no {language}");
    examples
}

fn pages() -> Vec<PathBuf> {
    let mut pages = files(&["docs", "examples"], "md");
    pages.extend(["README.md", "ARCHITECTURE.md", "src/lib.rs"].map(|page| root().join(page)));
    pages
}

/// A page, or the documentation at the top of a Rust file.
fn markdown(page: &Path) -> String {
    let text = fs::read_to_string(page).unwrap();
    if page.extension().is_some_and(|it| it == "md") {
        return text;
    }
    let lines = text.lines().filter_map(|line| line.strip_prefix("//!"));
    lines.map(|line| format!("{}\n", line.strip_prefix(' ').unwrap_or(line))).collect()
}

fn parse(markdown: &str) -> Parser<'_> {
    Parser::new_ext(markdown, Options::ENABLE_TABLES)
}

fn files(folders: &[&str], extension: &str) -> Vec<PathBuf> {
    let entries = folders.iter().flat_map(|folder| WalkDir::new(root().join(folder)));
    let paths = entries.map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|it| it == extension)).collect()
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Whether `text` holds `excerpt`, in which `…` stands for anything.
fn holds(mut text: &str, excerpt: &str) -> bool {
    excerpt.split('…').all(|piece| text.split_once(piece).map(|(_, rest)| text = rest).is_some())
}
