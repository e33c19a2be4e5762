//! Why a session cannot be opened, with the code that makes a client do the right thing.
//!
//! A client takes "not found", and some take "invalid params", as leave to start afresh. So those
//! are kept for a session that is really gone and a request that is really wrong.

use super::hub::Hub;
use super::rpc::{self, Fault, INTERNAL, INVALID_PARAMS, Message, NOT_FOUND};
use crate::{Error, Session};

const MEND: &str = "`dsh-log verify` says what is wrong, and `dsh-log repair` mends what can be";

fn is_missing(error: &Error) -> bool {
    matches!(error.cause(), Error::NoRoot(_) | Error::NoSession { .. })
}

pub(super) fn of_read(error: &Error) -> Fault {
    Fault::new(if is_missing(error) { NOT_FOUND } else { INTERNAL }, error)
}

pub(super) fn of_fork(error: &Error) -> Fault {
    match error.cause() {
        Error::DamagedSeed { .. } => Fault::new(INTERNAL, format!("{error}; {MEND}")),
        Error::Io(_) => Fault::new(INTERNAL, error),
        cause => Fault::new(INVALID_PARAMS, cause),
    }
}

/// For the user, when a session works but its log cannot be read.
pub(super) fn of_log(error: &Error) -> String {
    let advice = match error.cause() {
        _ if is_missing(error) => {
            "If the agent keeps its sessions elsewhere, start dsh-log with --root."
        }
        Error::NewerFormat(_) => "Upgrade dsh-log.",
        _ => "`dsh-log verify` says more.",
    };
    format!("{error}. The conversation still works, but its history cannot be shown. {advice}")
}

/// The agent's refusal of a resume that stood for a load or a fork, with the reason in its message.
pub(super) fn explain(hub: &Hub, session: &str, response: &Message<'_>) -> Vec<u8> {
    let [code, message, data] = response.error.pick(["code", "message", "data"]);
    let message = message.text().unwrap_or_default();
    let fault = match (code.integer(), data.get("details").text()) {
        (Some(INVALID_PARAMS), _) if message.contains("not resumable") => {
            not_resumable(hub, session)
        }
        (Some(INTERNAL), details) => {
            let reason = details.unwrap_or(message);
            let advice = match () {
                () if reason.contains("already owned") => {
                    "; close it in the other editor or the web UI"
                }
                () if reason.contains("worker.cjs") => {
                    "; the log is of an older format, which the harness's single-file build cannot upgrade. \
                     Run the harness under Node, or use the release that wrote the log; `dsh-log show` reads it"
                }
                () if ["corrupt", "unsupported", "format", " log"]
                    .iter()
                    .any(|word| reason.contains(word)) =>
                {
                    &format!("; {MEND}")
                }
                () => "",
            };
            Fault::new(INTERNAL, format!("{reason}{advice}"))
        }
        _ => return response.whole.bytes().to_vec(),
    };
    let mut line = response.with(&["error", "code"], &fault.code);
    rpc::set(&mut line, &["error", "message"], &fault.message);
    line
}

/// The agent says the same of a session that is missing and of one that it will not take.
fn not_resumable(hub: &Hub, id: &str) -> Fault {
    let reason = match hub.log_of(id).and_then(Session::read) {
        Err(error) if is_missing(&error) => return of_read(&error),
        Err(error) => format!("{error}; {MEND}"),
        Ok(session) if session.header().parent.is_some() || session.header().is_subagent => {
            let kind = if session.header().is_subagent { "subagent" } else { "native fork" };
            format!("it is a {kind}; `dsh-log fork {id}` makes a copy that the agent takes")
        }
        Ok(_) => format!("it uses another root, or cannot read the log; {MEND}"),
    };
    Fault::new(INTERNAL, format!("the agent will not resume {id}: {reason}"))
}
