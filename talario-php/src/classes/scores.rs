//! `Talario\Internal\Scores`: curves, thresholds and calibration. Unless it is a relevance, `actual` is 1 or 0.

use talario::{Result, Tensor};
use talario_core::error;
use talario_core::limits::Limits;
use talario_data::geometry::to_float64;
use talario_data::scores::{self, Objective, Thresholds};

use super::cells::{FLOATS, count, floats};
use super::geometry::numbers;
use super::statistics::float_list;
use crate::method::{Method, Type};
use crate::value::{Outcome, Reply};
use crate::zend::Call;

const TWO_LISTS: &str = "array{list<float>, list<float>}";
const THREE_LISTS: &str = "array{list<float>, list<float>, list<float>}";

pub fn methods() -> Vec<Method> {
    let list = |method: Method, name| method.takes(name, Type::TENSOR | Type::ARRAY).of(FLOATS);
    let on_pairs = |name, returns, doc, body: fn(&Call<'_>, &[f64], &[f64]) -> Outcome| {
        let run = move |call: &Call<'_>| body(call, &values(call, 0)?, &values(call, 1)?);
        list(list(Method::new_static(name, returns, doc, run), "actual"), "scores")
    };
    vec![
        on_pairs("rocAuc", Type::FLOAT, "The area under the ROC curve.", |_, actual, scores| {
            number(Thresholds::new(actual, scores)?.roc_auc())
        }),
        on_pairs("averagePrecision", Type::FLOAT, "The mean precision of the positive rows.", |_, actual, scores| {
            number(Thresholds::new(actual, scores)?.average_precision())
        }),
        on_pairs("rocCurve", Type::ARRAY, "False and true positive rates, and thresholds.", |call, actual, scores| {
            lists(&Thresholds::new(actual, scores)?.roc_curve(call.flag(2))?)
        })
        .takes("dropIntermediate", Type::BOOL)
        .returning(THREE_LISTS),
        on_pairs("precisionRecallCurve", Type::ARRAY, "Precisions, recalls and thresholds.", |call, actual, scores| {
            lists(&Thresholds::new(actual, scores)?.precision_recall_curve(call.flag(2))?)
        })
        .takes("dropIntermediate", Type::BOOL)
        .returning(THREE_LISTS),
        on_pairs("calibrationCurve", Type::ARRAY, "The true and the mean chance by bin.", |call, actual, scores| {
            lists(&scores::calibration_curve(actual, scores, count(call, 2), call.flag(3))?)
        })
        .takes("bins", Type::INT)
        .takes("byQuantile", Type::BOOL)
        .returning(TWO_LISTS),
        on_pairs("ndcg", Type::FLOAT, "The NDCG of one query.", |call, actual, scores| {
            number(scores::ndcg(actual, scores, count(call, 2))?)
        })
        .takes("k", Type::INT),
        on_pairs("recallAtK", Type::FLOAT, "The recall at k of one query.", |call, actual, scores| {
            number(scores::recall_at(actual, scores, count(call, 2))?)
        })
        .takes("k", Type::INT),
        list(on_pairs("objective", Type::ARRAY, "A score, or the mean gain, at each threshold.", objective), "at")
            .takes("scoreOrGains", Type::STRING | Type::ARRAY)
            .of(FLOATS)
            .returning(FLOATS),
        on_pairs("sigmoid", Type::ARRAY, "The slope and intercept of Platt scaling.", |_, actual, scores| {
            Ok(scores::sigmoid(actual, scores)?.to_vec().into())
        })
        .returning("array{float, float}"),
        on_pairs("isotonic", Type::ARRAY, "The points of an isotonic regression.", |_, actual, scores| {
            lists(&scores::isotonic(actual, scores)?)
        })
        .returning(TWO_LISTS),
        ["xs", "ys", "places"].into_iter().fold(
            Method::new_static("interpolate", Type::TENSOR, "A line through points, on the CPU.", interpolate),
            list,
        ),
    ]
}

fn objective(call: &Call<'_>, actual: &[f64], scores: &[f64]) -> Outcome {
    let objective = match (call.bytes(3), floats(call.input(3))?.try_into()) {
        (Some(b"balanced_accuracy"), _) => Objective::BalancedAccuracy,
        (Some(b"f1"), _) => Objective::F1,
        (_, Ok(gains)) => Objective::Gain(gains),
        _ => return Err(error!(Argument, "the objective must be a known score, or four gains").into()),
    };
    let thresholds = Thresholds::new(actual, scores)?;
    let at = |threshold| thresholds.objective(objective, threshold);
    Ok(float_list(&Limits::current().collect(values(call, 2)?.into_iter().map(at))?)?)
}

fn interpolate(call: &Call<'_>) -> Outcome {
    let heights = scores::interpolate(&values(call, 0)?, &values(call, 1)?, &values(call, 2)?)?;
    let heights = Limits::current().collect(heights.into_iter().map(|height| height as f32))?;
    Ok(Tensor::from_slice(&heights, heights.len(), &talario::device("cpu")?)?.into())
}

/// An argument that is a tensor or a list, as float64.
pub fn values(call: &Call<'_>, position: usize) -> Result<Vec<f64>> {
    match call.tensor(position) {
        Some(tensor) => to_float64(&numbers(tensor)?),
        None => floats(call.input(position)),
    }
}

fn number(value: f64) -> Outcome {
    Ok(Reply::Scalar(value.into()))
}

fn lists(lists: &[Vec<f64>]) -> Outcome {
    Ok(Reply::List(lists.iter().map(|list| float_list(list)).collect::<Result<_>>()?))
}
