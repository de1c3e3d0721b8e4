//! Decodes JPEG, PNG and WebP images, and resizes and crops them for a model.

mod pillow;

use std::io::Cursor;
use std::path::Path;

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, RgbImage};
use talario_core::limits::{self, Deadline};
use talario_core::{Error, Result, bail, ensure, error};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use pillow::Axis;

/// A small file can describe a huge image.
const MAX_PIXELS: u64 = 1 << 26;

const MAX_LENGTH: u32 = 65_535;

/// The largest size that a model may ask for.
const MAX_SIDE: u32 = 4096;

/// The size that an image is scaled to before it is cropped.
#[derive(Clone, Copy, Debug)]
pub enum Resize {
    /// Its own.
    Never,
    /// The shorter side gets this length, and the proportions stay.
    ShorterSide(u32),
    /// This height and width.
    Exactly([u32; 2]),
}

/// A resampling filter of Pillow.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs)]
pub enum Filter {
    Lanczos,
    Bilinear,
    Bicubic,
    Hamming,
}

/// How an image is brought to a model's size: resized, and then cropped around its centre.
#[derive(Clone, Copy, Debug)]
pub struct Preprocessor {
    /// The size before the crop.
    pub resize: Resize,
    /// The filter for the resizing.
    pub filter: Filter,
    /// The height and width of the result.
    pub crop: [u32; 2],
    /// Whether half of an odd margin is rounded to even, as in torchvision. transformers rounds it down.
    pub rounds_to_even: bool,
    /// Whether the resizing gives exactly Pillow's levels. Otherwise it is faster, and some differ by one.
    pub matches_pillow: bool,
}

impl Preprocessor {
    /// The image in a file, as planes of red, green and blue.
    pub fn read(self, path: &Path) -> Result<Vec<u8>> {
        let planes = || {
            let metadata = std::fs::metadata(path).map_err(unreadable)?;
            crate::expect_regular_file(&metadata).map_err(unreadable)?;
            limits::check(metadata.len() as usize)?;
            self.planes(&std::fs::read(path).map_err(unreadable)?)
        };
        planes().map_err(|cause| Error::new(cause.kind(), format!("cannot read {}: {cause}", path.display())))
    }

    /// The same for the contents of a file.
    pub fn decode(self, bytes: &[u8]) -> Result<Vec<u8>> {
        self.planes(bytes).map_err(|cause| Error::new(cause.kind(), format!("cannot read the image: {cause}")))
    }

    fn planes(self, bytes: &[u8]) -> Result<Vec<u8>> {
        let resized = match self.resize {
            Resize::Never => self.crop,
            Resize::ShorterSide(side) => [side; 2],
            Resize::Exactly(size) => size,
        };
        let fits = |axis: usize| (1..=resized[axis]).contains(&self.crop[axis]) && resized[axis] <= MAX_SIDE;
        ensure!(fits(0) && fits(1), Argument, "a crop of {:?} from {resized:?} is no size for a model", self.crop);
        let image = upright(bytes)?;
        let size = [image.height(), image.width()];
        let [Some(down), Some(across)] = [0, 1].map(|axis| self.axis(size, axis)) else {
            bail!(File, "the model needs at least {} by {} pixels", self.crop[1], self.crop[0]);
        };
        let levels = match self.matches_pillow {
            true => pillow::resize(&image, self.filter, [down, across])?,
            false => self.approximate(&image, [down, across])?,
        };
        Ok((0..3).flat_map(|channel| levels.chunks_exact(3).map(move |pixel| pixel[channel])).collect())
    }

    /// How one axis of an image of this height and width is resized and cropped, or `None` if it is too short.
    fn axis(self, size: [u32; 2], axis: usize) -> Option<Axis> {
        let resized = match self.resize {
            Resize::Never => size[axis].into(),
            Resize::ShorterSide(side) => u64::from(size[axis]) * u64::from(side) / u64::from(size[0].min(size[1])),
            Resize::Exactly(size) => size[axis].into(),
        };
        let crop = u64::from(self.crop[axis]);
        let margin = resized.checked_sub(crop)? as f64 / 2.0;
        let start = if self.rounds_to_even { margin.round_ties_even() } else { margin.floor() } as u64;
        Some(Axis { resized, kept: start..start + crop })
    }

