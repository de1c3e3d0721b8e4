//! What these kernels need of an instruction set. That goes beyond pulp's sets, to F16C, VNNI and NEON's dot product.

use std::ops::Range;

use bytemuck::{Pod, cast};
use pulp::Simd;
use talario_core::kernel::GROUP;
use talario_core::math::{Host, Word, WordOp};

use crate::InstructionSet;
use crate::simd::{CACHE_LINE_BYTES, prefetch};

/// The lanes of the widest vector.
const MAX_LANES: usize = 16;

/// Which bytes an instruction set multiplies, and how many products it adds up.
#[derive(Clone, Copy)]
pub(super) enum Products {
    /// Signed by signed, four into 32 bits.
    SignedQuads,
    /// Unsigned by signed, four into 32 bits.
    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
    UnsignedQuads,
    /// Unsigned by signed, two into 16 bits. Those would overflow for weights of 8 bits, which are widened instead.
    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
    Pairs,
}

/// A `for` loop from 0 to below a constant of up to 16. The compiler would leave a long body rolled, and its arrays in memory.
macro_rules! unrolled {
    (for $name:ident below $end:tt $body:block) => {
        unrolled!(@ $name $end $body 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    (@ $name:ident $end:tt $body:block $($value:literal)+) => {$(
        if const { $value < $end } {
            let $name: usize = $value;
            $body
        }
    )+};
}
pub(super) use unrolled;

macro_rules! from_pulp {
    ($($method:ident($($arg:ident),+) = $pulp:ident;)+) => {$(
        #[inline(always)]
        fn $method(self, $($arg: Self::Vector),+) -> Self::Vector {
            cast(self.simd().$pulp($(cast($arg)),+))
        }
    )+};
}

/// Proof that the processor has some instructions. Code gets them only where it is inlined into [`Lanes::enable`].
pub(super) trait Lanes: Copy {
    type Simd: Simd;
    /// 32 bits in each lane: a float, an integer, two halves or four bytes.
    type Vector: Pod;

    const COUNT: usize = size_of::<Self::Vector>() / size_of::<u32>();
    const PRODUCTS: Products;

    fn simd(self) -> Self::Simd;

    /// Runs `code` as a function of its own, with the instructions enabled.
    fn enable(self, code: impl FnOnce());

    /// Vector `i` gets word `i` of the 16 bytes at this offset in each lane's row.
    ///
    /// # Safety
    /// Those bytes can be read.
    unsafe fn transposed(self, rows: &Rows, offset: usize) -> [Self::Vector; 4];

    /// The low and the high float16 of each lane, as floats.
    fn widen_halves(self, pairs: Self::Vector) -> [Self::Vector; 2];

    /// Vector `i` gets float16 number `i` of the 32 bytes at this offset in each lane's row, as a float.
    ///
    /// # Safety
    /// Those bytes can be read.
    #[inline(always)]
    unsafe fn float16s(self, rows: &Rows, offset: usize) -> [Self::Vector; 16] {
        // SAFETY: the same contract.
        let pairs = unsafe { [self.transposed(rows, offset), self.transposed(rows, offset + 16)] };
        let mut floats = [self.splat(0); 16];
        for at in 0..8 {
            [floats[2 * at], floats[2 * at + 1]] = self.widen_halves(pairs[at / 4][at % 4]);
        }
        floats
    }

    fn to_float(self, integers: Self::Vector) -> Self::Vector;

    /// Integers as bytes, and the sum of each half. What becomes of those that do not fit depends on the instruction set.
    #[inline(always)]
    fn narrow(self, integers: [i32; GROUP]) -> ([i8; GROUP], [i32; 2]) {
        let bytes = integers.map(|integer| integer as i8);
        (bytes, [&bytes[..GROUP / 2], &bytes[GROUP / 2..]].map(|half| half.iter().map(|&byte| i32::from(byte)).sum()))
    }

    /// Adds the [`Products`] of bytes to the sums.
    fn dot(self, sums: Self::Vector, weights: Self::Vector, activations: Self::Vector) -> Self::Vector;

    /// With [`Products::Pairs`], adds the two products of 16-bit integers in each lane to its 32-bit sum.
    fn dot_halves(self, _sums: Self::Vector, _a: Self::Vector, _b: Self::Vector) -> Self::Vector {
        unreachable!("only sums of pairs have 16 bits")
    }

    /// With [`Products::Pairs`], the even and the odd signed bytes as 16-bit integers.
    fn widen_bytes(self, _bytes: Self::Vector) -> [Self::Vector; 2] {
        unreachable!("only sums of pairs have 16 bits")
    }

    /// With [`Products::Pairs`], the same for a group of the input, and the sum of each even one times the next.
    fn widen_group(self, _bytes: [i8; GROUP]) -> ([i16; GROUP], i32) {
        unreachable!("only sums of pairs have 16 bits")
    }

    from_pulp! {
        add(a, b) = add_f32s;
        mul(a, b) = mul_f32s;
        fma(a, b, c) = mul_add_f32s;
        add_ints(a, b) = add_u32s;
        sub_ints(a, b) = sub_u32s;
        add_halves(a, b) = add_u16s;
        mul_ints(a, b) = mul_u32s;
        or(a, b) = or_u32s;
        xor(a, b) = xor_u32s;
    }

    #[inline(always)]
    fn splat(self, bits: u32) -> Self::Vector {
        cast(self.simd().splat_u32s(bits))
    }

    /// The bits under `mask` after a shift to the right, or to the left if that is negative.
    #[inline(always)]
    fn field(self, bits: Self::Vector, shift: i32, mask: u32) -> Self::Vector {
        let (simd, by) = (self.simd(), self.simd().splat_u32s(shift.unsigned_abs()));
        let shifted = if shift < 0 {
            simd.wrapping_dyn_shl_u32s(cast(bits), by)
        } else {
            simd.wrapping_dyn_shr_u32s(cast(bits), by)
        };
        cast(simd.and_u32s(shifted, simd.splat_u32s(mask)))
    }
}

/// Code that is generic over [`Lanes`].
pub(super) trait OnLanes {
    /// # Safety
    /// The memory that it points to is valid, and what it writes is its own.
    unsafe fn run<L: Lanes>(self, lanes: L);
}

/// # Safety
/// As for [`OnLanes::run`].
pub(super) unsafe fn dispatch(set: InstructionSet, code: impl OnLanes) {
    #[cfg(target_arch = "aarch64")]
    use super::neon::dispatch;
    #[cfg(target_arch = "x86_64")]
    use super::x86::dispatch;
    // SAFETY: the same contract.
    unsafe {
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        dispatch(set, code);
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        {
            _ = set;
            code.run(Scalar);
        }
    }
}

/// Where each lane's row of weights starts.
#[derive(Clone, Copy)]
pub(super) struct Rows([*const u8; MAX_LANES]);

impl Rows {
    /// The first few of these rows of a matrix. A lane past the last row has that one again.
    #[inline(always)]
    pub fn new<L: Lanes>(matrix: *const u8, pitch: usize, rows: Range<usize>) -> Self {
        let mut starts = [matrix; MAX_LANES];
        for (lane, start) in starts[..L::COUNT].iter_mut().enumerate() {
            *start = matrix.wrapping_add((rows.start + lane).min(rows.end - 1) * pitch);
        }
        Self(starts)
    }

    /// # Safety
    /// A `T` can be read at this offset in the lane's row.
    #[inline(always)]
    pub unsafe fn read<T: Pod>(&self, lane: usize, offset: usize) -> T {
        // SAFETY: the same contract.
        unsafe { self.0[lane].add(offset).cast::<T>().read_unaligned() }
    }
}

/// The weights that are read next, which are fetched a few lines at a time meanwhile. Rows are too short, and too many
/// are read at once, for the processor to do that.
#[derive(Clone, Copy)]
pub(super) struct Upcoming {
    next: *const u8,
    end: *const u8,
    lines: usize,
}

impl Upcoming {
    /// Spreads some bytes over this many requests.
    #[inline(always)]
    pub fn new(start: *const u8, bytes: usize, requests: usize) -> Self {
        Self { next: start, end: start.wrapping_add(bytes), lines: bytes.div_ceil(CACHE_LINE_BYTES * requests) }
    }

    #[inline(always)]
    pub fn request(&mut self) {
        if self.next < self.end {
            for _ in 0..self.lines {
                prefetch(self.next.cast());
                self.next = self.next.wrapping_add(CACHE_LINE_BYTES);
            }
        }
    }
}

/// One lane, in plain Rust.
#[derive(Clone, Copy)]
pub(super) struct Scalar;

impl Lanes for Scalar {
    type Simd = pulp::Scalar;
    type Vector = u32;

    const PRODUCTS: Products = Products::SignedQuads;

    #[inline(always)]
    fn simd(self) -> pulp::Scalar {
        pulp::Scalar
    }

    #[inline(never)]
    fn enable(self, code: impl FnOnce()) {
        code();
    }

    #[inline(always)]
    unsafe fn transposed(self, rows: &Rows, offset: usize) -> [u32; 4] {
        // SAFETY: the same contract.
        unsafe { rows.read(0, offset) }
    }

    #[inline]
    fn widen_halves(self, pairs: u32) -> [u32; 2] {
        [pairs & 0xffff, pairs >> 16].map(|half| WordOp::FromHalf.apply([Word::new(Host, half); 3]).raw())
    }

    #[inline(always)]
    fn to_float(self, integers: u32) -> u32 {
        (integers as i32 as f32).to_bits()
    }

    // Inlining it into every tile would only slow the build.
    #[inline(never)]
    fn dot(self, sums: u32, weights: u32, activations: u32) -> u32 {
        let [a, b]: [[i8; 4]; 2] = cast([weights, activations]);
        a.into_iter().zip(b).fold(sums, |sum, (a, b)| sum.wrapping_add_signed(i32::from(a) * i32::from(b)))
    }
}
