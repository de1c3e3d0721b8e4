//! Instruction sets, and what the kernels need of one beyond `pulp::Simd`.
#![allow(unsafe_code)]

use pulp::{Arch, Simd};
use talario_core::math::{Machine, WordOp};

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug)]
pub struct InstructionSet {
    arch: Arch,
    may_use_dot_products: bool,
}

impl InstructionSet {
    fn of(arch: Arch) -> Self {
        Self { arch, may_use_dot_products: true }
    }

    /// The widest one.
    pub fn best() -> Self {
        match Arch::new() {
            // Only a virtual machine can hide F16C, which the kernels for AVX2 use.
            #[cfg(target_arch = "x86_64")]
            Arch::V3(_) if !is_x86_feature_detected!("f16c") => Self::of(Arch::Scalar),
            arch => Self::of(arch),
        }
    }

    /// The same without VNNI or NEON's dot product, which quantised weights use if the processor has them.
    pub fn without_dot_products(self) -> Self {
        Self { may_use_dot_products: false, ..self }
    }

    pub(crate) fn arch(self) -> Arch {
        self.arch
    }

    pub(crate) fn may_use_dot_products(self) -> bool {
        self.may_use_dot_products
    }

    /// All of them, widest first. Each gives the same bits.
    pub fn available() -> Vec<Self> {
        let mut sets = vec![Self::best()];
        #[cfg(target_arch = "x86_64")]
        if let Arch::V4(avx512) = sets[0].arch {
            sets.push(Self::of(Arch::V3(*avx512)));
        }
        sets.push(Self::of(Arch::Scalar));
        sets.dedup_by_key(|set| set.name());
        sets
    }

    /// Its usual name.
    pub fn name(self) -> &'static str {
        match self.arch {
            #[cfg(target_arch = "x86_64")]
            Arch::V4(_) => "AVX-512",
            #[cfg(target_arch = "x86_64")]
            Arch::V3(_) => "AVX2",
            #[cfg(target_arch = "aarch64")]
            Arch::Neon(_) => "NEON",
            _ => "scalar",
        }
    }

    /// Runs the version of `code` that is compiled for this instruction set.
    pub(crate) fn dispatch<V: Vectorized>(self, code: V) -> V::Output {
        match self.arch {
            #[cfg(target_arch = "x86_64")]
            Arch::V4(simd) => outlined(simd, code),
            #[cfg(target_arch = "x86_64")]
            Arch::V3(simd) => outlined(simd, code),
            #[cfg(target_arch = "aarch64")]
            Arch::Neon(simd) => outlined(simd, code),
            _ => outlined(pulp::Scalar, code),
        }
    }
}

/// Code that is generic over the instruction set. It gets the set's instructions only where it is inlined into
/// `run`, so `run` and all that it calls with vectors must be `#[inline(always)]`.
pub(crate) trait Vectorized {
    type Output;

    fn run<S: Isa>(self, simd: S) -> Self::Output;
}

/// Runs `code` as a function of its own, with the instruction set enabled and all registers to itself.
#[inline(never)]
pub(crate) fn outlined<S: Isa, V: Vectorized>(simd: S, code: V) -> V::Output {
    struct Enabled<S, V>(S, V);
    impl<S: Isa, V: Vectorized> pulp::WithSimd for Enabled<S, V> {
        type Output = V::Output;

        #[inline(always)]
        fn with_simd<T: Simd>(self, _: T) -> V::Output {
            self.1.run(self.0)
        }
    }
    simd.vectorize(Enabled(simd, code))
}

/// The side of the squares that [`Isa::transpose`] works on.
pub(crate) const SQUARE: usize = 8;

pub(crate) trait Isa: Simd {
    /// Writes element `j` of row `from[i]` to element `i` of row `to[j]`.
    ///
    /// # Safety
    /// Each row has [`SQUARE`] floats, and those of `to` overlap no others.
    #[inline(always)]
    unsafe fn transpose(self, from: [*mut f32; SQUARE], to: [*mut f32; SQUARE]) {
        for (j, to) in to.into_iter().enumerate() {
            for (i, from) in from.into_iter().enumerate() {
                // SAFETY: both indices are below `SQUARE`.
                unsafe { *to.add(i) = *from.add(j) };
            }
        }
    }

