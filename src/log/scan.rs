//! Works on a log's chunks in parallel, and hands the results out in order.

use std::collections::VecDeque;
use std::sync::{Arc, mpsc};

use super::chunk::Chunk;
use super::damage::Damage;
use super::decoder::with_decoded;
use super::source::{Batch, Piece, Source, Text};
use crate::Result;

/// The most jobs in flight, which bounds memory however many cores there are.
const MOST_JOBS: usize = 16;
/// Handing a job over is worth it from this many bytes on.
const LEAST_SHARED: usize = 12 << 10;
/// A job with this many bytes holds a huge row, and nothing is read beside it.
const LEAST_ALONE: usize = 8 << 20;

pub(crate) enum Scanned<T> {
    /// What the scan's function made of the next chunk.
    Rows(T),
    Damage(Damage),
}

type Work<T> = dyn Fn(Chunk<'_>) -> T + Send + Sync;

enum Job {
    Batch(Batch),
    Text(Text),
}

impl Job {
    fn size(&self) -> usize {
        match self {
            Self::Batch(batch) => batch.stored.len(),
            Self::Text(text) => text.bytes.len(),
        }
    }

    fn run<T>(self, work: &Work<T>) -> Done<T> {
        match self {
            Self::Text(text) => Done::Text(work(text.chunk()), text.bytes),
            Self::Batch(batch) => {
                let Batch { stored, ends, offset } = &batch;
                let result = with_decoded(stored, ends, |text, frame_ends| {
                    work(Chunk { text, offset: *offset, suspect: false, stored, frame_ends })
                });
                Done::Batch(result, batch)
            }
        }
    }
}

enum Done<T> {
    Batch(Option<T>, Batch),
    Text(T, Vec<u8>),
    Damage(Damage),
}

enum Slot<T> {
    Done(Done<T>),
    Running(mpsc::Receiver<Done<T>>),
}

impl<T> Slot<T> {
    fn wait(self) -> Option<Done<T>> {
        match self {
            Self::Done(done) => Some(done),
            Self::Running(receiver) => receiver.recv().ok(),
        }
    }
}

/// An iterator over a log. It ends after the first error.
pub(crate) struct Scan<'r, T> {
    source: Source<'r>,
    work: Arc<Work<T>>,
    slots: VecDeque<Slot<T>>,
    /// How many slots hold a batch. Each may have to go back to the source, which therefore must
    /// not stream past it.
    batches: usize,
    /// How many slots to keep filled. One, until a job turns up that is worth sharing.
    width: usize,
    ended: bool,
    /// Waits for the results that come before it.
    error: Option<crate::Error>,
}

impl<'r, T: Send + 'static> Scan<'r, T> {
    /// Calls `work` once for each chunk that is handed out, on any thread. Near damage it may
    /// also be called for chunks whose results are dropped.
    pub(crate) fn new(
        source: Source<'r>,
        work: impl Fn(Chunk<'_>) -> T + Send + Sync + 'static,
    ) -> Self {
        Self {
            source,
            work: Arc::new(work),
            slots: VecDeque::new(),
            batches: 0,
            width: 1,
            ended: false,
            error: None,
        }
    }

    pub(crate) fn source(&self) -> &Source<'r> {
        &self.source
    }

    fn fill(&mut self) -> Result<()> {
        while self.slots.len() < self.width && !self.ended {
            if let Some(batch) = self.source.batch()? {
                self.batches += 1;
                self.start(Job::Batch(batch));
            } else if self.batches > 0 {
                break;
            } else {
                match self.source.piece()? {
                    Some(Piece::Text(text)) => self.start(Job::Text(text)),
                    Some(Piece::Damage(damage)) => {
                        self.slots.push_back(Slot::Done(Done::Damage(damage)))
                    }
                    None => self.ended = true,
                }
            }
        }
        Ok(())
    }

    fn start(&mut self, job: Job) {
        // On a pool thread, logs are already being read side by side, and waiting could deadlock.
        let shared = (LEAST_SHARED..LEAST_ALONE).contains(&job.size())
            && !(self.slots.is_empty() && self.source.is_spent())
            && rayon::current_thread_index().is_none();
        if job.size() >= LEAST_ALONE {
            self.width = 1;
        }
        let slot = if shared {
            self.width = MOST_JOBS.min(rayon::current_num_threads() * 4);
            let (sender, receiver) = mpsc::sync_channel(1);
            let work = Arc::clone(&self.work);
            // Sending fails only if the scan was dropped.
            rayon::spawn_fifo(move || drop(sender.send(job.run(&*work))));
            Slot::Running(receiver)
        } else {
            Slot::Done(job.run(&*self.work))
        };
        self.slots.push_back(slot);
    }
}

impl<T: Send + 'static> Iterator for Scan<'_, T> {
    type Item = Result<Scanned<T>>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Err(error) = self.fill() {
                (self.error, self.ended) = (Some(error), true);
            }
            let Some(slot) = self.slots.pop_front() else {
                return self.error.take().map(Err);
            };
            let (result, buffer) = match slot.wait()? {
                Done::Damage(damage) => return Some(Ok(Scanned::Damage(damage))),
                Done::Text(result, buffer) => (result, buffer),
                Done::Batch(Some(result), batch) => {
                    self.batches -= 1;
                    (result, batch.stored)
                }
                Done::Batch(None, failed) => {
                    let later = self.slots.drain(..).filter_map(|slot| match slot.wait()? {
                        Done::Batch(_, batch) => Some(batch),
                        _ => None,
                    });
                    self.source.put_back(failed, later);
                    self.batches = 0;
                    continue;
                }
            };
            self.source.recycle(buffer);
            return Some(Ok(Scanned::Rows(result)));
        }
    }
}
