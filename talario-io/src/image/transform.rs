//! torchvision's transforms, as it applies them to a Pillow image.

use std::path::Path;

use image::RgbImage;
use image::imageops::{flip_horizontal_in_place, flip_vertical_in_place};
use serde::Deserialize;
use talario_core::limits::Limits;
use talario_core::random::Key;
use talario_core::{Error, Result, bail, ensure, error};

use super::colour::{self, Jitter};
use super::draws::{Draws, Range};
use super::geometry::{Border, Rotation, pad, resize, window};
use super::planes::Erasing;
use super::{Budget, Filter, Planes, Preprocessor, Size, decode, of_levels, size_of};

/// A transform of an image's levels. One without a filter takes the nearest pixel.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all_fields = "camelCase")]
enum OfLevels {
    Resize { size: Size, filter: Option<Filter> },
    ResizeShorterSide { size: u32, max_size: Option<u32>, filter: Option<Filter> },
    CenterCrop { size: Size },
    RandomCrop { size: Size, padding: [u32; 4], pad_if_needed: bool, border: Border },
    RandomResizedCrop { size: Size, scale: Range, ratio: Range, filter: Option<Filter> },
    RandomHorizontalFlip { p: f64 },
    RandomVerticalFlip { p: f64 },
    RandomRotation { degrees: Range, rotation: Rotation },
    ColorJitter(Jitter),
    Grayscale { is_one_channel: bool },
    Preprocess(Preprocessor),
}

#[derive(Clone, Debug, Deserialize)]
enum OfFloats {
    Normalize { mean: Vec<f32>, std: Vec<f32> },
    RandomErasing(Erasing),
}

/// Transforms in a row. Their random numbers depend only on the key that an image is given.
#[derive(Clone, Debug, Deserialize)]
pub struct Compose {
    levels: Vec<OfLevels>,
    /// Those after `ToTensor`, if that is there.
    floats: Option<Vec<OfFloats>>,
}

impl From<Preprocessor> for Compose {
    fn from(preprocessor: Preprocessor) -> Self {
        Self { levels: vec![OfLevels::Preprocess(preprocessor)], floats: None }
    }
}

impl Compose {
    /// From the description that the PHP package writes.
    pub fn from_json(json: &str) -> Result<Self> {
        serde_json::from_str(json).map_err(|cause| error!(Argument, "these are no transforms of an image: {cause}"))
    }

    /// Transforms the image in a file.
    pub fn read(&self, path: &Path, key: Key) -> Result<Planes> {
        self.read_within(path, key, Budget::current())
    }

    pub(super) fn read_within(&self, path: &Path, key: Key, budget: Budget) -> Result<Planes> {
        let planes = decode::read(path, budget).and_then(|image| self.run(image, 3, key, budget.limits));
        planes.map_err(|cause| Error::new(cause.kind(), format!("cannot read {}: {cause}", path.display())))
    }

    /// The same for the contents of a file.
    pub fn decode(&self, bytes: &[u8], key: Key) -> Result<Planes> {
        let budget = Budget::current();
        let planes = decode::upright(bytes, budget).and_then(|image| self.run(image, 3, key, budget.limits));
        planes.map_err(|cause| Error::new(cause.kind(), format!("cannot read the image: {cause}")))
    }

    /// The same for one or three planes of levels, of this height and width.
    pub fn apply(&self, planes: &[u8], size: Size, key: Key) -> Result<Planes> {
        let (limits, area) = (Limits::current(), size[0] as usize * size[1] as usize);
        decode::expect_room((size[1], size[0]), 3, limits)?;
        let channels = planes.len() / area;
        ensure!(channels == 1 || channels == 3, Shape, "an image has 1 or 3 channels, not {channels}");
        let mut levels = limits.with_capacity(3 * area)?;
        levels.extend((0..area).flat_map(|at| [0, 1, 2].map(|channel| planes[channel % channels * area + at])));
        self.run(of_levels(size, levels), channels, key, limits)
    }

    /// A grey image is worked on as three equal channels.
    fn run(&self, mut image: RgbImage, mut channels: usize, key: Key, limits: Limits) -> Result<Planes> {
        let draws = &mut Draws::new(key);
        for transform in &self.levels {
            image = transform.apply(image, draws, limits)?;
            if let OfLevels::Grayscale { is_one_channel } = transform {
                channels = if *is_one_channel { 1 } else { 3 };
            }
        }
        let Some(transforms) = &self.floats else { return Planes::levels(&image, channels, limits) };
        let mut planes = Planes::floats(&image, channels, limits)?;
        for transform in limits.iter(transforms) {
            match transform? {
                OfFloats::Normalize { mean, std } => planes.normalize(mean, std)?,
                OfFloats::RandomErasing(erasing) => planes.erase(erasing, draws, limits)?,
            }
        }
        Ok(planes)
    }
}

