//! Notices edits, for `gen --watch`.

use std::{
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use sparda_core::{config, syntax::GENERATED_FILE};
use walkdir::{DirEntry, WalkDir};

/// The times and sizes of the files that generation reads. It differs after any edit.
#[derive(PartialEq, Eq)]
pub struct Stamp(Vec<(PathBuf, Option<SystemTime>, u64)>);

impl Stamp {
    /// Takes the stamp of the workspace at `root`.
    pub fn of(root: &Path) -> Self {
        let is_for_sources = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            let is_build_output = || entry.path().join("CACHEDIR.TAG").exists();
            entry.depth() == 0
                || !(name.starts_with('.')
                    || name == "node_modules"
                    || entry.file_type().is_dir() && is_build_output())
        };
        let is_read = |entry: &DirEntry| {
            let path = entry.path();
            ["Cargo.toml", "Cargo.lock", config::FILE_NAME].iter().any(|name| path.ends_with(name))
                || path.extension().is_some_and(|it| it == "rs") && !path.ends_with(GENERATED_FILE)
        };
        let entries =
            WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_for_sources);
        let stamps = entries.flatten().filter(is_read).filter_map(|entry| {
            let metadata = fs::metadata(entry.path()).ok()?;
            Some((entry.into_path(), metadata.modified().ok(), metadata.len()))
        });
        Self(stamps.collect())
    }
}
