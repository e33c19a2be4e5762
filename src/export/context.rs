//! The model's context, one message a line.

use std::io::Write;

use super::job::Job;
use super::json::text;
use crate::{Result, Session};

pub(super) fn write(job: &mut Job<'_>, session: Session<'_>, out: &mut dyn Write) -> Result<()> {
    let turns = job.options.turns;
    let (messages, last_turn) = session.surface(turns.last(), &mut job.on_finding)?;
    turns.check(last_turn)?;
    for message in messages {
        let mut line = text(&message);
        job.redactor.iter_mut().for_each(|redactor| redactor.redact(&mut line));
        writeln!(out, "{line}")?;
    }
    Ok(())
}
