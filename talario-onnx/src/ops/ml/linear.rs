//! Linear models and support vector machines.

use smallvec::smallvec;
use talario_autograd::{ComputeMode, Functional as F, Tensor};
use talario_core::limits::Limits;
use talario_core::{Result, ensure};

use super::categories::Labels;
use super::scores::{Transform, classified, two_classes};
use super::{samples, uploaded};
use crate::ops::Operator;
use crate::ops::arguments::{choice, count};
use crate::{Call, Lowering, Node, multiple, single};

pub const OPERATORS: &[Operator] = &[
    ("LinearClassifier", 1..=1, linear_classifier),
    ("LinearRegressor", 1..=1, |node| {
        let (linear, transform) = (Linear::new(node, count(node, "targets", Some(1))?)?, Transform::new(node)?);
        single(move |call| transform.apply(linear.apply(call, &samples(call)?)?))
    }),
    ("SVMClassifier", 1..=1, svm_classifier),
    ("SVMRegressor", 1..=1, svm_regressor),
];

fn floats(node: &Node<'_>, name: &str) -> Result<Vec<f32>> {
    Ok(node.floats(name)?.unwrap_or_default().to_vec())
}

/// A row of coefficients for each output, and an intercept for each or for none.
struct Linear {
    outputs: usize,
    coefficients: Vec<f32>,
    intercepts: Vec<f32>,
}

impl Linear {
    fn new(node: &Node<'_>, outputs: usize) -> Result<Self> {
        Self { outputs, coefficients: floats(node, "coefficients")?, intercepts: floats(node, "intercepts")? }.checked()
    }

    fn checked(self) -> Result<Self> {
        let (outputs, coefficients, intercepts) = (self.outputs, self.coefficients.len(), self.intercepts.len());
        let fits = coefficients > 0 && coefficients.is_multiple_of(outputs) && [0, outputs].contains(&intercepts);
        ensure!(fits, File, "{coefficients} coefficients and {intercepts} intercepts for {outputs} outputs");
        Ok(self)
    }

    fn apply(&self, call: &Call<'_>, rows: &Tensor) -> Result<Tensor> {
        let weights = uploaded(call, "coefficients", &self.coefficients)?.reshape([self.outputs as i64, -1])?;
        let bias = (!self.intercepts.is_empty()).then(|| uploaded(call, "intercepts", &self.intercepts)).transpose()?;
        F::linear_with(rows, &weights, bias.as_ref())
    }
}

fn linear_classifier(node: &Node<'_>) -> Result<Lowering> {
    let (labels, transform) = (Labels::find(node, "classlabels")?, Transform::new(node)?);
    let is_binary = labels.len() == 2 && floats(node, "intercepts")?.len() == 1;
    ensure!(labels.len() > 1, File, "a single class");
    let linear = Linear::new(node, if is_binary { 1 } else { labels.len() })?;
    // It says how the model was fitted. The post_transform says what follows from that.
    node.ignore("multi_class");
    multiple(move |call| {
        let sums = linear.apply(call, &samples(call)?)?;
        classified(call, if is_binary { two_classes(sums, false)? } else { sums }, &labels, transform)
    })
}

#[derive(Clone, Copy, PartialEq)]
enum KernelType {
    Linear,
    Polynomial,
    Rbf,
    Sigmoid,
}

/// A kernel with its support vectors.
struct Kernel {
    kind: KernelType,
    /// Gamma, the constant term and the degree.
    parameters: [f32; 3],
    count: usize,
    vectors: Vec<f32>,
}

impl Kernel {
    fn new(node: &Node<'_>, count: usize) -> Result<Self> {
        use KernelType::{Linear, Polynomial, Rbf, Sigmoid};
        let kinds = [("LINEAR", Linear), ("POLY", Polynomial), ("RBF", Rbf), ("SIGMOID", Sigmoid)];
        let (parameters, vectors) = (floats(node, "kernel_params")?, floats(node, "support_vectors")?);
        ensure!(count > 0 && vectors.len().is_multiple_of(count), File, "{count} support vectors");
        let parameters = [0, 1, 2].map(|at| parameters.get(at).copied().unwrap_or(0.0));
        Ok(Self { kind: choice(node, "kernel_type", &kinds)?, parameters, count, vectors })
    }

