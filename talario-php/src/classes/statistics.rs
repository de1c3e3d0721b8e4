//! `Talario\Internal\Statistics`: what transformers and linear models learn from a table.

use talario::Result;
use talario_core::ensure;
use talario_data::features::{self, LeastSquares, Moments, Principal, TermLimits, Ties, Vocabulary};

use super::cells::{self, FLOATS, column, floats, on_column, on_frame};
use super::encodings::{analyzer, takes_analyzer};
use crate::method::{Method, Type};
use crate::value::{Input, Outcome, Reply};
use crate::zend::Call;

pub fn methods() -> Vec<Method> {
    vec![
        on_column("moments", Type::ARRAY, "The mean and the variance.", |call| {
            let Moments { mean, variance } = column(call).and_then(|(name, column)| features::moments(name, column))?;
            Ok(vec![mean, variance].into())
        })
        .returning("array{float, float}"),
        on_column("quantiles", Type::ARRAY, "The value at each share.", |call| {
            let (name, column) = column(call)?;
            Ok(features::quantiles(name, column, &floats(call.input(2))?)?.into())
        })
        .takes("shares", Type::ARRAY)
        .of(FLOATS)
        .returning(FLOATS),
        on_column("commonest", Type::ARRAY, "The most frequent values, or else the least, in order.", commonest)
            .takes("limit", Type::INT)
            .returning("list<bool|int|float|string>"),
        on_column(
            "byFrequency",
            Type::ARRAY,
            "The most frequent values, or else the greatest; and the rest.",
            by_frequency,
        )
        .takes("limit", Type::INT)
        .returning("array{list<bool|int|float|string>, list<bool|int|float|string>}"),
        on_column("leastSquares", Type::ARRAY, "Fits the column to the others.", least_squares)
            .takes("alpha", Type::FLOAT)
            .takes("fitIntercept", Type::BOOL)
            .returning("array{coefficients: list<float>, intercept: float, means: list<float>}"),
        on_frame(
            "principal",
            Type::ARRAY,
            "A number of axes, or enough for a share of the variance, or all.",
            principal,
        )
        .takes("keep", Type::INT | Type::FLOAT | Type::NULL)
        .returning("array{means: list<float>, variances: list<float>, axes: list<list<float>>}"),
        takes_analyzer(on_column("vocabulary", Type::ARRAY, "The terms and their weights.", vocabulary))
            .takes("leastTexts", Type::INT)
            .takes("mostTexts", Type::INT)
            .takes("mostTerms", Type::INT)
            .returning("array{terms: list<string>, weights: list<float>}"),
    ]
}

fn commonest(call: &Call<'_>) -> Outcome {
    let [kept, _] = features::most_frequent(column(call)?.1, cells::count(call, 2), Ties::Least);
    Ok(kept.into())
}

fn by_frequency(call: &Call<'_>) -> Outcome {
    let parts = features::most_frequent(column(call)?.1, cells::count(call, 2), Ties::Greatest);
    Ok(Reply::List(parts.map(Reply::from).into()))
}

fn least_squares(call: &Call<'_>) -> Outcome {
    let LeastSquares { coefficients, intercept, means } =
        features::least_squares(call.held(0)?, cells::name(call, 1)?, cells::float(call.input(2))?, call.flag(3))?;
    Ok(Reply::Map(vec![
        ("coefficients", coefficients.into()),
        ("intercept", Reply::Scalar(intercept.into())),
        ("means", means.into()),
    ]))
}

fn principal(call: &Call<'_>) -> Outcome {
    let choose = |variances: &[f64]| -> Result<usize> {
        let count = match call.input(1) {
            Input::Null => variances.len(),
            _ if call.int(1).is_some() => cells::count(call, 1),
            share => {
                let wanted = cells::float(share)? * variances.iter().sum::<f64>();
                let reached =
                    variances.iter().scan(0.0, |sum, variance| Some(*sum + variance).inspect(|next| *sum = *next));
                (1 + reached.take_while(|&sum| sum <= wanted).count()).min(variances.len())
            }
        };
        ensure!(
            count <= variances.len(),
            Argument,
            "these rows and columns have {} components, not {count}",
            variances.len()
        );
        Ok(count)
    };
    let Principal { means, variances, axes } = features::principal_components(call.held(0)?, choose)?;
    let axes = Reply::List(axes.into_iter().map(Reply::from).collect());
    Ok(Reply::Map(vec![("means", means.into()), ("variances", variances.into()), ("axes", axes)]))
}

fn vocabulary(call: &Call<'_>) -> Outcome {
    let (name, column) = column(call)?;
    let limits = TermLimits { texts: cells::count(call, 3)..=cells::count(call, 4), terms: cells::count(call, 5) };
    let vocabulary = Vocabulary::fit(name, column, &analyzer(call.input(2))?, &limits)?;
    let (terms, weights): (_, Vec<_>) =
        vocabulary.entries().map(|(term, weight)| (Reply::from(term.to_owned()), weight)).unzip();
    Ok(Reply::Map(vec![("terms", Reply::List(terms)), ("weights", weights.into())]))
}
