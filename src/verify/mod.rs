//! Will the current harness list, open and continue a session, and if not, why?
//!
//! This is the one strict reader. Rows are examined on worker threads and reduced to a few facts,
//! which are then put in order and checked against each other. Nothing is written.
//!
//! ```
//! let store = dsh_log::Store::open("testdata")?;
//! for verdict in dsh_log::verify::root(&store)? {
//!     assert!(verdict.is_sound(), "{:?}", verdict.findings);
//! }
//! # Ok::<(), dsh_log::Error>(())
//! ```

mod code;
pub(crate) mod container;
pub(crate) mod defect;
pub(crate) mod examine;
pub(crate) mod header;
mod judge;
pub(crate) mod layout;
pub(crate) mod legacy;
mod lines;
pub(crate) mod numbering;
pub(crate) mod payloads;
pub(crate) mod relations;
mod report;
pub(crate) mod row;
pub(crate) mod sequence;
pub(crate) mod shape;
mod stream;
pub(crate) mod words;

use std::io::Read;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

pub use code::Code;
use header::{CURRENT, Origin};
use layout::{Layout, Log};
pub use report::{Effect, Fault, Remedy, Verdict};

use crate::error::AtPath;
use crate::store::{Attachments, Store};
use crate::{Progress, Result, Session};

/// A log of this size is read on all cores, and smaller ones side by side.
const LARGE: u64 = 4 << 20;

/// Checks a log, or the current log of a session directory. If it lies in a root, so are its place
/// there, and whatever else in the root would keep the harness from it.
pub fn session(path: impl AsRef<Path>) -> Result<Verdict> {
    let (layout, index) = Layout::around(&Session::locate(path.as_ref())?)?;
    layout.verdict(index, &Progress::default())
}

/// Checks a log from any reader.
pub fn reader(input: impl Read) -> Result<Verdict> {
    let stored = container::read(input, &Origin::default(), None, &Progress::default())?;
    stored.must_be_a_log()?;
    let faults = stored.faults(&stored.judge(&Attachments::default()));
    Ok(Verdict::new(stored.header.id, PathBuf::from("-"), faults))
}

/// Checks a whole root. The first verdict is on the root itself, and the others on its sessions.
pub fn root(store: &Store) -> Result<Vec<Verdict>> {
    let layout = Layout::of(store)?;
    let mut verdicts = vec![layout.root_verdict(store)];
    verdicts.extend(layout.verdicts(&store.progress).into_iter().map(|(_, verdict)| verdict));
    Ok(verdicts)
}

impl Layout {
    /// The verdict on each session, with the index of its log.
    pub(crate) fn verdicts(&self, progress: &Progress) -> Vec<(usize, Verdict)> {
        let sessions = (0..self.logs.len()).filter(|&index| self.logs[index].keeper == index);
        let (large, small): (Vec<_>, Vec<_>) =
            sessions.partition(|&index| self.logs[index].length >= LARGE);
        large.iter().chain(&small).for_each(|&index| progress.expect(self.logs[index].length));
        let judge = |index: usize| {
            let Log { origin, path, .. } = &self.logs[index];
            let verdict = self.verdict(index, progress).unwrap_or_else(|error| {
                let fault = Fault::new(
                    Code::Unreadable,
                    error.cause().to_string(),
                    Effect::Refused,
                    Remedy::Impossible,
                );
                Verdict::new(origin.id.clone(), path.clone(), vec![fault])
            });
            (index, verdict)
        };
        let mut verdicts: Vec<_> = small.into_par_iter().map(judge).collect();
        verdicts.extend(large.into_iter().map(judge));
        verdicts.sort_by_key(|(index, _)| *index);
        verdicts
    }

    pub(crate) fn verdict(&self, index: usize, progress: &Progress) -> Result<Verdict> {
        let log = &self.logs[index];
        let input = crate::store::open_regular(&log.path)?;
        let stored = container::read(input, &log.origin, None, progress).at(&log.path)?;
        if log.origin.id.is_none() && self.store.is_none() {
            stored.must_be_a_log().at(&log.path)?;
        }
        let mut faults = self.faults_of(index);
        faults.extend(stored.faults(&stored.judge(&self.attachments)));
        if let Some(empty) =
            faults.iter_mut().find(|fault| fault.code == Code::EmptyLog && !log.older.is_empty())
        {
            empty.message = "the file holds neither a header nor an event; the generation before it has the earlier turns".into();
            empty.remedy = Remedy::Lossy;
        }
        let mut verdict = Verdict::new(stored.header.id, log.path.clone(), faults);
        if let Some((culprit, stops_opening)) = self.culprit_besides(index) {
            // Migration lists the root, to find the session's subagents.
            verdict.loads &= !stops_opening && stored.header.version >= CURRENT;
            verdict.listed = false;
            let message =
                format!("the harness cannot use this root because of {}", culprit.display());
            verdict.findings.push(Fault::new(
                Code::RootDisabled,
                message,
                Effect::Hidden,
                Remedy::RepairRoot,
            ));
        }
        Ok(verdict)
    }
}
