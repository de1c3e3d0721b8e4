//! `Talario\Internal\Statistics`: what transformers and linear models learn from a table.

use talario::Result;
use talario_core::ensure;
use talario_core::limits::Limits;
use talario_data::features::{
    self, LeastSquares, LeastSquaresOptions, Moments, PrincipalComponents, TermLimits, ValueCounts, Vocabulary,
};

use super::cells::{self, CELL, FLOATS, column, floats, on_column, on_frame};
use super::encodings::{analyzer, takes_analyzer};
use crate::method::{Method, Type};
use crate::value::{Input, Outcome, Reply};
use crate::zend::Call;

const VALUES: &str = "list<bool|int|float|string>";

pub fn methods() -> Vec<Method> {
    vec![
        on_column("moments", Type::ARRAY, "The mean and the standard deviation.", |call| {
            let Moments { mean, std } = column(call).and_then(|(name, column)| features::moments(name, column))?;
            Ok(vec![mean, std].into())
        })
        .returning("array{float, float}"),
        on_column("quantiles", Type::ARRAY, "The value at each share.", |call| {
            let (name, column) = column(call)?;
            Ok(features::quantiles(name, column, &floats(call.input(2))?)?.into())
        })
        .takes("shares", Type::ARRAY)
        .of(FLOATS)
        .returning(FLOATS),
        on_column("extent", Type::ARRAY, "The share of missing cells, and the least and greatest number.", |call| {
            Ok(features::extent(column(call)?.1)?.to_vec().into())
        })
        .returning("array{float, float, float}"),
        on_column("distinct", Type::ARRAY, "The distinct values, in order.", |call| {
            values(&ValueCounts::new(column(call)?.1)?)
        })
        .returning(VALUES),
        on_column("categories", Type::ARRAY, "The `first` most frequent categories, and then the rest.", |call| {
            let mut counts = categories(call)?;
            counts.put_most_frequent_first(cells::count(call, 2))?;
            values(&counts)
        })
        .takes("first", Type::INT)
        .returning(VALUES),
        on_column("mode", CELL, "The most frequent category, or the least of those.", |call| {
            Ok(categories(call)?.mode().map_or(Reply::Null, |(value, _)| value.into()))
        }),
        on_column("typical", CELL, "The default fill for missing cells: the mode, if values repeat.", |call| {
            Ok(categories(call)?.typical()?.map_or(Reply::Null, Reply::from))
        }),
        on_column("leastSquares", Type::ARRAY, "Fits the column to the others.", least_squares)
            .takes("alpha", Type::FLOAT)
            .takes("fitIntercept", Type::BOOL)
            .may_take("isFromFloat32", Type::BOOL)
            .returning("array{coefficients: list<float>, intercept: float, means: list<float>}"),
        on_frame(
            "principalComponents",
            Type::ARRAY,
            "A number of axes, or enough for a share of the variance, or all.",
            principal_components,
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

fn categories<'a>(call: &Call<'a>) -> Result<ValueCounts<'a>> {
    ValueCounts::of_categories(column(call)?.1)
}

fn list<T: Into<Reply>>(items: impl IntoIterator<Item = T>) -> Result<Reply> {
    Limits::current().collect(items.into_iter().map(Into::into)).map(Reply::List)
}

pub fn float_list(numbers: &[f64]) -> Result<Reply> {
    list(numbers.iter().map(|&number| Reply::Scalar(number.into())))
}

fn values(counts: &ValueCounts<'_>) -> Outcome {
    Ok(list(counts.iter().map(|(value, _)| value))?)
}

fn least_squares(call: &Call<'_>) -> Outcome {
    let epsilon = if call.flag(4) { f32::EPSILON.into() } else { f64::EPSILON };
    let options = LeastSquaresOptions { alpha: cells::float(call.input(2))?, fit_intercept: call.flag(3), epsilon };
    let LeastSquares { coefficients, intercept, means } =
        features::least_squares(call.held(0)?, cells::name(call, 1)?, options)?;
    Ok(Reply::Map(vec![
        ("coefficients", float_list(&coefficients)?),
        ("intercept", Reply::Scalar(intercept.into())),
        ("means", float_list(&means)?),
    ]))
}

fn principal_components(call: &Call<'_>) -> Outcome {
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
    let PrincipalComponents { means, variances, axes } = features::principal_components(call.held(0)?, choose)?;
    let axes = Reply::List(axes.into_iter().map(|axis| float_list(&axis)).collect::<Result<_>>()?);
    Ok(Reply::Map(vec![("means", float_list(&means)?), ("variances", variances.into()), ("axes", axes)]))
}

fn vocabulary(call: &Call<'_>) -> Outcome {
    let (name, column) = column(call)?;
    let limits = TermLimits { texts: cells::count(call, 3)..=cells::count(call, 4), terms: cells::count(call, 5) };
    let vocabulary = Vocabulary::fit(name, column, &analyzer(call.input(2))?, &limits)?;
    let terms = list(vocabulary.terms().map(str::to_owned))?;
    Ok(Reply::Map(vec![("terms", terms), ("weights", float_list(vocabulary.weights())?)]))
}
