use std::fs::{self, DirBuilder, File, Metadata, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;

use super::LOCK_FILE;
use crate::error::AtPath;
use crate::{Error, Result};

/// The harness's write lock on a session: `flock` on `session.lock`. It is held until dropped.
pub(crate) struct SessionLock {
    _file: File,
}

impl SessionLock {
    pub(crate) fn take(session_dir: &Path) -> Result<Self> {
        let path = session_dir.join(LOCK_FILE);
        // Opening a FIFO would block, and a link could lead out of the root.
        if path.symlink_metadata().is_ok_and(|entry| !entry.is_file()) {
            return Err(io::Error::other("the lock is not a regular file")).at(&path);
        }
        let file = File::options().create(true).append(true).open(&path).at(&path)?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Err(Error::Locked).at(session_dir),
            Err(TryLockError::Error(error)) => return Err(error).at(&path),
        }
        // A lock on a file that has been replaced meanwhile keeps nobody out.
        if FileId::of(&file.metadata().at(&path)?) != FileId::of(&fs::metadata(&path).at(&path)?) {
            return Err(Error::Locked).at(session_dir);
        }
        Ok(Self { _file: file })
    }
}

/// Tells a file from another that has taken its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct FileId(u64, u64);

impl FileId {
    pub(crate) fn of(metadata: &Metadata) -> Self {
        Self(metadata.dev(), metadata.ino())
    }
}

/// When the file last changed in any way, in epoch nanoseconds. No program can set this back.
pub(crate) fn changed_at(metadata: &Metadata) -> i128 {
    i128::from(metadata.ctime()) * 1_000_000_000 + i128::from(metadata.ctime_nsec())
}

/// Creates a directory and its parents, for the user alone.
pub(crate) fn create_private_dirs(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Makes a new or changed name durable.
pub(crate) fn sync_parent(path: &Path) -> io::Result<()> {
    File::open(std::path::absolute(path)?.parent().unwrap_or(path))?.sync_all()
}
