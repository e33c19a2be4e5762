//! A tool's hunks as added, removed and unchanged lines.

use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use crate::Diff;

/// After this long a hunk gets a longer diff than it could have, which is still right.
const PATIENCE: Duration = Duration::from_millis(50);

/// What became of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// It is context.
    Kept,
    /// It is gone.
    Removed,
    /// It is new.
    Added,
    /// It is no line: it stands for those between two hunks.
    Gap,
}

/// One line of a [`FileDiff`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DiffLine<'a> {
    /// What became of it.
    pub change: Change,
    /// Without its line end.
    pub text: &'a str,
}

impl DiffLine<'_> {
    /// What a unified diff puts before it.
    pub fn sign(&self) -> &'static str {
        match self.change {
            Change::Kept => " ",
            Change::Removed => "-",
            Change::Added => "+",
            Change::Gap => "@@",
        }
    }
}

/// The change that a call made to its file. The log has no line numbers.
#[derive(Clone, Debug, Default)]
pub struct FileDiff<'a> {
    /// The lines of all hunks.
    pub lines: Vec<DiffLine<'a>>,
}

impl<'a> FileDiff<'a> {
    /// Compares the two sides of each hunk.
    pub fn new(hunks: &'a [Diff]) -> Self {
        let mut diff = Self::default();
        for hunk in hunks {
            if !diff.lines.is_empty() {
                diff.add(Change::Gap, &[""]);
            }
            let old: Vec<_> = hunk.old_text.iter().flat_map(|text| text.lines()).collect();
            let new: Vec<_> = hunk.new_text.lines().collect();
            let deadline = Some(Instant::now() + PATIENCE);
            for edit in
                similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline)
            {
                let (tag, from, to) = edit.as_tag_tuple();
                let (from, to) =
                    (old.get(from).unwrap_or_default(), new.get(to).unwrap_or_default());
                if tag == DiffTag::Equal {
                    diff.add(Change::Kept, from);
                } else {
                    diff.add(Change::Removed, from);
                    diff.add(Change::Added, to);
                }
            }
        }
        // Blank context at either end shows nothing.
        let is_blank = |line: &DiffLine<'_>| line.change == Change::Kept && line.text.is_empty();
        while diff.lines.pop_if(|line| is_blank(line)).is_some() {}
        diff.lines.drain(..diff.lines.iter().take_while(|line| is_blank(line)).count());
        diff
    }

    /// How many lines had this change.
    pub fn count(&self, change: Change) -> usize {
        self.lines.iter().filter(|line| line.change == change).count()
    }

    fn add(&mut self, change: Change, lines: &[&'a str]) {
        self.lines.extend(lines.iter().map(|&text| DiffLine { change, text }));
    }
}
