//! Sums of gradients as integers, which are the same in any order and can be subtracted without error.

use std::ops::{Add, AddAssign, Sub};

/// A row's gradient and hessian.
pub(super) type Gradient = [f32; 2];

/// The sums over some rows, in the units of a [`Scale`]. One vector instruction adds two of these.
#[derive(Clone, Copy, Default)]
#[repr(C, align(16))]
pub(super) struct Sums {
    gradient: i64,
    /// The hessian in the high bits, and the number of rows in the low ones.
    packed: i64,
}

impl Add for Sums {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { gradient: self.gradient + other.gradient, packed: self.packed + other.packed }
    }
}

impl AddAssign for Sums {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Sums {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { gradient: self.gradient - other.gradient, packed: self.packed - other.packed }
    }
}

impl Sums {
    pub fn has_rows(self) -> bool {
        self.packed != 0
    }
}

/// The units of one tree's sums. They are as fine as they can be without the sum over all rows overflowing.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    /// Powers of two, for the gradient and the hessian.
    factors: [f64; 2],
    units: [f64; 2],
    count_bits: u32,
}

impl Scale {
    /// `totals` are the sums of the sizes of all gradients, and of all hessians.
    pub fn new(totals: [f64; 2], rows: usize) -> Self {
        let count_bits = rows.ilog2() + 1;
        let bits = [50, 50.min(61 - count_bits as i32)];
        let factors = [0, 1].map(|at| libm::ldexp(1.0, bits[at] - libm::frexp(totals[at]).1));
        Self { factors, units: factors.map(f64::recip), count_bits }
    }

    /// A hessian is rounded up, since one that vanished would make a step too long.
    #[inline(always)]
    pub fn quantize(&self, [gradient, hessian]: Gradient) -> Sums {
        /// Adding this leaves a smaller number's nearest integer in the low bits.
        const SHIFTER: f64 = (3_u64 << 51) as f64;
        let round = |number: f64| (number + SHIFTER).to_bits() as i64 - SHIFTER.to_bits() as i64;
        Sums {
            gradient: round(f64::from(gradient) * self.factors[0]),
            packed: (round(f64::from(hessian) * self.factors[1] + 0.49) << self.count_bits) + 1,
        }
    }

    #[inline(always)]
    pub fn gradient(&self, sums: Sums) -> f64 {
        sums.gradient as f64 * self.units[0]
    }

    #[inline(always)]
    pub fn hessian(&self, sums: Sums) -> f64 {
        (sums.packed >> self.count_bits) as f64 * self.units[1]
    }

    #[inline(always)]
    pub fn rows(&self, sums: Sums) -> usize {
        (sums.packed & ((1 << self.count_bits) - 1)) as usize
    }
}
