//! Searching the text that people see, line by line: prompts, answers, thoughts, and tools' input
//! and output. JSON's escapes play no part.

mod pattern;
mod sieve;
mod texts;

use std::ops::{ControlFlow, Range};
use std::path::Path;

use foldhash::HashMap;
pub use pattern::{Case, Pattern, Syntax};
use serde::Serialize;

use crate::json::hash;
use crate::{Item, Result, Session, Store, Summary};

/// Whose text a [`Hit`] is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum TextKind {
    /// What a person typed, slash commands included.
    Prompt,
    /// What the model said.
    Answer,
    /// The model's reasoning.
    Thought,
    /// The values of a call's arguments.
    Input,
    /// A call's result.
    Output,
}

/// What to look for, and where.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Query {
    /// What a line must match.
    pub pattern: Pattern,
    /// The kinds of text to look in; all, if empty.
    pub kinds: Vec<TextKind>,
    /// When the text was written, in epoch milliseconds.
    pub time: Range<i64>,
    /// The most hits to give for each session.
    pub limit: usize,
}

/// A line that matches.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Hit {
    /// The turn that it is in.
    pub turn: u64,
    /// Epoch milliseconds.
    pub time: i64,
    /// Whose text it is.
    pub kind: TextKind,
    /// For a tool's input or output, the tool.
    pub tool: Option<String>,
    /// The line, without its end.
    pub text: String,
    /// The same for this line in every fork that inherits it.
    #[serde(skip)]
    identity: u64,
}

/// A session and its hits, of which it has at least one, unless it is damaged.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Found {
    /// The session.
    pub summary: Summary,
    /// In log order.
    pub hits: Vec<Hit>,
}

impl Query {
    /// Looks for `pattern` in all text.
    pub fn new(pattern: Pattern) -> Self {
        Self { pattern, kinds: Vec::new(), time: i64::MIN..i64::MAX, limit: usize::MAX }
    }

    /// Searches one session, what it inherited included, and hands over each hit as it is found.
    pub fn in_session(
        &self,
        session: Session<'_>,
        mut visit: impl FnMut(Hit) -> Result<()>,
    ) -> Result<Summary> {
        let mut left = self.limit;
        self.walk(session, |step| match step {
            Some(hit) if left > 0 => {
                left -= 1;
                visit(hit)
            }
            _ => Ok(()),
        })
    }

    /// Searches the project at `cwd`, or the whole root, oldest session first. A line that forks
    /// inherit is given once, for the first session that has it. A log that cannot be read gives an
    /// error in its place.
    pub fn in_store<B>(
        &self,
        store: &Store,
        cwd: Option<&Path>,
        mut visit: impl FnMut(Result<Found>) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let mut given = Given::default();
        let sink = |searched: Result<(Found, usize)>| {
            let found = searched.map(|(mut found, inherited)| {
                given.keep_new(&mut found.hits, inherited);
                found.hits.truncate(self.limit);
                found
            });
            match found {
                Ok(found) if found.hits.is_empty() && !found.summary.damaged => Ok(()),
                found => visit(found).break_value().map_or(Ok(()), Err),
            }
        };
        store
            .for_each(cwd, |session| self.gather(session), sink)
            .map_or_else(ControlFlow::Break, ControlFlow::Continue)
    }

    /// A session's hits, and how many of them it inherited.
    fn gather(&self, session: Session<'_>) -> Result<(Found, usize)> {
        let (mut hits, mut inherited) = (Vec::new(), 0);
        let summary = self.walk(session, |step| {
            match step {
                Some(hit) => hits.push(hit),
                None => inherited = hits.len(),
            }
            Ok(())
        })?;
        Ok((Found { summary, hits }, inherited))
    }

    /// Gives `visit` each hit, and `None` at a fork point.
    fn walk(
        &self,
        session: Session<'_>,
        mut visit: impl FnMut(Option<Hit>) -> Result<()>,
    ) -> Result<Summary> {
        let mut summary = Summary::new(session.header(), session.path().map(Into::into));
        let mut hits = Vec::new();
        for entry in session.walk(self.pattern.need()) {
            let entry = entry?;
            summary.add(&entry);
            if let Item::ForkPoint = entry.item {
                visit(None)?;
            }
            if !self.time.contains(&entry.time) {
                continue;
            }
            let wanted = |kind| self.kinds.is_empty() || self.kinds.contains(&kind);
            texts::each(&entry.item, wanted, |kind, call, text| {
                for line in self.pattern.lines(text) {
                    let place =
                        (entry.time, entry.turn, kind, call.map(|call| &call.id), hits.len(), line);
                    hits.push(Hit {
                        turn: entry.turn,
                        time: entry.time,
                        kind,
                        tool: call.map(|call| call.name.clone()),
                        text: line.to_owned(),
                        identity: hash(place),
                    });
                }
            });
            hits.drain(..).try_for_each(|hit| visit(Some(hit)))?;
        }
        Ok(summary)
    }
}

/// The lines given so far, and whether each was given as an inherited one.
#[derive(Default)]
struct Given(HashMap<u64, bool>);

impl Given {
    /// Two sessions can say the same thing at the same time; it is a copy only if one inherited it.
    fn keep_new(&mut self, hits: &mut Vec<Hit>, inherited: usize) {
        let mut flags = (0..).map(|index| index < inherited);
        let mut kept = Vec::new();
        hits.retain(|hit| {
            let is_inherited = flags.next() == Some(true);
            let is_copy = self
                .0
                .get(&hit.identity)
                .is_some_and(|&was_inherited| was_inherited || is_inherited);
            kept.extend((!is_copy).then_some((hit.identity, is_inherited)));
            !is_copy
        });
        self.0.extend(kept);
    }
}
