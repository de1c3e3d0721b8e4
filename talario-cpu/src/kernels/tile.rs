//! The micro-kernel: a few rows by a few vectors of the result, held in registers for a whole pass over k.

use std::marker::PhantomData;
use std::ops::Range;

use talario_core::DType;
use talario_core::math::{Word, WordOp};

use crate::simd::{
    CACHE_LINE_BYTES, CACHE_LINE_FLOATS, Isa, Vectorized, Vectors, load, load_halves, outlined, prefetch,
    prefetch_near, store,
};

/// Six rows of two vectors are twelve accumulators. That covers the latency of two FMA units, and leaves AVX2
/// the registers for two vectors of B and a broadcast of A.
pub(super) const MAX_ROWS: usize = 6;

/// Cuts rows into strips. A last one of under four rows could not cover an FMA's latency, so it takes some of the one before.
#[inline(always)]
pub(super) fn strips(Range { mut start, end }: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let left = end - start;
        let len = if (MAX_ROWS + 1..MAX_ROWS + 4).contains(&left) { left.div_ceil(2) } else { left.min(MAX_ROWS) };
        start += len;
        (len > 0).then_some(start - len..start)
    })
}

/// The width of a panel of B. With 32 registers a tile is twice as wide, and loads less for each FMA.
pub(super) const fn panel_vectors<S: Isa>() -> usize {
    if S::REGISTER_COUNT >= 32 { 4 } else { 2 }
}

/// B, as panels that are [`panel_vectors`] vectors wide.
#[derive(Clone, Copy)]
pub(super) struct Panels {
    pub start: *const f32,
    /// What the elements really are. The strides count those.
    pub dtype: DType,
    /// From one panel to the next.
    pub stride: isize,
    /// From one k to the next.
    pub step: isize,
}

impl Panels {
    /// A matrix whose rows are contiguous, where it lies.
    #[inline(always)]
    pub fn in_rows<S: Isa>(start: *const f32, row_stride: isize) -> Self {
        Self { start, dtype: DType::Float32, stride: (panel_vectors::<S>() * S::F32_LANES) as isize, step: row_stride }
    }

    /// Panels of this depth that lie one after another.
    #[inline(always)]
    pub fn packed<S: Isa>(start: *const f32, depth: usize) -> Self {
        let step = (panel_vectors::<S>() * S::F32_LANES) as isize;
        Self { start, dtype: DType::Float32, stride: step * depth as isize, step }
    }
}

/// A core reads memory fastest from this many pages at once.
const STREAMS: usize = 4;

/// Memory that a strip prefetches while it multiplies, so that a later strip does not wait for it.
#[derive(Clone, Copy)]
pub(super) struct Prefetch {
    start: *const f32,
    stream_bytes: usize,
    /// The steps along k from one request to the next, and the bytes that each stream moves on by.
    interval: usize,
    advance: usize,
}

impl Prefetch {
    /// Shares `steps` times `row_bytes` among that many strips, each of which takes as many steps.
    #[inline(always)]
    pub fn shared(start: *const f32, steps: usize, row_bytes: usize, strips: usize) -> impl Iterator<Item = Self> {
        let interval = (strips * STREAMS * CACHE_LINE_BYTES / row_bytes).max(1);
        let stream_bytes = (steps * row_bytes).div_ceil(strips * STREAMS);
        let advance = stream_bytes.div_ceil(steps.div_ceil(interval));
        (0..strips).map(move |strip| Self {
            start: start.wrapping_byte_add(strip * STREAMS * stream_bytes),
            stream_bytes,
            interval,
            advance,
        })
    }

    #[inline(always)]
    fn request(&mut self) {
        (0..STREAMS).for_each(|stream| prefetch(self.start.wrapping_byte_add(stream * self.stream_bytes)));
        self.start = self.start.wrapping_byte_add(self.advance);
    }
}

/// Cache lines of A that a later strip reads. A strip asks for some before each of its tiles.
#[derive(Clone, Copy)]
pub(super) struct Lines {
    pub start: *const f32,
    /// The count and the stride of the groups that are shared among the tiles, and of the lines in a group.
    pub groups: (usize, isize),
    pub lines: (usize, isize),
}

