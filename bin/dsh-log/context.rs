//! What every command starts from: the root, and the session that the user means.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use dsh_log::{Prices, Progress, Session, Store, Summary};

use crate::failure::Failure;
use crate::ui;

/// The session that a command works on.
#[derive(clap::Args)]
pub struct SessionArg {
    /// An id or the start of one, the path of a log or its directory, or - for standard input
    /// [default: the latest conversation of this directory, else of the root]
    pub session: Option<PathBuf>,
}

#[derive(Clone)]
pub struct Context {
    root: Option<PathBuf>,
    prices: Option<PathBuf>,
    progress: Progress,
}

impl Context {
    pub fn new(root: Option<PathBuf>, prices: Option<PathBuf>) -> Self {
        root.iter().for_each(|root| ui::name_root(root));
        Self { root, prices, progress: Progress::default() }
    }

    pub fn prices(&self) -> dsh_log::Result<Prices> {
        self.prices.as_ref().map_or_else(|| Ok(Prices::built_in()), Prices::read)
    }

    /// The root, with the cache and the progress count.
    pub fn store(&self) -> dsh_log::Result<Store> {
        let store = self
            .root
            .as_ref()
            .map_or_else(Store::from_env, Store::open)?
            .with_progress(&self.progress);
        static WARNED: AtomicBool = AtomicBool::new(false);
        if let Some(database) = store.database().filter(|_| !WARNED.swap(true, Relaxed)) {
            ui::warning(format!(
                "the harness keeps sessions in {}; these logs may be incomplete",
                database.display()
            ));
        }
        Ok(match cache_dir() {
            Some(dir) => store.with_cache(dir),
            None => store,
        })
    }

    /// The root that was named, else the one that `session` lies in, else the harness's.
    pub fn store_for(&self, session: &Session<'_>) -> dsh_log::Result<Store> {
        session.store().filter(|_| self.root.is_none()).map_or_else(|| self.store(), Ok)
    }

    /// Opens the session, and counts its bytes as progress.
    pub fn open(&self, name: Option<&Path>) -> Result<Session<'static>, Failure> {
        let session = match name {
            Some(name) if name == Path::new("-") => Session::from_reader(std::io::stdin())?,
            _ => Session::read(self.locate(name)?)?,
        };
        Ok(session.with_progress(&self.progress))
    }

    /// The path of the session's log or directory.
    pub fn locate(&self, name: Option<&Path>) -> Result<PathBuf, Failure> {
        let Some(name) = name else {
            let store = self.store()?;
            let latest = self.working(|| store.latest(env::current_dir().ok().as_deref()))?;
            ui::note(format!("using {} ({})", latest.id, ui::text::one_line(latest.name())));
            return Ok(latest.path.unwrap_or_default());
        };
        if name == Path::new("-") {
            return Err(Failure::new("this command needs a file, not standard input")
                .with_hint("save the log, and name the file"));
        }
        let looks_like_path = name.components().count() > 1 || name.extension().is_some();
        if looks_like_path && name.exists() {
            return Ok(name.to_owned());
        }
        // A bare word is an id first: a project may well have a directory of the same name.
        match self.store().and_then(|store| store.find(&name.to_string_lossy())) {
            Err(_) if name.exists() => Ok(name.to_owned()),
            Err(dsh_log::Error::NoRoot(_) | dsh_log::Error::NoSession { .. })
                if looks_like_path =>
            {
                let message =
                    format!("{} is neither a file nor the id of a session", name.display());
                Err(Failure::new(message)
                    .with_hint("check the path; `dsh-log ls --all` lists the ids"))
            }
            found => Ok(found?),
        }
    }

    /// Every session of the root or of one project. A log that cannot be read gets a warning.
    pub fn summaries(&self, cwd: Option<&Path>) -> Result<Vec<Summary>, Failure> {
        let store = self.store()?;
        let listed = self.working(|| store.list_all(cwd));
        Ok(listed.into_iter().filter_map(|summary| summary.map_err(ui::warning).ok()).collect())
    }

    /// Does a job that prints nothing, with a progress bar if it takes a while.
    pub fn working<T>(&self, job: impl FnOnce() -> T) -> T {
        ui::bar::during(&self.progress, job)
    }

    /// Does a job that prints results as it goes. On a terminal those show the progress.
    pub fn streaming<T>(&self, job: impl FnOnce() -> T) -> T {
        if ui::stdout_is_terminal() { job() } else { self.working(job) }
    }
}

fn cache_dir() -> Option<PathBuf> {
    let off = env::var_os("DSH_LOG_NO_CACHE")
        .is_some_and(|value| !value.is_empty() && value != OsStr::new("0"));
    // The XDG variable is honoured on every system, since it is how people move a cache.
    let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|dir| dir.is_absolute());
    chosen.or_else(dirs::cache_dir).filter(|_| !off).map(|dir| dir.join("dsh-log"))
}
