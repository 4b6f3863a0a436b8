//! The README repeats a few of the benchmarks' figures, and must follow when they are measured anew.

use super::{markdown, root};

#[test]
fn each_row_of_the_readmes_job_is_a_row_of_the_benchmarks() {
    let quoted = costs("README.md");
    let measured = costs("docs/benchmarks.md");
    assert!(!quoted.is_empty());
    for row in quoted {
        assert!(measured.contains(&row), "the benchmarks have no job that costs {row:?}");
    }
}

/// The figures in each row of a page's tables that ends in milliseconds, without their words.
fn costs(page: &str) -> Vec<Vec<String>> {
    let text = markdown(&root().join(page));
    let rows = text.lines().filter(|line| line.starts_with('|') && line.ends_with("ms |"));
    rows.map(|row| row.split('|').filter_map(figure).collect()).collect()
}

fn figure(cell: &str) -> Option<String> {
    let word = cell.split_whitespace().next()?.trim_matches(['*', ',']);
    word.starts_with(|c: char| c.is_ascii_digit()).then(|| word.to_owned())
}
