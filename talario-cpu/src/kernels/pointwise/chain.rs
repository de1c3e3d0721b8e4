//! Runs of quick instructions, whose values pass from one to the next in vector registers.
//!
//! An addition over a block costs less than storing its result and loading it again. So a chain is the code of an
//! accumulator machine, whose accumulator is several vectors wide to pay for the dispatch.

use talario_core::kernel::{Instruction, MAX_INSTRUCTIONS, Op};
use talario_core::math::WordOp;

use crate::kernels::lanes::{Source, compute};
use crate::simd::{CACHE_LINE_BYTES, Isa, Vectorized, load, outlined, prefetch_near, store};

/// Where each value of a program is, for the block that is being computed.
pub(super) type Values = [Source; MAX_INSTRUCTIONS];

macro_rules! actions {
    ($($name:ident = $op:ident $position:literal,)+) => {
        /// What a link does to the accumulator. An instruction has a variant for each argument that the accumulator
        /// can be, and its other arguments are the link's operands.
        #[derive(Clone, Copy)]
        enum Action {
            Load,
            Store,
            Prefetch,
            Square,
            $($name),+
        }

        impl Action {
            fn of(op: WordOp, position: usize) -> Option<Self> {
                match (op, position) {
                    $((WordOp::$op, $position) => Some(Self::$name),)+
                    _ => None,
                }
            }
        }

        /// Runs the links on `N` vectors from element `at` on.
        #[inline(always)]
        unsafe fn run_links<S: Isa, const N: usize>(simd: S, Run { links, values, ahead, .. }: &Run<'_>, at: usize) {
            let mut held = [simd.splat_f32s(0.0); N];
            for link in *links {
                let operand = values[usize::from(link.operands[0]) % MAX_INSTRUCTIONS];
                let other = &values[usize::from(link.operands[1]) % MAX_INSTRUCTIONS];
                let start = operand.start().wrapping_add(at).cast_mut();
                // SAFETY: `Chain::run`'s caller vouches for the values' lengths.
                unsafe {
                    match link.action {
                        Action::Load => {
                            for (vector, held) in held.iter_mut().enumerate() {
                                *held = load::<S>(start.add(vector * S::F32_LANES));
                            }
                        }
                        Action::Store => {
                            for (vector, held) in held.iter().enumerate() {
                                store::<S>(start.add(vector * S::F32_LANES), *held);
                            }
                        }
                        Action::Prefetch => {
                            for line in 0..size_of_val(&held).div_ceil(CACHE_LINE_BYTES) {
                                prefetch_near(start.wrapping_add(*ahead).wrapping_byte_add(line * CACHE_LINE_BYTES));
                            }
                        }
                        Action::Square => {
                            for held in &mut held {
                                *held = simd.mul_f32s(*held, *held);
                            }
                        }
                        $(Action::$name => {
                            apply::<S, N, { WordOp::$op as usize }, $position>(simd, &mut held, operand, other, at)
                        })+
                    }
                }
            }
        }
    };
}

actions! {
    Add0 = Add 0, Add1 = Add 1, Sub0 = Sub 0, Sub1 = Sub 1, Mul0 = Mul 0, Mul1 = Mul 1, Div0 = Div 0, Div1 = Div 1,
    Fma0 = Fma 0, Fma1 = Fma 1, Fma2 = Fma 2, Select0 = Select 0, Select1 = Select 1, Select2 = Select 2,
    Max0 = Max 0, Max1 = Max 1, Min0 = Min 0, Min1 = Min 1, ReluGradient0 = ReluGradient 0, ReluGradient1 = ReluGradient 1,
    Equal0 = Equal 0, Equal1 = Equal 1, NotEqual0 = NotEqual 0, NotEqual1 = NotEqual 1,
    Less0 = Less 0, Less1 = Less 1, LessEqual0 = LessEqual 0, LessEqual1 = LessEqual 1,
    Neg = Neg 0, Abs = Abs 0, Sqrt = Sqrt 0, Relu = Relu 0, Round = Round 0, Floor = Floor 0, Trunc = Trunc 0,
    PowerOfTwo = PowerOfTwo 0, FromBFloat = FromBFloat 0,
}

