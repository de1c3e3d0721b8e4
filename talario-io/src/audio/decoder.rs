//! Decodes a file's packets to one channel, and checks that none is missing.

use std::io::{self, ErrorKind, Read, Seek, SeekFrom};

use symphonia::core::codecs::audio::well_known::{CODEC_ID_MP3, CODEC_ID_OPUS};
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder, AudioDecoderOptions};
use symphonia::core::common::Limit;
use symphonia::core::errors::Error as AudioError;
use symphonia::core::formats::probe::{Hint, Probe, ProbeOptions};
use symphonia::core::formats::well_known::{FORMAT_ID_FLAC, FORMAT_ID_WAVE};
use symphonia::core::formats::{FormatOptions, FormatReader, TrackType};
use symphonia::core::io::{MediaSource, MediaSourceStream};
use symphonia::core::meta::MetadataOptions;
use symphonia::core::packet::Packet;
use symphonia::core::units::Duration;
use talario_core::limits::{Deadline, Limits};
use talario_core::{Error, Result, ensure, error};

use super::{MAX_HOURS, RATES};

/// How many stray bytes may come before the sound. A deeper search would find MP3 headers in files of any kind.
const PROBE_BYTES: u32 = 8192;

/// A program that writes WAV to a pipe cannot know the length, and states about 2 or 4 GiB.
const PLACEHOLDER_BYTES: u64 = 0x7fff_0000;

/// Some programs write floats on the scale of integers. Larger ones would overflow in a spectrogram.
const MAX_LEVEL: f32 = (1_u64 << 31) as f32;

pub(super) struct Decoder {
    format: Box<dyn FormatReader>,
    track: Track,
    /// How many samples were given out.
    length: u64,
    interleaved: Vec<f32>,
    mono: Vec<f32>,
}

/// A stream of packets. An Ogg file may have several, one after another.
struct Track {
    id: u32,
    codec: Box<dyn AudioDecoder>,
    rate: u32,
    /// How many samples there are, if the header can be relied on.
    stated_length: Option<u64>,
    /// The next packet starts no later than this, in samples.
    next_start: Option<i64>,
}

impl Decoder {
    pub fn new(source: Box<dyn MediaSource>) -> Result<Self> {
        let mut probe = Probe::new_with_options(&ProbeOptions { max_probe_depth: PROBE_BYTES, ..Default::default() });
        symphonia::default::register_enabled_formats(&mut probe);
        let stream = MediaSourceStream::new(Box::new(Interruptible(source, Deadline::current())), Default::default());
        let no_pictures = MetadataOptions::default().limit_visual_bytes(Limit::Maximum(0));
        let format = probe.probe(&Hint::new(), stream, FormatOptions::default(), no_pictures).map_err(explain)?;
        let track = Track::new(&*format)?;
        expect_length(track.stated_length.unwrap_or(0), track.rate)?;
        Ok(Self { format, track, length: 0, interleaved: Vec::new(), mono: Vec::new() })
    }

    /// The file's samples a second.
    pub fn rate(&self) -> u32 {
        self.track.rate
    }

    /// The next packet's samples, or `None` at the end.
    pub fn next(&mut self) -> Result<Option<&[f32]>> {
        let Some(mut packet) = self.packet()? else {
            self.expect_whole()?;
            return Ok(None);
        };
        self.track.expect_next(&packet)?;
        if self.track.codec.codec_params().codec == CODEC_ID_MP3 {
            // The reader cuts an MP3 at a length that may be a guess, or that of the first of several joined files.
            packet.trim_end = Duration::ZERO;
        }
        let sound = self.track.codec.decode(&packet).map_err(explain)?;
        ensure!(sound.spec().rate() == self.track.rate, File, "its sample rate changes partway");
        let channels = sound.spec().channels().count().max(1);
        sound.copy_to_vec_interleaved(&mut self.interleaved);
        let is_sound = |sample: &f32| sample.abs() <= MAX_LEVEL;
        ensure!(self.interleaved.iter().all(is_sound), File, "it has samples that are NaN, infinite or past 2^31");
        self.mono.clear();
        self.mono.extend(self.interleaved.chunks(channels).map(|frame| frame.iter().sum::<f32>() / channels as f32));
        self.length += self.mono.len() as u64;
        expect_length(self.length, self.track.rate)?;
        Ok(Some(&self.mono))
    }

