//! `Talario\Internal\RegressionMetrics`: how far predicted numbers are from the actual ones.

use talario::{Result, Tensor};
use talario_data::residuals::Residuals;

use super::cells::FLOATS;
use super::scores::values;
use crate::method::{Method, Type};
use crate::value::{Outcome, Reply};
use crate::zend::Call;

pub fn methods() -> Vec<Method> {
    let metric = |name, doc, body: fn(&Call<'_>) -> Outcome| {
        let takes = |method: Method, name| method.takes(name, Type::TENSOR | Type::ARRAY).of(FLOATS);
        takes(takes(Method::new_static(name, Type::FLOAT, doc, body), "actual"), "predicted")
    };
    vec![
        metric("meanAbsolute", "The mean absolute error.", |call| measure(call, |all| all.mean_absolute())),
        metric("meanSquare", "The mean squared error.", |call| measure(call, |all| all.mean_square())),
        metric("rootMeanSquare", "The root mean squared error.", |call| measure(call, |all| all.root_mean_square())),
        metric("meanRelative", "The mean absolute percentage error.", |call| measure(call, |all| all.mean_relative())),
        metric("r2", "R², averaged over a tensor's columns.", |call| measure(call, |all| all.r2())),
    ]
}

fn measure(call: &Call<'_>, metric: fn(&Residuals<'_>) -> Result<f64>) -> Outcome {
    let targets = call.tensor(0).map_or(1, |tensor: &Tensor| tensor.array().shape().iter().skip(1).product());
    Ok(Reply::Scalar(metric(&Residuals::new(&values(call, 0)?, &values(call, 1)?, targets)?)?.into()))
}