    /// The result of `op`, if the processor has an instruction that gives the portable code's bits in kernel mode.
    #[inline(always)]
    fn native(self, _op: WordOp, _a: Self::f32s, _b: Self::f32s) -> Option<Self::f32s> {
        None
    }

    /// A vector whose first `half` lanes are the next `half` of this one. That is a power of two.
    #[inline(always)]
    fn upper_lanes(self, vector: Self::f32s, half: usize) -> Self::f32s {
        self.rotate_left_f32s(vector, half)
    }

    /// Lane `i` gets the float at `window + lanes[i]`.
    ///
    /// # Safety
    /// Two vectors' worth of floats can be read at `window`, and each lane's index is within them.
    #[inline(always)]
    unsafe fn shuffle(self, window: *const f32, lanes: Self::u32s) -> Self::f32s {
        // SAFETY: the caller vouches for the indices.
        unsafe { gather::<Self>(window, bytemuck::cast_slice(std::slice::from_ref(&lanes))) }
    }
}

/// x86's rounding modes, each with exceptions suppressed.
#[cfg(target_arch = "x86_64")]
mod rounding {
    pub const NEAREST: i32 = 8;
    pub const DOWN: i32 = 9;
    pub const TOWARDS_ZERO: i32 = 11;
}

/// Conversions to and from float16, in the low halves of the lanes. pulp's AVX2 leaves F16C out, and its intrinsics
/// would not be inlined there.
#[cfg(target_arch = "x86_64")]
mod f16c {
    use std::arch::asm;
    use std::arch::x86_64::{
        __m128i, __m256, __m256i, _mm_packus_epi32, _mm256_castsi256_si128, _mm256_cvtepu16_epi32,
        _mm256_extracti128_si256,
    };

    /// # Safety
    /// The processor has F16C.
    #[target_feature(enable = "avx2")]
    #[inline]
    pub unsafe fn narrow(floats: __m256) -> __m256i {
        let halves: __m128i;
        // SAFETY: the caller vouches for the instruction, which touches only these registers.
        unsafe {
            asm!("vcvtps2ph {}, {}, 0", lateout(xmm_reg) halves, in(ymm_reg) floats, options(pure, nomem, nostack))
        };
        _mm256_cvtepu16_epi32(halves)
    }

    /// # Safety
    /// The processor has F16C.
    #[target_feature(enable = "avx2")]
    #[inline]
    pub unsafe fn widen(words: __m256i) -> __m256 {
        let halves = _mm_packus_epi32(_mm256_castsi256_si128(words), _mm256_extracti128_si256::<1>(words));
        let floats: __m256;
        // SAFETY: the same.
        unsafe { asm!("vcvtph2ps {}, {}", lateout(ymm_reg) floats, in(xmm_reg) halves, options(pure, nomem, nostack)) };
        floats
    }
}

impl Isa for pulp::Scalar {}

#[cfg(target_arch = "aarch64")]
impl Isa for pulp::aarch64::Neon {}

#[cfg(target_arch = "x86_64")]
impl Isa for pulp::x86::V3 {
    #[inline(always)]
    unsafe fn transpose(self, from: [*mut f32; SQUARE], to: [*mut f32; SQUARE]) {
        use std::arch::x86_64::{
            _mm256_loadu2_m128, _mm256_shuffle_ps, _mm256_storeu_ps, _mm256_unpackhi_ps, _mm256_unpacklo_ps,
        };
        // Loading halves of rows i and i + 4 together leaves two 4x4 transposes, with no shuffle across lanes.
        for half in [0, 4] {
            // SAFETY: the token proves that AVX is there, and the caller vouches for the rows.
            unsafe {
                let r0 = _mm256_loadu2_m128(from[4].add(half), from[0].add(half));
                let r1 = _mm256_loadu2_m128(from[5].add(half), from[1].add(half));
                let r2 = _mm256_loadu2_m128(from[6].add(half), from[2].add(half));
                let r3 = _mm256_loadu2_m128(from[7].add(half), from[3].add(half));
                let (low01, low23) = (_mm256_unpacklo_ps(r0, r1), _mm256_unpacklo_ps(r2, r3));
                let (high01, high23) = (_mm256_unpackhi_ps(r0, r1), _mm256_unpackhi_ps(r2, r3));
                _mm256_storeu_ps(to[half], _mm256_shuffle_ps::<0x44>(low01, low23));
                _mm256_storeu_ps(to[half + 1], _mm256_shuffle_ps::<0xee>(low01, low23));
                _mm256_storeu_ps(to[half + 2], _mm256_shuffle_ps::<0x44>(high01, high23));
                _mm256_storeu_ps(to[half + 3], _mm256_shuffle_ps::<0xee>(high01, high23));
            }
        }
    }