    /// Its value for each sample and each support vector.
    fn apply(&self, call: &Call<'_>) -> Result<Tensor> {
        let vectors =
            uploaded(call, "vectors", &self.vectors)?.reshape([self.count, self.vectors.len() / self.count])?;
        let (rows, [gamma, constant, degree]) = (samples(call)?, self.parameters);
        let products = || F::linear(&rows, &vectors);
        match self.kind {
            KernelType::Linear => products(),
            KernelType::Polynomial => products()?.mul(gamma)?.add(constant)?.pow(degree),
            KernelType::Sigmoid => products()?.mul(gamma)?.add(constant)?.tanh(),
            KernelType::Rbf => {
                Tensor::cdist_with(&rows, &vectors, 2.0, ComputeMode::Differences)?.square()?.mul(-gamma)?.exp()
            }
        }
    }
}

fn svm_regressor(node: &Node<'_>) -> Result<Lowering> {
    let (kernel, transform) = (Kernel::new(node, count(node, "n_supports", None)?)?, Transform::new(node)?);
    let linear = Linear { outputs: 1, coefficients: floats(node, "coefficients")?, intercepts: floats(node, "rho")? }
        .checked()?;
    let is_one_class = node.flag("one_class", false)?;
    single(move |call| {
        let sums = linear.apply(call, &kernel.apply(call)?)?;
        transform.apply(if is_one_class { sums.gt(0)?.mul(2.0)?.sub(1.0)? } else { sums })
    })
}

/// A machine for each pair of classes votes for one of them.
fn svm_classifier(node: &Node<'_>) -> Result<Lowering> {
    let (labels, transform) = (Labels::find(node, "classlabels")?, Transform::new(node)?);
    let has_probabilities = !(floats(node, "prob_a")?.is_empty() && floats(node, "prob_b")?.is_empty());
    ensure!(!has_probabilities, File, "probabilities from prob_a and prob_b");
    let (sizes, given) = (node.ints("vectors_per_class")?.unwrap_or_default(), floats(node, "coefficients")?);
    let (classes, intercepts) = (labels.len(), floats(node, "rho")?);
    let fits =
        classes > 1 && sizes.len() == classes && sizes.iter().all(|&size| (0..=given.len() as i64).contains(&size));
    let total = if fits { sizes.iter().sum::<i64>() as usize } else { 0 };
    let fits = fits && given.len() == (classes - 1) * total && intercepts.len() == classes * (classes - 1) / 2;
    ensure!(fits, File, "vectors_per_class, coefficients or rho that do not fit {classes} classes");

    let limits = Limits::current();
    let owners = limits.collect((0..classes).flat_map(|class| std::iter::repeat_n(class, sizes[class] as usize)))?;
    let pairs =
        limits.collect((0..classes).flat_map(|first| (first + 1..classes).map(move |second| [first, second])))?;
    // A vector has a coefficient against each class but its own.
    let coefficient = |[first, second]: [usize; 2], vector: usize| match owners[vector] {
        owner if owner == first => given[(second - 1) * total + vector],
        owner if owner == second => given[first * total + vector],
        _ => 0.0,
    };
    let coefficients = limits.collect((0..pairs.len() * total).map(|at| coefficient(pairs[at / total], at % total)))?;
    let (kernel, linear) = (Kernel::new(node, total)?, Linear { outputs: pairs.len(), coefficients, intercepts });
    let [firsts, seconds] = [0, 1].map(|side| pairs.iter().map(|pair| pair[side] as i64).collect::<Vec<_>>());
    multiple(move |call| {
        let margins = linear.apply(call, &kernel.apply(call)?)?;
        let winners =
            uploaded(call, "firsts", &firsts)?.r#where(&margins.gt(0)?, &uploaded(call, "seconds", &seconds)?)?;
        let tally = Tensor::zeros([margins.size(0)?, classes], call.device())?;
        let votes = tally.scatter_add(1, &winners, &Tensor::ones_like(&margins)?)?;
        let scores = if classes == 2 { two_classes(margins, false)? } else { margins };
        Ok(smallvec![labels.at(call, &votes.argmax_with(1, false)?)?, transform.apply(scores)?])
    })
}