/// An instruction whose argument at `POSITION` is the accumulator.
#[inline(always)]
unsafe fn apply<S: Isa, const N: usize, const OP: usize, const POSITION: usize>(
    simd: S,
    held: &mut [S::f32s; N],
    operand: Source,
    other: &Source,
    at: usize,
) {
    #[inline(always)]
    fn placed<T, const POSITION: usize>(held: T, operand: T, other: T) -> [T; 3] {
        match POSITION {
            0 => [held, operand, other],
            1 => [operand, held, other],
            _ => [operand, other, held],
        }
    }

    // SAFETY: the same contract.
    unsafe {
        if const { WordOp::ALL[OP].arity() == 1 } {
            for held in held {
                *held = compute::<S, OP>(simd, [*held; 3]);
            }
        } else if const { WordOp::ALL[OP].arity() == 3 } {
            let other = *other;
            for (vector, held) in held.iter_mut().enumerate() {
                let at = at + vector * S::F32_LANES;
                *held = compute::<S, OP>(
                    simd,
                    placed::<_, POSITION>(*held, operand.vector::<S>(at), other.vector::<S>(at)),
                );
            }
        } else if N > 1 && operand.step() == 0 {
            let same = load::<S>(operand.start());
            for held in held {
                *held = compute::<S, OP>(simd, placed::<_, POSITION>(*held, same, same));
            }
        } else {
            let start = operand.start().add(at * operand.step());
            for (vector, held) in held.iter_mut().enumerate() {
                let next = load::<S>(start.add(vector * S::F32_LANES));
                *held = compute::<S, OP>(simd, placed::<_, POSITION>(*held, next, next));
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Link {
    action: Action,
    operands: [u8; 2],
}

pub(super) struct Chain {
    links: Vec<Link>,
    /// Whether its values are the same over a block, so that one vector of each is computed.
    pub is_uniform: bool,
}

impl Chain {
    /// Whether an instruction can be part of one.
    pub fn takes(op: Op) -> bool {
        matches!(op, Op::Word(op) if Action::of(op, 0).is_some())
    }

    /// Compiles the instructions that give `members`, which are all uniform or all not. `reads` counts how often each
    /// value of the program is an argument.
    pub fn new(members: &[u8], code: &[Instruction], is_uniform: &[bool], reads: &[usize]) -> Self {
        let link = |action, value| Link { action, operands: [value, 0] };
        let (mut links, mut held) = (Vec::with_capacity(2 * members.len() + 1), None);
        let own = is_uniform[usize::from(members[0])];
        for &value in members {
            let instruction = &code[usize::from(value)];
            let (Op::Word(op), args) = (instruction.op, instruction.values()) else { unreachable!("a chain's member") };
            let (passed, is_square) =
                (args.iter().position(|&arg| Some(arg) == held), op == WordOp::Mul && args[0] == args[1]);
            let reads_here = passed.map_or(0, |_| 1 + usize::from(is_square));
            links.extend(
                held.filter(|&held| reads[usize::from(held)] > reads_here).map(|held| link(Action::Store, held)),
            );

            let position = passed.unwrap_or_else(|| {
                let position = args.iter().position(|&arg| is_uniform[usize::from(arg)] == own).unwrap_or(0);
                links.push(link(Action::Load, args[position]));
                position
            });
            let mut others = (0..3).filter(|&arg| arg != position).map(|arg| instruction.args[arg]);
            let action = if is_square { Action::Square } else { Action::of(op, position).expect("a chain's member") };
            links.push(Link { action, operands: std::array::from_fn(|_| others.next().unwrap_or(0)) });
            held = Some(value);
        }
        links.extend(held.map(|held| link(Action::Store, held)));
        Self { links, is_uniform: own }
    }

    /// Has it prefetch a later block of a value that lies in memory.
    pub fn prefetch(&mut self, value: u8) {
        self.links.push(Link { action: Action::Prefetch, operands: [value, 0] });
    }

    /// The values that it writes to memory.
    pub fn stored(&self) -> impl Iterator<Item = u8> {
        self.links.iter().filter(|link| matches!(link.action, Action::Store)).map(|link| link.operands[0])
    }

    /// Computes `len` elements, rounded up to whole vectors. The next block starts `ahead` elements after this one.
    ///
    /// # Safety
    /// The blocks that it reads and writes are that long, and any two of them are the same or do not overlap.
    #[inline(always)]
    pub unsafe fn run<S: Isa>(&self, simd: S, values: &Values, len: usize, ahead: usize) {
        outlined(simd, &Run { links: &self.links, values, len, ahead });
    }
}

struct Run<'a> {
    links: &'a [Link],
    values: &'a Values,
    len: usize,
    ahead: usize,
}

impl Vectorized for &Run<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Isa>(self, simd: S) {
        let (mut at, end) = (0, self.len.next_multiple_of(S::F32_LANES));
        // SAFETY: `Chain::run`'s caller vouches for the elements up to `end`.
        unsafe {
            while at + 8 * S::F32_LANES <= end {
                run_links::<S, 8>(simd, self, at);
                at += 8 * S::F32_LANES;
            }
            if at + 4 * S::F32_LANES <= end {
                run_links::<S, 4>(simd, self, at);
                at += 4 * S::F32_LANES;
            }
            while at < end {
                run_links::<S, 1>(simd, self, at);
                at += S::F32_LANES;
            }
        }
    }
}
