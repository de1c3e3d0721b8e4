//! Measuring a workbook before calamine opens it.
//!
//! A few bytes of XML can stand for very many: ods repeats a row or a cell any number of times, and xlsx refers to one
//! long name from each of many styles. calamine makes all those copies at once, and a failed allocation ends the process.

use std::io::{self, BufReader, Read, Seek};

use calamine::Dimensions;
use quick_xml::events::{BytesStart, Event};
use talario_core::limits::Limits;
use talario_core::{Result, bail, ensure};
use zip::ZipArchive;

use super::damaged;
use super::watch::Watch;
use crate::table::guard::Expansion;

/// The size of a sheet. calamine drops what an ods file has beyond it.
const MAX_ROWS: u64 = 1 << 20;
const MAX_COLUMNS: u64 = 1 << 14;

/// About what calamine keeps for a cell, and for a style, besides their text.
const CELL_BYTES: u64 = size_of::<calamine::Data>() as u64;
const STYLE_BYTES: u64 = size_of::<calamine::Style>() as u64;

/// It holds up to this many copies of the cells of an ods file, counting their formulas.
const ODS_COPIES: u64 = 4;

pub(super) enum Kind {
    Xlsx { has_merges: bool },
    Ods(OdsSheets),
}

/// What calamine does not tell of an ods file, each with the number of its sheet.
#[derive(Default)]
pub(super) struct OdsSheets {
    /// The first cell of a sheet that has a formula and no value.
    pub uncomputed: Vec<(usize, (u32, u32))>,
    pub merges: Vec<(usize, Dimensions)>,
}

/// Tells what a zip archive is, and refuses it if reading it would pass a limit.
pub(super) fn survey(file: impl Read + Seek, expansion: &Expansion, watch: &Watch) -> Result<Kind> {
    let mut zip = ZipArchive::new(file).map_err(damaged)?;
    let has = |name| zip.index_for_name(name).is_some();
    let (content, is_ods) = (zip.index_for_name("content.xml"), has("mimetype") && has("content.xml"));
    ensure!(!has("xl/workbook.bin"), File, "it is an xlsb workbook; save it as xlsx");
    if !is_ods && !zip.file_names_raw().any(|name| name.to_ascii_lowercase().ends_with(b".rels")) {
        bail!(File, "it is a zip archive, and no workbook; unpack it");
    }
    for at in 0..zip.len() {
        expansion.add(zip.by_index_data(at).map_err(damaged)?.size())?;
    }

    let (mut references, mut repeats) = (References::default(), Repeats::default());
    for at in 0..zip.len() {
        let part = zip.by_index(at).map_err(damaged)?;
        let size = part.size();
        let mut part = BufReader::new(watch.over(part.take(size + 1)));
        match is_ods {
            true if Some(at) == content => scan(&mut part, |event| repeats.note(event, expansion))?,
            true => {}
            false => scan(&mut part, |event| references.note(event))?,
        }
        references.end_part();
        io::copy(&mut part, &mut io::sink()).map_err(damaged)?;
        if part.into_inner().into_inner().limit() == 0 {
            return Err(damaged("a part is longer than it claims"));
        }
    }
    expansion.add(references.bytes())?;
    watch.limits.check((references.bytes() + ODS_COPIES * repeats.bytes) as usize)?;
    Ok(if is_ods { Kind::Ods(repeats.found) } else { Kind::Xlsx { has_merges: references.has_merges } })
}

