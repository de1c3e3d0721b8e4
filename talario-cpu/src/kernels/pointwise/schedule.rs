//! Preparing a program for the interpreter: the order of its instructions, its chains, and where each value is kept.

use talario_core::DType;
use talario_core::kernel::{Instruction, Op};
use talario_core::math::{Class, WordOp};
use talario_core::plan::{Step, View};

use super::chain::Chain;
use crate::kernels::fold::Terms;
use crate::kernels::strided::inner_stride;

/// With fewer elements than this, the operands are likely to be in L2 already.
const UNCACHED: usize = 1 << 16;

/// One pass over a block.
pub(super) enum Pass {
    Line(Line),
    Chain(Chain),
}

/// An instruction that is not part of a chain.
pub(super) struct Line {
    pub instruction: Instruction,
    pub value: u8,
    /// Whether the instruction gives the terms of a fold, whose result is the value.
    pub is_folded: bool,
    /// If it loads or stores a value that is placed in its operand, the bit of that value. It is then mostly not needed.
    pub elided_by: u64,
    /// The value whose next block is prefetched while this is computed. Otherwise memory and arithmetic take turns.
    pub prefetches: Option<u8>,
}

/// Where a value is kept.
#[derive(Clone, Copy)]
pub(super) struct Home {
    pub register: usize,
    pub varies: Varies,
    /// The size of an element, in floats.
    pub floats: usize,
}

/// A value that lies in an operand and not in its register, where a block allows. That saves a copy.
pub(super) struct Placed {
    pub value: u8,
    pub view: View,
    pub is_output: bool,
    /// The position up to which the last vector of a ragged block may run on. An input's next elements are then read in
    /// vain, and an output's are written again.
    pub overrun_limit: usize,
}

pub(super) struct Schedule {
    /// These depend on scalars alone, and run once.
    pub constants: Vec<Pass>,
    pub passes: Vec<Pass>,
    pub homes: Vec<Home>,
    pub placed: Vec<Placed>,
    /// How many registers a block goes through.
    pub busy_registers: usize,
}

/// How often a value changes. A block holds one number of it, one for each row, or one for each element.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Varies {
    Never,
    ByRow,
    ByElement,
}

impl Schedule {
    /// With `by_rows`, the rows of a block lie within those of the program's shape.
    pub fn new(step: &Step, by_rows: bool) -> Self {
        let mut code = step.code.clone();
        let (mut varies, mut is_late, mut reads) = (Vec::<Varies>::new(), Vec::<bool>::new(), vec![0; code.len()]);
        for instruction in &code {
            let args = || instruction.values().iter().map(|&arg| usize::from(arg));
            args().for_each(|arg| reads[arg] += 1);
            let own = match instruction.op {
                Op::Load => match &step.inputs[usize::from(instruction.args[0])].layout {
                    layout if layout.end() == 1 => Varies::Never,
                    layout if by_rows && inner_stride(layout) == 0 => Varies::ByRow,
                    _ => Varies::ByElement,
                },
                Op::Index | Op::Store => Varies::ByElement,
                Op::Fold(_) => Varies::ByRow,
                Op::Scalar(_) | Op::Word(_) | Op::Int(_) => {
                    args().fold(Varies::Never, |most, arg| most.max(varies[arg]))
                }
            };
            let is_of_elements = matches!(instruction.op, Op::Fold(_)) || own == Varies::ByElement;
            is_late.push(args().any(|arg| is_of_elements || is_late[arg]));
            varies.push(own);
        }
        let mut order: Vec<u8> = (0..code.len()).map(|value| value as u8).collect();
        let folded = merge_terms(&mut code, &mut order, &varies, &reads);
        let (code, is_folded) = (&code[..], |value: u8| folded >> value & 1 == 1);
        // What can go first does, so that nothing avoidable interrupts a chain.
        order.sort_by_key(|&value| {
            let value = usize::from(value);
            (varies[value] != Varies::Never, is_late[value], !code[value].values().is_empty())
        });
        let kind = |&value: &u8| {
            let own = varies[usize::from(value)];
            (Chain::takes(&code[usize::from(value)], own, &varies) && !is_folded(value)).then_some(own)
        };
        let groups: Vec<&[u8]> = order.chunk_by(|a, b| kind(a).is_some() && kind(a) == kind(b)).collect();

        let placed = place(step, code, &order, &varies, by_rows);
        let (mut constants, mut passes) = (Vec::new(), Vec::new());
        for &group in &groups {
            let (value, instruction) = (group[0], code[usize::from(group[0])]);
            let elider = placed.iter().find(|placed| match instruction.op {
                Op::Store => {
                    placed.value == instruction.args[0]
                        && placed.is_output
                        && placed.view == step.outputs[usize::from(instruction.args[1])]
                }
                op => op == Op::Load && placed.value == value,
            });
            let elided_by = elider.map_or(0, |placed| 1 << placed.value);
            let list = if varies[usize::from(value)] == Varies::Never { &mut constants } else { &mut passes };
            // A chain is dispatched anew for each row, which one instruction alone need not pay for.
            list.push(match kind(&value).filter(|_| group.len() > 1 || !by_rows) {
                Some(_) => Pass::Chain(Chain::new(group, code, &varies, &reads)),
                None => {
                    Pass::Line(Line { instruction, value, is_folded: is_folded(value), elided_by, prefetches: None })
                }
            });
        }

        let homes = allocate(step, code, &groups, &varies);
        let mut busy = Vec::new();
        for pass in &passes {
            match pass {
                Pass::Chain(chain) => busy.extend(chain.stored()),
                Pass::Line(line) => busy.extend((line.instruction.op != Op::Store).then_some(line.value)),
            }
        }
        let is_in_register = |value: &u8| {
            varies[usize::from(*value)] == Varies::ByElement && placed.iter().all(|placed| placed.value != *value)
        };
        let registers = busy.into_iter().filter(is_in_register).map(|value| 1u64 << homes[usize::from(value)].register);
        let busy_registers = registers.fold(0, |all, own| all | own).count_ones() as usize;
        let mut schedule = Self { constants, passes, homes, placed, busy_registers };
        if step.outputs[0].layout.shape.numel() >= UNCACHED {
            schedule.share_out_prefetches(step);
        }
        schedule
    }

