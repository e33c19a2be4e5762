use std::fs::{self, DirBuilder, File, Metadata, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};

use rustix::process;
use signal_hook::consts::{SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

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

/// A signal that asks a program to end.
pub(crate) type Signal = i32;

/// From now on such signals go to `handle`, on a thread of their own.
pub(crate) fn catch_signals(handle: impl Fn(Signal) + Send + 'static) -> io::Result<()> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    std::thread::spawn(move || signals.forever().for_each(handle));
    Ok(())
}

/// `child` must not have been waited for, or its id could be another process's by now.
pub(crate) fn send_signal(child: &Child, signal: Signal) {
    if let Some(signal) = process::Signal::from_named_raw(signal) {
        let _ = process::kill_process(process::Pid::from_child(child), signal);
    }
}

/// Has the child asked to end when the thread that starts it is gone, even by `SIGKILL`. Only
/// Linux can; elsewhere the child sees its input end.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub(crate) fn end_with_parent(command: &mut Command) {
    #[cfg(target_os = "linux")]
    #[allow(unsafe_code)]
    // SAFETY: the closure makes one system call, and neither allocates nor locks.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(command, || {
            Ok(process::set_parent_process_death_signal(Some(process::Signal::TERM))?)
        });
    }
}

/// Ends this process as another ended. A crash becomes the shell's code for it, to dump no core.
pub(crate) fn exit_as(status: ExitStatus) -> ! {
    if let Some(signal @ (SIGHUP | SIGINT | SIGTERM | SIGKILL)) = status.signal() {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    std::process::exit(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default()))
}
