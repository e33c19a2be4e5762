//! Where logs are: roots, names, generations, the lock, and atomic publishing.

mod attachments;
pub(crate) mod names;
pub(crate) mod platform;
mod publish;

use std::path::{Path, PathBuf};
use std::{env, fs, io};

pub use attachments::Attachments;
pub use names::Encoding;
pub(crate) use names::LogName;
pub(crate) use platform::SessionLock;
pub(crate) use publish::Draft;

use crate::error::AtPath;
use crate::{Error, Progress, Result};

/// A session root: the directory that holds `<project>/<session>/session[.vN].jsonl[.zstd]`.
#[derive(Clone, Debug)]
pub struct Store {
    root: PathBuf,
    pub(crate) progress: Progress,
    pub(crate) cache_dir: Option<PathBuf>,
}

/// A directory with at least one log in it.
#[derive(Clone, Debug)]
pub(crate) struct SessionDir {
    pub(crate) path: PathBuf,
    /// The log that counts: of the highest generation.
    pub(crate) current: LogName,
    /// Older generations, and the current one in the other encoding.
    pub(crate) others: Vec<LogName>,
}

impl Store {
    /// Opens a `sessions` directory, or the harness home that holds one.
    pub fn open(root: impl AsRef<Path>) -> Result<Self> {
        let root = std::path::absolute(root)?;
        let inner = root.join("sessions");
        match (inner.is_dir(), root.is_dir()) {
            (true, _) => Ok(Self::at(inner)),
            (_, true) => Ok(Self::at(root)),
            _ => Err(Error::NoRoot(root)),
        }
    }

    /// Opens the harness's own root: `$DSH_HOME/sessions`, else `~/.dsh/sessions`.
    pub fn from_env() -> Result<Self> {
        Self::open(home().join("sessions"))
    }

    fn at(root: PathBuf) -> Self {
        Self { root, progress: Progress::default(), cache_dir: None }
    }

    /// Counts the bytes that jobs on this root read in `progress`.
    pub fn with_progress(self, progress: &Progress) -> Self {
        Self { progress: progress.clone(), ..self }
    }

    /// Keeps summaries in a private file under `dir`, so that a listing reads only the logs that
    /// changed. The file can be deleted at any time, and never changes an answer.
    pub fn with_cache(self, dir: impl Into<PathBuf>) -> Self {
        Self { cache_dir: Some(dir.into()), ..self }
    }

    /// The `sessions` directory, as an absolute path.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The harness's SQLite store, if the root has one. The logs may then be stale or missing.
    pub fn database(&self) -> Option<PathBuf> {
        Some(self.root.join(".segments").join("sessions.sqlite")).filter(|path| path.exists())
    }

    /// The root that a log or a session directory lies in, if it lies in one.
    pub(crate) fn around(session_dir: &Path) -> Option<Self> {
        let project = session_dir.parent()?;
        let root = project.parent()?.to_owned();
        names::is_project_key(project.file_name()?.to_str()?).then(|| Self::at(root))
    }

    pub(crate) fn projects(&self) -> Result<Vec<PathBuf>> {
        subdirectories(&self.root)
    }

    /// Where the harness looks for a session.
    pub(crate) fn session_path(&self, cwd: Option<&str>, id: &str) -> PathBuf {
        self.root.join(names::project_key(cwd)).join(names::encode_id(id))
    }

    /// The directories of this id; in a sound root, at most one.
    pub(crate) fn sessions_with_id(&self, id: &str) -> Result<Vec<SessionDir>> {
        let name = names::encode_id(id);
        let candidates = self.projects()?.into_iter().map(|project| project.join(&name));
        candidates
            .filter(|path| {
                !id.is_empty() && path.symlink_metadata().is_ok_and(|entry| entry.is_dir())
            })
            .filter_map(|path| SessionDir::read(path).transpose())
            .collect()
    }
}

impl SessionDir {
    /// `None` if the directory holds no log, and so is no session.
    pub(crate) fn read(path: PathBuf) -> Result<Option<Self>> {
        let mut others = Vec::new();
        for entry in fs::read_dir(&path).at(&path)? {
            others.extend(entry.at(&path)?.file_name().to_str().and_then(LogName::parse));
        }
        others.sort();
        Ok(others.pop().map(|current| Self { path, current, others }))
    }

    /// The id that the directory's name stands for.
    pub(crate) fn id(&self) -> String {
        names::id_of(&self.path)
    }

    pub(crate) fn file(&self, name: LogName) -> PathBuf {
        self.path.join(name.to_string())
    }

    pub(crate) fn log(&self) -> PathBuf {
        self.file(self.current)
    }
}

/// The real directories in `parent`, sorted. Like the harness, this follows no links.
pub(crate) fn subdirectories(parent: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(parent).at(parent)? {
        let entry = entry.at(parent)?;
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            found.push(entry.path());
        }
    }
    found.sort();
    Ok(found)
}

/// Opens a file found in a root, as far as it reaches now. A FIFO there would block for ever.
pub(crate) fn open_regular(path: &Path) -> Result<io::Take<fs::File>> {
    if !fs::metadata(path).at(path)?.is_file() {
        return Err(Error::NotALog("it is not a regular file")).at(path);
    }
    let file = fs::File::open(path).at(path)?;
    let length = file.metadata().at(path)?.len();
    Ok(io::Read::take(file, length))
}

/// The harness home, by the harness's rules.
pub(crate) fn home() -> PathBuf {
    let user = env::home_dir().unwrap_or_default();
    let Some(home) = env::var_os("DSH_HOME") else {
        return user.join(".dsh");
    };
    match home.to_str() {
        Some(blank) if blank.trim().is_empty() => user.join(".dsh"),
        Some("~") => user,
        Some(text) if text.starts_with("~/") || text.starts_with("~\\") => user.join(&text[2..]),
        _ => home.into(),
    }
}