    /// Whether the elements go straight from the inputs to the output, so that no block need stay in L1.
    pub fn is_one_pass(&self) -> bool {
        let is_over_elements = |pass: &&Pass| match pass {
            Pass::Chain(chain) => chain.varies == Varies::ByElement,
            Pass::Line(line) if line.is_folded || matches!(line.instruction.op, Op::Fold(_)) => true,
            Pass::Line(line) => line.elided_by == 0 && self.homes[usize::from(line.value)].varies == Varies::ByElement,
        };
        self.busy_registers == 0 && self.passes.iter().filter(is_over_elements).count() == 1
    }

    /// Gives each operand that streams from memory a pass to be prefetched in, the slowest passes first.
    fn share_out_prefetches(&mut self, step: &Step) {
        let is_streamed = |Placed { view, is_output, .. }: &&Placed| {
            view.dtype == DType::Float32
                && !view.layout.repeats_elements()
                && !(*is_output && step.inputs.iter().any(|input| input.slot == view.slot))
        };
        let mut streams = self.placed.iter().filter(is_streamed).map(|placed| placed.value);
        let (mut slow, mut chains, mut has_fold) = (Vec::new(), Vec::new(), false);
        for pass in &mut self.passes {
            match pass {
                Pass::Chain(chain) if chain.varies == Varies::ByElement => chains.push(chain),
                Pass::Line(line) => match line.instruction.op {
                    Op::Word(_) if self.homes[usize::from(line.value)].varies == Varies::ByElement => slow.push(line),
                    op => has_fold |= line.is_folded || matches!(op, Op::Fold(_)),
                },
                Pass::Chain(_) => {}
            }
        }
        // One chain reads and writes at a steady pace, which the processor follows by itself.
        if slow.len() + chains.len() + usize::from(has_fold) < 2 {
            return;
        }
        slow.sort_by_key(|line| std::cmp::Reverse(cycles(line.instruction.op)));
        slow.into_iter().for_each(|line| line.prefetches = streams.next());
        for (chain, value) in (0..chains.len()).cycle().zip(streams) {
            chains[chain].prefetch(value);
        }
    }
}

/// Has folds compute their own terms where they can. The instruction then takes the fold's place, and leaves its own.
/// Returns a bit for each of those folds.
fn merge_terms(code: &mut [Instruction], order: &mut Vec<u8>, varies: &[Varies], reads: &[usize]) -> u64 {
    let mut folded = 0;
    for value in 0..code.len() {
        let Instruction { op: Op::Fold(op), args: [terms, ..] } = code[value] else { continue };
        let instruction = code[usize::from(terms)];
        let are_rows = instruction.values().iter().map(|&arg| varies[usize::from(arg)] == Varies::ByElement);
        let is_plain = varies[usize::from(terms)] == Varies::ByElement && reads[usize::from(terms)] == 1;
        if Terms::takes(op, instruction.op, are_rows) && is_plain {
            (code[value], folded) = (instruction, folded | 1 << value);
            order.retain(|&other| other != terms);
        }
    }
    folded
}

