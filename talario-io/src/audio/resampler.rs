//! Changes the sample rate of a stream, with a windowed sinc filter.

use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::sinc_interpolator::{AnyInterpolator, ScalarInterpolator};
use rubato::{Async, FixedAsync, Resampler as _, SincInterpolationType, WindowFunction, calculate_cutoff};
use talario_core::{Error, Result, error};

use super::append;

/// The filter's length, in samples at the lower of the two rates.
const FILTER_LENGTH: usize = 96;

/// The filter is tabulated at this many points between two samples, and interpolated between those.
const OVERSAMPLING: usize = 256;

const WINDOW: WindowFunction = WindowFunction::Hann2;

/// How many samples go through the filter at a time.
const CHUNK: usize = 1024;

pub(super) struct Resampler {
    filter: Async<f32>,
    from: u64,
    to: u64,
    /// How many outputs come before the recording's first.
    delay: u64,
    /// Input that does not fill a chunk yet.
    pending: Vec<f32>,
    output: Vec<f32>,
    /// How many samples went into `feed`, and how many came out of the filter.
    fed: u64,
    produced: u64,
}

impl Resampler {
    pub fn new(from: u32, to: u32) -> Result<Self> {
        let ratio = f64::from(to) / f64::from(from);
        let length = ((FILTER_LENGTH as f64 / ratio.min(1.0)) as usize).next_multiple_of(8);
        let cutoff = calculate_cutoff::<f32>(FILTER_LENGTH, WINDOW) * ratio.min(1.0) as f32;
        // rubato would choose by instruction set, and each of those sums in its own order.
        let scalar = AnyInterpolator::Scalar(ScalarInterpolator::new(length, OVERSAMPLING, cutoff, WINDOW));
        let linear = SincInterpolationType::Linear;
        let filter = Async::new_with_sinc_interpolator(ratio, 1.0, linear, scalar, cutoff, CHUNK, 1, FixedAsync::Input)
            .map_err(failed)?;
        let output = vec![0.0; filter.output_frames_max()];

        // The nth output lies at the input's sample `n * from / to - length / 2`. Silence goes first, so that the first
        // real sample lies on an output, and not between two.
        let (from, to, reach) = (u64::from(from), u64::from(to), length as u64 / 2);
        let is_whole = |outputs: &u64| (outputs * from).is_multiple_of(to);
        let first = ((reach * to).div_ceil(from)..).find(is_whole).expect("any multiple of `to` is whole");
        let pending = vec![0.0; (first * from / to - reach) as usize];
        Ok(Self { filter, from, to, delay: first - 1, pending, output, fed: 0, produced: 0 })
    }

    /// Appends to `ready` the output that these samples complete.
    pub fn feed(&mut self, samples: &[f32], ready: &mut Vec<f32>) -> Result<()> {
        self.fed += samples.len() as u64;
        append(&mut self.pending, samples)?;
        let whole = self.pending.len() / CHUNK * CHUNK;
        (0..whole).step_by(CHUNK).try_for_each(|start| self.process(start, ready))?;
        self.pending.drain(..whole);
        Ok(())
    }

    /// Appends the rest of the output, by following the input with silence.
    pub fn finish(&mut self, ready: &mut Vec<f32>) -> Result<()> {
        while self.produced < self.wanted().end {
            self.pending.resize(CHUNK, 0.0);
            self.process(0, ready)?;
            self.pending.clear();
        }
        Ok(())
    }

    /// The part of the filter's output that lines up with the input so far.
    fn wanted(&self) -> std::ops::Range<u64> {
        self.delay..self.delay + (self.fed * self.to).div_ceil(self.from)
    }

    fn process(&mut self, start: usize, ready: &mut Vec<f32>) -> Result<()> {
        let room = self.output.len();
        let input = InterleavedSlice::new(&self.pending[start..], 1, CHUNK).map_err(failed)?;
        let mut output = InterleavedSlice::new_mut(&mut self.output, 1, room).map_err(failed)?;
        let (_, count) = self.filter.process_into_buffer(&input, &mut output, None).map_err(failed)?;
        let wanted = self.wanted();
        let [first, end] = [wanted.start, wanted.end].map(|at| at.saturating_sub(self.produced).min(count as u64));
        self.produced += count as u64;
        append(ready, &self.output[first as usize..end as usize])
    }
}

fn failed(cause: impl std::fmt::Display) -> Error {
    error!(File, "it cannot be resampled ({cause})")
}
