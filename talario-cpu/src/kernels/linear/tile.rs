//! The micro-kernel for quantised weights: one group of a few rows by a few vectors of columns.
#![expect(clippy::needless_range_loop, reason = "constant bounds are what makes these loops unroll into registers")]

use talario_core::kernel::BlockFormat;

use super::activations::{Encoding, Header};
use super::decode::{Group, WORDS, format};
use super::lanes::{Lanes, Products, unrolled};

/// Eight sums cover the latency of two multipliers, and leave AVX2 registers for the operands.
pub(super) const ROWS: usize = 4;
pub(super) const VECTORS: usize = 2;

/// A group in the form that the instruction set multiplies. The second half of the numbers is used only if they are wide.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Unpacked<V> {
    scale: V,
    extras: [V; 2],
    numbers: [V; 2 * WORDS],
}

pub(super) const fn encoding<L: Lanes, const F: usize>() -> Encoding {
    let (format, is_signed) = (format::<F>(), format::<F>().bits() == 8);
    Encoding {
        is_wide: is_signed && matches!(L::PRODUCTS, Products::Pairs),
        zero_point: if is_signed && matches!(L::PRODUCTS, Products::UnsignedQuads) { 128 } else { format.zero_point() },
        in_halves: matches!(format, BlockFormat::Q6K),
    }
}

/// The words of one dot product.
const fn dot_words<L: Lanes, const F: usize>() -> usize {
    if encoding::<L, F>().in_halves { WORDS / 2 } else { encoding::<L, F>().words() }
}

/// Writes only what [`accumulate`] reads, for one row or for `SEVERAL`.
///
/// # Safety
/// `to` can be written.
#[inline(always)]
pub(super) unsafe fn unpack<L: Lanes, const F: usize, const SEVERAL: bool>(
    lanes: L,
    group: &Group<L::Vector>,
    to: *mut Unpacked<L::Vector>,
) {
    let encoding = const { encoding::<L, F>() };
    // SAFETY: the same contract.
    unsafe {
        (*to).scale = group.scale;
        if encoding.in_halves {
            (*to).extras = group.extras;
        } else if const { format::<F>().has_minimum() } {
            (*to).extras[0] = group.extras[0];
        }
        for word in 0..WORDS {
            let numbers = group.numbers[word];
            if encoding.is_wide {
                [(*to).numbers[word], (*to).numbers[WORDS + word]] = lanes.widen_bytes(numbers);
            } else {
                let is_shifted = encoding.zero_point != const { format::<F>().zero_point() };
                (*to).numbers[word] = if is_shifted { lanes.xor(numbers, lanes.splat(0x8080_8080)) } else { numbers };
            }
        }
        if encoding.is_wide && SEVERAL {
            let mut own = lanes.splat(0);
            for word in 0..WORDS {
                own = lanes.dot_halves(own, (*to).numbers[word], (*to).numbers[WORDS + word]);
            }
            (*to).extras[0] = own;
        }
    }
}

/// Takes the chains of a tile one group further.
///
/// # Safety
/// `weights` points to `V` groups from [`unpack`], and each of `inputs` to a group in the same [`encoding`].
#[inline(always)]
pub(super) unsafe fn accumulate<L: Lanes, const F: usize, const R: usize, const V: usize>(
    lanes: L,
    weights: *const Unpacked<L::Vector>,
    inputs: [*const Header; R],
    sums: &mut [[L::Vector; V]; R],
) {
    let (encoding, zeros) = (const { encoding::<L, F>() }, [[lanes.splat(0); V]; R]);
    // SAFETY: the same contract.
    unsafe {
        let mut dots = match encoding.is_wide && R > 1 {
            true => wide_dot::<L, R, V>(lanes, weights, inputs),
            false => dot::<L, F, R, V>(lanes, weights, inputs, 0),
        };
        let seconds = if encoding.in_halves { dot::<L, F, R, V>(lanes, weights, inputs, 1) } else { zeros };
        for row in 0..R {
            let input = &*inputs[row];
            for vector in 0..V {
                let (own, dot) = (weights.add(vector), &mut dots[row][vector]);
                if encoding.in_halves {
                    let second = lanes.mul_ints(seconds[row][vector], (*own).extras[1]);
                    *dot = lanes.add_ints(lanes.mul_ints(*dot, (*own).extras[0]), second);
                }
                let term = if const { format::<F>().has_minimum() } {
                    let base = lanes.mul((*own).extras[0], lanes.splat(input.sum.to_bits()));
                    lanes.fma(lanes.to_float(*dot), (*own).scale, base)
                } else {
                    lanes.mul(lanes.to_float(*dot), (*own).scale)
                };
                sums[row][vector] = lanes.fma(term, lanes.splat(input.step.to_bits()), sums[row][vector]);
            }
        }
    }
}

