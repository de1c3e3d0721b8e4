//! Rewrites that save memory in training, where a large value would be kept from the forward to the backward pass.
//!
//! None changes a bit.

use super::programs::is_relu;
use super::{Step, View};
use crate::kernel::{Kernel, Op, Pool, PoolPass};
use crate::math::WordOp;
use crate::stream::Slot;

const UNGUARDED: Kernel = Kernel::Pointwise { guarded: false };

/// A smaller value is not worth one more kernel.
const RECOMPUTED_BYTES: usize = 1 << 20;

/// An operand this many times smaller than a value costs little to keep in its place.
const SMALL_OPERAND: usize = 16;

/// A value that is read again within this many steps is not kept for long.
const SOON: usize = 8;

/// Who uses a slot, by the numbers of the steps.
#[derive(Clone, Copy, Default)]
struct Uses {
    writers: usize,
    last_writer: Option<usize>,
    /// The last, and the one before.
    readers: [Option<usize>; 2],
    /// The most steps from one reader to the next, and the later of those two.
    pause: (usize, usize),
}

struct Rewriter<'a> {
    steps: &'a mut Vec<Step>,
    slots: &'a mut Vec<Slot>,
    uses: Vec<Uses>,
}

pub(super) fn shorten_lives(steps: &mut Vec<Step>, slots: &mut Vec<Slot>) {
    let mut uses = vec![Uses::default(); slots.len()];
    for (at, step) in steps.iter().enumerate() {
        for view in step.reads() {
            let [last, before] = uses[view.slot].readers;
            uses[view.slot].pause = uses[view.slot].pause.max((at - last.unwrap_or(at), at));
            uses[view.slot].readers = [Some(at), if last == Some(at) { before } else { last }];
        }
        for view in step.writes() {
            uses[view.slot] = Uses { writers: uses[view.slot].writers + 1, last_writer: Some(at), ..uses[view.slot] };
        }
    }
    let (numbers, mut rewriter) = (0..steps.len(), Rewriter { steps, slots, uses });
    let mut repeats = Vec::new();
    for at in numbers.clone() {
        let output = &rewriter.steps[at].outputs[0];
        if output.bytes() < RECOMPUTED_BYTES || rewriter.uses[output.slot].pause.0 <= SOON {
            continue;
        }
        repeats.extend(rewriter.recompute(at));
        repeats.extend(rewriter.recompute_rectified(at).into_iter().flatten());
    }
    for at in numbers {
        rewriter.mask_before_unpooling(at);
    }
    repeats.sort_by_key(|(before, _)| *before);
    repeats.into_iter().rev().for_each(|(before, step)| steps.insert(before, step));
}

