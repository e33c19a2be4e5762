//! Everything that reaches the terminal. Results go to standard output, remarks to standard error.

pub mod bar;
mod data;
pub mod table;
pub mod text;

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;
use std::sync::{LazyLock, OnceLock};

use anstyle::{AnsiColor, Style};
pub use data::{DataOut, json_line};
pub use dsh_log::display::units;
use dsh_log::{Finding, Summary};

/// What a piece of text means, which decides its colour.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Tone {
    #[default]
    Plain,
    Strong,
    Quiet,
    Accent,
    Good,
    Warn,
    Bad,
}

impl Tone {
    fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Strong => Style::new().bold(),
            Self::Quiet => Style::new().dimmed(),
            Self::Accent => AnsiColor::Cyan.on_default(),
            Self::Good => AnsiColor::Green.on_default(),
            Self::Warn => AnsiColor::Yellow.on_default(),
            Self::Bad => AnsiColor::Red.on_default(),
        }
    }

    /// `text` in this tone, for standard output. Text from a log must have been through [`text`].
    pub fn paint(self, text: impl Display) -> impl Display {
        let style = if in_colour() { self.style() } else { Style::new() };
        std::fmt::from_fn(move |out| write!(out, "{style}{text}{style:#}"))
    }
}

/// Whether standard output takes colour, by `NO_COLOR`, `CLICOLOR_FORCE` and what it is.
pub fn in_colour() -> bool {
    static IN_COLOUR: LazyLock<bool> = LazyLock::new(|| {
        anstream::AutoStream::auto(io::stdout()).current_choice()
            == anstream::ColorChoice::AlwaysAnsi
    });
    *IN_COLOUR
}

pub fn stdout_is_terminal() -> bool {
    io::stdout().is_terminal()
}

/// The columns that output should fit: `COLUMNS`, else the terminal's. A pipe has no limit.
pub fn width() -> Option<usize> {
    static WIDTH: LazyLock<Option<usize>> = LazyLock::new(|| {
        let asked = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse::<u16>().ok());
        let width = asked
            .or_else(|| terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0));
        width.filter(|&width| width > 0).map(Into::into)
    });
    *WIDTH
}

/// Standard output, for text that people read. Flush it at the end.
pub fn stdout() -> impl Write {
    BufWriter::with_capacity(64 << 10, io::stdout().lock())
}

static NAMED_ROOT: OnceLock<String> = OnceLock::new();

/// From now on, commands that we suggest name this root as the user did.
pub fn name_root(root: &Path) {
    NAMED_ROOT.get_or_init(|| text::shell_word(&root.to_string_lossy()).into_owned());
}

/// The command with these arguments, on the same root, as a line that the user may paste.
pub fn command(arguments: impl Display) -> String {
    let root = NAMED_ROOT.get().map_or_else(String::new, |root| format!(" --root {root}"));
    format!("dsh-log {arguments}{root}")
}

/// A sentence of ours, with each `` `dsh-log ...` `` in it made a [`command`].
pub fn on_this_root(sentence: &str) -> String {
    let parts = sentence
        .split('`')
        .map(|part| part.strip_prefix("dsh-log ").map_or(part.to_owned(), command));
    parts.collect::<Vec<_>>().join("`")
}

fn remark(label: &str, tone: Tone, message: impl Display) {
    let (style, message) = (tone.style().bold(), message.to_string());
    // With standard error closed there is nobody left to tell.
    bar::beneath(|| {
        drop(writeln!(anstream::stderr(), "{style}{label}:{style:#} {}", text::safe(&message)))
    });
}

pub fn error(message: impl Display) {
    remark("error", Tone::Bad, message);
}

pub fn warning(message: impl Display) {
    remark("warning", Tone::Warn, message);
}

pub fn note(message: impl Display) {
    remark("note", Tone::Accent, message);
}

pub fn hint(message: impl Display) {
    remark("hint", Tone::Accent, message);
}

/// Prints the first few findings of a walk.
pub fn findings() -> impl FnMut(&Finding) {
    const MOST: u64 = 10;
    let mut count = 0;
    move |finding| {
        count += 1;
        match count {
            ..=MOST if finding.code.is_damage() => warning(finding),
            ..=MOST => note(finding),
            _ if count == MOST + 1 => {
                hint(on_this_root("there is more; `dsh-log verify` lists every fault"))
            }
            _ => {}
        }
    }
}

/// For a command over many sessions, which has no room for each one's findings.
pub fn warn_if_damaged(session: &Summary) {
    if session.damaged {
        let id = text::shell_word(&session.id);
        warning(format!(
            "{id} is damaged, and was read as far as possible; see `{}`",
            command(format_args!("verify {id}"))
        ));
    }
}
