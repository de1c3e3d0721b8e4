//! Runs of quick instructions, whose values pass from one to the next in vector registers.
//!
//! An addition over a block costs less than storing its result and loading it again. So a chain is the code of an
//! accumulator machine, whose accumulator is several vectors wide to pay for the dispatch.

use talario_core::kernel::{Instruction, Op};
use talario_core::math::WordOp;

use super::schedule::Varies;
use super::values::Values;
use crate::kernels::lanes::{MAX_LANES, compute};
use crate::simd::{CACHE_LINE_BYTES, Isa, Vectorized, load, outlined, prefetch_near, store};

macro_rules! actions {
    ($($name:ident = $op:ident $position:literal,)+) => {
        /// What a link does to the accumulator. An instruction has a variant for each argument that the accumulator
        /// often is, and its other arguments are the link's operands.
        #[derive(Clone, Copy)]
        enum Action {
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
        unsafe fn run_links<S: Isa, const N: usize>(simd: S, links: &[Link], values: &Values, at: usize, ahead: usize) {
            let mut held = [simd.splat_f32s(0.0); N];
            for link in links {
                // SAFETY: `Chain::run`'s caller vouches for the values' lengths.
                unsafe {
                    if let Some(value) = link.load {
                        let start = values.row(value.into(), 0).add(at);
                        for vector in 0..N {
                            held[vector] = load::<S>(start.add(vector * S::F32_LANES));
                        }
                    }
                    match link.action {
                        Action::Prefetch => {
                            let start = values.row(link.operands[0].into(), 0).wrapping_add(at).wrapping_add(ahead);
                            for line in 0..size_of_val(&held).div_ceil(CACHE_LINE_BYTES) {
                                prefetch_near(start.wrapping_byte_add(line * CACHE_LINE_BYTES));
                            }
                        }
                        Action::Square => {
                            for vector in 0..N {
                                held[vector] = simd.mul_f32s(held[vector], held[vector]);
                            }
                        }
                        $(Action::$name => {
                            apply::<S, N, { WordOp::$op as usize }, $position>(simd, &mut held, link, values, at)
                        })+
                    }
                    if let Some(value) = link.store {
                        let start = values.row(value.into(), 0).add(at);
                        for vector in 0..N {
                            store::<S>(start.add(vector * S::F32_LANES), held[vector]);
                        }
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
    PowerOfTwo = PowerOfTwo 0, FromBFloat = FromBFloat 0, Sign = Sign 0, Clamp = Clamp 0, Matches = Matches 0,
    ReplaceInfinite = ReplaceInfinite 0, UnlessNan = UnlessNan 0, ScaledDifference = ScaledDifference 0,
    SquaredDifference = SquaredDifference 0, Leak = Leak 0, Huber = Huber 0, SmoothL1 = SmoothL1 0,
}

/// An instruction whose argument at `POSITION` is the accumulator.
#[inline(always)]
unsafe fn apply<S: Isa, const N: usize, const OP: usize, const POSITION: usize>(
    simd: S,
    held: &mut [S::f32s; N],
    link: &Link,
    values: &Values,
    at: usize,
) {
    /// Each way to read the operands has its own copy of the loop, with no test in it.
    macro_rules! each_vector {
        ($operand:ident, $other:ident) => {{
            let (operand, other) = (values.row(link.operands[0].into(), 0), values.row(link.operands[1].into(), 0));
            for vector in 0..N {
                let own = held[vector];
                let (operand, other) = (read!($operand, operand, vector, own), read!($other, other, vector, own));
                let args = match POSITION {
                    0 => [own, operand, other],
                    1 => [operand, own, other],
                    _ => [operand, other, own],
                };
                held[vector] = compute::<S, OP>(simd, args);
            }
        }};
    }
    macro_rules! read {
        (unused, $start:ident, $vector:ident, $own:ident) => {{
            _ = $start;
            $own
        }};
        (scalar, $start:ident, $vector:ident, $own:ident) => {
            simd.splat_f32s(*$start)
        };
        (vector, $start:ident, $vector:ident, $own:ident) => {
            load::<S>($start.add(at).add($vector * S::F32_LANES))
        };
    }

    // SAFETY: the same contract.
    unsafe {
        if const { WordOp::ALL[OP].arity() == 1 } {
            each_vector!(unused, unused)
        } else if const { WordOp::ALL[OP].arity() == 2 } {
            if link.are_scalars[0] { each_vector!(scalar, unused) } else { each_vector!(vector, unused) }
        } else {
            match link.are_scalars {
                [false, false] => each_vector!(vector, vector),
                [false, true] => each_vector!(vector, scalar),
                [true, false] => each_vector!(scalar, vector),
                [true, true] => each_vector!(scalar, scalar),
            }
        }
    }
}

/// Loads the accumulator or keeps it, acts on it, and may then store it.
#[derive(Clone, Copy)]
struct Link {
    load: Option<u8>,
    action: Action,
    operands: [u8; 2],
    /// Whether each operand is one number for the whole row.
    are_scalars: [bool; 2],
    store: Option<u8>,
}

pub(super) struct Chain {
    links: Vec<Link>,
    /// The values that it reads or writes in memory, other than constants.
    used: Vec<u8>,
    /// Whether one of them has a number for each row, so that rows cannot be taken as one.
    has_row_scalars: bool,
    pub varies: Varies,
}

impl Chain {
    /// Whether an instruction whose value varies so can be part of one.
    pub fn takes(instruction: &Instruction, own: Varies, varies: &[Varies]) -> bool {
        Self::accumulators(instruction, own, varies).next().is_some()
    }

    /// The positions of the arguments that the accumulator can be, each with its action.
    fn accumulators(
        instruction: &Instruction,
        own: Varies,
        varies: &[Varies],
    ) -> impl Iterator<Item = (usize, Action)> {
        instruction.values().iter().enumerate().filter_map(move |(position, &arg)| match instruction.op {
            Op::Word(op) if varies[usize::from(arg)] == own => Some((position, Action::of(op, position)?)),
            _ => None,
        })
    }

    /// Compiles the instructions that give `members`, which all vary alike. `reads` counts how often each value of the
    /// program is an argument.
    pub fn new(members: &[u8], code: &[Instruction], varies: &[Varies], reads: &[usize]) -> Self {
        let own = varies[usize::from(members[0])];
        let mut chain =
            Self { links: Vec::with_capacity(members.len()), used: Vec::new(), has_row_scalars: false, varies: own };
        let mut held = None;
        for &value in members {
            let instruction = &code[usize::from(value)];
            let (args, choices) = (instruction.values(), || Self::accumulators(instruction, own, varies));
            let passed = choices().find(|&(position, _)| Some(args[position]) == held);
            let is_square = instruction.op == Op::Word(WordOp::Mul) && args[0] == args[1];
            let reads_here = passed.map_or(0, |_| 1 + usize::from(is_square));
            if let Some(last) = chain.links.last_mut() {
                last.store = held.filter(|&held| reads[usize::from(held)] > reads_here);
            }

            let (position, action) = passed.or_else(|| choices().next()).expect("a chain's member");
            let mut others = (0..3).filter(|&arg| arg != position).map(|arg| instruction.args[arg]);
            let operands: [u8; 2] = std::array::from_fn(|_| others.next().unwrap_or(0));
            chain.links.push(Link {
                load: passed.is_none().then_some(args[position]),
                action: if is_square { Action::Square } else { action },
                operands,
                are_scalars: operands.map(|operand| varies[usize::from(operand)] < own),
                store: Some(value),
            });
            for &arg in args.iter().filter(|&&arg| varies[usize::from(arg)] != Varies::Never && !members.contains(&arg))
            {
                chain.has_row_scalars |= varies[usize::from(arg)] < own;
                chain.note(arg);
            }
            held = Some(value);
        }
        (0..members.len()).for_each(|at| chain.used.extend(chain.links[at].store));
        chain
    }

    fn note(&mut self, value: u8) {
        if !self.used.contains(&value) {
            self.used.push(value);
        }
    }

    /// Has it prefetch a later block of a value that lies in memory.
    pub fn prefetch(&mut self, value: u8) {
        let (action, operands) = (Action::Prefetch, [value, 0]);
        self.links.push(Link { load: None, action, operands, are_scalars: [false; 2], store: None });
        self.note(value);
    }

    /// The values that it writes to memory.
    pub fn stored(&self) -> impl Iterator<Item = u8> {
        self.links.iter().filter_map(|link| link.store)
    }

    /// Computes `count` rows of `len` elements, each rounded up to [`MAX_LANES`]. The next block starts `ahead` elements
    /// after this one.
    ///
    /// # Safety
    /// The rows that it reads and writes are that long, and those of any two values are the same or do not overlap.
    #[inline(always)]
    pub unsafe fn run<S: Isa>(&self, simd: S, values: &mut Values, (mut count, mut len): (usize, usize), ahead: usize) {
        if count > 1 && !self.has_row_scalars && self.used.iter().all(|&value| values.pitch(value.into()) == len) {
            (count, len) = (1, count * len);
        }
        outlined(simd, &mut Run { chain: self, values, count, len, ahead });
    }
}

struct Run<'a> {
    chain: &'a Chain,
    values: &'a mut Values,
    count: usize,
    len: usize,
    ahead: usize,
}

impl Vectorized for &mut Run<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Isa>(self, simd: S) {
        let (Chain { links, used, .. }, values) = (self.chain, &mut *self.values);
        let (links, end, count, ahead) = (&links[..], self.len.next_multiple_of(MAX_LANES), self.count, self.ahead);
        for row in 1..=count {
            let mut at = 0;
            // SAFETY: `Chain::run`'s caller vouches for the elements up to `end`.
            unsafe {
                while at + 8 * S::F32_LANES <= end {
                    run_links::<S, 8>(simd, links, values, at, ahead);
                    at += 8 * S::F32_LANES;
                }
                if const { 8 * S::F32_LANES > MAX_LANES } && at + 4 * S::F32_LANES <= end {
                    run_links::<S, 4>(simd, links, values, at, ahead);
                    at += 4 * S::F32_LANES;
                }
                // What is left is a multiple of `MAX_LANES`, which is one vector, or two, or has been done.
                while at < end {
                    if const { S::F32_LANES == MAX_LANES } {
                        run_links::<S, 1>(simd, links, values, at, ahead);
                    } else if const { 2 * S::F32_LANES == MAX_LANES } {
                        run_links::<S, 2>(simd, links, values, at, ahead);
                    }
                    at += MAX_LANES;
                }
            }
            if count > 1 {
                let rows = if row < count { 1 } else { 1 - count as isize };
                used.iter().for_each(|&value| values.advance(value.into(), rows));
            }
        }
    }
}
