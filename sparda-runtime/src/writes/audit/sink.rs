//! Where the audit log's lines go. One thread writes them all, from one bounded queue, so a disk or
//! a pipe that stalls holds up nothing but writes.

use std::{
    fs,
    io::{self, Read, Seek, SeekFrom, Write as _},
    path::{Path, PathBuf},
    sync::{
        Arc, OnceLock,
        mpsc::{self, Receiver, SyncSender},
    },
    thread,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use sparda_core::state;

use crate::base::task;

/// How long a line may wait for its turn and be written.
const PATIENCE: Duration = Duration::from_secs(5);
const QUEUED_LINES: usize = 1024;
const ROTATE_AT: u64 = 10 << 20;
const OLD_FILES: u32 = 5;

#[derive(Clone)]
pub(super) enum Destination {
    Stdout,
    File(PathBuf),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Need {
    /// It tells what has happened, so it is worth writing however late.
    Eventually,
    /// What it announces is refused unless it is written in time.
    Now,
    /// The same, and it must survive a loss of power.
    OnDisk,
}

pub(super) struct Sink {
    destination: Destination,
    /// The thread starts with the first line, and ends when this is dropped.
    queue: OnceLock<io::Result<SyncSender<Job>>>,
    /// When the thread took up the line that it is writing.
    busy_since: Arc<Mutex<Option<Instant>>>,
    /// Callers take turns to wait for their lines, so that they need one blocking task between them.
    turn: Arc<tokio::sync::Mutex<()>>,
}

struct Job {
    line: String,
    need: Need,
    deadline: Instant,
    written: SyncSender<io::Result<()>>,
}

impl Sink {
    pub(super) fn new(destination: Destination) -> Self {
        Self {
            destination,
            queue: OnceLock::new(),
            busy_since: Arc::default(),
            turn: Arc::default(),
        }
    }

    pub(super) async fn write(&self, line: String, need: Need) -> io::Result<()> {
        let is_stalled = self.busy_since.lock().is_some_and(|since| since.elapsed() >= PATIENCE);
        if is_stalled && need != Need::Eventually {
            return Err(stalled());
        }
        let deadline = Instant::now() + PATIENCE;
        let (written, result) = mpsc::sync_channel(1);
        self.queue()?.try_send(Job { line, need, deadline, written }).map_err(|_| stalled())?;
        if is_stalled {
            return Err(stalled());
        }
        // A blocking task waits, rather than a timer, because a test's paused clock jumps ahead
        // unless one is running. It cannot do the writing: a runtime never stops while one is stuck.
        let turn = self.turn.clone().lock_owned().await;
        let waiting = task::blocking(move || {
            let _turn = turn;
            result.recv_timeout(deadline.saturating_duration_since(Instant::now()))
        });
        waiting.await?.map_err(|_| stalled())?
    }

    fn queue(&self) -> io::Result<&SyncSender<Job>> {
        let started = self.queue.get_or_init(|| {
            let (queue, jobs) = mpsc::sync_channel(QUEUED_LINES);
            let destination = self.destination.clone();
            let busy_since = self.busy_since.clone();
            thread::Builder::new()
                .name("sparda-audit".to_owned())
                .spawn(move || serve(&jobs, &destination, &busy_since))?;
            Ok(queue)
        });
        started.as_ref().map_err(|error| error.kind().into())
    }
}

fn stalled() -> io::Error {
    io::Error::new(io::ErrorKind::TimedOut, "it has stalled")
}

fn serve(jobs: &Receiver<Job>, destination: &Destination, busy_since: &Mutex<Option<Instant>>) {
    for job in jobs {
        let now = Instant::now();
        if job.need != Need::Eventually && now >= job.deadline {
            continue;
        }
        *busy_since.lock() = Some(now);
        let result = match destination {
            Destination::Stdout => print(&job.line),
            Destination::File(path) => append(path, &job.line, job.need),
        };
        *busy_since.lock() = None;
        let _ = job.written.send(result);
    }
}

fn print(line: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(line.as_bytes())?;
    stdout.flush()
}

/// The file is opened for each line, so one that was moved or deleted is noticed.
fn append(path: &Path, line: &str, need: Need) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let _lock = lock_out_other_processes(path)?;
    let mut size = fs::metadata(path).map_or(0, |file| file.len());
    if size >= ROTATE_AT {
        rotate(path)?;
        size = 0;
    }
    let mut file = state::private_file().create(true).read(true).append(true).open(path)?;
    // A line that a crash or a full disk cut short must not spoil the next one.
    let mut last = [b'\n'];
    if size > 0 {
        file.seek(SeekFrom::End(-1))?;
        file.read_exact(&mut last)?;
    }
    if last != [b'\n'] {
        file.write_all(b"\n")?;
    }
    file.write_all(line.as_bytes())?;
    if need == Need::OnDisk {
        file.sync_data()?;
    }
    // A new file's name lasts only once its folder is synced, which Windows has no way to ask for.
    if cfg!(unix) && size == 0 {
        fs::File::open(folder)?.sync_all()?;
    }
    Ok(())
}

/// The lock is on a file of its own, since a rotation renames the log.
fn lock_out_other_processes(log: &Path) -> io::Result<fs::File> {
    let file = state::private_file().create(true).write(true).open(log.with_extension("lock"))?;
    match file.lock() {
        Err(error) if error.kind() != io::ErrorKind::Unsupported => Err(error),
        _ => Ok(file),
    }
}

/// Files move up only as far as the first gap, so a rotation that was cut short loses nothing more
/// when it is tried again.
fn rotate(log: &Path) -> io::Result<()> {
    let gap = (1..OLD_FILES).find(|age| !aged(log, *age).exists()).unwrap_or(OLD_FILES);
    for age in (1..gap).rev() {
        fs::rename(aged(log, age), aged(log, age + 1))?;
    }
    fs::rename(log, aged(log, 1))
}

pub(super) fn aged(log: &Path, age: u32) -> PathBuf {
    log.with_extension(format!("{age}.jsonl"))
}
