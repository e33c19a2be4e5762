//! The harness's content-addressed store of images and files.

use std::fs::File;
use std::path::{Path, PathBuf};

use base64::Engine;
use memmap2::Mmap;

/// Where the images and files that a log refers to are looked for.
#[derive(Clone, Debug, Default)]
pub struct Attachments {
    /// The `attachments/v1` directories that exist, nearest first.
    stores: Vec<PathBuf>,
}

impl Attachments {
    /// Looks beside `root`, if there is one, and then under the harness home.
    pub(crate) fn near(root: Option<&Path>) -> Self {
        let homes =
            root.and_then(Path::parent).map(Path::to_owned).into_iter().chain([super::home()]);
        let stores = homes.map(|home| home.join("attachments").join("v1"));
        Self { stores: stores.filter(|store| store.is_dir()).collect() }
    }

    /// With no store at all, attachments are unavailable rather than lost.
    pub(crate) fn stores(&self) -> &[PathBuf] {
        &self.stores
    }

    /// The file with this id, `sha256:<hex>`. It is always inside a store, whatever the id says.
    pub fn path(&self, id: &str) -> Option<PathBuf> {
        let hex = id.strip_prefix("sha256:")?;
        if hex.len() != 64 || !hex.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return None;
        }
        self.stores.iter().find_map(|store| {
            let path = ["objects", "file-objects"]
                .iter()
                .map(|kind| store.join(kind).join(&hex[..2]).join(hex))
                .find(|path| path.is_file())?;
            // A home that someone sent could link to any file of ours.
            path.canonicalize().ok()?.starts_with(store.canonicalize().ok()?).then_some(path)
        })
    }

    pub(crate) fn base64(&self, id: &str) -> Option<String> {
        let file = File::open(self.path(id)?).ok()?;
        // SAFETY: an attachment is named after its content, and is never changed once published.
        #[allow(unsafe_code)]
        let bytes = unsafe { Mmap::map(&file) }.ok()?;
        Some(base64::engine::general_purpose::STANDARD.encode(&bytes[..]))
    }
}
