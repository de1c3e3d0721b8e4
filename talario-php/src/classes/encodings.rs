//! `Talario\Internal\Encodings`: what fitted transformers do to a table.

use talario::Result;
use talario_core::{bail, ensure};
use talario_data::features::{self, Analyzer, Vocabulary};
use talario_data::{Cell, Column, DataFrame};

use super::cells::{self, FLOATS, NAMES, column, entries, floats, on_column, on_frame, texts};
use crate::method::{Method, Type};
use crate::value::{Input, Outcome, Reply, reply};
use crate::zend::Call;

const CATEGORIES: &str = "list<bool|int|float|string>";

pub fn methods() -> Vec<Method> {
    vec![
        on_frame("rescale", Type::HANDLE, "Applies the centre, scale and offset of each of some columns.", rescale)
            .takes("steps", Type::ARRAY)
            .of("array<array-key, array{float, float, float}>"),
        on_column(
            "positions",
            Type::HANDLE,
            "Numbers the cells by category. Any other gets `unknown`, or is an error.",
            positions,
        )
        .takes("categories", Type::ARRAY)
        .of(CATEGORIES)
        .may_take("unknown", Type::INT),
        on_column(
            "oneHot",
            Type::HANDLE,
            "Spreads it over slots, as one sparse column if they have no names.",
            one_hot,
        )
        .takes("categories", Type::ARRAY)
        .of(CATEGORIES)
        .takes("slots", Type::INT)
        .may_take("names", Type::ARRAY)
        .of(NAMES),
        on_column("dateParts", Type::HANDLE, "Replaces dates by these parts of them.", date_parts)
            .takes("parts", Type::ARRAY)
            .of(NAMES),
        Method::new_static("index", Type::HANDLE, "Prepares a vocabulary for use.", |call| {
            let terms = texts(call.input(0))?;
            Ok(Reply::handle(Vocabulary::new(terms.iter().map(AsRef::as_ref), floats(call.input(1))?)?))
        })
        .takes("terms", Type::ARRAY)
        .of(NAMES)
        .takes("weights", Type::ARRAY)
        .of(FLOATS),
        takes_analyzer(on_column("tfidf", Type::HANDLE, "Replaces texts by sparse vectors.", |call| {
            let (name, column) = column(call)?;
            let vectors = call.held::<Vocabulary>(3)?.apply(name, column, &analyzer(call.input(2))?, call.flag(4))?;
            reply(call.held::<DataFrame>(0)?.with([(name, vectors)]))
        }))
        .takes("vocabulary", Type::HANDLE)
        .takes("sublinear", Type::BOOL),
        on_frame("project", Type::HANDLE, "Replaces columns by their projections on some axes.", project)
            .takes("columns", Type::ARRAY)
            .of(NAMES)
            .takes("means", Type::ARRAY)
            .of(FLOATS)
            .takes("axes", Type::ARRAY)
            .of("array<string, list<float>>"),
    ]
}

pub fn takes_analyzer(method: Method) -> Method {
    let shape = "array{byCharacters: bool, lowercase: bool, shortest: int, longest: int, stopWords: list<string>}";
    method.takes("analyzer", Type::ARRAY).of(shape)
}

pub fn analyzer(settings: Input<'_>) -> Result<Analyzer> {
    let Input::Array(settings) = settings else { bail!(Argument, "an analyzer is an array") };
    let number = |key| cells::float(settings.get(key)).map(|number| number as usize);
    Ok(Analyzer {
        by_characters: number("byCharacters")? == 1,
        lowercase: number("lowercase")? == 1,
        lengths: number("shortest")?..=number("longest")?,
        stop_words: texts(settings.get("stopWords"))?.into_iter().map(Into::into).collect(),
    })
}

fn rescale(call: &Call<'_>) -> Outcome {
    let (frame, steps) = (call.held::<DataFrame>(0)?, entries(call.input(1), floats)?);
    let rescaled = steps.iter().map(|(name, step)| {
        let Ok(step) = step[..].try_into() else { bail!(Argument, "a step has a centre, a scale and an offset") };
        Ok((&**name, features::rescaled(name, frame.column(name)?, step)?))
    });
    reply(frame.with(rescaled.collect::<Result<Vec<_>>>()?))
}

fn numbered(call: &Call<'_>) -> Result<Column> {
    let (name, column) = column(call)?;
    features::positions(name, column, &cells::values(call.input(2), cells::cell)?)
}

fn positions(call: &Call<'_>) -> Outcome {
    let ((name, column), found) = (column(call)?, numbered(call)?);
    let settle = |(row, (cell, position)): (usize, (Cell<'_>, Cell<'_>))| match (cell, position, call.int(3)) {
        (Cell::Missing, ..) => Ok(Cell::Missing),
        (_, Cell::Int(position), _) | (_, _, Some(position)) => Ok(Cell::Int(position)),
        _ => bail!(Argument, "in row {row} of column '{name}', '{cell}' is not among the known values"),
    };
    let settled: Vec<_> = (1..).zip(column.cells().zip(found.cells())).map(settle).collect::<Result<_>>()?;
    reply(call.held::<DataFrame>(0)?.with([(name, Column::of(found.kind(), settled)?)]))
}

fn one_hot(call: &Call<'_>) -> Outcome {
    let encode = || {
        let (name, slots, sparse) =
            (cells::name(call, 1)?, cells::count(call, 3), matches!(call.input(4), Input::Null));
        let names = if sparse { vec![name.into()] } else { texts(call.input(4))? };
        ensure!(sparse || names.len() == slots, Argument, "there are {} names for {slots} slots", names.len());
        call.held::<DataFrame>(0)?
            .splice(&[name], names.into_iter().zip(features::one_hot(&numbered(call)?, slots, sparse)?))
    };
    reply(encode())
}

fn date_parts(call: &Call<'_>) -> Outcome {
    let ((name, column), parts) = (column(call)?, texts(call.input(2))?);
    let parts = parts.iter().map(|part| Ok((format!("{name}_{part}"), features::date_part(name, column, part)?)));
    reply(call.held::<DataFrame>(0)?.splice(&[name], parts.collect::<Result<Vec<_>>>()?))
}

fn project(call: &Call<'_>) -> Outcome {
    let (frame, columns) = (call.held::<DataFrame>(0)?, texts(call.input(1))?);
    let (names, axes): (Vec<_>, Vec<_>) = entries(call.input(3), floats)?.into_iter().unzip();
    let columns = cells::borrowed(&columns);
    let projected = features::project(&frame.select(&columns)?, &floats(call.input(2))?, &axes)?;
    reply(frame.splice(&columns, names.into_iter().zip(projected)))
}
