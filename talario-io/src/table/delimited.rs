//! Delimited text into a frame.

use std::path::Path;

use talario_core::{Result, ensure};
use talario_data::{Cell, DataFrame};

use super::layout::Layout;
use super::records::Record;
use super::{Lines, TableOptions};

pub(super) fn frame(path: &Path, layout: &Layout, options: &TableOptions) -> Result<DataFrame> {
    let mut builder = options.builder().with_columns(&layout.names, Some(layout.delimiter))?;
    let (mut records, mut record, mut lines) = (layout.records(path, options)?, Record::default(), Lines::default());
    let width = layout.names.len();
    while records.read(&mut record)? {
        let count = record.cells().len();
        ensure!(
            count == width || count > width && record.extent() <= width,
            File,
            "line {} has {count} {}, and not {width}; correct its quotes or cells, or pass delimiter: if it is not '{}'",
            record.line,
            if count == 1 { "cell" } else { "cells" },
            layout.delimiter.escape_ascii()
        );
        record.cells().take(width).enumerate().try_for_each(|(at, cell)| builder.push_cell(at, Cell::Text(cell)))?;
        lines.push(record.line)?;
    }
    lines.finish(builder, options)
}
