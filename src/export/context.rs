//! The model's context, one message a line.

use std::io::Write;

use super::job::Job;
use super::json::text;
use crate::{Result, Session};

pub(super) fn write(job: &mut Job<'_>, session: Session<'_>, out: &mut dyn Write) -> Result<()> {
    let turns = job.options.turns;
    let (messages, last_turn) = session.surface(turns.last(), &mut job.on_finding)?;
    turns.check(last_turn)?;
    let mut lines: Vec<_> = messages.into_iter().map(|message| text(&message) + "\n").collect();
    if let Some(redactor) = &mut job.redactor {
        lines.iter_mut().for_each(|line| redactor.redact(line));
    }
    lines.iter().try_for_each(|line| job.send(line, out))?;
    Ok(())
}
