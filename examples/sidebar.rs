//! What a history sidebar does: list a project's conversations, and show the latest.
//!
//! ```sh
//! cargo run --example sidebar --no-default-features -- testdata /home/dev/shop
//! ```

use std::io::{BufWriter, Write};
use std::path::PathBuf;

use dsh_log::{Session, Store};

fn main() -> dsh_log::Result<()> {
    let mut args = std::env::args_os().skip(1).map(PathBuf::from);
    let store = args.next().map_or_else(Store::from_env, Store::open)?;
    let project = args.next();
    let mut out = BufWriter::new(std::io::stdout().lock());

    let mut latest = None;
    for summary in store.list(project.as_deref()) {
        match summary {
            Ok(summary) => {
                // `{:?}` escapes control characters: text from a log is untrusted.
                writeln!(
                    out,
                    "{:?}: {} messages, {} tokens",
                    summary.name(),
                    summary.message_count,
                    summary.usage.total()
                )?;
                latest = latest.or(summary.path);
            }
            Err(error) => eprintln!("skipped {error}"),
        }
    }

    if let Some(path) = latest {
        for message in Session::read(path)?.messages() {
            let message = message?;
            let first_line: String =
                message.text.lines().next().unwrap_or_default().chars().take(60).collect();
            let tools: Vec<_> = message.tools.iter().map(|tool| &tool.name).collect();
            writeln!(out, "turn {} {:?}: {first_line:?} {tools:?}", message.turn, message.role)?;
        }
    }
    Ok(out.flush()?)
}
