//! Distances, the losses that rank by them, likelihoods, local norms and bags.

use std::f64::consts::TAU;

use super::reducing::norm;
use super::{Call, Nd};

impl Call<'_> {
    pub(super) fn metric(&self, x: &Nd) -> Option<Nd> {
        let (eps, margin) = (self.or("eps", 0.0).total(), self.or("margin", 0.0).total());
        let distance =
            |a: &Nd, b: &Nd| a.zip(b, |a, b| a - b + eps).reduce(&[-1], false, |items| norm(items, self.number("p")));
        let losses = match self.name() {
            "cdist" => {
                let other = self.tensor("x2");
                return Some(distance(&x.with_dim(x.shape.len() - 1), &other.with_dim(other.shape.len() - 2)));
            }
            "pairwiseDistance" => return Some(distance(x, &self.tensor("x2"))),
            "instanceNorm" => {
                let centred = x.zip(&x.mean(&[2]), |x, mean| x - mean);
                let standard =
                    centred.zip(&centred.map(|x| x * x).mean(&[2]), |x, variance| x / (variance + eps).sqrt());
                let scaled = standard.zip(&self.per_channel("weight", x, 1.0), |x, weight| x * weight);
                return Some(scaled.zip(&self.per_channel("bias", x, 0.0), |x, bias| x + bias));
            }
            "localResponseNorm" => {
                let (size, channels) = (self.sizes("size")[0], x.shape[1]);
                let near = |at: usize| at.saturating_sub(size / 2)..channels.min(at + size.div_ceil(2));
                let sums = x
                    .map(|x| x * x)
                    .along(1, channels, |line| (0..channels).map(|at| line[near(at)].iter().sum()).collect());
                let base = sums.map(|sum| self.number("k") + self.number("alpha") * sum / size as f64);
                return Some(x.zip(&base, |x, base| x / base.powf(self.number("beta"))));
            }
            "embeddingBag" => return Some(self.bags(x)),
            "tripletMarginLoss" => {
                let (positive, negative) = (self.tensor("positive"), self.tensor("negative"));
                let other = distance(if self.flag("swap") { &positive } else { x }, &negative);
                distance(x, &positive)
                    .zip(&distance(x, &negative).zip(&other, f64::min), |near, far| (near - far + margin).max(0.0))
            }
            "marginRankingLoss" => x
                .zip(&self.tensor("input2"), |a, b| a - b)
                .zip(&self.tensor("target"), |lead, sign| (margin - sign * lead).max(0.0)),
            "cosineEmbeddingLoss" => {
                let unit = |x: &Nd| x.zip(&x.reduce(&[1], true, |items| norm(items, 2.0)), |x, length| x / length);
                let cosines = unit(x).zip(&unit(&self.tensor("input2")), |a, b| a * b).sum(&[1], false);
                cosines.zip(&self.tensor("target"), |cosine, target| match target {
                    1.0 => 1.0 - cosine,
                    -1.0 => (cosine - margin).max(0.0),
                    _ => 0.0,
                })
            }
            "poissonNllLoss" => x.zip(&self.tensor("target"), |x, t| {
                let stirling = if self.flag("full") && t > 1.0 { t * t.ln() - t + (TAU * t).ln() / 2.0 } else { 0.0 };
                stirling + if self.flag("logInput") { x.exp() - t * x } else { x - t * (x + eps).ln() }
            }),
            "gaussianNllLoss" => {
                x.zip(&self.tensor("target"), |x, t| x - t).zip(&self.tensor("var").with_dim(1), |error, var| {
                    (error * error / var + if self.flag("full") { TAU * var } else { var }.ln()) / 2.0
                })
            }
            _ => return None,
        };
        Some(self.reduced(losses, None))
    }

    fn bags(&self, ids: &Nd) -> Nd {
        let (weight, factors, padding) =
            (self.tensor("weight"), self.optional("perSampleWeights"), self.or("paddingIdx", -1.0));
        let mut starts: Vec<usize> = match self.optional("offsets") {
            Some(offsets) => offsets.values.iter().map(|&start| start as usize).collect(),
            None => (0..ids.values.len()).step_by(ids.shape[1]).collect(),
        };
        starts.push(ids.values.len());
        Nd::build(&[starts.len() - 1, weight.shape[1]], |at| {
            let members = (starts[at[0]]..starts[at[0] + 1]).filter(|&member| ids.values[member] != padding.total());
            let factor = |member: usize| factors.as_ref().map_or(1.0, |factors| factors.values[member]);
            let terms: Vec<_> =
                members.map(|member| weight.at(&[ids.values[member] as usize, at[1]]) * factor(member)).collect();
            match self.text("mode") {
                "sum" => terms.iter().sum(),
                "mean" => terms.iter().sum::<f64>() / terms.len().max(1) as f64,
                _ => terms.into_iter().reduce(f64::max).unwrap_or(0.0),
            }
        })
    }
}
