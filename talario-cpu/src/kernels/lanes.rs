//! One instruction over a block of values: the inner loops of pointwise programs and reductions.

use talario_core::math::{Class, IntOp, Specialized, Word, WordOp};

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

/// `result[i] = op(args[..][i])` for `i` below `len`.
///
/// # Safety
/// The result and the op's arguments are that long, in their classes. The result is one of the same class or overlaps none.
pub(super) unsafe fn apply_ints(op: IntOp, args: [Source; 3], result: *mut f32, len: usize) {
    struct Loop(Call);

    impl Specialized for Loop {
        fn run<const OP: usize>(self) {
            let (op, Call { args, result, len }) = (IntOp::ALL[OP], self.0);
            let (classes, result_class) = op.signature();
            for at in 0..len {
                let mut values = [0; 3];
                for ((value, arg), class) in values.iter_mut().zip(args).zip(classes) {
                    // SAFETY: `apply_ints`' caller vouches for the argument's length and class.
                    *value = unsafe {
                        match class {
                            Class::Word => arg.start.cast::<u32>().add(at * arg.step).read().into(),
                            Class::Int => arg.start.cast::<i64>().add(at * arg.step).read(),
                        }
                    };
                }
                // SAFETY: and for the result's.
                unsafe {
                    match result_class {
                        Class::Word => result.cast::<u32>().add(at).write(op.apply(values) as u32),
                        Class::Int => result.cast::<i64>().add(at).write(op.apply(values)),
                    }
                }
            }
        }
    }

    op.specialize(Loop(Call { args, result, len }));
}
