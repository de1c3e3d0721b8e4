//! Delimited text into a frame.

use std::path::Path;

use talario_core::limits::Limits;
use talario_core::{Result, bail};
use talario_data::{Cell, Collected, Column, ColumnType, DataFrame, Provenance, RawColumn, Values};

use super::blocks::Block;
use super::layout::Layout;
use super::lines::Lines;
use super::plain::{Form, Guess};
use super::rows::Rows;
use super::spellings::{Exceptions, Spellings};
use super::{TableOptions, formulas, totals};

pub(super) fn frame(path: &Path, layout: &Layout, options: &TableOptions) -> Result<DataFrame> {
    let builder = options.builder().with_columns(&layout.names)?;
    let mut pass = Pass::new(layout, Guess::new(layout, options)?, options);
    let mut whole = pass.read(path)?;
    if whole.columns.iter().any(Cells::is_dropped) {
        pass =
            Pass::new(layout, pass.guess.without(whole.columns.drain(..).map(|column| column.is_dropped())), options);
        whole = pass.read(path)?;
    }
    let provenance = pass.spellings.finish(layout, &pass.guess, options)?;
    let columns = whole.columns.into_iter().zip(options.types_of(&layout.names)).zip(provenance);
    let columns =
        columns.map(|((cells, kind), provenance)| cells.collected(kind, provenance)).collect::<Result<_>>()?;
    let place = |row| whole.lines.place(row);
    let frame = builder.build_delimited(columns, layout.delimiter, layout.decimal, options.threads, place)?;
    totals::check(&frame, options, place)?;
    formulas::unguarded(frame)
}

/// One reading of the file, under one guess.
struct Pass<'a> {
    layout: &'a Layout,
    guess: Guess,
    options: &'a TableOptions,
    spellings: Spellings,
    limits: Limits,
}

/// Some rows of the file.
struct Part {
    columns: Vec<Cells>,
    lines: Lines,
}

impl<'a> Pass<'a> {
    fn new(layout: &'a Layout, guess: Guess, options: &'a TableOptions) -> Self {
        let spellings = Spellings::new(layout, &guess, f64::DIGITS);
        Self { layout, guess, options, spellings, limits: Limits::current() }
    }

    fn read(&self, path: &Path) -> Result<Part> {
        let mut whole = self.empty_part(0);
        let merge = |(part, exceptions): (Part, Exceptions)| {
            self.spellings.add_block(&exceptions, whole.lines.rows())?;
            whole.lines.append(&part.lines, self.limits)?;
            whole.columns.iter_mut().zip(part.columns).try_for_each(|(column, more)| column.append(more, self.limits))
        };
        self.layout.blocks(path, self.options)?.process(self.options.threads, |block| self.parse(block), merge)?;
        Ok(whole)
    }

    fn empty_part(&self, rows: usize) -> Part {
        let cells = |form: &Option<Form>| match *form {
            Some(form) => Cells::Plain { form, values: Vec::with_capacity(rows), has_floats: false },
            None => Cells::Text(RawColumn::default()),
        };
        Part { columns: self.guess.forms.iter().map(cells).collect(), lines: Lines::default() }
    }

    fn parse(&self, block: &Block) -> Result<(Part, Exceptions)> {
        let (bytes, width) = (&block.bytes, self.layout.names.len());
        let mut part = self.empty_part(memchr::memchr_iter(b'\n', bytes).count().min(bytes.len() / width));
        let mut rows = Rows::new(block, self.layout.delimiter, self.guess.decimal)?;
        let mut exceptions = self.spellings.start_block();
        while rows.next_row()? {
            let row = part.lines.rows();
            for (at, column) in part.columns.iter_mut().enumerate() {
                let start = rows.at;
                if let Cells::Plain { form, values, has_floats } = column
                    && let Some(number) = rows.number(*form)
                {
                    values.push(number.value);
                    *has_floats |= !number.is_integer();
                    exceptions.note_number(row, at, number, &rows, start);
                    continue;
                }
                match (&mut *column, rows.cell()?.unwrap_or_default()) {
                    (Cells::Text(cells), cell) => cells.push(Cell::Text(cell), self.limits)?,
                    (Cells::Plain { values, .. }, cell) if self.options.is_missing(cell) => {
                        values.push(f64::NAN);
                        exceptions.note_missing(row, at, cell);
                    }
                    _ => *column = Cells::Dropped,
                }
            }
            rows.end_row(width)?;
            part.lines.push(rows.row.line);
        }
        Ok((part, exceptions))
    }
}

enum Cells {
    /// NaN is missing.
    Plain {
        form: Form,
        values: Vec<f64>,
        has_floats: bool,
    },
    Text(RawColumn),
    /// A cell was not plain after all, so another pass must read the column as text.
    Dropped,
}

impl Cells {
    fn is_dropped(&self) -> bool {
        matches!(self, Self::Dropped)
    }

    fn append(&mut self, more: Self, limits: Limits) -> Result<()> {
        match (&mut *self, more) {
            (Self::Plain { values, has_floats, .. }, Self::Plain { values: more, has_floats: more_floats, .. }) => {
                limits.reserve(values, more.len())?;
                values.extend(more);
                *has_floats |= more_floats;
            }
            (Self::Text(cells), Self::Text(more)) => cells.append(&more, limits)?,
            _ => *self = Self::Dropped,
        }
        Ok(())
    }

    fn collected(self, declared: Option<ColumnType>, provenance: Provenance) -> Result<Collected> {
        let int = |value: f64| if value.is_nan() { Values::MISSING } else { value as i64 };
        Ok(match self {
            Self::Plain { mut values, has_floats, .. } => {
                values.shrink_to_fit();
                let values = match has_floats || declared.is_some() {
                    true => Values::Float(values),
                    false => Values::Int(values.into_iter().map(int).collect()),
                };
                Collected::Parsed(Column::new(values, provenance))
            }
            Self::Text(cells) => Collected::Cells(cells),
            Self::Dropped => bail!(File, "it changed while it was read"),
        })
    }
}
