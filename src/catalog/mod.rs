//! A root's sessions: listing them, and finding the one that a person means.

mod cache;
mod survey;

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use cache::Cache;
pub(crate) use survey::{Log, Project, Survey};

use crate::session::neighbours;
use crate::store::{Store, names, subdirectories};
use crate::{Error, Result, Session, Summary};

impl Store {
    /// The conversations of the project at `cwd`, or of all projects, latest activity first.
    ///
    /// A log that cannot be read gives an error in its place, at the end, and hides no other.
    pub fn list(&self, cwd: Option<&Path>) -> Vec<Result<Summary>> {
        let mut listed = self.list_all(cwd);
        listed.retain(|summary| summary.as_ref().map_or(true, Summary::is_conversation));
        listed
    }

    /// As [`Self::list`], with subagents and sessions that were never used.
    pub fn list_all(&self, cwd: Option<&Path>) -> Vec<Result<Summary>> {
        self.list_where(cwd, |_| true)
    }

    /// As [`Self::list_all`], reading only the sessions whose id is `wanted`.
    pub(crate) fn list_where(
        &self,
        cwd: Option<&Path>,
        wanted: impl Fn(&str) -> bool,
    ) -> Vec<Result<Summary>> {
        let mut cache = self.cache_dir.as_deref().and_then(|dir| Cache::load(dir, self.root()));
        let (survey, errors) = Survey::of(self);
        let project = Project::new(cwd);
        let (mut listed, mut unread) = (Vec::new(), Vec::new());
        for log in survey.logs().iter().filter(|log| wanted(&log.id)) {
            match cache.as_ref().and_then(|cache| cache.get(log)) {
                Some(summary) if project.has(log, summary.cwd.as_deref()) => {
                    listed.push((log, Ok(summary)))
                }
                Some(_) => {}
                None => unread.push(log),
            }
        }
        for (log, summary) in survey.map(unread, &project, |_, session| session.summary()) {
            if let (Some(cache), Ok(summary)) = (&mut cache, &summary) {
                cache.put(log, summary);
            }
            listed.push((log, summary));
        }
        if let Some(cache) = cache {
            cache.save(survey.logs());
        }
        let mark = |log, summary: Summary| Summary {
            copy: survey.is_copy(log, &summary.id, summary.created_at),
            ..summary
        };
        listed.sort_by_key(|(log, summary)| {
            (Reverse(summary.as_ref().ok().map(|summary| summary.last_active_at)), &log.path)
        });
        let listed =
            listed.into_iter().map(|(log, summary)| summary.map(|summary| mark(log, summary)));
        listed.chain(errors.into_iter().map(Err)).collect()
    }

    /// Does `job` on every session of the project at `cwd`, or of the root, on all cores, and gives
    /// `sink` the results, oldest session first. A copy of a session is left out.
    pub(crate) fn for_each<T: Send, E>(
        &self,
        cwd: Option<&Path>,
        job: impl Fn(Session<'static>) -> Result<T> + Sync,
        mut sink: impl FnMut(Result<T>) -> Result<(), E>,
    ) -> Result<(), E> {
        let (survey, errors) = Survey::of(self);
        errors.into_iter().map(Err).try_for_each(&mut sink)?;
        survey.stream(&survey.oldest_first(&Project::new(cwd)), |_, session| job(session), sink)
    }

    /// The log of the session with this id, or with the only id that starts so. A leading
    /// `session-` may be left out.
    pub fn find(&self, name: &str) -> Result<PathBuf> {
        if let Some(path) = self.find_exact(name)? {
            return Ok(path);
        }
        let prefixed = format!("session-{name}");
        let dirs = self
            .projects()?
            .into_iter()
            .flat_map(|project| subdirectories(&project).unwrap_or_default());
        let mut candidates: Vec<String> = dirs
            .map(|dir| (names::id_of(&dir), dir))
            .filter(|(id, _)| {
                !name.is_empty() && (id.starts_with(name) || id.starts_with(&prefixed))
            })
            .filter_map(|(id, dir)| Session::locate(&dir).ok().map(|_| id))
            .collect();
        candidates.sort();
        candidates.dedup();
        let found = match candidates.as_slice() {
            [] => None,
            [id] => self.find_exact(id)?,
            _ if candidates.contains(&prefixed) => self.find_exact(&prefixed)?,
            _ => return Err(Error::Ambiguous { prefix: name.to_owned(), candidates }),
        };
        found
            .ok_or_else(|| Error::NoSession { name: name.to_owned(), root: self.root().to_owned() })
    }

    /// The log of exactly this id. Of several copies of one session it takes the longest.
    pub(crate) fn find_exact(&self, id: &str) -> Result<Option<PathBuf>> {
        let logs: Vec<PathBuf> =
            self.sessions_with_id(id)?.iter().map(neighbours::current_log).collect();
        if logs.len() > 1 {
            let births: Vec<i64> = logs.iter().filter_map(|log| survey::created_at(log)).collect();
            if births.windows(2).any(|pair| pair[0] != pair[1]) {
                let candidates = logs.iter().map(|log| log.display().to_string()).collect();
                return Err(Error::Ambiguous { prefix: id.to_owned(), candidates });
            }
        }
        Ok(logs.into_iter().max_by_key(|log| log.metadata().map(|metadata| metadata.len()).ok()))
    }

    /// The conversation of the project at `cwd` that was active last, or else the root's.
    pub fn latest(&self, cwd: Option<&Path>) -> Result<Summary> {
        let first = |cwd| {
            self.list(cwd)
                .into_iter()
                .find(|summary| !summary.as_ref().is_ok_and(|summary| summary.copy))
        };
        let latest =
            cwd.and_then(|cwd| first(Some(cwd))).filter(Result::is_ok).or_else(|| first(None));
        latest.unwrap_or_else(|| Err(Error::NoConversation(self.root().to_owned())))
    }
}

impl Summary {
    /// The subagents that this session started, oldest first. Their tokens are not in its own.
    ///
    /// Only a child's header links it to its parent in every format, so this looks through the
    /// sessions beside the log, and in the `subagents` directory of the harness's ZIP export.
    pub fn subagents(&self) -> Vec<Summary> {
        let Some(dir) = self.path.as_deref().and_then(Path::parent) else {
            return Vec::new();
        };
        let place = match dir.parent().filter(|_| Store::around(dir).is_some()) {
            Some(project) => project.to_owned(),
            None => dir.join("subagents"),
        };
        let survey = Survey::of_directory(&place);
        let others = survey.logs().iter().filter(|log| log.path.parent() != Some(dir)).collect();
        let children = survey.map(others, &Project::new(None), |log, session| {
            let header = session.header();
            let is_child = header.is_subagent && header.parent.as_ref() == Some(&self.id);
            (is_child && !survey.is_copy(log, &header.id, header.created_at))
                .then(|| session.summary())
                .transpose()
        });
        let mut children: Vec<Summary> =
            children.into_iter().filter_map(|(_, child)| child.ok()?).collect();
        children.sort_by_key(|child| child.created_at);
        children
    }
}