impl Rewriter<'_> {
    /// Whether a view is all of a value that one step writes, and that lives only within the plan.
    fn is_whole_and_internal(&self, view: &View) -> bool {
        self.slots.get(view.slot).is_some_and(|slot| slot.transient_bytes == Some(view.bytes()))
            && self.uses.get(view.slot).is_some_and(|uses| uses.writers == 1)
            && view.byte_offset == 0
            && view.layout.is_contiguous()
    }

    /// The same view of a new internal value.
    fn another(&mut self, view: View) -> View {
        self.slots.push(Slot { live: false, transient_bytes: Some(view.bytes()) });
        self.uses.push(Uses::default());
        View { slot: self.slots.len() - 1, byte_offset: 0, aligned: true, ..view }
    }

    /// Recomputes a function of one array, such as GELU, for its last reader, if its input is kept for the gradient
    /// anyway. Returns that reader, and the step to put before it.
    fn recompute(&mut self, at: usize) -> Option<(usize, Step)> {
        let step = &self.steps[at];
        let (UNGUARDED, &[input], &[output]) = (step.kernel, &step.inputs[..], &step.outputs[..]) else { return None };
        let ([Some(last), Some(before)], source) = (self.uses[output.slot].readers, self.uses[input.slot]) else {
            return None;
        };
        let is_kept = source.readers[0] > Some(last) && source.last_writer < Some(at) && source.writers > 0;
        if !is_kept || last - before <= SOON || !self.is_whole_and_internal(&output) {
            return None;
        }
        let again = self.another(output);
        self.steps[last]
            .inputs
            .iter_mut()
            .filter(|view| view.slot == output.slot)
            .for_each(|view| view.slot = again.slot);
        self.uses[output.slot].readers = [Some(before), None];
        Some((last, Step { outputs: vec![again], ..self.steps[at].clone() }))
    }

    /// The ReLU of a program whose large inputs are kept for its gradient, such as batch normalisation, is computed again
    /// for the readers in the backward pass. Returns the first of those with each of the two steps to put before it.
    fn recompute_rectified(&mut self, at: usize) -> Option<[(usize, Step); 2]> {
        let relu = Some(&self.steps[at]).filter(|step| step.kernel == UNGUARDED && is_relu(step))?;
        let (&[input], &[output]) = (&relu.inputs[..], &relu.outputs[..]) else { return None };
        let Uses { readers: [Some(last), _], pause: (_, resumed), .. } = self.uses[output.slot] else {
            return None;
        };
        let writer = self.uses[input.slot].last_writer.filter(|&writer| writer < at)?;
        let is_at_hand = |view: &View| {
            let Uses { writers, last_writer, readers, .. } = self.uses[view.slot];
            let is_small = SMALL_OPERAND * view.layout.end() <= output.layout.end();
            let is_unchanged = last_writer < Some(writer) || writers == 1 && last_writer > Some(resumed);
            is_unchanged && (is_small || readers[0] > Some(last))
        };
        let program = &self.steps[writer];
        // The ReLU's own gradient alone is left to `mask_before_unpooling`.
        let fits = resumed < last
            && self.is_whole_and_internal(&input)
            && self.is_whole_and_internal(&output)
            && program.kernel == UNGUARDED
            && program.outputs == [input]
            && program.inputs.iter().all(is_at_hand);
        if !fits {
            return None;
        }
        let (between, again) = (self.another(input), self.another(output));
        let readers = self.steps[resumed..=last].iter_mut().flat_map(|step| &mut step.inputs);
        readers.filter(|view| view.slot == output.slot).for_each(|view| view.slot = again.slot);
        self.uses[output.slot].readers = [None; 2];
        let program = Step { outputs: vec![between], ..self.steps[writer].clone() };
        let relu = Step { inputs: vec![between], outputs: vec![again], ..self.steps[at].clone() };
        Some([(resumed, program), (resumed, relu)])
    }

    /// After a ReLU and max pooling, only the maxima get a gradient. So the two gradient steps swap places, and the
    /// ReLU's runs at the pooled size, on the signs of the maxima.
    fn mask_before_unpooling(&mut self, at: usize) -> Option<()> {
        let (mask, lines) = (&self.steps[at], [Op::Load, Op::Load, Op::Word(WordOp::ReluGradient), Op::Store]);
        let is_mask = mask.kernel == UNGUARDED && mask.code.iter().map(|line| line.op).eq(lines);
        let (true, &[spread, image]) = (is_mask && mask.code[2].args == [0, 1, 0], &mask.inputs[..]) else {
            return None;
        };
        let pass = |view: &View, pass: PoolPass| {
            let writer = self.uses[view.slot].last_writer.filter(|_| self.is_whole_and_internal(view))?;
            matches!(self.steps[writer].kernel, Kernel::Pool(Pool { pass: own, .. }) if own == pass).then_some(writer)
        };
        let unpooling = pass(&spread, PoolPass::MaxGradient)?;
        let &[gradient, positions] = &self.steps[unpooling].inputs[..] else { return None };
        let pooling = pass(&positions, PoolPass::Max)?;
        let (pooled, maxima) = (self.steps[pooling].inputs[0], self.steps[pooling].outputs[0]);
        let is_unchanged = |view: &View| self.uses[view.slot].last_writer <= Some(pooling);
        let fits = self.uses[spread.slot].readers == [Some(at), None]
            && pooled.is_same_as(&image)
            && spread.is_same_as(&self.steps[unpooling].outputs[0])
            && mask.outputs[0].layout == spread.layout
            && gradient.layout.shape == maxima.layout.shape
            && is_unchanged(&image)
            && is_unchanged(&maxima);
        if !fits {
            return None;
        }
        let masked = self.another(gradient);
        self.steps.swap(unpooling, at);
        self.steps[at].outputs = std::mem::replace(&mut self.steps[unpooling].outputs, vec![masked]);
        (self.steps[unpooling].inputs, self.steps[at].inputs) = (vec![gradient, maxima], vec![masked, positions]);
        Some(())
    }
}
