//! Copies between a register and an operand of any dtype and strides.

use std::convert::identity;
use std::ops::Range;

use talario_core::plan::View;

use crate::kernels::strided;
use crate::simd::{Isa, Vectorized};

pub(super) struct Load<'a> {
    pub input: &'a View,
    pub from: *const u8,
    pub elements: Range<usize>,
    pub register: *mut f32,
}

impl Vectorized for &Load<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Isa>(self, _: S) {
        let (&Load { input: View { dtype, layout, .. }, from, register, .. }, elements) = (self, self.elements.clone());
        // SAFETY: the elements are read with their own size, and a register holds a block of the widest.
        unsafe {
            match dtype.size() {
                1 => strided::read(from, layout, elements, register, f32::from),
                2 => strided::read(from.cast::<u16>(), layout, elements, register.cast(), u32::from),
                4 => strided::read(from.cast::<u32>(), layout, elements, register.cast(), identity),
                _ => strided::read(from.cast::<i64>(), layout, elements, register.cast(), identity),
            }
        }
    }
}

pub(super) struct Store<'a> {
    pub output: &'a View,
    pub to: *mut u8,
    pub elements: Range<usize>,
    /// The values, which are `step` apart.
    pub from: *const f32,
    pub step: usize,
}

impl Vectorized for &Store<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Isa>(self, _: S) {
        let (&Store { output: View { dtype, layout, .. }, to, from, step, .. }, elements) =
            (self, self.elements.clone());
        // SAFETY: the value has the class that the output's dtype is stored from.
        unsafe {
            match dtype.size() {
                1 => strided::write((from, step), to, layout, elements, byte),
                2 => strided::write((from.cast(), step), to.cast(), layout, elements, half_word),
                4 => strided::write((from.cast::<u32>(), step), to.cast(), layout, elements, identity),
                _ => strided::write((from.cast::<i64>(), step), to.cast(), layout, elements, identity),
            }
        }
    }
}

/// A whole float from 0 to 255 as a byte. Neither clamp changes a value, but each lets the compiler pack vectors with one
/// instruction, where truncating takes several shuffles.
#[inline(always)]
fn byte(value: f32) -> u8 {
    const SHIFT: f32 = (1 << 23) as f32;
    ((value + SHIFT).to_bits().wrapping_sub(SHIFT.to_bits()) as i32).clamp(0, u8::MAX.into()) as u8
}

#[inline(always)]
fn half_word(word: u32) -> u16 {
    (word as i32).clamp(0, u16::MAX.into()) as u16
}
