//! Putting a file in place so that a kill at any moment leaves the old state or the new one.

use std::fs::File;
use std::path::Path;

use tempfile::NamedTempFile;

use super::platform;
use crate::Result;
use crate::error::AtPath;

/// A private temporary file, under a name that the harness ignores. Dropping it removes it.
pub(crate) struct Draft(NamedTempFile);

impl Draft {
    /// `dir` must be on the file system that the draft will be published on.
    pub(crate) fn new_in(dir: &Path) -> Result<Self> {
        tempfile::Builder::new()
            .prefix("dsh-log.")
            .suffix(".tmp")
            .tempfile_in(dir)
            .map(Self)
            .at(dir)
    }

    pub(crate) fn file(&self) -> &File {
        self.0.as_file()
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    /// Gives the draft a name that nothing has yet.
    pub(crate) fn publish(self, path: &Path) -> Result<()> {
        self.file().sync_all().at(path)?;
        self.0.persist_noclobber(path).map_err(|failed| failed.error).at(path)?;
        platform::sync_parent(path).at(path)
    }

    /// Puts the draft in another file's place.
    pub(crate) fn replace(self, path: &Path) -> Result<()> {
        self.file().sync_all().at(path)?;
        self.replace_unsynced(path)?;
        platform::sync_parent(path).at(path)
    }

    /// As [`Self::replace`], for a file that may be lost with the power.
    pub(crate) fn replace_unsynced(self, path: &Path) -> Result<()> {
        self.0.persist(path).map(drop).map_err(|failed| failed.error).at(path)
    }
}
