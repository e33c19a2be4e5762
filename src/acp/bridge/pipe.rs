//! Lines from a peer, read ahead of their use by no more than a fixed amount.

use std::io::{BufRead, BufReader, Read};
use std::ops::Deref;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

/// As long as a log's longest row.
const LONGEST_LINE: u64 = 256 << 20;
/// With this many bytes waiting for the other peer, reading pauses.
const MOST_WAITING: usize = 32 << 20;
/// What a waiting line takes beside its text.
const OVERHEAD: usize = 128;

/// Locks a mutex. No state here is left half changed, so a panic elsewhere spoils nothing.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Default)]
struct Backlog {
    bytes: Mutex<usize>,
    shrunk: Condvar,
}

/// One message, without its line feed. It counts as waiting until it is dropped.
pub(super) struct Line {
    pub(super) bytes: Vec<u8>,
    counted: Option<(Arc<Backlog>, usize)>,
}

impl From<Vec<u8>> for Line {
    fn from(bytes: Vec<u8>) -> Self {
        Self { bytes, counted: None }
    }
}

impl Deref for Line {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        if let Some((backlog, size)) = &self.counted {
            let mut waiting = lock(&backlog.bytes);
            if *waiting > MOST_WAITING {
                backlog.shrunk.notify_one();
            }
            *waiting -= size;
        }
    }
}

/// The lines of `reader` up to its end or first error. One past the limit is skipped.
pub(super) fn lines(reader: impl Read, warn: impl Fn(&str)) -> impl Iterator<Item = Line> {
    let mut reader = BufReader::with_capacity(64 << 10, reader);
    let backlog = Arc::new(Backlog::default());
    std::iter::from_fn(move || {
        let mut bytes = Vec::new();
        loop {
            drop(
                backlog.shrunk.wait_while(lock(&backlog.bytes), |waiting| *waiting > MOST_WAITING),
            );
            let read = reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut bytes).ok()?;
            if read == 0 {
                return None;
            }
            if bytes.pop_if(|last| *last == b'\n').is_some() || (read as u64) < LONGEST_LINE {
                let size = read + OVERHEAD;
                *lock(&backlog.bytes) += size;
                return Some(Line { bytes, counted: Some((Arc::clone(&backlog), size)) });
            }
            warn("a message over the limit of 256 MiB was dropped");
            bytes = Vec::new();
            reader.skip_until(b'\n').ok()?;
        }
    })
}