    #[inline(always)]
    fn native(self, op: WordOp, a: Self::f32s, b: Self::f32s) -> Option<Self::f32s> {
        use std::arch::x86_64::{
            _CMP_EQ_OQ, _CMP_LE_OQ, _CMP_LT_OQ, _CMP_NEQ_UQ, _CMP_NLE_UQ, _CMP_UNORD_Q, _mm256_and_ps, _mm256_cmp_ps,
            _mm256_max_ps, _mm256_min_ps, _mm256_or_ps, _mm256_round_ps, _mm256_set1_ps,
        };

        use bytemuck::cast;
        // SAFETY: the token proves that AVX is there, and `InstructionSet` gives it out only with F16C.
        Some(unsafe {
            let (x, y, zero, one) = (cast(a), cast(b), _mm256_set1_ps(0.0), _mm256_set1_ps(1.0));
            match op {
                // These give their second operand if either is NaN or both are zeros, and flush subnormals. A mask is a NaN.
                WordOp::Max => cast(_mm256_or_ps(_mm256_max_ps(y, x), _mm256_cmp_ps::<_CMP_UNORD_Q>(y, y))),
                WordOp::Min => cast(_mm256_or_ps(_mm256_min_ps(y, x), _mm256_cmp_ps::<_CMP_UNORD_Q>(y, y))),
                // A selection would take one instruction more.
                WordOp::Equal => cast(_mm256_and_ps(_mm256_cmp_ps::<_CMP_EQ_OQ>(x, y), one)),
                WordOp::NotEqual => cast(_mm256_and_ps(_mm256_cmp_ps::<_CMP_NEQ_UQ>(x, y), one)),
                WordOp::Less => cast(_mm256_and_ps(_mm256_cmp_ps::<_CMP_LT_OQ>(x, y), one)),
                WordOp::LessEqual => cast(_mm256_and_ps(_mm256_cmp_ps::<_CMP_LE_OQ>(x, y), one)),
                WordOp::Relu => cast(_mm256_and_ps(_mm256_cmp_ps::<_CMP_NLE_UQ>(x, zero), x)),
                WordOp::ReluGradient => cast(_mm256_and_ps(_mm256_cmp_ps::<_CMP_NLE_UQ>(y, zero), x)),
                WordOp::Round => cast(_mm256_round_ps::<{ rounding::NEAREST }>(cast(a))),
                WordOp::Floor => cast(_mm256_round_ps::<{ rounding::DOWN }>(cast(a))),
                WordOp::Trunc => cast(_mm256_round_ps::<{ rounding::TOWARDS_ZERO }>(cast(a))),
                WordOp::ToHalf => cast(f16c::narrow(cast(a))),
                WordOp::FromHalf => cast(f16c::widen(cast(a))),
                _ => return None,
            }
        })
    }

    #[inline(always)]
    fn upper_lanes(self, vector: Self::f32s, half: usize) -> Self::f32s {
        let vector = bytemuck::cast(vector);
        bytemuck::cast(match half {
            4 => self.avx._mm256_permute2f128_ps::<1>(vector, vector),
            2 => self.avx._mm256_permute_ps::<0b1110>(vector),
            _ => self.avx._mm256_permute_ps::<1>(vector),
        })
    }

    #[inline(always)]
    unsafe fn shuffle(self, window: *const f32, lanes: Self::u32s) -> Self::f32s {
        use std::arch::x86_64::{_mm256_blendv_ps, _mm256_loadu_ps, _mm256_permutevar8x32_ps, _mm256_slli_epi32};

        use bytemuck::cast;
        // SAFETY: the token proves that AVX2 is there, and the caller vouches for the window.
        unsafe {
            let low = _mm256_permutevar8x32_ps(_mm256_loadu_ps(window), cast(lanes));
            let high = _mm256_permutevar8x32_ps(_mm256_loadu_ps(window.add(8)), cast(lanes));
            // The blend goes by the sign, which the shift makes of the index's fourth bit.
            cast(_mm256_blendv_ps(low, high, cast(_mm256_slli_epi32::<28>(cast(lanes)))))
        }
    }
}

