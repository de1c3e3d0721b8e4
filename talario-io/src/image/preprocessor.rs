//! Brings an image to a published model's size.

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use image::RgbImage;
use serde::Deserialize;
use talario_core::limits::Limits;
use talario_core::{Result, bail, ensure};

use super::pillow::{self, Axis};
use super::{Filter, of_levels, unreadable};

/// The largest size that a model may ask for.
const MAX_SIDE: u32 = 4096;

/// The size that an image is scaled to before it is cropped.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Resize {
    /// Its own.
    Never,
    /// The shorter side gets this length, and the proportions stay.
    ShorterSide(u32),
    /// This height and width.
    Exactly([u32; 2]),
}

/// How an image is brought to a model's size: resized, and then cropped around its centre.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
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
    pub(super) fn apply(self, image: &RgbImage, limits: Limits) -> Result<RgbImage> {
        let resized = match self.resize {
            Resize::Never => self.crop,
            Resize::ShorterSide(side) => [side; 2],
            Resize::Exactly(size) => size,
        };
        let fits = |axis: usize| (1..=resized[axis]).contains(&self.crop[axis]) && resized[axis] <= MAX_SIDE;
        ensure!(fits(0) && fits(1), Argument, "a crop of {:?} from {resized:?} is no size for a model", self.crop);
        let size = [image.height(), image.width()];
        let [Some(down), Some(across)] = [0, 1].map(|axis| self.axis(size, axis)) else {
            bail!(File, "the model needs at least {} by {} pixels", self.crop[1], self.crop[0]);
        };
        match self.matches_pillow {
            true => pillow::resize(image, self.filter, [down, across], limits),
            false => self.approximate(image, [down, across], limits),
        }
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
    fn approximate(self, image: &RgbImage, axes: [Axis; 2], limits: Limits) -> Result<RgbImage> {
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
        limits.check(3 * columns as usize * ((end - first) as usize + 2 * rows as usize))?;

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
        Ok(of_levels(self.crop, cropped.pixels().iter().flat_map(|pixel| pixel.0).collect()))
    }
}
