//! What a line must match.

use std::ops::Range;
use std::sync::Arc;

use regex::{Regex, RegexBuilder};

use super::sieve::Sieve;
use crate::event::Need;
use crate::{Error, Result};

/// Whether capitals matter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Case {
    /// They do.
    #[default]
    Sensitive,
    /// They do not.
    Insensitive,
    /// They do if the pattern has one.
    Smart,
}

/// How to take the text of a pattern.
#[derive(Clone, Copy, Debug, Default)]
pub struct Syntax {
    /// As it is, not as a regular expression.
    pub literal: bool,
    /// Whether capitals matter.
    pub case: Case,
    /// Only where no letter, digit or underscore adjoins it.
    pub whole_word: bool,
}

/// A compiled pattern, in the syntax of the `regex` crate and of ripgrep.
#[derive(Clone, Debug)]
pub struct Pattern {
    regex: Regex,
    /// The pattern has `^` or `$`, so that it has to be tried on each line.
    by_line: bool,
    sieve: Option<Arc<Sieve>>,
}

impl Pattern {
    /// Compiles `text`.
    pub fn new(text: &str, syntax: Syntax) -> Result<Self> {
        let bad = |error: &dyn std::fmt::Display| Error::BadPattern(error.to_string());
        let source = if syntax.literal { regex::escape(text) } else { text.to_owned() };
        let any_case = match syntax.case {
            Case::Smart => !has_capital(&source),
            case => case == Case::Insensitive,
        };
        let hir = regex_syntax::ParserBuilder::new()
            .case_insensitive(any_case)
            .build()
            .parse(&source)
            .map_err(|error| bad(&error))?;
        if text.contains('\n') {
            return Err(bad(&"the pattern has a line feed, but each line is searched by itself"));
        }
        let source = if syntax.whole_word {
            format!(r"\b{{start-half}}(?:{source})\b{{end-half}}")
        } else {
            source
        };
        let by_line = hir.properties().look_set().contains_anchor();
        let regex = RegexBuilder::new(&source)
            .case_insensitive(any_case)
            .build()
            .map_err(|error| bad(&error))?;
        Ok(Self { regex, by_line, sieve: Sieve::new(&hir).map(Arc::new) })
    }

    /// Where the pattern matches in a hit's line, in bytes.
    pub fn matches<'a>(&'a self, line: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        self.regex.find_iter(line).map(|found| found.range())
    }

    pub(super) fn need(&self) -> Need {
        self.sieve
            .clone()
            .map_or(Need::Text, |sieve| Need::TextIf(Arc::new(move |row| sieve.may_match(row))))
    }

    /// The lines of `text` that match.
    pub(super) fn lines<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a str> {
        // One search of the whole text rules most texts out.
        let candidate = self.by_line || self.regex.is_match(text);
        if candidate { text } else { "" }.lines().filter(|line| self.regex.is_match(line))
    }
}

/// A capital that stands for itself, unlike the one in `\S`.
fn has_capital(source: &str) -> bool {
    let mut escaped = false;
    source.chars().any(|c| {
        let is_plain = !escaped;
        escaped = is_plain && c == '\\';
        is_plain && c.is_uppercase()
    })
}
