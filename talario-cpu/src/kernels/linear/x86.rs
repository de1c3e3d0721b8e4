//! [`Lanes`] for AVX2 and AVX-512.

use std::arch::x86_64::*;

use bytemuck::cast;
use pulp::Arch;
use pulp::x86::{V3, V4};
use talario_core::kernel::GROUP;

use super::lanes::{Lanes, OnLanes, Products, Rows, Scalar};
use crate::InstructionSet;

/// # Safety
/// As for [`OnLanes::run`].
pub(super) unsafe fn dispatch(set: InstructionSet, code: impl OnLanes) {
    // SAFETY: the same contract.
    unsafe {
        match set.arch() {
            Arch::V4(simd) if set.may_use_dot_products() && is_x86_feature_detected!("avx512vnni") => {
                code.run(Avx512::<true>(simd));
            }
            Arch::V4(simd) => code.run(Avx512::<false>(simd)),
            Arch::V3(simd) if is_x86_feature_detected!("f16c") => code.run(Avx2(simd)),
            _ => code.run(Scalar),
        }
    }
}

/// With F16C.
#[derive(Clone, Copy)]
struct Avx2(V3);

#[derive(Clone, Copy)]
struct Avx512<const VNNI: bool>(V4);

macro_rules! with_features {
    ($features:literal, $code:expr) => {{
        #[target_feature(enable = $features)]
        #[inline(never)]
        fn enabled(code: impl FnOnce()) {
            code();
        }
        enabled($code)
    }};
}

/// Hides a sum from the compiler. Integer additions may be reordered, and it would do all the multiplications first,
/// and keep their results in memory.
#[target_feature(enable = "avx")]
#[inline]
fn in_order(mut sums: __m256i) -> __m256i {
    // SAFETY: it has no instructions.
    unsafe { std::arch::asm!("/* {} */", inout(ymm_reg) sums, options(nomem, nostack, preserves_flags)) };
    sums
}

/// The same for AVX-512.
#[target_feature(enable = "avx512f")]
#[inline]
fn in_order_512(mut sums: __m512i) -> __m512i {
    // SAFETY: it has no instructions.
    unsafe { std::arch::asm!("/* {} */", inout(zmm_reg) sums, options(nomem, nostack, preserves_flags)) };
    sums
}

#[target_feature(enable = "avx2")]
#[inline]
fn narrow(integers: [i32; GROUP]) -> ([i8; GROUP], [i32; 2]) {
    let [a, b, c, d]: [__m256i; 4] = cast(integers);
    // Each half of a vector is packed on its own.
    let shuffled = _mm256_packs_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d));
    let bytes = _mm256_permutevar8x32_epi32(shuffled, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    // Only unsigned bytes can be added up, so each is 128 too large.
    let eights = _mm256_sad_epu8(_mm256_xor_si256(bytes, _mm256_set1_epi8(i8::MIN)), _mm256_setzero_si256());
    let sums: [i32; 8] = cast(_mm256_add_epi32(eights, _mm256_bsrli_epi128::<8>(eights)));
    (cast(bytes), [sums[0] - 16 * 128, sums[4] - 16 * 128])
}

#[target_feature(enable = "avx2")]
#[inline]
fn widen_group(bytes: [i8; GROUP]) -> ([i16; GROUP], i32) {
    let (even, odd) =
        (_mm256_srai_epi16::<8>(_mm256_slli_epi16::<8>(cast(bytes))), _mm256_srai_epi16::<8>(cast(bytes)));
    let products: [i32; 8] = cast(_mm256_madd_epi16(even, odd));
    (cast([even, odd]), products.into_iter().sum())
}

impl Lanes for Avx2 {
    type Simd = V3;
    type Vector = __m256i;

    const PRODUCTS: Products = Products::Pairs;

    #[inline(always)]
    fn simd(self) -> V3 {
        self.0
    }

    #[inline(always)]
    fn enable(self, code: impl FnOnce()) {
        // SAFETY: the token proves that they are there.
        unsafe { with_features!("avx2,fma,f16c,bmi1,bmi2", code) }
    }

