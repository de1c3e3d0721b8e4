//! Programs that only copy. No value is computed, so they may go through the elements in any order.

use std::cmp::Reverse;
use std::convert::identity;

use talario_core::Shape;
use talario_core::kernel::Op;
use talario_core::plan::{Step, View};

use crate::kernels::strided::{convert_rows, for_each_rectangle, inner_stride, row_pitch};
use crate::kernels::{Context, Scratch, Stage, Task, part};
use crate::simd::{CACHE_LINE_BYTES, Isa, SQUARE, Vectorized};

/// A transpose goes through square tiles of this side, so that each cache line is used up before it leaves L1.
const TILE: usize = 64;

/// The C library copies this many bytes or more faster than a loop of vectors does.
const LONG_COPY_BYTES: usize = 1 << 16;

pub(super) struct Copying {
    /// Their dimensions are in the order of the output's memory.
    input: View,
    output: View,
    /// Whether the input is consecutive along the last dimension but one, and the output along the last.
    transposes: bool,
}

impl Copying {
    pub fn of(step: &Step) -> Option<Self> {
        let (&[input], &[output]) = (&step.inputs[..], &step.outputs[..]) else { return None };
        let only_copies = step.code.iter().map(|instruction| instruction.op).eq([Op::Load, Op::Store]);
        if !only_copies || input.dtype != output.dtype || input.slot == output.slot {
            return None;
        }
        let (mut step, mut order) = (step.clone(), (0..output.layout.rank()).collect::<Shape>());
        order.sort_by_key(|&dim| Reverse(output.layout.strides[dim]));
        step.views_mut().for_each(|view| view.layout = view.layout.pick(order.iter().copied()));
        step.coalesce();

        let (from, to) = (step.inputs[0].layout, step.outputs[0].layout);
        let last = to.rank() - 1;
        let is_crosswise = inner_stride(&from) > 1 && inner_stride(&to) == 1 && to.shape[last] >= SQUARE;
        let along = (0..last).find(|&dim| is_crosswise && from.strides[dim] == 1 && from.shape[dim] >= SQUARE);
        if let Some(along) = along {
            let order = (0..last).filter(|&dim| dim != along).chain([along, last]);
            step.views_mut().for_each(|view| view.layout = view.layout.pick(order.clone()));
        }
        Some(Self { input: step.inputs[0], output: step.outputs[0], transposes: along.is_some() })
    }
}

impl Stage for Copying {
    fn cycles(&self) -> usize {
        self.output.layout.shape.numel() / 2
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, _: &mut Scratch) {
        context.instruction_set.dispatch(Run { copying: self, task, context });
    }
}

struct Run<'a> {
    copying: &'a Copying,
    task: Task,
    context: &'a Context<'a>,
}

impl Vectorized for Run<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Isa>(self, simd: S) {
        // SAFETY: each type has the size of the elements.
        unsafe {
            match self.copying.output.dtype.size() {
                1 => self.copy::<S, u8>(simd),
                2 => self.copy::<S, u16>(simd),
                4 => self.copy::<S, u32>(simd),
                _ => self.copy::<S, u64>(simd),
            }
        }
    }
}

impl Run<'_> {
    #[inline(always)]
    unsafe fn copy<S: Isa, T: Copy>(&self, simd: S) {
        let Copying { input, output, transposes } = self.copying;
        let (from, to) = (self.context.start::<T>(input).cast_const(), self.context.start::<T>(output));
        if *transposes {
            // SAFETY: the same contract.
            return unsafe { self.transpose(simd, from, to) };
        }
        let layouts = [&input.layout, &output.layout];
        let [from_strides, to_strides] = layouts.map(|layout| [row_pitch(layout), inner_stride(layout)]);
        for_each_rectangle(
            layouts,
            part(output.layout.shape.numel(), CACHE_LINE_BYTES, self.task.index, self.task.count),
            #[inline(always)]
            |[source, target], _, size @ [rows, len]| {
                // SAFETY: the runs are within views of different storage, and the output's is this task's own.
                unsafe {
                    let (from, to) = (from.add(source), to.add(target));
                    if len * size_of::<T>() < LONG_COPY_BYTES || [from_strides[1], to_strides[1]] != [1, 1] {
                        return convert_rows((from, from_strides), (to, to_strides), size, identity);
                    }
                    for row in 0..rows {
                        to.add(row * to_strides[0]).copy_from_nonoverlapping(from.add(row * from_strides[0]), len);
                    }
                }
            },
        );
    }

    /// Rows and columns are the output's. Both number [`SQUARE`] or more.
    #[inline(always)]
    unsafe fn transpose<S: Isa, T: Copy>(&self, simd: S, from: *const T, to: *mut T) {
        let (input, output) = (&self.copying.input.layout, &self.copying.output.layout);
        let outer = output.rank() - 2;
        let (rows, columns) = (output.shape[outer], output.shape[outer + 1]);
        let (from_pitch, to_pitch) = (input.strides[outer + 1], output.strides[outer]);
        let (bands, planes) = (rows.div_ceil(TILE), [input.pick(0..outer), output.pick(0..outer)]);
        let across = columns.div_ceil(TILE);
        for tile in self.task.share(planes[0].shape.numel() * bands * across) {
            let (plane, band, strip) = (tile / across / bands, tile / across % bands, tile % across);
            // A side of a tile, in squares. The last tile takes a rest that is too short for one.
            let squares = |index: usize, size: usize| {
                let end = if size < (index + 1) * TILE + SQUARE { size } else { (index + 1) * TILE };
                let starts = index * TILE..if index * TILE + SQUARE <= size { end } else { 0 };
                starts.step_by(SQUARE).map(move |start| start.min(end - SQUARE))
            };
            // SAFETY: the squares are within the views, and those of different tiles do not overlap.
            unsafe {
                let (from, to) = (from.add(planes[0].position(plane)), to.add(planes[1].position(plane)));
                for row in squares(band, rows) {
                    for column in squares(strip, columns) {
                        let (from, to) = (from.add(column * from_pitch + row), to.add(row * to_pitch + column));
                        if size_of::<T>() == size_of::<f32>() {
                            let (mut sources, mut targets) = ([from.cast_mut().cast(); SQUARE], [to.cast(); SQUARE]);
                            for at in 0..SQUARE {
                                sources[at] = from.add(at * from_pitch).cast_mut().cast();
                                targets[at] = to.add(at * to_pitch).cast();
                            }
                            simd.transpose(sources, targets);
                            continue;
                        }
                        for at in 0..SQUARE {
                            for along in 0..SQUARE {
                                to.add(at * to_pitch + along).write(*from.add(along * from_pitch + at));
                            }
                        }
                    }
                }
            }
        }
    }
}