/// The exact dot products of a group, or of one half if those are kept apart.
///
/// # Safety
/// As for [`accumulate`].
#[inline(always)]
unsafe fn dot<L: Lanes, const F: usize, const R: usize, const V: usize>(
    lanes: L,
    weights: *const Unpacked<L::Vector>,
    inputs: [*const Header; R],
    half: usize,
) -> [[L::Vector; V]; R] {
    let (encoding, zeros) = (const { encoding::<L, F>() }, [[lanes.splat(0); V]; R]);
    let len = const { dot_words::<L, F>() };
    let in_pairs = matches!(L::PRODUCTS, Products::Pairs) && !encoding.is_wide;
    // This many words' products fit 16 bits: 8 with numbers of 4 bits, 4 with 5 and 2 with 6.
    let run = const { 128usize.div_ceil(1 << format::<F>().bits()) };
    let mut totals = zeros;
    // SAFETY: the same contract.
    unsafe {
        for row in 0..if encoding.zero_point == 0 { 0 } else { R } {
            totals[row] = [lanes.splat((*inputs[row]).offsets[half] as u32); V];
        }
        let mut sums = if in_pairs { zeros } else { totals };
        unrolled!(for at below (dot_words::<L, F>()) {
            let word = half * len + at;
            for row in 0..R {
                let x = lanes.splat(*inputs[row].add(1).cast::<u32>().add(word));
                for vector in 0..V {
                    let (sum, w) = (&mut sums[row][vector], (*weights.add(vector)).numbers[word]);
                    *sum = if encoding.is_wide { lanes.dot_halves(*sum, w, x) } else { lanes.dot(*sum, w, x) };
                    if in_pairs && (at + 1).is_multiple_of(run) {
                        totals[row][vector] = lanes.dot_halves(totals[row][vector], *sum, lanes.splat(0x0001_0001));
                        *sum = lanes.splat(0);
                    }
                }
            }
        });
        if in_pairs { totals } else { sums }
    }
}

/// The same for wide numbers, by Winograd's inner product: `(a + y) * (b + x)` is `a * x + b * y`, beside `a * b` and `x * y`,
/// which are known from each factor alone. Processors have more units that add than that multiply.
///
/// # Safety
/// As for [`accumulate`].
#[inline(always)]
unsafe fn wide_dot<L: Lanes, const R: usize, const V: usize>(
    lanes: L,
    weights: *const Unpacked<L::Vector>,
    inputs: [*const Header; R],
) -> [[L::Vector; V]; R] {
    let mut sums = [[lanes.splat(0); V]; R];
    // SAFETY: the same contract.
    unsafe {
        for row in 0..R {
            for vector in 0..V {
                let own = (*weights.add(vector)).extras[0];
                sums[row][vector] = lanes.sub_ints(lanes.splat((*inputs[row]).offsets[0] as u32), own);
            }
        }
        unrolled!(for word below WORDS {
            for row in 0..R {
                let integers = inputs[row].add(1).cast::<u32>();
                let (x, y) = (lanes.splat(*integers.add(word)), lanes.splat(*integers.add(WORDS + word)));
                for vector in 0..V {
                    let numbers = (&raw const (*weights.add(vector)).numbers).cast::<L::Vector>().add(word);
                    let (a, b) = (lanes.add_halves(*numbers, y), lanes.add_halves(*numbers.add(WORDS), x));
                    sums[row][vector] = lanes.dot_halves(sums[row][vector], a, b);
                }
            }
        });
    }
    sums
}
