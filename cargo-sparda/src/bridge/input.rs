//! The lines that the client writes to stdin.

use std::{
    io::{self, BufRead},
    thread,
};

use tokio::sync::mpsc;

/// Each comes without its end.
pub(super) fn lines() -> mpsc::Receiver<Vec<u8>> {
    let (sender, lines) = mpsc::channel(16);
    #[cfg(unix)]
    if let Some(pipe) = pipe::open() {
        tokio::spawn(pipe::read_lines(pipe, sender));
        return lines;
    }
    // Not one of tokio's threads, since a read cannot be cancelled and would hold up the exit.
    thread::spawn(move || {
        let mut lines = io::stdin().lock().split(b'\n').map_while(Result::ok);
        lines.try_for_each(|line| sender.blocking_send(line))
    });
    lines
}

/// A client's pipe or socket is watched by the runtime itself, which spares each call a change of
/// thread. It stays in blocking mode, since stdout may be the same socket.
#[cfg(unix)]
mod pipe {
    use std::{
        io::{self, IsTerminal, Stdin},
        mem,
    };

    use tokio::{
        io::{Interest, unix::AsyncFd},
        sync::mpsc,
    };

    /// `None` for a file, which cannot be watched, and for a terminal, whose end would not be seen.
    #[allow(deprecated, reason = "it is unsound for a file that can be closed, which stdin cannot")]
    pub(super) fn open() -> Option<AsyncFd<Stdin>> {
        if io::stdin().is_terminal() {
            return None;
        }
        AsyncFd::with_interest(io::stdin(), Interest::READABLE).ok()
    }

    pub(super) async fn read_lines(pipe: AsyncFd<Stdin>, to: mpsc::Sender<Vec<u8>>) -> Option<()> {
        let mut line = Vec::new();
        while let Some(chunk) = next_chunk(&pipe).await {
            for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
                line.extend_from_slice(piece);
                if line.pop_if(|last| *last == b'\n').is_some() {
                    to.send(mem::take(&mut line)).await.ok()?;
                }
            }
        }
        to.send(line).await.ok()
    }

    /// Reads only what has arrived, and so never blocks.
    async fn next_chunk(pipe: &AsyncFd<Stdin>) -> Option<Vec<u8>> {
        let mut readiness = pipe.readable().await.ok()?;
        let arrived = usize::try_from(rustix::io::ioctl_fionread(pipe).ok()?).ok()?;
        let mut chunk = vec![0; arrived];
        if arrived > 0 {
            let length = rustix::io::read(pipe, &mut chunk[..]).ok()?;
            chunk.truncate(length);
        } else if readiness.ready().is_read_closed() {
            return None;
        }
        if chunk.len() == arrived {
            readiness.clear_ready();
        }
        Some(chunk)
    }
}
