//! All that a repair does to files. Each step is one atomic change, and none overwrites a file
//! that has no backup.

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::workpiece::Workpiece;
use crate::error::AtPath;
use crate::log::LogWriter;
use crate::store::platform::{self, FileId};
use crate::store::{Attachments, Draft, Encoding, LogName, open_regular};
use crate::verify::header::Origin;
use crate::verify::{Effect, container};
use crate::{Error, Progress, Result};

/// Tells whether a file is still what was read. A V0 harness writes without the lock.
#[derive(PartialEq)]
pub(super) struct Fingerprint(FileId, u64, Option<SystemTime>);

impl Fingerprint {
    pub(super) fn of(path: &Path) -> Result<Self> {
        let metadata = fs::metadata(path).at(path)?;
        Ok(Self(FileId::of(&metadata), metadata.len(), metadata.modified().ok()))
    }

    pub(super) fn confirm(&self, path: &Path) -> Result<()> {
        if *self == Self::of(path)? { Ok(()) } else { Err(Error::Changed).at(path) }
    }
}

/// The first name beside `path` that is free and that the harness ignores.
pub(super) fn spare_name(path: &Path, purpose: &str) -> PathBuf {
    let names = (1..).map(|number: u64| path.with_added_extension(format!("{purpose}-{number}")));
    names.into_iter().find(|name| name.symlink_metadata().is_err()).unwrap_or_default()
}

/// Renames a file or directory, to a name that nothing has.
pub(super) fn rename(from: &Path, to: &Path) -> Result<()> {
    if to.symlink_metadata().is_ok() {
        return Err(io::Error::from(io::ErrorKind::AlreadyExists)).at(to);
    }
    platform::create_private_dirs(to.parent().unwrap_or(to)).at(to)?;
    fs::rename(from, to).at(from)?;
    platform::sync_parent(to).and_then(|()| platform::sync_parent(from)).at(to)
}

pub(super) fn back_up(path: &Path, backup: &Path) -> Result<()> {
    let draft = Draft::new_in(path.parent().unwrap_or(path))?;
    io::copy(&mut open_regular(path)?, &mut draft.file()).at(backup)?;
    draft.publish(backup)
}

/// Writes a log to a temporary file in `dir`, and reads it back as `verify` would.
pub(super) fn draft(
    piece: &Workpiece<'_>,
    dir: &Path,
    encoding: Encoding,
    attachments: &Attachments,
) -> Result<Draft> {
    platform::create_private_dirs(dir).at(dir)?;
    let draft = Draft::new_in(dir)?;
    write(piece, draft.file(), encoding).at(dir)?;
    let origin = Origin { id: None, name: Some(LogName { version: piece.version, encoding }) };
    let stored = container::read(open_regular(draft.path())?, &origin, None, &Progress::default())?;
    match stored.judge(attachments).into_iter().find(|defect| defect.effect > Effect::Harmless) {
        Some(defect) => Err(Error::StillDamaged(defect.message)).at(dir),
        None => Ok(draft),
    }
}

fn write(piece: &Workpiece<'_>, file: &File, encoding: Encoding) -> io::Result<()> {
    let mut writer =
        LogWriter::new(BufWriter::new(file), encoding, &[&piece.header[..], b"\n"].concat())?;
    piece.lines.iter().try_for_each(|line| writer.rows(&[&line.text[..], b"\n"].concat()))?;
    writer.finish().map(drop)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn an_append_without_the_lock_is_noticed() {
        let mut log = tempfile::NamedTempFile::new().unwrap();
        let fingerprint = Fingerprint::of(log.path()).unwrap();
        fingerprint.confirm(log.path()).unwrap();
        log.write_all(b"a row").unwrap();
        assert!(matches!(fingerprint.confirm(log.path()).unwrap_err().cause(), Error::Changed));
    }
}