#[cfg(target_arch = "x86_64")]
impl Isa for pulp::x86::V4 {
    #[inline(always)]
    unsafe fn transpose(self, from: [*mut f32; SQUARE], to: [*mut f32; SQUARE]) {
        // SAFETY: the same contract.
        unsafe { (*self).transpose(from, to) }
    }

    #[inline(always)]
    fn native(self, op: WordOp, a: Self::f32s, b: Self::f32s) -> Option<Self::f32s> {
        use std::arch::x86_64::{
            _mm512_cvtepi32_epi16, _mm512_cvtepu16_epi32, _mm512_cvtph_ps, _mm512_cvtps_ph, _mm512_max_ps,
            _mm512_min_ps, _mm512_roundscale_ps,
        };

        use bytemuck::cast;
        // SAFETY: the token proves that AVX-512 is there.
        Some(unsafe {
            match op {
                WordOp::Max => Vectors(self).select(self.equal_f32s(b, b), cast(_mm512_max_ps(cast(b), cast(a))), b),
                WordOp::Min => Vectors(self).select(self.equal_f32s(b, b), cast(_mm512_min_ps(cast(b), cast(a))), b),
                WordOp::Round => cast(_mm512_roundscale_ps::<{ rounding::NEAREST }>(cast(a))),
                WordOp::Floor => cast(_mm512_roundscale_ps::<{ rounding::DOWN }>(cast(a))),
                WordOp::Trunc => cast(_mm512_roundscale_ps::<{ rounding::TOWARDS_ZERO }>(cast(a))),
                WordOp::ToHalf => cast(_mm512_cvtepu16_epi32(_mm512_cvtps_ph::<{ rounding::NEAREST }>(cast(a)))),
                WordOp::FromHalf => cast(_mm512_cvtph_ps(_mm512_cvtepi32_epi16(cast(a)))),
                _ => return None,
            }
        })
    }

    #[inline(always)]
    unsafe fn shuffle(self, window: *const f32, lanes: Self::u32s) -> Self::f32s {
        use std::arch::x86_64::{_mm512_loadu_ps, _mm512_permutex2var_ps};

        use bytemuck::cast;
        // SAFETY: the token proves that AVX-512 is there, and the caller vouches for the window.
        unsafe { cast(_mm512_permutex2var_ps(_mm512_loadu_ps(window), cast(lanes), _mm512_loadu_ps(window.add(16)))) }
    }
}

/// Lane `i` gets the float at `from + offsets[i]`.
///
/// # Safety
/// Those floats can be read.
#[inline(always)]
pub(crate) unsafe fn gather<S: Simd>(from: *const f32, offsets: &[u32]) -> S::f32s {
    let mut vector: S::f32s = bytemuck::Zeroable::zeroed();
    for (lane, &offset) in bytemuck::cast_slice_mut::<_, f32>(std::slice::from_mut(&mut vector)).iter_mut().zip(offsets)
    {
        // SAFETY: the caller vouches for the memory.
        *lane = unsafe { *from.add(offset as usize) };
    }
    vector
}

/// # Safety
/// A vector's worth of floats can be read at `from`.
#[inline(always)]
pub(crate) unsafe fn load<S: Simd>(from: *const f32) -> S::f32s {
    // SAFETY: the caller vouches for the memory, and any bits are a vector of floats.
    unsafe { from.cast::<S::f32s>().read_unaligned() }
}

/// Each lane gets 16 bits, with zeros above them.
///
/// # Safety
/// That many can be read at `from`.
#[inline(always)]
pub(crate) unsafe fn load_halves<S: Simd>(from: *const u16) -> S::f32s {
    let mut vector: S::f32s = bytemuck::Zeroable::zeroed();
    for (at, lane) in bytemuck::cast_slice_mut::<_, u32>(std::slice::from_mut(&mut vector)).iter_mut().enumerate() {
        // SAFETY: the caller vouches for the memory.
        *lane = unsafe { *from.add(at) }.into();
    }
    vector
}

