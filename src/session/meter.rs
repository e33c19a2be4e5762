//! Finds each paid request once.
//!
//! From V2 on an attempt is one event. Before that it is a run of chunks, and only the absence of
//! a reply shows that it failed.

use std::sync::Arc;

use crate::event::{Route, StreamChunk, Usage};

#[derive(Default)]
pub(super) struct Meter {
    /// The route of the last request header, which is all that is known of a failed attempt.
    route: Arc<Route>,
    /// The last usage chunk of the open attempt, and its time.
    sample: Option<(Usage, i64)>,
    finished: bool,
}

impl Meter {
    pub(super) fn set_route(&mut self, route: Route) {
        self.route = self.route(Some(route));
    }

    /// `named` or else the current route, shared where they are the same.
    pub(super) fn route(&self, named: Option<Route>) -> Arc<Route> {
        named
            .filter(|named| *named != *self.route)
            .map_or_else(|| Arc::clone(&self.route), Arc::new)
    }

    /// Takes in a chunk. One that follows a finished attempt shows that attempt to have failed.
    pub(super) fn chunk(&mut self, chunk: StreamChunk, time: i64) -> Option<(Usage, i64)> {
        let failed = if self.finished { self.end_attempt() } else { None };
        match chunk {
            StreamChunk::Usage(usage) => self.sample = Some((*usage, time)),
            StreamChunk::Finish => self.finished = true,
            StreamChunk::Content => {}
        }
        failed
    }

    /// The usage that the open attempt's chunks reported.
    pub(super) fn end_attempt(&mut self) -> Option<(Usage, i64)> {
        self.finished = false;
        self.sample.take()
    }
}
