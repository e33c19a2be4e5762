mod printer;

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::ExitCode;

use dsh_log::search::{Case, Pattern, Query, Syntax, TextKind};
use printer::Printer;

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::scope::Scope;
use crate::ui;

/// Search prompts, answers, thoughts, and tools' input and output
#[derive(clap::Args)]
#[command(
    args_override_self = true,
    after_help = "\
Examples:
  dsh-log search -i 'rate limit' --since 7d
  dsh-log search -F 'total(\"cart\")' --cwd . --kind input,output
  dsh-log search 订单 -l

Exit status: 0 if a line matched, 1 if none did."
)]
pub struct Args {
    /// A regular expression, in ripgrep's syntax
    pattern: String,

    /// Search only this session, and what it inherited: an id, a path or - [default: the whole root]
    #[arg(conflicts_with = "cwd")]
    session: Option<PathBuf>,

    /// Take the pattern as plain text
    #[arg(short = 'F', long)]
    fixed_strings: bool,

    /// Ignore case
    #[arg(short, long, overrides_with_all = ["smart_case", "case_sensitive"])]
    ignore_case: bool,

    /// Ignore case unless the pattern has a capital
    #[arg(short = 'S', long, overrides_with_all = ["ignore_case", "case_sensitive"])]
    smart_case: bool,

    /// Heed case (the default)
    #[arg(short = 's', long, overrides_with_all = ["ignore_case", "smart_case"])]
    case_sensitive: bool,

    /// Match whole words only
    #[arg(short, long)]
    word_regexp: bool,

    /// Search only these kinds of text
    #[arg(long, value_enum, value_delimiter = ',', value_name = "KIND,...")]
    kind: Vec<Kind>,

    #[command(flatten)]
    scope: Scope,

    /// Print at most N lines for each session
    #[arg(short, long, value_name = "N")]
    max_count: Option<usize>,

    /// Print only the ids of the sessions that match
    #[arg(short = 'l', long, group = "output")]
    files_with_matches: bool,

    /// Print only how many lines match in each session
    #[arg(short, long, group = "output")]
    count: bool,

    /// Print nothing, and stop at the first session that matches
    #[arg(short, long, group = "output")]
    quiet: bool,

    /// Print JSON Lines
    #[arg(long, group = "output")]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    Prompt,
    Answer,
    Thought,
    Input,
    Output,
}

impl Args {
    fn query(&self) -> dsh_log::Result<Query> {
        let case = match (self.ignore_case, self.smart_case) {
            (true, _) => Case::Insensitive,
            (_, true) => Case::Smart,
            _ => Case::Sensitive,
        };
        let syntax = Syntax { literal: self.fixed_strings, case, whole_word: self.word_regexp };
        let mut query = Query::new(Pattern::new(&self.pattern, syntax)?);
        query.kinds.extend(self.kind.iter().map(|kind| match kind {
            Kind::Prompt => TextKind::Prompt,
            Kind::Answer => TextKind::Answer,
            Kind::Thought => TextKind::Thought,
            Kind::Input => TextKind::Input,
            Kind::Output => TextKind::Output,
        }));
        (query.time, query.limit) = (self.scope.time(), self.max_count.unwrap_or(usize::MAX));
        Ok(query)
    }
}

pub fn run(args: Args, context: &Context) -> Outcome {
    let query = args.query()?;
    let mut printer = Printer::new(&args, &query.pattern);
    if let Some(name) = &args.session {
        let session = context.open(Some(name))?;
        let id = session.header().id.clone();
        let summary =
            context.streaming(|| query.in_session(session, |hit| Ok(printer.hit(&id, &hit)?)))?;
        printer.end_session(&summary)?;
    } else {
        let store = context.store()?;
        let visit = |found| match found {
            Ok(found) => printer.session(&found),
            Err(error) => {
                ui::warning(error);
                ControlFlow::Continue(())
            }
        };
        if let ControlFlow::Break(Err(error)) =
            context.streaming(|| query.in_store(&store, args.scope.cwd.as_deref(), visit))
        {
            return Err(Failure::from(error));
        }
    }
    Ok(ExitCode::from(u8::from(!printer.matched)))
}
