//! `Talario\Internal\Tables`: making tables from files, rows and tensors, and reading them back.

mod few_rows;
mod formats;
mod schemas;

use std::borrow::Cow;
use std::cell::RefCell;

use talario::{DType, Result, Tensor};
use talario_core::limits::Limits;
use talario_core::{bail, ensure, error};
use talario_data::{Cell, Column, Conventions, DataFrame, FrameBuilder, Matcher, Values, folded, normalized};
use talario_io::{Sheet, Table, TableOptions};

use self::schemas::Provenances;
use super::cells::{self, CELL, NAMES, TYPES, column, entries, on_column, on_frame, text, texts};
use super::files::path;
use crate::method::{Method, Type};
use crate::settings;
use crate::value::{Input, Outcome, Reply, reply};
use crate::zend::Call;

type Builder = RefCell<Option<FrameBuilder>>;

pub fn methods() -> Vec<Method> {
    let typed = |method: Method| {
        let method = method.takes("types", Type::ARRAY).of(TYPES);
        let method = method.may_take("decimal", Type::STRING).may_take("dateFormat", Type::STRING);
        let method = method.takes_entries("missing").of("array<array-key, float|int|string>");
        method.may_take("yearsFrom", Type::INT).may_take("label", Type::STRING)
    };
    let reader = |name, returns, doc, body: fn(&Call<'_>) -> Outcome| {
        let method = typed(Method::new_static(name, returns, doc, body).takes("path", Type::STRING));
        let method = method.may_take("delimiter", Type::STRING).may_take("encoding", Type::STRING);
        method.may_take("header", Type::BOOL).may_take("sheet", Type::INT | Type::STRING)
    };
    let mut methods = vec![
        reader("read", Type::HANDLE, "Reads a table.", |call| {
            reply(talario_io::read_table(&path(call, "read")?, &options(call)?))
        }),
        reader("readText", Type::HANDLE, "The same, with text for each column that is not in `types`.", |call| {
            let mut options = options(call)?;
            options.as_text = true;
            reply(talario_io::read_table(&path(call, "read")?, &options))
        }),
        reader(
            "readNumbers",
            Type::HANDLE | Type::ARRAY,
            "A table, or the names, samples, labels and provenance of an all-numeric one.",
            read_numbers,
        )
        .returning("\\Talario\\Internal\\Handle|array{list<string>, \\Talario\\Tensor, ?\\Talario\\Tensor, \\Talario\\Internal\\Handle}"),
        Method::new_static("write", Type::VOID, "Replaces a file by a table, as CSV or Parquet.", |call| {
            reply(talario_io::write_table(&path(call, "write")?, call.held(1)?))
        })
        .takes("path", Type::STRING)
        .takes("frame", Type::HANDLE),
        Method::new_static("readNpy", Type::TENSOR, "Reads an NPY file onto the default device.", |call| {
            reply(talario_io::read_npy(&path(call, "read")?, &settings::device(None)?))
        })
        .takes("path", Type::STRING),
        typed(Method::new_static("begin", Type::HANDLE, "Starts a table that is given row by row.", |call| {
            let label = call.bytes(5).map(text).transpose()?;
            let builder = FrameBuilder::new(&cells::types(call.input(0))?, label, conventions(call, 1)?);
            Ok(Reply::handle(Builder::new(Some(builder))))
        })),
        Method::new_static(
            "addRow",
            Type::BOOL,
            "Adds a row. If it has an object, this returns false, or throws with `refuseObjects`.",
            add_row,
        )
        .takes("builder", Type::HANDLE)
        .takes("row", Type::ARRAY)
        .of("array<array-key, mixed>")
        .takes("number", Type::INT)
        .takes("refuseObjects", Type::BOOL),
        Method::new_static("finish", Type::HANDLE, "The table of those rows, with the types of more columns.", |call| {
            reply(take_builder(call)?.with_types(cells::types(call.input(1))?).finish())
        })
        .takes("builder", Type::HANDLE)
        .takes_entries("types")
        .of(TYPES),
        Method::new_static("keys", Type::ARRAY, "The keys that those rows have.", |call| {
            let builder = call.held::<Builder>(0)?.borrow();
            Ok(Reply::List(builder.as_ref().ok_or_else(finished)?.names().map(|name| name.to_owned().into()).collect()))
        })
        .takes("builder", Type::HANDLE)
        .returning("list<string>"),
        Method::new_static(
            "fromMatrix",
            Type::HANDLE,
            "A table of a matrix. With `classes`, its numbers become their names.",
            from_matrix,
        )
        .takes("matrix", Type::TENSOR)
        .takes("names", Type::ARRAY)
        .of(NAMES)
        .may_take("classes", Type::ARRAY)
        .of(NAMES)
        .may_take("provenance", Type::HANDLE),
        on_frame("join", Type::HANDLE, "With another's columns, in place of those of the same names.", |call| {
            let columns = call.held::<DataFrame>(1)?.columns().map(|(name, column)| (name, column.clone()));
            reply(call.held::<DataFrame>(0)?.with(columns))
        })
        .takes("other", Type::HANDLE),
        on_column("splice", Type::HANDLE, "With another's columns in the place of this one.", |call| {
            let columns = call.held::<DataFrame>(2)?.columns().map(|(name, column)| (name, column.clone()));
            reply(call.held::<DataFrame>(0)?.splice(&[cells::name(call, 1)?], columns))
        })
        .takes("other", Type::HANDLE),
        on_column("cells", Type::ARRAY, "Each cell.", |call| {
            Ok(Reply::List(Limits::current().collect(column(call)?.1.cells().map(Reply::from))?))
        })
        .returning("list<null|bool|int|float|string>"),
        on_frame("rows", Type::ARRAY, "Each row, keyed by column.", |call| {
            let frame = call.held::<DataFrame>(0)?;
            let row = |row| frame.columns().map(|(name, column)| (name.to_owned(), column.cell(row).into())).collect();
            Ok(Reply::List(Limits::current().collect((0..frame.rows()).map(row).map(Reply::Entries))?))
        })
        .returning("list<array<array-key, null|bool|int|float|string>>"),
        on_frame("samples", Type::TENSOR, "All cells as a float32 matrix.", |call| {
            reply(call.held::<DataFrame>(0)?.to_matrix(&settings::device(None)?).map(Tensor::new))
        }),
        on_frame("sparse", Type::ARRAY, "The same as compressed sparse rows: offsets, columns and values.", |call| {
            let ((offsets, places, values), device) =
                (call.held::<DataFrame>(0)?.to_sparse_rows()?, settings::device(None)?);
            Ok(Reply::List(vec![
                Tensor::from_slice(&offsets, offsets.len(), &device)?.into(),
                Tensor::from_slice(&places, places.len(), &device)?.into(),
                Tensor::from_slice(&values, values.len(), &device)?.into(),
            ]))
        })
        .returning("array{\\Talario\\Tensor, \\Talario\\Tensor, \\Talario\\Tensor}"),
        on_column("labels", Type::TENSOR, "A column of numbers as labels.", |call| {
            reply(call.held::<DataFrame>(0)?.to_labels(cells::name(call, 1)?, &settings::device(None)?).map(Tensor::new))
        }),
        on_column("categories", Type::ARRAY | Type::NULL, "The values that a text column may have.", |call| {
            let Some(categories) = column(call)?.1.categories()? else { return Ok(Reply::Null) };
            Ok(Reply::List(Limits::current().collect(categories.into_iter().map(Cell::Text).map(Reply::from))?))
        })
        .returning("?list<string>"),
        on_column("hasDeclaredCategories", Type::BOOL, "Whether they were given as a list of classes.", |call| {
            Ok(matches!(column(call)?.1.stored().0, Values::Text(texts) if texts.dictionary.is_declared).into())
        }),
        Method::new_static("match", Type::ARRAY, "The position of each text among the known ones.", match_texts)
            .takes("texts", Type::ARRAY)
            .of(NAMES)
            .takes("known", Type::ARRAY)
            .of(NAMES)
            .returning("list<?int>"),
        Method::new_static("normalForms", Type::ARRAY, "Each text trimmed and in NFC, and then folded.", normal_forms)
            .takes("texts", Type::ARRAY)
            .of(NAMES)
            .returning("list<array{string, string}>"),
    ];
    methods.extend(schemas::methods());
    methods
}

