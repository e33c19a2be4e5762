//! `show --follow`.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use dsh_log::transcript::ReadingOrder;
use dsh_log::{Follower, Item, Result};

use super::screen::Screen;
use crate::ui;

/// The harness writes at most this often.
const POLL: Duration = Duration::from_millis(200);

/// Returns once the range's last turn has ended, if it has a last.
pub(super) fn run(path: &Path, screen: &mut Screen<impl Write>) -> Result<()> {
    let mut follower = Follower::open(path)?;
    screen.begin(follower.header());
    let (mut order, mut running) = (ReadingOrder::default(), Vec::new());
    // A rewritten log is read from its start. Its seqs may differ, but its times do not.
    let (mut latest, mut shown_until) = (i64::MIN, None);
    loop {
        follower.poll(|entry| {
            shown_until = shown_until.filter(|&time| entry.time <= time);
            if shown_until.is_some() {
                return Ok(());
            }
            latest = latest.max(entry.time);
            match &entry.item {
                Item::CallStarted(call) => running.push(Arc::clone(call)),
                Item::CallSettled(call, _) => running.retain(|other| other.id != call.id),
                _ => {}
            }
            order.push(entry);
            Ok(std::iter::from_fn(|| order.pop()).try_for_each(|entry| screen.entry(&entry))?)
        })?;
        running.drain(..).try_for_each(|call| screen.running(&call))?;
        screen.out.flush()?;
        if screen.is_past_range() {
            return Ok(());
        }
        std::thread::sleep(POLL);
        if follower.is_stale() {
            follower = follower.reopen()?;
            ui::note(format!("the log was rewritten; going on with {}", follower.path().display()));
            (order, shown_until) = (ReadingOrder::default(), Some(latest));
        }
    }
}
