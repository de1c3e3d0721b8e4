//! Rounding the input to 8 bits, in the form that the instruction set multiplies.

use std::hint::black_box;

use talario_core::kernel::{GROUP, STEP_PER_PEAK};

use super::decode::WORDS;
use super::lanes::Lanes;

/// Floats around this one are 1 apart, so adding it rounds to an integer.
const ROUNDER: f32 = (3 << 22) as f32;

/// The steps of this many groups are found together. One group alone is a long run of dependent instructions.
const BATCH: usize = 16;

/// A group of the input. It is followed in memory by its integers, which are [`WORDS`] or twice as many.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Header {
    pub step: f32,
    /// The sum of the integers, unless they are wide. Those go with no format that has a minimum.
    pub sum: f32,
    /// What the weights' zero point takes from the dot product: of the whole, or of each half if they are kept apart.
    /// For wide integers it is minus the sum of each even one times the next.
    pub offsets: [i32; 2],
}

/// How a product wants its input.
#[derive(Clone, Copy)]
pub(super) struct Encoding {
    /// Whether integers have 16 bits. The even ones then come first.
    pub is_wide: bool,
    pub zero_point: i32,
    /// Whether each half of a group has a dot product of its own.
    pub in_halves: bool,
}

impl Encoding {
    /// The words that hold a group's integers.
    pub const fn words(self) -> usize {
        if self.is_wide { 2 * WORDS } else { WORDS }
    }

    /// The size of a group.
    pub const fn bytes(self) -> usize {
        size_of::<Header>() + self.words() * size_of::<u32>()
    }

    /// Rounds some groups. It is mostly plain code, which the compiler vectorises where it is inlined.
    ///
    /// # Safety
    /// `to` is aligned for words, and has room for them.
    #[inline(always)]
    pub unsafe fn round<L: Lanes>(self, lanes: L, groups: &[[f32; GROUP]], mut to: *mut u8) {
        for groups in groups.chunks(BATCH) {
            let (mut steps, mut inverses) = ([0.0; BATCH], [0.0; BATCH]);
            for (peak, group) in steps.iter_mut().zip(groups) {
                // As integers, the magnitudes have NaN last. If it could, the compiler would give each lane a group, and
                // load the floats one by one.
                *peak = f32::from_bits(black_box(group).iter().fold(0, |peak, x| peak.max(x.abs().to_bits())));
            }
            for (step, inverse) in steps.iter_mut().zip(&mut inverses) {
                *step = if step.is_finite() { *step * STEP_PER_PEAK } else { f32::NAN };
                *inverse = if *step > 0.0 { 1.0 / *step } else { 0.0 };
            }
            for (at, group) in groups.iter().enumerate() {
                let mut integers = [0; GROUP];
                for (integer, x) in integers.iter_mut().zip(group) {
                    *integer = x.mul_add(inverses[at], ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()) as i32;
                }
                // SAFETY: the caller vouches for the room.
                unsafe {
                    self.write(lanes, steps[at], integers, to.cast());
                    to = to.add(self.bytes());
                }
            }
        }
    }

    /// # Safety
    /// `to` has room for a group.
    #[inline(always)]
    unsafe fn write<L: Lanes>(self, lanes: L, step: f32, integers: [i32; GROUP], to: *mut Header) {
        let (bytes, [first, second]) = lanes.narrow(integers);
        let sums = if self.in_halves { [first, second] } else { [first + second, 0] };
        // SAFETY: the same contract.
        unsafe {
            if self.is_wide {
                let (wide, products) = lanes.widen_group(bytes);
                to.write(Header { step, sum: 0.0, offsets: [-products, 0] });
                to.add(1).cast::<[i16; GROUP]>().write(wide);
            } else {
                let offsets = sums.map(|sum| -self.zero_point * sum);
                to.write(Header { step, sum: (first + second) as f32, offsets });
                to.add(1).cast::<[i8; GROUP]>().write(bytes);
            }
        }
    }
}
