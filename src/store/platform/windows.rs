use std::fs::{self, Metadata};
use std::os::windows::fs::MetadataExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::{io, ptr};

use sha2::{Digest, Sha256};
use windows_sys::Win32::Foundation::{WAIT_OBJECT_0, WAIT_TIMEOUT};
use windows_sys::Win32::System::Threading::{
    CreateSemaphoreW, ReleaseSemaphore, WaitForSingleObject,
};

use super::LOCK_FILE;
use crate::error::AtPath;
use crate::{Error, Result};

/// The harness's write lock on a session: a semaphore named after the path of `session.lock`.
/// It is held until dropped.
pub(crate) struct SessionLock {
    semaphore: OwnedHandle,
}

#[allow(unsafe_code)]
impl SessionLock {
    pub(crate) fn take(session_dir: &Path) -> Result<Self> {
        let path = std::path::absolute(session_dir.join(LOCK_FILE)).at(session_dir)?;
        let digest = Sha256::digest(path.to_string_lossy().to_lowercase());
        let hex: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        let name: Vec<u16> = format!("Local\\dsh-session-lock-{hex}\0").encode_utf16().collect();
        // SAFETY: `name` ends in a zero and outlives the call.
        let handle = unsafe { CreateSemaphoreW(ptr::null(), 1, 1, name.as_ptr()) };
        if handle.is_null() {
            return Err(io::Error::last_os_error()).at(session_dir);
        }
        // SAFETY: the handle is open, and nothing else owns it.
        let semaphore = unsafe { OwnedHandle::from_raw_handle(handle) };
        // SAFETY: `semaphore` keeps the handle open.
        match unsafe { WaitForSingleObject(handle, 0) } {
            WAIT_OBJECT_0 => Ok(Self { semaphore }),
            WAIT_TIMEOUT => Err(Error::Locked).at(session_dir),
            _ => Err(io::Error::last_os_error()).at(session_dir),
        }
    }
}

#[allow(unsafe_code)]
impl Drop for SessionLock {
    fn drop(&mut self) {
        // SAFETY: the handle stays open until the field is dropped, after this.
        unsafe { ReleaseSemaphore(self.semaphore.as_raw_handle(), 1, ptr::null_mut()) };
    }
}

/// Tells a file from another that has taken its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct FileId(u64);

impl FileId {
    pub(crate) fn of(metadata: &Metadata) -> Self {
        Self(metadata.creation_time())
    }
}

/// When the file was last written, in epoch nanoseconds.
pub(crate) fn changed_at(metadata: &Metadata) -> i128 {
    // Windows counts in steps of 100 ns from 1601.
    const EPOCH: i128 = 116_444_736_000_000_000;
    (i128::from(metadata.last_write_time()) - EPOCH) * 100
}

/// Creates a directory and its parents. They inherit the access rights of the user's profile.
pub(crate) fn create_private_dirs(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

/// Windows has no call that flushes a directory.
pub(crate) fn sync_parent(_path: &Path) -> io::Result<()> {
    Ok(())
}

/// There are none to pass on: a console's Ctrl-C reaches every process attached to it.
pub(crate) type Signal = ();

pub(crate) fn catch_signals(_handle: impl Fn(Signal) + Send + 'static) -> io::Result<()> {
    Ok(())
}

pub(crate) fn send_signal(_child: &Child, _signal: Signal) {}

/// The child sees its input end.
pub(crate) fn end_with_parent(_command: &mut Command) {}

/// Ends this process as another ended.
pub(crate) fn exit_as(status: ExitStatus) -> ! {
    std::process::exit(status.code().unwrap_or(1))
}
