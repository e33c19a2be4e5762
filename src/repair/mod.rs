//! Makes the harness load a session again.
//!
//! The detection is [`verify`](crate::verify)'s. Each defect names its rule, one shared pass
//! renumbers after the rules, and the result is verified before it takes the log's place. Rows that
//! no rule touches stay byte for byte. Nothing is deleted: the original stays beside the log, under
//! a name that the harness ignores.
//!
//! ```
//! use dsh_log::repair::{self, Options};
//!
//! let store = dsh_log::Store::open("testdata")?;
//! let options = Options { dry_run: true, ..Options::default() };
//! let repair = repair::session(store.find("7f3a")?, &options)?;
//! assert!(repair.changes.is_empty() && repair.unrepaired.is_empty());
//! # Ok::<(), dsh_log::Error>(())
//! ```

mod files;
mod job;
mod plan;
mod rewrite;
mod rounds;
mod rules;
mod workpiece;

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::verify::layout::Layout;
use crate::verify::{Code, Fault};
use crate::{Progress, Result, Session, Store};

/// How far a repair may go.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Only say what would be done.
    pub dry_run: bool,
    /// Go on although some of the conversation is gone, or must go.
    pub allow_loss: bool,
    /// The absolute path of the project, for a session whose header names none that is usable.
    pub cwd: Option<String>,
}

/// What was done to one session, or in a dry run would be.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Repair {
    /// The session's id.
    pub id: Option<String>,
    /// Where its log is now.
    pub path: PathBuf,
    /// The changes, those of one kind taken together.
    pub changes: Vec<Change>,
    /// The files and directories that got another name, each from and to, in the order of the moves.
    pub moved: Vec<(PathBuf, PathBuf)>,
    /// A byte-for-byte copy of the log as it was, if the log was written afresh in its place.
    pub backup: Option<PathBuf>,
    /// The logs that there were not before: competing histories, and a log in another encoding.
    pub created: Vec<PathBuf>,
    /// The faults that remain. If there are any, the log's content was left as it was.
    pub unrepaired: Vec<Fault>,
}

/// One kind of change.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The kind of fault.
    pub code: Code,
    /// The first such fault, in words.
    pub cause: String,
    /// What is done about it, as an imperative.
    pub action: String,
    /// How many times.
    pub count: u64,
    /// Whether something of the conversation is gone.
    pub lossy: bool,
}

/// Repairs a log, or the current log of a session directory, and moves its stray copies aside.
///
/// Fails with [`Error::Locked`](crate::Error::Locked) if a harness has the session open.
pub fn session(path: impl AsRef<Path>, options: &Options) -> Result<Repair> {
    let (layout, index) = Layout::around(&Session::locate(path.as_ref())?)?;
    let keeper = layout.logs[index].keeper;
    job::run(&layout, keeper, layout.verdict(keeper, &Progress::default())?, options)
}

/// Repairs every session of a root that needs it, one for each step of the iterator.
/// A session that cannot be repaired holds up no other.
pub fn root<'a>(
    store: &Store,
    options: &'a Options,
) -> Result<impl Iterator<Item = Result<Repair>> + use<'a>> {
    let layout = Layout::of(store)?;
    let mut verdicts = layout.verdicts(&store.progress);
    verdicts.retain(|(_, verdict)| verdict.findings.iter().any(job::is_own_fault));
    Ok(verdicts.into_iter().map(move |(index, verdict)| job::run(&layout, index, verdict, options)))
}