/// The inputs that are read where they lie, and the values that are computed straight into an output.
fn place(step: &Step, code: &[Instruction], order: &[u8], varies: &[Varies], by_rows: bool) -> Vec<Placed> {
    // Whether a block in memory looks like a register's.
    let is_plain = |view: &View| {
        matches!(view.dtype, DType::Float32 | DType::Int64)
            && if by_rows { inner_stride(&view.layout) == 1 } else { view.layout.is_contiguous() }
    };
    let loaded = |value: u8| {
        let Instruction { op, args } = code[usize::from(value)];
        (op == Op::Load).then(|| &step.inputs[usize::from(args[0])])
    };
    let is_alone = |view: &View, others: &[View]| others.iter().all(|other| other.slot != view.slot);
    let stores = || code.iter().filter(|instruction| instruction.op == Op::Store);
    let mut placed = Vec::<Placed>::new();
    for (turn, &value) in
        order.iter().enumerate().filter(|&(_, &value)| varies[usize::from(value)] == Varies::ByElement)
    {
        let mut own_stores = stores().filter(|store| store.args[0] == value);
        if let Some(&view) = loaded(value) {
            // By the time that it is stored, an earlier store may have overwritten the input.
            let is_at_risk = own_stores.next().is_some() && step.outputs.iter().any(|output| output.slot == view.slot);
            let own = Placed {
                value,
                view,
                is_output: false,
                overrun_limit: if is_alone(&view, &step.outputs) { view.layout.end() } else { 0 },
            };
            placed.extend((is_plain(&view) && !is_at_risk).then_some(own));
        } else if let Some(store) = own_stores.next()
            && matches!(code[usize::from(value)].op, Op::Word(_) | Op::Int(_))
        {
            let view = step.outputs[usize::from(store.args[1])];
            let mut later = order[turn + 1..].iter().flat_map(|&later| code[usize::from(later)].values());
            let is_still_read = later.any(|&arg| loaded(arg).is_some_and(|input| input.slot == view.slot));
            let may_overrun = view.layout.is_contiguous() && is_alone(&view, &step.inputs);
            let overrun_limit = if may_overrun { view.layout.end() } else { 0 };
            placed.extend((is_plain(&view) && !is_still_read).then_some(Placed {
                value,
                view,
                is_output: true,
                overrun_limit,
            }));
        }
    }
    placed
}

/// Gives each value a register that no other needs from its pass to the last that reads it.
fn allocate(step: &Step, code: &[Instruction], groups: &[&[u8]], varies: &[Varies]) -> Vec<Home> {
    let turns = || {
        groups.iter().enumerate().flat_map(|(turn, group)| group.iter().map(move |&value| (turn, usize::from(value))))
    };
    let mut last_read = vec![0; code.len()];
    for (turn, value) in turns() {
        last_read[value] = turn;
        code[value].values().iter().for_each(|&arg| last_read[usize::from(arg)] = turn);
    }
    let (mut homes, mut busy_until) =
        (vec![Home { register: 0, varies: Varies::Never, floats: 1 }; code.len()], Vec::new());
    for (turn, value) in turns() {
        let register = busy_until.iter().position(|&until| until < turn).unwrap_or(busy_until.len());
        busy_until.resize(busy_until.len().max(register + 1), 0);
        busy_until[register] = if varies[value] == Varies::Never { usize::MAX } else { last_read[value] };
        let is_int = match code[value].op {
            Op::Load => step.inputs[usize::from(code[value].args[0])].dtype == DType::Int64,
            Op::Int(op) => op.signature().1 == Class::Int,
            op => matches!(op, Op::Index | Op::Scalar(Class::Int)),
        };
        homes[value] = Home { register, varies: varies[value], floats: 1 + usize::from(is_int) };
    }
    homes
}

/// Roughly, for eight elements.
pub(super) fn cycles(op: Op) -> usize {
    match op {
        Op::Scalar(_) => 0,
        Op::Word(WordOp::Div | WordOp::Sqrt | WordOp::HardGate | WordOp::SmoothL1) => 6,
        Op::Word(WordOp::Gelu | WordOp::GeluGradient) => 16,
        Op::Word(WordOp::Exp | WordOp::Expm1 | WordOp::Log | WordOp::Log1p | WordOp::Tanh | WordOp::Erf) => 16,
        Op::Word(WordOp::Pow | WordOp::RandomBits | WordOp::Sin | WordOp::Cos) => 48,
        Op::Word(WordOp::Asin | WordOp::Acos | WordOp::Atan2 | WordOp::Hypot | WordOp::Exp2) => 16,
        Op::Word(WordOp::Sinh | WordOp::Cosh | WordOp::Erfc) => 24,
        Op::Word(WordOp::Tan | WordOp::Lgamma | WordOp::Digamma | WordOp::Zeta) => 48,
        Op::Int(_) => 8,
        _ => 2,
    }
}
