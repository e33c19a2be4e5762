//! How far a long job has come.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Counts stored bytes as they are read. Clones share the count, so another thread can draw it.
#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<[AtomicU64; 2]>);

impl Progress {
    /// The bytes read so far.
    pub fn done(&self) -> u64 {
        self.0[0].load(Relaxed)
    }

    /// The bytes that are known to need reading.
    pub fn total(&self) -> u64 {
        self.0[1].load(Relaxed)
    }

    pub(crate) fn advance(&self, bytes: u64) {
        self.0[0].fetch_add(bytes, Relaxed);
    }

    pub(crate) fn expect(&self, bytes: u64) {
        self.0[1].fetch_add(bytes, Relaxed);
    }
}
