//! The instructions that pointwise programs compute with.

use std::f64::consts::{LOG2_E, LOG10_E};

use super::machine::{Machine, SIGN, Word};
use super::{activations, elementary, formats, gamma, inverse, rounding, trigonometry};

/// The two kinds of value in a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// 32 bits, usually a float. Truth values are 0.0 and 1.0, and bytes are floats too.
    Word,
    /// A 64-bit integer.
    Int,
}

/// Code that is compiled once per instruction, so that its inner loop has no dispatch in it.
pub trait Specialized {
    /// Runs with the instruction at this index of its enum's `ALL`.
    fn run<const OP: usize>(self);
}

macro_rules! instruction_set {
    ($set:ident: $($name:ident)+) => {
        impl $set {
            /// Every instruction, in order of discriminant.
            pub const ALL: &[Self] = &[$(Self::$name),+];

            /// Runs the version of `code` that is compiled for this instruction.
            #[inline(always)]
            pub fn specialize(self, code: impl Specialized) {
                match self {
                    $(Self::$name => code.run::<{ Self::$name as usize }>()),+
                }
            }
        }
    };
}

macro_rules! word_ops {
    ($($name:ident($($arg:ident),+) = $body:expr;)+) => {
        /// An instruction from words to a word.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum WordOp {
            $(#[doc = concat!("`", stringify!($body), "`")] $name),+
        }

        instruction_set!(WordOp: $($name)+);

        impl WordOp {
            /// How many arguments it reads.
            pub const fn arity(self) -> usize {
                match self {
                    $(Self::$name => [$(stringify!($arg)),+].len()),+
                }
            }

            /// Computes it. Arguments past its arity are ignored.
            #[inline(always)]
            pub fn apply<M: Machine>(self, args: [Word<M>; 3]) -> Word<M> {
                let defined = match self {
                    $(Self::$name => {
                        let [$($arg,)+ ..] = args;
                        $body
                    })+
                };
                args[0].natively(self, args[1], defined)
            }
        }
    };
}

word_ops! {
    Add(a, b) = a + b;
    Sub(a, b) = a - b;
    Mul(a, b) = a * b;
    Div(a, b) = a / b;
    Fma(a, b, c) = a.fma(b, c);
    Neg(a) = -a;
    Abs(a) = a.abs();
    Sqrt(a) = a.sqrt();
    Relu(a) = a.le(0.0).select(0.0, a);
    ReluGradient(gradient, output) = output.le(0.0).select(0.0, gradient);
    Max(a, b) = a.max(b);
    Min(a, b) = a.min(b);
    Clamp(a, low, high) = a.max(low).min(high);
    Equal(a, b) = a.eq(b).select(1.0, 0.0);
    NotEqual(a, b) = a.eq(b).select(0.0, 1.0);
    Less(a, b) = a.lt(b).select(1.0, 0.0);
    LessEqual(a, b) = a.le(b).select(1.0, 0.0);
    Select(condition, a, b) = condition.below(1u32).select(b, a);
    Matches(a, extreme) = a.eq(a).select(a.eq(extreme).select(1.0, 0.0), 1.0);
    Sign(a) = a.abs().gt(0.0).select((a & SIGN) | 1f32.to_bits(), 0.0);
    ReplaceInfinite(a, positive, negative) =
        a.eq(f32::INFINITY).select(positive, a.eq(f32::NEG_INFINITY).select(negative, a));
    UnlessNan(a, tested, replacement) = tested.eq(tested).select(a, replacement);
    ScaledDifference(a, b, scale) = (a - b) * scale;
    SquaredDifference(a, b) = (a - b).squared();
    SquaredProduct(a, b) = (a * b).squared();
    Lerp(start, end, weight) = activations::lerp(start, end, weight);
    Leak(a, gate, slope) = gate.gt(0.0).select(a, a * slope);
    HardGate(a, gate) = activations::hard_gate(a, gate);
    Gelu(a) = activations::gelu(a);
    GeluGradient(gradient, input) = gradient * activations::gelu_slope(input);
    Huber(error, delta) = activations::huber(error, delta);
    SmoothL1(error, beta) = activations::smooth_l1(error, beta);
    Exp(a) = elementary::exp(a);
    Log(a) = elementary::log(a);
    Pow(a, b) = elementary::pow(a, b);
    Tanh(a) = elementary::tanh(a);
    Erf(a) = elementary::erf(a);
    Erfinv(a) = elementary::erfinv(a);
    Expm1(a) = elementary::expm1(a);
    Log1p(a) = elementary::log1p(a);
    Log2(a) = elementary::scaled_log(a, LOG2_E);
    Log10(a) = elementary::scaled_log(a, LOG10_E);
    Sin(a) = trigonometry::sin(a);
    Cos(a) = trigonometry::cos(a);
    Tan(a) = trigonometry::tan(a);
    Asin(a) = inverse::asin(a);
    Acos(a) = inverse::acos(a);
    Atan2(a, b) = inverse::atan2(a, b);
    Hypot(a, b) = inverse::hypot(a, b);
    Sinh(a) = elementary::sinh(a);
    Cosh(a) = elementary::cosh(a);
    Exp2(a) = elementary::exp2(a);
    Erfc(a) = elementary::erfc(a);
    Lgamma(a) = gamma::lgamma(a);
    Digamma(a) = gamma::digamma(a);
    Zeta(a, order) = gamma::zeta(a, order);
    CopySign(a, b) = a.abs() | (b & SIGN);
    CosTurns(a) = trigonometry::cos_turns(a);
    Round(a) = rounding::round(a);
    Floor(a) = rounding::floor(a);
    Trunc(a) = rounding::trunc(a);
    PowerOfTwo(a) = a & 0x7f80_0000u32;
    FromHalf(a) = formats::from_half(a);
    ToHalf(a) = formats::to_half(a);
    FromBFloat(a) = a << 16;
    ToBFloat(a) = formats::to_bfloat(a);
    ToByte(a) = formats::to_byte(a);
    RandomBits(counter, low, high) = formats::threefry([low, high], [counter, counter.constant(0u32)])[0];
    UnitInterval(bits) = formats::unit_interval(bits);
}

