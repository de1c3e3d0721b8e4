//! Rounding the input to 8 bits, in the form that the instruction set multiplies.

use talario_core::kernel::{GROUP, STEP_PER_PEAK};

use super::decode::WORDS;
use super::lanes::Lanes;

/// Floats around this one are 1 apart, so adding it rounds to an integer.
const ROUNDER: f32 = (3 << 22) as f32;

/// A group of the input. It is followed in memory by its integers, which are [`WORDS`] or twice as many.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Header {
    pub step: f32,
    /// The sum of the integers.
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
    pub unsafe fn round<L: Lanes>(self, lanes: L, groups: &[[f32; GROUP]], to: *mut u8) {
        for (at, group) in groups.iter().enumerate() {
            // As integers, the magnitudes have NaN last.
            let peak = f32::from_bits(group.iter().fold(0, |peak, x| peak.max(x.abs().to_bits())));
            let step = if peak.is_finite() { peak * STEP_PER_PEAK } else { f32::NAN };
            let inverse = if step > 0.0 { 1.0 / step } else { 0.0 };
            let mut integers = [0; GROUP];
            for (integer, x) in integers.iter_mut().zip(group) {
                *integer = x.mul_add(inverse, ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()) as i32;
            }
            let (integers, [first, second]) = lanes.narrow(integers);
            let whole = first + second;
            let offsets = if self.in_halves { [first, second] } else { [whole, 0] };
            // SAFETY: the caller vouches for the room.
            unsafe {
                let header = to.add(at * self.bytes()).cast::<Header>();
                let mut offsets = offsets.map(|sum| -self.zero_point * sum);
                if self.is_wide {
                    let (wide, products) = lanes.widen_group(integers);
                    header.add(1).cast::<[i16; GROUP]>().write(wide);
                    offsets[0] = -products;
                } else {
                    header.add(1).cast::<[i8; GROUP]>().write(integers);
                }
                header.write(Header { step, sum: whole as f32, offsets });
            }
        }
    }
}
