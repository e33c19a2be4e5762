//! A copy of a root in one encoding, or packed into fewer frames.

use std::fs;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Serialize;

use crate::error::AtPath;
use crate::log::{DamageKind, LogWriter, Scan, Scanned, Source};
use crate::store::{Draft, Encoding, LogName, Store, open_regular, platform};
use crate::verify::layout::{Layout, Log};
use crate::verify::{Code, Effect, container};
use crate::{Error, Progress, Result, Session};

/// What [`Store::convert`] wrote.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Converted {
    /// The new `sessions` directory.
    pub root: PathBuf,
    /// How many sessions it holds.
    pub sessions: u64,
    /// The size of the logs that were read, older generations included.
    pub bytes_before: u64,
    /// The size of their copies.
    pub bytes_after: u64,
    /// How many files of the attachment store were copied.
    pub attachments: u64,
    /// The logs that end in an unfinished row, which the harness drops and the copy lacks.
    pub torn: Vec<PathBuf>,
}

impl Store {
    /// Copies the root to `home/sessions` with every log in `encoding`, and its attachments to
    /// `home/attachments`. Compressed logs come out in few frames. The root itself is only read.
    ///
    /// `home/sessions` must not exist, and appears whole or not at all. A root whose files would
    /// lose or change anything in the copy gives [`Error::NeedsRepair`].
    pub fn convert(&self, encoding: Encoding, home: impl AsRef<Path>) -> Result<Converted> {
        let home = std::path::absolute(home)?;
        let root = home.join("sessions");
        let real_root = self.root().canonicalize().at(self.root())?;
        if home
            .ancestors()
            .find_map(|dir| dir.canonicalize().ok())
            .is_some_and(|dir| dir.starts_with(&real_root))
        {
            return Err(Error::BadDestination("it lies inside the root")).at(&home);
        } else if fs::read_dir(&root)
            .map_or(root.symlink_metadata().is_ok(), |mut entries| entries.next().is_some())
        {
            return Err(Error::BadDestination("it already has a `sessions` directory")).at(&home);
        }
        let layout = Layout::of(self)?;
        // A root that merely mixes encodings is put right by this very copy.
        if let Some(fault) = layout
            .root_verdict(self)
            .findings
            .into_iter()
            .find(|fault| fault.code != Code::WrongEncoding)
        {
            return Err(Error::NeedsRepair(fault.message));
        }
        platform::create_private_dirs(&home).at(&home)?;
        let staging = tempfile::Builder::new()
            .prefix("dsh-log.")
            .suffix(".tmp")
            .tempdir_in(&home)
            .at(&home)?;
        let staged = staging.path().join("sessions");
        platform::create_private_dirs(&staged).at(&staged)?;
        layout.logs.iter().for_each(|log| self.progress.expect(log.length));
        let copy = |log: &Log| self.copy_session(log, &staged, encoding);
        let mut total = Converted { root, ..Converted::default() };
        for part in layout.logs.par_iter().map(copy).collect::<Result<Vec<_>>>()? {
            total.sessions += 1;
            total.bytes_before += part.bytes_before;
            total.bytes_after += part.bytes_after;
            total.torn.extend(part.torn);
        }
        // Attachments are named after their content, so those of a killed run do no harm.
        let attachments = home.join("attachments").join("v1");
        for store in layout.attachments.stores().iter().take(1) {
            total.attachments += copy_tree(store, &attachments)?;
        }
        fs::rename(&staged, &total.root)
            .and_then(|()| platform::sync_parent(&total.root))
            .at(&total.root)?;
        Ok(total)
    }

