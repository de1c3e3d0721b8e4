//! Where each value of a program is, for the block that is being computed.

use talario_core::kernel::MAX_INSTRUCTIONS;

use super::schedule::{Home, Varies};

pub(super) struct Values {
    starts: [*mut f32; MAX_INSTRUCTIONS],
    /// The floats from one row to the next.
    pitches: [u32; MAX_INSTRUCTIONS],
}

impl Values {
    #[inline(always)]
    pub fn new() -> Self {
        Self { starts: [std::ptr::null_mut(); MAX_INSTRUCTIONS], pitches: [0; MAX_INSTRUCTIONS] }
    }

    /// No tensor has 2^31 elements, so the pitch between two of its rows fits.
    #[inline(always)]
    pub fn set(&mut self, value: usize, start: *mut f32, pitch: usize) {
        (self.starts[value], self.pitches[value]) = (start, pitch as u32);
    }

    #[inline(always)]
    pub fn pitch(&self, value: usize) -> usize {
        self.pitches[value % MAX_INSTRUCTIONS] as usize
    }

    #[inline(always)]
    pub fn row(&self, value: usize, row: usize) -> *mut f32 {
        self.starts[value % MAX_INSTRUCTIONS].wrapping_add(row * self.pitch(value))
    }

    /// Makes a later or an earlier row the first.
    #[inline(always)]
    pub fn advance(&mut self, value: usize, rows: isize) {
        let offset = rows * self.pitch(value) as isize;
        let start = &mut self.starts[value % MAX_INSTRUCTIONS];
        *start = start.wrapping_offset(offset);
    }

    /// Whether its rows, of `len` elements, can be taken as one long row.
    #[inline(always)]
    pub fn is_dense(&self, value: usize, home: Home, len: usize) -> bool {
        match home.varies {
            Varies::Never => true,
            Varies::ByRow => false,
            Varies::ByElement => self.pitch(value) == home.floats * len,
        }
    }
}
