//! Pointing to `verify` and `repair` when they would help.

use std::fs::File;
use std::path::Path;

use dsh_log::{FindingCode, Report, verify};

use crate::ui::{self, text};

/// Much that the harness refuses reads without a hitch, so a log is verified as well while that
/// takes no time to speak of. An old format gets longer, since upgrades refuse the most.
const MOST_BYTES_VERIFIED: u64 = 256 << 10;
const MOST_OLD_BYTES_VERIFIED: u64 = 8 << 20;

/// `named` is how the user named the session.
pub(super) fn give(report: &Report, named: Option<&Path>) {
    let summary = &report.summary;
    let most = if summary.version < 4 { MOST_OLD_BYTES_VERIFIED } else { MOST_BYTES_VERIFIED };
    let short =
        summary.path.as_ref().filter(|path| path.metadata().is_ok_and(|file| file.len() <= most));
    let has_findings = report.findings.iter().any(|finding| finding.code != FindingCode::TornTail);
    let is_astray = report
        .findings
        .iter()
        .any(|finding| matches!(finding.code, FindingCode::OtherCopy | FindingCode::Misplaced));
    let last_failed = report.turns.last().is_some_and(|turn| turn.end.as_deref() == Some("error"));

    let name = named.map_or(summary.id.as_str().into(), Path::to_string_lossy);
    let name = if name == "-" { "FILE".into() } else { text::shell_word(&name) };
    let [verify, repair] = ["verify", "repair"]
        .map(|command| format!("`{}`", ui::command(format_args!("{command} {name}"))));
    // By itself: to verify it in its place would read the header of every log in the root.
    match short.and_then(|path| verify::reader(File::open(path).ok()?).ok()) {
        Some(verdict) if !verdict.is_sound() => {
            ui::hint(format!(
                "the harness cannot go on with this session; {verify} says why, and what {repair} would do"
            ));
        }
        Some(verdict)
            if verdict
                .findings
                .iter()
                .any(|fault| matches!(fault.remedy, verify::Remedy::Fork(_))) =>
        {
            ui::hint(format!("the last turns all failed alike; {verify} shows a way out"));
        }
        verdict if is_astray || (verdict.is_none() && (has_findings || last_failed)) => {
            ui::hint(format!(
                "{verify} says whether the harness can go on with this session, and what {repair} would do"
            ));
        }
        _ => {}
    }
}
