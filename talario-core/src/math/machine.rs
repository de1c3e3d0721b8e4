use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Shl, Shr, Sub};

use super::WordOp;

/// Something that computes with 32-bit words, each read as a float or as an unsigned integer.
///
/// Float operations round to nearest even, and comparisons with a NaN are false.
#[expect(missing_docs, reason = "the names are the definitions")]
pub trait Machine: Copy {
    type Bits: Copy;
    type Mask: Copy;

    fn constant(self, bits: u32) -> Self::Bits;
    fn select(self, mask: Self::Mask, if_true: Self::Bits, if_false: Self::Bits) -> Self::Bits;

    /// False only if the mask is false in every lane, so that work which it selects can be skipped.
    #[inline(always)]
    fn may_hold(self, _: Self::Mask) -> bool {
        true
    }

    /// The result of `op`, if the machine has a quicker way to the bits of its definition.
    #[inline(always)]
    fn native(self, _op: WordOp, _a: Self::Bits, _b: Self::Bits) -> Option<Self::Bits> {
        None
    }

    fn add(self, a: Self::Bits, b: Self::Bits) -> Self::Bits;
    fn sub(self, a: Self::Bits, b: Self::Bits) -> Self::Bits;
    fn mul(self, a: Self::Bits, b: Self::Bits) -> Self::Bits;
    fn div(self, a: Self::Bits, b: Self::Bits) -> Self::Bits;
    fn sqrt(self, a: Self::Bits) -> Self::Bits;
    fn fma(self, a: Self::Bits, b: Self::Bits, c: Self::Bits) -> Self::Bits;
    fn equal(self, a: Self::Bits, b: Self::Bits) -> Self::Mask;
    fn less(self, a: Self::Bits, b: Self::Bits) -> Self::Mask;
    fn less_equal(self, a: Self::Bits, b: Self::Bits) -> Self::Mask;

    fn and(self, a: Self::Bits, b: Self::Bits) -> Self::Bits;
    fn or(self, a: Self::Bits, b: Self::Bits) -> Self::Bits;
    fn xor(self, a: Self::Bits, b: Self::Bits) -> Self::Bits;
    fn shift_left(self, a: Self::Bits, by: u32) -> Self::Bits;
    fn shift_right(self, a: Self::Bits, by: u32) -> Self::Bits;
    fn wrapping_add(self, a: Self::Bits, b: Self::Bits) -> Self::Bits;
    fn wrapping_sub(self, a: Self::Bits, b: Self::Bits) -> Self::Bits;
    fn unsigned_less(self, a: Self::Bits, b: Self::Bits) -> Self::Mask;
}

/// A value on a [`Machine`]. `+ - * /` read it as a float, and `& | ^ << >>` as bits.
#[derive(Clone, Copy)]
pub struct Word<M: Machine>(M, M::Bits);

/// A comparison's outcome.
#[derive(Clone, Copy)]
pub struct Condition<M: Machine>(M, M::Mask);

/// A [`Word`], or a constant that becomes one.
pub trait IntoWord<M: Machine> {
    fn on(self, machine: M) -> M::Bits;
}

impl<M: Machine> IntoWord<M> for Word<M> {
    #[inline(always)]
    fn on(self, _: M) -> M::Bits {
        self.1
    }
}

impl<M: Machine> IntoWord<M> for f32 {
    #[inline(always)]
    fn on(self, machine: M) -> M::Bits {
        machine.constant(self.to_bits())
    }
}

impl<M: Machine> IntoWord<M> for u32 {
    #[inline(always)]
    fn on(self, machine: M) -> M::Bits {
        machine.constant(self)
    }
}

pub(super) const SIGN: u32 = 1 << 31;

macro_rules! binary {
    ($($method:ident => $primitive:ident -> $result:ident;)+) => {$(
        #[inline(always)]
        pub(super) fn $method(self, other: impl IntoWord<M>) -> $result<M> {
            $result(self.0, self.0.$primitive(self.1, other.on(self.0)))
        }
    )+};
}

impl<M: Machine> Word<M> {
    /// Wraps a machine's value.
    #[inline(always)]
    pub fn new(machine: M, bits: M::Bits) -> Self {
        Self(machine, bits)
    }

    /// The machine's value.
    #[inline(always)]
    pub fn raw(self) -> M::Bits {
        self.1
    }

    #[inline(always)]
    pub(super) fn constant(self, value: impl IntoWord<M>) -> Self {
        Self(self.0, value.on(self.0))
    }

    binary! {
        eq => equal -> Condition;
        lt => less -> Condition;
        le => less_equal -> Condition;
        below => unsigned_less -> Condition;
        wrapping_add => wrapping_add -> Word;
        wrapping_sub => wrapping_sub -> Word;
    }

    #[inline(always)]
    pub(super) fn gt(self, other: impl IntoWord<M>) -> Condition<M> {
        self.constant(other).lt(self)
    }

    #[inline(always)]
    pub(super) fn is_nan(self) -> Condition<M> {
        self.constant(f32::INFINITY).below(self.abs())
    }

    /// `self * factor + addend`, rounded once.
    #[inline(always)]
    pub(super) fn fma(self, factor: impl IntoWord<M>, addend: impl IntoWord<M>) -> Self {
        Self(self.0, self.0.fma(self.1, factor.on(self.0), addend.on(self.0)))
    }

    #[inline(always)]
    pub(super) fn sqrt(self) -> Self {
        Self(self.0, self.0.sqrt(self.1))
    }

