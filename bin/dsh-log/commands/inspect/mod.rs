mod advice;
mod overview;
mod turn;

use std::io::Write;
use std::process::ExitCode;

use dsh_log::{Cost, Prices, Report, Step, Summary};
use serde::Serialize;

use crate::context::{Context, SessionArg};
use crate::failure::Outcome;
use crate::ui::{self, DataOut};

/// Show what a run did: turns, tools, tokens, time and findings
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  dsh-log inspect                    the latest conversation of this directory
  dsh-log inspect 7f3a --turn 2      that turn's steps and calls
  dsh-log inspect 7f3a --json | jq .usage")]
pub struct Args {
    #[command(flatten)]
    target: SessionArg,

    /// Show this turn's steps and calls
    #[arg(long, value_name = "N")]
    turn: Option<u64>,

    /// Do not shorten long lists
    #[arg(short, long)]
    all: bool,

    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Inspection<'a> {
    #[serde(flatten)]
    report: Report,
    #[serde(flatten)]
    cost: Cost,
    currency: &'a str,
    prices_as_of: String,
    subagents: Vec<Summary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    steps: Option<Vec<Step>>,
    #[serde(skip)]
    prices: &'a Prices,
}

pub fn run(args: Args, context: &Context) -> Outcome {
    let prices = &context.prices()?;
    let session = context.open(args.target.session.as_deref())?;
    let inspection = context.working(|| {
        let (report, steps) = match args.turn {
            Some(turn) => {
                session.report_with_steps(turn).map(|(report, steps)| (report, Some(steps)))?
            }
            None => (session.report()?, None),
        };
        dsh_log::Result::<_>::Ok(Inspection {
            cost: prices.cost(&report.summary.requests),
            currency: prices.currency(),
            prices_as_of: prices.as_of(),
            prices,
            subagents: report.summary.subagents(),
            report,
            steps,
        })
    })?;
    if args.json {
        let mut out = DataOut::new();
        ui::json_line(&mut out, &inspection)?;
        out.flush()?;
    } else {
        let mut out = ui::stdout();
        match args.turn {
            Some(turn) => turn::write(&mut out, &inspection, turn)?,
            None => overview::write(&mut out, &inspection, args.all)?,
        }
        out.flush()?;
        advice::give(&inspection.report, args.target.session.as_deref());
    }
    Ok(ExitCode::SUCCESS)
}
