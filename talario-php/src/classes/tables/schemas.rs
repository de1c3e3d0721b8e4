//! The methods behind a model's `Schema`, and the provenance that tensors from a table carry for it.

use std::borrow::Cow;
use std::collections::HashMap;

use talario::Result;

use talario_data::{ColumnType, DataFrame, Field, Format, Provenance};

use super::{few_rows, formats, take_builder};
use crate::classes::cells::{self, TYPES, count, entries, on_frame};
use crate::method::{Method, Type};
use crate::value::{Input, Outcome, Reply, reply};
use crate::zend::Call;

const FORMATS: &str = "array<array-key, mixed>";

/// The provenance of each column of some tensors, the label's among them.
pub struct Provenances {
    pub columns: HashMap<String, Provenance>,
    depends_on_rows: bool,
}

impl Provenances {
    pub fn handle(columns: impl IntoIterator<Item = (String, Provenance)>) -> Reply {
        let columns: HashMap<_, _> = columns.into_iter().collect();
        Reply::handle(Self { depends_on_rows: columns.values().any(Provenance::depends_on_rows), columns })
    }

    fn changed(&self, change: impl Fn(&str, &Provenance) -> Result<Provenance>) -> Outcome {
        let columns = self.columns.iter().map(|(name, own)| Ok((name.clone(), change(name, own)?)));
        Ok(Self::handle(columns.collect::<Result<Vec<_>>>()?))
    }
}

pub fn methods() -> Vec<Method> {
    let with_schema =
        |method: Method| method.takes("types", Type::ARRAY).of(TYPES).may_take("formats", Type::ARRAY).of(FORMATS);
    let on_provenance = |name, returns, doc, body: fn(&Call<'_>) -> Outcome| {
        Method::new_static(name, returns, doc, body).takes("provenance", Type::HANDLE)
    };
    let maybe_handle = Type::HANDLE | Type::NULL;
    vec![
        with_schema(Method::new_static(
            "checkSchema",
            Type::VOID,
            "Throws unless these are types and formats.",
            |call| reply(Schema::new(call, 0).map(drop)),
        )),
        with_schema(on_frame(
            "conform",
            maybe_handle,
            "With these columns read as a model reads them, or null if nothing changes.",
            conform,
        )),
        with_schema(
            Method::new_static(
                "conformRows",
                Type::HANDLE,
                "The table of a builder's rows, read as a model's.",
                |call| reply(take_builder(call)?.conform(&Schema::new(call, 1)?.fields())),
            )
            .takes("builder", Type::HANDLE),
        ),
        with_schema(
            Method::new_static(
                "conformFewRows",
                maybe_handle,
                "The same for a few plain arrays, or else null.",
                |call| {
                    Ok(few_rows::read(call.input(0), &Schema::new(call, 1)?.fields())?.map_or(Reply::Null, Reply::from))
                },
            )
            .takes("rows", Type::ARRAY)
            .of("array<array-key, mixed>"),
        ),
        with_schema(
            Method::new_static(
                "isConforming",
                Type::BOOL,
                "Whether tensors hold what a model would read.",
                is_conforming,
            )
            .takes("provenance", maybe_handle)
            .takes("own", Type::ARRAY)
            .of(TYPES),
        ),
        on_frame("provenance", Type::HANDLE, "The formats of its columns, for its tensors to carry.", |call| {
            let columns = call.held::<DataFrame>(0)?.columns();
            Ok(Provenances::handle(columns.map(|(name, column)| (name.into(), column.provenance().without_spelling()))))
        }),
        Method::new_static(
            "formats",
            Type::ARRAY,
            "The formats of some columns of a table or a provenance.",
            saved_formats,
        )
        .takes("table", Type::HANDLE)
        .takes("columns", Type::ARRAY)
        .of(cells::NAMES)
        .returning(FORMATS),
        on_provenance(
            "withoutSpelling",
            maybe_handle,
            "Without the text of single cells, or null if it has none.",
            |call| {
                let provenances = call.held::<Provenances>(0)?;
                if provenances.depends_on_rows {
                    provenances.changed(|_, own| Ok(own.without_spelling()))
                } else {
                    Ok(Reply::Null)
                }
            },
        ),
        on_provenance("pickProvenance", maybe_handle, "The provenance of some rows, or null if it is the same.", pick)
            .takes("rows", Type::TENSOR | Type::INT)
            .may_take("length", Type::INT),
        on_provenance(
            "concatProvenance",
            Type::HANDLE,
            "The provenance of concatenated tensors, with these numbers of rows.",
            concat,
        )
        .takes("others", Type::ARRAY)
        .of("list<?\\Talario\\Internal\\Handle>")
        .takes("counts", Type::ARRAY)
        .of("list<int>"),
    ]
}

