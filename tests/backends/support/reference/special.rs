//! The rarer functions of one or two numbers.

use super::{Call, Nd};

/// The `n`th derivative of the digamma function, from its recurrence and the start of its asymptotic series.
fn polygamma(n: i32, x: f64) -> f64 {
    const STEPS: i32 = 400;
    let (far, factor) = (x + f64::from(STEPS) - 0.5, -(1..=n).map(|k| -f64::from(k)).product::<f64>());
    let rest = if n == 0 { -far.ln() } else { far.powi(-n) / f64::from(n) };
    factor * ((0..STEPS).map(|k| (x + f64::from(k)).powi(-n - 1)).sum::<f64>() + rest)
}

impl Call<'_> {
    pub(super) fn special(&self, x: &Nd) -> Option<Nd> {
        let with = |name: &str, function: fn(f64, f64) -> f64| x.zip(&self.tensor(name), function);
        Some(match self.name() {
            "tan" => x.map(f64::tan),
            "asin" => x.map(f64::asin),
            "acos" => x.map(f64::acos),
            "atan" => x.map(f64::atan),
            "sinh" => x.map(f64::sinh),
            "cosh" => x.map(f64::cosh),
            "asinh" => x.map(f64::asinh),
            "acosh" => x.map(f64::acosh),
            "atanh" => x.map(f64::atanh),
            "atan2" => with("other", f64::atan2),
            "hypot" => with("other", f64::hypot),
            "exp2" => x.map(f64::exp2),
            "erfc" => x.map(libm::erfc),
            "lgamma" => x.map(libm::lgamma),
            "digamma" => x.map(|x| polygamma(0, x)),
            "polygamma" => x.map(|x| polygamma(self.int("n") as i32, x)),
            "logit" => x.zip(&self.or("eps", 0.0), |x, eps| x.clamp(eps, 1.0 - eps)).map(|p| p.ln() - (1.0 - p).ln()),
            "xlogy" => with("other", |x, y| x * y.ln()),
            "logaddexp" => with("other", |a, b| (a.exp() + b.exp()).ln()),
            "signbit" => x.map(|x| x.is_sign_negative().into()),
            "copysign" => with("other", f64::copysign),
            "frac" => x.map(f64::fract),
            "fmax" => with("other", f64::max),
            "fmin" => with("other", f64::min),
            "bitwiseLeftShift" => with("other", |a, b| a * b.exp2()),
            "bitwiseRightShift" => with("other", |a, b| (a / b.exp2()).floor()),
            "celu" => with("alpha", |x, alpha| x.max(0.0) + (alpha * (x / alpha).exp_m1()).min(0.0)),
            "softsign" => x.map(|x| x / (1.0 + x.abs())),
            "hardshrink" => with("lambd", |x, edge| if x.abs() > edge { x } else { 0.0 }),
            "softshrink" => with("lambd", |x, edge| (x.abs() - edge).max(0.0) * x.signum()),
            _ => return None,
        })
    }
}