    fn packet(&mut self) -> Result<Option<Packet>> {
        loop {
            Limits::current().check(0)?;
            match self.format.next_packet() {
                Ok(Some(packet)) if packet.track_id != self.track.id => {}
                Ok(packet) => return Ok(packet),
                Err(AudioError::ResetRequired) => {
                    let track = Track::new(&*self.format)?;
                    ensure!(track.rate == self.track.rate, File, "its sample rate changes partway");
                    self.track = track;
                    // The reader keeps the tags of every stream until they are taken.
                    self.format.metadata().skip_to_latest();
                }
                // WAV has no mark at its end, so `expect_whole` decides.
                Err(AudioError::IoError(cause))
                    if cause.kind() == ErrorKind::UnexpectedEof
                        && self.format.format_info().format == FORMAT_ID_WAVE =>
                {
                    return Ok(None);
                }
                Err(cause) => return Err(explain(cause)),
            }
        }
    }

    fn expect_whole(&self) -> Result<()> {
        let (found, stated) = (self.length, self.track.stated_length.unwrap_or(0));
        ensure!(found >= stated, File, "it is cut short: it has {found} of its {stated} samples");
        ensure!(found > 0, File, "it is empty, or its header says so");
        Ok(())
    }
}

impl Track {
    fn new(format: &dyn FormatReader) -> Result<Self> {
        let no_sound = || error!(File, "it has no sound in a known encoding");
        let track = format.default_track(TrackType::Audio).ok_or_else(no_sound)?;
        let parameters = track.codec_params.as_ref().and_then(|any| any.audio()).ok_or_else(no_sound)?;
        ensure!(parameters.codec != CODEC_ID_OPUS, File, "Opus is not supported; convert it to FLAC, as with ffmpeg");
        let rate = parameters.sample_rate.unwrap_or(0);
        let (lowest, highest) = RATES.into_inner();
        ensure!(RATES.contains(&rate), File, "its sample rate is {rate} Hz, and may be {lowest} to {highest}");
        let codec = symphonia::default::get_codecs().make_audio_decoder(parameters, &AudioDecoderOptions::default());
        let stated_length = track.num_frames.filter(|&length| match format.format_info().format {
            FORMAT_ID_WAVE => !is_placeholder(length, parameters),
            FORMAT_ID_FLAC => true,
            _ => false,
        });
        Ok(Self { id: track.id, codec: codec.map_err(explain)?, rate, stated_length, next_start: None })
    }

    /// The readers skip what fails its checksum, which shows only as a gap in the packets' times.
    fn expect_next(&mut self, packet: &Packet) -> Result<()> {
        let (start, rate) = (packet.pts.get(), i64::from(self.rate));
        let expected = self.next_start.unwrap_or(start);
        // Encoders round these times, so a twentieth of a second is let pass.
        ensure!(start.saturating_sub(expected) <= rate / 20, File, "it is damaged after {} seconds", expected / rate);
        let spans = [packet.trim_start, packet.dur, packet.trim_end];
        self.next_start = Some(spans.iter().fold(start, |end, span| end.saturating_add_unsigned(span.get())));
        Ok(())
    }
}

fn is_placeholder(length: u64, parameters: &AudioCodecParameters) -> bool {
    let channels = parameters.channels.as_ref().map_or(1, |channels| channels.count()) as u64;
    let bits = parameters.bits_per_coded_sample.or(parameters.bits_per_sample).unwrap_or(32);
    length.saturating_mul(channels * u64::from(bits)) / 8 >= PLACEHOLDER_BYTES
}

fn expect_length(length: u64, rate: u32) -> Result<()> {
    ensure!(length <= MAX_HOURS * 3600 * u64::from(rate), File, "it is longer than the limit of {MAX_HOURS} hours");
    Ok(())
}

fn explain(cause: AudioError) -> Error {
    if let Err(late) = Deadline::current().check() {
        return late;
    }
    match cause {
        AudioError::Unsupported(detail) => {
            error!(File, "it is not a WAV, FLAC, MP3 or Ogg Vorbis recording that can be decoded ({detail})")
        }
        AudioError::IoError(cause) if cause.kind() == ErrorKind::UnexpectedEof => error!(File, "it is cut short"),
        AudioError::IoError(cause) => error!(File, "{cause}"),
        _ => error!(File, "it is damaged ({cause})"),
    }
}

/// A source that fails once time is up. In search of a packet, a reader may scan a whole file in one call.
struct Interruptible(Box<dyn MediaSource>, Deadline);

impl Read for Interruptible {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.1.has_passed() { Err(ErrorKind::TimedOut.into()) } else { self.0.read(buffer) }
    }
}

impl Seek for Interruptible {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

impl MediaSource for Interruptible {
    fn is_seekable(&self) -> bool {
        self.0.is_seekable()
    }

    fn byte_len(&self) -> Option<u64> {
        self.0.byte_len()
    }
}
