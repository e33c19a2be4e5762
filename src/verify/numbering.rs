//! From the seqs that rows were stored with to those they have once they are in order.

/// Inclusive stretches of seqs, which are never expanded: a log may claim any length.
pub(crate) type Spans = Vec<(u64, u64)>;

/// Looking further back than this many breaks would make a shredded log slow.
const MOST_BREAKS_BACK: usize = 4096;

#[derive(Clone, Copy)]
struct Run {
    stored: u64,
    length: u64,
    new: u64,
}

/// Is told each row in turn. Where a stored seq was used twice, it means the latest row.
#[derive(Default)]
pub(crate) struct Numbering {
    runs: Vec<Run>,
    next: u64,
    /// The first run from which the stored seqs only rise.
    rising_from: usize,
}

impl Numbering {
    /// Takes a row of `length` events, and gives its new seq. A new row has no stored one.
    pub(crate) fn push(&mut self, stored: Option<u64>, length: u64) -> u64 {
        let new = self.next;
        self.next += length;
        match (stored, self.runs.last_mut()) {
            (None, _) => {}
            (Some(stored), Some(run))
                if (run.stored + run.length, run.new + run.length) == (stored, new) =>
            {
                run.length += length;
            }
            (Some(stored), last) => {
                if last.is_some_and(|run| stored < run.stored + run.length) {
                    self.rising_from = self.runs.len();
                }
                self.runs.push(Run { stored, length, new });
            }
        }
        new
    }

    pub(crate) fn len(&self) -> u64 {
        self.next
    }

    /// The runs that can hold a seq up to `last`, the latest first.
    fn runs_through(&self, last: u64) -> impl Iterator<Item = &Run> {
        let (older, rising) = self.runs.split_at(self.rising_from);
        let rising = &rising[..rising.partition_point(|run| run.stored <= last)];
        rising.iter().rev().take(MOST_BREAKS_BACK).chain(older.iter().rev().take(MOST_BREAKS_BACK))
    }

    pub(crate) fn resolve(&self, stored: u64) -> Option<u64> {
        let run = self
            .runs_through(stored)
            .find(|run| (run.stored..run.stored + run.length).contains(&stored))?;
        Some(run.new + (stored - run.stored))
    }

    /// The events among these that there are, in the same order, with neighbours joined.
    pub(crate) fn resolve_all(&self, stored: &[(u64, u64)]) -> Spans {
        let mut resolved = Spans::new();
        for &(first, last) in stored {
            let (mut parts, mut wanted) = (Vec::new(), last + 1);
            for run in self.runs_through(last) {
                let (start, end) = (first.max(run.stored), wanted.min(run.stored + run.length));
                if start < end {
                    parts.push((run.new + (start - run.stored), run.new + (end - run.stored) - 1));
                    wanted = start;
                }
                if wanted == first {
                    break;
                }
            }
            parts.into_iter().rev().for_each(|part| extend(&mut resolved, part));
        }
        resolved
    }
}

pub(crate) fn extend(spans: &mut Spans, (first, last): (u64, u64)) {
    match spans.last_mut() {
        Some((_, end)) if *end + 1 == first => *end = last,
        _ => spans.push((first, last)),
    }
}

/// Reads a list of seqs and `[first, last]` pairs; `None` if it is anything else.
pub(crate) fn read_spans(list: crate::json::Node<'_>) -> Option<Spans> {
    let mut spans = Spans::new();
    for item in list.items() {
        let span = match item.items().map(super::shape::count).take(3).collect::<Vec<_>>()[..] {
            [Some(first), Some(last)] if first <= last => (first, last),
            _ => super::shape::count(item).map(|seq| (seq, seq))?,
        };
        extend(&mut spans, span);
    }
    list.is_array().then_some(spans)
}

/// Writes a list as the harness does: with pairs for runs of three or more, if the seqs rise.
pub(crate) fn write_spans(spans: &[(u64, u64)]) -> serde_json::Value {
    let rises = spans.windows(2).all(|pair| pair[0].1 < pair[1].0);
    let mut list = Vec::new();
    for &(first, last) in spans {
        if rises && last - first >= 2 {
            list.push(serde_json::json!([first, last]));
        } else {
            list.extend((first..=last).map(serde_json::Value::from));
        }
    }
    list.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_follow_their_rows() {
        let mut numbering = Numbering::default();
        for (stored, length) in [(Some(0), 3), (None, 1), (Some(3), 1), (Some(9), 2), (Some(10), 1)]
        {
            numbering.push(stored, length);
        }
        assert_eq!(
            [2, 3, 5, 10].map(|seq| numbering.resolve(seq)),
            [Some(2), Some(4), None, Some(7)]
        );
        assert_eq!(numbering.resolve_all(&[(1, 1 << 53)]), [(1, 2), (4, 5), (7, 7)]);
    }
}
