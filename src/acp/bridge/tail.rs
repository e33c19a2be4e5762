//! An open session's log: its history, and then each entry as it is stored.

use std::collections::VecDeque;
use std::path::PathBuf;

use super::outbox::Outbox;
use super::refusal;
use crate::acp::frames;
use crate::acp::replay::Replay;
use crate::{Entry, Error, Follower, Item, Result};

const UNREADABLE: &str = "dsh-log cannot read this session's log";
const DAMAGED: &str = "This session's log is damaged, and some history may be missing";

/// The entries that have been read, and those of them that the client has yet to be shown.
pub(super) struct Tail {
    pub(super) follower: Follower,
    /// Has seen every entry that was taken.
    pub(super) replay: Replay,
    waiting: VecDeque<Entry>,
    /// Findings are not counted, as they depend on how the log was cut into polls.
    taken: usize,
}

impl Tail {
    /// Opens the log with all of it still to come.
    pub(super) fn open(out: &Outbox<'_>) -> Result<Self> {
        let follower = Follower::open(out.hub.log_of(out.session)?)?;
        let replay = Replay::new(follower.header(), follower.attachments(), &out.hub.bridge.frames);
        Ok(Self { follower, replay, waiting: VecDeque::new(), taken: 0 })
    }

    /// Opens the log past its first `length` entries, which are replayed unless `out` is mute.
    /// Calls that the log leaves open within those are closed: nothing runs them any more.
    pub(super) fn after_history(length: usize, out: &mut Outbox<'_>) -> Result<Self> {
        let mut tail = Self::open(out)?;
        let Self { follower, replay, taken, .. } = &mut tail;
        let mut damage = None;
        let mut visit = |entry: Entry| {
            match entry.item {
                _ if *taken == length => return Ok(()),
                Item::Finding(finding) => {
                    damage = damage.take().or(finding.code.is_damage().then_some(finding));
                    return Ok(());
                }
                _ if out.is_mute => replay.note(&entry),
                _ => replay.push(entry, &mut out.sink())?,
            }
            *taken += 1;
            Ok(())
        };
        let read = follower.poll(&mut visit);
        follower.close_open().try_for_each(visit).and(read)?;
        if let Some(finding) = damage {
            report(out, DAMAGED, &format!("{finding}. `dsh-log verify` says more."));
        }
        replay.finish(&mut out.sink())?;
        Ok(tail)
    }

    /// Replays what the client has been shown so far.
    pub(super) fn retell(&self, out: &mut Outbox<'_>) -> Result<()> {
        Self::after_history(self.taken, out).map(drop)
    }

    /// Reads what has been stored since last time.
    pub(super) fn poll(&mut self) -> Result<()> {
        let mut known = 0;
        // The harness cuts a failed write back, and writes the same events again.
        if self.follower.is_stale() {
            let dir = self.follower.path().parent().map(PathBuf::from).unwrap_or_default();
            (self.follower, known) = (Follower::open(dir)?, self.taken + self.waiting.len());
        }
        self.follower.poll(|entry| {
            match entry.item {
                Item::Finding(_) => {}
                _ if known > 0 => known -= 1,
                _ => self.waiting.push_back(entry),
            }
            Ok(())
        })
    }

    pub(super) fn waiting(&self) -> &VecDeque<Entry> {
        &self.waiting
    }

    pub(super) fn take(&mut self) -> Option<Entry> {
        self.waiting.pop_front().inspect(|_| self.taken += 1)
    }
}

/// Tells the user that the conversation goes on without its log.
pub(super) fn report_loss(out: &mut Outbox<'_>, error: &Error) {
    report(out, UNREADABLE, &refusal::of_log(error));
}

fn report(out: &mut Outbox<'_>, title: &str, message: &str) {
    out.hub.warn(&format!("{title}: {message}"));
    let id = format!("dsh-log:{}", uuid::Uuid::new_v4());
    frames::failure(id, title, message).into_iter().for_each(|update| out.update(update));
}
