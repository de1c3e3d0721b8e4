//! From the blocks of each format to groups of one shape, for a vector of rows at a time.

use talario_core::kernel::{BlockFormat, GROUP};

use super::lanes::{Lanes, Rows};

/// The words that hold a group's numbers, four bytes to each.
pub(super) const WORDS: usize = GROUP / 4;

/// 1 in each byte.
const BYTES: u32 = 0x0101_0101;

/// The format that a constant parameter stands for.
#[inline(always)]
pub(super) const fn format<const F: usize>() -> BlockFormat {
    BlockFormat::ALL[F]
}

/// Calls a function with the constant for a format as its last generic argument.
macro_rules! for_format {
    ($format:expr, $($function:ident)::+$(::<$first:ty>)?($($arg:expr),*)) => {
        match $format as usize {
            0 => $($function)::+::<$($first,)? 0>($($arg),*),
            1 => $($function)::+::<$($first,)? 1>($($arg),*),
            2 => $($function)::+::<$($first,)? 2>($($arg),*),
            3 => $($function)::+::<$($first,)? 3>($($arg),*),
            4 => $($function)::+::<$($first,)? 4>($($arg),*),
            5 => $($function)::+::<$($first,)? 5>($($arg),*),
            6 => $($function)::+::<$($first,)? 6>($($arg),*),
            _ => $($function)::+::<$($first,)? 7>($($arg),*),
        }
    };
}
pub(super) use for_format;

const _: () = assert!(BlockFormat::ALL.len() == 8);

/// 32 weights of each lane's row.
#[derive(Clone, Copy)]
pub(super) struct Group<V> {
    /// They are unsigned, except in Q8_0.
    pub numbers: [V; WORDS],
    pub scale: V,
    /// The minimum comes first, if there is one. In Q6_K these are the integers that each half is multiplied by.
    pub extras: [V; 2],
}

/// Gives `visit` each group of the block at this offset, in order.
///
/// # Safety
/// Each row has a block there.
#[inline(always)]
pub(super) unsafe fn block<L: Lanes, const F: usize>(
    lanes: L,
    rows: &Rows,
    offset: usize,
    mut visit: impl FnMut(&Group<L::Vector>),
) {
    let block = Reader { lanes, rows, offset };
    // SAFETY: each format reads within its own size.
    unsafe {
        match const { format::<F>() } {
            BlockFormat::Q8_0 => visit(&block.with_scale(block.words(2))),
            BlockFormat::Q4K | BlockFormat::Q5K => {
                block.with_scaled_minimums(const { format::<F>().bits() == 5 }, visit)
            }
            BlockFormat::Q6K => block.with_multipliers(visit),
            _ => visit(&block.nibbles::<F>()),
        }
    }
}

/// Its methods are safe to call for a block that has the format that they read.
struct Reader<'a, L> {
    lanes: L,
    rows: &'a Rows,
    offset: usize,
}

