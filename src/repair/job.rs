//! The repair of one session, from its verdict to its files.

use std::path::{Path, PathBuf};

use super::files::{self, Fingerprint, spare_name};
use super::plan::Loaded;
use super::workpiece::Workpiece;
use super::{Change, Options, Repair};
use crate::Result;
use crate::json::Node;
use crate::store::platform::LOCK_FILE;
use crate::store::{Encoding, LogName, SessionLock, names};
use crate::verify::layout::{Layout, Log};
use crate::verify::{Code, Effect, Fault, Remedy, Verdict};

/// Whether a repair of this very session could be called for.
pub(super) fn is_own_fault(fault: &Fault) -> bool {
    fault.effect > Effect::Harmless && fault.code != Code::RootDisabled
}

struct Job<'a> {
    layout: &'a Layout,
    options: &'a Options,
    /// Every log of the session, the keeper first, with how it was before it was read.
    logs: Vec<(&'a Log, Fingerprint)>,
    locks: Vec<SessionLock>,
    done: Repair,
}

pub(super) fn run(
    layout: &Layout,
    keeper: usize,
    verdict: Verdict,
    options: &Options,
) -> Result<Repair> {
    let Verdict { id, path, mut findings, .. } = verdict;
    findings.retain(is_own_fault);
    let done = Repair { id, path, ..Repair::default() };
    if findings.iter().all(|fault| fault.remedy == Remedy::Impossible) {
        return Ok(Repair { unrepaired: findings, ..done });
    }
    let logs = layout.group(keeper).map(|index| &layout.logs[index]);
    let logs = logs.map(|log| Ok((log, Fingerprint::of(&log.path)?))).collect::<Result<_>>()?;
    let mut job = Job { layout, options, logs, locks: Vec::new(), done };
    job.repair(keeper, findings)?;
    Ok(job.done)
}

fn dir_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

