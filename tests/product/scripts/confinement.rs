//! The process itself: what it has lost, what it is believed, and that it never outlives its use.

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
};

use sparda_core::script::{Kind, VERSION, write_frame};
use sparda_support::{Client, Scratch, eventually, script_program, with_scripts};

use super::value;
use crate::harness::{App, Process, assert_refused};

/// The program under a name that no other test uses, so that its processes can be found.
struct Alias {
    path: PathBuf,
    name: String,
}

impl Alias {
    fn new(folder: &Path) -> Self {
        let name = format!("s{}", folder.file_name().unwrap().to_string_lossy());
        let path = folder.join(&name);
        if !path.exists() {
            symlink(script_program(), &path).unwrap();
        }
        Self { path, name }
    }

    fn app(&self) -> App {
        App::with(|tools| with_scripts(tools).var("SPARDA_SCRIPT", self.path.to_string_lossy()))
    }

    /// The folder in `/proc` and the status of its process, which may be a zombie.
    fn process(&self) -> Option<(PathBuf, String)> {
        let heading = format!("Name:\t{}\n", self.name);
        fs::read_dir("/proc").unwrap().flatten().find_map(|entry| {
            let status = fs::read_to_string(entry.path().join("status")).ok()?;
            status.starts_with(&heading).then(|| (entry.path(), status))
        })
    }

    /// Starts a script that computes forever, and waits until its process is confined.
    async fn spin(&self, client: &Client) -> tokio::task::JoinHandle<serde_json::Value> {
        let client = client.clone();
        let running = tokio::spawn(async move { client.script("for (;;) {}").await });
        let is_confined = async || {
            let Some((folder, _)) = self.process() else { return false };
            fs::read_to_string(folder.join("limits")).is_ok_and(|it| has_no_files(&it))
        };
        eventually("the script runs", is_confined).await;
        running
    }
}

fn has_no_files(limits: &str) -> bool {
    let line = limits.lines().find_map(|line| line.strip_prefix("Max open files"));
    line.is_some_and(|line| line.split_whitespace().eq(["0", "0", "files"]))
}

#[test]
fn a_confined_process_can_open_no_file_or_socket_and_start_no_program() {
    let checked = Command::new(script_program()).arg("--check").output().unwrap();
    let printed = String::from_utf8(checked.stdout).unwrap();
    assert_eq!(printed, "files: denied\nsockets: denied\nprocesses: denied\n");
}

#[tokio::test]
async fn the_kernel_shows_a_running_script_confined_and_it_goes_with_its_client() {
    let scratch = Scratch::default();
    let alias = Alias::new(scratch.path());
    let app = alias.app();
    let own = fs::read_to_string("/proc/self/status").unwrap();
    let filters = |status: &str| -> usize {
        let count = status.lines().find_map(|line| line.strip_prefix("Seccomp_filters:"));
        count.unwrap().trim().parse().unwrap()
    };
    let cores = |status: &str| -> u32 {
        let mask = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed:")).unwrap();
        mask.chars().filter_map(|digit| digit.to_digit(16)).map(u32::count_ones).sum()
    };
    let over_http = app.listen().await;
    for client in [app.client.clone(), over_http] {
        let running = alias.spin(&client).await;
        let is_filtered = async || filters(&alias.process().unwrap().1) == filters(&own) + 1;
        eventually("it has a filter of its own", is_filtered).await;
        assert!(alias.process().unwrap().1.contains("NoNewPrivs:\t1"));
        let usable = std::thread::available_parallelism().unwrap().get();
        assert!(usable == 1 || cores(&alias.process().unwrap().1) < cores(&own));
        // This test has one thread, which the script must not be holding.
        assert_eq!(client.get("/whoami").await.status(), 200);

        running.abort();
        eventually("the process is gone", async || alias.process().is_none()).await;
    }
}

#[tokio::test]
async fn a_crash_is_answered_and_the_next_script_runs() {
    let scratch = Scratch::default();
    let alias = Alias::new(scratch.path());
    let app = alias.app();
    let running = alias.spin(&app.client).await;
    let (folder, _) = alias.process().unwrap();
    let kill = format!("kill -ABRT {}", folder.file_name().unwrap().to_string_lossy());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());

    assert_refused(&running.await.unwrap(), 500, "crashed (signal: 6");
    assert_eq!(value(&app.client, "return 1").await, 1);
    assert!(alias.process().is_none());
}

#[tokio::test]
async fn a_script_dies_with_an_app_that_is_killed() {
    Process::serve_if_child(|tools| {
        let alias = Alias::new(Path::new(&std::env::var_os(crate::harness::FOLDER).unwrap()));
        let tools = tools.var("SPARDA_SCRIPT", alias.path.to_string_lossy());
        tools.__configure(|config| config.limits.script_cpu_seconds = 120)
    })
    .await;
    let scratch = Scratch::default();
    let alias = Alias::new(scratch.path());
    let app = Process::start(&scratch, None).await;
    alias.spin(&app.client).await;

    drop(app);
    // To reap an orphan is up to the system's first process.
    let is_dead = async || alias.process().is_none_or(|(_, status)| status.contains("State:\tZ"));
    eventually("the script is dead", is_dead).await;
}

/// An app whose `sparda-script` records its environment, sends these frames, and then hangs.
fn app_with_impostor(scratch: &Scratch, frames: &[(Kind, &str)]) -> App {
    let folder = scratch.path();
    let mut bytes = Vec::new();
    for (kind, text) in frames {
        write_frame(&mut bytes, *kind, text).unwrap();
    }
    fs::write(folder.join("frames"), bytes).unwrap();
    let text = "#!/bin/sh\ncd \"${0%/*}\"\n/bin/cat /proc/$$/environ >environ\n/bin/cat frames\nexec /bin/sleep 600\n";
    fs::write(folder.join("text"), text).unwrap();
    // A file that this process wrote could still be open in another test's child, and not run.
    let mut install = Command::new("install");
    assert!(install.args(["text", "impostor"]).current_dir(folder).status().unwrap().success());
    App::with(|tools| tools.var("SPARDA_SCRIPT", folder.join("impostor").to_string_lossy()))
}

#[tokio::test]
async fn the_process_gets_no_environment_and_is_held_to_the_protocol() {
    let ready = (Kind::Ready, VERSION);
    let call = (Kind::Call, r#"{"id":0,"tool":"slow","args":{},"refersToWrite":false}"#);
    let mut flood = vec![ready];
    flood.extend([call; 100]);
    let cases: [(&[_], _); 4] = [
        (&[(Kind::Ready, "0")], "another release"),
        (&[ready, (Kind::End, "not JSON")], "crashed"),
        (&[ready, (Kind::Wait, "")], "crashed"),
        (&flood, "crashed"),
    ];
    for (frames, words) in cases {
        let scratch = Scratch::default();
        let app = app_with_impostor(&scratch, frames);
        assert_refused(&app.client.script("return 1").await, 500, words);
        assert_eq!(fs::read(scratch.path().join("environ")).unwrap(), b"");
        assert!(app.lab.count("GET /slow") <= sparda_core::script::SIDE_BY_SIDE);
    }
}
