//! The methods of `Talario\Internal\Trees` that fit.

use std::borrow::Cow;

use talario::{Result, Scalar};
use talario_core::limits::Limits;
use talario_core::{bail, error};
use talario_data::DataFrame;
use talario_trees::{Boosting, Ensemble, IsolationForest, Loss, MaxFeatures, RandomForest, TrainingSet};

use super::samples;
use crate::classes::cells;
use crate::method::{Method, Type};
use crate::value::{Input, Reply};
use crate::zend::Call;

pub fn methods() -> Vec<Method> {
    let fit = |name, doc, body: fn(Input<'_>, &Options<'_>) -> Result<Ensemble>| {
        let run = move |call: &Call<'_>| {
            Ok(Reply::handle(body(call.input(0), &Options(cells::entries(call.input(1), Ok)?))?))
        };
        let method = Method::new_static(name, Type::HANDLE, doc, run).takes("samples", Type::HANDLE);
        method.takes("options", Type::ARRAY).of("array<string, mixed>")
    };
    vec![
        fit("boost", "Boosted trees.", boost),
        fit("forest", "A random forest.", forest),
        fit("isolate", "An isolation forest.", isolate),
    ]
}

/// An estimator's settings, and what it learns from besides the samples.
struct Options<'a>(Vec<(Cow<'a, str>, Input<'a>)>);

impl<'a> Options<'a> {
    fn get(&self, name: &str) -> Input<'a> {
        self.0.iter().find(|own| own.0 == name).map_or(Input::Null, |own| own.1)
    }

    fn float(&self, name: &str) -> Result<f64> {
        cells::float(self.get(name))
    }

    fn count(&self, name: &str) -> Result<usize> {
        self.limit(name).ok_or_else(|| error!(Argument, "{name} must be an int"))
    }

    fn limit(&self, name: &str) -> Option<usize> {
        if let Input::Scalar(Scalar::Int(count)) = self.get(name) { Some(count.max(0) as usize) } else { None }
    }

    fn flag(&self, name: &str) -> bool {
        matches!(self.get(name), Input::Scalar(Scalar::Bool(true)))
    }

    fn max_features(&self) -> Result<MaxFeatures> {
        Ok(match self.get("maxFeatures") {
            Input::Null => MaxFeatures::Share(1.0),
            Input::Bytes(b"sqrt") => MaxFeatures::Sqrt,
            Input::Bytes(b"log2") => MaxFeatures::Log2,
            other => {
                self.limit("maxFeatures").map(MaxFeatures::Count).unwrap_or(MaxFeatures::Share(cells::float(other)?))
            }
        })
    }

    /// From a list, an int64 or float32 tensor, or a table of one column.
    fn numbers(&self, name: &str) -> Result<Option<Vec<f64>>> {
        let limits = Limits::current();
        match self.get(name) {
            Input::Null => return Ok(None),
            Input::Tensor(own) if own.dtype().is_float() => {
                limits.collect(own.to_vec::<f32>()?.into_iter().map(f64::from))
            }
            Input::Tensor(own) => limits.collect(own.to_vec::<i64>()?.into_iter().map(|number| number as f64)),
            list @ Input::Array(_) => cells::floats(list),
            table => {
                let Some((_, column)) = table.held::<DataFrame>()?.columns().next() else { return Ok(None) };
                limits.collect(column.cells().map(|cell| cell.number().unwrap_or(f64::NAN)))
            }
        }
        .map(Some)
    }

    fn rows(&self, name: &str) -> Result<Option<Vec<u32>>> {
        self.numbers(name)?.map(|rows| Limits::current().collect(rows.iter().map(|&row| row as u32))).transpose()
    }

    fn fit(&self, input: Input<'_>, fit: &dyn Fn(&TrainingSet<'_>) -> Result<Ensemble>) -> Result<Ensemble> {
        let (labels, mut weights) = (self.numbers("labels")?.unwrap_or_default(), self.numbers("weights")?);
        if let Some(by_class) = self.numbers("classWeights")? {
            let mut all = weights.map_or_else(|| Limits::current().filled(1.0, labels.len()), Ok)?;
            all.iter_mut().zip(&labels).for_each(|(own, &class)| *own *= by_class.get(class as usize).unwrap_or(&1.0));
            weights = Some(all);
        }
        let (rows, held_out) = (self.rows("rows")?, self.rows("heldOut")?.unwrap_or_default());
        let categorical = Vec::from_iter(cells::floats(self.get("categorical"))?.into_iter().map(|at| at as usize));
        let mut data = TrainingSet::new(samples(input)?, &labels);
        (data.classes, data.weights, data.categorical) = (self.limit("classes"), weights.as_deref(), &categorical);
        (data.rows, data.held_out) = (rows.as_deref(), &held_out);
        fit(&data)
    }
}

fn boost(samples: Input<'_>, options: &Options<'_>) -> Result<Ensemble> {
    let mut settings = Boosting::default();
    settings.loss = match options.get("loss") {
        Input::Null | Input::Bytes(b"squared_error") => Loss::SquaredError,
        Input::Bytes(b"absolute_error") => Loss::AbsoluteError,
        Input::Bytes(b"quantile") => Loss::Quantile(options.float("quantile")?),
        Input::Bytes(b"poisson") => Loss::Poisson,
        Input::Bytes(b"gamma") => Loss::Gamma,
        _ => bail!(Argument, "there is no such loss"),
    };
    settings.learning_rate = options.float("learningRate")?;
    settings.max_iter = options.count("maxIter")?;
    settings.max_leaf_nodes = options.limit("maxLeafNodes");
    settings.max_depth = options.limit("maxDepth");
    settings.min_samples_leaf = options.count("minSamplesLeaf")?;
    settings.l2_regularization = options.float("l2Regularization")?;
    settings.max_features = options.float("maxFeatures")?;
    settings.max_bins = options.count("maxBins")?;
    let directions = cells::floats(options.get("directions"))?;
    settings.monotonic_cst = directions.into_iter().map(|direction| direction as i8).enumerate().collect();
    settings.n_iter_no_change = options.count("nIterNoChange")?;
    settings.tol = options.float("tol")?;
    settings.seed = options.count("seed")? as u64;
    options.fit(samples, &|data| settings.fit(data))
}

fn forest(samples: Input<'_>, options: &Options<'_>) -> Result<Ensemble> {
    let mut settings = RandomForest::default();
    settings.n_estimators = options.count("nEstimators")?;
    settings.max_depth = options.limit("maxDepth");
    settings.min_samples_split = options.count("minSamplesSplit")?;
    settings.min_samples_leaf = options.count("minSamplesLeaf")?;
    settings.max_features = Some(options.max_features()?);
    settings.bootstrap = options.flag("bootstrap");
    settings.max_samples = options.limit("maxSamples");
    settings.seed = options.count("seed")? as u64;
    options.fit(samples, &|data| settings.fit(data))
}

fn isolate(input: Input<'_>, options: &Options<'_>) -> Result<Ensemble> {
    let mut settings = IsolationForest::default();
    settings.n_estimators = options.count("nEstimators")?;
    settings.max_samples = options.count("maxSamples")?;
    settings.max_features = options.max_features()?;
    settings.bootstrap = options.flag("bootstrap");
    settings.seed = options.count("seed")? as u64;
    settings.fit(samples(input)?)
}
