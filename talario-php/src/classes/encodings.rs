//! `Talario\Internal\Encodings`: what fitted transformers do to a table.

use std::borrow::Cow;
use std::collections::HashMap;

use talario::Result;
use talario_core::limits::Limits;
use talario_core::{bail, ensure};
use talario_data::features::{self, Analyzer, Unknown, Vocabulary};
use talario_data::{Column, DataFrame};

use super::cells::{self, FLOATS, NAMES, borrowed, column, entries, floats, on_column, on_frame, texts};
use crate::method::{Method, Type};
use crate::value::{Input, Outcome, Reply, reply};
use crate::zend::Call;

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
        .of("list<bool|int|float|string>")
        .may_take("unknown", Type::INT),
        on_frame("ordinal", Type::HANDLE, "The same for several columns.", ordinal)
            .takes("categories", Type::ARRAY)
            .of("array<array-key, list<bool|int|float|string>>")
            .may_take("unknown", Type::INT),
        on_frame(
            "oneHot",
            Type::HANDLE,
            "Spreads columns over slots. Without names, they stay one sparse column.",
            one_hot,
        )
        .takes("columns", Type::ARRAY)
        .of("array<array-key, array{categories: list<bool|int|float|string>, slots: int, names: ?list<string>}>")
        .takes("refuseUnknown", Type::BOOL),
        on_frame("dateParts", Type::HANDLE, "Replaces columns of dates by these parts of them.", date_parts)
            .takes("columns", Type::ARRAY)
            .of(NAMES)
            .takes("parts", Type::ARRAY)
            .of(NAMES)
            .takes("oneHot", Type::ARRAY)
            .of(NAMES)
            .takes("cyclical", Type::ARRAY)
            .of(NAMES),
        Method::new_static("index", Type::HANDLE, "Prepares a vocabulary for use.", |call| {
            Ok(Reply::handle(Vocabulary::new(borrowed(&texts(call.input(0))?), floats(call.input(1))?)?))
        })
        .takes("terms", Type::ARRAY)
        .of(NAMES)
        .takes("weights", Type::ARRAY)
        .of(FLOATS),
        takes_analyzer(
            on_frame("tfidf", Type::HANDLE, "Replaces columns of text by sparse vectors.", tfidf)
                .takes("vocabularies", Type::ARRAY)
                .of("array<array-key, \\Talario\\Internal\\Handle>"),
        )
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

/// The call's table, with each column in `settings` replaced by the columns that `encode` makes of it. They are
/// replaced in one go, since a new table for each column would take quadratic time.
fn replace<'a, T>(
    call: &Call<'_>,
    settings: impl IntoIterator<Item = (Cow<'a, str>, T)>,
    encode: impl Fn(&str, &Column, T) -> Result<Vec<(String, Column)>>,
) -> Outcome {
    let (frame, limits, mut replacements) = (call.held::<DataFrame>(0)?, Limits::current(), HashMap::new());
    for entry in limits.iter(settings) {
        let (name, settings) = entry?;
        let columns = encode(&name, frame.column(&name)?, settings)?;
        replacements.insert(name, columns);
    }
    let columns = frame.columns().flat_map(|(name, column)| match replacements.get(name) {
        Some(columns) => columns.iter().map(|(name, column)| (name.as_str(), column.clone())).collect(),
        None => vec![(name, column.clone())],
    });
    // Starting from a table keeps the number of rows where no column is left.
    reply(frame.select(&[])?.with(columns))
}

fn rescale(call: &Call<'_>) -> Outcome {
    replace(call, entries(call.input(1), floats)?, |name, column, step| {
        let Ok(step) = step[..].try_into() else { bail!(Argument, "a step has a centre, a scale and an offset") };
        Ok(vec![(name.into(), features::rescaled(name, column, step)?)])
    })
}

fn positions(call: &Call<'_>) -> Outcome {
    number_columns(call, vec![(column(call)?.0.into(), call.input(2))], call.int(3))
}

fn ordinal(call: &Call<'_>) -> Outcome {
    number_columns(call, entries(call.input(1), Ok)?, call.int(2))
}

fn number_columns(call: &Call<'_>, categories: Vec<(Cow<'_, str>, Input<'_>)>, unknown: Option<i64>) -> Outcome {
    replace(call, categories, |name, column, categories| {
        let (categories, unknown) =
            (cells::values(categories, cells::cell)?, unknown.map_or(Unknown::Refuse, Unknown::Use));
        Ok(vec![(name.into(), features::positions(name, column, &categories, unknown)?)])
    })
}

fn one_hot(call: &Call<'_>) -> Outcome {
    let unknown = if call.flag(2) { Unknown::Refuse } else { Unknown::Ignore };
    replace(call, entries(call.input(1), Ok)?, |name, column, settings| {
        let Input::Array(settings) = settings else { bail!(Argument, "the encoding of '{name}' must be an array") };
        let positions =
            features::positions(name, column, &cells::values(settings.get("categories"), cells::cell)?, unknown)?;
        let slots = cells::float(settings.get("slots"))? as usize;
        if matches!(settings.get("names"), Input::Null) {
            return Ok(vec![(name.into(), features::sparse_one_hot(&positions, slots)?)]);
        }
        let names = texts(settings.get("names"))?;
        ensure!(names.len() == slots, Argument, "there are {} names for {slots} slots", names.len());
        Ok(names.into_iter().map(Into::into).zip(features::one_hot(name, &positions, slots)?).collect())
    })
}

fn date_parts(call: &Call<'_>) -> Outcome {
    let (parts, one_hot, cyclical) = (texts(call.input(2))?, texts(call.input(3))?, texts(call.input(4))?);
    replace(call, texts(call.input(1))?.into_iter().map(|name| (name, ())), |name, column, ()| {
        let mut columns = Vec::new();
        for part in &parts {
            columns.push((format!("{name}_{part}"), features::date_part(name, column, part)?));
        }
        for part in &one_hot {
            let indicators = features::one_hot_date_part(name, column, part)?;
            columns.extend(indicators.into_iter().map(|(value, own)| (format!("{name}_{part}_{value}"), own)));
        }
        for part in &cyclical {
            let names = ["sin", "cos"].map(|wave| format!("{name}_{part}_{wave}"));
            columns.extend(names.into_iter().zip(features::cyclical_date_part(name, column, part)?));
        }
        Ok(columns)
    })
}

fn tfidf(call: &Call<'_>) -> Outcome {
    let analyzer = analyzer(call.input(2))?;
    replace(call, entries(call.input(1), Input::held::<Vocabulary>)?, |name, column, vocabulary| {
        Ok(vec![(name.into(), vocabulary.apply(name, column, &analyzer, call.flag(3))?)])
    })
}

fn project(call: &Call<'_>) -> Outcome {
    let (frame, columns) = (call.held::<DataFrame>(0)?, texts(call.input(1))?);
    let (names, axes): (Vec<_>, Vec<_>) = entries(call.input(3), floats)?.into_iter().unzip();
    let columns = borrowed(&columns);
    let projected = features::project(&frame.select(&columns)?, &floats(call.input(2))?, &axes)?;
    reply(frame.splice(&columns, names.into_iter().zip(projected)))
}
