//! An error as the user sees it: the cause, and the next step.

use std::io;
use std::process::ExitCode;

use dsh_log::Error;

use crate::ui;

/// How a command ends: with 0, with 1 if the answer is no, or with an error.
pub type Outcome = Result<ExitCode, Failure>;

pub struct Failure {
    message: String,
    hint: Option<String>,
    /// Whoever reads our output has had enough, which is no error.
    closed_pipe: bool,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), hint: None, closed_pipe: false }
    }

    pub fn with_hint(self, hint: &str) -> Self {
        Self { hint: Some(ui::on_this_root(hint)), ..self }
    }

    pub fn report(self) -> ExitCode {
        if self.closed_pipe {
            return ExitCode::SUCCESS;
        }
        ui::error(&self.message);
        self.hint.iter().for_each(ui::hint);
        ExitCode::from(2)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let closed_pipe =
            matches!(&error, Error::Io(error) if error.kind() == io::ErrorKind::BrokenPipe);
        let failure = Self { closed_pipe, ..Self::new(error.to_string()) };
        match hint(error.cause()) {
            Some(hint) => failure.with_hint(hint),
            None => failure,
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Error::from(error).into()
    }
}

fn hint(error: &Error) -> Option<&'static str> {
    Some(match error {
        Error::NoRoot(_) => {
            "name the harness's `sessions` directory with --root, or its home with DSH_HOME"
        }
        Error::NoSession { .. } | Error::NoConversation(_) => {
            "`dsh-log ls --all` lists the sessions of this root"
        }
        Error::Ambiguous { .. } => "give more of the id, or the log's path",
        Error::NoTurn { .. } | Error::NoForkPoint { .. } => {
            "`dsh-log inspect` lists a session's turns"
        }
        Error::ForeignCwd(_) => "name the project's directory on this machine with --cwd",
        Error::DamagedSeed { .. } => {
            "`dsh-log verify` lists the faults and `dsh-log repair` mends them; or fork at an earlier --turn"
        }
        Error::WouldHarmLog(_) => "give --output another name",
        Error::NotALog(_) => {
            "a log is named session[.vN].jsonl[.zstd]; `dsh-log ls` lists those of the root"
        }
        Error::NewerFormat(_) => {
            "upgrade dsh-log; if it is current, a fork of the harness wrote this log"
        }
        Error::RowTooLong(_) => {
            "no harness writes such a row; `zstd -dc FILE | head -c 1000000` shows how the file begins"
        }
        Error::WindowTooLarge(_) => "decompress it with `zstd -d --long=31`, and name the result",
        Error::BadPrices(_) => "`dsh-log usage --print-prices` prints a table to start from",
        Error::BadPattern(_) => "-F searches for the text as it is",
        Error::TooDamaged => "`dsh-log cat` shows what the file holds",
        Error::Changed => "stop the harness that is writing it, and try again",
        Error::StillDamaged(_) => "`dsh-log fork --turn N` can save the turns before the fault",
        Error::NeedsRepair(_) => "run `dsh-log repair --all`, and try again",
        Error::BadDestination(_) => "name a new directory, outside the root",
        Error::Locked => {
            "close the session in the editor or web UI, or stop that harness, and try again"
        }
        _ => return None,
    })
}