    #[inline(always)]
    unsafe fn transposed(self, rows: &Rows, offset: usize) -> [__m256i; 4] {
        // SAFETY: the token proves that AVX2 is there, and the caller vouches for the rows.
        unsafe {
            // Loading rows i and i + 4 together leaves two 4x4 transposes, with no shuffle across halves.
            let mut r = [_mm256_setzero_si256(); 4];
            for (lane, r) in r.iter_mut().enumerate() {
                *r = _mm256_set_m128i(rows.read(lane + 4, offset), rows.read(lane, offset));
            }
            let (low01, low23) = (_mm256_unpacklo_epi32(r[0], r[1]), _mm256_unpacklo_epi32(r[2], r[3]));
            let (high01, high23) = (_mm256_unpackhi_epi32(r[0], r[1]), _mm256_unpackhi_epi32(r[2], r[3]));
            [
                _mm256_unpacklo_epi64(low01, low23),
                _mm256_unpackhi_epi64(low01, low23),
                _mm256_unpacklo_epi64(high01, high23),
                _mm256_unpackhi_epi64(high01, high23),
            ]
        }
    }

    #[inline(always)]
    fn widen_halves(self, pairs: __m256i) -> [__m256i; 2] {
        // SAFETY: the token proves that AVX2 and F16C are there.
        unsafe {
            let lows_first = _mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15);
            let sorted = _mm256_shuffle_epi8(pairs, _mm256_broadcastsi128_si256(lows_first));
            let (first, second) = (_mm256_castsi256_si128(sorted), _mm256_extracti128_si256::<1>(sorted));
            [
                _mm256_castps_si256(_mm256_cvtph_ps(_mm_unpacklo_epi64(first, second))),
                _mm256_castps_si256(_mm256_cvtph_ps(_mm_unpackhi_epi64(first, second))),
            ]
        }
    }

    #[inline(always)]
    unsafe fn float16s(self, rows: &Rows, offset: usize) -> [__m256i; 16] {
        // SAFETY: the token proves that AVX2 and F16C are there, and the caller vouches for the rows.
        unsafe {
            let (mut r, mut floats) = ([_mm256_setzero_si256(); 8], [_mm256_setzero_si256(); 16]);
            for (lane, r) in r.iter_mut().enumerate() {
                *r = rows.read(lane, offset);
            }
            // Interleaving rows i and i + 4 three times transposes both halves, as 8x8 squares of 16 bits.
            for _ in 0..3 {
                let before = r;
                for at in 0..4 {
                    r[2 * at] = _mm256_unpacklo_epi16(before[at], before[at + 4]);
                    r[2 * at + 1] = _mm256_unpackhi_epi16(before[at], before[at + 4]);
                }
            }
            for (at, halves) in r.into_iter().enumerate() {
                floats[at] = _mm256_castps_si256(_mm256_cvtph_ps(_mm256_castsi256_si128(halves)));
                floats[at + 8] = _mm256_castps_si256(_mm256_cvtph_ps(_mm256_extracti128_si256::<1>(halves)));
            }
            floats
        }
    }

    #[inline(always)]
    fn widen_group(self, bytes: [i8; GROUP]) -> ([i16; GROUP], i32) {
        // SAFETY: the token proves that AVX2 is there.
        unsafe { widen_group(bytes) }
    }

    #[inline(always)]
    fn narrow(self, integers: [i32; GROUP]) -> ([i8; GROUP], [i32; 2]) {
        // SAFETY: the token proves that AVX2 is there.
        unsafe { narrow(integers) }
    }

    #[inline(always)]
    fn to_float(self, integers: __m256i) -> __m256i {
        // SAFETY: the token proves that AVX is there.
        unsafe { _mm256_castps_si256(_mm256_cvtepi32_ps(integers)) }
    }

    #[inline(always)]
    fn dot(self, sums: __m256i, weights: __m256i, activations: __m256i) -> __m256i {
        // SAFETY: the token proves that AVX2 is there.
        unsafe { in_order(_mm256_add_epi16(sums, _mm256_maddubs_epi16(weights, activations))) }
    }

    #[inline(always)]
    fn dot_halves(self, sums: __m256i, a: __m256i, b: __m256i) -> __m256i {
        // SAFETY: the token proves that AVX2 is there.
        unsafe { in_order(_mm256_add_epi32(sums, _mm256_madd_epi16(a, b))) }
    }

    #[inline(always)]
    fn widen_bytes(self, bytes: __m256i) -> [__m256i; 2] {
        // SAFETY: the token proves that AVX2 is there.
        unsafe { [_mm256_srai_epi16::<8>(_mm256_slli_epi16::<8>(bytes)), _mm256_srai_epi16::<8>(bytes)] }
    }
}

