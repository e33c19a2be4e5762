//! Detection and rules, turn about, until nothing more is found.

use rayon::prelude::*;

use super::Change;
use super::rewrite::rewrite;
use super::rules::{self, Surroundings};
use super::workpiece::{Line, Workpiece};
use crate::json::{Json, Node, Tree, edit};
use crate::store::Attachments;
use crate::verify::defect::{Cure, Defect};
use crate::verify::examine::examine;
use crate::verify::header::Header;
use crate::verify::row::Row;
use crate::verify::sequence::{Placed, order};
use crate::verify::{Effect, relations};

/// One cure can bring the next defect to light, but not for long.
const MOST_ROUNDS: usize = 24;

/// What has been done to a log.
#[derive(Default)]
pub(super) struct Journal {
    pub(super) changes: Vec<Change>,
    /// The defects that lose something.
    pub(super) losses: Vec<Defect>,
}

impl Journal {
    pub(super) fn apply(
        &mut self,
        piece: &mut Workpiece<'_>,
        defect: &Defect,
        around: &Surroundings<'_>,
    ) {
        self.note(defect, rules::apply(piece, defect, around));
    }

    pub(super) fn note(&mut self, defect: &Defect, action: String) {
        match self.changes.iter_mut().find(|change| {
            (change.code, &change.action, change.lossy) == (defect.code, &action, defect.lossy)
        }) {
            Some(change) => change.count += 1,
            None => self.changes.push(Change {
                code: defect.code,
                cause: defect.message.clone(),
                action,
                count: 1,
                lossy: defect.lossy,
            }),
        }
        self.losses.extend(defect.lossy.then(|| defect.clone()));
    }
}

/// One history of a log, from the text of all its rows.
pub(super) fn history<'a>(texts: &[&'a [u8]], rows: &[Row], history: &[Placed]) -> Vec<Line<'a>> {
    let line = |placed: &Placed| {
        let mut line = Line::new(texts[placed.row], Some(placed.seq), placed.length);
        if placed.length < rows[placed.row].length {
            drop_repeats(line.text.to_mut(), (rows[placed.row].length - placed.length) as usize);
        }
        line
    };
    history.iter().map(line).collect()
}

/// Takes the first chunks out of a packed row.
fn drop_repeats(text: &mut Vec<u8>, repeats: usize) {
    let old = text.clone();
    let row = Node::new(&old);
    let gaps = row.at(&["data", "dt"]).items().take(repeats).filter_map(|gap| gap.integer());
    let time = gaps.fold(row.get("time0").integer().unwrap_or_default(), i64::saturating_add);
    edit::set(text, &["time0"], time.to_string().as_bytes());
    for path in [["data", "dt"], ["data", "texts"], ["data", "args"]]
        .iter()
        .filter(|path| row.at(*path).exists())
    {
        let rest: Vec<_> = row.at(path).items().skip(repeats).map(|item| item.bytes()).collect();
        edit::set(text, path, &[b"[", &rest.join(&b","[..])[..], b"]"].concat());
    }
}

/// Gives the defects for which there is no rule, or that would not go away.
pub(super) fn mend(
    piece: &mut Workpiece<'_>,
    around: &Surroundings<'_>,
    attachments: &Attachments,
    journal: &mut Journal,
) -> Vec<Defect> {
    let mut defects = Vec::new();
    for _ in 0..MOST_ROUNDS {
        rewrite(piece);
        defects = detect(piece, around, attachments);
        let mut curable =
            defects.iter().filter(|defect| rules::has_rule(defect, around)).peekable();
        if curable.peek().is_none() {
            break;
        }
        curable.for_each(|defect| journal.apply(piece, defect, around));
    }
    rewrite(piece);
    defects.retain(|defect| defect.effect > Effect::Harmless);
    defects
}

/// The defects of the first kind that there are: later checks rely on the earlier ones having passed.
fn detect(
    piece: &Workpiece<'_>,
    around: &Surroundings<'_>,
    attachments: &Attachments,
) -> Vec<Defect> {
    let header =
        Header::read(Some(&piece.header[..]).filter(|line| !line.is_empty()), around.origin);
    if !header.defects.is_empty() {
        return header.defects;
    }
    let rows: Vec<Row> = piece
        .lines
        .par_iter()
        .map_init(Tree::default, |tree, line| examine(Json::new(&line.text), &header, tree))
        .collect();
    let own = rows.iter().enumerate().flat_map(|(index, row)| {
        row.defects.iter().map(move |defect| Defect { row: Some(index), ..defect.clone() })
    });
    // An empty id must be replaced in all its rows at once, before each is filled in by itself.
    let (ids, others): (Vec<_>, Vec<_>) =
        own.partition(|defect| matches!(defect.cure, Cure::RenameCalls));
    if let Some(first) = [ids, others].into_iter().find(|defects| !defects.is_empty()) {
        return first;
    }
    let mut defects = relations::check(&header, &rows, &order(&rows).kept, attachments);
    // What a provider would see is only known once the harness would load the log.
    if defects.iter().any(|defect| defect.effect >= Effect::Refused) {
        defects.retain(|defect| defect.effect >= Effect::Refused);
    }
    defects
}