/// The arguments `types` and `formats`.
struct Schema<'a> {
    types: Vec<(Cow<'a, str>, ColumnType)>,
    formats: Option<HashMap<Cow<'a, str>, Format>>,
    /// For a column that has no entry in `formats`.
    plain: Format,
}

impl<'a> Schema<'a> {
    fn new(call: &Call<'a>, position: usize) -> Result<Self> {
        let kind =
            |name| if matches!(name, Input::Bytes(b"sparse")) { Ok(ColumnType::Sparse) } else { cells::kind(name) };
        let formats = match call.input(position + 1) {
            Input::Null => None,
            formats => Some(entries(formats, formats::from_saved)?.into_iter().collect()),
        };
        Ok(Self { types: entries(call.input(position), kind)?, formats, plain: Format::default() })
    }

    fn fields(&self) -> Vec<Field<'_>> {
        let format = |name: &str| self.formats.as_ref().map(|formats| formats.get(name).unwrap_or(&self.plain));
        self.types.iter().map(|(name, kind)| Field { name, kind: *kind, format: format(name) }).collect()
    }
}

fn conform(call: &Call<'_>) -> Outcome {
    let (frame, schema, mut changed) = (call.held::<DataFrame>(0)?, Schema::new(call, 1)?, Vec::new());
    for field in schema.fields() {
        let column = frame.column(field.name)?;
        if !field.accepts(column.kind(), column.provenance()) {
            changed.push((field.name, field.conform(column)?));
        }
    }
    if changed.is_empty() { Ok(Reply::Null) } else { reply(frame.with(changed)) }
}

fn is_conforming(call: &Call<'_>) -> Outcome {
    let (provenances, computed) = (call.held::<Provenances>(0).ok(), Provenance::default());
    let (own, schema) = (entries(call.input(1), cells::kind)?, Schema::new(call, 2)?);
    let accepts = |(field, (name, kind)): (&Field<'_>, &(Cow<'_, str>, ColumnType))| {
        let provenance = provenances.and_then(|all| all.columns.get(field.name));
        field.name == name && field.accepts(*kind, provenance.unwrap_or(&computed))
    };
    Ok((own.len() == schema.types.len() && schema.fields().iter().zip(&own).all(accepts)).into())
}

fn saved_formats(call: &Call<'_>) -> Outcome {
    let format = |name: &str| match call.held::<DataFrame>(0) {
        Ok(frame) => frame.column(name).map(|column| formats::to_saved(column.format())),
        Err(_) => Ok(call.held::<Provenances>(0)?.columns.get(name).and_then(|own| formats::to_saved(own.format()))),
    };
    let saved =
        cells::texts(call.input(1))?.into_iter().map(|name| Ok(format(&name)?.map(|saved| (name.into(), saved))));
    Ok(Reply::Entries(saved.filter_map(Result::transpose).collect::<Result<_>>()?))
}

/// `rows` is their positions, or the first of `length`.
fn pick(call: &Call<'_>) -> Outcome {
    let provenances = call.held::<Provenances>(0)?;
    if !provenances.depends_on_rows {
        return Ok(Reply::Null);
    }
    match call.tensor(1).map(|rows| rows.to_vec::<i64>()).transpose()? {
        Some(rows) => provenances.changed(|_, own| own.take(rows.iter().map(|&row| row as u32 as usize))),
        None => provenances.changed(|_, own| own.take(count(call, 1)..count(call, 1) + count(call, 2))),
    }
}

fn concat(call: &Call<'_>) -> Outcome {
    let (first, computed) = (call.held::<Provenances>(0)?, Provenance::default());
    let others = cells::values(call.input(1), |other| Ok(other.held::<Provenances>().ok()))?;
    let counts = cells::values(call.input(2), |count| Ok(cells::float(count)? as u32 as usize))?;
    first.changed(|name, _| {
        let parts = [Some(first)].into_iter().chain(others.iter().copied());
        let parts = parts.map(|part| part.and_then(|part| part.columns.get(name)).unwrap_or(&computed));
        Provenance::concat(name, &Vec::from_iter(parts.zip(&counts).map(|(part, &count)| (part, 0..count))))
    })
}
