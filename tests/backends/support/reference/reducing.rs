//! Reductions, scans and orderings.

use super::{Call, Nd};

pub fn norm(items: Vec<f64>, p: f64) -> f64 {
    let magnitudes = items.iter().map(|x| x.abs());
    match p {
        // Counting has no slope, which a nudge away from an exact zero would hide.
        0.0 => magnitudes.filter(|&x| x > 1e-6).count() as f64,
        f64::INFINITY => magnitudes.fold(0.0, f64::max),
        _ => magnitudes.map(|x| x.powf(p)).sum::<f64>().powf(1.0 / p),
    }
}

/// The positions of a line in ascending order of `sign` times its elements, and of equal ones in their own order.
pub fn order(line: &[f64], sign: f64) -> Vec<usize> {
    let mut positions: Vec<usize> = (0..line.len()).collect();
    positions.sort_by(|&a, &b| (sign * line[a]).partial_cmp(&(sign * line[b])).unwrap());
    positions
}

impl Call<'_> {
    pub(super) fn reduction(&self, x: &Nd) -> Option<Nd> {
        let reduce = |function: &dyn Fn(Vec<f64>) -> f64| x.reduce(&self.ints("dim"), self.flag("keepdim"), function);
        let running = |start: f64, next: fn(f64, f64) -> f64| {
            let len = x.shape.get(self.dim(x)).copied().unwrap_or(1);
            x.along(self.dim(x), len, |line| {
                (1..=len).map(|end| line[..end].iter().copied().fold(start, next)).collect()
            })
        };
        let variance = |items: Vec<f64>| {
            let biased = self.optional("unbiased").or(self.optional("dim").filter(|_| self.ints("dim").is_empty()));
            let (count, correction) =
                (items.len() as f64, self.optional("correction").or(biased).map_or(1.0, |own| own.total()));
            let mean = items.iter().sum::<f64>() / count;
            items.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / (count - correction)
        };
        Some(match self.name() {
            "sum" => reduce(&|items| items.iter().sum()),
            "prod" => reduce(&|items| items.iter().product()),
            "mean" => reduce(&|items| items.iter().sum::<f64>() / items.len() as f64),
            "all" => reduce(&|items| items.iter().all(|&x| x != 0.0).into()),
            "any" => reduce(&|items| items.iter().any(|&x| x != 0.0).into()),
            "var" => reduce(&variance),
            "std" => reduce(&|items| variance(items).sqrt()),
            "norm" => reduce(&|items| norm(items, self.number("p"))),
            "logsumexp" => reduce(&|items| items.iter().map(|x| x.exp()).sum::<f64>().ln()),
            "amax" => reduce(&|items| items.into_iter().fold(f64::MIN, f64::max)),
            "amin" => reduce(&|items| items.into_iter().fold(f64::MAX, f64::min)),
            "argmax" => reduce(&|items| order(&items, -1.0)[0] as f64),
            "argmin" => reduce(&|items| order(&items, 1.0)[0] as f64),
            "cumsum" => running(0.0, |a, b| a + b),
            "cumprod" => running(1.0, |a, b| a * b),
            "softmax" => x.log_softmax(self.int("dim")).map(f64::exp),
            "logSoftmax" => x.log_softmax(self.int("dim")),
            _ => return None,
        })
    }

    pub(super) fn ordering(&self, x: &Nd) -> Option<Vec<Nd>> {
        let (dim, descending) = (self.dim(x), self.name() == "max" || self.flag("descending") || self.flag("largest"));
        let (sign, len) = (if descending { -1.0 } else { 1.0 }, x.shape.get(dim).copied().unwrap_or(1));
        let first = |count: usize| {
            let values = x.along(dim, count, |line| order(line, sign).iter().map(|&at| line[at]).collect());
            vec![values, x.along(dim, count, |line| order(line, sign).iter().map(|&at| at as f64).collect())]
        };
        Some(match self.name() {
            "sort" => first(len),
            "argsort" => first(len).split_off(1),
            "topk" => first(self.int("k") as usize),
            "max" | "min" if !self.ints("dim").is_empty() => {
                first(1).iter().map(|kept| kept.without(|other| other == dim && !self.flag("keepdim"))).collect()
            }
            "max" | "min" => vec![match self.optional("dim") {
                Some(other) => x.zip(&other, if descending { f64::max } else { f64::min }),
                None => Nd::number(x.values[order(&x.values, sign)[0]]),
            }],
            _ => return None,
        })
    }
}
