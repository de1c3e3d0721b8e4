//! Running a product's epilogue on each part of the result as that is finished.

use talario_core::kernel::Contraction;

use crate::kernels::copy::{Scattered, run_length};
use crate::kernels::pointwise::{Pointwise, Runs};
use crate::kernels::{Context, Scratch};

#[derive(Clone, Copy)]
pub(super) struct Epilogue<'a> {
    program: &'a Pointwise,
    context: &'a Context<'a>,
    /// C is contiguous, so an element's distance from here is its index in the program.
    result: *mut f32,
    registers: *mut f32,
}

impl<'a> Epilogue<'a> {
    pub fn of(
        program: Option<&'a Pointwise>,
        problem: &Contraction,
        context: &'a Context<'a>,
        scratch: &mut Scratch,
    ) -> Option<Self> {
        Some(Self {
            program: program?,
            context,
            result: context.start(&problem.c.view),
            registers: scratch.registers(),
        })
    }

    /// Runs it on `count` runs of `len` elements, which start `pitch` apart.
    ///
    /// # Safety
    /// Those elements of C are finished, and are this task's own.
    pub unsafe fn run(&self, first: *mut f32, len: usize, count: usize, pitch: usize) {
        // SAFETY: the same contract.
        unsafe {
            let start = first.offset_from_unsigned(self.result);
            let runs = match len == pitch {
                true => (start..start + count * len).into(),
                false => Runs { first: start..start + len, count, pitch },
            };
            self.program.compute(runs, None, self.context, self.registers);
        }
    }

    /// # Safety
    /// As for [`Self::run`]. The offsets ascend.
    pub unsafe fn run_scattered(&self, &Scattered { start, rows, columns }: &Scattered<'_>) {
        let by_rows = columns.len() > 1 && run_length(columns) == columns.len();
        let (mut along, across) = if by_rows { (columns, rows) } else { (rows, columns) };
        let pitch = across.get(1).map_or(0, |second| second - across[0]);
        let together = if across.windows(2).all(|pair| pair[1] - pair[0] == pitch) { across.len() } else { 1 };
        while !along.is_empty() {
            let len = run_length(along);
            for offset in across.iter().step_by(together) {
                // SAFETY: the same contract.
                unsafe { self.run(start.offset(offset + along[0]), len, together, pitch as usize) };
            }
            along = &along[len..];
        }
    }
}
