//! Delimited text into a frame.

use std::path::Path;

use talario_core::{Result, bail};
use talario_data::{Cell, Collected, ColumnType, DataFrame, RawColumn, Values, is_missing, out_of_memory};

use super::blocks::Block;
use super::layout::Layout;
use super::lines::Lines;
use super::plain::{Form, Guess};
use super::rows::Rows;
use super::{TableOptions, totals};

pub(super) fn frame(path: &Path, layout: &Layout, options: &TableOptions) -> Result<DataFrame> {
    let builder = options.builder().with_columns(&layout.names)?;
    let guess = Guess::new(layout, options)?;
    let mut whole = Part::read(path, layout, &guess, options)?;
    if whole.columns.iter().any(Cells::is_lost) {
        let guess = guess.without(whole.columns.drain(..).map(|column| column.is_lost()));
        whole = Part::read(path, layout, &guess, options)?;
    }
    let columns = whole.columns.into_iter().zip(options.types_of(&layout.names));
    let columns = columns.map(|(cells, kind)| cells.collected(kind)).collect::<Result<_>>()?;
    let place = |row| whole.lines.place(row);
    let frame = builder.build_delimited(columns, layout.delimiter, layout.decimal, options.threads, place)?;
    totals::check(&frame, options, place)?;
    Ok(frame)
}

/// Some rows of the file.
struct Part {
    columns: Vec<Cells>,
    lines: Lines,
}

impl Part {
    fn new(guess: &Guess, rows: usize) -> Self {
        let cells = |form: &Option<Form>| match *form {
            Some(form) => Cells::Plain { form, values: Vec::with_capacity(rows), has_floats: false },
            None => Cells::Spelled(RawColumn::default()),
        };
        Self { columns: guess.forms.iter().map(cells).collect(), lines: Lines::default() }
    }

    fn read(path: &Path, layout: &Layout, guess: &Guess, options: &TableOptions) -> Result<Self> {
        let (mut whole, blocks) = (Self::new(guess, 0), layout.blocks(path, options)?);
        blocks.process(options.threads, |block| Self::parse(block, layout, guess), |part| whole.append(part))?;
        Ok(whole)
    }

    fn parse(block: &Block, layout: &Layout, guess: &Guess) -> Result<Self> {
        let (bytes, width) = (&block.bytes, layout.names.len());
        let mut part = Self::new(guess, memchr::memchr_iter(b'\n', bytes).count().min(bytes.len() / width));
        let mut rows = Rows::new(block, layout.delimiter, guess.decimal)?;
        while rows.next_row()? {
            part.columns.iter_mut().try_for_each(|column| column.take(&mut rows))?;
            rows.end_row(width)?;
            part.lines.push(rows.row.line);
        }
        Ok(part)
    }

    fn append(&mut self, part: Self) -> Result<()> {
        self.lines.append(&part.lines)?;
        self.columns.iter_mut().zip(part.columns).try_for_each(|(column, more)| column.append(more))
    }
}

enum Cells {
    /// NaN is missing.
    Plain {
        form: Form,
        values: Vec<f64>,
        has_floats: bool,
    },
    Spelled(RawColumn),
    /// A cell was not plain after all, and the spelling of those before it is gone.
    Lost,
}

impl Cells {
    fn is_lost(&self) -> bool {
        matches!(self, Self::Lost)
    }

    #[inline]
    fn take(&mut self, rows: &mut Rows<'_>) -> Result<()> {
        if let Self::Plain { form, values, has_floats } = self
            && let Some(number) = rows.number(*form)
        {
            values.push(number.value);
            *has_floats |= !number.is_integer;
            return Ok(());
        }
        match (&mut *self, rows.cell()?.unwrap_or_default()) {
            (Self::Spelled(cells), cell) => cells.push(Cell::Text(cell)).map_err(out_of_memory)?,
            (Self::Plain { values, .. }, cell) if is_missing(cell) => values.push(f64::NAN),
            _ => *self = Self::Lost,
        }
        Ok(())
    }

    fn append(&mut self, more: Self) -> Result<()> {
        match (&mut *self, more) {
            (Self::Plain { values, has_floats, .. }, Self::Plain { values: more, has_floats: more_floats, .. }) => {
                values.try_reserve(more.len()).map_err(out_of_memory)?;
                values.extend(more);
                *has_floats |= more_floats;
            }
            (Self::Spelled(cells), Self::Spelled(more)) => cells.append(&more).map_err(out_of_memory)?,
            _ => *self = Self::Lost,
        }
        Ok(())
    }

    fn collected(self, declared: Option<ColumnType>) -> Result<Collected> {
        let int = |value: f64| if value.is_nan() { Values::MISSING } else { value as i64 };
        Ok(match self {
            Self::Plain { mut values, has_floats, .. } => {
                values.shrink_to_fit();
                Collected::Values(match has_floats || declared.is_some() {
                    true => Values::Float(values),
                    false => Values::Int(values.into_iter().map(int).collect()),
                })
            }
            Self::Spelled(cells) => Collected::Cells(cells),
            Self::Lost => bail!(File, "it changed while it was read"),
        })
    }
}
