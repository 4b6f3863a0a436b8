//! The transport to a child process, whose lines take the way through the intake.

use std::{io, time::Duration};

use rmcp::{
    RoleClient,
    transport::{async_rw::AsyncRwTransport, child_process::process_wrap::tokio::ChildWrapper},
};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream},
    process::{ChildStdin, ChildStdout},
    time::timeout,
};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::intake::{Intake, LARGEST_PARSED};
use crate::base::buffer;

const BUFFER: usize = 64 << 10;

/// How long a server has to exit by itself once its input has closed.
const TIME_TO_EXIT: Duration = Duration::from_secs(3);

pub(super) type Transport = AsyncRwTransport<RoleClient, DuplexStream, ChildStdin>;

/// `child` has pipes for its input and output. It is ended when the guard is dropped.
pub(super) fn connect(
    mut child: Box<dyn ChildWrapper>,
    intake: Intake,
) -> Option<(Transport, DropGuard)> {
    let stdin = child.stdin().take()?;
    let mut stdout = BufReader::with_capacity(BUFFER, child.stdout().take()?);
    let (to_rmcp, from_server) = tokio::io::duplex(BUFFER);
    let transport = AsyncRwTransport::new(from_server, stdin)
        .with_max_line_length(LARGEST_PARSED.min(intake.largest));
    let ended = CancellationToken::new();
    let guard = ended.clone().drop_guard();
    tokio::spawn(async move {
        ended.run_until_cancelled(pass_lines(&mut stdout, to_rmcp, &intake)).await;
        if timeout(TIME_TO_EXIT, child.wait()).await.is_err() {
            let _ = Box::into_pin(child.kill()).await;
        }
    });
    Some((transport, guard))
}

async fn pass_lines(
    stdout: &mut BufReader<ChildStdout>,
    mut to_rmcp: DuplexStream,
    intake: &Intake,
) -> io::Result<()> {
    while !stdout.fill_buf().await?.is_empty() {
        // Only the whole line tells which call it answers, so it is counted and read in any case.
        let mut line = Vec::new();
        let mut arriving = Vec::new();
        while line.len() <= intake.largest && !line.ends_with(b"\n") {
            let read = read_piece(stdout, &mut line, intake.largest).await?;
            arriving.push(intake.bytes_in_flight.overdraw(read));
        }
        if line.len() > intake.largest {
            pass_overlong(stdout, line, &mut to_rmcp).await?;
            continue;
        }
        drop(arriving);
        let lease = intake.bytes_in_flight.take_for_reply(line.len());
        let decoded = intake.offload.run(line.len(), || String::from_utf8(line)).await;
        let screened = intake.screen(decoded.unwrap_or_default(), lease).await.into_text();
        to_rmcp.write_all(screened.trim_end().as_bytes()).await?;
        to_rmcp.write_all(b"\n").await?;
    }
    Ok(())
}

/// rmcp keeps nothing of a line that is too long but its id, by which it fails the call.
async fn pass_overlong(
    stdout: &mut BufReader<ChildStdout>,
    mut piece: Vec<u8>,
    to_rmcp: &mut DuplexStream,
) -> io::Result<()> {
    loop {
        to_rmcp.write_all(&piece).await?;
        if piece.ends_with(b"\n") {
            return Ok(());
        }
        piece = Vec::new();
        read_piece(stdout, &mut piece, BUFFER).await?;
    }
}

/// Appends what has arrived of the current line, and returns how many bytes that was.
async fn read_piece(
    stdout: &mut BufReader<ChildStdout>,
    line: &mut Vec<u8>,
    limit: usize,
) -> io::Result<usize> {
    let arrived = stdout.fill_buf().await?;
    if arrived.is_empty() {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    let length = memchr::memchr(b'\n', arrived).map_or(arrived.len(), |end| end + 1);
    buffer::append(line, &arrived[..length], limit).await;
    stdout.consume(length);
    Ok(length)
}
