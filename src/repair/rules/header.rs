//! Rules for the header, and for where a session's own events start.

use std::path::Path;

use serde_json::json;

use super::Surroundings;
use crate::Session;
use crate::json::Node;
use crate::repair::workpiece::Workpiece;
use crate::store::{names, subdirectories};

pub(super) fn set_cwd(piece: &mut Workpiece<'_>, around: &Surroundings<'_>) -> &'static str {
    piece.set(None, "cwd", around.cwd);
    "give the session its directory on this machine"
}

pub(super) fn make(piece: &mut Workpiece<'_>, around: &Surroundings<'_>) -> &'static str {
    let (version, id, time) = (piece.version, json!(around.origin.id), piece.time_near(0).max(0));
    let seeded = if version >= 2 { r#","isSeeded":false"# } else { "" };
    let header = format!(
        r#"{{"type":"session","version":{version},"id":{id},"createdAt":{time}{seeded},"delegationDepth":0}}"#
    );
    piece.header = header.into_bytes();
    if let Some(cwd) =
        around.cwd.map(str::to_owned).or_else(|| guess_cwd(piece, around.path.parent()?.parent()?))
    {
        piece.set(None, "cwd", cwd);
    }
    "write a header from the log's path and its first event"
}

/// A project's key keeps no difference between `/` and `-`. Another session of the project knows
/// it; failing that, the log itself is likely to mention the directory.
fn guess_cwd(piece: &Workpiece<'_>, project: &Path) -> Option<String> {
    const ROWS_SEARCHED: usize = 500;
    let key = project.file_name()?.to_str()?;
    let plain = format!(
        "/{}",
        names::unescape(key.strip_prefix("--")?.strip_suffix("--")?).replace('-', "/")
    );
    let fits = |cwd: &String| names::project_key(Some(cwd)) == key;
    let of_session = |dir| Session::open(&Session::locate(dir).ok()?).ok()?.header().cwd.clone();
    let dirs = subdirectories(project).unwrap_or_default();
    let mentioned = || {
        let alike = |text: &&[u8]| {
            text[0] == b'/'
                && text
                    .iter()
                    .zip(plain.bytes())
                    .all(|(&own, key)| own == key || (own, key) == (b'-', b'/'))
        };
        let texts = piece.lines.iter().take(ROWS_SEARCHED);
        String::from_utf8(
            texts.flat_map(|line| line.text.windows(plain.len())).find(alike)?.to_vec(),
        )
        .ok()
    };
    let known = dirs.iter().filter_map(|dir| of_session(dir)).find(fits);
    known.or_else(mentioned).or_else(|| Some(plain.clone()))
}

/// Inherited events are older than the session itself.
pub(super) fn find_seed(piece: &mut Workpiece<'_>) -> &'static str {
    let born = Node::new(&piece.header).get("createdAt").integer();
    let is_own = |row: &usize| Node::new(&piece.get(*row, &["time"])).integer() >= born;
    mark_seed(piece, (0..piece.lines.len()).find(is_own).unwrap_or(piece.lines.len()));
    "mark the events from before the session's creation as inherited"
}

/// Makes the rows before this one inherited.
fn mark_seed(piece: &mut Workpiece<'_>, row: usize) {
    if piece.version >= 2 {
        piece.set(None, "isSeeded", true);
        piece.insert(row, "session/end-seed", br#"{"inherited":true}"#, "");
    } else {
        let before = row.checked_sub(1).map(|last| &piece.lines[last]);
        let cut = before.and_then(|line| Some(line.seq? + line.length));
        let inherited = Node::new(&piece.header).get("seedLength").count();
        piece.set(None, "seedLength", cut.max(inherited).unwrap_or_default());
    }
}

/// Turns a competing history into a session of its own. It inherits what both have in common, so
/// that this is not paid for twice, and names no parent, since ACP hides a session that does.
pub(in crate::repair) fn make_branch(piece: &mut Workpiece<'_>, id: &str, shared_rows: usize) {
    piece.set(None, "id", id);
    if !Node::new(&piece.header).get("origin").exists() {
        piece.put(None, &["parentSession"], b"");
    }
    if shared_rows > 0 {
        mark_seed(piece, shared_rows);
    }
}
