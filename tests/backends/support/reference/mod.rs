//! Each op written out plainly in float64, from PyTorch's documentation and with nothing of Talario's own.

mod arithmetic;
mod arranging;
mod images;
mod layers;
mod metric;
mod nd;
pub mod quantized;
mod rearranging;
mod reducing;
mod special;
mod statistics;
mod volumes;

pub use nd::{Nd, coordinates};
use talario::Scalar;
use talario_autograd::registry::{Op, Value};

use super::samples::Arg;

/// An argument's position, and a tensor's own in that argument.
pub type Place = (usize, usize);

/// An op's arguments, by name.
pub struct Call<'a> {
    pub op: &'a Op,
    pub args: &'a [Arg],
    /// Tensors among the arguments, and what is added to each of their elements.
    pub nudges: &'a [(Place, Vec<f64>)],
}

impl Call<'_> {
    /// What the op returns, or leaves in its first argument. `None` for an op that is random: `random.rs` tests those.
    pub fn evaluate(&self) -> Option<Vec<Nd>> {
        let name = self.name();
        let random = ["rand", "uniform", "normal", "bernoulli", "multinomial", "dropout", "standardGamma"];
        if random.iter().any(|start| name.starts_with(start)) && name != "normalize" {
            return None;
        }
        let x = self.tensors(0).into_iter().next().unwrap_or(Nd::number(0.0));
        let one = self
            .arithmetic(&x)
            .or_else(|| self.special(&x))
            .or_else(|| self.metric(&x))
            .or_else(|| self.factory(&x))
            .or_else(|| self.reduction(&x))
            .or_else(|| self.rearrangement(&x));
        let one = one.or_else(|| self.layer(&x)).or_else(|| self.loss(&x)).or_else(|| self.update(&x));
        let several = one
            .map(|one| vec![one])
            .or_else(|| self.ordering(&x))
            .or_else(|| self.pieces(&x))
            .or_else(|| self.statistic(&x))
            .or_else(|| self.arrangement(&x))
            .or_else(|| self.image(&x))
            .or_else(|| self.volume(&x));
        Some(several.unwrap_or_else(|| panic!("{name} needs a float64 reference in tests/backends/support/reference")))
    }

    fn name(&self) -> &str {
        self.op.name.trim_end_matches('_')
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.op.parameters.iter().position(|parameter| parameter.name == name)
    }

    fn tensors(&self, position: usize) -> Vec<Nd> {
        if let Arg::Plain(Value::Scalar(number)) = self.args[position] {
            return vec![Nd::number(number.to_f64())];
        }
        let nudge = |item, at: usize| {
            self.nudges.iter().find(|(place, _)| *place == (position, item)).map_or(0.0, |(_, by)| by[at])
        };
        let tensors = self.args[position].tensors().iter().map(|own| &own.data).enumerate();
        tensors
            .map(|(item, data)| Nd {
                shape: data.shape.clone(),
                values: data.values.iter().enumerate().map(|(at, &x)| f64::from(x) + nudge(item, at)).collect(),
            })
            .collect()
    }

    fn optional(&self, name: &str) -> Option<Nd> {
        self.tensors(self.position(name)?).pop()
    }

    fn or(&self, name: &str, otherwise: f64) -> Nd {
        self.optional(name).unwrap_or(Nd::number(otherwise))
    }

    fn tensor(&self, name: &str) -> Nd {
        self.optional(name).unwrap()
    }

    fn number(&self, name: &str) -> f64 {
        self.tensor(name).values[0]
    }

    fn int(&self, name: &str) -> i64 {
        self.number(name) as i64
    }

    fn flag(&self, name: &str) -> bool {
        self.or(name, 0.0).total() != 0.0
    }

    fn text(&self, name: &str) -> &str {
        if let Some(Arg::Plain(Value::Text(text))) = self.position(name).map(|at| &self.args[at]) { text } else { "" }
    }

    fn ints(&self, name: &str) -> Vec<i64> {
        match self.position(name).map(|position| &self.args[position]) {
            Some(Arg::Numbers(items)) => items.iter().map(|item| item.map_or(-1, Scalar::to_i64)).collect(),
            Some(Arg::Plain(Value::Scalar(Scalar::Int(item)))) => vec![*item],
            _ => Vec::new(),
        }
    }

    fn sizes(&self, name: &str) -> Vec<usize> {
        self.ints(name).iter().map(|&size| size as usize).collect()
    }

    /// The dimension that `dim` names, or the first.
    fn dim(&self, x: &Nd) -> usize {
        x.dim(self.ints("dim").first().copied().unwrap_or(0))
    }
}