#[expect(clippy::needless_range_loop, reason = "constant bounds are what makes these loops unroll into registers")]
impl<L: Lanes> Reader<'_, L> {
    /// 16 bytes. The compiler drops the shuffles for words that are not used.
    #[inline(always)]
    unsafe fn quad(&self, at: usize) -> [L::Vector; 4] {
        // SAFETY: the caller stays within the block.
        unsafe { self.lanes.transposed(self.rows, self.offset + at) }
    }

    /// 32 bytes.
    #[inline(always)]
    unsafe fn words(&self, at: usize) -> [L::Vector; WORDS] {
        // SAFETY: the caller stays within the block.
        let ([a, b, c, d], [e, f, g, h]) = unsafe { (self.quad(at), self.quad(at + 16)) };
        [a, b, c, d, e, f, g, h]
    }

    /// The group of a block that starts with its scale, and then any minimum, as float16.
    #[inline(always)]
    unsafe fn with_scale(&self, numbers: [L::Vector; WORDS]) -> Group<L::Vector> {
        // SAFETY: every block has 16 bytes.
        let [scale, minimum] = self.lanes.widen_halves(unsafe { self.quad(0)[0] });
        Group { numbers, scale, extras: [minimum; 2] }
    }

    /// Q4_0 to Q5_1 end in 16 bytes, whose low nibbles come first. Before those, Q5 has a word of fifth bits.
    #[inline(always)]
    unsafe fn nibbles<const F: usize>(&self) -> Group<L::Vector> {
        let (lanes, start) = (self.lanes, const { format::<F>().block_bytes() } - 16);
        // SAFETY: these end with the block, or before it.
        unsafe {
            let (pairs, mut numbers) = (self.quad(start), [lanes.splat(0); WORDS]);
            for word in 0..WORDS {
                numbers[word] = lanes.field(pairs[word % 4], 4 * (word / 4) as i32, 15 * BYTES);
            }
            if const { format::<F>().bits() == 5 } {
                let fifths = self.quad(start - 4)[0];
                for word in 0..WORDS {
                    // The product has bit i at bit 4 of byte i.
                    let spread = lanes.mul_ints(lanes.field(fifths, 4 * word as i32, 15), lanes.splat(0x0204_0810));
                    numbers[word] = lanes.or(numbers[word], lanes.field(spread, 0, 16 * BYTES));
                }
            }
            self.with_scale(numbers)
        }
    }

    /// Q4_K and Q5_K: two float16, which 12 bytes of 6-bit scales and minimums are multiples of; for Q5_K 32 bytes with a
    /// fifth bit for each group; and then 32 bytes for each two groups.
    #[inline(always)]
    unsafe fn with_scaled_minimums(&self, has_fifths: bool, mut visit: impl FnMut(&Group<L::Vector>)) {
        let lanes = self.lanes;
        // SAFETY: these are within the block.
        unsafe {
            let [units, low_scales, low_minimums, rest] = self.quad(0);
            let [scale_unit, minimum_unit] = lanes.widen_halves(units);
            let minimum_unit = lanes.xor(minimum_unit, lanes.splat(1 << 31));
            let fifths = self.words(16);
            for pair in 0..4 {
                // The last four groups have their low bits in `rest`, and their high bits above those of the first four.
                let mut factors = [low_scales, low_minimums];
                for which in 0..2 {
                    let high = lanes.field(factors[which], 2, 48 * BYTES);
                    if pair >= 2 {
                        factors[which] = lanes.or(high, lanes.field(rest, 4 * which as i32, 15 * BYTES));
                    }
                }
                let pairs = self.words(if has_fifths { 48 } else { 16 } + 32 * pair);
                for nibble in 0..2 {
                    let (group, mut numbers) = (2 * pair as i32 + nibble, pairs);
                    for word in 0..WORDS {
                        numbers[word] = lanes.field(pairs[word], 4 * nibble, 15 * BYTES);
                        if has_fifths {
                            let fifth = lanes.field(lanes.field(fifths[word], group, BYTES), -4, u32::MAX);
                            numbers[word] = lanes.or(numbers[word], fifth);
                        }
                    }
                    let scale = lanes.mul(scale_unit, lanes.to_float(lanes.field(factors[0], group % 4 * 8, 63)));
                    let minimum = lanes.mul(minimum_unit, lanes.to_float(lanes.field(factors[1], group % 4 * 8, 63)));
                    visit(&Group { numbers, scale, extras: [minimum; 2] });
                }
            }
        }
    }

    /// Q6_K: for each four groups, 64 bytes of low nibbles; for each four, 32 bytes of two high bits; 16 multipliers;
    /// and the scale.
    #[inline(always)]
    unsafe fn with_multipliers(&self, mut visit: impl FnMut(&Group<L::Vector>)) {
        let lanes = self.lanes;
        // SAFETY: these are within the block.
        unsafe {
            let (multipliers, [_, scale]) = (self.quad(192), lanes.widen_halves(self.quad(194)[3]));
            for half in 0..2 {
                let (lows, highs) = ([self.words(64 * half), self.words(64 * half + 32)], self.words(128 + 32 * half));
                for group in 0..4 {
                    let (mut numbers, mut extras) = (highs, [scale; 2]);
                    for word in 0..WORDS {
                        let low = lanes.field(lows[group % 2][word], 4 * (group / 2) as i32, 15 * BYTES);
                        numbers[word] = lanes.or(low, lanes.field(highs[word], 2 * group as i32 - 4, 48 * BYTES));
                    }
                    for which in 0..2 {
                        let byte =
                            lanes.field(multipliers[2 * half + group / 2], 8 * (group % 2 * 2 + which) as i32, 255);
                        // This extends its sign.
                        extras[which] = lanes.add_ints(lanes.xor(byte, lanes.splat(128)), lanes.splat(-128i32 as u32));
                    }
                    visit(&Group { numbers, scale, extras });
                }
            }
        }
    }
}
