//! From the sums of trees to predictions.

/// The function from a row's margins, which are its sums of trees, to its prediction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Link {
    /// The margins as they are.
    Identity,
    /// The exponential of each.
    Exp,
    /// The logistic function of each, times this slope.
    Logistic(f64),
    /// Their softmax.
    Softmax,
}

impl Link {
    /// `round` is how the ensemble rounds its sums.
    pub(crate) fn apply(self, margins: &mut [f64], round: impl Fn(f64) -> f64) {
        match self {
            Self::Identity => {}
            Self::Exp => margins.iter_mut().for_each(|own| *own = libm::exp(*own)),
            Self::Logistic(slope) => margins.iter_mut().for_each(|own| *own = 1.0 / (1.0 + libm::exp(-slope * *own))),
            Self::Softmax => {
                let most = margins.iter().copied().fold(f64::NEG_INFINITY, f64::max);
                margins.iter_mut().for_each(|own| *own = libm::exp(round(*own - most)));
                let total: f64 = margins.iter().sum();
                margins.iter_mut().for_each(|own| *own /= total);
            }
        }
    }
}
