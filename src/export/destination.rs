//! The file that an export goes to, which must never be a log.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::error::AtPath;
use crate::store::{Draft, LogName, names};
use crate::{Error, Result, Session};

pub(super) enum Destination {
    File {
        draft: Draft,
        path: PathBuf,
    },
    /// A pipe or a device, such as `/dev/stdout`, which is written to and not replaced.
    Stream(File),
}

impl Destination {
    pub(super) fn open(given: &Path) -> Result<Self> {
        let path = match fs::metadata(given) {
            Ok(found) if !found.is_file() => {
                return File::options().write(true).open(given).map(Self::Stream).at(given);
            }
            Ok(_) if holds_log(given).at(given)? => {
                return Err(Error::WouldHarmLog("it is a session log")).at(given);
            }
            // A link stays a link, and what it leads to is replaced.
            Ok(_) => given.canonicalize().at(given)?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let path = std::path::absolute(given).at(given)?;
                let (dir, name) = path.parent().zip(path.file_name()).ok_or(error).at(given)?;
                dir.canonicalize().at(dir)?.join(name)
            }
            Err(error) => return Err(error).at(given),
        };
        if let Some(reason) = [given, &path].into_iter().find_map(reserved) {
            return Err(Error::WouldHarmLog(reason)).at(given);
        }
        Ok(Self::File { draft: Draft::new_in(path.parent().unwrap_or(&path))?, path })
    }

    pub(super) fn file(&self) -> &File {
        match self {
            Self::File { draft, .. } => draft.file(),
            Self::Stream(file) => file,
        }
    }

    pub(super) fn publish(self) -> Result<()> {
        match self {
            Self::File { draft, path } => draft.replace(&path),
            Self::Stream(_) => Ok(()),
        }
    }
}

/// Why no export may have this name. Case is ignored, as some file systems ignore it.
fn reserved(path: &Path) -> Option<&'static str> {
    let name = path.file_name()?.to_str()?.to_lowercase();
    let dir = path.parent().and_then(Path::file_name).and_then(|dir| dir.to_str());
    if LogName::of(Path::new(&name)).is_some() {
        Some("it has the name of a session log")
    } else if dir.is_some_and(names::is_project_key)
        && (name.ends_with(".jsonl") || name.ends_with(".jsonl.zstd"))
    {
        Some("such a file in a project's directory stops the harness from listing any session")
    } else if name == "session.lock" {
        Some("it has the name of a session's lock")
    } else {
        None
    }
}

/// Any zstd file counts: it may be a log too damaged to open, and it is no earlier export.
fn holds_log(path: &Path) -> io::Result<bool> {
    let mut start = Vec::new();
    File::open(path)?.take(4).read_to_end(&mut start)?;
    let opened = Session::from_reader(File::open(path)?);
    Ok(start == zstd::zstd_safe::MAGICNUMBER.to_le_bytes()
        || matches!(opened, Ok(_) | Err(Error::NewerFormat(_))))
}
