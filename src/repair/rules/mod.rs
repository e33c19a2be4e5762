//! The rules. Each puts one kind of defect right, and leaves all numbering to the rewriting pass.
//!
//! To add one, have a check in `verify` name a new [`Cure`], and give it a line in [`apply`].

mod calls;
mod content;
mod header;
mod mend;
mod stream;

use serde_json::Value;

use super::workpiece::{Fate, Workpiece, keys};
use crate::verify::defect::{Cure, Defect};
use crate::verify::examine::SURFACE;
use crate::verify::header::Origin;
use crate::verify::{Code, Remedy};
pub(super) use header::make_branch;

/// What rules know beyond the log.
pub(super) struct Surroundings<'a> {
    pub(super) origin: &'a Origin,
    pub(super) path: &'a std::path::Path,
    /// The directory that the user named for the session.
    pub(super) cwd: Option<&'a str>,
}

/// Whether there is a rule that can run.
pub(super) fn has_rule(defect: &Defect, around: &Surroundings<'_>) -> bool {
    match defect.cure {
        Cure::Impossible | Cure::Fork(_) => false,
        Cure::MakeHeader => around.origin.id.is_some(),
        _ => defect.remedy() != Remedy::ChooseCwd || around.cwd.is_some(),
    }
}

/// Runs the defect's rule, and says what it did.
pub(super) fn apply(
    piece: &mut Workpiece<'_>,
    defect: &Defect,
    around: &Surroundings<'_>,
) -> String {
    let row = defect.row.unwrap_or_default();
    let action = match &defect.cure {
        Cure::Impossible | Cure::Fork(_) => "leave it",
        Cure::Rewrite => rewrite(piece, defect.code),
        Cure::ChooseCwd => header::set_cwd(piece, around),
        Cure::MakeHeader => header::make(piece, around),
        Cure::MarkSeed => header::find_seed(piece),
        Cure::Mend(violation) => mend::mend(piece, defect.row, violation, around),
        Cure::Edit(edits) => return edit(piece, defect.row, edits),
        Cure::Copy(source, paths) => copy(piece, row, *source, paths),
        Cure::Insert(kind, data) => return insert(piece, row, kind, data),
        Cure::MoveBefore(target) => move_row(piece, row, *target),
        Cure::PullUp(later) => move_row(piece, *later, row),
        Cure::Retire => retire(piece, row),
        Cure::Remove => remove(piece, row),
        Cure::Rewrap => content::rewrap(piece, row),
        Cure::Reprune(original) => content::reprune(piece, row, *original),
        Cure::IntoNote => content::into_note(piece, row),
        Cure::ReplaceSurrogates => content::replace_surrogates(piece, row),
        Cure::FillEmpty => content::fill_empty(piece, row),
        Cure::DropAttachment(id) => content::drop_attachment(piece, row, id),
        Cure::RenameQueued(index) => content::rename_queued(piece, row, *index),
        Cure::RenameCalls => calls::rename(piece, row),
        Cure::RenameDispatch => calls::rename_dispatch(piece, row),
        Cure::Advertise => calls::advertise(piece, row),
        Cure::StartCall(message, id) => calls::start(piece, row, *message, id),
        Cure::MatchCall(message, id) => calls::match_reply(piece, row, *message, id),
        Cure::StartDispatch => calls::start_dispatch(piece, row),
        Cure::Settle { id, turn, step, started } => {
            calls::settle(piece, row, id, (*turn, *step), *started)
        }
        Cure::AlignStream(chunks) => stream::align_or_drop(piece, row, chunks.clone()),
    };
    action.to_owned()
}

fn edit(piece: &mut Workpiece<'_>, row: Option<usize>, edits: &[(&str, Option<Value>)]) -> String {
    let mut actions = Vec::new();
    for (path, value) in edits {
        piece.put(
            row,
            &keys(path),
            value.as_ref().map(Value::to_string).unwrap_or_default().as_bytes(),
        );
        actions.push(match value {
            Some(value) if value.is_boolean() || value.is_number() => {
                format!("set `{path}` to {value}")
            }
            Some(_) => format!("set `{path}`"),
            None => format!("remove `{path}`"),
        });
    }
    actions.join(", ")
}

fn copy(piece: &mut Workpiece<'_>, row: usize, source: usize, paths: &[&str]) -> &'static str {
    for path in paths.iter().map(|path| keys(path)) {
        piece.put(row, &path, &piece.get(source, &path));
    }
    "make it agree with the earlier record"
}

fn insert(piece: &mut Workpiece<'_>, row: usize, kind: &str, data: &Value) -> String {
    piece.insert(
        row,
        kind,
        data.to_string().as_bytes(),
        if SURFACE.contains(&kind) { APPEND } else { "" },
    );
    format!("add the missing {kind}")
}

const APPEND: &str = r#","surfaceOp":"append""#;

/// These are put right by reading the rows and writing them out again.
fn rewrite(piece: &mut Workpiece<'_>, code: Code) -> &'static str {
    match code {
        Code::Numbering => {
            piece.recount_turns = true;
            "number the turns and steps afresh"
        }
        Code::RepeatedRows => "keep each event once",
        Code::RecoveryCollision => "drop the second process's closing rows",
        Code::WrongSeq | Code::Seed => "number the events afresh",
        Code::MissingRows => "close the gap",
        Code::TwoHistories => {
            "keep the history written last, and make the other a session of its own"
        }
        Code::BadLine | Code::TornRow | Code::TornTail | Code::StrayBytes | Code::BadFrame => {
            "keep the whole rows and nothing else"
        }
        _ => "store the same rows afresh",
    }
}

fn move_row(piece: &mut Workpiece<'_>, row: usize, before: usize) -> &'static str {
    if piece.lines[row].fate == Fate::Stays {
        piece.lines[row].fate = Fate::MovesBefore(before);
    }
    "move an event to where it belongs"
}

fn remove(piece: &mut Workpiece<'_>, row: usize) -> &'static str {
    piece.remove(row);
    "remove the row"
}

/// Before V3 there is no record that the harness lets be.
fn retire(piece: &mut Workpiece<'_>, row: usize) -> &'static str {
    if piece.version <= 2 {
        return remove(piece, row);
    }
    let kind = piece.kind(row);
    if !kind.starts_with("plugin:") {
        piece.set(row, "type", format!("plugin:dsh-log/retired/{kind}"));
        piece.set(row, "ignorable", true);
    }
    "keep the row as a record that the harness ignores"
}