impl<const VNNI: bool> Lanes for Avx512<VNNI> {
    type Simd = V4;
    type Vector = __m512i;

    const PRODUCTS: Products = if VNNI { Products::UnsignedQuads } else { Products::Pairs };

    #[inline(always)]
    fn simd(self) -> V4 {
        self.0
    }

    #[inline(always)]
    fn enable(self, code: impl FnOnce()) {
        // SAFETY: the token proves that they are there.
        unsafe {
            if VNNI {
                with_features!("avx512f,avx512bw,avx512dq,avx512vl,avx512vnni,bmi1,bmi2", code)
            } else {
                with_features!("avx512f,avx512bw,avx512dq,avx512vl,bmi1,bmi2", code)
            }
        }
    }

    #[inline(always)]
    unsafe fn transposed(self, rows: &Rows, offset: usize) -> [__m512i; 4] {
        // SAFETY: the token proves that AVX-512 is there, and the caller vouches for the rows.
        unsafe {
            let mut r = [_mm512_setzero_si512(); 4];
            for (lane, r) in r.iter_mut().enumerate() {
                *r = _mm512_castsi128_si512(rows.read(lane, offset));
                *r = _mm512_inserti32x4::<1>(*r, rows.read(lane + 4, offset));
                *r = _mm512_inserti32x4::<2>(*r, rows.read(lane + 8, offset));
                *r = _mm512_inserti32x4::<3>(*r, rows.read(lane + 12, offset));
            }
            let (low01, low23) = (_mm512_unpacklo_epi32(r[0], r[1]), _mm512_unpacklo_epi32(r[2], r[3]));
            let (high01, high23) = (_mm512_unpackhi_epi32(r[0], r[1]), _mm512_unpackhi_epi32(r[2], r[3]));
            [
                _mm512_unpacklo_epi64(low01, low23),
                _mm512_unpackhi_epi64(low01, low23),
                _mm512_unpacklo_epi64(high01, high23),
                _mm512_unpackhi_epi64(high01, high23),
            ]
        }
    }

    #[inline(always)]
    fn widen_halves(self, pairs: __m512i) -> [__m512i; 2] {
        // SAFETY: the token proves that AVX-512 is there.
        unsafe {
            [
                _mm512_castps_si512(_mm512_cvtph_ps(_mm512_cvtepi32_epi16(pairs))),
                _mm512_castps_si512(_mm512_cvtph_ps(_mm512_cvtepi32_epi16(_mm512_srli_epi32::<16>(pairs)))),
            ]
        }
    }

    #[inline(always)]
    fn widen_group(self, bytes: [i8; GROUP]) -> ([i16; GROUP], i32) {
        // SAFETY: the token proves that AVX2 is there.
        unsafe { widen_group(bytes) }
    }

    #[inline(always)]
    fn narrow(self, integers: [i32; GROUP]) -> ([i8; GROUP], [i32; 2]) {
        // SAFETY: the token proves that AVX2 is there.
        unsafe { narrow(integers) }
    }

    #[inline(always)]
    fn to_float(self, integers: __m512i) -> __m512i {
        // SAFETY: the token proves that AVX-512 is there.
        unsafe { _mm512_castps_si512(_mm512_cvtepi32_ps(integers)) }
    }

    #[inline(always)]
    fn dot(self, sums: __m512i, weights: __m512i, activations: __m512i) -> __m512i {
        // SAFETY: the token proves that AVX-512 is there, and VNNI if it is used.
        unsafe {
            match VNNI {
                true => _mm512_dpbusd_epi32(sums, weights, activations),
                false => in_order_512(_mm512_add_epi16(sums, _mm512_maddubs_epi16(weights, activations))),
            }
        }
    }

    #[inline(always)]
    fn dot_halves(self, sums: __m512i, a: __m512i, b: __m512i) -> __m512i {
        // SAFETY: the token proves that AVX-512 is there.
        unsafe { in_order_512(_mm512_add_epi32(sums, _mm512_madd_epi16(a, b))) }
    }

    #[inline(always)]
    fn widen_bytes(self, bytes: __m512i) -> [__m512i; 2] {
        // SAFETY: the token proves that AVX-512 is there.
        unsafe { [_mm512_srai_epi16::<8>(_mm512_slli_epi16::<8>(bytes)), _mm512_srai_epi16::<8>(bytes)] }
    }
}
