//! Works out what a log should become, without touching it.

use std::io::{BufWriter, Write};

use memmap2::Mmap;

use super::rounds::{Journal, history, mend};
use super::rules::{Surroundings, has_rule, make_branch};
use super::workpiece::Workpiece;
use super::{Change, Options};
use crate::error::AtPath;
use crate::json::hash;
use crate::store::{Attachments, open_regular};
use crate::verify::container::{self, Stored};
use crate::verify::defect::Defect;
use crate::verify::layout::Log;
use crate::verify::sequence::order;
use crate::verify::{Code, Effect, Fault, Remedy};
use crate::{Progress, Result};

/// A log, with the text of its rows in a temporary file so that memory need not hold it.
pub(super) struct Loaded<'l> {
    log: &'l Log,
    pub(super) stored: Stored,
    text: Mmap,
}

pub(super) struct Plan<'a> {
    pub(super) log: Workpiece<'a>,
    /// The histories that become sessions of their own.
    pub(super) branches: Vec<Workpiece<'a>>,
    pub(super) changes: Vec<Change>,
}

impl<'l> Loaded<'l> {
    pub(super) fn read(log: &'l Log) -> Result<Self> {
        let spool = tempfile::tempfile().at(&std::env::temp_dir())?;
        let mut copy = BufWriter::new(&spool);
        let stored = container::read(
            open_regular(&log.path)?,
            &log.origin,
            Some(&mut copy),
            &Progress::default(),
        )
        .at(&log.path)?;
        copy.flush().at(&std::env::temp_dir())?;
        // SAFETY: the file has no name, so nothing else can change it.
        #[allow(unsafe_code)]
        let text = unsafe { Mmap::map(&spool) }?;
        Ok(Self { log, stored, text })
    }

    /// The history that is kept, the others, and why there was more to it than reading in order.
    fn histories(&self) -> (Workpiece<'_>, Vec<Workpiece<'_>>, Vec<Defect>) {
        let texts: Vec<_> = self.text.split(|&byte| byte == b'\n').collect();
        let Stored { header, header_line, rows, .. } = &self.stored;
        let piece = |placed: &Vec<_>| Workpiece {
            version: header.version,
            header: header_line.clone().unwrap_or_default(),
            lines: history(&texts, rows, placed),
            recount_turns: false,
        };
        let sequence = order(rows);
        (piece(&sequence.kept), sequence.branches.iter().map(piece).collect(), sequence.defects)
    }

    fn surroundings<'a>(&'a self, options: &'a Options) -> Surroundings<'a> {
        Surroundings { origin: &self.log.origin, path: &self.log.path, cwd: options.cwd.as_deref() }
    }

    /// `rivals` are copies that went on differently. The error is why the log must stay as it is.
    pub(super) fn plan<'a>(
        &'a self,
        rivals: &'a [Loaded<'_>],
        attachments: &Attachments,
        options: &Options,
    ) -> Result<Plan<'a>, Vec<Fault>> {
        let around = self.surroundings(options);
        let found = self.stored.judge(attachments);
        let blocks =
            |defect: &Defect| !has_rule(defect, &around) || defect.lossy && !options.allow_loss;
        if found.iter().any(|defect| defect.effect > Effect::Harmless && blocks(defect)) {
            let mut faults = self.stored.faults(&found);
            faults
                .iter_mut()
                .filter(|fault| fault.code == Code::HeaderMissing && around.origin.id.is_none())
                .for_each(|fault| fault.remedy = Remedy::Impossible);
            return Err(faults);
        }
        let (mut log, mut branches, out_of_order) = self.histories();
        for (kept, others, _) in rivals.iter().map(Loaded::histories) {
            branches.extend([kept].into_iter().chain(others));
        }
        let mut journal = Journal::default();
        self.stored
            .defects
            .iter()
            .chain(&out_of_order)
            .for_each(|defect| journal.apply(&mut log, defect, &around));
        let cuts_seed = |defect: &&Defect| defect.code == Code::Seed && defect.lossy;
        found.iter().filter(cuts_seed).for_each(|defect| journal.apply(&mut log, defect, &around));
        let shared: Vec<_> = branches
            .iter()
            .map(|branch| {
                branch
                    .lines
                    .iter()
                    .zip(&log.lines)
                    .take_while(|(one, other)| one.text == other.text)
                    .count()
            })
            .collect();
        let mut left = mend(&mut log, &around, attachments, &mut journal);
        if journal.changes.is_empty() {
            // References that lead nowhere are put right by the rewriting pass alone.
            let faults = found.iter().filter(|defect| defect.effect > Effect::Harmless);
            faults.for_each(|defect| journal.note(defect, "number the references afresh".into()));
        }
        for (branch, shared) in branches.iter_mut().zip(shared) {
            if branch.header.is_empty() {
                branch.header.clone_from(&log.header);
            }
            make_branch(branch, &branch_id(branch), shared);
            left.extend(mend(branch, &around, attachments, &mut Journal::default()));
        }
        let as_fault = |defect: &Defect, remedy| {
            Fault::new(defect.code, defect.message.clone(), defect.effect, remedy)
        };
        let unforeseen: Vec<_> = match (&left[..], options.allow_loss) {
            ([], true) => Vec::new(),
            ([], false) => {
                journal.losses.iter().map(|loss| as_fault(loss, Remedy::Lossy)).collect()
            }
            _ => left.iter().map(|defect| as_fault(defect, Remedy::Impossible)).collect(),
        };
        if unforeseen.is_empty() {
            Ok(Plan { log, branches, changes: journal.changes })
        } else {
            Err(unforeseen)
        }
    }
}

/// An id in the harness's form that follows from the rows, so that a repair that is run again
/// after a kill makes no second session of them.
fn branch_id(branch: &Workpiece<'_>) -> String {
    let high = branch.lines.iter().fold(hash(&branch.header), |sum, line| hash((sum, &line.text)));
    let hex = format!("{high:016x}{:016x}", hash(high));
    format!(
        "session-{}-{}-8{}-8{}-{}",
        &hex[..8],
        &hex[8..12],
        &hex[13..16],
        &hex[17..20],
        &hex[20..]
    )
}