macro_rules! int_ops {
    ($($name:ident($($arg:ident: $class:ident),+) -> $result:ident = $body:expr;)+) => {
        /// An instruction that reads or gives a 64-bit integer. Integer arithmetic is exact anywhere, so
        /// shaders have their own version of these.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum IntOp {
            $(#[doc = concat!("`", stringify!($body), "`")] $name),+
        }

        instruction_set!(IntOp: $($name)+);

        impl IntOp {
            /// The classes of its arguments and of its result.
            pub const fn signature(self) -> (&'static [Class], Class) {
                match self {
                    $(Self::$name => (&[$(Class::$class),+], Class::$result)),+
                }
            }

            /// Computes it. A word is held in the low half of an `i64`.
            #[inline(always)]
            pub fn apply(self, args: [i64; 3]) -> i64 {
                match self {
                    $(Self::$name => {
                        let [$($arg,)+ ..] = args;
                        $body
                    })+
                }
            }
        }
    };
}

int_ops! {
    Add(a: Int, b: Int) -> Int = a.wrapping_add(b);
    Sub(a: Int, b: Int) -> Int = a.wrapping_sub(b);
    Mul(a: Int, b: Int) -> Int = a.wrapping_mul(b);
    And(a: Int, b: Int) -> Int = a & b;
    Or(a: Int, b: Int) -> Int = a | b;
    Xor(a: Int, b: Int) -> Int = a ^ b;
    ShiftLeft(a: Int, b: Int) -> Int = if (b as u64) < 64 { a << b } else { 0 };
    ShiftRight(a: Int, b: Int) -> Int = a >> (b as u64).min(63);
    Div(a: Int, b: Int) -> Int = if b == 0 { 0 } else { a.wrapping_div(b) };
    Rem(a: Int, b: Int) -> Int = a.checked_rem(b).unwrap_or(0);
    FloatRem(a: Word, b: Word) -> Word = rounding::float_rem(a as u32, b as u32).into();
    SortKey(a: Word) -> Int = sort_key(a as u32);
    Pow(a: Int, b: Int) -> Int = integer_power(a, b);
    UnsignedRem(a: Int, b: Int) -> Int = (a as u64 % (b as u64).max(1)) as i64;
    Max(a: Int, b: Int) -> Int = a.max(b);
    Min(a: Int, b: Int) -> Int = a.min(b);
    Equal(a: Int, b: Int) -> Word = truth(a == b);
    NotEqual(a: Int, b: Int) -> Word = truth(a != b);
    Less(a: Int, b: Int) -> Word = truth(a < b);
    LessEqual(a: Int, b: Int) -> Word = truth(a <= b);
    Select(condition: Word, a: Int, b: Int) -> Int = if condition != 0 { a } else { b };
    FromFloat(a: Word) -> Int = f32::from_bits(a as u32) as i64;
    ToFloat(a: Int) -> Word = (a as f32).to_bits().into();
    FromWords(low: Word, high: Word) -> Int = low | high << 32;
    LowWord(a: Int) -> Word = (a as u32).into();
}

#[inline(always)]
fn truth(holds: bool) -> i64 {
    f32::from(holds).to_bits().into()
}

/// An integer that orders floats, with the zeros and subnormals equal and NaN last.
#[inline(always)]
fn sort_key(bits: u32) -> i64 {
    let magnitude = bits & !SIGN;
    let key = if magnitude < f32::MIN_POSITIVE.to_bits() { 0 } else { magnitude.into() };
    if magnitude > f32::INFINITY.to_bits() {
        SIGN.into()
    } else if bits == magnitude {
        key
    } else {
        -key
    }
}

/// As in PyTorch, a negative exponent gives 0 unless the base is 1 or -1.
fn integer_power(mut base: i64, exponent: i64) -> i64 {
    if exponent < 0 && base.unsigned_abs() != 1 {
        return 0;
    }
    let (mut result, mut bits) = (1i64, exponent as u64);
    while bits != 0 {
        if bits & 1 == 1 {
            result = result.wrapping_mul(base);
        }
        (base, bits) = (base.wrapping_mul(base), bits >> 1);
    }
    result
}
