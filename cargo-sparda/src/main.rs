//! The `cargo sparda` command line.

fn main() {}
