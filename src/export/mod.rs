//! A session as a document to share, or as input for another tool.
//!
//! ```
//! use dsh_log::export::{self, Format, Options};
//! use dsh_log::{Session, Store};
//!
//! let session = Session::read(Store::open("testdata")?.find("7f3a")?)?;
//! let mut page = Vec::new();
//! export::write(session, &Options::new(Format::Html), &mut page, |finding| eprintln!("{finding}"))?;
//! assert!(page.starts_with(b"<!DOCTYPE html>"));
//! # Ok::<(), dsh_log::Error>(())
//! ```

mod atif;
mod context;
mod destination;
mod html;
mod job;
mod json;
mod markdown;
mod prose;
mod totals;

use std::io::Write;
use std::path::Path;

use destination::Destination;
use job::Job;

use crate::transcript::Turns;
use crate::{Finding, Prices, Redactor, Result, Session};

/// What an export is written as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Format {
    /// Markdown, to paste into an issue.
    #[default]
    #[cfg_attr(feature = "cli", value(name = "md", alias = "markdown"))]
    Markdown,
    /// One web page that needs nothing else.
    Html,
    /// The transcript as one JSON document.
    Json,
    /// What the model would see next, one message a line.
    Context,
    /// An ATIF v1.8 trajectory, for evaluation tools.
    Atif,
}

impl Format {
    /// The format that a file's name suggests.
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        Some(match name.rsplit_once('.')? {
            (_, "md" | "markdown") => Self::Markdown,
            (_, "html" | "htm") => Self::Html,
            (stem, "json") if stem.ends_with(".atif") || stem == "trajectory" => Self::Atif,
            (_, "atif") => Self::Atif,
            (_, "json") => Self::Json,
            (_, "jsonl" | "ndjson") => Self::Context,
            _ => return None,
        })
    }
}

/// What to export, and how.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// What to write.
    pub format: Format,
    /// The turns to include. The context is that at the end of the last of them.
    pub turns: Turns,
    /// Whether credentials are hidden; see [`Redactor`].
    pub redact: bool,
    /// The table that costs are estimated from.
    pub prices: Prices,
}

impl Options {
    /// The whole session, with credentials hidden, at the built-in prices.
    pub fn new(format: Format) -> Self {
        Self { format, turns: Turns::ALL, redact: true, prices: Prices::built_in() }
    }
}

/// What an export did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Exported {
    /// How many different credentials were hidden.
    pub redactions: usize,
}

/// Exports a session in one pass. A document opens with its totals, so a long one waits in an
/// unnamed temporary file until those are known.
pub fn write(
    session: Session<'_>,
    options: &Options,
    mut out: impl Write,
    mut on_finding: impl FnMut(&Finding),
) -> Result<Exported> {
    let redactor = options.redact.then(Redactor::default);
    let mut job = Job { options, redactor, on_finding: &mut on_finding };
    match options.format {
        Format::Markdown => job.document(session, markdown::Markdown::default(), &mut out)?,
        Format::Html => {
            let page = html::Page::new(session.attachments());
            job.document(session, page, &mut out)?;
        }
        Format::Json => job.document(session, json::Transcript::default(), &mut out)?,
        Format::Context => context::write(&mut job, session, &mut out)?,
        Format::Atif => atif::write(&mut job, session, &mut Vec::new(), &mut out)?,
    }
    out.flush()?;
    Ok(Exported { redactions: job.redactor.as_ref().map_or(0, Redactor::count) })
}

/// As [`write()`], into a file that only its owner can read and that appears whole or not at all.
/// It replaces what is at `path`, unless that is a log or would be taken for one.
pub fn save(
    session: Session<'_>,
    options: &Options,
    path: &Path,
    on_finding: impl FnMut(&Finding),
) -> Result<Exported> {
    let destination = Destination::open(path)?;
    let out = std::io::BufWriter::with_capacity(128 << 10, destination.file());
    let exported = write(session, options, out, on_finding)?;
    destination.publish()?;
    Ok(exported)
}