/// Goes through a part as far as it is XML. calamine has the same parser, and gets no further.
fn scan(part: impl io::BufRead, mut note: impl FnMut(&Event<'_>) -> Result<()>) -> Result<()> {
    let (mut xml, mut buffer) = (quick_xml::Reader::from_reader(part), Vec::new());
    (xml.config_mut().check_end_names, xml.config_mut().expand_empty_elements) = (false, true);
    loop {
        buffer.clear();
        match xml.read_event_into(&mut buffer) {
            Ok(Event::Eof) => return Ok(()),
            Ok(event) => note(&event)?,
            Err(quick_xml::Error::Io(cause)) => return Err(damaged(cause)),
            Err(_) => return Ok(()),
        }
    }
}

/// What the styles and the sheets of xlsx may copy: names of fonts and formats from their own part, and paths.
#[derive(Default)]
struct References {
    styles: u64,
    /// The longest tag or text in this part, but for its root, which declares the namespaces.
    longest: Option<u64>,
    in_earlier_parts: u64,
    sheets: u64,
    longest_path: u64,
    has_merges: bool,
}

impl References {
    fn note(&mut self, event: &Event<'_>) -> Result<()> {
        let len = event.len() as u64;
        self.longest = self.longest.map(|longest| longest.max(len));
        if let Event::Start(tag) = event {
            self.longest.get_or_insert(0);
            match tag.local_name().as_ref() {
                "xf" | "font" | "fill" | "border" => self.styles += 1,
                "mergeCell" => self.has_merges = true,
                "sheet" => self.sheets += 1,
                "Relationship" => self.longest_path = self.longest_path.max(len),
                _ => {}
            }
        }
        Ok(())
    }

    fn end_part(&mut self) {
        let bytes = std::mem::take(&mut self.styles).saturating_mul(STYLE_BYTES + 2 * self.longest.take().unwrap_or(0));
        self.in_earlier_parts = self.in_earlier_parts.saturating_add(bytes);
    }

    fn bytes(&self) -> u64 {
        self.in_earlier_parts.saturating_add(self.sheets.saturating_mul(self.longest_path))
    }
}

/// What the sheets of ods take once each is a full rectangle. Empty cells after the last filled one take nothing.
#[derive(Default)]
struct Repeats {
    bytes: u64,
    found: OdsSheets,
    sheets: usize,
    sheet: Extent,
    cell: Option<OpenCell>,
}

#[derive(Default)]
struct Extent {
    /// Those that the current row and cell stand for.
    rows: std::ops::Range<u64>,
    columns: std::ops::Range<u64>,
    first_row: Option<u64>,
    width: u64,
    area: u64,
}

#[derive(Default)]
struct OpenCell {
    has_value: bool,
    has_formula: bool,
    has_children: bool,
    text: u64,
    /// The rows and the columns that it is merged over.
    span: [u64; 2],
}

impl Repeats {
    fn note(&mut self, event: &Event<'_>, expansion: &Expansion) -> Result<()> {
        let is_cell = |name: &str| matches!(name, "table:table-cell" | "table:covered-table-cell");
        let next = |before: &std::ops::Range<u64>, count| before.end..before.end.saturating_add(count);
        match (event, &mut self.cell) {
            (Event::End(tag), _) if is_cell(tag.name().as_ref()) => return self.end_cell(expansion),
            (Event::Start(tag), Some(cell)) => {
                let len = if tag.name().as_ref() == "text:s" { repeats(tag, "text:c")? } else { 1 };
                (cell.has_children, cell.text) = (true, cell.text.saturating_add(len));
            }
            (Event::Text(_) | Event::GeneralRef(_), Some(cell)) => {
                cell.text = cell.text.saturating_add(event.len() as u64)
            }
            (Event::Start(tag), None) => match tag.name().as_ref() {
                "table:table" => (self.sheets, self.sheet) = (self.sheets + 1, Extent::default()),
                "table:table-row" => {
                    self.sheet.rows = next(&self.sheet.rows, repeats(tag, "table:number-rows-repeated")?);
                    self.sheet.columns = 0..0;
                }
                name if is_cell(name) => {
                    self.sheet.columns = next(&self.sheet.columns, repeats(tag, "table:number-columns-repeated")?);
                    self.cell = Some(OpenCell::new(tag)?);
                }
                _ => {}
            },
            _ => {}
        }
        Ok(())
    }

    fn end_cell(&mut self, expansion: &Expansion) -> Result<()> {
        let Some(cell) = self.cell.take().filter(|cell| cell.has_value || cell.has_formula) else { return Ok(()) };
        let Extent { rows, columns, first_row, width, area } = &mut self.sheet;
        let is_within = rows.end <= MAX_ROWS && columns.end <= MAX_COLUMNS;
        ensure!(is_within, File, "a sheet is past the limit of {MAX_ROWS} rows and {MAX_COLUMNS} columns");
        let sheet = self.sheets.saturating_sub(1);
        if !cell.has_value && !cell.has_children && self.found.uncomputed.last().is_none_or(|&(last, _)| last != sheet)
        {
            self.found.uncomputed.push((sheet, (rows.start as u32, columns.start as u32)));
        }
        *width = columns.end.max(*width);
        let before = std::mem::replace(area, (rows.end - *first_row.get_or_insert(rows.start)) * *width);
        let copies = (rows.end - rows.start) * (columns.end - columns.start);
        let bytes = cell.text.saturating_mul(copies).saturating_add((*area - before) * CELL_BYTES);
        expansion.add(bytes)?;
        self.bytes += bytes;
        if cell.span != [1, 1] {
            let last = |first: u64, span: u64| first.saturating_add(span - 1).min(MAX_ROWS) as u32;
            for (row, column) in rows.clone().flat_map(|row| columns.clone().map(move |column| (row, column))) {
                let range =
                    Dimensions::new((row as u32, column as u32), (last(row, cell.span[0]), last(column, cell.span[1])));
                Limits::current().push(&mut self.found.merges, (sheet, range))?;
            }
        }
        Ok(())
    }
}

impl OpenCell {
    fn new(tag: &BytesStart<'_>) -> Result<Self> {
        let span = [repeats(tag, "table:number-rows-spanned")?, repeats(tag, "table:number-columns-spanned")?];
        let mut cell = Self { span, ..Self::default() };
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.map_err(damaged)?;
            let key: &str = attribute.key.as_ref();
            let (is_value, is_formula) = (key.starts_with("office:"), key == "table:formula");
            (cell.has_value, cell.has_formula) = (cell.has_value | is_value, cell.has_formula | is_formula);
            cell.text += if is_value || is_formula { attribute.value.len() as u64 } else { 0 };
        }
        Ok(cell)
    }
}

fn repeats(tag: &BytesStart<'_>, attribute: &str) -> Result<u64> {
    let Some(count) = tag.try_get_attribute(attribute).map_err(damaged)? else { return Ok(1) };
    let count = count.value.parse().ok().filter(|&count| count > 0);
    count.ok_or_else(|| damaged(format_args!("{attribute} is not a count")))
}
