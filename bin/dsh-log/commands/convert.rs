use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use dsh_log::Encoding;
use indicatif::DecimalBytes;

use crate::context::Context;
use crate::failure::Outcome;
use crate::ui::{self, text, units};

/// Copy the root in the other encoding, or packed into fewer frames
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  dsh-log convert --to raw ~/dsh-plain       logs that grep and editors can read
  dsh-log convert --to zstd ~/dsh-packed     smaller, and quicker for the harness to open")]
pub struct Args {
    /// The encoding of the copy
    #[arg(long, value_enum)]
    to: To,

    /// The new home; the copy goes to DEST/sessions, and attachments to DEST/attachments
    dest: PathBuf,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum To {
    /// Compressed, as the harness stores logs by default
    Zstd,
    /// Plain JSON Lines
    Raw,
}

pub fn run(args: Args, context: &Context) -> Outcome {
    let (encoding, setting) = match args.to {
        To::Zstd => (Encoding::Zstd, "zstd"),
        To::Raw => (Encoding::Raw, "none"),
    };
    let store = context.store()?;
    let done = context.working(|| store.convert(encoding, &args.dest))?;
    for path in &done.torn {
        ui::note(format!("{} ends in an unfinished row, which is left out", path.display()));
    }
    let mut out = ui::stdout();
    writeln!(
        out,
        "Copied {} and {} to {}: {} became {}.",
        units::counted(done.sessions, "session"),
        units::counted(done.attachments, "attachment file"),
        text::safe(&done.root.to_string_lossy()),
        DecimalBytes(done.bytes_before),
        DecimalBytes(done.bytes_after),
    )?;
    writeln!(
        out,
        "To use the copy, the profile's row `session-persistence-jsonl` must have `compression: {setting}`."
    )?;
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}
