//! Quantised weights as floats.

use bytemuck::cast;
use talario_core::kernel::{BlockFormat, GROUP};
use talario_core::plan::{Step, View};

use super::decode::{self, Group, format};
use super::lanes::{Rows, Scalar};
use crate::kernels::{Context, Scratch, Stage, Task};
use crate::simd::{Isa, Vectorized};

pub(in crate::kernels) struct Dequantize {
    format: BlockFormat,
    blocks: View,
    output: View,
}

impl Dequantize {
    pub fn new(format: BlockFormat, step: &Step) -> Self {
        Self { format, blocks: step.inputs[0], output: step.outputs[0] }
    }
}

impl Stage for Dequantize {
    fn cycles(&self) -> usize {
        self.output.layout.shape.numel()
    }

    unsafe fn run(&self, task: Task, context: &Context<'_>, _: &mut Scratch) {
        let (shape, pitch) = (&self.output.layout.shape, self.blocks.layout.strides[0]);
        for row in task.share(shape[0]) {
            context.instruction_set.dispatch(Row {
                format: self.format,
                blocks: Rows::new::<Scalar>(context.start(&self.blocks), pitch, row..shape[0]),
                // SAFETY: the row is within the output, and is this task's own.
                output: unsafe {
                    std::slice::from_raw_parts_mut(context.start::<f32>(&self.output).add(row * shape[1]), shape[1])
                },
            });
        }
    }
}

/// `blocks` has a weight for each element of `output`.
struct Row<'a> {
    format: BlockFormat,
    blocks: Rows,
    output: &'a mut [f32],
}

impl Vectorized for Row<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Isa>(self, _: S) {
        decode::for_format!(self.format, widen(&self.blocks, self.output));
    }
}

/// A row is contiguous at both ends, so it is decoded in one lane, and the compiler vectorises along it.
#[inline(always)]
fn widen<const F: usize>(blocks: &Rows, output: &mut [f32]) {
    let format = const { format::<F>() };
    for (block, floats) in output.chunks_exact_mut(format.block_len()).enumerate() {
        let mut groups = floats.as_chunks_mut::<GROUP>().0.iter_mut();
        // SAFETY: the row has this block.
        unsafe {
            decode::block::<Scalar, F>(
                Scalar,
                blocks,
                block * format.block_bytes(),
                #[inline(always)]
                |&Group { numbers, scale, extras }| {
                    let (numbers, floats): ([i8; GROUP], _) = (cast(numbers), groups.next().expect("a block's groups"));
                    for at in 0..GROUP {
                        let multiplier = if format == BlockFormat::Q6K { extras[2 * at / GROUP] as i32 } else { 1 };
                        let number = (i32::from(numbers[at]) - format.zero_point()) as f32;
                        let scaled = f32::from_bits(scale) * multiplier as f32 * number;
                        floats[at] = if format.has_minimum() { scaled + f32::from_bits(extras[0]) } else { scaled };
                    }
                },
            );
        }
    }
}
