//! JPEG, PNG and WebP files as pixels.

use std::io::Cursor;
use std::path::Path;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, RgbImage};
use talario_core::limits::Limits;
use talario_core::{Error, Result, bail, ensure, error};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::{Budget, unreadable};

/// A small file can describe a huge image.
const MAX_PIXELS: u64 = 1 << 26;

const MAX_LENGTH: u32 = 65_535;

/// [`upright`] for a file.
pub(super) fn read(path: &Path, budget: Budget) -> Result<RgbImage> {
    let metadata = std::fs::metadata(path).map_err(unreadable)?;
    crate::expect_regular_file(&metadata).map_err(unreadable)?;
    budget.limits.check(metadata.len() as usize)?;
    upright(&std::fs::read(path).map_err(unreadable)?, budget)
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    error!(File, "it is cut short or damaged ({})", cause.to_string().trim())
}

/// The image as a viewer shows it: rotated as its EXIF data says, and on white where it is transparent.
pub(super) fn upright(bytes: &[u8], budget: Budget) -> Result<RgbImage> {
    let (mut image, orientation) = match image::guess_format(bytes) {
        Ok(ImageFormat::Jpeg) => decode_jpeg(bytes, budget)?,
        Ok(format @ (ImageFormat::Png | ImageFormat::WebP)) => decode_other(bytes, format, budget.limits)?,
        _ => bail!(File, "it is not a JPEG, PNG or WebP image"),
    };
    if image.color().has_alpha() {
        let mut layer = image.into_rgba8();
        for [colour @ .., alpha] in layer.pixels_mut().map(|pixel| &mut pixel.0) {
            *colour = colour.map(|level| 255 - ((u32::from(255 - level) * u32::from(*alpha) + 127) / 255) as u8);
        }
        image = layer.into();
    }
    budget.limits.check(0)?;
    image.apply_orientation(orientation.unwrap_or(Orientation::NoTransforms));
    Ok(image.into_rgb8())
}

/// Checks an image's size, and that there is room for so many bytes for each of its pixels.
pub(super) fn expect_room((width, height): (u32, u32), pixel_bytes: usize, limits: Limits) -> Result<()> {
    let pixels = u64::from(width) * u64::from(height);
    ensure!(
        (1..=MAX_PIXELS).contains(&pixels) && width.max(height) <= MAX_LENGTH,
        File,
        "it has {width} by {height} pixels; the limits are {MAX_LENGTH} a side and {MAX_PIXELS} in all"
    );
    limits.check(pixel_bytes * pixels as usize)
}

/// Calls the decoder directly, because the `image` crate lets it fill in whatever a file lacks.
fn decode_jpeg(bytes: &[u8], Budget { limits, deadline }: Budget) -> Result<(DynamicImage, Option<Orientation>)> {
    let lenient = DecoderOptions::default().set_strict_mode(false).set_max_width(usize::MAX).set_max_height(usize::MAX);
    // Cameras leave stray bytes between the headers, so only the pixels are read strictly.
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), lenient);
    decoder.decode_headers().map_err(damaged)?;
    decoder.set_options(lenient.set_strict_mode(true).jpeg_set_out_colorspace(ColorSpace::RGB));
    let info = decoder.info().ok_or_else(|| damaged("it has no header"))?;
    let (width, height) = (info.width.into(), info.height.into());
    // Scans that each hold a part of the image are gathered as 16-bit coefficients. Rotating makes a second copy.
    let coefficients = if info.sof.is_progressive() { 2 * usize::from(info.components) + 1 } else { 0 };
    expect_room((width, height), 3 + coefficients.max(3), limits)?;

    decoder.set_cancel(move || deadline.has_passed());
    let pixels = decoder.decode();
    deadline.check()?;
    let image =
        RgbImage::from_raw(width, height, pixels.map_err(damaged)?).ok_or_else(|| damaged("it lacks pixels"))?;
    Ok((image.into(), decoder.exif().and_then(|exif| Orientation::from_exif_chunk(exif))))
}

fn decode_other(bytes: &[u8], format: ImageFormat, limits: Limits) -> Result<(DynamicImage, Option<Orientation>)> {
    // A WebP file states its length. Its decoder would not miss the EXIF data at its end.
    if let (ImageFormat::WebP, &[_, _, _, _, a, b, c, d, ref rest @ ..]) = (format, bytes)
        && rest.len() < u32::from_le_bytes([a, b, c, d]) as usize
    {
        return Err(damaged("it is shorter than its header says"));
    }
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder().map_err(damaged)?;
    // Rotating or converting makes a second copy.
    expect_room(decoder.dimensions(), 2 * usize::from(decoder.color_type().bytes_per_pixel().max(3)), limits)?;
    let orientation = decoder.orientation().ok();
    Ok((DynamicImage::from_decoder(decoder).map_err(damaged)?, orientation))
}
