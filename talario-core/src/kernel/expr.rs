//! The typed expressions that pointwise programs are written in.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Sub};

use arrayvec::ArrayVec;

use super::{Input, Op, Program};
use crate::math::{Class, IntOp, WordOp};
use crate::random::Key;
use crate::{DType, Scalar};

/// A value in a [`Program`]. Arithmetic is done in float32 if either side is a float, and otherwise in int64.
#[derive(Clone, Copy)]
pub struct Expr<'p> {
    program: &'p Program,
    value: Value,
}

#[derive(Clone, Copy)]
enum Value {
    /// Becomes a scalar of the program where it is used, already in the class that is needed there.
    Constant(Scalar),
    Computed {
        id: u8,
        dtype: DType,
    },
}

/// An [`Expr`], or a number that becomes one.
pub trait IntoExpr<'p> {
    fn into_expr(self, program: &'p Program) -> Expr<'p>;
}

impl<'p> IntoExpr<'p> for Expr<'p> {
    fn into_expr(self, _: &'p Program) -> Self {
        self
    }
}

impl<'p, T: Into<Scalar>> IntoExpr<'p> for T {
    fn into_expr(self, program: &'p Program) -> Expr<'p> {
        Expr::constant(program, self.into())
    }
}

macro_rules! float_functions {
    ($($(#[$doc:meta])* $method:ident$(($($arg:ident),+))? => $op:ident;)+) => {$(
        $(#[$doc])*
        pub fn $method(self $($(, $arg: impl IntoExpr<'p>)+)?) -> Self {
            let args = [self.word() $($(, $arg.into_expr(self.program).word())+)?];
            self.apply(Op::Word(WordOp::$op), &args, DType::Float32)
        }
    )+};
}

macro_rules! comparisons {
    ($($(#[$doc:meta])* $method:ident => $op:ident;)+) => {$(
        $(#[$doc])*
        pub fn $method(self, other: impl IntoExpr<'p>) -> Self {
            let (id, _) = self.binary(other, WordOp::$op, IntOp::$op);
            Self::computed(self.program, id, DType::Bool)
        }
    )+};
}

impl<'p> Expr<'p> {
    #[inline]
    pub(super) fn constant(program: &'p Program, value: Scalar) -> Self {
        Self { program, value: Value::Constant(value) }
    }

    #[inline]
    pub(super) fn computed(program: &'p Program, id: u8, dtype: DType) -> Self {
        Self { program, value: Value::Computed { id, dtype } }
    }

    /// A number in the same program.
    pub fn number(self, value: impl Into<Scalar>) -> Self {
        Self::constant(self.program, value.into())
    }

    /// Another operand of the same program. Unlike those of [`super::map`], it does not affect the result's shape.
    pub fn beside<'a>(self, input: impl Into<Input<'a>>) -> Self {
        self.program.input(input)
    }

    /// The row-major index of the element that is being computed.
    pub fn index(self) -> Self {
        self.program.index()
    }

    #[inline]
    fn dtype(self) -> DType {
        match self.value {
            Value::Constant(value) => value.dtype(),
            Value::Computed { dtype, .. } => dtype,
        }
    }

    #[inline]
    fn apply(self, op: Op, args: &[u8], dtype: DType) -> Self {
        Self::computed(self.program, self.program.emit(op, args), dtype)
    }

    /// What an instruction from words to a word gives for these float32 values.
    pub fn of(op: Op, args: &[Self]) -> Self {
        let words: ArrayVec<u8, 3> = args.iter().map(|arg| arg.word()).collect();
        args[0].apply(op, &words, DType::Float32)
    }

    /// The position of the instruction that gives the value as a float32.
    #[inline]
    pub fn word(self) -> u8 {
        if let Value::Computed { id, dtype: DType::Float32 } = self.value { id } else { self.converted_word() }
    }

    fn converted_word(&self) -> u8 {
        let (id, op) = match self.value {
            Value::Constant(Scalar::Int(value)) => return self.raw_word((value as f32).to_bits()),
            Value::Constant(value) => return self.raw_word((value.to_f64() as f32).to_bits()),
            Value::Computed { id, dtype: DType::Float32 | DType::UInt8 | DType::Bool } => return id,
            Value::Computed { id, dtype: DType::Int64 } => (id, Op::Int(IntOp::ToFloat)),
            Value::Computed { id, dtype: DType::Float16 } => (id, Op::Word(WordOp::FromHalf)),
            Value::Computed { id, dtype: DType::BFloat16 } => (id, Op::Word(WordOp::FromBFloat)),
        };
        self.program.emit(op, &[id])
    }

    fn raw_word(self, bits: u32) -> u8 {
        self.program.emit_scalar(Class::Word, bits.into())
    }

    /// The value as an int64.
    fn int(self) -> u8 {
        match self.value {
            Value::Constant(value) => self.program.emit_scalar(Class::Int, value.to_i64() as u64),
            Value::Computed { id, dtype: DType::Int64 } => id,
            Value::Computed { .. } => self.program.emit(Op::Int(IntOp::FromFloat), &[self.word()]),
        }
    }

    /// The value as a store to an array of this dtype takes it.
    pub(super) fn stored_as(self, dtype: DType) -> u8 {
        match (self.value, dtype) {
            (Value::Computed { id, dtype: own }, _) if own == dtype => id,
            (_, DType::Float32) => self.word(),
            (_, DType::Int64) => self.int(),
            (_, DType::Bool) => self.ne(0).word(),
            (Value::Computed { dtype: own, .. }, DType::UInt8) if own.is_float() => {
                self.program.emit(Op::Word(WordOp::ToByte), &[self.word()])
            }
            (_, DType::UInt8) => self.on_ints(IntOp::And, 255).word(),
            (_, DType::Float16) => self.program.emit(Op::Word(WordOp::ToHalf), &[self.word()]),
            (_, DType::BFloat16) => self.program.emit(Op::Word(WordOp::ToBFloat), &[self.word()]),
        }
    }

    /// Converts as a store and a load would: floats truncate and saturate, and bytes wrap.
    pub fn cast(self, dtype: DType) -> Self {
        Self::computed(self.program, self.stored_as(dtype), dtype)
    }

    fn binary(self, other: impl IntoExpr<'p>, on_floats: WordOp, on_ints: IntOp) -> (u8, DType) {
        let other = other.into_expr(self.program);
        if self.dtype().is_float() || other.dtype().is_float() {
            (self.program.emit(Op::Word(on_floats), &[self.word(), other.word()]), DType::Float32)
        } else {
            (self.program.emit(Op::Int(on_ints), &[self.int(), other.int()]), DType::Int64)
        }
    }

    fn arithmetic(self, other: impl IntoExpr<'p>, on_floats: WordOp, on_ints: IntOp) -> Self {
        let (id, dtype) = self.binary(other, on_floats, on_ints);
        Self::computed(self.program, id, dtype)
    }

    float_functions! {
        /// The square root.
        sqrt => Sqrt;
        /// e to this power.
        exp => Exp;
        /// The natural logarithm.
        log => Log;
        /// The hyperbolic tangent.
        tanh => Tanh;
        /// The error function.
        erf => Erf;
        /// The inverse of the error function.
        erfinv => Erfinv;
        /// `exp(x) - 1`, accurate near 0.
        expm1 => Expm1;
        /// `log(1 + x)`, accurate near 0.
        log1p => Log1p;
        /// The logarithm to base 2.
        log2 => Log2;
        /// The logarithm to base 10.
        log10 => Log10;
        /// The sine.
        sin => Sin;
        /// The cosine.
        cos => Cos;
        /// The tangent.
        tan => Tan;
        /// The arcsine.
        asin => Asin;
        /// The arccosine.
        acos => Acos;
        /// The angle of the point whose y is this value.
        atan2(x) => Atan2;
        /// The root of the sum of the squares, without their overflow.
        hypot(other) => Hypot;
        /// The hyperbolic sine.
        sinh => Sinh;
        /// The hyperbolic cosine.
        cosh => Cosh;
        /// 2 to this power.
        exp2 => Exp2;
        /// `1 - erf(x)`, accurate in the tail.
        erfc => Erfc;
        /// The logarithm of the magnitude of the gamma function.
        lgamma => Lgamma;
        /// The derivative of `lgamma`.
        digamma => Digamma;
        /// Hurwitz's zeta function, the sum of `(self + k)^-order` over k from 0 on, for a whole order from 2 to 64.
        zeta(order) => Zeta;
        /// This magnitude with the sign bit of `other`.
        copysign(other) => CopySign;
        /// The nearest integer, or the even one of two.
        round => Round;
        /// The largest integer that is no larger.
        floor => Floor;
        /// The integer part.
        trunc => Trunc;
        /// The largest power of two that is no larger than the magnitude, which divides a float without rounding.
        power_of_two => PowerOfTwo;
        /// cos(2 pi x), for x in [0, 1].
        cos_turns => CosTurns;
        /// -1, 0 or 1. NaN gives 0.
        sign => Sign;
        /// `self * factor + addend`, rounded once.
        fma(factor, addend) => Fma;
        /// `(self - other) * scale`.
        scaled_difference(other, scale) => ScaledDifference;
        /// The square of `self - other`.
        squared_difference(other) => SquaredDifference;
        /// The square of `self * other`.
        squared_product(other) => SquaredProduct;
        /// The point that is `weight` of the way to `end`.
        lerp(end, weight) => Lerp;
        /// One number in place of each infinity.
        replace_infinite(positive, negative) => ReplaceInfinite;
        /// This value, or `replacement` where `tested` is NaN.
        unless_nan(tested, replacement) => UnlessNan;
        /// This gradient where a ReLU's `output` is above 0, and 0 elsewhere.
        through_relu(output) => ReluGradient;
        /// This value where `gate` is above 0, and times `slope` elsewhere.
        leak(gate, slope) => Leak;
        /// This value times the hard sigmoid of `gate`.
        hard_gate(gate) => HardGate;
        /// This value times the probability that a standard normal variable is below it.
        gelu => Gelu;
        /// This gradient times GELU's slope at `input`.
        through_gelu(input) => GeluGradient;
        /// Half the square up to a magnitude of `delta`, and a straight line from there on.
        huber(delta) => Huber;
        /// The magnitude, rounded off to a parabola below `beta`.
        smooth_l1(beta) => SmoothL1;
    }

    comparisons! {
        /// `self == other`
        eq => Equal;
        /// `self != other`
        ne => NotEqual;
        /// `self < other`
        lt => Less;
        /// `self <= other`
        le => LessEqual;
    }

    /// `self > other`
    pub fn gt(self, other: impl IntoExpr<'p>) -> Self {
        other.into_expr(self.program).lt(self)
    }

    /// `self >= other`
    pub fn ge(self, other: impl IntoExpr<'p>) -> Self {
        other.into_expr(self.program).le(self)
    }

    /// Whether it is NaN.
    pub fn is_nan(self) -> Self {
        self.ne(self)
    }

    /// The larger, or NaN if either is.
    pub fn max(self, other: impl IntoExpr<'p>) -> Self {
        self.arithmetic(other, WordOp::Max, IntOp::Max)
    }

    /// The smaller, or NaN if either is.
    pub fn min(self, other: impl IntoExpr<'p>) -> Self {
        self.arithmetic(other, WordOp::Min, IntOp::Min)
    }

    /// Raised to `low`, and then lowered to `high`.
    pub fn clamp(self, low: impl IntoExpr<'p>, high: impl IntoExpr<'p>) -> Self {
        let args @ [_, low, high] = [self, low.into_expr(self.program), high.into_expr(self.program)];
        if args.iter().any(|arg| arg.dtype().is_float()) {
            self.apply(Op::Word(WordOp::Clamp), &args.map(Self::word), DType::Float32)
        } else {
            self.max(low).min(high)
        }
    }

    /// Whether it is what `extreme`, the largest or smallest of some values, was taken from: equal to it, or NaN.
    pub fn matches(self, extreme: Self) -> Self {
        Self::computed(self.program, self.binary(extreme, WordOp::Matches, IntOp::Equal).0, DType::Bool)
    }

    /// `self` to a power.
    pub fn pow(self, exponent: impl IntoExpr<'p>) -> Self {
        self.arithmetic(exponent, WordOp::Pow, IntOp::Pow)
    }

    /// The remainder of a division that truncates. For integers, a divisor of 0 gives 0.
    pub fn fmod(self, divisor: impl IntoExpr<'p>) -> Self {
        let divisor = divisor.into_expr(self.program);
        if self.dtype().is_float() || divisor.dtype().is_float() {
            self.apply(Op::Int(IntOp::FloatRem), &[self.word(), divisor.word()], DType::Float32)
        } else {
            self.on_ints(IntOp::Rem, divisor)
        }
    }

    /// The quotient of two integers, truncated. A divisor of 0 gives 0.
    pub fn quotient(self, divisor: impl IntoExpr<'p>) -> Self {
        self.on_ints(IntOp::Div, divisor)
    }

    /// An integer's bits moved up. By less than 0 or more than 63, it gives 0.
    pub fn shift_left(self, by: impl IntoExpr<'p>) -> Self {
        self.on_ints(IntOp::ShiftLeft, by)
    }

    /// An integer's bits moved down, keeping its sign. Less than 0 or more than 63 counts as 63.
    pub fn shift_right(self, by: impl IntoExpr<'p>) -> Self {
        self.on_ints(IntOp::ShiftRight, by)
    }

    fn on_ints(self, op: IntOp, other: impl IntoExpr<'p>) -> Self {
        self.apply(Op::Int(op), &[self.int(), other.into_expr(self.program).int()], DType::Int64)
    }

    /// An integer with the order of the values, in which NaN is last.
    pub fn sort_key(self) -> Self {
        if self.dtype().is_float() { self.apply(Op::Int(IntOp::SortKey), &[self.word()], DType::Int64) } else { self }
    }

    /// The magnitude.
    pub fn abs(self) -> Self {
        if self.dtype().is_float() {
            self.apply(Op::Word(WordOp::Abs), &[self.word()], DType::Float32)
        } else {
            self.max(-self)
        }
    }

    /// The value where it is positive or NaN, and 0 elsewhere.
    pub fn relu(self) -> Self {
        if self.dtype().is_float() {
            self.apply(Op::Word(WordOp::Relu), &[self.word()], DType::Float32)
        } else {
            self.max(0)
        }
    }

    /// `if_true` where this value is not zero, and `if_false` elsewhere.
    pub fn select(self, if_true: impl IntoExpr<'p>, if_false: impl IntoExpr<'p>) -> Self {
        let (condition, a, b) =
            (self.stored_as(DType::Bool), if_true.into_expr(self.program), if_false.into_expr(self.program));
        if a.dtype().is_float() || b.dtype().is_float() {
            self.apply(Op::Word(WordOp::Select), &[condition, a.word(), b.word()], DType::Float32)
        } else {
            self.apply(Op::Int(IntOp::Select), &[condition, a.int(), b.int()], DType::Int64)
        }
    }

    /// The random word at this index under a key.
    fn random_word(self, key: Key) -> u8 {
        let [low, high] = key.words().map(|word| self.raw_word(word));
        let counter = self.program.emit(Op::Int(IntOp::LowWord), &[self.int()]);
        self.program.emit(Op::Word(WordOp::RandomBits), &[counter, low, high])
    }

    /// The float at this index of a key's sequence, uniform on [0, 1).
    pub fn random_uniform(self, key: Key) -> Self {
        self.apply(Op::Word(WordOp::UnitInterval), &[self.random_word(key)], DType::Float32)
    }

    /// The integer at this index of a new random sequence, uniform on `0..count`. The count is read as unsigned.
    pub fn random_below(self, count: impl IntoExpr<'p>) -> Self {
        let bits =
            self.program.emit(Op::Int(IntOp::FromWords), &[Key::draw(), Key::draw()].map(|key| self.random_word(key)));
        Self::computed(self.program, bits, DType::Int64).on_ints(IntOp::UnsignedRem, count)
    }
}

macro_rules! operators {
    ($($operator:ident::$method:ident),+) => {$(
        impl<'p, T: IntoExpr<'p>> $operator<T> for Expr<'p> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.arithmetic(other, WordOp::$operator, IntOp::$operator)
            }
        }
    )+};
}
operators!(Add::add, Sub::sub, Mul::mul);

/// These are logical on two bools, and bitwise on integers.
macro_rules! bitwise_operators {
    ($($operator:ident::$method:ident => $on_truths:ident, $on_ints:ident;)+) => {$(
        impl<'p, T: IntoExpr<'p>> $operator<T> for Expr<'p> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                let other = other.into_expr(self.program);
                if [self.dtype(), other.dtype()] == [DType::Bool; 2] {
                    self.apply(Op::Word(WordOp::$on_truths), &[self.word(), other.word()], DType::Bool)
                } else {
                    self.on_ints(IntOp::$on_ints, other)
                }
            }
        }
    )+};
}
bitwise_operators! {
    BitAnd::bitand => Mul, And;
    BitOr::bitor => Max, Or;
    BitXor::bitxor => NotEqual, Xor;
}

impl Not for Expr<'_> {
    type Output = Self;

    fn not(self) -> Self {
        if self.dtype() == DType::Bool { self ^ true } else { self ^ -1 }
    }
}

impl<'p, T: IntoExpr<'p>> Div<T> for Expr<'p> {
    type Output = Self;

    /// True division, in floats.
    fn div(self, other: T) -> Self {
        self.apply(Op::Word(WordOp::Div), &[self.word(), other.into_expr(self.program).word()], DType::Float32)
    }
}

impl Neg for Expr<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        if self.dtype().is_float() {
            self.apply(Op::Word(WordOp::Neg), &[self.word()], DType::Float32)
        } else {
            self.number(0) - self
        }
    }
}