impl Job<'_> {
    fn repair(&mut self, keeper: usize, findings: Vec<Fault>) -> Result<()> {
        let layout = self.layout;
        let (log, of_place) = (&layout.logs[keeper], layout.faults_of(keeper));
        let copies = || layout.group(keeper).skip(1).map(|index| &layout.logs[index]);
        let has_older = findings
            .iter()
            .any(|fault| fault.code == Code::EmptyLog && fault.remedy == Remedy::Lossy);
        if (has_older || copies().any(|copy| copy.competes)) && !self.options.allow_loss {
            self.done.unrepaired = findings;
            return Ok(());
        }
        if log.is_junk || has_older {
            self.note(&findings);
            self.lock()?;
            copies().try_for_each(|copy| self.set_aside(copy))?;
            self.done.path = log.older.first().unwrap_or(&log.path).clone();
            return self.rename(&log.path, spare_name(&log.path, "stray"));
        }
        let reencodes =
            log.proper.as_deref().and_then(LogName::of).is_some_and(|name| {
                log.origin.name.is_none_or(|own| own.encoding != name.encoding)
            });
        let rivals =
            copies().filter(|copy| copy.competes).map(Loaded::read).collect::<Result<Vec<_>>>()?;
        let loaded = (reencodes || !rivals.is_empty() || findings.len() > of_place.len())
            .then(|| Loaded::read(log))
            .transpose()?;
        let plan = match loaded
            .as_ref()
            .map(|loaded| loaded.plan(&rivals, &layout.attachments, self.options))
            .transpose()
        {
            Ok(plan) => plan,
            Err(faults) => {
                self.done.unrepaired = faults.into_iter().filter(is_own_fault).collect();
                // Files can still be put where they belong, unless that needs them rewritten.
                if of_place.is_empty() || reencodes || !rivals.is_empty() {
                    self.done.unrepaired.extend(of_place);
                    return Ok(());
                }
                None
            }
        };
        self.note(&of_place);
        self.lock()?;
        let encoding = match (&layout.store, &loaded) {
            (None, Some(loaded)) => loaded.stored.encoding,
            _ => layout.encoding,
        };
        for branch in plan.iter().flat_map(|plan| &plan.branches) {
            self.add_branch(branch, log, encoding)?;
        }
        copies().try_for_each(|copy| self.set_aside(copy))?;
        let placed = plan.as_ref().and_then(|plan| self.place_of(&plan.log, encoding));
        let target = placed.or(log.proper.clone()).unwrap_or(log.path.clone());
        match &plan {
            Some(plan) if reencodes => self.reencode(log, &plan.log, &target, encoding)?,
            _ => {
                // The move comes first: a log with its new `cwd` in its old place would disable the root.
                self.relocate(log, &target)?;
                if let Some(plan) = plan.as_ref().filter(|plan| !plan.changes.is_empty()) {
                    self.replace(&plan.log, &target, encoding)?;
                }
            }
        }
        self.done.changes.extend(plan.into_iter().flat_map(|plan| plan.changes));
        self.done.path = target;
        Ok(())
    }

    fn note(&mut self, faults: &[Fault]) {
        for fault in faults {
            let action = match fault.code {
                Code::Misplaced => "move it there",
                Code::WrongEncoding => "store it in theirs",
                Code::TwoHistories => "make the copy a session of its own",
                _ => "move it aside",
            };
            let lossy = fault.remedy == Remedy::Lossy;
            self.done.changes.push(Change {
                code: fault.code,
                cause: fault.message.clone(),
                action: action.into(),
                count: 1,
                lossy,
            });
        }
    }

    /// Takes the lock of each directory, and makes sure that nothing was written before that.
    fn lock(&mut self) -> Result<()> {
        // Away from a root, only a lock file shows that a harness uses the directory.
        let is_shared = |dir: &&Path| self.layout.store.is_some() || dir.join(LOCK_FILE).exists();
        let named = self.logs.iter().filter(|(log, _)| LogName::of(&log.path).is_some());
        let in_session =
            named.filter(|(log, _)| self.layout.store.is_none() || log.origin.name.is_some());
        let mut dirs: Vec<_> =
            in_session.map(|(log, _)| dir_of(&log.path)).filter(is_shared).collect();
        dirs.sort_unstable();
        dirs.dedup();
        if !self.options.dry_run {
            self.locks = dirs.into_iter().map(SessionLock::take).collect::<Result<_>>()?;
        }
        self.logs.iter().try_for_each(|(log, fingerprint)| fingerprint.confirm(&log.path))
    }

    fn rename(&mut self, from: &Path, to: PathBuf) -> Result<()> {
        if !self.options.dry_run {
            files::rename(from, &to)?;
        }
        self.done.moved.push((from.to_owned(), to));
        Ok(())
    }

    /// The oldest generation goes first, so that none of them ever comes to count.
    fn set_aside(&mut self, log: &Log) -> Result<()> {
        log.older
            .iter()
            .rev()
            .chain([&log.path])
            .try_for_each(|path| self.rename(path, spare_name(path, "stray")))
    }

    /// Where in the root a log with this header belongs.
    fn place_of(&self, piece: &Workpiece<'_>, encoding: Encoding) -> Option<PathBuf> {
        let [id, cwd] = Node::new(&piece.header).pick(["id", "cwd"]).map(|value| value.string());
        let dir = self.layout.store.as_ref()?.session_path(cwd.as_deref(), &id?);
        Some(dir.join(LogName { version: piece.version, encoding }.to_string()))
    }

    fn add_branch(&mut self, branch: &Workpiece<'_>, log: &Log, encoding: Encoding) -> Result<()> {
        let beside = || {
            let id = Node::new(&branch.header).get("id").string().unwrap_or_default();
            let name = LogName { version: branch.version, encoding };
            log.path.with_file_name(format!("{}.{name}", names::encode_id(&id)))
        };
        let path = self.place_of(branch, encoding).unwrap_or_else(beside);
        if !self.options.dry_run && !path.exists() {
            files::draft(branch, dir_of(&path), encoding, &self.layout.attachments)?
                .publish(&path)?;
        }
        self.done.created.push(path);
        Ok(())
    }

    fn relocate(&mut self, log: &Log, target: &Path) -> Result<()> {
        let (from, to) = (dir_of(&log.path), dir_of(target));
        let shares_dir = self
            .layout
            .logs
            .iter()
            .any(|other| other.keeper != log.keeper && dir_of(&other.path) == from);
        let mut path = log.path.clone();
        if from != to && log.origin.name.is_some() && !shares_dir && !to.exists() {
            self.rename(from, to.to_owned())?;
            path = to.join(log.path.file_name().unwrap_or_default());
        } else if from != to {
            for older in log.older.iter().rev() {
                self.rename(older, to.join(older.file_name().unwrap_or_default()))?;
            }
        }
        if path == target { Ok(()) } else { self.rename(&path, target.to_owned()) }
    }

    /// Stores the log in another encoding, under the name that goes with it.
    fn reencode(
        &mut self,
        log: &Log,
        piece: &Workpiece<'_>,
        target: &Path,
        encoding: Encoding,
    ) -> Result<()> {
        if !self.options.dry_run {
            let draft = files::draft(piece, dir_of(target), encoding, &self.layout.attachments)?;
            self.logs[0].1.confirm(&log.path)?;
            draft.publish(target)?;
        }
        self.done.created.push(target.to_owned());
        self.set_aside(log)
    }

    fn replace(&mut self, piece: &Workpiece<'_>, path: &Path, encoding: Encoding) -> Result<()> {
        let backup = spare_name(path, "before-repair");
        if !self.options.dry_run {
            let draft = files::draft(piece, dir_of(path), encoding, &self.layout.attachments)?;
            files::back_up(path, &backup)?;
            self.logs[0].1.confirm(path)?;
            draft.replace(path)?;
        }
        self.done.backup = Some(backup);
        Ok(())
    }
}