/// # Safety
/// A vector's worth of floats can be written at `to`.
#[inline(always)]
pub(crate) unsafe fn store<S: Simd>(to: *mut f32, vector: S::f32s) {
    // SAFETY: the caller vouches for the memory.
    unsafe { to.cast::<S::f32s>().write_unaligned(vector) }
}

pub(crate) const CACHE_LINE_BYTES: usize = 64;
pub(crate) const CACHE_LINE_FLOATS: usize = CACHE_LINE_BYTES / size_of::<f32>();

/// Asks for the cache line at any address, which need not be valid.
#[inline(always)]
pub(crate) fn prefetch(address: *const f32) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE, and a prefetch cannot fault.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast())
    };
    let _ = address;
}

/// The same into L1, for a line that is needed within a few thousand cycles.
#[inline(always)]
pub(crate) fn prefetch_near(address: *const f32) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE, and a prefetch cannot fault.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast())
    };
    let _ = address;
}

/// Runs the core's arithmetic a vector at a time.
#[derive(Clone, Copy)]
pub(crate) struct Vectors<S>(pub S);

macro_rules! forward {
    ($($method:ident($($arg:ident),+) -> $result:ident = $simd:ident;)+) => {$(
        #[inline(always)]
        fn $method(self, $($arg: S::f32s),+) -> Self::$result {
            self.0.$simd($($arg),+)
        }
    )+};
}

macro_rules! forward_as_integers {
    ($($method:ident = $simd:ident;)+) => {$(
        #[inline(always)]
        fn $method(self, a: S::f32s, b: S::f32s) -> S::f32s {
            bytemuck::cast(self.0.$simd(bytemuck::cast(a), bytemuck::cast(b)))
        }
    )+};
}

impl<S: Isa> Machine for Vectors<S> {
    type Bits = S::f32s;
    type Mask = S::m32s;

    forward! {
        add(a, b) -> Bits = add_f32s;
        sub(a, b) -> Bits = sub_f32s;
        mul(a, b) -> Bits = mul_f32s;
        div(a, b) -> Bits = div_f32s;
        sqrt(a) -> Bits = sqrt_f32s;
        fma(a, b, c) -> Bits = mul_add_f32s;
        equal(a, b) -> Mask = equal_f32s;
        less(a, b) -> Mask = less_than_f32s;
        less_equal(a, b) -> Mask = less_than_or_equal_f32s;
    }

    forward_as_integers! {
        and = and_u32s;
        or = or_u32s;
        xor = xor_u32s;
        wrapping_add = add_u32s;
        wrapping_sub = sub_u32s;
    }

    #[inline(always)]
    fn constant(self, bits: u32) -> S::f32s {
        bytemuck::cast(self.0.splat_u32s(bits))
    }

    #[inline(always)]
    fn select(self, mask: S::m32s, if_true: S::f32s, if_false: S::f32s) -> S::f32s {
        bytemuck::cast(self.0.select_u32s(mask, bytemuck::cast(if_true), bytemuck::cast(if_false)))
    }

    #[inline(always)]
    fn native(self, op: WordOp, a: S::f32s, b: S::f32s) -> Option<S::f32s> {
        self.0.native(op, a, b)
    }

    #[inline(always)]
    fn may_hold(self, mask: S::m32s) -> bool {
        let lanes = self.0.select_u32s(mask, self.0.splat_u32s(u32::MAX), self.0.splat_u32s(0));
        bytemuck::cast_slice::<_, u32>(std::slice::from_ref(&lanes)).iter().fold(0, |any, lane| any | lane) >> 31 != 0
    }

    #[inline(always)]
    fn shift_left(self, a: S::f32s, by: u32) -> S::f32s {
        bytemuck::cast(self.0.wrapping_dyn_shl_u32s(bytemuck::cast(a), self.0.splat_u32s(by)))
    }

    #[inline(always)]
    fn shift_right(self, a: S::f32s, by: u32) -> S::f32s {
        bytemuck::cast(self.0.wrapping_dyn_shr_u32s(bytemuck::cast(a), self.0.splat_u32s(by)))
    }

    #[inline(always)]
    fn unsigned_less(self, a: S::f32s, b: S::f32s) -> S::m32s {
        self.0.less_than_u32s(bytemuck::cast(a), bytemuck::cast(b))
    }
}
