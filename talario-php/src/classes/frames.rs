//! `Talario\Internal\Frames`: the operations on a table.

mod relational;

use talario::{Result, Scalar};
use talario_core::limits::Limits;
use talario_core::{bail, ensure, error};
use talario_data::{DataFrame, Splitter};

use super::cells::{self, NAMES, TYPES, borrowed, count, entries, texts};
use crate::method::{Method, Type};
use crate::value::{Input, Outcome, Reply, reply};
use crate::zend::Call;

const ANYTHING: &str = "array<array-key, mixed>";

/// A method from a table and more arguments to another table. Its errors start with its name.
fn operation(name: &'static str, doc: &'static str, body: fn(&DataFrame, &Call<'_>) -> Result<DataFrame>) -> Method {
    let run = move |call: &Call<'_>| reply(body(call.held(0)?, call).map_err(|error| error.in_op(name)));
    Method::new_static(name, Type::HANDLE, doc, run).takes("frame", Type::HANDLE)
}

fn property(name: &'static str, returns: Type, doc: &'static str, body: fn(&DataFrame) -> Reply) -> Method {
    Method::new_static(name, returns, doc, move |call| Ok(body(call.held(0)?))).takes("frame", Type::HANDLE)
}

fn by_name<T: Copy>(entries: &[(impl AsRef<str>, T)]) -> Vec<(&str, T)> {
    entries.iter().map(|(name, value)| (name.as_ref(), *value)).collect()
}

pub fn methods() -> Vec<Method> {
    let with = |method: Method, name, detail| method.takes(name, Type::ARRAY).of(detail);
    let mut methods = vec![
        property("count", Type::INT, "The number of rows.", |frame| frame.rows().into()),
        property("width", Type::INT, "The number of features in a row.", |frame| frame.width().into()),
        property("show", Type::STRING, "The first rows as text.", |frame| frame.to_string().into()),
        property("schema", Type::ARRAY, "The type of each column.", |frame| {
            Reply::Entries(
                frame.columns().map(|(name, column)| (name.into(), column.kind().to_string().into())).collect(),
            )
        })
        .returning(TYPES),
        with(
            operation("select", "Only these columns.", |frame, call| frame.select(&borrowed(&texts(call.input(1))?))),
            "columns",
            NAMES,
        ),
        with(
            operation("drop", "All other columns.", |frame, call| frame.drop(&borrowed(&texts(call.input(1))?))),
            "columns",
            NAMES,
        ),
        with(operation("rename", "With new names.", rename), "names", NAMES),
        with(operation("cast", "With new types.", cast), "types", TYPES)
            .may_take("decimal", Type::STRING)
            .may_take("dateFormat", Type::STRING),
        with(
            operation("dropMissing", "The rows with a value in each of these columns.", drop_missing),
            "columns",
            NAMES,
        ),
        with(
            operation("fillMissing", "With a value for the missing cells of each column.", fill_missing),
            "values",
            ANYTHING,
        ),
        with(
            operation("filter", "The rows that pass a test.", filter)
                .takes("column", Type::STRING)
                .takes("operator", Type::STRING),
            "values",
            ANYTHING,
        ),
        with(with(operation("sort", "In order of some columns.", sort), "columns", NAMES), "descending", "list<bool>"),
        with(operation("concat", "With the rows of others.", concat), "others", "list<\\Talario\\Internal\\Handle>"),
        operation("describe", "Statistics of each column.", |frame, _| frame.describe()),
        operation("slice", "A view of some rows.", |frame, call| {
            Ok(frame.slice(count(call, 1)..count(call, 1) + count(call, 2)))
        })
        .takes("offset", Type::INT)
        .takes("length", Type::INT),
        operation("take", "The rows at these positions.", take).takes("rows", Type::TENSOR),
        Method::new_static(
            "partition",
            Type::ARRAY,
            "The positions of two parts: `size` rows and the rest, or outside and within one of `size` folds.",
            partition,
        )
        .takes("rows", Type::HANDLE | Type::INT)
        .takes("seed", Type::INT | Type::NULL)
        .takes("size", Type::INT)
        .may_take("fold", Type::INT)
        .returning("array{\\Talario\\Tensor, \\Talario\\Tensor}"),
    ];
    methods.extend(relational::methods());
    methods
}

fn rename(frame: &DataFrame, call: &Call<'_>) -> Result<DataFrame> {
    let names = entries(call.input(1), cells::text_of)?;
    frame.rename(&Vec::from_iter(names.iter().map(|(old, new)| (&**old, &**new))))
}

fn cast(frame: &DataFrame, call: &Call<'_>) -> Result<DataFrame> {
    frame.cast(&by_name(&cells::types(call.input(1))?), &cells::conventions(call, 2)?)
}

fn drop_missing(frame: &DataFrame, call: &Call<'_>) -> Result<DataFrame> {
    frame.drop_missing(&borrowed(&texts(call.input(1))?))
}

fn fill_missing(frame: &DataFrame, call: &Call<'_>) -> Result<DataFrame> {
    frame.fill_missing(&by_name(&entries(call.input(1), cells::cell)?))
}

fn filter(frame: &DataFrame, call: &Call<'_>) -> Result<DataFrame> {
    let values = cells::values(call.input(3), cells::cell)?;
    frame.filter(cells::name(call, 1)?, cells::name(call, 2)?.parse()?, &values)
}

fn sort(frame: &DataFrame, call: &Call<'_>) -> Result<DataFrame> {
    let descends = |flag| match flag {
        Input::Scalar(Scalar::Bool(descends)) => Ok(descends),
        other => bail!(Argument, "a direction must be true or false, not {}", Input::kind_name(other)),
    };
    let (names, directions) = (texts(call.input(1))?, cells::values(call.input(2), descends)?);
    let (given, columns) = (directions.len(), names.len());
    ensure!(given == columns, Argument, "there are {given} directions for {columns} columns");
    frame.sort(&Vec::from_iter(borrowed(&names).into_iter().zip(directions)))
}

fn concat(frame: &DataFrame, call: &Call<'_>) -> Result<DataFrame> {
    frame.concat(&cells::values(call.input(1), Input::held)?)
}

fn take(frame: &DataFrame, call: &Call<'_>) -> Result<DataFrame> {
    let Some(rows) = call.tensor(1) else { bail!(Argument, "the rows must be a tensor") };
    let position = |row: i64| u32::try_from(row).map_err(|_| error!(Index, "row {row} is out of range"));
    frame.take(&Limits::current().try_collect(rows.to_vec()?.into_iter().map(position))?)
}

/// The first argument is the number of rows, or to stratify, a table whose first column has their classes.
fn partition(call: &Call<'_>) -> Outcome {
    let seed = call.int(1).map(|seed| seed as u64);
    let splitter = match call.int(0) {
        Some(_) => Splitter::try_new(count(call, 0) as u32, seed)?,
        None => {
            let classes = call.held::<DataFrame>(0)?.columns().next();
            Splitter::try_stratified(classes.ok_or_else(|| error!(Argument, "there is no column of classes"))?.1, seed)?
        }
    };
    let parts = match call.int(3) {
        Some(_) => splitter.try_fold(count(call, 3), count(call, 2))?,
        None => splitter.try_split(count(call, 2))?,
    };
    super::splits::parts([&parts[0], &parts[1]])
}