/// From `decimal` at this position, and `dateFormat`, `missing` and `yearsFrom` after it.
fn conventions(call: &Call<'_>, position: usize) -> Result<Conventions> {
    let mut conventions = cells::conventions(call, position)?;
    conventions.missing = cells::markers(call.input(position + 2))?;
    conventions.years_from = call.int(position + 3).map(cells::years_from).transpose()?;
    Ok(conventions)
}

fn options(call: &Call<'_>) -> Result<TableOptions> {
    let owned = |position| call.bytes(position).map(|bytes| text(bytes).map(str::to_owned)).transpose();
    let mut options = TableOptions::default();
    (options.types, options.conventions) = (cells::types(call.input(1))?, conventions(call, 2)?);
    (options.label, options.encoding, options.threads) = (owned(6)?, owned(8)?, talario::threads());
    options.header = matches!(call.input(9), Input::Scalar(_)).then(|| call.flag(9));
    options.sheet = match call.int(10) {
        Some(position @ 0..) => Some(Sheet::At(position as usize)),
        Some(position) => bail!(Argument, "sheet must be a name, or a position from 0, not {position}"),
        None => owned(10)?.map(Sheet::Named),
    };
    options.delimiter = match call.bytes(7) {
        None => None,
        Some(&[delimiter]) if delimiter.is_ascii() => Some(delimiter),
        Some(other) => bail!(Argument, "the delimiter must be one ASCII character, not '{}'", other.escape_ascii()),
    };
    Ok(options)
}

