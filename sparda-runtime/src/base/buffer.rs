//! Buffers that may be large, and that take neither the app's thread nor its memory for granted.
//!
//! glibc keeps a freed block for the thread that made it, so a burst of large calls would leave its
//! peak behind once for each thread. The exception is a block that has its own memory mapping, which
//! goes back to the system. One of 32 MB always gets a mapping, and keeps it when it is resized. So
//! a large buffer starts at that size, untouched, and shrinks at once. That costs other allocators
//! next to nothing.

use std::io;

const LARGE: usize = 256 << 10;
const ALWAYS_MAPPED: usize = 32 << 20;

/// With a hundred bodies arriving at once, a round of these takes a few milliseconds.
const STEP: usize = 64 << 10;

/// Like [`Vec::with_capacity`].
pub(crate) fn bytes(capacity: usize) -> Vec<u8> {
    if capacity < LARGE { Vec::with_capacity(capacity) } else { mapped(capacity) }
}

/// Like [`String::with_capacity`].
pub(crate) fn string(capacity: usize) -> String {
    String::from_utf8(bytes(capacity)).expect("it is empty")
}

/// Like [`Vec::reserve`].
pub(crate) fn reserve<T>(items: &mut Vec<T>, more: usize) {
    if items.capacity() - items.len() < more {
        grow(items, more, usize::MAX);
    }
}

/// Copies `chunk` in steps, between which the thread's other tasks get their turn.
/// No room is reserved beyond `limit`, the most that the body may come to.
pub(crate) async fn append(bytes: &mut Vec<u8>, chunk: &[u8], limit: usize) {
    if bytes.capacity() - bytes.len() < chunk.len() {
        grow(bytes, chunk.len(), limit);
    }
    for step in chunk.chunks(STEP) {
        let before = bytes.len() / STEP;
        bytes.extend_from_slice(step);
        if bytes.len() / STEP > before {
            tokio::task::yield_now().await;
        }
    }
}

/// For a serializer to write into.
pub(crate) struct Writer(pub(crate) Vec<u8>);

impl io::Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        reserve(&mut self.0, bytes.len());
        self.0.extend_from_slice(bytes);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn grow<T>(items: &mut Vec<T>, more: usize, limit: usize) {
    let doubled = (items.len() * 2).max(4).min(limit);
    let capacity = doubled.max(items.len() + more);
    let large = LARGE / size_of::<T>();
    if items.capacity() < large && capacity >= large {
        let mut moved = mapped(capacity);
        moved.append(items);
        *items = moved;
    } else {
        items.reserve_exact(capacity - items.len());
    }
}

fn mapped<T>(capacity: usize) -> Vec<T> {
    let mut items = Vec::new();
    // Under a cap on what is reserved, there may be room only for the size that is needed.
    let _ = items.try_reserve_exact(capacity.max(ALWAYS_MAPPED.div_ceil(size_of::<T>())));
    items.shrink_to(capacity);
    items.reserve_exact(capacity);
    items
}

#[cfg(all(test, target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
mod tests {
    use std::hint::black_box;

    use super::*;

    /// glibc's header takes the first 16 bytes of a mapping.
    fn is_mapped(bytes: &[u8]) -> bool {
        bytes.as_ptr().addr() % 4096 == 16
    }

    #[tokio::test]
    async fn a_large_buffer_has_its_own_mapping_after_glibc_has_begun_to_keep_such_blocks() {
        drop(black_box(Vec::<u8>::with_capacity(30 << 20)));
        let mut body = Vec::new();
        for round in 0..30 {
            append(&mut body, &[round; 100_000], 3_000_000).await;
        }
        assert!(body.chunks(100_000).zip(0..).all(|(chunk, round)| chunk == [round; 100_000]));
        assert_eq!(body.capacity(), 3_000_000);
        assert!(is_mapped(&body));
        assert!(is_mapped(string(LARGE).as_bytes()));
    }
}
