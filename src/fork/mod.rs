//! Branching a session at the end of a turn.

mod prefix;
mod stretch;

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use prefix::Prefix;
use serde::Serialize;

use crate::error::AtPath;
use crate::event::NEWEST_FORMAT;
use crate::event::seed::Child;
use crate::log::encode;
use crate::session::placed;
use crate::store::{Draft, Encoding, LogName, SessionDir, platform, subdirectories};
use crate::verify::{self, Code, Effect, Fault};
use crate::{Error, Result, Session, Store};

/// Verifying takes longer than forking, so past this many stored bytes it is left to the caller.
const LONGEST_VERIFIED: u64 = 16 << 20;

/// Where [`Store::fork`] cuts, and what the child is like.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ForkOptions {
    /// The last turn to keep. By default, the last one that has ended.
    pub turn: Option<u64>,
    /// Without `turn`, fail if a turn is running instead of leaving it out.
    pub whole: bool,
    /// The child's project directory, if not the parent's.
    pub cwd: Option<PathBuf>,
    /// The child's title, if not the parent's.
    pub title: Option<String>,
    /// Name the parent in the header, as the harness does. Its web UI then shows the lineage, but
    /// its ACP and headless profiles refuse the child.
    pub native: bool,
    /// An agent is about to open the child, and is a better judge of it than we are.
    pub(crate) skip_verifying: bool,
}

/// A session that [`Store::fork`] made.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Fork {
    /// The child's id.
    pub id: String,
    /// Its log.
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    /// Its project directory.
    pub cwd: Option<String>,
    /// The id of the session that it was forked from.
    pub parent: String,
    /// The last turn that it holds; 0 if it holds none.
    pub turn: u64,
    /// The parent's turn that was left out because it has not ended.
    pub left_out: Option<u64>,
    /// Like its parent it runs under an agent preset, which the headless profile does not support.
    pub has_preset: bool,
    /// Whether it went through [`verify`]. One over 16 MiB has had only its frames, rows and
    /// seqs checked.
    pub is_verified: bool,
    /// What it inherited that the provider, or some releases of the harness, will refuse.
    pub findings: Vec<Fault>,
}

impl Store {
    /// Adds a session to this root that holds the turns of `parent` up to a chosen one.
    ///
    /// The parent is only read, and may be running. The child has its format, counts none of its
    /// tokens, and runs none of its queued prompts. Files in the project are not rolled back.
    /// If the harness would refuse the child, nothing is written.
    pub fn fork(&self, parent: Session<'_>, options: &ForkOptions) -> Result<Fork> {
        let child = child_of(&parent, options)?;
        let encoding = self.encoding_for(&parent);
        let source = parent.path().map(Path::to_owned);
        let source = source.as_deref();
        let (draft, prefix) = placed(self.draft(parent, &child, encoding, options), source)?;
        let is_verified = !options.skip_verifying && prefix.length <= LONGEST_VERIFIED;
        let findings =
            if is_verified { placed(judge(&draft, &child), source)? } else { Vec::new() };
        let dir = self.session_path(child.cwd.as_deref(), &child.id);
        let path = dir.join(LogName { version: child.version, encoding }.to_string());
        platform::create_private_dirs(&dir).at(&dir)?;
        draft.publish(&path).inspect_err(|_| drop(fs::remove_dir(&dir)))?;
        // The session's directory is new, and its project's may be.
        dir.ancestors().take(2).try_for_each(platform::sync_parent).at(&dir)?;
        let has_preset = child.agent_preset.is_some() || prefix.seed.chose_preset;
        let (Child { id, cwd, parent, .. }, Prefix { turn, left_out, .. }) = (child, prefix);
        Ok(Fork { id, path, cwd, parent, turn, left_out, has_preset, is_verified, findings })
    }

