//! Reads WAV, FLAC, MP3 and Ogg Vorbis recordings as one channel at a model's sample rate, a piece at a time.

mod decoder;
mod resampler;

use std::fs::File;
use std::io::Cursor;
use std::path::Path;

use symphonia::core::io::MediaSource;
use talario_core::limits::Limits;
use talario_core::{Error, Result, ensure};

use crate::source::unreadable;
use decoder::Decoder;
use resampler::Resampler;

/// A small file can describe years of silence.
const MAX_HOURS: u64 = 24;

/// The sample rates of a file or a model, in hertz.
const RATES: std::ops::RangeInclusive<u32> = 1_000..=768_000;

/// An open recording. Its memory does not depend on its length.
pub struct Recording {
    /// What errors call it.
    name: String,
    decoder: Decoder,
    /// `None` if the file has the wanted rate.
    resampler: Option<Resampler>,
    /// Samples that are decoded, and not yet read.
    ready: Vec<f32>,
    has_ended: bool,
}

impl Recording {
    /// Opens a file, to be read at `rate` samples a second.
    pub fn open(path: &Path, rate: u32) -> Result<Self> {
        let name = path.display().to_string();
        let file = std::fs::metadata(path)
            .and_then(|found| crate::expect_regular_file(&found))
            .and_then(|()| File::open(path));
        let file = file.map_err(|cause| blame(&name, &unreadable(cause)))?;
        Self::new(name, Box::new(file), rate)
    }

    /// The same for the contents of a file.
    pub fn from_bytes(bytes: &[u8], rate: u32) -> Result<Self> {
        let mut copy = Limits::current().with_capacity(bytes.len())?;
        copy.extend_from_slice(bytes);
        Self::new("the recording".into(), Box::new(Cursor::new(copy)), rate)
    }

    fn new(name: String, source: Box<dyn MediaSource>, rate: u32) -> Result<Self> {
        ensure!(RATES.contains(&rate), Argument, "{rate} Hz is no sample rate for a model");
        let decoder = Decoder::new(source).map_err(|cause| blame(&name, &cause))?;
        let resampler = (decoder.rate() != rate).then(|| Resampler::new(decoder.rate(), rate)).transpose()?;
        Ok(Self { name, decoder, resampler, ready: Vec::new(), has_ended: false })
    }

    /// The next `count` samples, or fewer at the end. Full scale is 1, and the channels are averaged.
    pub fn read(&mut self, count: usize) -> Result<Vec<f32>> {
        while self.ready.len() < count && !self.has_ended {
            self.decode().map_err(|cause| blame(&self.name, &cause))?;
        }
        let rest = self.ready.split_off(count.min(self.ready.len()));
        Ok(std::mem::replace(&mut self.ready, rest))
    }

    fn decode(&mut self) -> Result<()> {
        let samples = self.decoder.next()?;
        self.has_ended = samples.is_none();
        match (&mut self.resampler, samples) {
            (Some(resampler), Some(samples)) => resampler.feed(samples, &mut self.ready),
            (Some(resampler), None) => resampler.finish(&mut self.ready),
            (None, samples) => append(&mut self.ready, samples.unwrap_or_default()),
        }
    }
}

fn append(all: &mut Vec<f32>, samples: &[f32]) -> Result<()> {
    Limits::current().reserve(all, samples.len())?;
    all.extend_from_slice(samples);
    Ok(())
}

fn blame(name: &str, cause: &Error) -> Error {
    Error::new(cause.kind(), format!("cannot read {name}: {cause}"))
}