fn read_numbers(call: &Call<'_>) -> Outcome {
    Ok(match talario_io::read_numeric_table(&path(call, "read")?, &options(call)?, &settings::device(None)?)? {
        Table::Frame(frame) => frame.into(),
        Table::Tensors { names, samples, labels, provenance } => {
            let names = Reply::List(names.into_iter().map(Reply::from).collect());
            Reply::List(vec![
                names,
                samples.into(),
                labels.map_or(Reply::Null, Reply::from),
                Provenances::handle(provenance),
            ])
        }
    })
}

/// Bytes that are not UTF-8 are escaped, after a zero byte that keeps them apart from text.
fn comparable(input: Input<'_>) -> Result<Cow<'_, str>> {
    match input {
        Input::Bytes(bytes) if str::from_utf8(bytes).is_err() => Ok(format!("\0{bytes:?}").into()),
        _ => cells::text_of(input),
    }
}

fn match_texts(call: &Call<'_>) -> Outcome {
    let matcher = Matcher::new(cells::values(call.input(1), comparable)?.iter().map(AsRef::as_ref))?;
    let position = |text| Ok(matcher.find(&comparable(text)?)?.map_or(Reply::Null, Reply::from));
    Ok(Reply::List(cells::values(call.input(0), position)?))
}

fn normal_forms(call: &Call<'_>) -> Outcome {
    let forms = |text| {
        let text = comparable(text)?;
        Ok(Reply::List(vec![normalized(&text).into_owned().into(), folded(&text).into_owned().into()]))
    };
    Ok(Reply::List(cells::values(call.input(0), forms)?))
}

fn take_builder(call: &Call<'_>) -> Result<FrameBuilder> {
    call.held::<Builder>(0)?.take().ok_or_else(finished)
}

fn finished() -> talario::Error {
    error!(Argument, "this table is finished already")
}

fn add_row(call: &Call<'_>) -> Outcome {
    let Input::Array(row) = call.input(1) else { return Ok(false.into()) };
    if !call.flag(3) && row.keyed().any(|(_, value)| !CELL.contains(value.kind())) {
        return Ok(false.into());
    }
    // PDO's default gives each cell twice: by name, and then by position.
    let is_doubled = row.count() % 2 == 0
        && row
            .keyed()
            .enumerate()
            .all(|(at, (key, _))| if at % 2 == 0 { key.is_ok() } else { key == Err(at as i64 / 2) });
    let cells = entries(call.input(1), cells::cell)
        .map_err(|cause| error!(Argument, "in row {}, {cause}", cells::count(call, 2)))?;
    let cells = cells.iter().step_by(1 + usize::from(is_doubled)).map(|(name, cell)| (&**name, *cell));
    call.held::<Builder>(0)?.borrow_mut().as_mut().ok_or_else(finished)?.push_row(cells)?;
    Ok(true.into())
}

fn from_matrix(call: &Call<'_>) -> Outcome {
    let convert = || {
        let Some(matrix) = call.tensor(0) else { bail!(Argument, "a matrix is a tensor") };
        let dtype = match matrix.dtype() {
            DType::UInt8 => DType::Int64,
            dtype if dtype.is_float() => DType::Float32,
            dtype => dtype,
        };
        let (mut columns, names) = (Column::all_of(&matrix.detach().to_dtype(dtype)?.array())?, texts(call.input(1))?);
        ensure!(
            names.len() == columns.len(),
            Shape,
            "the tensor has {} columns, and not {}",
            columns.len(),
            names.len()
        );
        if let Input::Array(_) = call.input(2) {
            let classes = texts(call.input(2))?;
            columns.iter_mut().for_each(|column| *column = column.named(&cells::borrowed(&classes)));
        }
        let provenances = call.held::<Provenances>(3).ok();
        DataFrame::new(names.into_iter().zip(columns).map(|(name, column)| {
            let provenance = provenances.and_then(|all| all.columns.get(&*name)).cloned();
            (name, column.with_provenance(provenance.unwrap_or_default()))
        }))
    };
    reply(convert())
}
