//! One instruction over a block of values: the inner loops of the slower instructions of pointwise programs.

use std::ptr::NonNull;

use talario_core::math::{Class, IntOp, Machine, Specialized, Word, WordOp};

use crate::simd::{Isa, Vectorized, Vectors, load, outlined, prefetch_near, store};

/// The floats in the widest vector. Blocks of words are readable and writable up to a multiple of this.
pub(super) const MAX_LANES: usize = 16;

/// A block of words or integers, or a value that is the same everywhere and is held once per lane.
///
/// The pointer's lowest bit tells which. As one word it stays in a register: a pair would be stored in halves and
/// loaded whole, which stalls.
#[derive(Clone, Copy)]
pub(super) struct Source(*const f32);

impl Source {
    pub const NONE: Self = Self(std::ptr::without_provenance(1));

    #[inline(always)]
    pub fn block(start: *const f32) -> Self {
        Self(start)
    }

    #[inline(always)]
    pub fn repeating(start: *const f32) -> Self {
        Self(start.wrapping_byte_add(1))
    }

    #[inline(always)]
    pub fn start(self) -> *const f32 {
        self.0.map_addr(|address| address & !1)
    }

    /// 1 for a block, and otherwise 0.
    #[inline(always)]
    pub fn step(self) -> usize {
        !self.0.addr() & 1
    }

    /// The vector of words from element `at` on.
    ///
    /// # Safety
    /// A block is that long.
    #[inline(always)]
    pub unsafe fn vector<S: Isa>(self, at: usize) -> S::f32s {
        // SAFETY: the caller vouches for a block, and a repeated value fills the widest vector.
        unsafe { load::<S>(self.start().add(at * self.step())) }
    }
}

/// The operands of one instruction.
#[derive(Clone, Copy)]
pub(super) struct Call {
    pub args: [Source; 3],
    pub result: *mut f32,
    pub len: usize,
    /// A block of the same length that is needed soon, and is prefetched meanwhile.
    pub upcoming: Option<NonNull<f32>>,
}

/// The instruction at index `OP` of [`WordOp::ALL`], on one vector.
#[inline(always)]
pub(super) fn compute<S: Isa, const OP: usize>(simd: S, [a, b, c]: [S::f32s; 3]) -> S::f32s {
    let (op, machine) = (const { WordOp::ALL[OP] }, Vectors(simd));
    match simd.native(op, a, b) {
        Some(result) => result,
        None => op.apply([Word::new(machine, a), Word::new(machine, b), Word::new(machine, c)]).raw(),
    }
}

/// Two of a machine's values as one. An elementary function is a long run of dependent instructions, and two such runs
/// side by side hide each other's latency.
#[derive(Clone, Copy)]
struct Pair<M>(M);

macro_rules! on_both {
    ($($method:ident($($arg:ident),+) -> $result:ident;)+) => {$(
        #[inline(always)]
        fn $method(self, $($arg: Self::Bits),+) -> Self::$result {
            [self.0.$method($($arg[0]),+), self.0.$method($($arg[1]),+)]
        }
    )+};
}

impl<M: Machine> Machine for Pair<M> {
    type Bits = [M::Bits; 2];
    type Mask = [M::Mask; 2];

    on_both! {
        add(a, b) -> Bits;
        sub(a, b) -> Bits;
        mul(a, b) -> Bits;
        div(a, b) -> Bits;
        sqrt(a) -> Bits;
        fma(a, b, c) -> Bits;
        equal(a, b) -> Mask;
        less(a, b) -> Mask;
        less_equal(a, b) -> Mask;
        and(a, b) -> Bits;
        or(a, b) -> Bits;
        xor(a, b) -> Bits;
        wrapping_add(a, b) -> Bits;
        wrapping_sub(a, b) -> Bits;
        unsigned_less(a, b) -> Mask;
    }

    #[inline(always)]
    fn constant(self, bits: u32) -> Self::Bits {
        [self.0.constant(bits); 2]
    }

    #[inline(always)]
    fn select(self, mask: Self::Mask, if_true: Self::Bits, if_false: Self::Bits) -> Self::Bits {
        [self.0.select(mask[0], if_true[0], if_false[0]), self.0.select(mask[1], if_true[1], if_false[1])]
    }

    #[inline(always)]
    fn shift_left(self, a: Self::Bits, by: u32) -> Self::Bits {
        [self.0.shift_left(a[0], by), self.0.shift_left(a[1], by)]
    }

    #[inline(always)]
    fn shift_right(self, a: Self::Bits, by: u32) -> Self::Bits {
        [self.0.shift_right(a[0], by), self.0.shift_right(a[1], by)]
    }
}