impl Lines {
    #[inline(always)]
    fn request(&self, groups: Range<usize>) {
        for group in groups.start..groups.end.min(self.groups.0) {
            let first = self.start.wrapping_offset(group as isize * self.groups.1);
            (0..self.lines.0).for_each(|line| prefetch(first.wrapping_offset(line as isize * self.lines.1)));
        }
    }
}

/// The bytes from the result to arrays that are used with it once it is finished. Each tile prefetches its part of them.
pub(super) type Streams = [Option<isize>; 2];

/// What a pass over k does with the sums that the result holds from earlier passes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Earlier {
    /// There are none, so its chains start from zero.
    Nothing,
    /// Its chains go on from them.
    Resumed,
    /// Its chains start from zero, and are then added to them.
    AddedTo,
}

/// Up to [`MAX_ROWS`] rows of A times a block of B.
pub(super) struct Strip<'a> {
    /// Where each row of A starts.
    pub rows: &'a [*const f32],
    /// The offset from there at each k.
    pub steps: &'a [isize],
    pub b: Panels,
    /// The width of B and of the result.
    pub vectors: usize,
    pub result: *mut f32,
    pub result_stride: usize,
    pub earlier: Earlier,
    pub upcoming: Option<Prefetch>,
    /// Set if A and the result are too large to be in L2. The next tile of the result is then prefetched too.
    pub later_rows: Option<Lines>,
    pub streams: Streams,
}

impl Strip<'_> {
    /// # Safety
    /// Every element that the fields describe is in live memory, and the result overlaps neither factor.
    #[inline(always)]
    pub unsafe fn multiply<S: Isa>(&self, simd: S) {
        match self.b.dtype {
            DType::BFloat16 => self.multiply_by::<S, BFloat16>(simd),
            DType::Float16 => self.multiply_by::<S, Float16>(simd),
            _ => self.multiply_by::<S, f32>(simd),
        }
    }

    #[inline(always)]
    fn multiply_by<S: Isa, B: Factor>(&self, simd: S) {
        match self.rows.len() {
            1 => outlined(simd, Rows::<B, 1>(self, PhantomData)),
            2 => outlined(simd, Rows::<B, 2>(self, PhantomData)),
            3 => outlined(simd, Rows::<B, 3>(self, PhantomData)),
            4 => outlined(simd, Rows::<B, 4>(self, PhantomData)),
            5 => outlined(simd, Rows::<B, 5>(self, PhantomData)),
            _ => outlined(simd, Rows::<B, MAX_ROWS>(self, PhantomData)),
        }
    }
}

/// An element of B.
trait Factor {
    /// # Safety
    /// A vector's worth of them can be read at `from`.
    unsafe fn widen<S: Isa>(simd: S, from: *const Self) -> S::f32s;
}

#[repr(transparent)]
struct BFloat16(u16);

#[repr(transparent)]
struct Float16(u16);

impl Factor for f32 {
    #[inline(always)]
    unsafe fn widen<S: Isa>(_: S, from: *const Self) -> S::f32s {
        // SAFETY: the same contract.
        unsafe { load::<S>(from) }
    }
}

impl Factor for BFloat16 {
    #[inline(always)]
    unsafe fn widen<S: Isa>(simd: S, from: *const Self) -> S::f32s {
        // SAFETY: the same contract.
        (Word::new(Vectors(simd), unsafe { load_halves::<S>(from.cast()) }) << 16).raw()
    }
}

impl Factor for Float16 {
    #[inline(always)]
    unsafe fn widen<S: Isa>(simd: S, from: *const Self) -> S::f32s {
        // SAFETY: the same contract.
        WordOp::FromHalf.apply([Word::new(Vectors(simd), unsafe { load_halves::<S>(from.cast()) }); 3]).raw()
    }
}

struct Rows<'a, B, const ROWS: usize>(&'a Strip<'a>, PhantomData<B>);