    #[inline(always)]
    pub(super) fn abs(self) -> Self {
        self & !SIGN
    }

    /// The machine's own result of `op` if it has one, and otherwise `defined`. The compiler drops the other.
    #[inline(always)]
    pub(super) fn natively(self, op: WordOp, other: Self, defined: Self) -> Self {
        Self(self.0, self.0.native(op, self.1, other.1).unwrap_or(defined.1))
    }

    /// The larger, or NaN if either is.
    #[inline(always)]
    pub(super) fn max(self, other: Self) -> Self {
        self.natively(WordOp::Max, other, other.is_nan().select(other, self.lt(other).select(other, self)).flushed())
    }

    /// The smaller, or NaN if either is.
    #[inline(always)]
    pub(super) fn min(self, other: Self) -> Self {
        self.natively(WordOp::Min, other, other.is_nan().select(other, other.lt(self).select(other, self)).flushed())
    }

    #[inline(always)]
    pub(super) fn squared(self) -> Self {
        self * self
    }

    /// A subnormal as zero. A compiler may turn a selection into an instruction that flushes, or may not.
    #[inline(always)]
    fn flushed(self) -> Self {
        self.abs().below(f32::MIN_POSITIVE).select(self & SIGN, self)
    }

    /// Horner's rule, on coefficients in ascending order of power.
    #[inline(always)]
    pub(super) fn polynomial<const N: usize>(self, coefficients: [f32; N]) -> Self {
        let mut sum = self.constant(coefficients[N - 1]);
        for power in (0..N - 1).rev() {
            sum = sum.fma(self, coefficients[power]);
        }
        sum
    }
}

/// A `for` loop over these values that is always unrolled. The compiler leaves a long body rolled, with no constants.
macro_rules! unrolled {
    (for $name:ident in [$($value:literal),+] $body:block) => {$({
        let $name: usize = $value;
        $body
    })+};
}
pub(super) use unrolled;

impl<M: Machine> Condition<M> {
    #[inline(always)]
    pub(super) fn may_hold(self) -> bool {
        self.0.may_hold(self.1)
    }

    #[inline(always)]
    pub(super) fn select(self, if_true: impl IntoWord<M>, if_false: impl IntoWord<M>) -> Word<M> {
        Word(self.0, self.0.select(self.1, if_true.on(self.0), if_false.on(self.0)))
    }
}

macro_rules! operators {
    ($($operator:ident::$method:ident($($other:ty),+) => $primitive:ident;)+) => {$($(
        impl<M: Machine> $operator<$other> for Word<M> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: $other) -> Self {
                Self(self.0, self.0.$primitive(self.1, other.on(self.0)))
            }
        }
    )+)+};
}
operators! {
    Add::add(Word<M>, f32) => add;
    Sub::sub(Word<M>, f32) => sub;
    Mul::mul(Word<M>, f32) => mul;
    Div::div(Word<M>) => div;
    BitAnd::bitand(Word<M>, u32) => and;
    BitOr::bitor(Word<M>, u32) => or;
    BitXor::bitxor(Word<M>, u32) => xor;
}

impl<M: Machine> Neg for Word<M> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        self.bitxor(SIGN)
    }
}

impl<M: Machine> Shl<u32> for Word<M> {
    type Output = Self;

    #[inline(always)]
    fn shl(self, by: u32) -> Self {
        Self(self.0, self.0.shift_left(self.1, by))
    }
}

impl<M: Machine> Shr<u32> for Word<M> {
    type Output = Self;

    #[inline(always)]
    fn shr(self, by: u32) -> Self {
        Self(self.0, self.0.shift_right(self.1, by))
    }
}

/// One word at a time, in plain Rust.
#[derive(Clone, Copy)]
pub struct Host;

macro_rules! host {
    ($($method:ident($($arg:ident),+) -> $result:ty = $body:expr;)+) => {$(
        #[inline(always)]
        fn $method(self, $($arg: u32),+) -> $result {
            $body
        }
    )+};
}

impl Machine for Host {
    type Bits = u32;
    type Mask = bool;

    #[inline(always)]
    fn select(self, mask: bool, if_true: u32, if_false: u32) -> u32 {
        if mask { if_true } else { if_false }
    }

    host! {
        constant(bits) -> u32 = bits;
        add(a, b) -> u32 = (float(a) + float(b)).to_bits();
        sub(a, b) -> u32 = (float(a) - float(b)).to_bits();
        mul(a, b) -> u32 = (float(a) * float(b)).to_bits();
        div(a, b) -> u32 = (float(a) / float(b)).to_bits();
        sqrt(a) -> u32 = float(a).sqrt().to_bits();
        fma(a, b, c) -> u32 = float(a).mul_add(float(b), float(c)).to_bits();
        equal(a, b) -> bool = float(a) == float(b);
        less(a, b) -> bool = float(a) < float(b);
        less_equal(a, b) -> bool = float(a) <= float(b);
        and(a, b) -> u32 = a & b;
        or(a, b) -> u32 = a | b;
        xor(a, b) -> u32 = a ^ b;
        shift_left(a, by) -> u32 = a << by;
        shift_right(a, by) -> u32 = a >> by;
        wrapping_add(a, b) -> u32 = a.wrapping_add(b);
        wrapping_sub(a, b) -> u32 = a.wrapping_sub(b);
        unsigned_less(a, b) -> bool = a < b;
    }
}

#[inline(always)]
fn float(bits: u32) -> f32 {
    f32::from_bits(bits)
}
