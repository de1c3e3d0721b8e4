//! Decodes JPEG, PNG and WebP images, and transforms them for a model as torchvision does.

mod colour;
mod decode;
mod draws;
mod geometry;
mod pillow;
mod planes;
mod prefetch;
mod preprocessor;
mod transform;

use image::RgbImage;
use serde::Deserialize;
use talario_core::limits::{Deadline, Limits};
use talario_core::{Error, error};

pub use planes::Planes;
pub use prefetch::Prefetcher;
pub use preprocessor::{Preprocessor, Resize};
pub use transform::Compose;

/// A resampling filter of Pillow.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs)]
pub enum Filter {
    Lanczos,
    Bilinear,
    Bicubic,
    Hamming,
}

/// The limits of the thread that an image is read for, which may not be the one that reads it.
#[derive(Clone, Copy)]
struct Budget {
    limits: Limits,
    deadline: Deadline,
}

impl Budget {
    fn current() -> Self {
        Self { limits: Limits::current(), deadline: Deadline::current() }
    }
}

/// A height and a width.
type Size = [u32; 2];

fn size_of(image: &RgbImage) -> Size {
    [image.height(), image.width()]
}

fn of_levels([height, width]: Size, levels: Vec<u8>) -> RgbImage {
    RgbImage::from_raw(width, height, levels).expect("three levels for each pixel")
}

fn pixels(image: &RgbImage) -> &[[u8; 3]] {
    image.as_raw().as_chunks().0
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    error!(File, "{cause}")
}
