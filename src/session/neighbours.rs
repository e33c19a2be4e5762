//! Other files that claim to be the same session.

use std::path::{Path, PathBuf};

use super::Session;
use crate::event::Header;
use crate::log::{Scan, Scanned, Source};
use crate::store::{self, LogName, SessionDir, Store};
use crate::{Finding, FindingCode};

/// The log that counts. Where the highest generation is there in both encodings, one is a copy
/// made by hand, and the session went on in whichever has more rows.
pub(crate) fn current_log(dir: &SessionDir) -> PathBuf {
    match dir.others.last().filter(|other| other.version == dir.current.version) {
        Some(&twin) if row_count(&dir.file(twin)) > row_count(&dir.log()) => dir.file(twin),
        _ => dir.log(),
    }
}

fn row_count(path: &Path) -> usize {
    let Ok(source) = store::open_regular(path).and_then(Source::new) else {
        return 0;
    };
    let scan = Scan::new(source, |chunk| chunk.rows().filter(|row| !row.json().is_empty()).count());
    scan.flatten().map(|scanned| if let Scanned::Rows(count) = scanned { count } else { 0 }).sum()
}

/// What a reader of the log at `path` should know of the files around it.
pub(super) fn findings(path: &Path, header: &Header) -> Vec<Finding> {
    let dir = path.parent().and_then(|dir| SessionDir::read(dir.to_owned()).ok()?);
    let (Some(dir), Some(name)) = (dir, LogName::of(path)) else {
        return Vec::new();
    };
    let mut messages = Vec::new();
    for &other in dir.others.iter().chain([&dir.current]).filter(|&&other| other != name) {
        if other.version == name.version {
            messages.push(format!("{other} lies beside {name}, and was not read"));
        } else if other.version > name.version {
            messages.push(format!("the session went on in {other}, which was not read"));
        } else if went_on(&dir.file(other), path) {
            messages.push(format!("an older harness went on with the session in {other}; those turns are not in {name}"));
        }
    }
    let store = Store::around(&dir.path);
    let namesakes = store.as_ref().and_then(|store| store.sessions_with_id(&header.id).ok());
    for other in namesakes.into_iter().flatten().filter(|other| other.path != dir.path) {
        messages.push(format!("{} has the same id, and was not read", other.path.display()));
    }
    let proper = store
        .zip(header.cwd.as_deref())
        .map(|(store, cwd)| store.session_path(Some(cwd), &header.id));
    let misplaced = proper.filter(|proper| *proper != dir.path && !proper.exists()).map(|proper| {
        FindingCode::Misplaced
            .saying(format!("by its header the log belongs in {}", proper.display()))
    });
    messages
        .into_iter()
        .map(|message| FindingCode::OtherCopy.saying(message))
        .chain(misplaced)
        .collect()
}

/// Whether an older generation has later activity. Only one that was written later can.
fn went_on(older: &Path, newer: &Path) -> bool {
    let modified = |path: &Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
    let active = |path: &Path| {
        Session::open(path).and_then(Session::summary).map(|summary| summary.last_active_at).ok()
    };
    modified(older) > modified(newer)
        && active(older).zip(active(newer)).is_some_and(|(older, newer)| older > newer)
}
