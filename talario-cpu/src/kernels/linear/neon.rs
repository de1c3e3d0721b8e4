//! [`Lanes`] for NEON.

use std::arch::aarch64::*;
use std::arch::{asm, is_aarch64_feature_detected};

use bytemuck::cast;
use pulp::Arch;

use super::lanes::{Lanes, OnLanes, Products, Rows, Scalar};
use crate::InstructionSet;

/// # Safety
/// As for [`OnLanes::run`].
pub(super) unsafe fn dispatch(set: InstructionSet, code: impl OnLanes) {
    // SAFETY: the same contract.
    unsafe {
        match set.arch() {
            Arch::Neon(simd) if set.may_use_dot_products() && is_aarch64_feature_detected!("dotprod") => {
                code.run(Neon::<true>(simd));
            }
            Arch::Neon(simd) => code.run(Neon::<false>(simd)),
            _ => code.run(Scalar),
        }
    }
}

#[derive(Clone, Copy)]
struct Neon<const DOT: bool>(pulp::aarch64::Neon);

/// The intrinsic is not stable yet.
#[target_feature(enable = "dotprod")]
#[inline]
fn signed_dot(mut sums: uint32x4_t, a: uint32x4_t, b: uint32x4_t) -> uint32x4_t {
    // SAFETY: the instruction is enabled, and touches only these registers.
    unsafe {
        asm!("sdot {:v}.4s, {:v}.16b, {:v}.16b", inout(vreg) sums, in(vreg) a, in(vreg) b, options(pure, nomem, nostack))
    };
    sums
}

#[inline(always)]
fn widen(halves: uint16x4_t) -> uint32x4_t {
    let floats;
    // SAFETY: every AArch64 has the instruction, which touches only these registers.
    unsafe { asm!("fcvtl {:v}.4s, {:v}.4h", lateout(vreg) floats, in(vreg) halves, options(pure, nomem, nostack)) };
    floats
}

impl<const DOT: bool> Lanes for Neon<DOT> {
    type Simd = pulp::aarch64::Neon;
    type Vector = uint32x4_t;

    const PRODUCTS: Products = Products::SignedQuads;

    #[inline(always)]
    fn simd(self) -> Self::Simd {
        self.0
    }

    #[inline(never)]
    fn enable(self, code: impl FnOnce()) {
        #[target_feature(enable = "dotprod")]
        fn with_dot_product(code: impl FnOnce()) {
            code();
        }
        // SAFETY: the token proves that the instruction is there.
        if DOT { unsafe { with_dot_product(code) } } else { code() }
    }

    #[inline(always)]
    unsafe fn transposed(self, rows: &Rows, offset: usize) -> [uint32x4_t; 4] {
        // SAFETY: the token proves that NEON is there, and the caller vouches for the rows.
        unsafe {
            let even = vzipq_u32(rows.read(0, offset), rows.read(2, offset));
            let odd = vzipq_u32(rows.read(1, offset), rows.read(3, offset));
            let (low, high) = (vzipq_u32(even.0, odd.0), vzipq_u32(even.1, odd.1));
            [low.0, low.1, high.0, high.1]
        }
    }

    #[inline(always)]
    fn widen_halves(self, pairs: uint32x4_t) -> [uint32x4_t; 2] {
        // SAFETY: the token proves that NEON is there.
        unsafe { [widen(vmovn_u32(pairs)), widen(vshrn_n_u32::<16>(pairs))] }
    }

    #[inline(always)]
    fn to_float(self, integers: uint32x4_t) -> uint32x4_t {
        // SAFETY: the token proves that NEON is there.
        unsafe { cast(vcvtq_f32_s32(cast(integers))) }
    }

    #[inline(always)]
    fn dot(self, sums: uint32x4_t, weights: uint32x4_t, activations: uint32x4_t) -> uint32x4_t {
        // SAFETY: the token proves that NEON is there, and the dot product if it is used.
        unsafe {
            if DOT {
                return signed_dot(sums, weights, activations);
            }
            let (a, b) = (cast(weights), cast(activations));
            // Two products fit 16 bits, since no activation is -128.
            let pairs = vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b));
            cast(vpadalq_s16(cast(sums), pairs))
        }
    }
}
