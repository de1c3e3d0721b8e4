//! Layers, losses and the optimizers' rules.

use super::arithmetic::sigmoid;
use super::reducing::norm;
use super::{Call, Nd};

impl Call<'_> {
    /// An argument with an element for each channel, shaped to broadcast against the input.
    pub(super) fn per_channel(&self, name: &str, x: &Nd, otherwise: f64) -> Nd {
        let own = self.or(name, otherwise);
        own.shaped(
            (1..x.shape.len().max(2))
                .map(|dim| if dim == 1 { own.values.len() } else { 1 })
                .take(x.shape.len())
                .collect(),
        )
    }

    pub(super) fn layer(&self, x: &Nd) -> Option<Nd> {
        let eps = self.or("eps", f32::EPSILON.into()).total();
        let scaled = |x: &Nd, dims: &[i64]| x.zip(&x.map(|x| x * x).mean(dims), |x, square| x / (square + eps).sqrt());
        let standard = |x: &Nd, dims: &[i64]| scaled(&x.zip(&x.mean(dims), |x, mean| x - mean), dims);
        let affine =
            |y: Nd, weight: Nd, bias: Nd| y.zip(&weight, |y, weight| y * weight).zip(&bias, |y, bias| y + bias);
        let by_element = |y| affine(y, self.or("weight", 1.0), self.or("bias", 0.0));
        let by_channel = |y| affine(y, self.per_channel("weight", x, 1.0), self.per_channel("bias", x, 0.0));
        let last: Vec<i64> = (-(self.ints("normalizedShape").len() as i64)..0).collect();
        let unit = |x: &Nd, p: f64| {
            x.zip(&x.reduce(&self.ints("dim"), true, |items| norm(items, p)), |x, norm| x / norm.max(eps))
        };
        Some(match self.name() {
            "linear" => {
                x.matmul(&self.tensor("weight").permute(&[1, 0])).zip(&self.or("bias", 0.0), |y, bias| y + bias)
            }
            "layerNorm" => by_element(standard(x, &last)),
            "rmsNorm" => by_element(scaled(x, &last)),
            "groupNorm" => {
                let groups = x.shape[0] * self.int("numGroups") as usize;
                by_channel(standard(&x.shaped(vec![groups, x.values.len() / groups]), &[1]).shaped(x.shape.clone()))
            }
            "batchNorm" if self.flag("training") => {
                by_channel(standard(x, &(0..x.shape.len() as i64).filter(|&dim| dim != 1).collect::<Vec<_>>()))
            }
            "batchNorm" => {
                let centred = x.zip(&self.per_channel("runningMean", x, 0.0), |x, mean| x - mean);
                by_channel(
                    centred.zip(&self.per_channel("runningVar", x, 1.0), |x, variance| x / (variance + eps).sqrt()),
                )
            }
            "normalize" => unit(x, self.number("p")),
            "cosineSimilarity" => {
                unit(x, 2.0).zip(&unit(&self.tensor("x2"), 2.0), |a, b| a * b).sum(&self.ints("dim"), false)
            }
            "embedding" => {
                let (weight, rank) = (self.tensor("weight"), x.shape.len());
                Nd::build(&[&x.shape[..], &weight.shape[1..]].concat(), |at| {
                    weight.at(&[x.at(&at[..rank]) as usize, at[rank]])
                })
            }
            "scaledDotProductAttention" => self.attention(x),
            _ => return None,
        })
    }

    fn attention(&self, query: &Nd) -> Nd {
        let heads = |name| match self.tensor(name) {
            own if self.flag("enableGqa") => own.along(0, query.shape[0], |line| {
                (0..query.shape[0]).map(|at| line[at * line.len() / query.shape[0]]).collect()
            }),
            own => own,
        };
        let (key, features) = (heads("key"), query.shape[query.shape.len() - 1]);
        let rank = key.shape.len();
        let scores = query.matmul(&key.permute(&(0..rank - 2).chain([rank - 1, rank - 2]).collect::<Vec<_>>()));
        let (scale, mask) = (self.or("scale", (features as f64).powf(-0.5)).total(), self.or("attnMask", 0.0));
        let is_bool = self.args[3].tensors().iter().any(|mask| !mask.data.dtype.is_float());
        let powers = Nd::build(&scores.shape, |at| {
            let hidden = is_bool && mask.at(at) == 0.0 || self.flag("isCausal") && at[at.len() - 1] > at[at.len() - 2];
            if hidden { 0.0 } else { (scores.at(at) * scale + mask.at(at)).exp() }
        });
        powers
            .zip(&powers.sum(&[-1], true), |power, total| if total == 0.0 { 0.0 } else { power / total })
            .matmul(&heads("value"))
    }

    pub(super) fn loss(&self, x: &Nd) -> Option<Nd> {
        let (target, weight) = (self.optional("target")?, self.or("weight", 1.0));
        let huber = |error: f64, edge: f64| {
            if error.abs() < edge { error * error / 2.0 } else { edge * (error.abs() - edge / 2.0) }
        };
        let entropy = |p: &Nd| {
            let positive =
                p.zip(&target, |p, t| -t * p.ln()).zip(&self.or("posWeight", 1.0), |loss, weight| loss * weight);
            positive.zip(&p.zip(&target, |p, t| -(1.0 - t) * (1.0 - p).ln()), |a, b| a + b)
        };
        let losses = match self.name() {
            "nllLoss" => return Some(self.classify(x)),
            "crossEntropy" => return Some(self.classify(&x.log_softmax(i64::from(x.shape.len() > 1)))),
            "mseLoss" => x.zip(&target, |a, b| (a - b).powi(2)),
            "smoothL1Loss" if self.flag("beta") => {
                x.zip(&target, |a, b| huber(a - b, self.number("beta")) / self.number("beta"))
            }
            "l1Loss" | "smoothL1Loss" => x.zip(&target, |a, b| (a - b).abs()),
            "huberLoss" => x.zip(&target, |a, b| huber(a - b, self.number("delta"))),
            "binaryCrossEntropy" => entropy(x),
            "binaryCrossEntropyWithLogits" => entropy(&x.map(sigmoid)),
            "klDiv" if self.flag("logTarget") => x.zip(&target, |x, t| t.exp() * (t - x)),
            "klDiv" => x.zip(&target, |x, t| t * (t.ln() - x)),
            _ => return None,
        };
        let divisor =
            matches!(self.name(), "mseLoss" | "l1Loss").then(|| losses.zip(&weight, |_, weight| weight).total());
        Some(self.reduced(losses.zip(&weight, |loss, weight| loss * weight), divisor))
    }

    pub(super) fn reduced(&self, losses: Nd, divisor: Option<f64>) -> Nd {
        match () {
            () if self.text("reduction") == "none" => losses,
            () if self.text("reduction") == "sum" => Nd::number(losses.total()),
            () if self.text("reduction") == "batchmean" => Nd::number(losses.total() / losses.shape[0] as f64),
            () => Nd::number(losses.total() / divisor.unwrap_or(losses.values.len() as f64)),
        }
    }

    fn classify(&self, log_probabilities: &Nd) -> Nd {
        let (shape, target, weight) = (&log_probabilities.shape, self.tensor("target"), self.optional("weight"));
        let (dim, smoothing) =
            (usize::from(shape.len() > 1), self.optional("labelSmoothing").map_or(0.0, |amount| amount.total()));
        let weight = |class: usize| weight.as_ref().map_or(1.0, |weight| weight.values[class]);
        let (soft, labels, ignored) =
            (target.shape == *shape, target.with_dim(dim.min(target.shape.len())), self.number("ignoreIndex"));
        let terms = Nd::build(shape, |at| {
            let probability = if soft { target.at(at) } else { f64::from(labels.at(at) == at[dim] as f64) };
            let counts = f64::from(soft || labels.at(at) != ignored);
            -counts
                * weight(at[dim])
                * (probability * (1.0 - smoothing) + smoothing / shape[dim] as f64)
                * log_probabilities.at(at)
        });
        let divisor =
            (!soft).then(|| target.map(|label| if label == ignored { 0.0 } else { weight(label as usize) }).total());
        self.reduced(terms.reduce(&[dim as i64], false, |terms| terms.iter().sum()), divisor)
    }

    pub(super) fn update(&self, parameter: &Nd) -> Option<Nd> {
        let (sign, decay) = (if self.flag("maximize") { -1.0 } else { 1.0 }, self.optional("weightDecay")?.total());
        let (coupled, decoupled) = if self.flag("decoupled") { (0.0, decay) } else { (decay, 0.0) };
        let gradient = self.tensor("gradient").zip(parameter, |g, p| sign * g + coupled * p);
        let average = |state, beta, power| {
            self.or(state, 0.0)
                .zip(&gradient, |old, g| self.number(beta) * old + (1.0 - self.number(beta)) * g.powi(power))
        };
        let over_root = |a: &Nd, square: &Nd| a.zip(square, |a, square| a / (square.sqrt() + self.number("eps")));
        let with_momentum = |step: &Nd, kept: f64| {
            self.or("velocity", 0.0).zip(step, |v, step| self.number("momentum") * v + kept * step)
        };
        let direction = match self.name() {
            "sgd" if self.flag("nesterov") => gradient
                .zip(&with_momentum(&gradient, 1.0 - self.number("dampening")), |g, v| g + self.number("momentum") * v),
            "sgd" => with_momentum(&gradient, 1.0 - self.number("dampening")),
            "adam" => {
                let corrected =
                    |average: Nd, beta| average.map(|x| x / (1.0 - self.number(beta).powf(self.number("step"))));
                let square = average("square", "beta2", 2).zip(&self.or("maxSquare", 0.0), f64::max);
                over_root(&corrected(average("mean", "beta1", 1), "beta1"), &corrected(square, "beta2"))
            }
            "rmsprop" => {
                let centred = f64::from(self.optional("mean").is_some());
                let variance = average("square", "alpha", 2)
                    .zip(&average("mean", "alpha", 1), |square, mean| square - centred * mean * mean);
                with_momentum(&over_root(&gradient, &variance), 1.0)
            }
            "adagrad" => over_root(&gradient, &self.tensor("sum").zip(&gradient, |sum, g| sum + g * g))
                .map(|step| step / (1.0 + (self.number("step") - 1.0) * self.number("lrDecay"))),
            _ => return None,
        };
        Some(parameter.zip(&direction, |p, step| p - self.number("lr") * (step + decoupled * p)))
    }
}