    fn copy_session(&self, log: &Log, staged: &Path, encoding: Encoding) -> Result<Converted> {
        let mut done = Converted::default();
        let dir = staged.join(
            log.path
                .parent()
                .and_then(|dir| dir.strip_prefix(self.root()).ok())
                .unwrap_or(Path::new("")),
        );
        platform::create_private_dirs(&dir).at(&dir)?;
        if log.origin.name.is_some_and(|name| name.encoding == Encoding::Raw)
            && encoding == Encoding::Zstd
        {
            refuse_bad_tail(log)?;
        }
        for path in log.older.iter().chain([&log.path]) {
            let Some(name) = LogName::of(path) else { continue };
            let draft = Draft::new_in(&dir)?;
            if !copy_log(path, &draft, encoding, &self.progress)? {
                done.torn.push(path.clone());
            }
            done.bytes_before += path.metadata().at(path)?.len();
            done.bytes_after += draft.file().metadata().at(&dir)?.len();
            draft.publish(&dir.join(LogName { encoding, ..name }.to_string()))?;
        }
        Ok(done)
    }
}

/// The harness drops the bad tail of a raw log, but refuses the same rows inside a whole frame.
fn refuse_bad_tail(log: &Log) -> Result<()> {
    let stored = container::read(open_regular(&log.path)?, &log.origin, None, &Progress::default())
        .at(&log.path)?;
    match stored
        .judge(&Default::default())
        .into_iter()
        .find(|defect| defect.effect == Effect::Discarded)
    {
        Some(defect) => Err(Error::NeedsRepair(defect.message)).at(&log.path),
        None => Ok(()),
    }
}

/// Whether the log ends with a whole row.
fn copy_log(path: &Path, draft: &Draft, encoding: Encoding, progress: &Progress) -> Result<bool> {
    if let Err(error) = Session::open(path)
        && matches!(error.cause(), Error::NotALog(_))
        && path.metadata().at(path)?.len() > 0
    {
        return Err(error);
    }
    let mut source = Source::new(open_regular(path)?).at(path)?;
    source.track(progress);
    let is_raw = source.encoding() == Encoding::Raw;
    let (mut writer, mut is_whole) = (None, true);
    for scanned in Scan::new(source, |chunk| (chunk.text.to_vec(), chunk.suspect)) {
        let (mut text, suspect) = match scanned.at(path)? {
            Scanned::Rows(rows) => rows,
            Scanned::Damage(damage) if damage.kind == DamageKind::TornFrame || is_raw => continue,
            Scanned::Damage(damage) => {
                return Err(Error::NeedsRepair(format!(
                    "the frame at byte {} is damaged",
                    damage.offset
                )))
                .at(path);
            }
        };
        if suspect {
            let last = memchr::memrchr(b'\n', &text[..text.len().saturating_sub(1)])
                .map_or(0, |end| end + 1);
            if !crate::json::Json::checked(&text[last..]).is_some_and(|row| row.is_object()) {
                text.truncate(last);
                is_whole = false;
            } else if !text.ends_with(b"\n") && encoding == Encoding::Zstd {
                // A frame may not end inside a line.
                text.push(b'\n');
            }
        }
        let (writer, rows) = match &mut writer {
            Some(writer) => (writer, &text[..]),
            None => {
                let (header, rows) =
                    text.split_at(memchr::memchr(b'\n', &text).map_or(text.len(), |end| end + 1));
                (
                    writer.insert(
                        LogWriter::new(BufWriter::new(draft.file()), encoding, header)
                            .at(draft.path())?,
                    ),
                    rows,
                )
            }
        };
        writer.rows(rows).at(draft.path())?;
    }
    writer.map(LogWriter::finish).transpose().at(draft.path())?;
    Ok(is_whole)
}

/// Copies the regular files that `to` lacks, and counts them. Links are not followed.
fn copy_tree(from: &Path, to: &Path) -> Result<u64> {
    let mut count = 0;
    platform::create_private_dirs(to).at(to)?;
    for entry in fs::read_dir(from).at(from)? {
        let entry = entry.at(from)?;
        let (kind, target) = (entry.file_type().at(from)?, to.join(entry.file_name()));
        if kind.is_dir() {
            count += copy_tree(&entry.path(), &target)?;
        } else if kind.is_file() && !target.exists() {
            let draft = Draft::new_in(to)?;
            io::copy(&mut open_regular(&entry.path())?, &mut draft.file()).at(&target)?;
            draft.publish(&target)?;
            count += 1;
        }
    }
    Ok(count)
}
