//! A temporary cargo workspace to run commands in.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

pub(crate) struct Project(TempDir);

impl Project {
    /// A project with these files, each started by a line `//- PATH`. `$SPARDA` stands for this
    /// repository, whose lock file the project starts from.
    pub(crate) fn new(files: &str) -> Self {
        let project = Self(TempDir::new().unwrap());
        let repository = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
        let files = files.replace("\r\n", "\n").replace("$SPARDA", &repository.to_string_lossy());
        // Cargo tells packages in one target directory apart by version, not by their folder.
        let unique = project.0.path().file_name().unwrap().to_string_lossy().replace('.', "");
        let files = files.replace("[package]", &format!("[package]\nversion = \"0.1.0+{unique}\""));
        for file in files.split("//- ").skip(1) {
            let (path, text) = file.split_once('\n').unwrap();
            project.write(path, text);
        }
        fs::copy(repository.join("Cargo.lock"), project.path("Cargo.lock")).unwrap();
        project
    }

    /// An axum app with handlers in its library, `mount` in its binary and types in a sibling.
    pub(crate) fn store() -> Self {
        Self::new(include_str!("store.txt"))
    }

    /// The store, after `cargo sparda init`.
    pub(crate) fn initialized_store() -> Self {
        let project = Self::store();
        project.sparda("init").succeeds();
        project
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub(crate) fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.read(path)).unwrap()
    }

    pub(crate) fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), text).unwrap();
    }

    /// Replaces the first `old` in a file, and returns the text that the file had.
    #[track_caller]
    pub(crate) fn edit(&self, path: &str, old: &str, new: &str) -> String {
        let text = self.read(path);
        assert!(text.contains(old), "{path} has no `{old}`:\n{text}");
        self.write(path, &text.replacen(old, new, 1));
        text
    }

    /// Every file, with its contents.
    pub(crate) fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let entries = WalkDir::new(self.0.path()).into_iter().map(Result::unwrap);
        let files = entries.filter(|entry| entry.file_type().is_file());
        files.map(|file| (file.path().to_owned(), fs::read(file.path()).unwrap())).collect()
    }

    /// `cargo sparda` with these words, ready to start in the project's root.
    pub(crate) fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-sparda"));
        command.arg("sparda").args(words.split_whitespace());
        command.current_dir(self.0.path()).env("CARGO_TERM_COLOR", "never");
        command
    }

    pub(crate) fn sparda(&self, words: &str) -> Output {
        Output::of(&mut self.command(words))
    }

    /// Runs cargo with the target directory that all projects share.
    pub(crate) fn cargo(&self, words: &str) -> Output {
        let mut command = Command::new(env!("CARGO"));
        command.args(words.split_whitespace()).current_dir(self.0.path());
        command.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("projects"));
        Output::of(command.env("CARGO_TERM_COLOR", "never"))
    }
}

#[must_use]
pub(crate) struct Output {
    pub succeeded: bool,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Self { succeeded: output.status.success(), stdout, stderr }
    }

    /// Returns stdout.
    #[track_caller]
    pub(crate) fn succeeds(self) -> String {
        assert!(self.succeeded, "{}", self.stderr);
        self.stdout
    }

    /// Returns stderr, which has to contain all of `expected`.
    #[track_caller]
    pub(crate) fn fails_with(self, expected: &[&str]) -> String {
        assert!(!self.succeeded, "it succeeded:\n{}{}", self.stdout, self.stderr);
        for text in expected {
            assert!(self.stderr.contains(text), "no `{text}` in:\n{}", self.stderr);
        }
        self.stderr
    }
}
