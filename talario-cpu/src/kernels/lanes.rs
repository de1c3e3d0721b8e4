//! One instruction over a block of values: the inner loops of pointwise programs and reductions.

use talario_core::kernel::{LANES, ReduceOp};
use talario_core::math::{Class, Host, IntOp, Specialized, Word, WordOp};

use crate::simd::{Isa, Vectorized, Vectors, load, outlined, store};

/// The floats in the widest vector. Blocks of words are readable and writable up to a multiple of this.
pub(super) const MAX_LANES: usize = 16;

/// A block of words or integers.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub start: *const f32,
    /// 1, or 0 for a value that is the same everywhere and is held once per lane.
    pub step: usize,
}

impl Source {
    pub const NONE: Self = Self { start: std::ptr::null(), step: 0 };

    #[inline(always)]
    pub fn block(start: *const f32) -> Self {
        Self { start, step: 1 }
    }

    /// # Safety
    /// `register` has room for a value in each lane.
    #[inline(always)]
    pub unsafe fn uniform<T: Copy>(register: *mut f32, value: T) -> Self {
        // SAFETY: the caller vouches for the room.
        unsafe { register.cast::<[T; MAX_LANES]>().write([value; MAX_LANES]) };
        Self { start: register, step: 0 }
    }
}

#[derive(Clone, Copy)]
struct Call {
    args: [Source; 3],
    result: *mut f32,
    len: usize,
}

/// `result[i] = op(args[..][i])` for `i` below `len`, rounded up to whole vectors.
///
/// # Safety
/// The result and the arguments within the op's arity are that long. The result is one of them or overlaps none.
#[inline(always)]
pub(super) unsafe fn apply_words<S: Isa>(simd: S, op: WordOp, args: [Source; 3], result: *mut f32, len: usize) {
    struct Select<S>(S, Call);
    struct Loop<const OP: usize>(Call);

    impl<S: Isa> Specialized for Select<S> {
        #[inline(always)]
        fn run<const OP: usize>(self) {
            outlined(self.0, Loop::<OP>(self.1));
        }
    }

    impl<const OP: usize> Vectorized for Loop<OP> {
        type Output = ();

        #[inline(always)]
        fn run<S: Isa>(self, simd: S) {
            let (op, Call { mut args, result, len }) = (WordOp::ALL[OP], self.0);
            for vector in 0..len.div_ceil(S::F32_LANES) {
                let mut words = [Word::new(Vectors(simd), simd.splat_f32s(0.0)); 3];
                for (word, arg) in words.iter_mut().zip(&mut args).take(op.arity()) {
                    // SAFETY: `apply_words`' caller vouches for the argument's length.
                    *word = Word::new(Vectors(simd), unsafe { load::<S>(arg.start) });
                    arg.start = arg.start.wrapping_add(arg.step * S::F32_LANES);
                }
                // SAFETY: and for the result's.
                unsafe { store::<S>(result.add(vector * S::F32_LANES), op.apply(words).raw()) };
            }
        }
    }

    op.specialize(Select(simd, Call { args, result, len }));
}

/// The same for an instruction on integers, rounded up to [`MAX_LANES`].
///
/// # Safety
/// The result and the op's arguments are that long, in their classes. The result is one of the same class or overlaps none.
#[inline(always)]
pub(super) unsafe fn apply_ints<S: Isa>(simd: S, op: IntOp, args: [Source; 3], result: *mut f32, len: usize) {
    struct Select<S>(S, Call);
    struct Loop<const OP: usize>(Call);

    impl<S: Isa> Specialized for Select<S> {
        #[inline(always)]
        fn run<const OP: usize>(self) {
            outlined(self.0, Loop::<OP>(self.1));
        }
    }

    impl<const OP: usize> Vectorized for Loop<OP> {
        type Output = ();

        #[inline(always)]
        fn run<S: Isa>(self, _: S) {
            let (op, Call { args, result, len }) = (IntOp::ALL[OP], self.0);
            let (classes, result_class) = op.signature();
            // Whole arrays in and out leave the compiler free to use vectors.
            for group in 0..len.div_ceil(MAX_LANES) {
                let mut values = [[0i64; MAX_LANES]; 3];
                for ((values, arg), class) in values.iter_mut().zip(args).zip(classes) {
                    // SAFETY: `apply_ints`' caller vouches for the argument's length and class.
                    *values = unsafe {
                        match class {
                            Class::Word => {
                                arg.start.cast::<[u32; MAX_LANES]>().add(group * arg.step).read().map(i64::from)
                            }
                            Class::Int => arg.start.cast::<[i64; MAX_LANES]>().add(group * arg.step).read(),
                        }
                    };
                }
                let mut results = [0; MAX_LANES];
                for (lane, result) in results.iter_mut().enumerate() {
                    *result = op.apply([values[0][lane], values[1][lane], values[2][lane]]);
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

    op.specialize(Select(simd, Call { args, result, len }));
}

/// Reduces up to one chunk of floats, in the order that `talario_core::kernel::reduce` lays down.
///
/// # Safety
/// There are `len` values.
#[inline(always)]
pub(super) unsafe fn fold<S: Isa>(simd: S, op: ReduceOp, values: Source, len: usize) -> f32 {
    // SAFETY: the same contract. Each arm is compiled with its op as a constant.
    unsafe {
        match op {
            ReduceOp::Sum => fold_with(simd, ReduceOp::Sum, values, len),
            ReduceOp::Prod => fold_with(simd, ReduceOp::Prod, values, len),
            ReduceOp::Max => fold_with(simd, ReduceOp::Max, values, len),
            ReduceOp::Min => fold_with(simd, ReduceOp::Min, values, len),
        }
    }
}

#[inline(always)]
unsafe fn fold_with<S: Isa>(simd: S, op: ReduceOp, values: Source, len: usize) -> f32 {
    let (op, neutral) = op.on_floats();
    let (mut lanes, mut last) = ([neutral; LANES], [neutral; LANES]);
    // SAFETY: the whole rounds are within the values, and the rest has been copied to a round of its own.
    unsafe {
        for (at, last) in (len / LANES * LANES..len).zip(&mut last) {
            *last = *values.start.add(at * values.step);
        }
        for round in 0..len.div_ceil(LANES) {
            let Source { start, step } = match round < len / LANES {
                true => Source { start: values.start.add(round * LANES * values.step), ..values },
                false => Source::block(last.as_ptr()),
            };
            for lane in (0..LANES).step_by(S::F32_LANES) {
                let sum = Word::new(Vectors(simd), load::<S>(lanes.as_ptr().add(lane)));
                let next = Word::new(Vectors(simd), load::<S>(start.add(lane * step)));
                store::<S>(lanes.as_mut_ptr().add(lane), op.apply([sum, next, next]).raw());
            }
        }
    }
    for level in (0..LANES.ilog2()).rev() {
        for lane in 0..1 << level {
            let (low, high) =
                (Word::new(Host, lanes[lane].to_bits()), Word::new(Host, lanes[lane + (1 << level)].to_bits()));
            lanes[lane] = f32::from_bits(op.apply([low, high, high]).raw());
        }
    }
    lanes[0]
}
