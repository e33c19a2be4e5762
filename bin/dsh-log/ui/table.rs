//! Tables of one line a row that fit the terminal.

use std::io::{self, Write};

use comfy_table::{Attribute, CellAlignment, Color, presets};
use unicode_width::UnicodeWidthStr;

use super::{Tone, text};

const GAP: usize = 2;
/// Columns of free text shrink to this before optional columns go.
const COMFORTABLE: usize = 18;
/// And to this at the very least.
const NARROWEST: usize = 4;
/// No column of free text is wider, however much room there is.
const WIDEST: usize = 72;
/// Whatever a log holds, no cell is wider.
const MOST_COLUMNS: usize = 1000;

#[derive(Clone, Copy)]
pub struct Column {
    title: &'static str,
    right: bool,
    elastic: bool,
    widest: usize,
    optional: bool,
}

impl Column {
    /// Shown whole.
    pub const fn word(title: &'static str) -> Self {
        Self { title, right: false, elastic: false, widest: usize::MAX, optional: false }
    }

    /// Shown whole, aligned right.
    pub const fn number(title: &'static str) -> Self {
        Self { right: true, ..Self::word(title) }
    }

    /// Cut short to fit.
    pub const fn text(title: &'static str) -> Self {
        Self { widest: WIDEST, ..Self::prose(title) }
    }

    /// Cut short only if the terminal demands it.
    pub const fn prose(title: &'static str) -> Self {
        Self { elastic: true, ..Self::word(title) }
    }

    /// Left out of a narrow terminal, the rightmost first.
    pub const fn optional(self) -> Self {
        Self { optional: true, ..self }
    }
}

/// A cell's text is always made safe, so it may come from a log.
pub struct Cell(String, Tone);

impl Tone {
    pub fn cell(self, text: impl ToString) -> Cell {
        Cell(text::one_line(&text.to_string()), self)
    }
}

impl<T: ToString> From<T> for Cell {
    fn from(text: T) -> Self {
        Tone::Plain.cell(text)
    }
}

pub struct Table {
    columns: Vec<Column>,
    rows: Vec<Vec<Cell>>,
}

impl Table {
    pub fn new(columns: impl Into<Vec<Column>>) -> Self {
        Self { columns: columns.into(), rows: Vec::new() }
    }

    pub fn row(&mut self, cells: impl Into<Vec<Cell>>) {
        self.rows.push(cells.into());
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Writes the table, without the columns that are empty in every row.
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let widths = self.fit(super::width());
        let shown =
            || self.columns.iter().zip(&widths).enumerate().filter(|(_, (_, width))| **width > 0);
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING).force_no_tty();
        if super::in_colour() {
            table.enforce_styling().style_text_only();
        }
        let line = |cell: &dyn Fn(usize) -> (String, Tone)| {
            shown()
                .map(|(index, (_, &width))| (cell(index), width))
                .map(|((text, tone), width)| styled(&text::clip(&text, width), tone))
                .collect::<Vec<_>>()
        };
        if self.columns.iter().any(|column| !column.title.is_empty()) {
            table.set_header(line(&|index| (self.columns[index].title.to_owned(), Tone::Quiet)));
        }
        for row in &self.rows {
            table.add_row(line(&|index| {
                row.get(index)
                    .map_or_else(Default::default, |Cell(text, tone)| (text.clone(), *tone))
            }));
        }
        for (laid_out, (_, (column, _))) in table.column_iter_mut().zip(shown()) {
            laid_out.set_padding((0, GAP as u16));
            laid_out.set_cell_alignment(if column.right {
                CellAlignment::Right
            } else {
                CellAlignment::Left
            });
        }
        table.lines().try_for_each(|line| writeln!(out, "{}", line.trim_end()))
    }

    /// Each column's width; 0 leaves it out.
    fn fit(&self, room: Option<usize>) -> Vec<usize> {
        let natural = |(index, column): (usize, &Column)| {
            let widest = self
                .rows
                .iter()
                .filter_map(|row| row.get(index))
                .map(|cell| cell.0.width())
                .max()
                .unwrap_or(0);
            let width = if widest == 0 { 0 } else { widest.max(column.title.len()) };
            if column.elastic {
                width.min(column.widest).min(room.unwrap_or(MOST_COLUMNS))
            } else {
                width.min(MOST_COLUMNS)
            }
        };
        let mut widths: Vec<usize> = self.columns.iter().enumerate().map(natural).collect();
        let too_wide = |widths: &[usize]| {
            room.is_some_and(|room| {
                widths.iter().filter(|&&width| width > 0).map(|width| width + GAP).sum::<usize>()
                    > room + GAP
            })
        };
        let shrink = |widths: &mut Vec<usize>, floor| {
            while too_wide(widths) {
                let elastic = widths
                    .iter_mut()
                    .zip(&self.columns)
                    .filter(|(width, column)| column.elastic && **width > floor);
                let Some((width, _)) = elastic.max_by_key(|(width, _)| **width) else {
                    return false;
                };
                *width -= 1;
            }
            true
        };
        for (index, _) in
            self.columns.iter().enumerate().rev().filter(|(_, column)| column.optional)
        {
            if shrink(&mut widths.clone(), COMFORTABLE) {
                break;
            }
            widths[index] = 0;
        }
        shrink(&mut widths, NARROWEST);
        widths
    }
}

fn styled(text: &str, tone: Tone) -> comfy_table::Cell {
    let cell = comfy_table::Cell::new(text);
    match tone {
        Tone::Plain => cell,
        Tone::Strong => cell.add_attribute(Attribute::Bold),
        Tone::Quiet => cell.add_attribute(Attribute::Dim),
        Tone::Accent => cell.fg(Color::DarkCyan),
        Tone::Good => cell.fg(Color::DarkGreen),
        Tone::Warn => cell.fg(Color::DarkYellow),
        Tone::Bad => cell.fg(Color::DarkRed),
    }
}
