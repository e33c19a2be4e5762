use std::collections::HashMap;
use std::io::{self, Write};
use std::process::ExitCode;

use dsh_log::{GroupBy, Prices, Summary, Total};
use serde::Serialize;

use crate::context::Context;
use crate::failure::Outcome;
use crate::scope::Scope;
use crate::ui::table::{Column, Table};
use crate::ui::units::{counted, tokens};
use crate::ui::{self, DataOut, Tone, text};

const BAR_WIDTH: usize = 12;

/// Total the tokens and their cost, by day, month, model, project or session
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  dsh-log usage --by month
  dsh-log usage --by project --since 2026-12 --until 2026-12
  dsh-log usage --print-prices > prices.json      then edit it, and pass --prices prices.json")]
pub struct Args {
    /// What each row is the total of
    #[arg(long, value_enum, default_value = "day")]
    by: By,

    #[command(flatten)]
    scope: Scope,

    /// Print JSON Lines
    #[arg(long)]
    json: bool,

    /// Print the built-in price table, and nothing else
    #[arg(long)]
    print_prices: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum By {
    Day,
    Month,
    Model,
    Project,
    Session,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a> {
    #[serde(flatten)]
    total: &'a Total,
    currency: &'a str,
    prices_as_of: &'a str,
}

pub fn run(args: Args, context: &Context) -> Outcome {
    if args.print_prices {
        io::stdout().write_all(Prices::BUILT_IN.as_bytes())?;
        return Ok(ExitCode::SUCCESS);
    }
    let prices = context.prices()?;
    let sessions = context.summaries(args.scope.cwd.as_deref())?;
    let (by, key) = match args.by {
        By::Day => (GroupBy::Day, Column::word("DAY")),
        By::Month => (GroupBy::Month, Column::word("MONTH")),
        By::Model => (GroupBy::Model, Column::text("MODEL")),
        By::Project => (GroupBy::Project, Column::text("PROJECT")),
        By::Session => (GroupBy::Session, Column::word("SESSION")),
    };
    let totals = prices.totals(&sessions, by, args.scope.time());
    if args.json {
        let (mut out, prices_as_of) = (DataOut::new(), &prices.as_of());
        for total in &totals {
            ui::json_line(&mut out, &Line { total, currency: prices.currency(), prices_as_of })?;
        }
        out.flush()?;
    } else if totals.is_empty() {
        ui::note("no requests were made here in that time");
    } else {
        write_table(key, &totals, if args.by == By::Session { &sessions } else { &[] }, &prices)?;
    }
    sessions.iter().for_each(ui::warn_if_damaged);
    Ok(ExitCode::SUCCESS)
}

/// Rows whose key is one of `sessions` get its name.
fn write_table(
    key: Column,
    totals: &[Total],
    sessions: &[Summary],
    prices: &Prices,
) -> io::Result<()> {
    let names: HashMap<&str, &str> =
        sessions.iter().map(|session| (session.id.as_str(), session.name())).collect();
    let mut all = Total::default();
    for total in totals {
        all.usage += total.usage;
        all.cost += total.cost;
    }
    let size = |total: &Total| {
        if all.cost.amount > 0.0 { total.cost.amount } else { total.usage.total() as f64 }
    };
    let largest = totals.iter().map(size).fold(0.0, f64::max);
    let mut table = Table::new([
        key,
        Column::text("TITLE"),
        Column::number("COST"),
        Column::number("INPUT").optional(),
        Column::number("CACHED").optional(),
        Column::number("OUTPUT").optional(),
        Column::number("REQUESTS").optional(),
        Column::word("").optional(),
    ]);
    let mut row = |tone: Tone, key: &str, Total { usage, cost, .. }: &Total, bar: String| {
        let name = names.get(key);
        table.row([
            tone.cell(if name.is_some() { text::short_id(key) } else { key }),
            name.copied().unwrap_or_default().into(),
            tone.cell(cost.display(prices.currency())),
            tone.cell(tokens(usage.prompt() - usage.cache_read)),
            tone.cell(tokens(usage.cache_read)),
            tone.cell(tokens(usage.output)),
            tone.cell(cost.priced_requests + cost.unpriced_requests),
            Tone::Accent.cell(bar),
        ]);
    };
    totals.iter().for_each(|total| row(Tone::Plain, &total.key, total, bar(size(total) / largest)));
    row(Tone::Strong, "total", &all, String::new());

    let mut out = ui::stdout();
    table.write(&mut out)?;
    let mut remark =
        format!("Cost is a list-price estimate, from the table of {}.", prices.as_of());
    if all.cost.unpriced_requests > 0 {
        remark += &format!(
            " It has no price for {}; see --by model.",
            counted(all.cost.unpriced_requests, "request")
        );
    }
    writeln!(out)?;
    text::wrap(&remark, ui::width())
        .iter()
        .try_for_each(|line| writeln!(out, "{}", Tone::Quiet.paint(line)))?;
    out.flush()
}

fn bar(share: f64) -> String {
    let eighths = (share * (BAR_WIDTH * 8) as f64).ceil() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}
