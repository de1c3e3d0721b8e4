//! Refusing a spreadsheet's last row of totals, which would otherwise be read as an outlier.

use talario_core::{Result, bail};
use talario_data::{Cell, Column, ColumnType, DataFrame, parse_column};

use super::TableOptions;

const WORDS: [&str; 7] = ["total", "totals", "grand total", "sum", "summe", "gesamt", "totale"];

/// A total and its terms are often rounded separately.
const TOLERANCE: f64 = 1e-3;

/// Refuses a last row that has a word such as `Total` and the sum of a column, unless the word's column was given a
/// type.
pub(super) fn check(frame: &DataFrame, options: &TableOptions, place: impl Fn(usize) -> String) -> Result<()> {
    let Some(last) = frame.rows().checked_sub(1).filter(|&last| last > 1) else { return Ok(()) };
    let is_word = |text: &str| WORDS.iter().any(|word| word.eq_ignore_ascii_case(text.trim_end_matches(':')));
    let is_titled = |column: &Column| {
        let cell = column.cell(last);
        matches!(cell, Cell::Text(text) if is_word(text)) && !column.cells().take(last).any(|other| other == cell)
    };
    let is_summed = |column: &Column| {
        let is_unparsed = options.as_text && column.kind() == ColumnType::Text;
        let parsed = is_unparsed.then(|| parse_column("", column, ColumnType::Float, &options.conventions).ok());
        let column = parsed.as_ref().and_then(Option::as_ref).unwrap_or(column);
        let sum: f64 = column.cells().take(last).filter_map(Cell::number).sum();
        column.cell(last).number().is_some_and(|total| (total - sum).abs() < TOLERANCE * total.abs())
    };
    if let Some((name, _)) = frame.columns().find(|(_, column)| is_titled(column))
        && options.types.iter().all(|(declared, _)| declared != name)
        && frame.columns().any(|(_, column)| is_summed(column))
    {
        bail!(
            File,
            "{} has the totals of the rows above; remove it, or keep it with types: ['{name}' => 'string']",
            place(last)
        );
    }
    Ok(())
}
