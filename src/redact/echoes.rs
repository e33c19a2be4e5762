//! Credentials that were found once, to be known again where nothing names them.

use std::collections::HashSet;
use std::ops::Range;

use aho_corasick::{AhoCorasick, MatchKind};

use super::hash;
use super::value::{JUDGED, mixes_letters_and_digits};

/// Bounds the memory that a log full of credentials can take.
const MOST_KEPT: usize = 10_000;
/// Each searcher covers this many times more values than the next.
const GROWTH: usize = 8;

#[derive(Default)]
pub(super) struct Echoes {
    kept: Vec<String>,
    hashes: HashSet<u64>,
    /// Searchers for successive runs of `kept`, each with the start of its run. A single one would
    /// have to be rebuilt for every new value, in quadratic time.
    searchers: Vec<(usize, AhoCorasick)>,
}

impl Echoes {
    pub(super) fn kept(&self) -> &[String] {
        &self.kept
    }

    pub(super) fn can_find_any(&self) -> bool {
        self.searchers.iter().any(|(_, searcher)| searcher.patterns_len() > 0)
    }

    pub(super) fn keep<'a>(&mut self, secrets: impl IntoIterator<Item = &'a str>) {
        let mut start = self.kept.len();
        for secret in secrets {
            let fits = self.kept.len() < MOST_KEPT && secret.len() <= JUDGED;
            if fits && self.hashes.insert(hash(secret)) {
                self.kept.push(secret.to_owned());
            }
        }
        let end = self.kept.len();
        if start == end {
            return;
        }
        while let Some((earlier, _)) =
            self.searchers.pop_if(|(earlier, _)| start - *earlier <= GROWTH * (end - start))
        {
            start = earlier;
        }
        let distinctive = self.kept[start..].iter().filter(|kept| is_distinctive(kept));
        let searcher =
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(distinctive);
        self.searchers.extend(searcher.ok().map(|searcher| (start, searcher)));
    }

    /// Where the kept values are, in no order. They may overlap.
    pub(super) fn find(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let searchers = self.searchers.iter().filter(|(_, searcher)| searcher.patterns_len() > 0);
        searchers.flat_map(move |(_, searcher)| searcher.find_iter(text)).map(|echo| echo.range())
    }
}

/// The password `postgres` must not take that word out of the whole transcript.
fn is_distinctive(secret: &str) -> bool {
    secret.len() >= 8 && mixes_letters_and_digits(secret)
}
