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
use tokio::{sync::oneshot, time::timeout};

use crate::base::clock;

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
}

struct Job {
    line: String,
    need: Need,
    deadline: Instant,
    written: oneshot::Sender<io::Result<()>>,
}

impl Sink {
    pub(super) fn new(destination: Destination) -> Self {
        Self { destination, queue: OnceLock::new(), busy_since: Arc::default() }
    }

    pub(super) async fn write(&self, line: String, need: Need) -> io::Result<()> {
        let is_stalled = self.busy_since.lock().is_some_and(|since| since.elapsed() >= PATIENCE);
        if is_stalled && need != Need::Eventually {
            return Err(stalled());
        }
        let deadline = Instant::now() + PATIENCE;
        let (written, result) = oneshot::channel();
        self.queue()?.try_send(Job { line, need, deadline, written }).map_err(|_| stalled())?;
        if is_stalled {
            return Err(stalled());
        }
        let _held = clock::hold_if_paused(PATIENCE);
        let written = timeout(PATIENCE, result).await.map_err(|_| stalled())?;
        written.map_err(|_| stalled())?
    }

    /// Queues a line without waiting for it.
    pub(super) fn post(&self, line: String) {
        let (written, _) = oneshot::channel();
        if let Ok(queue) = self.queue() {
            let _ = queue.try_send(Job {
                line,
                need: Need::Eventually,
                deadline: Instant::now(),
                written,
            });
        }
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
    let mut log = None;
    for job in jobs {
        let now = Instant::now();
        if job.need != Need::Eventually && now >= job.deadline {
            continue;
        }
        *busy_since.lock() = Some(now);
        let result = match destination {
            Destination::Stdout => print(&job.line),
            Destination::File(path) => append(&mut log, path, &job.line, job.need),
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

/// The log and its lock, which stay open between lines.
struct Open {
    file: fs::File,
    /// A file of its own, since a rotation renames the log.
    lock: fs::File,
    /// The log's size after the last line from this process.
    size: u64,
    inode: Option<(u64, u64)>,
}

/// After an error nothing is `kept`, which also lets go of the lock.
fn append(kept: &mut Option<Open>, path: &Path, line: &str, need: Need) -> io::Result<()> {
    let mut log = match kept.take().and_then(|log| log.lock_if_untouched(path)) {
        Some(log) => log,
        None => Open::locked(path)?,
    };
    log.file.write_all(line.as_bytes())?;
    if need == Need::OnDisk {
        log.file.sync_data()?;
    }
    log.size += line.len() as u64;
    if log.size < ROTATE_AT && log.inode.is_some() && log.lock.unlock().is_ok() {
        *kept = Some(log);
    }
    Ok(())
}

impl Open {
    fn locked(path: &Path) -> io::Result<Self> {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        let lock =
            state::private_file().create(true).write(true).open(path.with_extension("lock"))?;
        if let Err(error) = lock.lock()
            && error.kind() != io::ErrorKind::Unsupported
        {
            return Err(error);
        }
        if fs::metadata(path).is_ok_and(|log| log.len() >= ROTATE_AT) {
            rotate(path)?;
        }
        let mut file = state::private_file().create(true).read(true).append(true).open(path)?;
        let found = file.metadata()?;
        let mut size = found.len();
        if size > 0 && !ends_with_line_break(&mut file)? {
            // A line that a crash or a full disk cut short must not spoil the next one.
            file.write_all(b"\n")?;
            size += 1;
        }
        // A new file's name lasts only once its folder is synced, which Windows has no way to ask for.
        if cfg!(unix) && size == 0 {
            fs::File::open(folder)?.sync_all()?;
        }
        Ok(Self { file, lock, size, inode: inode(&found) })
    }

    /// `None` if the log has been moved, deleted or written to since.
    fn lock_if_untouched(self, path: &Path) -> Option<Self> {
        self.lock.lock().ok()?;
        let found = fs::metadata(path).ok()?;
        (inode(&found) == self.inode && found.len() == self.size).then_some(self)
    }
}

fn ends_with_line_break(file: &mut fs::File) -> io::Result<bool> {
    let mut last = [0];
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut last)?;
    Ok(last == [b'\n'])
}

#[cfg(unix)]
fn inode(file: &fs::Metadata) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    Some((file.dev(), file.ino()))
}

/// With no way to tell a file from its replacement, the log is opened for each line.
#[cfg(not(unix))]
fn inode(_: &fs::Metadata) -> Option<(u64, u64)> {
    None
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