/// `result[i] = op(args[..][i])` for `i` below `len`, rounded up to whole vectors.
///
/// # Safety
/// The result and the arguments within the op's arity are that long. The result is one of them or overlaps none.
#[inline(always)]
pub(super) unsafe fn apply_words<S: Isa>(simd: S, op: WordOp, call: &Call) {
    struct Select<'a, S>(S, &'a Call);
    struct Loop<'a, const OP: usize>(&'a Call);

    impl<S: Isa> Specialized for Select<'_, S> {
        #[inline(always)]
        fn run<const OP: usize>(self) {
            outlined(self.0, Loop::<OP>(self.1));
        }
    }

    impl<const OP: usize> Vectorized for Loop<'_, OP> {
        type Output = ();

        #[inline(always)]
        fn run<S: Isa>(self, simd: S) {
            let (op, &Call { args, result, len, upcoming }) = (const { WordOp::ALL[OP] }, self.0);
            let (machine, end) = (Pair(Vectors(simd)), len.next_multiple_of(S::F32_LANES));
            for first in (0..end).step_by(2 * S::F32_LANES) {
                // An odd vector at the end is both of its pair.
                let second = (first + S::F32_LANES).min(end - S::F32_LANES);
                if let Some(upcoming) = upcoming {
                    prefetch_near(upcoming.as_ptr().wrapping_add(first));
                    prefetch_near(upcoming.as_ptr().wrapping_add(second));
                }
                let mut vectors = [[simd.splat_f32s(0.0); 2]; 3];
                for arg in 0..op.arity() {
                    // SAFETY: `apply_words`' caller vouches for the argument's length.
                    vectors[arg] = unsafe { [args[arg].vector::<S>(first), args[arg].vector::<S>(second)] };
                }
                let [a, b, c] = vectors;
                let results = match (simd.native(op, a[0], b[0]), simd.native(op, a[1], b[1])) {
                    (Some(low), Some(high)) => [low, high],
                    _ => op.apply([Word::new(machine, a), Word::new(machine, b), Word::new(machine, c)]).raw(),
                };
                // SAFETY: and for the result's.
                unsafe {
                    store::<S>(result.add(first), results[0]);
                    store::<S>(result.add(second), results[1]);
                }
            }
        }
    }

    op.specialize(Select(simd, call));
}

/// The same for an instruction on integers, rounded up to [`MAX_LANES`].
///
/// # Safety
/// The result and the op's arguments are that long, in their classes. The result is one of the same class or overlaps none.
#[inline(always)]
pub(super) unsafe fn apply_ints<S: Isa>(simd: S, op: IntOp, call: &Call) {
    struct Select<'a, S>(S, &'a Call);
    struct Loop<'a, const OP: usize>(&'a Call);

    impl<S: Isa> Specialized for Select<'_, S> {
        #[inline(always)]
        fn run<const OP: usize>(self) {
            outlined(self.0, Loop::<OP>(self.1));
        }
    }

    impl<const OP: usize> Vectorized for Loop<'_, OP> {
        type Output = ();

        #[inline(always)]
        fn run<S: Isa>(self, _: S) {
            let (op, &Call { args, result, len, .. }) = (IntOp::ALL[OP], self.0);
            let (classes, result_class) = op.signature();
            // Whole arrays in and out leave the compiler free to use vectors.
            for group in 0..len.div_ceil(MAX_LANES) {
                let mut values = [[0i64; MAX_LANES]; 3];
                for ((values, arg), class) in values.iter_mut().zip(args).zip(classes) {
                    // SAFETY: `apply_ints`' caller vouches for the argument's length and class.
                    *values = unsafe {
                        match class {
                            Class::Word => {
                                arg.start().cast::<[u32; MAX_LANES]>().add(group * arg.step()).read().map(i64::from)
                            }
                            Class::Int => arg.start().cast::<[i64; MAX_LANES]>().add(group * arg.step()).read(),
                        }
                    };
                }
                let mut results = [0; MAX_LANES];
                if op != IntOp::FloatRem || !short_remainders(&values, &mut results) {
                    for (lane, result) in results.iter_mut().enumerate() {
                        *result = match op {
                            IntOp::FromFloat => truncated(f32::from_bits(values[0][lane] as u32)),
                            _ => op.apply([values[0][lane], values[1][lane], values[2][lane]]),
                        };
                    }
                }
                // SAFETY: and for the result's.
                unsafe {
                    match result_class {
                        Class::Word => {
                            result.cast::<[u32; MAX_LANES]>().add(group).write(results.map(|word| word as u32))
                        }
                        Class::Int => result.cast::<[i64; MAX_LANES]>().add(group).write(results),
                    }
                }
            }
        }
    }

    op.specialize(Select(simd, call));
}

/// `value as i64`, in a form that the compiler vectorises.
#[inline(always)]
fn truncated(value: f32) -> i64 {
    const LIMIT: f32 = -(i64::MIN as f32);
    let fits = value.abs() < LIMIT;
    // SAFETY: what is converted is finite, and within the range of an `i64`.
    let whole: i64 = unsafe { if fits { value } else { 0.0 }.to_int_unchecked() };
    whole | if value >= LIMIT { i64::MAX } else { 0 } | if value <= -LIMIT { i64::MIN } else { 0 }
}

/// [`IntOp::FloatRem`] without long division. That is exact where a float holds the whole quotient and no remainder is
/// subnormal, and this says whether that was so in every lane.
#[inline(always)]
fn short_remainders([dividends, divisors, _]: &[[i64; MAX_LANES]; 3], remainders: &mut [i64; MAX_LANES]) -> bool {
    const LONGEST_QUOTIENT: f32 = (1 << 22) as f32;
    const SMALLEST_DIVISOR: f32 = f32::MIN_POSITIVE / f32::EPSILON;
    let mut are_exact = true;
    for lane in 0..MAX_LANES {
        let (dividend, divisor) = (f32::from_bits(dividends[lane] as u32), f32::from_bits(divisors[lane] as u32).abs());
        let quotient = (dividend.abs() / divisor).trunc();
        // The division may have rounded up to a whole number.
        let rest = (-quotient).mul_add(divisor, dividend.abs());
        remainders[lane] = (rest + if rest < 0.0 { divisor } else { 0.0 }).copysign(dividend).to_bits().into();
        are_exact &= (quotient < LONGEST_QUOTIENT) & (divisor >= SMALLEST_DIVISOR) & (divisor <= f32::MAX);
    }
    are_exact
}