impl OfLevels {
    fn apply(&self, mut image: RgbImage, draws: &mut Draws, limits: Limits) -> Result<RgbImage> {
        let own = size_of(&image);
        match *self {
            Self::Resize { size, filter } => return resize(image, size, filter, limits),
            Self::ResizeShorterSide { size, max_size, filter } => {
                return resize(image, with_shorter_side(own, size, max_size), filter, limits);
            }
            Self::CenterCrop { size } => {
                return window(&image, [0, 1].map(|axis| centred(own[axis], size[axis])), size, Border::BLACK, limits);
            }
            Self::RandomCrop { size, padding, pad_if_needed, border } => {
                let mut image = pad(image, padding, border, limits)?;
                if pad_if_needed {
                    let [rows, columns] = [0, 1].map(|axis| size[axis].saturating_sub(size_of(&image)[axis]));
                    image = pad(image, [columns, rows, columns, rows], border, limits)?;
                }
                return random_crop(&image, size, draws, limits);
            }
            Self::RandomResizedCrop { size, scale, ratio, filter } => {
                return resize(scaled_crop(&image, scale, ratio, draws, limits)?, size, filter, limits);
            }
            Self::RandomRotation { degrees, rotation } => {
                return rotation.apply(&image, draws.uniform(degrees), limits);
            }
            Self::Preprocess(preprocessor) => return preprocessor.apply(&image, limits),
            Self::RandomHorizontalFlip { p } if draws.chance(p) => flip_horizontal_in_place(&mut image),
            Self::RandomVerticalFlip { p } if draws.chance(p) => flip_vertical_in_place(&mut image),
            Self::RandomHorizontalFlip { .. } | Self::RandomVerticalFlip { .. } => {}
            Self::ColorJitter(jitter) => jitter.apply(&mut image, draws, limits)?,
            Self::Grayscale { .. } => colour::grayscale(&mut image, limits)?,
        }
        limits.check(0).map(|()| image)
    }
}

fn with_shorter_side([height, width]: Size, shorter: u32, most: Option<u32>) -> Size {
    let scaled = |length: u32, to: u32, from: u32| {
        (u64::from(length) * u64::from(to) / u64::from(from)).clamp(1, u32::MAX.into()) as u32
    };
    let longer = scaled(height.max(width), shorter, height.min(width));
    let [shorter, longer] =
        most.filter(|&most| longer > most).map_or([shorter, longer], |most| [scaled(shorter, most, longer), most]);
    if width <= height { [longer, shorter] } else { [shorter, longer] }
}

/// Where a centred crop starts. One that is longer than the image has the odd pixel of padding at its end.
fn centred(length: u32, crop: u32) -> i64 {
    let margin = (f64::from(length) - f64::from(crop)) / 2.0;
    (if margin < 0.0 { margin.trunc() } else { margin.round_ties_even() }) as i64
}

fn random_crop(image: &RgbImage, size: Size, draws: &mut Draws, limits: Limits) -> Result<RgbImage> {
    let ([height, width], [rows, columns]) = (size_of(image), size);
    let (Some(down), Some(across)) = (height.checked_sub(rows), width.checked_sub(columns)) else {
        bail!(Shape, "it has {width} by {height} pixels, and RandomCrop needs {columns} by {rows}; set padIfNeeded");
    };
    window(image, [down, across].map(|room| draws.up_to(room).into()), size, Border::BLACK, limits)
}

/// A crop of a random area and shape. If ten of those do not fit, it is the largest centred one of an allowed shape.
fn scaled_crop(image: &RgbImage, scale: Range, ratio: Range, draws: &mut Draws, limits: Limits) -> Result<RgbImage> {
    let size @ [height, width] = size_of(image);
    let fits = |&[columns, rows]: &[u32; 2]| (1..=width).contains(&columns) && (1..=height).contains(&rows);
    if let Some([columns, rows]) = (0..10).map(|_| draws.sides(size, scale, ratio)).find(fits) {
        return random_crop(image, [rows, columns], draws, limits);
    }
    let at_most = |length: f64, most: u32| (length.round_ties_even() as u32).clamp(1, most);
    let [rows, columns] = [at_most(f64::from(width) / ratio[0], height), at_most(f64::from(height) * ratio[1], width)];
    window(image, [(height - rows) / 2, (width - columns) / 2].map(i64::from), [rows, columns], Border::BLACK, limits)
}
