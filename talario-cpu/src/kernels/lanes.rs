//! One instruction over a block of values: the inner loops of the slower instructions of pointwise programs.

use std::marker::PhantomData;

use talario_core::math::{Machine, Specialized, Word, WordOp};

use crate::simd::{Isa, Vectorized, Vectors, load, outlined, prefetch_near, store};

/// The floats in the widest vector. Blocks of words are readable and writable up to a multiple of this.
pub(super) const MAX_LANES: usize = 16;

/// A block of words or integers, or one value that stands for all.
///
/// The pointer's lowest bit tells which. As one word it stays in a register: a pair would be stored in halves and
/// loaded whole, which stalls.
#[derive(Clone, Copy)]
pub(super) struct Source(*const f32);

impl Source {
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
    pub unsafe fn vector<S: Isa>(self, simd: S, at: usize) -> S::f32s {
        // SAFETY: the caller vouches for a block.
        unsafe { if self.step() == 0 { simd.splat_f32s(*self.start()) } else { load::<S>(self.0.add(at)) } }
    }
}

/// The operands of one instruction.
#[derive(Clone, Copy)]
pub(super) struct Call {
    pub args: [Source; 3],
    pub result: *mut f32,
    pub len: usize,
    /// A block of the same length that is needed soon, and is prefetched meanwhile.
    pub upcoming: Option<*const f32>,
}

/// The same for several rows.
pub(super) struct Calls {
    pub first: Call,
    pub count: usize,
    /// The floats from one row to the next in each argument, in the result, and in the upcoming block.
    pub pitches: [usize; 5],
}

/// The instruction at index `OP` of [`WordOp::ALL`], on one vector.
#[inline(always)]
pub(super) fn compute<S: Isa, const OP: usize>(simd: S, [a, b, c]: [S::f32s; 3]) -> S::f32s {
    let (op, machine) = (const { WordOp::ALL[OP] }, Vectors(simd));
    op.apply([Word::new(machine, a), Word::new(machine, b), Word::new(machine, c)]).raw()
}

/// [`WordOp::Max`] on one pair. It has no branch, which the data would make unpredictable.
#[inline(always)]
pub(super) fn larger(a: f32, b: f32) -> f32 {
    let chosen = flushed(if b > a { b } else { a });
    f32::from_bits(chosen | u32::from(b.is_nan()).wrapping_neg())
}

/// [`WordOp::Min`], likewise.
#[inline(always)]
pub(super) fn smaller(a: f32, b: f32) -> f32 {
    let chosen = flushed(if b < a { b } else { a });
    f32::from_bits(chosen | u32::from(b.is_nan()).wrapping_neg())
}

/// The bits of a float, with a subnormal as zero.
#[inline(always)]
fn flushed(value: f32) -> u32 {
    let bits = value.to_bits();
    std::hint::select_unpredictable(bits & f32::INFINITY.to_bits() == 0, bits & (-0f32).to_bits(), bits)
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
    fn native(self, op: WordOp, a: Self::Bits, b: Self::Bits) -> Option<Self::Bits> {
        Some([self.0.native(op, a[0], b[0])?, self.0.native(op, a[1], b[1])?])
    }

    #[inline(always)]
    fn may_hold(self, mask: Self::Mask) -> bool {
        self.0.may_hold(mask[0]) | self.0.may_hold(mask[1])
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

/// The loops over a block for one set of instructions.
pub(super) trait Loops: Sized {
    /// `result[i] = op(args[..][i])` for `i` below `len`, rounded up to [`MAX_LANES`] at most.
    ///
    /// # Safety
    /// The result and the op's arguments are that long, in their classes. The result is one of the same class or overlaps none.
    unsafe fn run<S: Isa, const OP: usize>(simd: S, call: &Call);

    /// Runs an instruction's loop over each row, as a function of its own.
    ///
    /// # Safety
    /// As for [`Self::run`].
    #[inline(always)]
    unsafe fn on<S: Isa>(simd: S, calls: &Calls) -> impl Specialized {
        Select::<S, Self>(simd, calls, PhantomData)
    }
}

struct Select<'a, S, L>(S, &'a Calls, PhantomData<L>);
struct Loop<'a, L, const OP: usize>(&'a Calls, PhantomData<L>);

impl<S: Isa, L: Loops> Specialized for Select<'_, S, L> {
    #[inline(always)]
    fn run<const OP: usize>(self) {
        outlined(self.0, Loop::<L, OP>(self.1, PhantomData));
    }
}

impl<L: Loops, const OP: usize> Vectorized for Loop<'_, L, OP> {
    type Output = ();

    #[inline(always)]
    fn run<S: Isa>(self, simd: S) {
        let &Calls { first: Call { args: [a, b, c], result, len, upcoming }, count, pitches } = self.0;
        for row in 0..count {
            let later = |source: Source, pitch: usize| Source(source.0.wrapping_add(row * pitch));
            let call = Call {
                args: [later(a, pitches[0]), later(b, pitches[1]), later(c, pitches[2])],
                result: result.wrapping_add(row * pitches[3]),
                len,
                upcoming: upcoming.map(|upcoming| upcoming.wrapping_add(row * pitches[4])),
            };
            // SAFETY: the caller of `Loops::on` vouches for the operands.
            unsafe { L::run::<S, OP>(simd, &call) }
        }
    }
}

impl Loops for WordOp {
    #[inline(always)]
    unsafe fn run<S: Isa, const OP: usize>(simd: S, &Call { args, result, len, upcoming }: &Call) {
        let (op, machine, end) = (const { Self::ALL[OP] }, Pair(Vectors(simd)), len.next_multiple_of(S::F32_LANES));
        for first in (0..end).step_by(2 * S::F32_LANES) {
            // An odd vector at the end is both of its pair.
            let second = (first + S::F32_LANES).min(end - S::F32_LANES);
            if let Some(upcoming) = upcoming {
                prefetch_near(upcoming.wrapping_add(first));
                prefetch_near(upcoming.wrapping_add(second));
            }
            let mut vectors = [[simd.splat_f32s(0.0); 2]; 3];
            // SAFETY: the same contract.
            unsafe {
                for arg in 0..const { Self::ALL[OP].arity() } {
                    vectors[arg] = [args[arg].vector(simd, first), args[arg].vector(simd, second)];
                }
                let [a, b, c] = vectors;
                let results = op.apply([Word::new(machine, a), Word::new(machine, b), Word::new(machine, c)]).raw();
                store::<S>(result.add(first), results[0]);
                store::<S>(result.add(second), results[1]);
            }
        }
    }
}