    /// Resizes the rows and then the columns, rounding in between, as Pillow did when the models were trained.
    fn approximate(self, image: &RgbImage, axes: [Axis; 2]) -> Result<Vec<u8>> {
        /// The filters reach this many pixels to each side, in the coarser of the two images.
        const REACH: f64 = 3.0;
        let ((width, height), [rows, columns]) = (image.dimensions(), self.crop);
        // Where the crop starts and how long it is, in pixels of the original.
        let [(top, down), (left, across)] = [0, 1].map(|at| {
            let (length, resized) = (f64::from([height, width][at]), axes[at].resized as f64);
            let start = axes[at].kept.start as f64 * length / resized;
            (start, (f64::from(self.crop[at]) * length / resized).min(length - start))
        });
        let margin = REACH * (down / f64::from(rows)).max(1.0) + 1.0;
        let (first, end) = ((top - margin).floor().max(0.0), (top + down + margin).ceil().min(height.into()));
        limits::check(3 * columns as usize * ((end - first) as usize + 2 * rows as usize))?;

        let filter = match self.filter {
            Filter::Lanczos => FilterType::Lanczos3,
            Filter::Bilinear => FilterType::Bilinear,
            Filter::Bicubic => FilterType::CatmullRom,
            Filter::Hamming => FilterType::Hamming,
        };
        let (options, mut resizer) = (ResizeOptions::new().resize_alg(ResizeAlg::Convolution(filter)), Resizer::new());
        let whole = TypedImageRef::<U8x3>::from_buffer(width, height, image).map_err(unreadable)?;
        let [mut strip, mut cropped] = [(end - first) as u32, rows].map(|rows| TypedImage::new(columns, rows));
        resizer
            .resize_typed(&whole, &mut strip, &options.crop(left, first, across, end - first))
            .map_err(unreadable)?;
        let down = down.min((end - first) - (top - first));
        resizer
            .resize_typed(&strip, &mut cropped, &options.crop(0.0, top - first, columns.into(), down))
            .map_err(unreadable)?;
        Ok(cropped.pixels().iter().flat_map(|pixel| pixel.0).collect())
    }
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    error!(File, "{cause}")
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    error!(File, "it is cut short or damaged ({})", cause.to_string().trim())
}

/// The image as a viewer shows it: rotated as its EXIF data says, and on white where it is transparent.
fn upright(bytes: &[u8]) -> Result<RgbImage> {
    let (mut image, orientation) = match image::guess_format(bytes) {
        Ok(ImageFormat::Jpeg) => decode_jpeg(bytes)?,
        Ok(format @ (ImageFormat::Png | ImageFormat::WebP)) => decode_other(bytes, format)?,
        _ => bail!(File, "it is not a JPEG, PNG or WebP image"),
    };
    if image.color().has_alpha() {
        let mut layer = image.into_rgba8();
        for [colour @ .., alpha] in layer.pixels_mut().map(|pixel| &mut pixel.0) {
            *colour = colour.map(|level| 255 - ((u32::from(255 - level) * u32::from(*alpha) + 127) / 255) as u8);
        }
        image = layer.into();
    }
    limits::check(0)?;
    image.apply_orientation(orientation.unwrap_or(Orientation::NoTransforms));
    Ok(image.into_rgb8())
}

/// Checks an image's size, and that there is room for so many bytes for each of its pixels.
fn expect_room((width, height): (u32, u32), pixel_bytes: usize) -> Result<()> {
    let pixels = u64::from(width) * u64::from(height);
    ensure!(
        (1..=MAX_PIXELS).contains(&pixels) && width.max(height) <= MAX_LENGTH,
        File,
        "it has {width} by {height} pixels; the limits are {MAX_LENGTH} a side and {MAX_PIXELS} in all"
    );
    limits::check(pixel_bytes * pixels as usize)
}

/// Calls the decoder directly, because the `image` crate lets it fill in whatever a file lacks.
fn decode_jpeg(bytes: &[u8]) -> Result<(DynamicImage, Option<Orientation>)> {
    let lenient = DecoderOptions::default().set_strict_mode(false).set_max_width(usize::MAX).set_max_height(usize::MAX);
    // Cameras leave stray bytes between the headers, so only the pixels are read strictly.
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), lenient);
    decoder.decode_headers().map_err(damaged)?;
    decoder.set_options(lenient.set_strict_mode(true).jpeg_set_out_colorspace(ColorSpace::RGB));
    let info = decoder.info().ok_or_else(|| damaged("it has no header"))?;
    let (width, height) = (info.width.into(), info.height.into());
    // Scans that each hold a part of the image are gathered as 16-bit coefficients. Rotating makes a second copy.
    let coefficients = if info.sof.is_progressive() { 2 * usize::from(info.components) + 1 } else { 0 };
    expect_room((width, height), 3 + coefficients.max(3))?;

    let deadline = Deadline::current();
    decoder.set_cancel(move || deadline.has_passed());
    let pixels = decoder.decode();
    deadline.check()?;
    let image =
        RgbImage::from_raw(width, height, pixels.map_err(damaged)?).ok_or_else(|| damaged("it lacks pixels"))?;
    Ok((image.into(), decoder.exif().and_then(|exif| Orientation::from_exif_chunk(exif))))
}

fn decode_other(bytes: &[u8], format: ImageFormat) -> Result<(DynamicImage, Option<Orientation>)> {
    // A WebP file states its length. Its decoder would not miss the EXIF data at its end.
    if let (ImageFormat::WebP, &[_, _, _, _, a, b, c, d, ref rest @ ..]) = (format, bytes)
        && rest.len() < u32::from_le_bytes([a, b, c, d]) as usize
    {
        return Err(damaged("it is shorter than its header says"));
    }
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder().map_err(damaged)?;
    // Rotating or converting makes a second copy.
    expect_room(decoder.dimensions(), 2 * usize::from(decoder.color_type().bytes_per_pixel().max(3)))?;
    let orientation = decoder.orientation().ok();
    Ok((DynamicImage::from_decoder(decoder).map_err(damaged)?, orientation))
}
