//! One instruction on 64-bit integers over a block of values.

use talario_core::math::{Class, IntOp};

use super::lanes::{Call, Loops, MAX_LANES, Source};
use crate::simd::Isa;

/// Whole arrays in and out leave the compiler free to use vectors. A word is held in the low half.
type Group = [i64; MAX_LANES];

impl Loops for IntOp {
    #[inline(always)]
    unsafe fn run<S: Isa, const OP: usize>(_: S, call @ &Call { args, result, len, .. }: &Call) {
        let op = const { Self::ALL[OP] };
        // SAFETY: the same contract.
        unsafe {
            if converts_in_32_bits(op, call) {
                return;
            }
            // A division by one number is a multiplication by its reciprocal.
            let is_invariant = matches!(op, IntOp::UnsignedRem) && args[1].step() == 0;
            let divisor = if is_invariant { (*args[1].start().cast::<u64>()).max(1) } else { 1 };
            let reciprocal = u64::MAX / divisor;
            for at in (0..len).step_by(MAX_LANES) {
                let values = [read::<OP, 0>(args[0], at), read::<OP, 1>(args[1], at), read::<OP, 2>(args[2], at)];
                let mut results = [0; MAX_LANES];
                if is_invariant {
                    for lane in 0..MAX_LANES {
                        results[lane] = remainder(values[0][lane] as u64, divisor, reciprocal) as i64;
                    }
                } else if !short_cut(op, &values, &mut results) {
                    for lane in 0..MAX_LANES {
                        results[lane] = op.apply([values[0][lane], values[1][lane], values[2][lane]]);
                    }
                }
                for (lane, value) in results.into_iter().enumerate() {
                    match const { IntOp::ALL[OP].signature().1 } {
                        Class::Word => result.cast::<u32>().add(at + lane).write(value as u32),
                        Class::Int => result.cast::<i64>().add(at + lane).write(value),
                    }
                }
            }
        }
    }
}

/// Converts to or from floats through 32-bit integers, for which there are vector instructions, and says whether every
/// value fitted.
#[inline(always)]
unsafe fn converts_in_32_bits(op: IntOp, &Call { args: [source, ..], result, len, .. }: &Call) -> bool {
    const LIMIT: f32 = -(i32::MIN as f32);
    // SAFETY: the same contract, and only what fits an `i32` is converted to one.
    unsafe {
        match (op, source.step()) {
            (IntOp::ToFloat, 1) => {
                let (ints, mut excess) = (source.start().cast::<i64>(), 0);
                for at in 0..len {
                    excess |= (*ints.add(at)).wrapping_sub(i32::MIN.into());
                    result.add(at).write(*ints.add(at) as i32 as f32);
                }
                excess >> 32 == 0
            }
            (IntOp::FromFloat, 1) => {
                let (floats, mut misfits) = (source.start(), 0);
                for at in 0..len {
                    let fits = (*floats.add(at)).abs() < LIMIT;
                    let whole: i32 = if fits { *floats.add(at) } else { 0.0 }.to_int_unchecked();
                    misfits |= u32::from(!fits);
                    result.cast::<i64>().add(at).write(whole.into());
                }
                misfits == 0
            }
            _ => false,
        }
    }
}

/// A group of argument `ARG` of an instruction, from element `at` on.
#[inline(always)]
unsafe fn read<const OP: usize, const ARG: usize>(source: Source, at: usize) -> Group {
    let class = const {
        let classes = IntOp::ALL[OP].signature().0;
        if ARG < classes.len() { Some(classes[ARG]) } else { None }
    };
    let (words, ints, mut group) = (source.start().cast::<u32>(), source.start().cast::<i64>(), [0; MAX_LANES]);
    // SAFETY: the same contract.
    unsafe {
        match (class, source.step()) {
            (None, _) => {}
            (Some(Class::Word), 0) => group = [(*words).into(); MAX_LANES],
            (Some(Class::Int), 0) => group = [*ints; MAX_LANES],
            (Some(Class::Word), _) => {
                for (lane, value) in group.iter_mut().enumerate() {
                    *value = (*words.add(at + lane)).into();
                }
            }
            (Some(Class::Int), _) => group = ints.add(at).cast::<Group>().read(),
        }
    }
    group
}

/// Divides in floats, for which there are vector instructions, and says whether that was right
/// in every lane.
#[inline(always)]
fn short_cut(op: IntOp, values @ [a, b, _]: &[Group; 3], results: &mut Group) -> bool {
    let mut excess = 0;
    match op {
        IntOp::FloatRem => return short_remainders(values, results),
        IntOp::Div | IntOp::Rem => {
            for lane in 0..MAX_LANES {
                excess |= (a[lane] | b[lane] | b[lane].wrapping_sub(1)) as u64 >> 31;
            }
            if excess == 0 {
                for lane in 0..MAX_LANES {
                    let (a, b) = (a[lane] as i32, b[lane] as i32);
                    // SAFETY: the divisor is positive, so the quotient is no larger than `a`. No rounding of it in 53 bits
                    // reaches the next whole number.
                    let quotient: i32 = unsafe { (f64::from(a) / f64::from(b)).to_int_unchecked() };
                    results[lane] = if matches!(op, IntOp::Div) { quotient } else { a - quotient * b }.into();
                }
            }
        }
        _ => return false,
    }
    excess == 0
}

/// `dividend % divisor`, given `u64::MAX / divisor`. The quotient from that is right, or one too small.
#[inline(always)]
fn remainder(dividend: u64, divisor: u64, reciprocal: u64) -> u64 {
    let rest = dividend - ((u128::from(dividend) * u128::from(reciprocal)) >> 64) as u64 * divisor;
    rest.min(rest.wrapping_sub(divisor))
}

/// [`IntOp::FloatRem`] without long division. That is exact where a float holds the whole quotient and no remainder is
/// subnormal, and this says whether that was so in every lane.
#[inline(always)]
fn short_remainders([dividends, divisors, _]: &[Group; 3], remainders: &mut Group) -> bool {
    const LONGEST_QUOTIENT: f32 = (1 << 22) as f32;
    const SMALLEST_DIVISOR: f32 = f32::MIN_POSITIVE / f32::EPSILON;
    let mut are_exact = true;
    for lane in 0..MAX_LANES {
        let (dividend, divisor) = (f32::from_bits(dividends[lane] as u32), f32::from_bits(divisors[lane] as u32).abs());
        let quotient = (dividend.abs() / divisor).trunc();
        // The division may have rounded up to a whole number.
        let rest = (-quotient).mul_add(divisor, dividend.abs());
        remainders[lane] = (rest + if rest < 0.0 { divisor } else { 0.0 }).copysign(dividend).to_bits().into();
        are_exact &= (quotient < LONGEST_QUOTIENT) & (SMALLEST_DIVISOR..=f32::MAX).contains(&divisor);
    }
    are_exact
}
