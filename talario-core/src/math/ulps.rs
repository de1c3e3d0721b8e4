//! Measuring a function's error in units in the last place.

use super::{Host, Word};

pub fn word(x: f32) -> Word<Host> {
    Word::new(Host, x.to_bits())
}

pub fn value(word: Word<Host>) -> f32 {
    f32::from_bits(word.raw())
}

/// Subnormal results count as right when they are zero, since kernels flush them.
pub fn ulps(got: f32, want: f64) -> f64 {
    let rounded = want as f32;
    if got == rounded && !got.is_normal() || got.is_nan() && want.is_nan() || got == 0.0 && rounded.is_subnormal() {
        return 0.0;
    }
    let spacing = 2f64.powi(want.abs().log2().floor() as i32 - 23);
    let error = (f64::from(got) - want).abs() / spacing;
    if error.is_nan() { f64::INFINITY } else { error }
}

/// Floats spread over all of them, and the edge cases. Subnormals are left out, since kernels read them as zeros.
pub fn floats(step: usize) -> impl Iterator<Item = f32> {
    let edges = [0.0, 0.5, 1.0, 2.5, 1000.0, f32::INFINITY, f32::MAX, f32::MIN_POSITIVE, 88.72283, 88.72284];
    let spread = (0..=u32::MAX).step_by(step).map(f32::from_bits).filter(|x| !x.is_subnormal());
    spread.chain(edges.into_iter().flat_map(|x| [x, -x]))
}

/// Every 1021st float, or with `TALARIO_EXHAUSTIVE` set, every one.
pub fn assert_ulps(ours: fn(Word<Host>) -> Word<Host>, exact: fn(f64) -> f64, bound: f64) {
    for x in floats(if std::env::var_os("TALARIO_EXHAUSTIVE").is_some() { 1 } else { 1021 }) {
        let (got, want) = (value(ours(word(x))), exact(x.into()));
        assert!(ulps(got, want) <= bound, "{} ULPs at {x:e}", ulps(got, want));
        assert!(want != 0.0 || got.is_sign_negative() == want.is_sign_negative(), "the sign of zero at {x:e}");
    }
}
