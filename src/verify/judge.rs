//! From all that is wrong with a log to what the harness does about it.

use super::container::Stored;
use super::defect::Defect;
use super::header::Header;
use super::row::{Kind, Row};
use super::sequence::order;
use super::{Code, Effect, Fault, relations};
use crate::store::{Attachments, Encoding};

/// What is wrong with the rows, in themselves and together.
fn judge(header: &Header, rows: &[Row], attachments: &Attachments) -> Vec<Defect> {
    let sequence = order(rows);
    let mut defects = sequence.defects;
    for placed in &sequence.kept {
        defects.extend(rows[placed.row].defects.iter().map(|defect| defect.clone().at(placed.row)));
    }
    // A malformed row is bound to fit badly with the others.
    let is_well_formed =
        |row: usize| rows[row].defects.iter().all(|defect| defect.effect < Effect::Refused);
    let related = relations::check(header, rows, &sequence.kept, attachments);
    defects.extend(related.into_iter().filter(|defect| defect.row.is_none_or(is_well_formed)));
    defects
}

impl Stored {
    /// Every defect, in the order of the file.
    pub(crate) fn judge(&self, attachments: &Attachments) -> Vec<Defect> {
        let mut defects = [&self.defects[..], &self.header.defects].concat();
        if defects.iter().any(|defect| matches!(defect.code, Code::EmptyLog | Code::NewerFormat)) {
            return defects;
        }
        let of_file = defects.len();
        defects.extend(judge(&self.header, &self.rows, attachments));
        if let Some(end) = self.dropped_from() {
            let mut of_rest = judge(&self.header, &self.rows[..end], attachments);
            of_rest.retain(|defect| defect.effect == Effect::Refused);
            for (index, defect) in defects.iter_mut().enumerate() {
                let is_spared = index >= of_file || defect.code == Code::BadLine;
                let also_in_rest = of_rest
                    .iter()
                    .position(|other| (other.code, other.row) == (defect.code, defect.row));
                match also_in_rest {
                    Some(position) => drop(of_rest.remove(position)),
                    None if is_spared && defect.effect == Effect::Refused => {
                        defect.effect = Effect::Discarded
                    }
                    None => {}
                }
            }
            defects.extend(of_rest);
        }
        defects.sort_by_key(|defect| defect.row);
        defects
    }

    /// The first row of a tail that the harness drops without complaint. It does so from a bad
    /// row on if no turn ends after that, unless the row is in a whole frame of a current log.
    fn dropped_from(&self) -> Option<usize> {
        let seen = &self.rows[..self.unseen_from.unwrap_or(self.rows.len())];
        let mut next = 0;
        let bad_row = seen.iter().position(|row| {
            let expected = next;
            next += row.length;
            row.unreadable || row.seq != Some(expected)
        });
        let Some(bad) =
            bad_row.into_iter().chain(self.first_bad_line.filter(|&row| row <= seen.len())).min()
        else {
            return self.unseen_from.filter(|&row| row < self.rows.len());
        };
        let is_current = self.header.version == super::header::CURRENT;
        let is_committed = is_current
            && self.encoding == Encoding::Zstd
            && self.torn_from.is_none_or(|torn| bad < torn);
        let is_fatal = |row: &Row| {
            let inadmissible = |defect: &Defect| match defect.code {
                Code::SourceKind | Code::ContentBlock => true,
                Code::BadPayload => row.outcome().is_some(),
                _ => false,
            };
            matches!(row.kind, Kind::TurnEnd(_)) && (is_current || !row.unreadable)
                || is_current && row.defects.iter().any(inadmissible)
        };
        (!is_committed && !seen[bad..].iter().any(is_fatal)).then_some(bad)
    }

    /// Gives each defect its place.
    pub(crate) fn faults(&self, defects: &[Defect]) -> Vec<Fault> {
        // Defects come in order, so one pass finds the turn of each.
        let (mut turn, mut passed) = (None, 0);
        let fault = |defect: &Defect| {
            let upto = defect
                .row
                .map_or(0, |row| (row + usize::from(defect.byte.is_none())).min(self.rows.len()));
            let rows = self.rows.get(passed..upto).unwrap_or_default();
            turn = rows.iter().rev().find_map(Row::place).map(|place| place.0).or(turn);
            passed = passed.max(upto);
            let row =
                defect.row.and_then(|row| self.rows.get(row)).filter(|_| defect.byte.is_none());
            Fault {
                turn,
                seq: row.and_then(|row| row.seq),
                byte: defect.byte.or(row.map(|row| row.byte)).or(Some(0)),
                ..Fault::new(defect.code, defect.message.clone(), defect.effect, defect.remedy())
            }
        };
        defects.iter().map(fault).collect()
    }
}