    fn draft(
        &self,
        parent: Session<'_>,
        child: &Child,
        encoding: Encoding,
        options: &ForkOptions,
    ) -> Result<(Draft, Prefix)> {
        let mut draft = Draft::new_in(self.root())?;
        let mut out = BufWriter::with_capacity(256 << 10, draft.file());
        let prefix = Prefix::copy(parent, child, encoding, options, &mut out)?;
        out.flush().at(draft.path())?;
        drop(out);
        if child.header_holds_cut() {
            let rows = std::mem::replace(&mut draft, Draft::new_in(self.root())?);
            let header = encode(&child.header(&prefix.seed), encoding)?;
            prepend(&header, rows.file(), prefix.length, draft.file()).at(draft.path())?;
        } else {
            draft.file().set_len(prefix.length).at(draft.path())?;
        }
        let mut file = draft.file();
        file.seek(SeekFrom::End(0)).at(draft.path())?;
        file.write_all(&encode(&child.ending(&prefix.seed), encoding)?).at(draft.path())?;
        Ok((draft, prefix))
    }

    /// One log in the other encoding would stop the harness from reading any. So a parent from
    /// elsewhere takes the encoding of the root's logs, and in an empty root the harness's default.
    fn encoding_for(&self, parent: &Session<'_>) -> Encoding {
        let own = parent.path().filter(|path| path.starts_with(self.root())).and_then(LogName::of);
        let any = || {
            let projects = self.projects().unwrap_or_default().into_iter();
            let mut dirs =
                projects.flat_map(|project| subdirectories(&project).unwrap_or_default());
            dirs.find_map(|dir| Some(SessionDir::read(dir).ok()??.current))
        };
        own.or_else(any).map_or(Encoding::Zstd, |name| name.encoding)
    }
}

/// Fails if the harness would not go on with the draft, and otherwise gives its lesser faults.
fn judge(draft: &Draft, child: &Child) -> Result<Vec<Fault>> {
    let mut faults = verify::reader(File::open(draft.path())?)?.findings;
    faults.retain(|fault| fault.effect > Effect::Harmless);
    // The current format still gains types, so the release that wrote one may well know it.
    let is_new = |fault: &Fault| fault.code == Code::UnknownEvent && child.version == NEWEST_FORMAT;
    match faults.iter().find(|fault| fault.effect > Effect::Rejected && !is_new(fault)) {
        Some(fault) if fault.code == Code::ForeignCwd => {
            Err(Error::ForeignCwd(child.cwd.clone().unwrap_or_default()))
        }
        Some(fault) => Err(Error::DamagedSeed {
            fault: fault.message.clone(),
            last_sound: fault.turn.unwrap_or_default().saturating_sub(1),
        }),
        None => Ok(faults),
    }
}

fn child_of(parent: &Session<'_>, options: &ForkOptions) -> Result<Child> {
    let header = parent.header();
    let cwd = match &options.cwd {
        Some(cwd) => {
            let cwd: PathBuf = std::path::absolute(cwd).at(cwd)?.components().collect();
            let text = cwd.to_str().ok_or_else(|| io::Error::other("a log holds only UTF-8 paths"));
            Some(text.map_err(Error::from).at(&cwd)?.to_owned())
        }
        None => header.cwd.clone(),
    };
    let title = options.title.as_deref().map(|title| {
        let words = title.split(|c: char| c.is_whitespace() || c.is_control());
        words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    });
    Ok(Child {
        id: format!("session-{}", uuid::Uuid::new_v4()),
        version: header.version,
        created_at: jiff::Timestamp::now().as_millisecond(),
        moved: cwd.as_deref().map(Path::new) != header.cwd.as_deref().map(Path::new),
        cwd,
        parent: header.id.clone(),
        native: options.native,
        agent_preset: header.agent_preset.clone(),
        title: title.filter(|title| !title.is_empty()),
    })
}

/// Writes `header` and then the first `length` bytes of `rows`.
fn prepend(header: &[u8], mut rows: &File, length: u64, mut out: &File) -> io::Result<()> {
    out.write_all(header)?;
    rows.rewind()?;
    io::copy(&mut rows.take(length), &mut out).map(drop)
}

fn lossy<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}
