use std::process::ExitCode;

use dsh_log::rows::{Rows, Table};

use crate::context::Context;
use crate::failure::Outcome;
use crate::scope::Scope;
use crate::ui::{self, DataOut};

/// Print turns, requests or calls as flat JSON Lines, for DuckDB or Spark
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  dsh-log rows requests > requests.jsonl
  duckdb -c \"SELECT model, sum(cost) FROM 'requests.jsonl' GROUP BY model\"")]
pub struct Args {
    /// What each row stands for
    #[arg(value_enum)]
    table: Of,

    #[command(flatten)]
    scope: Scope,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Of {
    Turns,
    Requests,
    Calls,
}

pub fn run(args: Args, context: &Context) -> Outcome {
    let table = match args.table {
        Of::Turns => Table::Turns,
        Of::Requests => Table::Requests,
        Of::Calls => Table::Calls,
    };
    let (store, prices) = (context.store()?, &context.prices()?);
    let rows = Rows { table, cwd: args.scope.cwd.as_deref(), time: args.scope.time(), prices };
    context.streaming(|| {
        rows.write(&store, DataOut::new(), |session| {
            session.map_or_else(ui::warning, ui::warn_if_damaged)
        })
    })?;
    Ok(ExitCode::SUCCESS)
}
