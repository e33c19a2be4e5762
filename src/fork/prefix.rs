//! Copies a log up to the cut, and checks on the way that the copy is whole.

use std::io::Write;

use super::ForkOptions;
use super::stretch::{self, Stretch, Stretches};
use crate::event::seed::{Child, Mark, Seed, SeedRow};
use crate::log::{DamageKind, Scan, Scanned, encode};
use crate::store::Encoding;
use crate::{Error, Result, Session};

/// The part of the parent's log that the child inherits.
#[derive(Default)]
pub(super) struct Prefix {
    /// How many of the bytes written belong to it. Those of an unfinished turn may follow.
    pub(super) length: u64,
    pub(super) seed: Seed,
    /// Its last turn.
    pub(super) turn: u64,
    pub(super) left_out: Option<u64>,
}

/// Reading goes on past each possible cut, as only the end of the log shows which turn is last.
#[derive(Default)]
struct Copier {
    wanted: Option<u64>,
    /// The latest possible cut.
    prefix: Prefix,
    written: u64,
    seed: Seed,
    has_header: bool,
    last_begun: u64,
    in_turn: bool,
    /// A turn has ended, or none has begun, and no row since belongs to the next one.
    between_turns: bool,
}

impl Prefix {
    /// Writes the child's log as far as the cut, and perhaps further. The header is left out if it
    /// depends on the cut.
    pub(super) fn copy(
        parent: Session<'_>,
        child: &Child,
        encoding: Encoding,
        options: &ForkOptions,
        out: &mut impl Write,
    ) -> Result<Self> {
        let mut copier = Copier { wanted: options.turn, between_turns: true, ..Copier::default() };
        copier.seed.time = child.created_at;
        if !child.header_holds_cut() {
            let header = encode(&child.header(&copier.seed), encoding)?;
            copier.write(&header, out)?;
        }
        let child = child.clone();
        let scan =
            Scan::new(parent.into_source(), move |chunk| stretch::prepare(chunk, &child, encoding));
        match copier.run(scan, out) {
            // What comes after the wanted turn need not be sound.
            Err(Error::DamagedSeed { .. }) if copier.has_wanted() => {}
            other => other?,
        }
        copier.finish(options.whole)
    }
}

impl Copier {
    fn run(
        &mut self,
        scan: Scan<'_, std::io::Result<Stretches>>,
        out: &mut impl Write,
    ) -> Result<()> {
        // Only the damage that follows tells whether these rows can be trusted.
        let mut suspect = Vec::new();
        for scanned in scan {
            let (stretches, is_torn) = match scanned? {
                Scanned::Rows(stretches) => match stretches? {
                    Stretches { list, suspect: true } => {
                        suspect.extend(list);
                        continue;
                    }
                    Stretches { list, .. } => (list, false),
                },
                Scanned::Damage(damage) => match damage.kind {
                    DamageKind::TornFrame | DamageKind::Unterminated => {
                        (std::mem::take(&mut suspect), true)
                    }
                    DamageKind::Overrun | DamageKind::BadChecksum | DamageKind::BadFrame => {
                        let fault = format!("the frame at byte {} is not sound", damage.offset);
                        return Err(self.damaged(fault));
                    }
                    // These hold no row, or the seqs will show it.
                    _ => continue,
                },
            };
            for stretch in stretches {
                self.take(stretch, is_torn, out)?;
                if self.has_wanted() && !self.between_turns {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn take(&mut self, stretch: Stretch, is_torn: bool, out: &mut impl Write) -> Result<()> {
        for row in stretch.rows {
            self.between_turns &= !row.mark.begins_next_turn();
            if self.has_wanted() && !self.between_turns {
                return Ok(());
            }
            if !(is_torn && row.mark == Mark::Bad) {
                self.row(row)?;
            }
        }
        self.write(&stretch.stored, out)
    }

    fn write(&mut self, stored: &[u8], out: &mut impl Write) -> Result<()> {
        out.write_all(stored)?;
        self.written += stored.len() as u64;
        if self.between_turns {
            let Prefix { length, seed, turn, .. } = &mut self.prefix;
            (*length, *seed, *turn) = (self.written, self.seed, self.last_begun);
        }
        Ok(())
    }

    fn row(&mut self, SeedRow { seq, span, time, mark }: SeedRow) -> Result<()> {
        let expected = self.seed.events;
        match mark {
            Mark::Header if !self.has_header => {
                self.has_header = true;
                return Ok(());
            }
            _ if !self.has_header => return Err(self.damaged("it does not begin with a header")),
            Mark::Header | Mark::Bad => {
                return Err(
                    self.damaged(format!("the row in place of event {expected} is no event"))
                );
            }
            _ if seq != Some(expected) => {
                return Err(self.damaged(format!("event {expected} is missing or out of order")));
            }
            Mark::TurnStart(turn) => {
                (self.last_begun, self.in_turn) = (turn.unwrap_or(self.last_begun + 1), true)
            }
            Mark::TurnEnd if !self.in_turn => {
                return Err(
                    self.damaged(format!("event {expected} ends a turn that has not begun"))
                );
            }
            Mark::TurnEnd => (self.in_turn, self.between_turns) = (false, true),
            Mark::Splice { inbox, change } => {
                let queued = &mut self.seed.queued[inbox];
                *queued = queued.saturating_add_signed(change);
            }
            Mark::WorkingDirectory => self.seed.changed_directory = true,
            Mark::Preset => self.seed.chose_preset = true,
            Mark::Input | Mark::Delivery | Mark::Other => {}
        }
        (self.seed.events, self.seed.time) = (expected + u64::from(span), time);
        Ok(())
    }

    fn has_wanted(&self) -> bool {
        self.prefix.turn > 0 && self.wanted == Some(self.prefix.turn)
    }

    fn damaged(&self, fault: impl Into<String>) -> Error {
        Error::DamagedSeed { fault: fault.into(), last_sound: self.prefix.turn }
    }

    fn finish(self, whole: bool) -> Result<Prefix> {
        if !self.has_header {
            return Err(self.damaged("it has no header"));
        }
        let running = (self.in_turn && self.wanted.is_none()).then_some(self.last_begun);
        // With no ended turn there is nothing to keep but a session that was never used.
        let refused = running.filter(|_| whole || self.prefix.turn == 0);
        if let Some(turn) = self.wanted.filter(|_| !self.has_wanted()).or(refused) {
            let exists = (1..=self.last_begun).contains(&turn);
            return Err(Error::NoForkPoint { turn, exists, last_ended: self.prefix.turn });
        }
        Ok(Prefix { left_out: running, ..self.prefix })
    }
}