impl<B: Factor, const ROWS: usize> Vectorized for Rows<'_, B, ROWS> {
    type Output = ();

    #[inline(always)]
    fn run<S: Isa>(self, simd: S) {
        let (strip, width) = (self.0, panel_vectors::<S>() * S::F32_LANES);
        let panels = strip.vectors.div_ceil(panel_vectors::<S>());
        let share = strip.later_rows.map_or(0, |lines| lines.groups.0.div_ceil(panels.max(1)));
        // SAFETY: `Strip::multiply`'s caller vouches for the memory, and these tiles stay within its width.
        unsafe {
            for panel in 0..panels {
                if let Some(lines) = &strip.later_rows {
                    lines.request(panel * share..(panel + 1) * share);
                    let next = if panel + 1 < panels { (panel + 1) * width } else { ROWS * strip.result_stride };
                    for_each_line::<S, ROWS>(strip.result.wrapping_add(next), strip.result_stride, prefetch_near);
                }
                for bytes in strip.streams.into_iter().map_while(|bytes| bytes) {
                    for_each_line::<S, ROWS>(
                        strip.result.wrapping_add(panel * width).wrapping_byte_offset(bytes),
                        strip.result_stride,
                        prefetch,
                    );
                }
                match (strip.vectors - panel * panel_vectors::<S>()).min(panel_vectors::<S>()) {
                    1 => tile::<S, B, ROWS, 1>(simd, strip, panel),
                    2 => tile::<S, B, ROWS, 2>(simd, strip, panel),
                    3 => tile::<S, B, ROWS, 3>(simd, strip, panel),
                    _ => tile::<S, B, ROWS, 4>(simd, strip, panel),
                }
            }
        }
    }
}

/// Visits the cache lines of a tile.
#[inline(always)]
fn for_each_line<S: Isa, const ROWS: usize>(first: *const f32, stride: usize, visit: impl Fn(*const f32)) {
    for row in 0..ROWS {
        for line in 0..(panel_vectors::<S>() * S::F32_LANES).div_ceil(CACHE_LINE_FLOATS) {
            visit(first.wrapping_add(row * stride + line * CACHE_LINE_FLOATS));
        }
    }
}

#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "constant bounds are what makes these loops unroll into registers")]
unsafe fn tile<S: Isa, B: Factor, const ROWS: usize, const VECTORS: usize>(simd: S, strip: &Strip<'_>, panel: usize) {
    let (lanes, width) = (S::F32_LANES, panel_vectors::<S>() * S::F32_LANES);
    let rows: [*const f32; ROWS] = std::array::from_fn(|row| strip.rows[row]);
    let (result, result_stride) = (strip.result.wrapping_add(panel * width), strip.result_stride);
    let mut sums = [[simd.splat_f32s(0.0); VECTORS]; ROWS];
    // SAFETY: the caller vouches for the strip, and for the panel being within it.
    unsafe {
        if strip.earlier == Earlier::Resumed {
            for row in 0..ROWS {
                for vector in 0..VECTORS {
                    sums[row][vector] = load::<S>(result.add(row * result_stride + vector * lanes));
                }
            }
        }
        let (mut b, b_step) = (strip.b.start.cast::<B>().offset(panel as isize * strip.b.stride), strip.b.step);
        let mut upcoming = strip.upcoming;
        // With a prefetch in the inner loop, the compiler spills the sums.
        for steps in strip.steps.chunks(upcoming.map_or(usize::MAX, |upcoming| upcoming.interval)) {
            upcoming.iter_mut().for_each(Prefetch::request);
            for &step in steps {
                for row in 0..ROWS {
                    let a = simd.splat_f32s(*rows[row].offset(step));
                    for vector in 0..VECTORS {
                        sums[row][vector] =
                            simd.mul_add_f32s(a, B::widen(simd, b.add(vector * lanes)), sums[row][vector]);
                    }
                }
                b = b.wrapping_offset(b_step);
            }
        }
        let adds = strip.earlier == Earlier::AddedTo;
        for row in 0..ROWS {
            for vector in 0..VECTORS {
                let (place, sum) = (result.add(row * result_stride + vector * lanes), sums[row][vector]);
                store::<S>(place, if adds { simd.add_f32s(load::<S>(place), sum) } else { sum });
            }
        }
    }
}
